//! The exponential by polynomial: `e^x = 2^k * e^r`, with `|r| <= ln(2) / 2`.

use super::arithmetic::{at_most, nearest_integer, polynomial, power_of_two};
use super::coefficients::{EXP, EXP_M1, LN_2_HIGH, LN_2_LOW, LOG2_E};
use super::format::{BIAS, FRACTION_BITS, Float};

/// Past this magnitude `e^x` is zero or infinite.
pub const EXP_LIMIT: Float = (BIAS + 2 * FRACTION_BITS as i32) as Float / LOG2_E;

/// `e^x - 1`, accurate near zero too.
pub fn exp_m1(x: Float) -> Float {
    let bounded = at_most(-at_most(-x, 40.0), (BIAS as Float + 1.25) / LOG2_E);
    // Just past ln(2) / 2, a reduction would cancel a bit of the result.
    let near_zero = x.abs() < 0.41;
    let (r, k) = reduce(bounded);
    let r = if near_zero { x } else { r };
    let small = (r * polynomial(r, EXP_M1)).mul_add(r, r);
    let half = power_of_two(k.wrapping_sub(1));
    if near_zero { small.copysign(x) } else { 2.0 * half.mul_add(small, half - 0.5) }
}

/// `(r, k)` such that `x = r + k * ln(2)`.
pub fn reduce(x: Float) -> (Float, i32) {
    let (n, k) = nearest_integer(x, LOG2_E);
    (n.mul_add(-LN_2_LOW, n.mul_add(-LN_2_HIGH, x)), k)
}

/// `factor * e^(high + low)`, where `|low| < 0.3` and `|high| <= EXP_LIMIT`.
pub fn exp_of_sum(high: Float, low: Float, factor: Float) -> Float {
    let (n, k) = nearest_integer(high + low, LOG2_E);
    let r = n.mul_add(-LN_2_HIGH, high) + n.mul_add(-LN_2_LOW, low);
    scale(factor.mul_add((r * polynomial(r, EXP)).mul_add(r, r), factor), k)
}

/// `x * 2^k`, in two steps so that the result may overflow or be subnormal.
pub fn scale(x: Float, k: i32) -> Float {
    x * power_of_two(k >> 1) * power_of_two(k.wrapping_sub(k >> 1))
}

/// `result`, or what an exponential gives where its argument `x` is past `limit`.
pub fn saturate(x: Float, limit: Float, result: Float) -> Float {
    let extreme = if x > 0.0 { Float::INFINITY } else { 0.0 };
    if x.abs() > limit { extreme } else { result }
}
