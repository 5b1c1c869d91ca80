//! The syntax of a graph's body. A chain becomes plain nodes here.

use proc_macro2::{Delimiter, Span, TokenStream, TokenTree};
use quote::{ToTokens, format_ident};
use syn::parse::{Parse, ParseStream};
use syn::spanned::Spanned;
use syn::{Attribute, Error, Expr, ExprCall, Ident, Pat, Result, Token, braced, token};

use super::parse::{list, named, take_options};
use super::tree::{Action, Argument, Kind, Node, Place, Statement, Written};

mod keyword {
    syn::custom_keyword!(host);
    syn::custom_keyword!(repeat);
    syn::custom_keyword!(scratch);
    syn::custom_keyword!(state);
}

const UNNAMED: &str = "__unnamed";

/// `{ statement; .. }`, inside `depth` others. That and a statement's number make the names of unnamed pins unique.
pub(super) fn block(input: ParseStream<'_>, depth: usize) -> Result<Vec<Statement>> {
    let (body, mut statements);
    braced!(body in input);
    statements = Vec::new();
    while !body.is_empty() {
        if let Some(statement) = with_block(&body, depth + 1)? {
            statements.push(statement);
            continue;
        }
        match declaration(&body)? {
            Some(statement) => statements.push(statement),
            None => chain(&body, depth, &mut statements)?,
        }
        if !body.is_empty() {
            body.parse::<Token![;]>()?;
        }
    }
    Ok(statements)
}

fn with_block(input: ParseStream<'_>, depth: usize) -> Result<Option<Statement>> {
    let head = |input: ParseStream<'_>| input.call(Expr::parse_without_eager_brace).map(Box::new);
    let is_block = |tree: &TokenTree| matches!(tree, TokenTree::Group(group) if group.delimiter() == Delimiter::Brace);
    Ok(Some(if input.parse::<Option<Token![while]>>()?.is_some() {
        Statement::While(head(input)?, block(input, depth)?)
    } else if input.parse::<Option<Token![for]>>()?.is_some() {
        let (pattern, _): (_, Token![in]) = (Pat::parse_single(input)?, input.parse()?);
        Statement::For(Box::new(pattern), head(input)?, block(input, depth)?)
    } else if input.parse::<Option<Token![if]>>()?.is_some() {
        let (condition, chosen) = (head(input)?, block(input, depth)?);
        let otherwise = match input.parse::<Option<Token![else]>>()? {
            None => Vec::new(),
            Some(_) if input.peek(Token![if]) => with_block(input, depth)?.into_iter().collect(),
            Some(_) => block(input, depth)?,
        };
        Statement::If(condition, chosen, otherwise)
    } else if input.peek(keyword::repeat) && comes_before_semicolon(input, is_block) {
        input.parse::<keyword::repeat>()?;
        Statement::Repeat(head(input)?, block(input, depth)?)
    } else {
        return Ok(None);
    }))
}

fn declaration(input: ParseStream<'_>) -> Result<Option<Statement>> {
    let kind = match () {
        () if input.peek(Token![let]) => Kind::Intermediate,
        () if input.peek(keyword::state) && input.peek2(Ident) => Kind::State,
        () if input.peek(keyword::scratch) && input.peek2(Ident) => Kind::Uninitialized,
        () => return Ok(None),
    };
    input.parse::<TokenTree>()?;
    let is_equals = |tree: &TokenTree| matches!(tree, TokenTree::Punct(mark) if mark.as_char() == '=');
    if kind != Kind::Intermediate || !comes_before_semicolon(input, is_equals) {
        return Ok(Some(Statement::Declare(kind, named(input)?, input.parse()?)));
    }
    let pattern = if input.peek2(Token![:]) { Pat::Type(input.parse()?) } else { Pat::parse_single(input)? };
    input.parse::<Token![=]>()?;
    Ok(Some(Statement::Let(Box::new(pattern), input.parse()?)))
}

fn comes_before_semicolon(input: ParseStream<'_>, is_wanted: impl Fn(&TokenTree) -> bool) -> bool {
    let ahead = input.fork();
    std::iter::from_fn(|| if ahead.peek(Token![;]) { None } else { ahead.parse().ok() }).any(|tree| is_wanted(&tree))
}

