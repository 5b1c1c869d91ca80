//! The parsed form of PTX. Names borrow from the text, and directives and modifiers come without their dots.

use super::{Space, Span, Type};

/// A PTX file.
#[derive(Clone, Debug, Default)]
pub struct Module<'a> {
    /// `.version`, as major and minor, and the place of the number.
    pub version: Option<((u32, u32), Span)>,
    /// The words of the last `.target`.
    pub target: Vec<Name<'a>>,
    /// `.address_size`.
    pub address_size: Option<u64>,
    /// The number and the path of each `.file`.
    pub files: Vec<(u64, String)>,
    /// The variables at module scope.
    pub variables: Vec<Variable<'a>>,
    /// Entries and functions, with and without bodies.
    pub functions: Vec<Function<'a>>,
    /// Each `.alias`, and the function that it stands for.
    pub aliases: Vec<(Name<'a>, Name<'a>)>,
}

/// A word and its place.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Name<'a> {
    /// The word.
    pub text: &'a str,
    /// Its place, with the dot if it has one.
    pub span: Span,
}

/// How a name takes part in linking.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Linkage {
    /// Only its own module sees it.
    Private,
    /// `.visible`: other modules see it.
    Visible,
    /// `.weak` or `.common`: visible, and it gives way to another definition.
    Weak,
    /// `.extern`: another module defines it.
    Extern,
}

/// An `.entry` or a `.func`.
#[derive(Clone, Debug)]
pub struct Function<'a> {
    /// Its name.
    pub name: Name<'a>,
    /// Whether it is an `.entry`.
    pub is_entry: bool,
    /// Which modules see it.
    pub linkage: Linkage,
    /// What a `.func` returns.
    pub results: Vec<Variable<'a>>,
    /// What it takes.
    pub parameters: Vec<Variable<'a>>,
    /// The directives before the body, such as `.maxntid 256, 1, 1`.
    pub directives: Vec<(Name<'a>, Vec<u64>)>,
    /// `None` for a declaration.
    pub body: Option<Vec<Statement<'a>>>,
}

/// A register, a parameter or a variable in memory.
#[derive(Clone, Debug)]
pub struct Variable<'a> {
    /// Its name.
    pub name: Name<'a>,
    /// Where it lies.
    pub space: Space,
    /// Which modules see it.
    pub linkage: Linkage,
    /// The type of its scalars.
    pub ty: Type,
    /// The length in `.v2` or `.v4`, otherwise 1.
    pub vector: u64,
    /// Its alignment, declared or natural.
    pub alignment: u64,
    /// The `n` of `name<n>`.
    pub count: Option<u64>,
    /// The lengths of an array, outermost first. An open length is that of the initializer, or 0.
    pub dimensions: Vec<u64>,
    /// Its size in bytes.
    pub size: u64,
    /// What follows `=`.
    pub initializer: Option<Operand<'a>>,
}

/// A part of a function's body.
#[derive(Clone, Debug)]
pub enum Statement<'a> {
    /// An instruction.
    Instruction(Instruction<'a>),
    /// A declaration. One with several names gives a statement for each.
    Variable(Variable<'a>),
    /// `name:`.
    Label(Name<'a>),
    /// A named `.branchtargets` or `.calltargets` list, or with no targets a `.callprototype`.
    Targets(Name<'a>, Vec<(Name<'a>, Option<u64>)>),
    /// `.loc`, with its `inlined_at`.
    Location(Position, Option<Position>),
    /// `{ .. }`.
    Scope(Vec<Statement<'a>>),
}

/// A place in the source from which PTX was compiled.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Position {
    /// The number of a `.file`.
    pub file: u64,
    /// The line, from 1, or 0 for none.
    pub line: u64,
    /// The column.
    pub column: u64,
}

/// `@guard opcode.modifiers operands;`
#[derive(Clone, Debug)]
pub struct Instruction<'a> {
    /// The predicate after `@`.
    pub guard: Option<Operand<'a>>,
    /// The word before the first dot.
    pub opcode: Name<'a>,
    /// The words after the dots, types included.
    pub modifiers: Vec<Name<'a>>,
    /// The operands.
    pub operands: Vec<Operand<'a>>,
    /// The whole instruction, without its semicolon.
    pub span: Span,
}

/// An operand or an initializer.
#[derive(Clone, Debug)]
pub struct Operand<'a> {
    /// What it is.
    pub kind: OperandKind<'a>,
    /// Its place.
    pub span: Span,
}

/// The forms of an [`Operand`]. Constant expressions arrive evaluated.
#[derive(Clone, Debug)]
pub enum OperandKind<'a> {
    /// A register, variable, label or function, or the sink `_`.
    Symbol {
        /// Its name.
        name: Name<'a>,
        /// The `x` of `%tid.x`.
        component: Option<&'a str>,
        /// The `4` of `name+4`.
        offset: i64,
    },
    /// An integer.
    Integer(i64),
    /// The bits of a `0f` literal.
    Single(u32),
    /// Any other floating-point constant.
    Double(f64),
    /// `!a`, or `-a` in a video instruction.
    Negated(Box<Operand<'a>>),
    /// `[a]`, or `[a, b]` for a texture or tensor.
    Address(Vec<Operand<'a>>),
    /// `array[index]`.
    Element(Name<'a>, Box<Operand<'a>>),
    /// `{a, b}`.
    Vector(Vec<Operand<'a>>),
    /// `(a, b)` in a call.
    List(Vec<Operand<'a>>),
    /// `a|b`.
    Pair(Box<[Operand<'a>; 2]>),
    /// `generic(a)` in an initializer.
    Generic(Box<Operand<'a>>),
    /// `0xff00(a)` in an initializer: one byte of an address.
    Masked(u64, Box<Operand<'a>>),
}

impl<'a> Module<'a> {
    /// The entries that the module defines.
    pub fn entries(&self) -> impl Iterator<Item = &Function<'a>> {
        self.functions.iter().filter(|function| function.is_entry && function.body.is_some())
    }
}

impl Function<'_> {
    /// The values of the directive `name`, such as `"reqntid"`.
    pub fn directive(&self, name: &str) -> Option<&[u64]> {
        self.directives.iter().find(|(found, _)| found.text == name).map(|(_, values)| values.as_slice())
    }

    /// The bytes that each parameter takes in a block with C layout.
    pub fn parameter_ranges(&self) -> Vec<std::ops::Range<u64>> {
        let mut end = 0u64;
        let place = |parameter: &Variable| {
            let start = end.next_multiple_of(parameter.alignment);
            end = start + parameter.size;
            start..end
        };
        self.parameters.iter().map(place).collect()
    }
}

impl<'a> Operand<'a> {
    /// The name, if the operand is a name and no more.
    pub fn as_name(&self) -> Option<Name<'a>> {
        match self.kind {
            OperandKind::Symbol { name, component: None, offset: 0 } => Some(name),
            _ => None,
        }
    }
}
