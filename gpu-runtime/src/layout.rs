//! Structs as bytes in device memory: their sizes, their offsets by path, and conversion.

use std::fmt;
use std::marker::PhantomData;

use crate::{Error, Result, bf16, f16};

/// A type with a fixed form in device memory, which `#[derive(Layout)]` gives to a struct.
///
/// Fields lie in order and aligned, as in C, whatever Rust does with the struct itself. `#[layout(packed)]` leaves
/// no gaps, and `#[layout(align = 16)]` aligns the whole. The same settings in `#[repr(..)]` count too.
///
/// ```
/// use gpu_runtime::{Layout, field};
///
/// #[derive(Layout, Debug, PartialEq)]
/// struct Sample {
///     channel: i16,
///     values: [i32; 2],
/// }
///
/// const SECOND: usize = field!(Sample, values[1]).offset();
/// assert_eq!((Sample::SIZE, SECOND, Sample::offset("values")?), (12, 8, 4));
/// let sample = Sample { channel: 1, values: [2, 3] };
/// assert_eq!(Sample::from_bytes(&sample.to_bytes())?, sample);
/// # Ok::<(), gpu_runtime::Error>(())
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` has no layout in device memory",
    note = "a layout holds numbers of fixed width, `Padding`, arrays, and structs with `#[derive(Layout)]`"
)]
pub trait Layout: Sized {
    /// Its parts. This prints as a table.
    const DESCRIPTION: &'static Description;
    /// Its size in bytes.
    const SIZE: usize = Self::DESCRIPTION.size;
    /// Its alignment in bytes.
    const ALIGN: usize = Self::DESCRIPTION.align;

    /// Writes the fields to the start of `bytes`, and leaves the gaps alone.
    #[doc(hidden)]
    fn encode(&self, bytes: &mut [u8]);

    /// Reads the fields from the start of `bytes`.
    #[doc(hidden)]
    fn decode(bytes: &[u8]) -> Self;

    /// Its bytes, little-endian, with zeros in all padding.
    fn to_bytes(&self) -> Vec<u8> {
        let mut bytes = vec![0; Self::SIZE];
        self.encode(&mut bytes);
        bytes
    }

    /// The value in `bytes`, of which there must be [`SIZE`](Self::SIZE).
    fn from_bytes(bytes: &[u8]) -> Result<Self> {
        Error::unless_equal_lengths(bytes.len(), Self::SIZE).map(|()| Self::decode(bytes))
    }

    /// The offset of the part at a path such as `"layers[1].bias"`. [`field!`](crate::field) checks a path when it builds.
    fn offset(path: &str) -> Result<usize> {
        Self::DESCRIPTION.find(path).map(|(offset, _)| offset)
    }
}

/// The [`Field`] at a path in a [`Layout`]: `field!(Network, layers[1].bias)`.
///
/// It is a constant if its indices are. An index out of bounds panics, as in an array.
#[macro_export]
macro_rules! field {
    (@next $whole:ty, [$($steps:expr),*], [$($place:tt)*], . $name:tt $($rest:tt)*) => {
        $crate::field!(@next $whole, [$($steps,)* $crate::layout::Step::Name(stringify!($name))], [$($place)* . $name], $($rest)*)
    };
    (@next $whole:ty, [$($steps:expr),*], [$($place:tt)*], [$index:expr] $($rest:tt)*) => {
        $crate::field!(@next $whole, [$($steps,)* $crate::layout::Step::Index($index)], [$($place)* [0]], $($rest)*)
    };
    (@next $whole:ty, [$($steps:expr),*], [$($place:tt)*], ) => {
        $crate::Field::<$whole, _>::at(&[$($steps),*], |whole| &raw const (*whole) $($place)*)
    };
    ($whole:ty, [$index:expr] $($rest:tt)*) => {
        $crate::field!(@next $whole, [], [], [$index] $($rest)*)
    };
    ($whole:ty, $($path:tt)+) => {
        $crate::field!(@next $whole, [], [], . $($path)+)
    };
}

/// A part of type `Part` in a layout `Whole`, from [`field!`](crate::field).
pub struct Field<Whole, Part> {
    offset: usize,
    types: PhantomData<fn(Whole) -> Part>,
}

/// `N` bytes that hold nothing. They are written as zeros, and ignored when read.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Padding<const N: usize>;

