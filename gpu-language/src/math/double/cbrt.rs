//! The cube root: the hardware's estimate for the mantissa and two steps of Newton's method.

use super::arithmetic::power_of_two;
use crate::hardware;

/// The cube root.
pub fn cbrt(x: f64) -> f64 {
    let tiny = x.abs() < f64::MIN_POSITIVE;
    let bits = if tiny { x * power_of_two(54) } else { x }.to_bits();
    // The bias is 3 * 341.
    let third = (((bits >> 52) as u32 & 0x7ff) / 3) as i32 - 341;
    let mantissa = f64::from_bits(bits.wrapping_sub(((3 * third) as u64) << 52));
    let inverse_square = hardware::exp2(hardware::log2(mantissa.abs() as f32) * (-2.0 / 3.0)) as f64;
    let mut root = mantissa * inverse_square;
    for _ in 0..2 {
        root = (root * root).mul_add(-root, mantissa).mul_add(inverse_square * (1.0 / 3.0), root);
    }
    if x == 0.0 || !x.is_finite() { x } else { root * power_of_two(if tiny { third - 18 } else { third }) }
}
