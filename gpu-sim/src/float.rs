//! IEEE arithmetic in every format and rounding of PTX. Operands widen to `f64`, results are exact, and round once.

use gpu_compiler::syntax::{Class, Type};

use crate::program::Mode;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Rounding {
    NearestEven,
    Zero,
    Down,
    Up,
}

/// The value of a floating-point operand.
pub fn widen(mode: &Mode, slot: u64) -> f64 {
    let format = Format::of(mode.operand);
    let bits = if mode.flushes_operands { format.flush(slot) } else { slot };
    match (mode.operand.class, mode.operand.bits) {
        (_, 64) => f64::from_bits(bits),
        (_, 32) => f32::from_bits(bits as u32).into(),
        (Class::BrainFloat, _) => f32::from_bits((bits as u32) << 16).into(),
        _ => {
            // With all ones above an infinite exponent, or a change of bias otherwise, the fields are those of an `f32`.
            let fields = (bits as u32 & 0x8000) << 16 | (bits as u32 & 0x7fff) << 13;
            let is_finite = bits & 0x7c00 != 0x7c00;
            if is_finite {
                f64::from(f32::from_bits(fields)) * 2f64.powi(112)
            } else {
                f32::from_bits(fields | 0x7f80_0000).into()
            }
        }
    }
}

/// Rounds `value` to the result's type.
pub fn narrow(mode: &Mode, value: f64) -> u64 {
    let format = Format::of(mode.result);
    match mode.result.bits {
        64 if !mode.flushes_result => value.to_bits(),
        _ if value.is_nan() => format.sign - 1,
        _ if value.is_infinite() => format.signed(value < 0.0, format.infinity()),
        32 if mode.rounding == Rounding::NearestEven && !mode.flushes_result => (value as f32).to_bits().into(),
        _ => Exact::from(value).round(mode),
    }
}

pub fn from_integer(mode: &Mode, value: i128) -> u64 {
    Exact { is_negative: value < 0, mantissa: value.unsigned_abs(), exponent: 0 }.round(mode)
}

pub fn to_integral(rounding: Rounding, value: f64) -> f64 {
    match rounding {
        Rounding::NearestEven => value.round_ties_even(),
        Rounding::Zero => value.trunc(),
        Rounding::Down => value.floor(),
        Rounding::Up => value.ceil(),
    }
}

pub fn add(mode: &Mode, a: f64, b: f64) -> u64 {
    if is_native(mode) { narrow(mode, a + b) } else { multiply_add(mode, a, 1.0, b) }
}

pub fn multiply(mode: &Mode, a: f64, b: f64) -> u64 {
    if is_native(mode) || !a.is_finite() || !b.is_finite() {
        return narrow(mode, a * b);
    }
    Exact::from(a).times(Exact::from(b)).round(mode)
}

pub fn multiply_add(mode: &Mode, a: f64, b: f64, c: f64) -> u64 {
    if is_native(mode) && mode.result.bits == 32 {
        narrow(mode, (a as f32).mul_add(b as f32, c as f32).into())
    } else if !a.is_finite() || !b.is_finite() || !c.is_finite() {
        narrow(mode, a.mul_add(b, c))
    } else {
        Exact::from(a).times(Exact::from(b)).plus(Exact::from(c), mode.rounding).round(mode)
    }
}

pub fn divide(mode: &Mode, a: f64, b: f64) -> u64 {
    if is_native(mode) || !a.is_finite() || !b.is_finite() || b == 0.0 {
        return narrow(mode, a / b);
    }
    let (a, b) = (Exact::from(a).with_top_bit(124), Exact::from(b).with_top_bit(52));
    let mantissa = (a.mantissa / b.mantissa) | u128::from(a.mantissa % b.mantissa != 0);
    Exact { is_negative: a.is_negative != b.is_negative, mantissa, exponent: a.exponent - b.exponent }.round(mode)
}

pub fn square_root(mode: &Mode, a: f64) -> u64 {
    if is_native(mode) || !a.is_finite() || a <= 0.0 {
        return narrow(mode, a.sqrt());
    }
    let a = Exact::from(a).with_top_bit(124);
    let square = a.mantissa << (a.exponent & 1);
    let root = square.isqrt();
    Exact { is_negative: false, mantissa: root | u128::from(root * root != square), exponent: a.exponent >> 1 }
        .round(mode)
}

