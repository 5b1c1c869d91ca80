//! Writes a template's text while rustc evaluates constants.
//!
//! The macro makes a `const fn` of each template, which runs twice: once with no room, to measure the text and learn
//! what its header must say, and once to write it.

use super::{Element, Needs};
use crate::{bf16, f16};

/// The most pieces of text and turns of loops in one template. rustc takes seconds for these.
const MAX_STEPS: usize = 250_000;
const MAX_BYTES: usize = 64 << 20;

/// A value that `@(..)` can write into a template: an integer, a float, a `bool` or a `&str`.
#[diagnostic::on_unimplemented(
    message = "a template cannot hold a `{Self}`",
    note = "`@(..)` takes an integer, a float, a `bool` or a `&str`"
)]
pub trait Splice: Copy + sealed::Sealed {}

mod sealed {
    /// A `const fn` cannot call a trait's methods, so it reads a value by its kind and size.
    pub trait Sealed {
        const KIND: Kind;
    }

    pub enum Kind {
        Unsigned,
        Signed,
        Float,
        Text,
        Operand,
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
#[doc(hidden)]
pub enum Language {
    Ptx,
    CudaC,
}

/// A spliced value with its type erased.
#[derive(Clone, Copy)]
#[doc(hidden)]
pub enum Piece<'a> {
    Integer(i128),
    Single(f32),
    Double(f64),
    Text(&'a str),
    /// An argument of a fragment.
    Operand(&'a [Piece<'a>]),
}

/// The text so far. What does not fit in `room` is only counted.
#[derive(Clone)]
#[doc(hidden)]
#[repr(C)]
pub struct Text<Room: ?Sized = [u8]> {
    len: usize,
    steps: usize,
    language: Language,
    needs: Needs,
    room: Room,
}

impl<'a> Piece<'a> {
    pub const fn of<T: Splice + 'a>(value: T) -> Self {
        use sealed::Kind;
        let pointer = &raw const value;
        // SAFETY: only `splices!` gives kinds, and each arm reads a type with the size and the bits of `T`.
        unsafe {
            match (T::KIND, size_of::<T>()) {
                (Kind::Unsigned, 1) => Self::Integer(*pointer.cast::<u8>() as i128),
                (Kind::Unsigned, 2) => Self::Integer(*pointer.cast::<u16>() as i128),
                (Kind::Unsigned, 4) => Self::Integer(*pointer.cast::<u32>() as i128),
                (Kind::Unsigned, _) => Self::Integer(*pointer.cast::<u64>() as i128),
                (Kind::Signed, 1) => Self::Integer(*pointer.cast::<i8>() as i128),
                (Kind::Signed, 2) => Self::Integer(*pointer.cast::<i16>() as i128),
                (Kind::Signed, 4) => Self::Integer(*pointer.cast::<i32>() as i128),
                (Kind::Signed, _) => Self::Integer(*pointer.cast::<i64>() as i128),
                (Kind::Float, 4) => Self::Single(*pointer.cast()),
                (Kind::Float, _) => Self::Double(*pointer.cast()),
                (Kind::Text, _) => Self::Text(*pointer.cast()),
                (Kind::Operand, _) => Self::Operand(*pointer.cast()),
            }
        }
    }
}

impl<const CAPACITY: usize> Text<[u8; CAPACITY]> {
    pub const fn new(language: Language) -> Self {
        Self { len: 0, steps: 0, language, needs: Needs::LEAST, room: [0; CAPACITY] }
    }

    /// An empty text with room, whose header will say what this one has turned out to need.
    pub const fn again<const ROOM: usize>(&self) -> Text<[u8; ROOM]> {
        Text { needs: self.needs, ..Text::new(self.language) }
    }

    /// The room to write it again, when its header may have another digit and a letter.
    pub const fn room_needed(&self) -> usize {
        self.len + 2
    }

    pub const fn as_str(&self) -> &str {
        // SAFETY: the bytes are whole strings and digits. Checking them would take rustc seconds for each megabyte.
        unsafe { str::from_utf8_unchecked(self.room.split_at(self.len).0) }
    }
}

impl Text<[u8; 0]> {
    /// Writes the text that this has measured at run time, where its numbers may differ.
    pub fn rewrite(&self, write: impl Fn(&mut Text)) -> String {
        let mut measured = self.again::<0>();
        write(&mut measured);
        let room = measured.room_needed();
        let mut memory = vec![measured.again::<0>(); 2 + room.div_ceil(size_of::<Self>())];
        let text = std::ptr::slice_from_raw_parts_mut(memory.as_mut_ptr().cast::<u8>(), room) as *mut Text;
        // SAFETY: a `Text` starts as one with no room does, and `memory` is long enough for its room, which is zeroed first.
        let text = unsafe {
            (&raw mut (*text).room).cast::<u8>().write_bytes(0, room);
            &mut *text
        };
        write(text);
        String::from_utf8_lossy(&text.room[..text.len]).into_owned()
    }
}

impl Text {
    pub const fn push(&mut self, text: &str) {
        self.push_bytes(text.as_bytes());
    }

