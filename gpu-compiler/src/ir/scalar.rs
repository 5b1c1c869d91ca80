//! Scalar types, and the operators that compute on them without effects.

use nanoserde::{DeBin, SerBin};

use super::{Level, MemoryId, Target};

/// The type of a value or a variable.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, SerBin, DeBin)]
#[expect(missing_docs, reason = "named as in Rust")]
pub enum Type {
    Bool,
    U8,
    U16,
    U32,
    U64,
    I8,
    I16,
    I32,
    I64,
    F32,
    F64,
    /// An address. Its state space is inferred from where it points.
    Pointer,
}

impl Type {
    /// The size in memory, in bytes.
    pub fn size(self) -> u32 {
        match self {
            Self::Bool | Self::U8 | Self::I8 => 1,
            Self::U16 | Self::I16 => 2,
            Self::U32 | Self::I32 | Self::F32 => 4,
            Self::U64 | Self::I64 | Self::F64 | Self::Pointer => 8,
        }
    }

    /// The number of bits that tell its values apart.
    pub fn bits(self) -> u32 {
        if matches!(self, Self::Bool) { 1 } else { self.size() * 8 }
    }

    /// Whether it is a signed integer.
    pub fn is_signed(self) -> bool {
        matches!(self, Self::I8 | Self::I16 | Self::I32 | Self::I64)
    }

    /// Whether it is an integer, signed or not.
    pub fn is_integer(self) -> bool {
        !matches!(self, Self::Bool | Self::F32 | Self::F64 | Self::Pointer)
    }

    /// Whether it is `f32` or `f64`.
    pub fn is_float(self) -> bool {
        matches!(self, Self::F32 | Self::F64)
    }

    /// The unsigned integer of `size` bytes.
    pub fn unsigned(size: u32) -> Self {
        match size {
            1 => Self::U8,
            2 => Self::U16,
            4 => Self::U32,
            _ => Self::U64,
        }
    }

    /// All of its bits, set.
    pub fn mask(self) -> u64 {
        u64::MAX >> (64 - self.bits())
    }

    /// The least integer that it holds.
    pub fn minimum(self) -> i128 {
        if self.is_signed() { -self.maximum() - 1 } else { 0 }
    }

    /// The greatest integer that it holds.
    pub fn maximum(self) -> i128 {
        (self.mask() >> self.is_signed() as u32) as i128
    }

    /// The integer that `bits` stand for.
    pub fn integer(self, bits: u64) -> i128 {
        if self.is_signed() { self.sign_extend(bits) as i128 } else { bits as i128 }
    }

    /// `bits` read as a signed integer of this width, as an addend is best understood.
    pub fn sign_extend(self, bits: u64) -> i64 {
        let unused = 64 - self.bits();
        (bits << unused) as i64 >> unused
    }

    /// Its name in Rust.
    pub fn name(self) -> &'static str {
        ["bool", "u8", "u16", "u32", "u64", "i8", "i16", "i32", "i64", "f32", "f64", "*mut u8"][self as usize]
    }
}

/// What computes a value. Integers wrap, floats round to nearest even, and no operator fails: a division by zero has
/// an unspecified result, and a [`Check`](super::Action::Check) before it reports the failure.
#[derive(Clone, Copy, Debug, PartialEq, Eq, SerBin, DeBin)]
pub enum Operator {
    /// These bits. Like the next three it is a leaf: it needs no statement, and is in scope everywhere.
    Constant(u64),
    /// The part of a kernel parameter at a byte offset.
    Parameter(u16, u32),
    /// A fact about the launch.
    Special(Special),
    /// The start of a block of memory.
    Address(MemoryId),
    /// A result of the statement that defines it.
    Opaque,

