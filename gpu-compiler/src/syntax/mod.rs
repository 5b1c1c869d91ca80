//! PTX text as a tree with byte spans, for the simulator, templates and launches by name.
//!
//! The grammar is that of the PTX ISA from version 2.2 on. An instruction is an opcode, modifiers and operands; what
//! they mean is left to the reader of the tree.

mod check;
mod constant;
mod declaration;
mod lexer;
mod needs;
mod parser;
mod scopes;
mod statement;
mod tree;
mod types;
mod vocabulary;

pub use check::{Checked, check_fragment, check_module, check_template_fragment};
pub use needs::Needs;
pub use scopes::Scopes;
pub use tree::*;
pub use types::{Class, Space, Type};
pub use vocabulary::is_special_register;

/// How deep scopes, brackets and constant expressions may nest.
pub const MAX_NESTING: usize = 128;

/// Parses a whole module.
pub fn parse(text: &str) -> Result<Module<'_>, Error> {
    parser::Parser::new(text)?.module()
}

/// Parses statements as they stand between the braces of a function.
pub fn parse_fragment(text: &str) -> Result<Vec<Statement<'_>>, Error> {
    parser::Parser::new(text)?.fragment()
}

/// A range of bytes in the parsed text.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Span {
    /// The first byte.
    pub start: usize,
    /// The byte after the last.
    pub end: usize,
}

impl Span {
    /// The line of `text` on which the span starts, from 1.
    pub fn line(self, text: &str) -> usize {
        text[..self.start].matches('\n').count() + 1
    }
}

/// What is wrong with PTX text, and where.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    /// The guilty text.
    pub span: Span,
    /// The cause, without a position.
    pub message: String,
}

impl Error {
    /// An error at `span`.
    pub fn new(span: Span, message: impl Into<String>) -> Self {
        Self { span, message: message.into() }
    }
}

impl std::fmt::Display for Error {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(&self.message)
    }
}

impl std::error::Error for Error {}
