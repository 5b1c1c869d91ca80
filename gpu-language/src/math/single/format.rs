//! What the common code needs to know of `f32`.

use super::arithmetic::polynomial;
use super::coefficients::{LN_1P, LOG2_E};
use crate::hardware;
pub use crate::hardware::{reciprocal, reciprocal_sqrt};

pub type Float = f32;
pub type Bits = u32;
pub type SignedBits = i32;

pub const FRACTION_BITS: u32 = 23;
pub const BIAS: i32 = 127;
/// Up to here, three floats hold enough of `pi / 2` to reduce an angle.
pub const LARGE_ANGLE: f32 = 100_000.0;

/// `e^(factor * x)`, for a result that is only a small part of another.
pub fn rough_exp(x: f32, factor: f32) -> f32 {
    hardware::exp2(x * (factor * LOG2_E))
}

/// `ln(1 + f) / f - 1` for `-0.3 < f <= 0.5`.
pub fn ln_1p_excess(f: f32) -> f32 {
    f * polynomial(f, LN_1P)
}

/// The logarithm of a zero, an infinity, a NaN or a negative normal number.
pub fn special_logarithm(x: f32) -> f32 {
    hardware::log2(x)
}
