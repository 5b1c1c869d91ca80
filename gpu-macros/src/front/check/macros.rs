//! The macros of `std` that a kernel can have.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, quote_spanned};
use syn::parse::ParseStream;
use syn::punctuated::Punctuated;
use syn::{Expr as Syntax, LitStr, Token};

use super::Checker;
use crate::front::tree::*;
use crate::front::types::{Goal, Operation, Ty};
use crate::front::{Error, Result};

/// The name of a macro, and its arguments as expressions. One that takes a pattern comes as a `match`.
pub(crate) fn macro_arguments(call: &syn::Macro) -> Result<(Ident, Vec<Syntax>)> {
    let name = call.path.segments[call.path.segments.len() - 1].ident.clone();
    let arguments = match name.to_string().trim_start_matches("debug_") {
        "matches" | "assert_matches" => vec![call.parse_body_with(|input: ParseStream| as_match(&name, input))?],
        "panic" | "unreachable" | "todo" | "unimplemented" | "assert" | "assert_eq" | "assert_ne" | "print"
        | "println" => call.parse_body_with(Punctuated::<Syntax, Token![,]>::parse_terminated)?.into_iter().collect(),
        "vec" | "format" => {
            return Err(Error::refused(
                name.span(),
                format!(
                    "kernels have no heap, so they cannot use `{name}!`\nUse an array, `shared` memory, or a slice parameter."
                ),
            ));
        }
        "eprint" | "eprintln" | "dbg" => {
            return Err(Error::refused(name.span(), format!("kernels cannot use `{name}!`\nUse `println!`.")));
        }
        _ => {
            return Err(Error::refused(
                name.span(),
                format!(
                    "the kernel compiler cannot expand `{name}!`\nUse a `#[device]` function, or make the whole kernel with the macro."
                ),
            ));
        }
    };
    Ok((name, arguments))
}

