//! Inverse hyperbolic functions: `ln(1 + u)`, with `u` kept as a sum.

use super::arithmetic::{at_most, estimate_sqrt};
use super::format::{Float, reciprocal};
use super::log::ln_1p_of_sum;

/// The inverse hyperbolic sine.
pub fn asinh(x: Float) -> Float {
    let a = x.abs();
    let (root, slope) = estimate_sqrt(a.mul_add(a, 1.0));
    let excess = root - 1.0;
    let residual = excess.mul_add(-excess, a.mul_add(a, -2.0 * excess));
    let result = ln_1p_of_terms(a, a, excess, residual * slope);
    if a * a < 0.25 * Float::EPSILON { x } else { result.copysign(x) }
}

/// The inverse hyperbolic cosine.
pub fn acosh(x: Float) -> Float {
    let excess = x - 1.0;
    let square = excess.mul_add(excess, excess + excess);
    let (root, slope) = estimate_sqrt(square);
    let result = ln_1p_of_terms(x, root, excess, root.mul_add(-root, square) * slope);
    if x < 1.0 { Float::NAN } else { result }
}

/// The inverse hyperbolic tangent.
pub fn atanh(x: Float) -> Float {
    // The reciprocal of a huge divisor would be flushed to zero.
    let a = at_most(x.abs(), 2.0);
    let divisor = 1.0 - a;
    let inverse = reciprocal(divisor);
    let quotient = (a + a) * inverse;
    let residual = quotient.mul_add(a - (1.0 - divisor), quotient.mul_add(-divisor, a + a));
    (0.5 * ln_1p_of_sum(quotient, residual * inverse, -0.0)).copysign(x)
}

/// `ln(1 + larger + smaller + error)`. For a huge `x`, whose square may overflow, that is `ln(2x)`.
fn ln_1p_of_terms(x: Float, larger: Float, smaller: Float, error: Float) -> Float {
    let sum = larger + smaller;
    let (high, low, doublings) = if x > 1e17 { (x, 0.0, 1.0) } else { (sum, ((larger - sum) + smaller) + error, 0.0) };
    ln_1p_of_sum(high, low, doublings)
}
