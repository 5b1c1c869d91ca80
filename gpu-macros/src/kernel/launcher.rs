//! The typed launcher of a kernel, from its signature alone.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Attribute, FnArg, GenericParam, Generics, Pat, Signature, Type, Visibility};

use crate::front::types::angle_arguments;

pub(super) struct Parameter {
    pub name: Ident,
    pub passing: Passing,
    /// Its type, or that of a slice's elements as the host sees them.
    pub ty: TokenStream,
    pub span: Span,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Passing {
    Value,
    View,
    ViewMut,
}

pub(super) struct Launcher<'a> {
    pub attributes: &'a [Attribute],
    pub visibility: &'a Visibility,
    pub is_unsafe: bool,
    pub name: &'a Ident,
    pub generics: Generics,
    pub parameters: &'a [Parameter],
}

pub(super) fn parameters(signature: &Signature) -> syn::Result<Vec<Parameter>> {
    if let syn::ReturnType::Type(_, result) = &signature.output {
        return Err(syn::Error::new(result.span(), "a kernel returns nothing\nWrite its result to a `&mut` slice."));
    }
    let parameter = |(position, input): (usize, &FnArg)| {
        let FnArg::Typed(typed) = input else {
            return Err(syn::Error::new(input.span(), "a kernel is a free function, without `self`"));
        };
        let name =
            if let Pat::Ident(it) = &*typed.pat { it.ident.clone() } else { format_ident!("argument_{position}") };
        let (passing, ty) = match bare(&typed.ty) {
            Type::Reference(reference) => {
                let Type::Slice(slice) = bare(&reference.elem) else {
                    let message =
                        "a kernel takes device memory as a slice\nPass this by value, or as `&[T]` or `&mut [T]`.";
                    return Err(syn::Error::new_spanned(&typed.ty, message));
                };
                match atomic_word(&slice.elem) {
                    Some(word) => (Passing::ViewMut, word.to_token_stream()),
                    None if reference.mutability.is_some() => (Passing::ViewMut, slice.elem.to_token_stream()),
                    None => (Passing::View, slice.elem.to_token_stream()),
                }
            }
            Type::ImplTrait(it) => {
                return Err(syn::Error::new_spanned(it, "a kernel's type parameters need names, for `for T in [..]`"));
            }
            ty => (Passing::Value, ty.to_token_stream()),
        };
        Ok(Parameter { name, passing, span: ty.span(), ty })
    };
    signature.inputs.iter().enumerate().map(parameter).collect()
}

/// Lifetimes mean nothing to a launcher.
pub(super) fn without_lifetimes(generics: &Generics) -> Generics {
    let params = generics.params.iter().filter(|it| !matches!(it, GenericParam::Lifetime(_))).cloned().collect();
    Generics { params, ..generics.clone() }
}

impl Launcher<'_> {
    /// The function, and a type of the same name that stands for the kernel and holds its constants.
    pub fn tokens(&self, runtime: &TokenStream) -> TokenStream {
        let Self { attributes, visibility, name, generics, parameters, .. } = self;
        let (declared, applied, clause) = generics.split_for_impl();
        let type_parameters: Vec<&Ident> = generics.type_params().map(|it| &it.ident).collect();
        let bounds = clause.into_iter().flat_map(|clause| &clause.predicates);
        // Without parameters the bound would be checked in several places, and one mistake give several errors.
        let is_compiled = (!generics.params.is_empty()).then(|| quote!(#name #applied: #runtime::__private::Instance,));
        let all_bounds = quote!(where #(#bounds,)* #(#type_parameters: 'static,)* #is_compiled);
        let (launcher, safety) = (Ident::new("launcher", Span::mixed_site()), self.is_unsafe.then(|| quote!(unsafe)));
        let (inputs, arguments): (Vec<_>, Vec<_>) = parameters.iter().map(|it| it.input_and_argument(runtime)).unzip();
        let compiled = quote_spanned!(name.span()=> <#name #applied as #runtime::__private::Instance>::COMPILED);
        let attributes = attributes.iter().filter(|it| it.path().is_ident("doc") || it.path().is_ident("deprecated"));
        let documentation = format!("The constants of the kernel [`{name}()`].");
        quote! {
            #(#attributes)*
            #[allow(clippy::too_many_arguments, clippy::multiple_bound_locations)]
            #visibility #safety fn #name #declared(#launcher: impl #runtime::Launcher, #(#inputs),*) -> #runtime::Result<()> #all_bounds {
                // SAFETY: the arguments are made from the signature that the code was compiled from.
                unsafe { <#name #applied>::COMPILED.launch(#runtime::Launcher::target(&#launcher), &[#(#arguments),*]) }
            }

            #[doc = #documentation]
            #[allow(non_camel_case_types, dead_code)]
            #visibility struct #name #declared #clause {
                types: ::core::marker::PhantomData<(#(#type_parameters,)*)>,
            }

            #[allow(dead_code, clippy::multiple_bound_locations)]
            impl #declared #name #applied #all_bounds {
                const COMPILED: &'static #runtime::__private::Compiled = #compiled;
                /// The kernel's most portable PTX.
                pub const PTX: &'static str = Self::COMPILED.portable_ptx();
            }
        }
    }

    /// Names the types of a generic kernel's parameters, for launchers where the signature's own names mean nothing.
    pub fn parameter_types(&self, runtime: &TokenStream) -> TokenStream {
        let (name, (declared, applied, clause)) = (self.name, self.generics.split_for_impl());
        let name_it = |(position, Parameter { ty, .. }): (usize, &Parameter)| quote!(impl #declared #runtime::__private::Parameter<#position> for #name #applied #clause { type Type = #ty; });
        self.parameters.iter().enumerate().map(name_it).collect()
    }
}

impl Parameter {
    fn input_and_argument(&self, runtime: &TokenStream) -> (TokenStream, TokenStream) {
        let Self { name, ty, .. } = self;
        match self.passing {
            Passing::Value => (quote!(#name: impl #runtime::Scalar<#ty>), quote!(#runtime::Scalar::argument(&#name))),
            Passing::View => (
                quote!(#name: impl #runtime::AsView<#ty>),
                quote!(#runtime::Argument::view(#runtime::AsView::as_view(&#name))),
            ),
            Passing::ViewMut => (
                quote!(mut #name: impl #runtime::AsViewMut<#ty>),
                quote!(#runtime::Argument::view_mut(#runtime::AsViewMut::as_view_mut(&mut #name))),
            ),
        }
    }
}

fn bare(ty: &Type) -> &Type {
    match ty {
        Type::Group(syn::TypeGroup { elem, .. }) | Type::Paren(syn::TypeParen { elem, .. }) => bare(elem),
        _ => ty,
    }
}

/// The `T` of `Atomic<T>`.
fn atomic_word(ty: &Type) -> Option<&syn::GenericArgument> {
    let Type::Path(it) = bare(ty) else { return None };
    angle_arguments(&it.path.segments.last().filter(|last| last.ident == "Atomic")?.arguments).next()
}