    pub const fn value(&mut self, value: impl Splice) {
        self.piece(Piece::of(value));
    }

    pub const fn type_name<T: Element>(&mut self) {
        if let b"bf16" = T::PTX_NAME.as_bytes() {
            self.need(Needs { sm: 90, ..Needs::LEAST });
        }
        self.push(if let Language::Ptx = self.language { T::PTX_NAME } else { T::C_NAME });
    }

    pub const fn count_step(&mut self) {
        self.steps += 1;
        assert!(self.steps <= MAX_STEPS, "a template has at most 250,000 pieces of text and turns of loops");
    }

    pub const fn need(&mut self, needs: Needs) {
        self.needs = self.needs.and(needs);
    }

    pub const fn expect_language(&mut self, language: Language) {
        self.count_step();
        assert!(
            self.language as u8 == language as u8,
            "a fragment must be in the language of the text that includes it"
        );
    }

    pub const fn version(&mut self) {
        self.push(".version ");
        self.digits(self.needs.version as u64 / 10, 10, 1);
        self.push(".");
        self.digits(self.needs.version as u64 % 10, 10, 1);
    }

    pub const fn target(&mut self) {
        self.push("\n.target sm_");
        self.digits(self.needs.sm as u64, 10, 1);
        self.push(if self.needs.is_exact { "a" } else { "" });
    }

    const fn piece(&mut self, piece: Piece) {
        match (piece, self.language) {
            (Piece::Text(text), _) => self.push(text),
            (Piece::Operand(mut pieces), _) => {
                while let [first, rest @ ..] = pieces {
                    self.piece(*first);
                    pieces = rest;
                }
            }
            (Piece::Integer(value), Language::Ptx) => self.decimal(value),
            (Piece::Single(value), Language::Ptx) => self.hexadecimal("0f", value.to_bits() as u64, 8, ""),
            (Piece::Double(value), Language::Ptx) => self.hexadecimal("0d", value.to_bits(), 16, ""),
            (Piece::Integer(value @ ..0), Language::CudaC) => {
                // C has no negative literals, and the magnitude of the least integer has no signed type.
                self.push("(~");
                self.decimal(!value);
                self.push(")");
            }
            (Piece::Integer(value), Language::CudaC) => {
                self.decimal(value);
                self.push(if value > i64::MAX as i128 { "u" } else { "" });
            }
            (Piece::Single(value), Language::CudaC) => self.float_in_c(value as f64, "f)"),
            (Piece::Double(value), Language::CudaC) => self.float_in_c(value, ")"),
        }
    }

    /// A hexadecimal literal, which is exact.
    const fn float_in_c(&mut self, value: f64, end: &str) {
        let (exponent, fraction) = ((value.to_bits() >> 52 & 0x7ff) as i128, value.to_bits() & ((1 << 52) - 1));
        self.push(if value.is_sign_negative() { "(-" } else { "(" });
        if value.is_finite() {
            self.hexadecimal(if exponent == 0 { "0x0." } else { "0x1." }, fraction, 13, "p");
            self.decimal(if exponent == 0 { -1022 } else { exponent - 1023 });
        } else {
            self.push(if value.is_nan() {
                "__int_as_float(0x7fc00000) * 1.0"
            } else {
                "__int_as_float(0x7f800000) * 1.0"
            });
        }
        self.push(end);
    }

    const fn decimal(&mut self, value: i128) {
        if value < 0 {
            self.push("-");
        }
        self.digits(value.unsigned_abs() as u64, 10, 1);
    }

    const fn hexadecimal(&mut self, before: &str, value: u64, width: usize, after: &str) {
        self.push(before);
        self.digits(value, 16, width);
        self.push(after);
    }

    const fn digits(&mut self, mut value: u64, radix: u64, least: usize) {
        let (mut digits, mut start) = ([0; 20], 20);
        while value != 0 || digits.len() - start < least {
            start -= 1;
            (digits[start], value) = (b"0123456789ABCDEF"[(value % radix) as usize], value / radix);
        }
        self.push_bytes(digits.split_at(start).1);
    }

    const fn push_bytes(&mut self, bytes: &[u8]) {
        let start = self.len;
        self.len += bytes.len();
        self.count_step();
        assert!(self.len <= MAX_BYTES, "a template has at most 64 MiB of text");
        if self.len <= self.room.len() {
            self.room.split_at_mut(self.len).0.split_at_mut(start).1.copy_from_slice(bytes);
        }
    }
}

macro_rules! splices {
    ($($kind:ident: $($ty:ty),*;)*) => {$($(
        #[diagnostic::do_not_recommend]
        impl Splice for $ty {}

        impl sealed::Sealed for $ty {
            const KIND: sealed::Kind = sealed::Kind::$kind;
        }
    )*)*};
}

splices! {
    Unsigned: bool, u8, u16, u32, u64, usize, f16, bf16;
    Signed: i8, i16, i32, i64, isize;
    Float: f32, f64;
    Text: &str;
    Operand: &[Piece<'_>];
}
