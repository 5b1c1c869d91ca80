//! The struct that a graph becomes.

use std::collections::HashSet;

use proc_macro2::{Span, TokenStream};
use quote::{format_ident, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{BinOp, Error, Expr, Ident};

use super::parse::{Array, Graph, Node, Parameter, Role};
use crate::runtime_path::runtime_path;

/// A graph with `errors` still gets its methods, so that its uses add no errors of their own.
pub(super) fn generate(graph: &Graph, errors: Vec<Error>) -> TokenStream {
    let Graph { attributes, visibility, name, .. } = graph;
    let generator = Generator::new(graph);
    let Generator { runtime, stream, .. } = &generator;
    let (signature, arguments): (Vec<_>, Vec<_>) =
        graph.parameters.iter().map(|pin| generator.run_parameter(pin)).unzip();
    let (build, run) = if errors.is_empty() {
        (generator.build(), quote!(self.0.run(&[#(#arguments),*])))
    } else {
        (quote!(loop {}), quote!(loop {}))
    };
    let sizes = graph.sizes();
    let errors = errors.iter().map(Error::to_compile_error);
    quote! {
        #(#errors)*
        #(#attributes)*
        #[derive(Debug)]
        #visibility struct #name(#runtime::Graph);

        #[allow(dead_code, unused_mut, unused_variables, clippy::all)]
        impl #name {
            /// Records the graph for these sizes, to run on a device or a stream.
            pub fn build(#stream: &#runtime::Stream, #(#sizes: usize),*) -> #runtime::Result<Self> {
                #build
            }

            /// Queues one run.
            pub fn run(&mut self, #(#signature),*) -> #runtime::Result<()> {
                #run
            }

            /// The graph without its types.
            pub fn graph(&self) -> &#runtime::Graph {
                &self.0
            }
        }
    }
}

struct Generator<'a> {
    graph: &'a Graph,
    /// The pins that are buffers or views.
    arrays: HashSet<&'a Ident>,
    runtime: TokenStream,
    stream: Ident,
    builder: Ident,
}

impl<'a> Generator<'a> {
    fn new(graph: &'a Graph) -> Self {
        let parameters =
            graph.parameters.iter().filter(|pin| !matches!(pin.role, Role::Scalar(_))).map(|pin| &pin.name);
        let arrays = parameters.chain(graph.intermediates().map(|(name, _)| name)).collect();
        let [stream, builder] = ["stream", "builder"].map(|name| Ident::new(name, Span::mixed_site()));
        Self { graph, arrays, runtime: runtime_path(), stream, builder }
    }

    fn run_parameter(&self, Parameter { name, role }: &Parameter) -> (TokenStream, TokenStream) {
        let runtime = &self.runtime;
        match role {
            Role::Scalar(value) => (quote!(#name: #value), quote!(#runtime::Argument::scalar(&#name))),
            Role::Input(Array { element, .. }) => (
                quote!(#name: impl #runtime::AsView<#element>),
                quote!(#runtime::Argument::view(#runtime::AsView::as_view(&#name))),
            ),
            Role::InPlace(Array { element, .. }) | Role::Output(Array { element, .. }) => (
                quote!(mut #name: impl #runtime::AsViewMut<#element>),
                quote!(#runtime::Argument::view_mut(#runtime::AsViewMut::as_view_mut(&mut #name))),
            ),
        }
    }

    fn build(&self) -> TokenStream {
        let Self { graph, runtime, stream, builder, .. } = self;
        let parameters = graph.parameters.iter().map(|Parameter { name, role }| match role {
            Role::Scalar(value) => quote!(let #name = #builder.scalar::<#value>(stringify!(#name));),
            Role::Input(array) => self.declare("input", name, array),
            Role::InPlace(array) => self.declare("in_place", name, array),
            Role::Output(array) => self.declare("output", name, array),
        });
        let intermediates = graph.intermediates().map(|(name, array)| self.declare("intermediate", name, array));
        let (callees, calls): (Vec<_>, Vec<_>) = graph.nodes.iter().enumerate().map(|node| self.call(node)).unzip();
        let name = graph.name.to_string();
        quote! {
            let #builder = #runtime::GraphBuilder::new(#stream, #name);
            #(#callees)*
            #(#parameters)*
            #(#intermediates)*
            #(#calls)*
            ::core::result::Result::Ok(Self(#builder.build()))
        }
    }

    fn declare(&self, method: &str, name: &Ident, Array { element, len }: &Array) -> TokenStream {
        let Self { graph, runtime, builder, .. } = self;
        let (method, len, graph) = (format_ident!("{method}"), checked(len), graph.name.to_string());
        let len = quote!(#runtime::__private::pin_len(#graph, stringify!(#name), || #len)?);
        quote!(let mut #name = #builder.#method::<#element>(stringify!(#name), #len)?;)
    }

    /// The call, and before it a statement that saves the callee if a pin is about to shadow it.
    fn call(&self, (index, Node { callee, arguments, results }): (usize, &Node)) -> (TokenStream, TokenStream) {
        let builder = &self.builder;
        let arguments = arguments.iter().map(|argument| match argument {
            Expr::Path(path) if path.path.get_ident().is_some_and(|name| self.arrays.contains(name)) => {
                quote_spanned!(path.span()=> &#path)
            }
            other => quote!(#other),
        });
        let results = results.iter().map(|written| &written.name).map(|name| quote_spanned!(name.span()=> &mut #name));
        let arguments = quote_spanned!(callee.span()=> (&#builder, #(#arguments,)* #(#results,)*));
        let is_pin = |name: &Ident| self.arrays.contains(name) || self.graph.parameter(name).is_some();
        if callee.path.segments.len() == 1 && is_pin(&callee.path.segments[0].ident) {
            let saved = format_ident!("node_{index}", span = Span::mixed_site());
            (quote!(let #saved = #callee;), quote!(#saved #arguments?;))
        } else {
            (TokenStream::new(), quote!(#callee #arguments?;))
        }
    }
}

/// A length as an `Option<usize>`, which is `None` if its arithmetic fails.
fn checked(len: &Expr) -> TokenStream {
    let as_written = || quote_spanned!(len.span()=> ::core::option::Option::Some::<usize>(#len));
    let binary = match len {
        Expr::Paren(inner) => return checked(&inner.expr),
        Expr::Binary(binary) => binary,
        _ => return as_written(),
    };
    let method = match binary.op {
        BinOp::Add(_) => quote!(checked_add),
        BinOp::Sub(_) => quote!(checked_sub),
        BinOp::Mul(_) => quote!(checked_mul),
        BinOp::Div(_) => quote!(checked_div),
        BinOp::Rem(_) => quote!(checked_rem),
        _ => return as_written(),
    };
    let (left, right) = (checked(&binary.left), checked(&binary.right));
    quote!(#left?.#method(#right?))
}
