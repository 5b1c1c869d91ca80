//! Refuses input that nests so deep that parsing it would overflow rustc's stack.

use gpu_compiler::syntax::MAX_NESTING;
use proc_macro2::{TokenStream, TokenTree};
use syn::{Error, Result};

/// Counts brackets, generic arguments and runs of prefix operators.
pub(crate) fn check(tokens: TokenStream) -> Result<()> {
    check_inside(tokens, 0)
}

fn check_inside(tokens: TokenStream, depth: usize) -> Result<()> {
    let (mut angles, mut prefixes, mut last_name) = (0usize, 0, None);
    for token in tokens {
        let mark = if let TokenTree::Punct(mark) = &token { mark.as_char() } else { ' ' };
        prefixes = if matches!(mark, '!' | '-' | '*' | '&' | '|') { prefixes + 1 } else { 0 };
        match mark {
            // After anything but a type's name, it compares or shifts.
            '<' if last_name.as_ref().is_some_and(is_capitalized) => angles += 1,
            '>' => angles = angles.saturating_sub(1),
            // No type has these, so what looked like its start was an operator.
            ';' | '|' | '.' => angles = 0,
            '<' | '=' if last_name.is_none() => angles = 0,
            _ => {}
        }
        let (depth, inner) =
            (depth + angles + prefixes, if let TokenTree::Group(it) = &token { Some(it) } else { None });
        if depth + usize::from(inner.is_some()) > MAX_NESTING {
            let span = inner.map_or_else(|| token.span(), proc_macro2::Group::span_open);
            return Err(Error::new(span, format!("this nests more than {MAX_NESTING} deep")));
        }
        if let Some(group) = inner {
            check_inside(group.stream(), depth + 1)?;
        }
        last_name = if let TokenTree::Ident(name) = token { Some(name) } else { None };
    }
    Ok(())
}

fn is_capitalized(name: &proc_macro2::Ident) -> bool {
    name.to_string().starts_with(char::is_uppercase)
}