/// The `match` that `matches!` or `assert_matches!` stands for.
fn as_match(name: &Ident, input: ParseStream) -> syn::Result<Syntax> {
    let (subject, _, pattern) =
        (input.parse::<Syntax>()?, input.parse::<Token![,]>()?, syn::Pat::parse_multi_with_leading_vert(input)?);
    let guard = input.parse::<Option<Token![if]>>()?.map(|_| input.parse::<Syntax>()).transpose()?.into_iter();
    let case = quote_spanned!(name.span()=> #pattern #(if #guard)*);
    input.parse::<Option<Token![,]>>()?;
    if name == "matches" {
        return syn::parse2(quote_spanned!(name.span()=> match (#subject) { #case => true, _ => false }));
    }
    let (written, arguments) = (input.parse::<Option<LitStr>>()?, input.parse::<TokenStream>()?);
    let remark = written.as_ref().map_or_default(|written| format!(": {}", written.value()));
    let right = case.to_string().replace('{', "{{").replace('}', "}}");
    let text = format!("assertion `left matches right` failed{remark}\n  left: {{__left:?}}\n right: {right}");
    // Names in the message are looked up from the span of its literal.
    let format = LitStr::new(&text, written.map_or(name.span(), |written| written.span()));
    let left = Ident::new("__left", format.span());
    syn::parse2(quote_spanned!(name.span()=> match (#subject) { #case => {}, ref #left => panic!(#format #arguments) }))
}

/// The names that a format string captures from its surroundings.
pub(crate) fn captured_names(format: &str) -> Vec<String> {
    let mut names = Vec::new();
    for placeholder in format.replace("{{", "").split('{').skip(1).filter_map(|rest| Some(rest.split_once('}')?.0)) {
        let (argument, options) = placeholder.split_once(':').unwrap_or((placeholder, ""));
        let is_letter = |letter: char| letter.is_alphanumeric() || letter == '_';
        let counts =
            options.split_inclusive('$').filter_map(|it| it.strip_suffix('$')?.rsplit(|it| !is_letter(it)).next());
        for name in counts.map(|name| name.trim_start_matches('0')).chain([argument.trim()]) {
            if name.starts_with(|letter: char| is_letter(letter) && !letter.is_ascii_digit())
                && !names.iter().any(|it| it == name)
            {
                names.push(name.to_owned());
            }
        }
    }
    names
}

impl Checker<'_> {
    pub(super) fn macro_call(&mut self, call: &syn::Macro) -> Result<Expr> {
        let (name, arguments) = macro_arguments(call)?;
        let (span, name) = (name.span(), name.to_string());
        let (kind, ty) = match (&*name, &arguments[..]) {
            ("matches", [matching]) => return self.infer(matching, None),
            ("assert_matches" | "debug_assert_matches", [matching]) => (self.infer(matching, None)?.kind, Ty::unit()),
            ("print", message) => (Kind::Print(self.message("", message, "", span)?), Ty::unit()),
            ("println", message) => {
                let mut message = self.message("", message, "", span)?;
                message.format.push('\n');
                (Kind::Print(message), Ty::unit())
            }
            ("panic", message) => (Kind::Assert(None, self.message("", message, "explicit panic", span)?), Ty::Never),
            ("unreachable" | "todo" | "unimplemented", message) => {
                let text = match &*name {
                    "unreachable" => "internal error: entered unreachable code",
                    "todo" => "not yet implemented",
                    _ => "not implemented",
                };
                (Kind::Assert(None, self.message(&format!("{text}: "), message, text, span)?), Ty::Never)
            }
            ("assert" | "debug_assert", [condition, message @ ..]) => {
                let default = format!("assertion failed: {}", source_text(condition, self.is_library));
                let condition = self.check(condition, &Ty::BOOL)?;
                (Kind::Assert(Some(Box::new(condition)), self.message("", message, &default, span)?), Ty::unit())
            }
            (_, [left, right, message @ ..]) => {
                (self.assert_comparison(name.ends_with("eq"), [left, right], message, span)?, Ty::unit())
            }
            _ => return Err(Error::doubtful(span, "this macro needs more arguments")),
        };
        // As in a release build, it counts only for inference.
        Ok(if name.starts_with("debug_") { Expr::unit(span) } else { Expr::new(kind, ty, span) })
    }

    /// `{ let (left, right) = (&a, &b); assert!(left == right, "..", left, right) }`
    fn assert_comparison(&mut self, equal: bool, sides: [&Syntax; 2], message: &[Syntax], span: Span) -> Result<Kind> {
        let (mut statements, mut locals) = (Vec::new(), Vec::new());
        for side in sides {
            let (value, local) = (self.infer(side, None)?.borrow(false), self.locals.len());
            self.locals.push(value.ty.clone());
            locals.push((local, value.ty.clone()));
            let kind = PatternKind::Bind(Binding { local, mutable: false, by_reference: false }, None);
            statements.push(Statement::Let(Pattern { kind, ty: value.ty.clone() }, Some(value), None));
        }
        let side = |position: usize| Expr::new(Kind::Local(locals[position].0), locals[position].1.clone(), span);
        let (method, symbol) = if equal { ("eq", "==") } else { ("ne", "!=") };
        let operation = Operation { trait_name: "PartialEq", method };
        self.program.solve()?;
        self.program
            .pursue(Goal::Operator { operation, left: side(0).ty, right: side(1).ty, result: Ty::BOOL }, span)?;
        let condition = Expr::new(Kind::Operate(operation, vec![side(0), side(1)]), Ty::BOOL, span);

        let headline = format!("assertion `left {symbol} right` failed");
        let mut message = self.message(&format!("{headline}: "), message, &headline, span)?;
        message.format.push_str("\n  left: {left_side:?}\n right: {right_side:?}");
        message.arguments.extend([(Some("left_side".into()), side(0)), (Some("right_side".into()), side(1))]);
        let assertion = Expr::new(Kind::Assert(Some(Box::new(condition)), message), Ty::unit(), span);
        Ok(Kind::Block(statements, Some(Box::new(assertion))))
    }

    /// `prefix` and the formatted `written`, or `default` if nothing is written.
    fn message(&mut self, prefix: &str, written: &[Syntax], default: &str, span: Span) -> Result<Message> {
        let Some((format, written)) = written.split_first() else {
            return Ok(Message {
                format: default.replace('{', "{{").replace('}', "}}"),
                arguments: Vec::new(),
                fallback: default.into(),
            });
        };
        let Kind::Text(text) = self.infer(format, None)?.kind else {
            return Err(Error::doubtful(span, "the first argument must be a format string"));
        };
        let mut arguments = Vec::new();
        for argument in written {
            arguments.push(match argument {
                Syntax::Assign(named) => {
                    (Some(named.left.to_token_stream().to_string().replace("r#", "")), self.infer(&named.right, None)?)
                }
                _ => (None, self.infer(argument, None)?),
            });
        }
        for name in captured_names(&text) {
            if arguments.iter().all(|argument| argument.0.as_ref() != Some(&name)) {
                // A keyword here means the raw identifier.
                let mut ident: Ident = syn::parse_str(&name).or_else(|_| syn::parse_str(&format!("r#{name}")))?;
                ident.set_span(syn::spanned::Spanned::span(format));
                arguments.push((Some(name), self.path_value(None, &ident.into())?));
            }
        }
        for (position, (name, argument)) in arguments.iter().enumerate() {
            let name = name.clone().unwrap_or_else(|| position.to_string());
            // A width or a precision is a `usize`.
            if [':', '.', '<', '^', '>', '0'].iter().any(|before| text.contains(&format!("{before}{name}$"))) {
                self.program.table.unify(&argument.ty, &Ty::USIZE);
            }
        }
        let format = format!("{prefix}{text}");
        Ok(Message { fallback: format.replace("{{", "{").replace("}}", "}"), format, arguments })
    }
}

fn source_text(expression: &Syntax, is_library: bool) -> String {
    let text = if is_library { String::new() } else { expression.to_token_stream().to_string() };
    [(" (", "("), (" [", "["), (" .", "."), (". ", "."), (" :: ", "::"), ("! ", "!")]
        .iter()
        .fold(text, |text, (spaced, tight)| text.replace(spaced, tight))
}
