//! Exponentials by polynomial.

use super::arithmetic::{nearest_integer, polynomial};
use super::coefficients::{EXP, LN_2, LOG2_E};
use super::exp::{EXP_LIMIT, reduce, saturate, scale};

/// `e^x`.
pub fn exp(x: f64) -> f64 {
    let (r, k) = reduce(x);
    saturate(x, EXP_LIMIT, scale(small_exp(r), k))
}

/// `2^x`.
pub fn exp2(x: f64) -> f64 {
    let (n, k) = nearest_integer(x, 1.0);
    saturate(x, EXP_LIMIT * LOG2_E, scale(small_exp((x - n) * LN_2), k))
}

fn small_exp(r: f64) -> f64 {
    polynomial(r, EXP).mul_add(r, 1.0).mul_add(r, 1.0)
}
