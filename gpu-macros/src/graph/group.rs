//! The struct that a group becomes. It holds buffers, or while a graph is built, pins.

use proc_macro2::TokenStream;
use quote::quote;
use syn::ext::IdentExt;

use super::generate::local;
use super::lengths::{evaluate, variables};
use super::tree::{Group, Header};
use crate::runtime_path::runtime_path;

pub(super) fn generate(Group { header, fields }: &Group) -> TokenStream {
    let (Header { attributes, visibility, name, generics }, runtime) = (header, runtime_path());
    let ((declared, applied, clause), marker, conditions) =
        (generics.split_for_impl(), header.marker(), header.conditions());
    let mut sizes = Vec::new();
    for size in fields.iter().flat_map(|(_, _, array)| variables(&array.len)) {
        sizes.extend((!sizes.contains(&size)).then_some(size));
    }
    let declarations = fields.iter().map(|(attributes, field, array)| {
        let element = &array.element;
        quote!(#(#attributes)* #[allow(missing_docs)] pub #field: #runtime::Buffer<#element>)
    });
    let names: Vec<_> = fields.iter().map(|(_, field, _)| field).collect();
    let labels: Vec<_> = names.iter().map(|field| field.unraw().to_string()).collect();
    let lengths: Vec<_> =
        fields.iter().zip(&labels).map(|((_, _, array), label)| evaluate(name, label, &array.len)).collect();
    let [stream, builder, kind, owner, pin] = ["stream", "builder", "kind", "owner", "pin"].map(local);
    let (size_count, field_count) = (sizes.len(), fields.len());
    let rest = quote!(__sizes: [#(#sizes),*], __types: ::core::marker::PhantomData);
    quote! {
        #(#attributes)*
        #[derive(Debug)]
        #visibility struct #name #generics #clause { #(#declarations,)* __sizes: [usize; #size_count], __types: #marker }

        #(#conditions)*
        #[allow(dead_code, unused_variables, unused_parens, clippy::all)]
        impl #declared #name #applied #clause {
            /// New buffers of zeros, for these sizes.
            pub fn zeros(#stream: &#runtime::Stream, #(#sizes: usize),*) -> #runtime::Result<Self> {
                ::core::result::Result::Ok(Self { #(#names: #stream.zeros(#lengths)?,)* #rest })
            }

            /// Declares a pin for each field, named `name.field`.
            pub fn declare(#builder: &#runtime::GraphBuilder, #kind: #runtime::graph::PinKind, #pin: &str, #(#sizes: usize),*) -> #runtime::Result<Self> {
                ::core::result::Result::Ok(Self { #(#names: #builder.declare(#kind, &[#pin, #labels].join("."), #lengths)?,)* #rest })
            }

            /// The sizes that it was made for.
            pub fn sizes(&self) -> [usize; #size_count] {
                self.__sizes
            }

            /// Its fields as arguments of a graph that reads them.
            pub fn arguments(&self) -> [#runtime::Argument<'_>; #field_count] {
                [#(#runtime::Argument::view(#runtime::AsView::as_view(&self.#names))),*]
            }

            /// Its fields as arguments of a graph that writes them.
            pub fn arguments_mut(&mut self) -> [#runtime::Argument<'_>; #field_count] {
                [#(#runtime::Argument::view_mut(#runtime::AsViewMut::as_view_mut(&mut self.#names))),*]
            }

            #[doc(hidden)]
            pub fn restart(&mut self, #builder: &#runtime::GraphBuilder) -> #runtime::Result<()> {
                #(#runtime::graph::typed::restart(#builder, &mut self.#names)?;)*
                ::core::result::Result::Ok(())
            }

            #[doc(hidden)]
            pub fn check(&self, #owner: &str, #pin: &str, #(#sizes: usize),*) -> #runtime::Result<()> {
                #(#runtime::graph::typed::check_len(#owner, &[#pin, #labels].join("."), self.#names.len(), #lengths)?;)*
                ::core::result::Result::Ok(())
            }
        }
    }
}
