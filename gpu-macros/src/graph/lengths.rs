//! The expressions that give pins' lengths: their variables, their values, and solving them for a size.

use proc_macro2::{TokenStream, TokenTree};
use quote::{ToTokens, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{BinOp, Expr, Generics, Ident};

use super::tree::Place;
use crate::runtime_path::runtime_path;

/// The names in `tokens` that can be local variables, each with the field that is taken of it: no keywords, types,
/// callees or parts of paths. A name that is only asked its `len()` is left out.
pub(super) fn places(tokens: impl ToTokens) -> Vec<Place> {
    let mut found = Vec::new();
    find_places(tokens.to_token_stream(), &mut found);
    found
}

/// The lowercase names in a length. Others are the user's constants.
pub(super) fn variables(len: &Expr) -> impl Iterator<Item = Ident> {
    places(len).into_iter().map(|place| place.root).filter(|name| name.to_string().starts_with(char::is_lowercase))
}

fn find_places(tokens: TokenStream, found: &mut Vec<Place>) {
    let tokens: Vec<_> = tokens.into_iter().collect();
    for (index, token) in tokens.iter().enumerate() {
        let near = |distance| index.checked_add_signed(distance).and_then(|index| tokens.get(index));
        let spelled = [-2, -1, 1, 2, 3, 4].map(|distance| near(distance).map(spelling).unwrap_or_default());
        let is_variable = match spelled.each_ref().map(String::as_str) {
            [_, _, "!", "=", ..] => true,
            [_, _, "(" | ":" | "!", ..] | [_, _, ".", "len", ..] | [_, _, ".", _, ".", "len"] => false,
            [":", ":" | "<", ..] | [_, "as", ..] => false,
            [earlier, before, ..] => before != "." || earlier == ".",
        };
        let field = match near(2) {
            Some(TokenTree::Ident(field)) if spelled[2] == "." && spelled[4] != "(" => Some(field.clone()),
            _ => None,
        };
        match token {
            TokenTree::Group(group) => find_places(group.stream(), found),
            TokenTree::Ident(_) if is_variable => {
                found.extend(syn::parse2(token.clone().into()).map(|root| Place { root, field }))
            }
            _ => {}
        }
    }
}

fn spelling(token: &TokenTree) -> String {
    match token {
        TokenTree::Group(_) => "(".into(),
        other => other.to_string(),
    }
}

/// Whether a length can be the argument of a const generic.
pub(crate) fn is_fixed(len: &Expr, generics: &Generics) -> bool {
    let is_generic = |name: &Ident| {
        generics.const_params().any(|it| it.ident == *name) || generics.type_params().any(|it| it.ident == *name)
    };
    fn is_constant(len: &Expr, is_generic: &dyn Fn(&Ident) -> bool) -> bool {
        match len {
            Expr::Lit(_) => true,
            Expr::Paren(syn::ExprParen { expr, .. }) | Expr::Group(syn::ExprGroup { expr, .. }) => {
                is_constant(expr, is_generic)
            }
            Expr::Binary(binary) => is_constant(&binary.left, is_generic) && is_constant(&binary.right, is_generic),
            Expr::Path(path) if path.qself.is_none() => {
                let is_plain = path.path.segments.iter().all(|it| it.arguments.is_none() && !is_generic(&it.ident));
                is_plain && variables(len).next().is_none()
            }
            _ => false,
        }
    }
    is_constant(len, &is_generic)
        || Place::of(len).is_some_and(|place| place.field.is_none() && is_generic(&place.root))
}

/// Code for the value of a length, which returns an error if its arithmetic fails.
pub(super) fn evaluate(owner: &Ident, pin: &str, len: &Expr) -> TokenStream {
    let (runtime, owner, len) = (runtime_path(), owner.to_string(), checked(len));
    quote!(#runtime::graph::typed::pin_len(#owner, #pin, || #len)?)
}

/// A length as an `Option<usize>`.
fn checked(len: &Expr) -> TokenStream {
    let as_written = || quote_spanned!(len.span()=> ::core::option::Option::Some::<usize>(#len));
    let binary = match len {
        Expr::Paren(syn::ExprParen { expr, .. }) | Expr::Group(syn::ExprGroup { expr, .. }) => return checked(expr),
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

/// `let`s for the sizes that follow from `equations`, each a length and code for its value. They leave `unknown`.
///
/// Where the values fit no size, any is taken: the lengths are checked afterwards.
pub(super) fn solve(equations: &[(&Expr, TokenStream)], unknown: &mut Vec<Ident>) -> TokenStream {
    let mut solved = TokenStream::new();
    let mut simplest_first: Vec<_> = equations.iter().collect();
    simplest_first.sort_by_key(|(len, _)| Place::of(len).is_none());
    while let Some((size, value)) = simplest_first.iter().find_map(|(len, value)| isolate(len, value.clone(), unknown))
    {
        solved.extend(quote!(let #size: usize = #value;));
        unknown.retain(|other| *other != size);
    }
    solved
}

fn isolate(len: &Expr, value: TokenStream, unknown: &[Ident]) -> Option<(Ident, TokenStream)> {
    let is_known = |part: &Expr| variables(part).all(|name| !unknown.contains(&name));
    match len {
        Expr::Path(path) => {
            path.path.get_ident().filter(|name| unknown.contains(name)).map(|name| (name.clone(), value))
        }
        Expr::Paren(syn::ExprParen { expr, .. }) | Expr::Group(syn::ExprGroup { expr, .. }) => {
            isolate(expr, value, unknown)
        }
        Expr::Binary(binary) => {
            let is_on_left = is_known(&binary.right);
            let (wanted, other) =
                if is_on_left { (&binary.left, &binary.right) } else { (&binary.right, &binary.left) };
            let undo = match binary.op {
                _ if !is_known(other) => return None,
                BinOp::Add(_) => quote!(checked_sub),
                BinOp::Mul(_) => quote!(checked_div),
                BinOp::Sub(_) if is_on_left => quote!(checked_add),
                _ => return None,
            };
            let other = checked(other);
            isolate(wanted, quote!((|| usize::#undo(#value, #other?))().unwrap_or(0)), unknown)
        }
        _ => None,
    }
}
