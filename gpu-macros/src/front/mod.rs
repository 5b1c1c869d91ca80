//! Rust syntax to IR.
//!
//! [`items`] finds what a name means, among the user's `#[device]` items and in the library. [`check`] infers the types
//! of one function for concrete generic arguments, and gives a [`tree`]. [`lower`] inlines those trees into one kernel.
//! Everything is lazy, because macros run unoptimized: an item is parsed, and an instance checked, on first use.

pub(crate) mod bindings;
pub(crate) mod check;
pub(crate) mod items;
pub(crate) mod lower;
mod tree;
pub(crate) mod types;

use std::collections::BTreeMap;
use std::rc::Rc;

use proc_macro2::Span;

use items::Items;
use tree::{Body, Closure};
use types::{Goal, Table, Ty};

/// All that is known while one macro expands.
#[derive(Default)]
pub(crate) struct Program {
    pub items: Items,
    pub table: Table,
    /// What the body being checked has yet to satisfy.
    goals: Vec<(Goal, Span)>,
    closures: Vec<Rc<Closure>>,
    /// The instances of functions and constants. `None` marks one that is being checked.
    bodies: BTreeMap<Ty, Option<Rc<Body>>>,
    constants: BTreeMap<Ty, std::sync::Arc<[u8]>>,
    shapes: BTreeMap<Ty, Rc<lower::Shape>>,
    depth: usize,
}

/// The deepest that expressions, types, constants and calls may nest in each other.
const DEPTH_LIMIT: usize = 512;

/// The most types that one type may be made of. Generic code can double that with each call.
const TYPE_LIMIT: usize = 10_000;

impl Program {
    fn refuse_if_vast(ty: &Ty, span: Span) -> Result<()> {
        if ty.count() > TYPE_LIMIT {
            return Err(Error::refused(span, format!("this needs a type of more than {TYPE_LIMIT} parts")));
        }
        Ok(())
    }

    fn descend(&mut self, span: Span) -> Result<()> {
        self.depth += 1;
        if self.depth > DEPTH_LIMIT {
            return Err(Error::refused(span, format!("this is nested more than {DEPTH_LIMIT} deep, or in itself")));
        }
        Ok(())
    }
}

pub(crate) type Result<T> = std::result::Result<T, Error>;

/// Why a kernel does not compile.
#[derive(Debug)]
pub(crate) struct Error {
    pub span: Span,
    /// What is wrong, and on the next line what to write instead.
    pub message: String,
    /// Whether this may not be valid Rust at all, which rustc explains better.
    pub rustc_may_report: bool,
}

impl Error {
    /// Valid Rust that a kernel cannot have.
    pub fn refused(span: Span, message: impl Into<String>) -> Self {
        Self { span, message: message.into(), rustc_may_report: false }
    }

    pub fn doubtful(span: Span, message: impl Into<String>) -> Self {
        Self { span, message: message.into(), rustc_may_report: true }
    }

    pub fn needs_annotation(span: Span) -> Self {
        Self::doubtful(span, "the kernel compiler cannot infer this type\nGive it with a `let` or a suffix.")
    }
}

impl From<syn::Error> for Error {
    fn from(error: syn::Error) -> Self {
        Self::doubtful(error.span(), error.to_string())
    }
}
