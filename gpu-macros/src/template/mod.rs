//! `ptx!`: nodes and fragments written in PTX or CUDA C.
//!
//! Tokens and files both become [`body::Lexeme`]s, and then a tree of text, splices and control. The PTX is checked
//! here, with a stand-in for each splice. The text itself is written by a generated `const fn`, since only rustc knows
//! the values.

mod body;
mod check;
mod entry;
mod from_text;
mod from_tokens;
mod generate;
mod launcher;
mod parse;
mod render;

use proc_macro2::TokenStream;
use syn::Error;

pub(crate) fn expand(input: TokenStream) -> TokenStream {
    let items = match syn::parse2::<parse::Items>(input) {
        Ok(items) => items.0,
        Err(error) => return error.into_compile_error(),
    };
    let mut context = Context { runtime: crate::runtime_path::runtime_path(), errors: Vec::new(), files: Vec::new() };
    // An item with mistakes is still generated, so that its users get no errors of their own.
    let mut output: TokenStream = items.iter().map(|item| generate::item(item, &mut context)).collect();
    let Context { errors, files, .. } = context;
    output.extend(errors.into_iter().map(Error::into_compile_error));
    output.extend(quote::quote!(#(const _: &[u8] = ::core::include_bytes!(#files);)*));
    output
}

struct Context {
    runtime: TokenStream,
    errors: Vec<Error>,
    /// The files that were read, which cargo must watch.
    files: Vec<String>,
}
