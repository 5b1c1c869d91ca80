//! Exponentials on the hardware's `2^f`, which is at its best for `0 <= f <= 1`.

use super::coefficients::{LOG2_E, LOG2_E_LOW};
use crate::hardware;

/// `e^x`.
pub fn exp(x: f32) -> f32 {
    let (n, power) = split(x, LOG2_E);
    hardware::exp2(x.mul_add(LOG2_E_LOW, x.mul_add(LOG2_E, -n))) * power
}

/// `2^x`.
pub fn exp2(x: f32) -> f32 {
    let (n, power) = split(x, 1.0);
    hardware::exp2(x - n) * power
}

/// The integer `n` just under `x * factor`, held to the normal exponents, and `2^n`.
fn split(x: f32, factor: f32) -> (f32, f32) {
    // A clamp to [0, 1] is free on a multiply-add.
    let position = x.mul_add(factor / 253.0, 125.499 / 253.0).max(0.0).min(1.0);
    // Adding 1.5 * 2^23 + 1 leaves the biased exponent in the low bits.
    let shifted = position.mul_add(253.0, 12_582_913.0);
    (shifted - 12_583_039.0, f32::from_bits(shifted.to_bits() << 23))
}
