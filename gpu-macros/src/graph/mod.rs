//! `graph!`: parses a graph, checks its names and order, and expands it to calls on a `GraphBuilder`.
//!
//! It never inspects its callees, so rustc checks their types and directions.

mod body;
mod generate;
mod group;
mod lengths;
mod parse;
mod resolve;
mod statement;
mod tree;

pub(crate) use lengths::is_fixed;
use proc_macro2::TokenStream;
use tree::Item;

pub(crate) fn expand(input: TokenStream) -> TokenStream {
    let expand_one = |item| match item {
        Item::Group(group) => group::generate(&group),
        Item::Graph(mut graph) => {
            let resolved = resolve::resolve(&mut graph);
            generate::generate(&graph, &resolved)
        }
    };
    match syn::parse2::<parse::Items>(input) {
        Ok(items) => items.0.into_iter().map(expand_one).collect(),
        Err(error) => error.into_compile_error(),
    }
}
