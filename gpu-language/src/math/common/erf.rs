//! The error function and its complement.

use super::arithmetic::{at_most, polynomial};
use super::coefficients::{ERF_LARGE, ERF_LIMIT, ERF_SMALL, ERFC, ERFC_LIMIT, ERFC_PIVOT};
use super::exp::exp_of_sum;
use super::format::{Float, reciprocal, rough_exp};

/// The error function.
pub fn erf(x: Float) -> Float {
    if x.abs() >= 1.0 {
        (1.0 - rough_exp(polynomial(x.abs().min(ERF_LIMIT) - 1.0, ERF_LARGE), 1.0)).copysign(x)
    } else {
        polynomial(x * x, ERF_SMALL).mul_add(x, x)
    }
}

/// `1 - erf(x)`, accurate for large `x` too.
pub fn erfc(x: Float) -> Float {
    // erfc(a) = e^(-a^2) * (1 + excess) / (1 + 1.75a). The excess stays under 0.2, so its errors matter little.
    let a = at_most(x.abs(), ERFC_LIMIT);
    let t = a * reciprocal(a + ERFC_PIVOT);
    let divisor = a.mul_add(1.75, 1.0);
    let inverse = reciprocal(divisor);
    let division_error = inverse.mul_add(-a.mul_add(1.75, 1.0 - divisor), inverse.mul_add(-divisor, 1.0));
    let excess = t * polynomial(t - 0.5, ERFC);
    let factor = inverse.mul_add(excess, inverse);
    let factor_error = inverse.mul_add(excess, inverse - factor).mul_add(divisor, division_error);
    // A small relative error is undone by adding it to the exponent.
    let square = a * a;
    let result = exp_of_sum(-square, factor_error - a.mul_add(a, -square), factor);
    if x < 0.0 { 2.0 - result } else { result }
}
