//! A template's text, splices and control, as a tree.

use std::cell::{Cell, RefCell};
use std::iter::Peekable;
use std::rc::Rc;

use gpu_compiler::syntax::MAX_NESTING;
use proc_macro2::{Group, Span, TokenStream, TokenTree};
use quote::{ToTokens, quote_spanned};
use syn::parse::{ParseStream, Parser};
use syn::{Error, Expr, Ident, Pat, Result, Token, Type};

use super::parse::{Content, Form, Item, ItemKind, Language, Source};
use super::{Context, entry, from_text, from_tokens, render};

/// Where a part of a template was written.
#[derive(Clone)]
pub struct Origin {
    pub span: Span,
    /// Inside a file or a string, which has one span: its name, the line and the column.
    pub place: Option<(Rc<str>, usize, usize)>,
}

pub enum Lexeme {
    /// A word or a mark, with the space before it.
    Text(String),
    /// A brace and the space before it. It may be text, or belong to the control before it.
    Open(String),
    Close(String),
    /// What is inside `@( )`.
    Hole(TokenStream),
}

pub struct Part {
    pub kind: Kind,
    pub origin: Origin,
    pub is_checked: Cell<bool>,
}

pub enum Kind {
    /// Text, and the offsets in it of the names that a fragment renames.
    Text(String, RefCell<Vec<usize>>),
    Value(TokenStream),
    TypeName(TokenStream),
    /// A Rust statement.
    Statement(TokenStream),
    If(TokenStream, Vec<Part>, Vec<Part>),
    For(Box<(Pat, Expr)>, Vec<Part>),
    /// A fragment's path and arguments.
    Include(TokenStream, Vec<Vec<Part>>),
}

pub struct Builder<'a> {
    pub item: &'a Item,
    pub context: &'a mut Context,
    /// Whether each kernel's header has been written.
    pub defined: Vec<bool>,
    language: Language,
    depth: usize,
}

type Lexemes = Peekable<std::vec::IntoIter<(Lexeme, Origin)>>;

impl Origin {
    pub fn at(span: Span) -> Self {
        Self { span, place: None }
    }

    pub fn error(&self, message: impl std::fmt::Display) -> Error {
        match &self.place {
            Some((name, line, column)) => Error::new(self.span, format!("{name}:{line}:{column}: {message}")),
            None => Error::new(self.span, message),
        }
    }
}

impl Part {
    pub fn new(kind: Kind, origin: &Origin) -> Self {
        Self { kind, origin: origin.clone(), is_checked: Cell::new(false) }
    }

    pub fn text(text: impl Into<String>, origin: &Origin) -> Self {
        Self::new(Kind::Text(text.into(), RefCell::default()), origin)
    }
}

impl<'a> Builder<'a> {
    pub fn new(item: &'a Item, context: &'a mut Context) -> Self {
        let kernels = if let ItemKind::Node(node) = &item.kind { node.kernels.len() } else { 0 };
        Self { item, context, defined: vec![false; kernels], language: Language::Ptx, depth: 0 }
    }

    /// The parts of a source, or `None` if it has a mistake, which is then in the context.
    pub fn source(&mut self, source: &Source) -> Option<Vec<Part>> {
        (self.language, self.depth) = (source.language, 0);
        let lexemes = match &source.content {
            Content::Tokens(tokens) => from_tokens::lex(tokens.clone()),
            Content::Literal(literal) => from_text::lex(&literal.value(), "in this text", literal.span()),
            Content::File(path) => from_text::read(path, &mut self.context.files),
        };
        let parts = lexemes.and_then(|lexemes| self.parts(&mut lexemes.into_iter().peekable(), None));
        parts.map_err(|error| self.context.errors.push(error)).ok()
    }

    /// Reads to the brace that closes the control at `opener`, or else to the end.
    fn parts(&mut self, lexemes: &mut Lexemes, opener: Option<&Origin>) -> Result<Vec<Part>> {
        let (mut parts, mut open_braces) = (Vec::new(), 0usize);
        while let Some((lexeme, origin)) = lexemes.next() {
            match lexeme {
                Lexeme::Text(text) => parts.push(Part::text(text, &origin)),
                Lexeme::Open(space) => {
                    open_braces += 1;
                    parts.push(Part::text(space + "{", &origin));
                }
                Lexeme::Close(_) if open_braces == 0 && opener.is_some() => return Ok(parts),
                Lexeme::Close(space) => {
                    open_braces = open_braces.saturating_sub(1);
                    parts.push(Part::text(space + "}", &origin));
                }
                Lexeme::Hole(tokens) => self.hole(tokens, &origin, lexemes, &mut parts)?,
            }
        }
        opener.map_or(Ok(parts), |opener| Err(opener.error("the brace after this is never closed")))
    }

