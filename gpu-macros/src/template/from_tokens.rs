//! PTX from Rust's tokens, which have lost their spaces. PTX's own grammar says where those belong.

use proc_macro2::{Delimiter, Group, Spacing, Span, TokenStream, TokenTree};
use syn::{Error, Result};

use super::body::{Lexeme, Origin, is_mark, keyword};
use crate::ascii::in_ascii;

/// The directives that start a line, though what comes before them may have no semicolon.
const LINE_STARTERS: [&str; 9] =
    ["version", "target", "address_size", "file", "loc", "section", "visible", "extern", "weak"];

pub fn lex(tokens: TokenStream) -> Result<Vec<(Lexeme, Origin)>> {
    Spacer::new(Previous::Line).run(tokens)
}

pub fn lex_operand(tokens: TokenStream) -> Result<Vec<(Lexeme, Origin)>> {
    Spacer::new(Previous::Opening).run(tokens)
}

/// Whether `name(..)` is a splice even without `@( )` around it.
pub fn is_helper(name: &str) -> bool {
    matches!(name, "pin_offset" | "offset_of")
}

/// What the last token was, as far as the next one's space depends on it.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Previous {
    /// The end of a statement.
    Line,
    /// A mark that the next token follows directly.
    Opening,
    /// A dot or `::`, and whether it goes on from a name, as in `ld.global` and unlike `.reg`.
    Dot {
        is_chained: bool,
    },
    /// The word after a dot, and whether a splice completes it, as in `.v@(n)`.
    Modifier {
        is_chained: bool,
        is_stem: bool,
    },
    /// A name, which a `$` or a splice goes on.
    Name,
    /// An opcode that its first operand follows with no modifier between.
    Opcode,
    Number,
    Other,
}

struct Spacer {
    lexemes: Vec<(Lexeme, Origin)>,
    previous: Previous,
    /// Whether the names are a directive's, and so take no modifiers: `.target sm_90 .address_size`.
    is_in_list: bool,
    /// Whether the last name is a guard.
    is_guard: bool,
    indent: usize,
}

impl Spacer {
    fn new(previous: Previous) -> Self {
        Self { lexemes: Vec::new(), previous, is_in_list: false, is_guard: false, indent: 0 }
    }

    fn run(mut self, tokens: TokenStream) -> Result<Vec<(Lexeme, Origin)>> {
        self.sequence(tokens).map(|()| self.lexemes)
    }

    fn sequence(&mut self, tokens: TokenStream) -> Result<()> {
        let trees: Vec<TokenTree> = tokens.into_iter().collect();
        let mut rest = trees.as_slice();
        while !rest.is_empty() {
            rest = &rest[self.step(rest)?..];
        }
        Ok(())
    }

    /// Takes the first tokens, and returns how many.
    fn step(&mut self, trees: &[TokenTree]) -> Result<usize> {
        let span = trees[0].span();
        match trees {
            [mark, TokenTree::Group(group), after @ ..]
                if is_mark(mark, '@') && group.delimiter() == Delimiter::Parenthesis =>
            {
                return Ok(2 + self.hole(group.stream(), group.span(), after)?);
            }
            // A doc comment.
            [mark, TokenTree::Group(group), ..] if is_mark(mark, '#') && group.delimiter() == Delimiter::Bracket => {
                return Ok(2);
            }
            [mark, ..] if is_mark(mark, '#') => {
                return Err(Error::new(span, "PTX has no `#`; a splice is written `@(expression)`"));
            }
            [TokenTree::Ident(name), TokenTree::Group(_), after @ ..] if is_helper(&name.to_string()) => {
                return Ok(2 + self.hole(trees[..2].iter().cloned().collect(), span, after)?);
            }
            [TokenTree::Punct(first), second, ..] if first.as_char() == ':' && is_mark(second, ':') => {
                self.push("", "::", span, Previous::Dot { is_chained: true });
                return Ok(2);
            }
            [TokenTree::Punct(mark), after @ ..] => self.mark(mark.as_char(), mark.spacing(), span, after),
            [TokenTree::Group(group), ..] => self.group(group)?,
            _ => self.word(&trees[0]),
        }
        Ok(1)
    }

    fn space(&self) -> String {
        match self.previous {
            Previous::Line => format!("\n{}", "\t".repeat(self.indent)),
            Previous::Opening | Previous::Dot { .. } => String::new(),
            _ => " ".to_owned(),
        }
    }

    fn push(&mut self, space: &str, text: &str, span: Span, previous: Previous) {
        self.lexemes.push((Lexeme::Text(format!("{space}{text}")), Origin::at(span)));
        self.previous = previous;
    }

    fn word(&mut self, tree: &TokenTree) {
        let text = if let TokenTree::Ident(name) = tree { in_ascii(name) } else { tree.to_string() };
        let follows_hole = matches!(self.lexemes.last(), Some((Lexeme::Hole(_), _)));
        let goes_on = follows_hole && self.previous == Previous::Name && text.starts_with('_');
        let is_separate = !goes_on && self.previous != Previous::Opening;
        let kind = match (self.previous, tree) {
            (Previous::Dot { is_chained }, _) => {
                self.is_in_list = !is_chained && matches!(&*text, "target" | "entry" | "func");
                Previous::Modifier { is_chained, is_stem: text.len() == 1 }
            }
            (_, TokenTree::Literal(_)) if !self.ends_with(['%', '$']) => Previous::Number,
            _ if is_separate && matches!(&*text, "bra" | "call" | "pmevent" | "function_name") => Previous::Opcode,
            _ => Previous::Name,
        };
        self.is_guard &= !is_separate;
        self.push(&if goes_on { String::new() } else { self.space() }, &text, tree.span(), kind);
    }