/// `link -> results |> link -> results`, in which each link is given what the one before it made.
fn chain(input: ParseStream<'_>, depth: usize, statements: &mut Vec<Statement>) -> Result<()> {
    let mut carried: Option<Expr> = None;
    loop {
        let mut node = link(input, carried.take())?;
        let arrow = input.parse::<Option<Token![->]>>()?;
        let mut results = match arrow {
            None => Vec::new(),
            Some(_) if input.peek(token::Paren) => list(input, Written::parse)?,
            Some(_) => vec![input.parse()?],
        };
        let pipe = is_pipe(input).then(|| input.parse::<Token![|]>().and(input.parse::<Token![>]>())).transpose()?;
        if let Action::Tap(_) = node.action {
            let source = vec![argument(node.arguments[0].expression.clone())];
            let wire =
                Node { label: None, options: Vec::new(), action: Action::Wire, arguments: source, results: Vec::new() };
            statements.push(Statement::Node(std::mem::replace(&mut node, wire)));
        } else if matches!(node.action, Action::Wire) && arrow.is_none() && pipe.is_none() {
            return Err(Error::new_spanned(
                &node.arguments[0].expression,
                "expected a call, or a pin and then `->` or `|>`",
            ));
        }
        match (&node.action, &results[..]) {
            (Action::Wire, []) => carried = Some(node.arguments[0].expression.clone()),
            (Action::Wire, [_, second, ..]) => {
                return Err(Error::new(second.place.root.span(), "a wire leads to one pin"));
            }
            (_, [_, second, ..]) if pipe.is_some() => {
                return Err(Error::new(second.place.root.span(), "a chain carries one pin, and this is a second"));
            }
            (action, _) => {
                if let (Action::Call(callee) | Action::Host(callee), true, true) =
                    (action, results.is_empty(), pipe.is_some())
                {
                    let name = node.label.as_ref().or(callee.path.segments.last().map(|last| &last.ident));
                    results.push(unnamed(format!("{}_out", name.expect("a path has a segment")), callee.span()));
                }
                let roots = results.iter_mut().map(|result| &mut result.place.root);
                for (index, root) in roots.enumerate().filter(|(_, root)| *root == UNNAMED) {
                    *root = format_ident!("{UNNAMED}_{depth}_{}_{index}", statements.len(), span = root.span());
                }
                carried = results.first().map(|result| syn::parse2(result.place.to_token_stream())).transpose()?;
                statements.push(Statement::Node(Node { results, ..node }));
            }
        }
        if pipe.is_none() {
            return Ok(());
        }
    }
}

/// `#[with(..)] label: host callee(arguments)`; or, at the start of a chain, a pin.
fn link(input: ParseStream<'_>, carried: Option<Expr>) -> Result<Node> {
    let mut attributes = input.call(Attribute::parse_outer)?;
    let options = take_options(&mut attributes)?;
    if let Some(other) = attributes.iter().find(|attribute| !attribute.path().is_ident("doc")) {
        return Err(Error::new_spanned(other, "a node's only attribute is `#[with(options)]`"));
    }
    let is_labelled = input.peek(Ident) && input.peek2(Token![:]) && !input.peek2(Token![::]);
    let label = is_labelled.then(|| named(input)).transpose()?;
    let is_host = input.peek2(Ident) && input.parse::<Option<keyword::host>>()?.is_some();
    let is_end = || input.is_empty() || input.peek(Token![;]) || input.peek(Token![->]) || is_pipe(input);
    if is_end() {
        return Err(input.error("expected a call, such as `triad(x, y, 2.0)`"));
    }
    let tokens: TokenStream =
        std::iter::from_fn(|| (!is_end()).then(|| input.parse::<TokenTree>())).collect::<Result<_>>()?;
    let (callee, given) = match (ungrouped(syn::parse2(tokens)?), &carried) {
        (Expr::Call(ExprCall { func, args, .. }), _) => (ungrouped(*func), args.into_iter().collect()),
        (pin, None) if !is_host => {
            return Ok(Node {
                label,
                options,
                action: Action::Wire,
                arguments: vec![argument(pin)],
                results: Vec::new(),
            });
        }
        (callee, _) => (callee, Vec::new()),
    };
    let Expr::Path(callee) = callee else { return Err(Error::new_spanned(callee, "expected the name of a function")) };
    let arguments: Vec<_> = carried.into_iter().chain(given).map(argument).collect();
    let action = match callee.path.get_ident().filter(|&name| name == "tap") {
        _ if is_host => Action::Host(callee),
        Some(tap) if arguments.len() == 2 => Action::Tap(tap.clone()),
        Some(tap) => {
            return Err(Error::new(tap.span(), "expected `tap(pin, |values| ..)`, or in a chain `tap(|values| ..)`"));
        }
        None => Action::Call(callee),
    };
    Ok(Node { label, options, action, arguments, results: Vec::new() })
}

/// `|>` is two tokens to Rust, and a `macro_rules!` does not keep them joined.
fn is_pipe(input: ParseStream<'_>) -> bool {
    input.peek(Token![|]) && input.peek2(Token![>])
}

/// Without the invisible brackets of a `macro_rules!` fragment.
fn ungrouped(expression: Expr) -> Expr {
    if let Expr::Group(group) = expression { ungrouped(*group.expr) } else { expression }
}

fn argument(expression: Expr) -> Argument {
    Argument { expression, whole: None }
}

fn unnamed(label: String, near: Span) -> Written {
    written(Place { root: Ident::new(UNNAMED, Span::mixed_site().located_at(near)), field: None }, label)
}

fn written(place: Place, label: String) -> Written {
    Written { place, label, form: None, restarts: false, is_group: false, fixed_len: None }
}

impl Parse for Written {
    fn parse(input: ParseStream<'_>) -> Result<Self> {
        let result = match input.parse::<Option<Token![_]>>()? {
            Some(blank) => unnamed("_".into(), blank.span()),
            None => {
                let root: Ident = input.parse()?;
                let field = input.parse::<Option<Token![.]>>()?.map(|_| input.parse()).transpose()?;
                let label = syn::ext::IdentExt::unraw(&root).to_string();
                written(Place { root, field }, label)
            }
        };
        let may_declare = result.place.field.is_none() && input.parse::<Option<Token![:]>>()?.is_some();
        Ok(Self { form: may_declare.then(|| input.parse()).transpose()?, ..result })
    }
}