    fn hole(
        &mut self,
        tokens: TokenStream,
        origin: &Origin,
        lexemes: &mut Lexemes,
        parts: &mut Vec<Part>,
    ) -> Result<()> {
        let locate =
            |error: Error| if origin.place.is_some() || tokens.is_empty() { origin.error(error) } else { error };
        let rest: TokenStream = tokens.clone().into_iter().skip(1).collect();
        let kind = match keyword(&tokens).as_str() {
            "if" => self.conditional(rest, origin, lexemes)?,
            "else" => return Err(origin.error("`@(else)` must follow the braces of an `@(if ..)`")),
            "for" => {
                let header = |input: ParseStream| {
                    let (pattern, _): (_, Token![in]) = (Pat::parse_single(input)?, input.parse()?);
                    Ok(Box::new((pattern, input.parse()?)))
                };
                Kind::For(header.parse2(self.expression(rest, origin)).map_err(locate)?, self.block(origin, lexemes)?)
            }
            "let" => {
                let statement = self.expression(tokens.clone(), origin);
                Kind::Statement(quote::quote!(#statement;))
            }
            "type" => Kind::TypeName(syn::parse2::<Type>(rest).map_err(locate)?.into_token_stream()),
            "kernel" => {
                let name = syn::parse2(rest).map_err(locate)?;
                parts.extend(self.kernel_header(&name, self.language).map_err(locate)?);
                return Ok(());
            }
            "include" => self.inclusion(rest, origin).map_err(locate)?,
            _ => Kind::Value(
                syn::parse2::<Expr>(self.expression(tokens.clone(), origin)).map_err(locate)?.into_token_stream(),
            ),
        };
        // PTX has no empty statement.
        if matches!(kind, Kind::Include(..) | Kind::Statement(_)) {
            lexemes.next_if(|(next, _)| matches!(next, Lexeme::Text(text) if text.trim() == ";"));
        }
        parts.push(Part::new(kind, origin));
        Ok(())
    }

    fn block(&mut self, control: &Origin, lexemes: &mut Lexemes) -> Result<Vec<Part>> {
        if !matches!(lexemes.next(), Some((Lexeme::Open(_), _))) {
            return Err(control.error("braces must follow this"));
        }
        self.nested(control, |builder| builder.parts(lexemes, Some(control)))
    }

    fn nested<T>(&mut self, origin: &Origin, rule: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.depth == MAX_NESTING {
            return Err(origin.error(format!("this nests more than {MAX_NESTING} deep")));
        }
        self.depth += 1;
        rule(self).inspect(|_| self.depth -= 1)
    }

    fn conditional(&mut self, condition: TokenStream, origin: &Origin, lexemes: &mut Lexemes) -> Result<Kind> {
        let (condition, chosen) = (self.expression(condition, origin), self.block(origin, lexemes)?);
        let mut otherwise = Vec::new();
        if let Some((Lexeme::Hole(tokens), origin)) =
            lexemes.next_if(|(next, _)| matches!(next, Lexeme::Hole(tokens) if keyword(tokens) == "else"))
        {
            let rest: TokenStream = tokens.into_iter().skip(1).collect();
            otherwise = match keyword(&rest).as_str() {
                _ if rest.is_empty() => self.block(&origin, lexemes)?,
                "if" => {
                    let condition = rest.into_iter().skip(1).collect();
                    vec![Part::new(
                        self.nested(&origin, |builder| builder.conditional(condition, &origin, lexemes))?,
                        &origin,
                    )]
                }
                _ => return Err(origin.error("expected `@(else)` or `@(else if ..)`")),
            };
        }
        Ok(Kind::If(condition, chosen, otherwise))
    }

    fn inclusion(&mut self, call: TokenStream, origin: &Origin) -> Result<Kind> {
        let mut path: Vec<TokenTree> = call.into_iter().collect();
        let (Some(TokenTree::Group(list)), false) = (path.pop(), path.is_empty()) else {
            return Err(Error::new(origin.span, "expected `@(include name(arguments))`"));
        };
        let trees: Vec<TokenTree> = list.stream().into_iter().collect();
        let mut arguments = Vec::new();
        for argument in trees.split(|tree| is_mark(tree, ',')).filter(|argument| !argument.is_empty()) {
            let tokens: TokenStream = argument.iter().cloned().collect();
            if is_rust_literal(&tokens.to_string()) {
                arguments.push(vec![Part::new(Kind::Value(tokens), origin)]);
                continue;
            }
            let mut lexemes = from_tokens::lex_operand(tokens)?;
            if origin.place.is_some() {
                lexemes.iter_mut().for_each(|(_, inner)| *inner = origin.clone());
            }
            let parts = self.parts(&mut lexemes.into_iter().peekable(), None)?;
            if let Some(control) = parts.iter().find(|part| !matches!(part.kind, Kind::Text(..) | Kind::Value(_))) {
                return Err(Error::new(control.origin.span, "an argument holds only text and values"));
            }
            arguments.push(parts);
        }
        Ok(Kind::Include(path.into_iter().collect(), arguments))
    }

    pub fn kernel_header(&mut self, name: &Ident, language: Language) -> Result<Vec<Part>> {
        let kernels = if let ItemKind::Node(node) = &self.item.kind { node.kernels.as_slice() } else { &[] };
        let index = kernels.iter().position(|kernel| kernel.name == *name);
        let index = index.ok_or_else(|| Error::new(name.span(), format!("no `kernel {name};` is declared")))?;
        self.defined[index] = true;
        Ok(entry::header(self.item, &kernels[index], language))
    }

    /// Rust with `pin_offset(..)` and `offset_of(..)` spelled out.
    fn expression(&mut self, tokens: TokenStream, origin: &Origin) -> TokenStream {
        let (mut output, mut trees) = (Vec::new(), tokens.into_iter().peekable());
        while let Some(tree) = trees.next() {
            match (&tree, trees.peek()) {
                (TokenTree::Ident(name), Some(TokenTree::Group(arguments)))
                    if from_tokens::is_helper(&name.to_string()) =>
                {
                    let (runtime, span, arguments) = (&self.context.runtime, name.span(), arguments.stream());
                    let spelled = if name == "offset_of" {
                        quote_spanned!(span=> #runtime::field!(#arguments).offset())
                    } else {
                        self.pin_offset(arguments, span).unwrap_or_else(|error| {
                            self.context.errors.push(if origin.place.is_some() { origin.error(error) } else { error });
                            quote_spanned!(span=> 0usize)
                        })
                    };
                    output.extend(spelled);
                    trees.next();
                }
                (TokenTree::Group(group), _) => {
                    let mut rewritten = Group::new(group.delimiter(), self.expression(group.stream(), origin));
                    rewritten.set_span(group.span());
                    output.push(rewritten.into());
                }
                _ => output.push(tree),
            }
        }
        output.into_iter().collect()
    }

    fn pin_offset(&self, arguments: TokenStream, span: Span) -> Result<TokenStream> {
        let name: Ident =
            syn::parse2(arguments).map_err(|_| Error::new(span, "`pin_offset` takes the name of a pin"))?;
        let ItemKind::Node(node) = &self.item.kind else {
            return Err(Error::new(span, "a fragment has no pins: pass it the offset as an argument"));
        };
        if let Some(index) = node.fixed_pins().position(|pin| pin.name == name) {
            let pins = render::pins_variable();
            return Ok(quote_spanned!(span=> #pins[#index].offset));
        }
        let known: Vec<String> = node.fixed_pins().map(|pin| format!("`{}`", pin.name)).collect();
        let message = match node.pins.iter().find(|pin| pin.name == name).map(|pin| &pin.form) {
            Some(Form::Slice) => {
                format!("`{name}` has no fixed size and so no offset: use the parameters `{name}` and `{name}_len`")
            }
            Some(_) => format!("`{name}` is a scalar and has no offset: use the parameter `{name}`"),
            None if known.is_empty() => format!("no pin is called `{name}`"),
            None => format!("no pin is called `{name}`; those with an offset are {}", known.join(", ")),
        };
        Err(Error::new(name.span(), message))
    }
}

/// The word that starts a hole, if it is one of the template's own.
pub fn keyword(tokens: &TokenStream) -> String {
    let mut trees = tokens.clone().into_iter();
    let Some(TokenTree::Ident(first)) = trees.next() else { return String::new() };
    let (word, second) = (first.to_string(), trees.next());
    let starts_path = matches!(second, Some(TokenTree::Ident(_))) || second.is_some_and(|tree| is_mark(&tree, ':'));
    let is_keyword = ["if", "else", "for", "let", "type"].contains(&&*word)
        || starts_path && ["kernel", "include"].contains(&&*word);
    if is_keyword { word } else { String::new() }
}

/// Whether an argument is a value that Rust can type by itself. Other numbers stay text.
fn is_rust_literal(text: &str) -> bool {
    let digits = text.trim_start_matches(['-', ' ']);
    let is_decimal = digits.starts_with(|first: char| first.is_ascii_digit());
    let is_small = |value: f64| value <= i32::MAX.into() || digits.contains(['.', 'e']);
    is_decimal && digits.parse().is_ok_and(is_small) || text.parse::<bool>().is_ok()
}

pub fn is_mark(tree: &TokenTree, mark: char) -> bool {
    matches!(tree, TokenTree::Punct(punct) if punct.as_char() == mark)
}
