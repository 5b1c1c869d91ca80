//! From a template's parts to the statements of the `const fn` that writes its text.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{quote, quote_spanned};
use syn::{Expr, ExprRange, Pat, RangeLimits};

use super::body::{Kind, Part};

/// The `&mut Text` that is written.
pub fn text_variable() -> Ident {
    Ident::new("text", Span::mixed_site())
}

/// The `&[Pin]` whose offsets are written.
pub fn pins_variable() -> Ident {
    Ident::new("pins", Span::mixed_site())
}

pub struct Renderer<'a> {
    pub runtime: &'a TokenStream,
    /// Goes before the names that a fragment declares, so that they hide none in its arguments.
    pub prefix: &'a str,
}

impl Renderer<'_> {
    pub fn statements(&self, parts: &[Part]) -> TokenStream {
        let text = text_variable();
        let mut output = TokenStream::new();
        for run in parts.chunk_by(|a, b| matches!((&a.kind, &b.kind), (Kind::Text(..), Kind::Text(..)))) {
            let span = run[0].origin.span;
            output.extend(match &run[0].kind {
                Kind::Text(..) => {
                    let joined: String = run.iter().map(|part| self.text(part)).collect();
                    quote!(#text.push(#joined);)
                }
                Kind::Value(value) => quote_spanned!(span=> #text.value(#value);),
                Kind::TypeName(ty) => quote!(#text.type_name::<#ty>();),
                Kind::Statement(statement) => statement.clone(),
                Kind::If(condition, chosen, otherwise) => {
                    let (chosen, otherwise) = (self.statements(chosen), self.statements(otherwise));
                    quote!(if #condition { #chosen } else { #otherwise })
                }
                Kind::For(header, body) => {
                    let body = self.statements(body);
                    repeat(&header.0, &header.1, &quote!(#text.count_step(); #body))
                }
                Kind::Include(path, arguments) => {
                    let arguments = arguments.iter().map(|argument| self.argument(argument));
                    quote_spanned!(span=> #path(#text, #(#arguments),*);)
                }
            });
        }
        output
    }

    fn text(&self, part: &Part) -> String {
        let Kind::Text(text, renamed) = &part.kind else { return String::new() };
        let mut text = text.clone();
        // A text part is one word, so it starts one name at most.
        if let Some(&offset) = renamed.borrow().first() {
            text.insert_str(offset, self.prefix);
        }
        text
    }

    /// A lone value keeps its Rust type, and anything else is an operand.
    fn argument(&self, parts: &[Part]) -> TokenStream {
        if let [Part { kind: Kind::Value(value), .. }] = parts {
            return value.clone();
        }
        let (runtime, span) = (self.runtime, parts.last().map_or_else(Span::call_site, |part| part.origin.span));
        let piece = |part: &Part| match &part.kind {
            Kind::Value(value) => quote!(#runtime::template::Piece::of(#value)),
            _ => {
                let text = self.text(part);
                quote!(#runtime::template::Piece::Text(#text))
            }
        };
        let pieces = parts.iter().map(piece);
        quote_spanned!(span=> [#(#pieces),*].as_slice())
    }
}

/// A `const fn` has no `for`, so this is a `while` over a range, or else over an array or a slice.
fn repeat(pattern: &Pat, items: &Expr, body: &TokenStream) -> TokenStream {
    let [next, end] = ["next", "end"].map(|name| Ident::new(name, Span::mixed_site()));
    match items {
        Expr::Range(ExprRange { start: Some(first), limits, end: Some(last), .. }) => {
            let goes_on =
                if let RangeLimits::Closed(_) = limits { quote!(#next <= #end) } else { quote!(#next < #end) };
            quote!({
                let [mut #next, #end] = [#first, #last];
                while #goes_on {
                    let #pattern = #next;
                    #body
                    if #next == #end { break }
                    #next += 1;
                }
            })
        }
        _ => quote!({
            let (mut #next, #end) = (0, &#items);
            while #next < #end.len() {
                let #pattern = #end[#next];
                #body
                #next += 1;
            }
        }),
    }
}
