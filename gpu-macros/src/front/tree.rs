//! A function with its types inferred, and all that Rust leaves implicit written out.

use gpu_compiler::ir::Unroll;
use proc_macro2::Span;

use super::types::{Operation, Ty};

/// A function, a closure or a constant.
pub(crate) struct Body {
    pub parameters: Vec<Pattern>,
    pub value: Expr,
    /// Whether failures and mistakes in it belong to its caller.
    pub is_library: bool,
}

pub(crate) struct Closure {
    pub body: Body,
    /// The locals that it uses of the function around it, and their types.
    pub captures: Vec<(Local, Ty)>,
    pub moves: bool,
}

/// Numbered within a function, closures included.
pub(crate) type Local = usize;
pub(crate) type Label = usize;

pub(crate) struct Expr {
    pub kind: Kind,
    pub ty: Ty,
    /// Where a failure or a mistake in it is reported.
    pub span: Span,
}

pub(crate) enum Kind {
    Integer(u64),
    /// Its digits, since rounding them twice could differ from rounding once.
    Float(String),
    Text(String),
    Local(Local),
    /// An instance of a constant.
    Constant(Ty),
    /// The value of a const generic parameter.
    Number(Ty),
    /// A function as a value, which its type says all about.
    Function,
    Closure(usize),
    /// A variant, struct or tuple: the fields in the order written, and the value that the rest come from.
    Construct(usize, Vec<(usize, Expr)>, Option<Box<Expr>>),
    Array(Vec<Expr>),
    Repeat(Box<Expr>),

    Field(Box<Expr>, usize),
    /// An element of an array or a slice, and the message if there is none.
    Index(Box<Expr>, Box<Expr>, String),
    /// The part of an array or a slice that a range selects.
    Part(Box<Expr>, Box<Expr>),
    /// An element through the user's `Index` or `IndexMut`.
    OverloadedIndex(Box<Expr>, Box<Expr>),
    Deref(Box<Expr>),
    /// With whether it is mutable.
    Reference(Box<Expr>, bool),
    /// From a reference to an array to one to a slice.
    Unsize(Box<Expr>),
    /// From `!` to any type.
    Absurd(Box<Expr>),

    Call(Box<Expr>, Vec<Expr>),
    Operate(Operation, Vec<Expr>),
    /// `&&` if false, `||` if true.
    ShortCircuit(bool, Box<Expr>, Box<Expr>),
    Cast(Box<Expr>),
    Assign(Box<Expr>, Box<Expr>),
    /// `_` on the left of an assignment.
    Discard,
    Update(Operation, Box<Expr>, Box<Expr>),

    Block(Vec<Statement>, Option<Box<Expr>>),
    /// What a `break`, a `continue` or a `return` leaves.
    Labeled(Label, Box<Expr>),
    Break(Label, Option<Box<Expr>>),
    /// A test that binds, in a condition.
    Let(Box<Pattern>, Box<Expr>),
    If(Box<Expr>, Box<Expr>, Option<Box<Expr>>),
    Match(Box<Expr>, Vec<Arm>),
    Loop(Unroll, Box<Expr>),
    For(Unroll, Box<Pattern>, Iteration, Box<Expr>),

    /// Fails unless the condition, if any, holds.
    Assert(Option<Box<Expr>>, Message),
    Print(Message),
}

/// What a `for` runs over.
pub(crate) enum Iteration {
    /// `start..end`, which is common enough to do without the library.
    Range(Box<Expr>, Box<Expr>),
    Work(Box<Expr>),
    Iterator(Box<Expr>),
}

#[expect(clippy::large_enum_variant, reason = "most statements are the large one")]
pub(crate) enum Statement {
    /// A pattern, its value, and what runs if they do not match.
    Let(Pattern, Option<Expr>, Option<Expr>),
    Expr(Expr),
}

pub(crate) struct Arm {
    pub pattern: Pattern,
    pub guard: Option<Expr>,
    pub value: Expr,
}

/// A format string and its arguments, of which the named ones come last.
pub(crate) struct Message {
    pub format: String,
    pub arguments: Vec<(Option<String>, Expr)>,
    /// What a failure says if an argument cannot be printed.
    pub fallback: String,
}

pub(crate) struct Pattern {
    pub kind: PatternKind,
    pub ty: Ty,
}

pub(crate) enum PatternKind {
    Wild,
    Bind(Binding, Option<Box<Pattern>>),
    Deref(Box<Pattern>),
    /// A variant, struct or tuple, and some of its fields.
    Variant(usize, Vec<(usize, Pattern)>),
    Equal(Expr),
    /// The bounds, and whether the upper one is included.
    Range(Option<Expr>, Option<Expr>, bool),
    Or(Vec<Pattern>),
    /// The elements before `..`, the pattern of the rest if there is a `..`, and the elements after.
    Slice(Vec<Pattern>, Option<Box<Pattern>>, Vec<Pattern>),
}

#[derive(Clone, Copy)]
pub(crate) struct Binding {
    pub local: Local,
    pub mutable: bool,
    pub by_reference: bool,
}

impl Expr {
    pub fn new(kind: Kind, ty: Ty, span: Span) -> Self {
        Self { kind, ty, span }
    }

    pub fn unit(span: Span) -> Self {
        Self::new(Kind::Block(Vec::new(), None), Ty::unit(), span)
    }

    /// An expression of type `ty` around this one.
    pub fn wrap(self, kind: fn(Box<Self>) -> Kind, ty: Ty) -> Self {
        Self { span: self.span, kind: kind(Box::new(self)), ty }
    }

    pub fn borrow(self, mutable: bool) -> Self {
        Self { span: self.span, ty: self.ty.clone().reference(), kind: Kind::Reference(Box::new(self), mutable) }
    }
}
