//! The cursor over tokens that the parts of the grammar share.

use super::lexer::{self, Kind, Token};
use super::{Error, MAX_NESTING, Name, Span};

pub(super) type Result<T> = std::result::Result<T, Error>;

pub(super) struct Parser<'a> {
    tokens: Vec<Token<'a>>,
    position: usize,
    depth: usize,
    /// The `.file` directives so far, which may stand inside functions too.
    pub files: Vec<(u64, String)>,
}

impl<'a> Parser<'a> {
    pub fn new(text: &'a str) -> Result<Self> {
        Ok(Self { tokens: lexer::tokenize(text)?, position: 0, depth: 0, files: Vec::new() })
    }

    pub fn peek(&self) -> Token<'a> {
        self.tokens[self.position]
    }

    pub fn peek_second(&self) -> Token<'a> {
        self.tokens[(self.position + 1).min(self.tokens.len() - 1)]
    }

    pub fn advance(&mut self) -> Token<'a> {
        let token = self.peek();
        self.position += usize::from(token.kind != Kind::End);
        token
    }

    pub fn eat(&mut self, text: &str) -> bool {
        let found = self.peek().text == text;
        self.position += usize::from(found);
        found
    }

    pub fn expect(&mut self, text: &str) -> Result<()> {
        if self.eat(text) { Ok(()) } else { Err(self.expected(&format!("`{text}`"))) }
    }

    pub fn expected(&self, what: &str) -> Error {
        let token = self.peek();
        match token.kind {
            Kind::End => Error::new(token.span, format!("expected {what} after this")),
            _ => Error::new(token.span, format!("expected {what}, found `{}`", token.text)),
        }
    }

    /// From the start of `first` to the end of the last token read.
    pub fn span_from(&self, first: Span) -> Span {
        Span { start: first.start, end: self.tokens[self.position.saturating_sub(1)].span.end }
    }

    pub fn name(&mut self) -> Result<Name<'a>> {
        let Token { kind: Kind::Identifier, text, span } = self.peek() else { return Err(self.expected("a name")) };
        self.position += 1;
        Ok(Name { text, span })
    }

    pub fn eat_directive(&mut self) -> Option<Name<'a>> {
        let Token { kind: Kind::Directive, text, span } = self.peek() else { return None };
        self.position += 1;
        Some(Name { text: &text[1..], span })
    }

    pub fn string(&mut self) -> Result<String> {
        match self.peek().kind {
            Kind::String => Ok(lexer::unquote(self.advance().text)),
            _ => Err(self.expected("a string")),
        }
    }

    /// One or more items between commas.
    pub fn separated<T>(&mut self, item: fn(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = vec![item(self)?];
        while self.eat(",") {
            items.push(item(self)?);
        }
        Ok(items)
    }

    /// Any number of items between commas, and then `close`.
    pub fn until<T>(&mut self, close: &str, item: fn(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let items = if self.peek().text == close { Vec::new() } else { self.separated(item)? };
        if self.eat(close) { Ok(items) } else { Err(self.expected(&format!("`,` or `{close}`"))) }
    }

    /// Runs a rule that can reach itself, within the limit on nesting.
    pub fn nested<T>(&mut self, rule: fn(&mut Self) -> Result<T>) -> Result<T> {
        if self.depth == MAX_NESTING {
            return Err(Error::new(self.peek().span, format!("this nests more than {MAX_NESTING} deep")));
        }
        self.depth += 1;
        let result = rule(self);
        self.depth -= 1;
        result
    }

    /// Skips from `open` to its `close`.
    pub fn skip_group(&mut self, open: &str, close: &str) -> Result<()> {
        self.expect(open)?;
        let mut depth = 1usize;
        while depth > 0 {
            if self.peek().kind == Kind::End {
                return self.expect(close);
            }
            let text = self.advance().text;
            depth = depth + usize::from(text == open) - usize::from(text == close);
        }
        Ok(())
    }
}
