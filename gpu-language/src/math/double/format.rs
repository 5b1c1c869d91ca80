//! What the common code needs to know of `f64`.

use super::arithmetic::polynomial;
use super::coefficients::LN_1P;
use super::exponential::exp;
use crate::hardware;

pub type Float = f64;
pub type Bits = u64;
pub type SignedBits = i64;

pub const FRACTION_BITS: u32 = 52;
pub const BIAS: i32 = 1023;
/// Up to here, three floats hold enough of `pi / 2` to reduce an angle.
pub const LARGE_ANGLE: f64 = 2e9;

pub fn reciprocal(x: f64) -> f64 {
    1.0 / x
}

/// `1 / sqrt(x)` for an `x` in `f32`'s range, by one step of third order.
pub fn reciprocal_sqrt(x: f64) -> f64 {
    let estimate = hardware::reciprocal_sqrt(x as f32) as f64;
    let error = (x * estimate).mul_add(-estimate, 1.0);
    (estimate * error).mul_add(error.mul_add(0.375, 0.5), estimate)
}

/// `e^(factor * x)`, for a result that is only a small part of another.
pub fn rough_exp(x: f64, factor: f64) -> f64 {
    exp(factor * x)
}

/// `ln(1 + f) / f - 1` for `-0.3 < f <= 0.5`, from the series of `2 * atanh(f / (2 + f))`.
pub fn ln_1p_excess(f: f64) -> f64 {
    let inverse = reciprocal(2.0 + f);
    let s = f * inverse;
    let square = s * s;
    inverse * square.mul_add(polynomial(square, LN_1P), -f)
}

/// The logarithm of a zero, an infinity, a NaN or a negative number.
pub fn special_logarithm(x: f64) -> f64 {
    let other = if x < 0.0 { f64::NAN } else { x };
    if x == 0.0 { f64::NEG_INFINITY } else { other }
}
