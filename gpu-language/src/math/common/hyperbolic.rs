//! Hyperbolic functions, from `2^k`, `2^-k` and the two series of the reduced argument.

use super::arithmetic::{at_most, polynomial, power_of_two};
use super::coefficients::{COSH, LOG2_E, SINH, TANH, TANH_SERIES_LIMIT};
use super::exp::reduce;
use super::format::{BIAS, Float, reciprocal, rough_exp};

/// The hyperbolic sine.
pub fn sinh(x: Float) -> Float {
    let Terms { up, down, r, odd, even } = terms(x);
    let (sum, difference) = (up + down, up - down);
    let half = sum.mul_add(r, difference) + sum.mul_add(odd, difference * even);
    // Half of a subnormal number loses a bit.
    if x.abs() < 1e-9 { x } else { (half + half).copysign(x) }
}

/// The hyperbolic cosine.
pub fn cosh(x: Float) -> Float {
    let Terms { up, down, r, odd, even } = terms(x);
    2.0 * (up + up.mul_add(r + (even + odd), down.mul_add((even - odd) - r, down)))
}

/// The hyperbolic tangent.
pub fn tanh(x: Float) -> Float {
    let (a, square) = (x.abs(), x * x);
    if a >= TANH_SERIES_LIMIT {
        reciprocal(rough_exp(a, 2.0) + 1.0).mul_add(-2.0, 1.0)
    } else {
        (square * polynomial(square, TANH)).mul_add(a, a)
    }
    .copysign(x)
}

/// The parts of `|x| = r + k * ln(2)`.
struct Terms {
    /// `2^k / 4`, which is finite wherever the result is.
    up: Float,
    /// `2^-k / 4`, or something as negligible.
    down: Float,
    r: Float,
    /// `sinh(r) - r`.
    odd: Float,
    /// `cosh(r) - 1`.
    even: Float,
}

fn terms(x: Float) -> Terms {
    let (r, k) = reduce(at_most(x.abs(), (BIAS as Float + 2.25) / LOG2_E));
    let square = r * r;
    Terms {
        up: power_of_two(k.wrapping_sub(2)),
        down: power_of_two((-2_i32).wrapping_sub(k.min(64))),
        r,
        odd: r * square * polynomial(square, SINH),
        even: square * polynomial(square, COSH),
    }
}
