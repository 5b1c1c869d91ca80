//! The steps that all families share.

use super::format::{BIAS, Bits, FRACTION_BITS, Float, reciprocal_sqrt};

/// The bits of the exponent field.
pub const EXPONENT_MASK: Bits = (2 * BIAS as Bits + 1) << FRACTION_BITS;
/// Makes every subnormal number normal.
pub const SUBNORMAL_SCALE: Float = ((1 as Bits) << FRACTION_BITS) as Float;
/// A sum with this number is rounded to an integer, which lies in its low bits.
const ROUNDER: Float = 1.5 * SUBNORMAL_SCALE;

/// Horner's rule, from the highest power down.
pub fn polynomial<const N: usize>(x: Float, coefficients: [Float; N]) -> Float {
    let mut sum = coefficients[0];
    for i in 1..N {
        sum = sum.mul_add(x, coefficients[i]);
    }
    sum
}

/// The integer nearest to `x * factor` in both types, without the GPU's slow conversions.
pub fn nearest_integer(x: Float, factor: Float) -> (Float, i32) {
    let shifted = x.mul_add(factor, ROUNDER);
    (shifted - ROUNDER, shifted.to_bits().wrapping_sub(ROUNDER.to_bits()) as i32)
}

/// `2^exponent`, which must be a normal number.
pub fn power_of_two(exponent: i32) -> Float {
    Float::from_bits((exponent.wrapping_add(BIAS) as Bits) << FRACTION_BITS)
}

/// `x.min(limit)`, except that NaN stays.
pub fn at_most(x: Float, limit: Float) -> Float {
    if x > limit { limit } else { x }
}

/// An estimate of `sqrt(x)`, and the factor that turns its residual into its error. `x` must be in `f32`'s range.
pub fn estimate_sqrt(x: Float) -> (Float, Float) {
    // The addend keeps the root of zero from being `0 * inf`.
    let inverse = reciprocal_sqrt(x + f32::MIN_POSITIVE as Float);
    (x * inverse, 0.5 * inverse)
}

/// `sqrt(x)` for an `x` in `f32`'s range, without the exact root's branch.
pub fn quick_sqrt(x: Float) -> Float {
    let (root, slope) = estimate_sqrt(x);
    root.mul_add(-root, x).mul_add(slope, root)
}
