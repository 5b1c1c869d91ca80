//! The calls on a builder that a graph's body becomes.

use std::collections::HashSet;

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{Expr, ExprPath, Ident};

use super::lengths::evaluate;
use super::tree::{Action, Argument, Array, Form, Graph, Kind, Node, Statement, Whole, Written};
use crate::runtime_path::runtime_path;

pub(super) struct Body<'a> {
    graph: &'a Ident,
    pub runtime: TokenStream,
    /// A `&GraphBuilder`.
    pub builder: Ident,
    /// The names of the pins, which would hide functions of the same name.
    pins: HashSet<Ident>,
}

impl<'a> Body<'a> {
    pub fn new(graph: &'a Graph) -> Self {
        let pins = graph.parameters.iter().map(|parameter| parameter.name.clone()).collect();
        Self {
            graph: &graph.header.name,
            runtime: runtime_path(),
            builder: Ident::new("builder", Span::mixed_site()),
            pins,
        }
    }

    pub fn statements(&mut self, statements: &[Statement]) -> TokenStream {
        statements.iter().map(|statement| self.statement(statement)).collect()
    }

    /// A buffer, or a group of them.
    pub fn declare(&self, kind: Kind, name: &Ident, label: &str, form: &Form) -> TokenStream {
        let Self { graph, runtime, builder, .. } = self;
        let (kind, lengths) = (format_ident!("{kind:?}"), form.lengths().iter().map(|len| evaluate(graph, label, len)));
        let kind = quote!(#runtime::graph::PinKind::#kind);
        match form {
            Form::Array(Array { element, .. }) => {
                quote_spanned!(name.span()=> let mut #name = #builder.declare::<#element>(#kind, #label, #(#lengths)*)?;)
            }
            Form::Group(group, _) => {
                quote_spanned!(name.span()=> let mut #name = <#group>::declare(#builder, #kind, #label, #(#lengths),*)?;)
            }
        }
    }

    pub fn options(&self, options: &[Expr]) -> TokenStream {
        let runtime = &self.runtime;
        quote!(#runtime::Options::new() #(.with(#options))*)
    }

    fn statement(&mut self, statement: &Statement) -> TokenStream {
        let builder = self.builder.clone();
        let mut closure = |body| {
            let body = self.statements(body);
            quote!(|| { #body ::core::result::Result::Ok(()) })
        };
        match statement {
            Statement::Repeat(count, body) => {
                let body = closure(body);
                quote_spanned!(count.span()=> #builder.repeat(#count, #body)?;)
            }
            Statement::While(flag, body) => {
                let body = closure(body);
                quote_spanned!(flag.span()=> #builder.repeat_while(#builder.flag(&#flag)?, #body)?;)
            }
            Statement::Node(node) => self.node(node),
            Statement::Declare(kind, name, form) => {
                self.pins.insert(name.clone());
                self.declare(*kind, name, &name.unraw().to_string(), form)
            }
            Statement::Let(pattern, value) => quote!(let #pattern = #value;),
            Statement::If(condition, chosen, otherwise) => {
                let (chosen, otherwise) = (self.statements(chosen), self.statements(otherwise));
                quote!(if #condition { #chosen } else { #otherwise })
            }
            Statement::For(pattern, items, body) => {
                let body = self.statements(body);
                quote!(for #pattern in #items { #body })
            }
        }
    }

    fn node(&mut self, node: &Node) -> TokenStream {
        self.pins.extend(node.results.iter().map(|result| result.place.root.clone()));
        let Self { runtime, builder, .. } = &*self;
        let prepared = node.results.iter().map(|Written { place, label, form, restarts, is_group, .. }| match form {
            Some(form) => self.declare(Kind::Intermediate, &place.root, label, form),
            None if !restarts => TokenStream::new(),
            None if *is_group => quote!(#place.restart(#builder)?;),
            None => quote_spanned!(place.span()=> #runtime::graph::typed::restart(#builder, &mut #place)?;),
        });
        let arguments = self.arguments(node);
        let last_name =
            |callee: &ExprPath| callee.path.segments.last().expect("a path has a segment").ident.unraw().to_string();
        let (name, call) = match &node.action {
            Action::Call(callee) => {
                let path = self.unhidden(callee);
                (last_name(callee), quote_spanned!(callee.span()=> #path(#builder, #(#arguments),*)))
            }
            Action::Host(callee) => {
                let span = Span::mixed_site().located_at(callee.span());
                let values = arguments
                    .iter()
                    .enumerate()
                    .map(|(index, it)| format_ident!("value_{index}", span = span.located_at(it.span())));
                let (name, path, values) = (last_name(callee), self.unhidden(callee), values.collect::<Vec<_>>());
                let function = quote_spanned!(callee.span()=> move |(#(#values,)*)| #path(#(#values),*));
                (
                    name.clone(),
                    quote_spanned!(callee.span()=> #builder.record_host(#name, (#(#arguments,)*), #function)),
                )
            }
            Action::Tap(tap) => {
                ("tap".into(), quote_spanned!(tap.span()=> #runtime::graph::typed::tap(#builder, #(#arguments),*)))
            }
            Action::Wire => {
                let fixed = node.arguments[0].whole.as_ref().and_then(|whole| whole.fixed_len.as_ref());
                let check = fixed.zip(node.results[0].fixed_len.as_ref()).map(|(from, to)| {
                    let span = node.arguments[0].expression.span();
                    let runtime = at(runtime.clone(), span);
                    quote_spanned!(span=> #runtime::graph::typed::has_length::<{ #to }>(#runtime::graph::Fixed::<_, { #from }>(()));)
                });
                ("copy".into(), quote!({ #check #runtime::Launcher::copy(#builder, #(#arguments),*) }))
            }
        };
        let (label, options) =
            (node.label.as_ref().map_or(name.clone(), |label| label.unraw().to_string()), self.options(&node.options));
        quote! {
            #(#prepared)*
            #runtime::graph::typed::call(#builder, #label, #name, #options, || #call)?;
        }
    }

    /// A whole pin is borrowed. A function is told its length too, if that is a constant.
    fn arguments(&self, node: &Node) -> Vec<TokenStream> {
        let runtime = &self.runtime;
        let pass = |Whole { place, is_mutable, fixed_len }: &Whole| {
            let (span, mutability) = (place.span(), is_mutable.then(|| quote!(mut)));
            let borrowed = at(quote!(&#mutability), span).into_iter().chain(place.to_token_stream()).collect();
            match fixed_len.as_ref().filter(|_| matches!(node.action, Action::Call(_))) {
                Some(len) => {
                    let wrapper = at(quote!(#runtime::graph::Fixed), span);
                    quote_spanned!(span=> #wrapper::<_, { #len }>(#borrowed))
                }
                None => borrowed,
            }
        };
        let given = node
            .arguments
            .iter()
            .map(|Argument { expression, whole }| whole.as_ref().map_or_else(|| quote!(#expression), pass));
        let results = node
            .results
            .iter()
            .map(|it| pass(&Whole { place: it.place.clone(), is_mutable: true, fixed_len: it.fixed_len.clone() }));
        given.chain(results).collect()
    }

    fn unhidden(&self, callee: &ExprPath) -> TokenStream {
        match callee.path.segments.first() {
            Some(only) if callee.path.segments.len() == 1 && self.pins.contains(&only.ident) => {
                quote_spanned!(callee.span()=> self::#callee)
            }
            _ => quote!(#callee),
        }
    }
}

/// Makes rustc report `tokens` at `span`.
fn at(tokens: TokenStream, span: Span) -> TokenStream {
    let moved = |mut token: proc_macro2::TokenTree| {
        token.set_span(span);
        token
    };
    tokens.into_iter().map(moved).collect()
}