    /// Bitwise or logical.
    Not,
    /// Of signed integers and floats.
    Negate,
    /// Of floats, as are the next five.
    Abs,
    /// Correctly rounded.
    Sqrt,
    /// Rounds down.
    Floor,
    /// Rounds up.
    Ceil,
    /// Rounds toward zero.
    Trunc,
    /// Rounds to nearest, and ties to even.
    RoundEven,
    /// Of `u32` and `u64`, giving `u32`.
    CountOnes,
    /// Of `u32` and `u64`, giving `u32`.
    LeadingZeros,
    /// Of `u32` and `u64`.
    ReverseBits,
    /// Rust's `as`.
    Cast,
    /// The same bits as another type of the same size.
    Bitcast,
    /// The bits of an `f16`, as `f32`.
    HalfToSingle,
    /// An `f32`, as the bits of the nearest `f16`.
    SingleToHalf,
    /// An `f32`, as the bits of the nearest `bf16`.
    SingleToBrain,
    /// A hardware approximation on `f32`, which flushes subnormals.
    Approximate(Approximation),
    /// Its operand, which is declared the same throughout a block or a warp.
    Uniform(Level),

    /// Sum.
    Add,
    /// Difference.
    Subtract,
    /// Product.
    Multiply,
    /// The upper half of the product of 32- or 64-bit integers.
    MultiplyHigh,
    /// The product of two `u32` or two `i32`, as the bits of a `u64`.
    MultiplyWide,
    /// Quotient.
    Divide,
    /// Of integers.
    Remainder,
    /// Bitwise or logical, as are the next two.
    And,
    /// Inclusive.
    Or,
    /// Exclusive.
    Xor,
    /// By a `u32` below the width, as are the next two.
    ShiftLeft,
    /// Arithmetic for signed integers.
    ShiftRight,
    /// Of `u32` and `u64`.
    RotateLeft,
    /// Ignores a NaN.
    Minimum,
    /// Ignores a NaN.
    Maximum,
    /// The first float with the sign of the second.
    CopySign,
    /// With [`Self::Not`], it expresses every order of integers.
    Less,
    /// Of floats.
    LessOrEqual,
    /// False for NaN.
    Equal,
    /// A pointer moved by a `u64` of bytes.
    Offset,

    /// `a * b + c`, rounded once.
    MultiplyAdd,
    /// The second operand if the first holds, else the third.
    Select,
}

impl Operator {
    /// The number of its operands.
    pub fn arity(self) -> usize {
        use Operator::*;
        match self {
            Constant(_) | Parameter(..) | Special(_) | Address(_) | Opaque => 0,
            Not | Negate | Abs | Sqrt | Floor | Ceil | Trunc | RoundEven | CountOnes | LeadingZeros | ReverseBits
            | Cast | Bitcast | HalfToSingle | SingleToHalf | SingleToBrain | Approximate(_) | Uniform(_) => 1,
            MultiplyAdd | Select => 3,
            _ => 2,
        }
    }

    /// Whether it needs no statement.
    pub fn is_leaf(self) -> bool {
        matches!(self, Self::Constant(_) | Self::Parameter(..) | Self::Special(_) | Self::Address(_))
    }
}

/// A fact about the launch: a `u32`, but for the last two. An axis is 0, 1 or 2.
#[derive(Clone, Copy, Debug, PartialEq, Eq, SerBin, DeBin)]
pub enum Special {
    /// The thread's place in its block, along an axis.
    ThreadPosition(u8),
    /// The block's place in the grid, along an axis.
    BlockPosition(u8),
    /// The threads of a block along an axis.
    BlockShape(u8),
    /// The blocks of the grid along an axis.
    GridShape(u8),
    /// The bytes of shared memory that the launch asked for.
    DynamicSharedBytes,
    /// Whether the GPU can run code for this target.
    Has(Target),
    /// The address of [`Control::grid_barrier`](crate::abi::Control::grid_barrier).
    GridBarrier,
}

/// A function that the GPU approximates in one instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, SerBin, DeBin)]
#[expect(missing_docs, reason = "the names say it all")]
pub enum Approximation {
    Exp2,
    Log2,
    Sin,
    Cos,
    Reciprocal,
    ReciprocalSqrt,
}