/// Whether the host's `f64` operation, narrowed, is right. It is for the shorter types too: an `f64` has over twice
/// their digits, so that for `+ - * /` and roots the second rounding does no harm.
fn is_native(mode: &Mode) -> bool {
    mode.rounding == Rounding::NearestEven && !mode.flushes_result
}

struct Format {
    fraction_bits: i32,
    sign: u64,
}

impl Format {
    fn of(ty: Type) -> Self {
        let fraction_bits = match (ty.class, ty.bits) {
            (_, 64) => 52,
            (_, 32) => 23,
            (Class::BrainFloat, _) => 7,
            _ => 10,
        };
        Self { fraction_bits, sign: 1 << (ty.bits - 1) }
    }

    fn infinity(&self) -> u64 {
        self.sign - (1 << self.fraction_bits)
    }

    fn signed(&self, is_negative: bool, magnitude: u64) -> u64 {
        if is_negative { magnitude | self.sign } else { magnitude }
    }

    fn flush(&self, bits: u64) -> u64 {
        if bits & self.infinity() == 0 { bits & self.sign } else { bits }
    }
}

/// `mantissa * 2^exponent`, where the mantissa is below 2^126. Its lowest bit stands for any bits that were lost.
#[derive(Clone, Copy)]
struct Exact {
    is_negative: bool,
    mantissa: u128,
    exponent: i32,
}

impl Exact {
    fn from(value: f64) -> Self {
        let (field, fraction) = ((value.to_bits() >> 52 & 0x7ff) as i32, value.to_bits() & ((1 << 52) - 1));
        let mantissa = (fraction | u64::from(field != 0) << 52).into();
        Self { is_negative: value.is_sign_negative(), mantissa, exponent: field.max(1) - 1075 }
    }

    fn with_top_bit(self, bit: u32) -> Self {
        let shift = bit - self.mantissa.checked_ilog2().unwrap_or(bit);
        Self { mantissa: self.mantissa << shift, exponent: self.exponent - shift as i32, ..self }
    }

    fn times(self, other: Self) -> Self {
        let is_negative = self.is_negative != other.is_negative;
        Self { is_negative, mantissa: self.mantissa * other.mantissa, exponent: self.exponent + other.exponent }
    }

    fn plus(self, other: Self, rounding: Rounding) -> Self {
        let (a, b) = (self.with_top_bit(124), other.with_top_bit(124));
        let size = |value: Self| (value.mantissa != 0, value.exponent, value.mantissa);
        let (large, small) = if size(a) >= size(b) { (a, b) } else { (b, a) };
        let shift = (large.exponent - small.exponent).clamp(0, 127);
        let aligned = small.mantissa >> shift | u128::from(small.mantissa & ((1 << shift) - 1) != 0);
        if a.is_negative == b.is_negative {
            return Self { mantissa: large.mantissa + aligned, ..large };
        }
        let mantissa = large.mantissa - aligned;
        let is_negative = if mantissa == 0 { rounding == Rounding::Down } else { large.is_negative };
        Self { is_negative, mantissa, ..large }
    }

    fn round(self, mode: &Mode) -> u64 {
        let format = Format::of(mode.result);
        let Some(top) = self.mantissa.checked_ilog2() else { return format.signed(self.is_negative, 0) };
        let lowest = 1 - (format.infinity() >> format.fraction_bits >> 1) as i32;
        // A GPU flushes what is below the normal range after rounding to a full mantissa.
        let binade = (top as i32 + self.exponent).max(lowest - i32::from(mode.flushes_result));
        let shift = (binade - format.fraction_bits - self.exponent).min(127);
        let (kept, rest, half) = match shift {
            ..=0 => (self.mantissa << -shift, 0, 1),
            _ => (self.mantissa >> shift, self.mantissa & ((1 << shift) - 1), 1 << (shift - 1)),
        };
        let is_outward = mode.rounding == if self.is_negative { Rounding::Down } else { Rounding::Up };
        let is_nearest = mode.rounding == Rounding::NearestEven;
        let goes_up = if is_nearest { rest + (kept & 1) > half } else { is_outward && rest != 0 };
        let magnitude = (i128::from(binade - lowest) << format.fraction_bits) + kept as i128 + i128::from(goes_up);
        let largest = format.infinity() - u64::from(!is_nearest && !is_outward);
        let bits = format.signed(self.is_negative, magnitude.clamp(0, largest.into()) as u64);
        if mode.flushes_result { format.flush(bits) } else { bits }
    }
}
