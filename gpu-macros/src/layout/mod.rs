//! `#[derive(Layout)]`.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::ext::IdentExt;
use syn::meta::ParseNestedMeta;
use syn::spanned::Spanned;
use syn::{Data, DeriveInput, Error, LitInt, Member, Result, Token};

use crate::runtime_path::runtime_path;

pub(crate) fn expand(input: TokenStream) -> TokenStream {
    syn::parse2(input).and_then(derive).unwrap_or_else(Error::into_compile_error)
}

/// The value of `align = 16` or `align(16)`.
pub(crate) fn alignment(meta: &ParseNestedMeta) -> Result<usize> {
    let literal: LitInt = if meta.input.peek(Token![=]) {
        meta.value()?.parse()?
    } else {
        let inner;
        syn::parenthesized!(inner in meta.input);
        inner.parse()?
    };
    match literal.base10_parse::<usize>()? {
        value if value.is_power_of_two() => Ok(value),
        value => Err(Error::new(literal.span(), format!("an alignment is a power of two, and {value} is not"))),
    }
}

#[derive(Default)]
struct Settings {
    /// The most that any field is aligned to.
    packing: Option<usize>,
    align: Option<usize>,
    /// Whether Rust packs the struct too, so that its fields can be copied but not borrowed.
    is_packed_in_rust: bool,
}

fn derive(mut input: DeriveInput) -> Result<TokenStream> {
    let Data::Struct(data) = &input.data else {
        return Err(Error::new(input.ident.span(), "only a struct has a layout"));
    };
    let attributes = data.fields.iter().flat_map(|field| &field.attrs);
    if let Some(misplaced) = attributes.into_iter().find(|attribute| attribute.path().is_ident("layout")) {
        return Err(Error::new_spanned(
            misplaced,
            "`layout` goes on the struct; a `Padding<N>` field moves the next one",
        ));
    }
    let (runtime, settings) = (runtime_path(), settings(&input)?);
    let (mut members, mut encodes, mut decodes) = (Vec::new(), Vec::new(), Vec::new());
    for (index, (field, member)) in data.fields.iter().zip(data.fields.members()).enumerate() {
        let name = match &member {
            Member::Named(name) => name.unraw().to_string(),
            Member::Unnamed(_) => index.to_string(),
        };
        let ty = &field.ty;
        let layout = quote_spanned!(ty.span()=> <#ty as #runtime::Layout>);
        let offset = quote!(const { <Self as #runtime::Layout>::DESCRIPTION.members()[#index].offset });
        let value = if settings.is_packed_in_rust { quote!({ self.#member }) } else { quote!(self.#member) };
        members.push(quote!(#runtime::layout::Member { name: #name, offset: 0, description: #layout::DESCRIPTION }));
        encodes.push(quote!(#layout::encode(&#value, &mut bytes[#offset..]);));
        decodes.push(quote!(#member: #layout::decode(&bytes[#offset..])));
    }
    for parameter in input.generics.type_params_mut() {
        parameter.bounds.push(syn::parse_quote!(#runtime::Layout));
        if settings.is_packed_in_rust {
            parameter.bounds.push(syn::parse_quote!(::core::marker::Copy));
        }
    }
    let (parameters, arguments, conditions) = input.generics.split_for_impl();
    let (ident, name) = (&input.ident, input.ident.unraw().to_string());
    let (packing, align) = (settings.packing.unwrap_or(usize::MAX), settings.align.unwrap_or(1));
    Ok(quote! {
        #[automatically_derived]
        impl #parameters #runtime::Layout for #ident #arguments #conditions {
            const DESCRIPTION: &'static #runtime::layout::Description = &#runtime::layout::Description::of_struct(
                #name,
                &const { #runtime::layout::Description::place([#(#members),*], #packing) },
                #packing,
                #align,
            );

            fn encode(&self, bytes: &mut [u8]) {
                #(#encodes)*
            }

            fn decode(bytes: &[u8]) -> Self {
                Self { #(#decodes),* }
            }
        }
    })
}

fn settings(input: &DeriveInput) -> Result<Settings> {
    let mut settings = Settings::default();
    for attribute in &input.attrs {
        let is_repr = attribute.path().is_ident("repr");
        if !is_repr && !attribute.path().is_ident("layout") {
            continue;
        }
        attribute.parse_nested_meta(|meta| {
            if meta.path.is_ident("packed") {
                let has_value = !meta.input.is_empty() && !meta.input.peek(Token![,]);
                settings.packing = Some(if has_value { alignment(&meta)? } else { 1 });
                settings.is_packed_in_rust |= is_repr;
            } else if meta.path.is_ident("align") {
                settings.align = settings.align.max(Some(alignment(&meta)?));
            } else if !is_repr {
                return Err(meta.error("expected `packed` or `align = N`"));
            }
            Ok(())
        })?;
    }
    Ok(settings)
}