/// The form of a [`Layout`].
#[derive(Debug)]
pub struct Description {
    /// The size in bytes.
    pub size: usize,
    /// The alignment in bytes.
    pub align: usize,
    /// What it consists of.
    pub kind: Kind,
}

/// What a [`Description`] consists of.
#[derive(Debug)]
pub enum Kind {
    /// A number, with the name of its type.
    Scalar(&'static str),
    /// [`Padding`].
    Padding,
    /// That many elements.
    Array(&'static Description, usize),
    /// A struct's name, and its fields in order.
    Struct(&'static str, &'static [Member]),
}

/// A field of a struct.
#[derive(Clone, Copy, Debug)]
pub struct Member {
    /// Its name, or its number in a tuple struct.
    pub name: &'static str,
    /// Its offset in the struct.
    pub offset: usize,
    /// Its own form.
    pub description: &'static Description,
}

/// One step of a path.
#[doc(hidden)]
#[derive(Clone, Copy)]
pub enum Step<'a> {
    Name(&'a str),
    Index(usize),
}

impl<Whole: Layout, Part: Layout> Field<Whole, Part> {
    /// `_place` gives the part's type, and has rustc check the names.
    #[doc(hidden)]
    #[track_caller]
    pub const fn at(mut steps: &[Step], _place: fn(&Whole) -> *const Part) -> Self {
        let (mut offset, mut description) = (0, Whole::DESCRIPTION);
        while let [step, rest @ ..] = steps {
            let (inner_offset, inner) = description.part(*step).expect("an index in this path is out of bounds");
            (offset, description, steps) = (offset + inner_offset, inner, rest);
        }
        Self { offset, types: PhantomData }
    }

    /// Its offset in the whole, in bytes.
    pub const fn offset(self) -> usize {
        self.offset
    }

    /// The bytes that it takes in the whole.
    pub const fn range(self) -> std::ops::Range<usize> {
        self.offset..self.offset + Part::SIZE
    }
}

impl<Whole, Part> Clone for Field<Whole, Part> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<Whole, Part> Copy for Field<Whole, Part> {}

impl<Whole, Part> fmt::Debug for Field<Whole, Part> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} at {}", std::any::type_name::<Part>(), self.offset)
    }
}

impl Description {
    /// The offset and the form of the part at a path such as `"layers[1].bias"`.
    pub fn find(&'static self, path: &str) -> Result<(usize, &'static Self)> {
        let (mut offset, mut description) = (0, self);
        for word in path.strip_prefix('[').unwrap_or(path).split(['.', '[']) {
            let index = word.strip_suffix(']').and_then(|index| index.parse().ok());
            let Some((inner_offset, inner)) = description.part(index.map_or(Step::Name(word), Step::Index)) else {
                let part = index.map_or_else(|| format!("field `{word}`"), |index| format!("element {index}"));
                let reason = format!("is `{path}`, and `{}` has no {part}", description.type_name());
                return Err(Error::bad_argument(&self.type_name(), "path", reason));
            };
            (offset, description) = (offset + inner_offset, inner);
        }
        Ok((offset, description))
    }

    /// Gives offsets to members, none aligned to more than `packing`.
    #[doc(hidden)]
    pub const fn place<const N: usize>(mut members: [Member; N], packing: usize) -> [Member; N] {
        let (mut index, mut end) = (0, 0usize);
        while index < N {
            members[index].offset = end.next_multiple_of(members[index].description.align_within(packing));
            end = members[index].offset + members[index].description.size;
            index += 1;
        }
        members
    }

    /// A struct of placed members, aligned to at least `align`.
    #[doc(hidden)]
    pub const fn of_struct(name: &'static str, members: &'static [Member], packing: usize, mut align: usize) -> Self {
        let (mut rest, mut end) = (members, 0);
        while let [member, later @ ..] = rest {
            if member.description.align_within(packing) > align {
                align = member.description.align_within(packing);
            }
            (rest, end) = (later, member.offset + member.description.size);
        }
        Self { size: end.next_multiple_of(align), align, kind: Kind::Struct(name, members) }
    }

