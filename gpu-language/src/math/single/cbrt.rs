//! The cube root: the hardware's estimate and one step of Newton's method.

use super::arithmetic::power_of_two;
use crate::hardware;

/// The cube root.
pub fn cbrt(x: f32) -> f32 {
    // The residual of a tiny number would be subnormal.
    let tiny = x.abs() < 1e-25;
    let scaled = if tiny { x * power_of_two(72) } else { x };
    let inverse_square = hardware::exp2(hardware::log2(scaled.abs()) * (-2.0 / 3.0));
    let estimate = scaled * inverse_square;
    let root = (estimate * estimate).mul_add(-estimate, scaled).mul_add(inverse_square * (1.0 / 3.0), estimate);
    let root = if tiny { root * power_of_two(-24) } else { root };
    if x + x == x { x } else { root }
}
