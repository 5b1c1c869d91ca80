//! The scalar types, and their edge-heavy values.

use std::fmt;

use fastrand::Rng;

/// A type of the kernel language that has no parts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Scalar {
    Bool,
    U8,
    U16,
    U32,
    U64,
    Usize,
    I8,
    I16,
    I32,
    I64,
    Isize,
    F16,
    Bf16,
    F32,
    F64,
}

use Scalar::*;

impl Scalar {
    pub(crate) const INTEGERS: [Self; 10] = [U8, U16, U32, U64, Usize, I8, I16, I32, I64, Isize];
    /// What a buffer can hold, the commonest types more than once.
    pub(crate) const ELEMENTS: [Self; 18] =
        [U8, U16, U32, U32, U64, Usize, I8, I16, I32, I32, I64, Isize, F16, Bf16, F32, F32, F32, F64];

    /// The size of a value.
    pub fn bytes(self) -> usize {
        match self {
            Bool | U8 | I8 => 1,
            U16 | I16 | F16 | Bf16 => 2,
            U32 | I32 | F32 => 4,
            U64 | I64 | Usize | Isize | F64 => 8,
        }
    }

    /// The bits of a random value, more often than not a small one or one at an edge.
    pub fn random_bits(self, random: &mut Rng) -> u64 {
        let bits = match self.fraction_bits() {
            Some(fraction_bits) => self.random_float(fraction_bits, random),
            None => self.random_integer(random),
        };
        bits & self.mask()
    }

    /// Whether `bits` are those of a NaN.
    pub fn is_nan(self, bits: u64) -> bool {
        let magnitude = self.mask() >> 1;
        self.fraction_bits().is_some_and(|fraction| bits & magnitude > magnitude >> fraction << fraction)
    }

    pub(crate) fn is_integer(self) -> bool {
        Self::INTEGERS.contains(&self)
    }

    pub(crate) fn is_signed(self) -> bool {
        matches!(self, I8 | I16 | I32 | I64 | Isize)
    }

    pub(crate) fn is_half(self) -> bool {
        matches!(self, F16 | Bf16)
    }

    /// The integer that `bits` stand for.
    pub(crate) fn integer(self, bits: u64) -> i128 {
        let negative = self.is_signed() && bits > self.mask() >> 1;
        i128::from(bits) - if negative { i128::from(self.mask()) + 1 } else { 0 }
    }

    /// A constant expression for `bits`, with no suffix if the type is `inferred`.
    pub(crate) fn literal(self, bits: u64, inferred: bool) -> String {
        let digits = match self {
            Bool => return (bits & 1 == 1).to_string(),
            F16 | Bf16 => return format!("{self}::from_bits({bits:#x})"),
            F32 => format!("{:?}", f32::from_bits(bits as u32)),
            F64 => format!("{:?}", f64::from_bits(bits)),
            _ if bits == self.mask() >> u32::from(self.is_signed()) => return format!("{self}::MAX"),
            _ if bits > 999 && !self.is_signed() => format!("{bits:#x}"),
            _ => self.integer(bits).to_string(),
        };
        let suffix = if inferred { String::new() } else { format!("_{self}") };
        match digits.as_str() {
            "NaN" => format!("{self}::NAN"),
            "inf" => format!("{self}::INFINITY"),
            "-inf" => format!("{self}::NEG_INFINITY"),
            _ if digits.starts_with('-') => format!("({digits}{suffix})"),
            _ => digits + &suffix,
        }
    }

    fn mask(self) -> u64 {
        u64::MAX >> (64 - 8 * self.bytes())
    }

    fn fraction_bits(self) -> Option<u32> {
        [(F16, 10), (Bf16, 7), (F32, 23), (F64, 52)].into_iter().find(|entry| entry.0 == self).map(|entry| entry.1)
    }

    fn random_integer(self, random: &mut Rng) -> u64 {
        let width = 8 * self.bytes() as u32;
        let nudge = random.i64(-1..=1);
        match random.u8(..10) {
            0..=2 => random.u64(..10),
            3 => random.i64(-9..0) as u64,
            4 => random.u64(..130),
            5 => (1_u64 << random.u32(..width)).wrapping_add_signed(nudge),
            6 => (1_u64 << [7, 8, 15, 16, 31, 32, 63][random.usize(..7)].min(width - 1)).wrapping_add_signed(nudge),
            7 => nudge as u64,
            _ => random.u64(..),
        }
    }

    fn random_float(self, fraction_bits: u32, random: &mut Rng) -> u64 {
        let top = self.mask() >> 1 >> fraction_bits;
        let (bias, full) = (top / 2, (1 << fraction_bits) - 1);
        let (exponent, fraction) = match random.u8(..16) {
            0 => (0, 0),
            1 => (top, random.u64(..2) << (fraction_bits - 1)),
            2 => [(0, 1), (0, full), (1, 0), (top - 1, full)][random.usize(..4)],
            3 => (random.u64(..top), random.u64(..=full)),
            // Around the limits of the integer types.
            4 | 5 => {
                ((bias + random.u64(0..4) / 2 + [6, 7, 14, 15, 30, 31, 62, 63][random.usize(..8)]).min(top - 1), {
                    [0, 1, full][random.usize(..3)]
                })
            }
            // Small integers and ties.
            6..=10 => (bias - 1 + random.u64(..5), random.u64(..8) << (fraction_bits - 3)),
            _ => (bias - 6 + random.u64(..16), random.u64(..=full)),
        };
        (u64::from(random.u8(..3) == 0) * (top + 1) + exponent) << fraction_bits | fraction
    }
}

impl fmt::Display for Scalar {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}