    /// The fields of a struct, and none for anything else.
    pub const fn members(&self) -> &'static [Member] {
        if let Kind::Struct(_, members) = self.kind { members } else { &[] }
    }

    const fn align_within(&self, packing: usize) -> usize {
        if self.align < packing { self.align } else { packing }
    }

    const fn part(&self, step: Step) -> Option<(usize, &'static Self)> {
        match (step, &self.kind) {
            (Step::Index(index), &Kind::Array(element, len)) if index < len => Some((index * element.size, element)),
            (Step::Index(_), _) => None,
            (Step::Name(name), _) => {
                let mut rest = self.members();
                while let [member, later @ ..] = rest {
                    if is_same_name(name.as_bytes(), member.name.as_bytes()) {
                        return Some((member.offset, member.description));
                    }
                    rest = later;
                }
                None
            }
        }
    }

    fn type_name(&self) -> String {
        match self.kind {
            Kind::Scalar(name) | Kind::Struct(name, _) => name.to_owned(),
            Kind::Padding => "padding".to_owned(),
            Kind::Array(element, len) => format!("[{}; {len}]", element.type_name()),
        }
    }

    /// Adds a row for each field and each gap. An array shows the fields of its first element.
    fn add_rows(&self, path: &str, start: usize, rows: &mut Vec<(usize, usize, String, String)>) {
        if let Kind::Array(element, 1..) = self.kind {
            return element.add_rows(&format!("{path}[0]"), start, rows);
        }
        let mut end = 0;
        for member in self.members().iter().map(Some).chain(self.members().last().map(|_| None)) {
            let offset = member.map_or(self.size, |member| member.offset);
            if offset > end {
                rows.push((start + end, offset - end, String::new(), "padding".to_owned()));
            }
            if let Some(Member { name, description, .. }) = member {
                let path = format!("{path}{}{name}", if path.is_empty() { "" } else { "." });
                rows.push((start + offset, description.size, path.clone(), description.type_name()));
                description.add_rows(&path, start + offset, rows);
                end = offset + description.size;
            }
        }
    }
}

impl fmt::Display for Description {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut rows = Vec::new();
        self.add_rows("", 0, &mut rows);
        let digits = self.size.to_string().len().max("offset".len());
        let width = rows.iter().map(|(_, _, path, _)| path.chars().count()).fold("field".len(), usize::max);
        writeln!(f, "{}: {} bytes, aligned to {}", self.type_name(), self.size, self.align)?;
        write!(f, "{:>digits$}  {:>digits$}  {:width$}  type", "offset", "size", "field")?;
        rows.iter().try_for_each(|(offset, size, path, ty)| {
            write!(f, "\n{offset:digits$}  {size:digits$}  {path:width$}  {ty}")
        })
    }
}

/// Compares a name in a path, which may be raw, with a member's.
const fn is_same_name(written: &[u8], name: &[u8]) -> bool {
    let (mut written, mut name) = (if let [b'r', b'#', rest @ ..] = written { rest } else { written }, name);
    while let ([first, rest @ ..], [other, others @ ..]) = (written, name)
        && *first == *other
    {
        (written, name) = (rest, others);
    }
    written.is_empty() && name.is_empty()
}

macro_rules! scalar_layouts {
    ($($ty:ident)*) => {$(
        impl Layout for $ty {
            const DESCRIPTION: &'static Description =
                &Description { size: size_of::<Self>(), align: size_of::<Self>(), kind: Kind::Scalar(stringify!($ty)) };

            #[inline]
            fn encode(&self, bytes: &mut [u8]) {
                bytes[..Self::SIZE].copy_from_slice(&self.to_le_bytes());
            }

            #[inline]
            fn decode(bytes: &[u8]) -> Self {
                Self::from_le_bytes(bytemuck::pod_read_unaligned(&bytes[..Self::SIZE]))
            }
        }
    )*};
}

scalar_layouts!(u8 u16 u32 u64 i8 i16 i32 i64 f16 bf16 f32 f64);

impl<const N: usize> Layout for Padding<N> {
    const DESCRIPTION: &'static Description = &Description { size: N, align: 1, kind: Kind::Padding };

    fn encode(&self, _: &mut [u8]) {}

    fn decode(_: &[u8]) -> Self {
        Self
    }
}

impl<T: Layout, const N: usize> Layout for [T; N] {
    const DESCRIPTION: &'static Description =
        &Description { size: N * T::SIZE, align: T::ALIGN, kind: Kind::Array(T::DESCRIPTION, N) };

    fn encode(&self, bytes: &mut [u8]) {
        self.iter().enumerate().for_each(|(index, element)| element.encode(&mut bytes[index * T::SIZE..]));
    }

    fn decode(bytes: &[u8]) -> Self {
        std::array::from_fn(|index| T::decode(&bytes[index * T::SIZE..]))
    }
}
