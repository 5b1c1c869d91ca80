//! Types, and their inference.
//!
//! rustc checks the same code, so nothing here has to reject a wrong program well; it must only agree on right ones.
//! That is why `&T` and `&mut T` are one type, and lifetimes do not exist.

mod convert;
mod generics;
mod goals;
mod table;
mod traits;

use std::rc::Rc;

use gpu_compiler::ir::Type;

pub(crate) use generics::{Scope, angle_arguments};
pub(crate) use goals::{Goal, Operation};
pub(crate) use table::{Class, Table};
pub(crate) use traits::Selection;

use super::Program;
use super::items::ItemId;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Ty {
    Scalar(Scalar),
    /// A const generic argument.
    Number(u64),
    /// A variable of the [`Table`].
    Unknown(usize),
    Never,
    /// `&str`, which exists only while compiling.
    Text,
    Of(Head, Rc<[Ty]>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Head {
    Tuple,
    /// Of an element and a length.
    Array,
    Slice,
    Reference,
    Adt(ItemId),
    Closure(usize),
    /// A function or a constant. The arguments are those of its trait or `impl` block, and then its own.
    Item(ItemId),
    /// A tuple struct or variant, as a function.
    Constructor(ItemId, usize),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Scalar {
    pub ty: Type,
    /// `usize` or `isize`.
    is_size: bool,
}

impl Scalar {
    pub const fn new(ty: Type) -> Self {
        Self { ty, is_size: false }
    }

    pub fn named(name: &str) -> Option<Self> {
        let ty = match name.as_bytes() {
            b"bool" => Type::Bool,
            b"u8" => Type::U8,
            b"u16" => Type::U16,
            b"u32" => Type::U32,
            b"u64" | b"usize" => Type::U64,
            b"i8" => Type::I8,
            b"i16" => Type::I16,
            b"i32" => Type::I32,
            b"i64" | b"isize" => Type::I64,
            b"f32" => Type::F32,
            b"f64" => Type::F64,
            _ => return None,
        };
        Some(Self { ty, is_size: name.len() == 5 })
    }

    pub fn name(self) -> &'static str {
        match (self.is_size, self.ty) {
            (true, Type::U64) => "usize",
            (true, _) => "isize",
            _ => self.ty.name(),
        }
    }
}

impl Ty {
    pub const BOOL: Self = Self::Scalar(Scalar::new(Type::Bool));
    pub const USIZE: Self = Self::Scalar(Scalar { ty: Type::U64, is_size: true });

    pub fn of(head: Head, arguments: impl Into<Rc<[Ty]>>) -> Self {
        Self::Of(head, arguments.into())
    }

    pub fn unit() -> Self {
        Self::of(Head::Tuple, [])
    }

    /// Itself, and all the types in it.
    pub fn count(&self) -> usize {
        if let Self::Of(_, arguments) = self { arguments.iter().fold(1, |sum, it| sum + it.count()) } else { 1 }
    }

    pub fn reference(self) -> Self {
        Self::of(Head::Reference, [self])
    }
}

impl Program {
    /// A type of the library, such as `Option`.
    pub fn library_type(&mut self, module: &str, name: &str, arguments: impl Into<Rc<[Ty]>>) -> Ty {
        Ty::of(Head::Adt(self.items.library_item(module, name)), arguments)
    }

    /// The module and the name of a type of the library, and its arguments.
    pub fn as_library_type(&self, ty: &Ty) -> Option<(&'static str, &str, Rc<[Ty]>)> {
        let Ty::Of(Head::Adt(adt), arguments) = self.table.shallow(ty) else { return None };
        Some((self.items.library_path(adt)?, &self.items[adt].name, arguments))
    }

    pub fn is_half(&self, ty: &Ty) -> bool {
        self.as_library_type(ty).is_some_and(|it| it.0 == "core::half")
    }

    /// A type as it is written in Rust.
    pub fn describe(&self, ty: &Ty) -> String {
        let (head, arguments) = match self.table.shallow(ty) {
            Ty::Scalar(scalar) => return scalar.name().into(),
            Ty::Number(number) => return number.to_string(),
            Ty::Unknown(_) => return "_".into(),
            Ty::Never => return "!".into(),
            Ty::Text => return "&str".into(),
            Ty::Of(head, arguments) => (head, arguments.iter().map(|it| self.describe(it)).collect::<Vec<_>>()),
        };
        match head {
            Head::Tuple => format!("({})", arguments.join(", ")),
            Head::Array | Head::Slice => format!("[{}]", arguments.join("; ")),
            Head::Reference => format!("&{}", arguments[0]),
            Head::Closure(_) => "{closure}".into(),
            Head::Adt(item) | Head::Item(item) | Head::Constructor(item, _) => match &self.items[item].name {
                name if arguments.is_empty() => name.clone(),
                name => format!("{name}<{}>", arguments.join(", ")),
            },
        }
    }
}