    fn ends_with(&self, marks: [char; 2]) -> bool {
        matches!(self.lexemes.last(), Some((Lexeme::Text(text), _)) if text.ends_with(marks))
    }

    fn mark(&mut self, mark: char, spacing: Spacing, span: Span, after: &[TokenTree]) {
        use Previous::*;
        let next = || after.first().map(TokenTree::to_string).unwrap_or_default();
        let (is_joined, kind) = match mark {
            '.' => {
                let is_chained =
                    matches!(self.previous, Name | Opcode | Modifier { is_chained: true, .. }) && !self.is_in_list;
                let is_chained = is_chained || self.previous == Number && matches!(&*next(), "x" | "y" | "z" | "w");
                if !is_chained && LINE_STARTERS.contains(&&*next()) {
                    self.previous = Line;
                }
                (is_chained, Dot { is_chained })
            }
            '$' => (self.previous == Name && !self.is_in_list, if is_word(after.first()) { Opening } else { Name }),
            '%' => (
                false,
                if self.previous == Number && !matches!(after.first(), Some(TokenTree::Ident(_))) {
                    Other
                } else {
                    Opening
                },
            ),
            ';' => (true, Line),
            ':' if self.previous == Name => (true, Line),
            ',' => (true, Other),
            '<' if self.previous == Name => (true, Opening),
            '>' if spacing == Spacing::Alone || is_one_of(after.first(), ";,") => (true, Other),
            '@' | '!' => (false, Opening),
            '-' if !matches!(self.previous, Name | Number) => (false, Opening),
            _ if spacing == Spacing::Joint && is_one_of(after.first(), "<>=&|") => (false, Opening),
            _ => (false, Other),
        };
        self.is_guard |= mark == '@';
        self.is_in_list &= kind != Line;
        self.push(&if is_joined { String::new() } else { self.space() }, mark.encode_utf8(&mut [0; 4]), span, kind);
    }

    fn group(&mut self, group: &Group) -> Result<()> {
        let (open, close, stream) = (group.span_open(), group.span_close(), group.stream());
        let marks = match group.delimiter() {
            Delimiter::None => return self.sequence(group.stream()),
            Delimiter::Parenthesis => ["(", ")"],
            Delimiter::Bracket => ["[", "]"],
            Delimiter::Brace => ["{", "}"],
        };
        let is_operand = matches!(self.previous, Previous::Opening | Previous::Modifier { is_chained: true, .. })
            || self.ends_with([',', '=']);
        if marks[0] == "{" && (!is_operand || stream.into_iter().any(|tree| is_mark(&tree, ';'))) {
            self.previous = Previous::Line;
            self.lexemes.push((Lexeme::Open(self.space()), Origin::at(open)));
            (self.indent, self.is_in_list) = (self.indent + 1, false);
            self.sequence(group.stream())?;
            (self.indent, self.previous) = (self.indent - 1, Previous::Line);
            self.lexemes.push((Lexeme::Close(self.space()), Origin::at(close)));
            return Ok(());
        }
        let space = if self.previous == Previous::Name { String::new() } else { self.space() };
        self.push(&space, marks[0], open, Previous::Opening);
        self.sequence(group.stream())?;
        self.push("", marks[1], close, Previous::Number);
        Ok(())
    }

    /// Takes a hole, and returns how many tokens after it are its own.
    fn hole(&mut self, tokens: TokenStream, span: Span, after: &[TokenTree]) -> Result<usize> {
        use Previous::*;
        let (word, previous) = (keyword(&tokens), self.previous);
        let is_opcode = after.first().is_some_and(|next| is_mark(next, '.'))
            && (previous == Line || self.is_guard && previous == Name);
        let (is_joined, kind) = match (&*word, previous) {
            ("if" | "else" | "for" | "let", _) => (true, previous),
            ("include", _) => (false, Line),
            ("kernel", _) => (true, Line),
            _ if is_opcode => (false, Name),
            (_, Dot { is_chained } | Modifier { is_chained, is_stem: true }) => {
                (true, Modifier { is_chained, is_stem: false })
            }
            (_, Name) => (true, Name),
            _ if self.ends_with(['%', '$']) => (true, Name),
            _ => (false, Number),
        };
        if !is_joined && !self.space().is_empty() {
            self.push(&self.space(), "", span, kind);
        }
        self.lexemes.push((Lexeme::Hole(tokens), Origin::at(span)));
        self.previous = kind;
        match (&*word, after.first()) {
            ("if" | "else" | "for", Some(TokenTree::Group(block))) if block.delimiter() == Delimiter::Brace => {
                self.lexemes.push((Lexeme::Open(String::new()), Origin::at(span)));
                self.sequence(block.stream())?;
                self.lexemes.push((Lexeme::Close(String::new()), Origin::at(span)));
                // An alternative starts where its `if` did.
                if matches!(after, [_, _, TokenTree::Group(next), ..] if keyword(&next.stream()) == "else") {
                    self.previous = previous;
                }
                Ok(1)
            }
            _ => Ok(0),
        }
    }
}

fn is_word(tree: Option<&TokenTree>) -> bool {
    matches!(tree, Some(TokenTree::Ident(_) | TokenTree::Literal(_))) || is_one_of(tree, "@$")
}

fn is_one_of(tree: Option<&TokenTree>, marks: &str) -> bool {
    matches!(tree, Some(TokenTree::Punct(mark)) if marks.contains(mark.as_char()))
}
