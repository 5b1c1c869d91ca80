//! Logarithms: `x = 2^e * (1 + f)`, with `-0.3 < f < 0.5`.

use super::arithmetic::SUBNORMAL_SCALE;
use super::coefficients::{LN_2, LOG2_E, LOG2_E_LOW, LOG10_2, LOG10_2_LOW, LOG10_E, LOG10_E_LOW, SQRT_HALF};
use super::format::{Bits, FRACTION_BITS, Float, SignedBits, ln_1p_excess, reciprocal, special_logarithm};

/// One over the exponent field's lowest bit, within a float's upper 32 bits.
const EXPONENT_UNIT: Float = 1.0 / (1 << (FRACTION_BITS + 32 - Bits::BITS)) as Float;

/// The natural logarithm.
pub fn ln(x: Float) -> Float {
    let (e, f, normal) = decompose(x);
    or_special(normal, e.mul_add(LN_2, ln_1p_excess(f).mul_add(f, f)))
}

/// The base 2 logarithm.
pub fn log2(x: Float) -> Float {
    let (e, f, normal) = decompose(x);
    or_special(normal, e + f.mul_add(LOG2_E, f * ln_1p_excess(f).mul_add(LOG2_E, LOG2_E_LOW)))
}

/// The base 10 logarithm.
pub fn log10(x: Float) -> Float {
    let (e, f, normal) = decompose(x);
    let tail = f.mul_add(ln_1p_excess(f).mul_add(LOG10_E, LOG10_E_LOW), e * LOG10_2_LOW);
    or_special(normal, e.mul_add(LOG10_2, f.mul_add(LOG10_E, tail)))
}

/// `ln(1 + x)`, accurate near zero too.
pub fn ln_1p(x: Float) -> Float {
    let (e, f) = decompose_1p(x);
    or_special(1.0 + x, e.mul_add(LN_2, ln_1p_excess(f).mul_add(f, f))).copysign(x)
}

/// `ln(1 + high + low) + doublings * ln(2)`, where `low` is of the size of `high`'s rounding error.
pub fn ln_1p_of_sum(high: Float, low: Float, doublings: Float) -> Float {
    let (e, f) = decompose_1p(high);
    let tail = ln_1p_excess(f).mul_add(f, low * reciprocal(1.0 + high));
    or_special(1.0 + high, (e + doublings).mul_add(LN_2, f + tail))
}

/// `e` and `f` with `1 + f` within a factor `sqrt(2)` of 1, and `x` scaled out of the subnormal range.
pub fn decompose(x: Float) -> (Float, Float, Float) {
    let tiny = x < Float::MIN_POSITIVE;
    let normal = if tiny { x * SUBNORMAL_SCALE } else { x };
    let (e, field) = exponent(normal, SQRT_HALF, if tiny { -(FRACTION_BITS as Float) } else { 0.0 });
    (e, Float::from_bits(normal.to_bits().wrapping_sub(field)) - 1.0, normal)
}

/// Decomposes `1 + x` without rounding that sum. Keeping `f >= -1/4` spares its last bit.
fn decompose_1p(x: Float) -> (Float, Float) {
    let (e, field) = exponent(1.0 + x, 0.75, -0.0);
    // 2^-e itself can be subnormal.
    let four = Float::from_bits((4.0 as Float).to_bits().wrapping_sub(field));
    (e, Float::from_bits(x.to_bits().wrapping_sub(field)) + four.mul_add(0.25, -1.0))
}

/// `e + offset`, and `e` in the place of the exponent field, where `least <= x / 2^e < 2 * least`.
fn exponent(x: Float, least: Float, offset: Float) -> (Float, Bits) {
    let field = x.to_bits().wrapping_sub(least.to_bits()) >> FRACTION_BITS << FRACTION_BITS;
    (((field as SignedBits >> (Bits::BITS - 32)) as i32 as Float).mul_add(EXPONENT_UNIT, offset), field)
}

/// `result` if `x` is positive and finite, or else the value that all logarithms share.
fn or_special(x: Float, result: Float) -> Float {
    if x > 0.0 && x < Float::INFINITY { result } else { special_logarithm(x) }
}
