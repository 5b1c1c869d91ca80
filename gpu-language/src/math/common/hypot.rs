//! The Euclidean length.

use super::arithmetic::{EXPONENT_MASK, power_of_two, quick_sqrt};
use super::format::{BIAS, Float};

/// `sqrt(x^2 + y^2)`, without overflow or underflow on the way.
pub fn hypot(x: Float, y: Float) -> Float {
    let larger = x.abs().max(y.abs());
    let field = larger.max(Float::MIN_POSITIVE).min(power_of_two(BIAS - 1)).to_bits() & EXPONENT_MASK;
    let down = Float::from_bits(power_of_two(BIAS).to_bits().wrapping_sub(field));
    let (a, b) = (x * down, y * down);
    let length = quick_sqrt(a.mul_add(a, b * b)) * Float::from_bits(field);
    if larger == Float::INFINITY { larger } else { length }
}
