//! `graph!`: parses a graph, checks its names and order, and expands it to calls on a `GraphBuilder`.
//!
//! It never inspects its callees, so rustc checks their types and directions.

mod check;
mod generate;
mod parse;

use proc_macro2::TokenStream;

pub(crate) fn expand(input: TokenStream) -> TokenStream {
    let expand_one = |graph| generate::generate(&graph, check::check(&graph));
    match syn::parse2::<parse::Graphs>(input) {
        Ok(graphs) => graphs.0.into_iter().map(expand_one).collect(),
        Err(error) => error.into_compile_error(),
    }
}
