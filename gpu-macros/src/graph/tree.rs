//! The parsed form of `graph!`.

use syn::{Attribute, Expr, ExprPath, Generics, Ident, Pat, Type, TypePath, Visibility};

pub(super) enum Item {
    Graph(Graph),
    Group(Group),
}

pub(super) struct Header {
    pub attributes: Vec<Attribute>,
    pub visibility: Visibility,
    pub name: Ident,
    pub generics: Generics,
}

pub(super) struct Graph {
    pub header: Header,
    pub options: Vec<Expr>,
    /// The inputs, then the outputs.
    pub parameters: Vec<Parameter>,
    pub body: Vec<Statement>,
}

/// `group Name { field: [element; len], .. }`
pub(super) struct Group {
    pub header: Header,
    pub fields: Vec<(Vec<Attribute>, Ident, Array)>,
}

pub(super) struct Parameter {
    pub name: Ident,
    pub role: Role,
}

pub(super) enum Role {
    Scalar(Box<Type>),
    /// A value that `build` is given.
    Constant(Box<Type>),
    Pin(Kind, Form),
}

/// The names are those of the runtime's `PinKind`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Input,
    InPlace,
    Output,
    Intermediate,
    Uninitialized,
    State,
}

#[derive(Clone)]
pub(super) enum Form {
    Array(Array),
    /// `Name(sizes)`
    Group(TypePath, Vec<Expr>),
}

/// `[element; len]`
#[derive(Clone)]
pub(super) struct Array {
    pub element: Box<Type>,
    pub len: Box<Expr>,
}

pub(super) enum Statement {
    Node(Node),
    Declare(Kind, Ident, Form),
    Let(Box<Pat>, Box<Expr>),
    Repeat(Box<Expr>, Vec<Statement>),
    While(Box<Expr>, Vec<Statement>),
    If(Box<Expr>, Vec<Statement>, Vec<Statement>),
    For(Box<Pat>, Box<Expr>, Vec<Statement>),
}

/// `label: callee(arguments) -> results`, or one link of a chain.
pub(super) struct Node {
    pub label: Option<Ident>,
    pub options: Vec<Expr>,
    pub action: Action,
    pub arguments: Vec<Argument>,
    pub results: Vec<Written>,
}

pub(super) enum Action {
    Call(ExprPath),
    Host(ExprPath),
    /// Its arguments are a pin and a function.
    Tap(Ident),
    /// Copies its one argument.
    Wire,
}

pub(super) struct Argument {
    pub expression: Expr,
    /// Set by `resolve`, if the expression is a whole pin or a `&mut` of one.
    pub whole: Option<Whole>,
}

pub(super) struct Whole {
    pub place: Place,
    pub is_mutable: bool,
    pub fixed_len: Option<Expr>,
}

/// A pin, or one pin of a group.
#[derive(Clone)]
pub(super) struct Place {
    pub root: Ident,
    pub field: Option<Ident>,
}

/// A pin after an arrow.
pub(super) struct Written {
    pub place: Place,
    /// What a new pin is called in the graph. The macro makes up the Rust name of one that its author did not name.
    pub label: String,
    /// As written; and after `resolve`, that of every new pin.
    pub form: Option<Form>,
    /// Set by `resolve`: whether it may hold earlier values, which the arrow must clear.
    pub restarts: bool,
    /// Set by `resolve`.
    pub is_group: bool,
    /// Set by `resolve`.
    pub fixed_len: Option<Expr>,
}

impl Form {
    /// Its length, or its sizes.
    pub fn lengths(&self) -> &[Expr] {
        match self {
            Self::Array(array) => std::slice::from_ref(&array.len),
            Self::Group(_, sizes) => sizes,
        }
    }
}

impl Place {
    /// The place that `expression` is, if it is `name` or `name.field`.
    pub fn of(expression: &Expr) -> Option<Self> {
        match expression {
            Expr::Path(path) => Some(Self { root: path.path.get_ident()?.clone(), field: None }),
            Expr::Group(group) => Self::of(&group.expr),
            Expr::Field(syn::ExprField { base, member: syn::Member::Named(field), .. }) => Self::of(base)
                .filter(|base| base.field.is_none())
                .map(|base| Self { field: Some(field.clone()), ..base }),
            _ => None,
        }
    }
}

impl quote::ToTokens for Place {
    fn to_tokens(&self, tokens: &mut proc_macro2::TokenStream) {
        let (root, field) = (&self.root, self.field.iter());
        tokens.extend(quote::quote_spanned!(root.span()=> #root #(.#field)*));
    }
}

impl std::fmt::Display for Place {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}", self.root)?;
        self.field.iter().try_for_each(|field| write!(f, ".{field}"))
    }
}
