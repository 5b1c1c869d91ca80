//! Inverse trigonometric functions: a small angle, added to or taken from some quarter turns.

use super::arithmetic::{polynomial, quick_sqrt};
use super::coefficients::{ASIN, ATAN, HALF_PI_EXCESS};
use super::format::{Float, SignedBits, reciprocal};

/// The arcsine, in `[-pi/2, pi/2]`.
pub fn asin(x: Float) -> Float {
    let (steep, angle) = small_asin(x.abs());
    combine(if steep { 1.0 } else { 0.0 }, if steep { -2.0 } else { 1.0 }, angle).copysign(x)
}

/// The arccosine, in `[0, pi]`.
pub fn acos(x: Float) -> Float {
    let (steep, angle) = small_asin(x.abs());
    let sign = (1.0 as Float).copysign(x);
    combine(if steep { 1.0 - sign } else { 1.0 }, if steep { 2.0 * sign } else { -sign }, angle)
}

/// The arctangent, in `[-pi/2, pi/2]`.
pub fn atan(x: Float) -> Float {
    let steep = x.abs() > 1.0;
    let angle = small_atan(if steep { reciprocal(x.abs()) } else { x.abs() });
    if steep { combine(1.0, -1.0, angle) } else { angle.0 + angle.1 }.copysign(x)
}

/// The angle of the point `(x, y)`, in `[-pi, pi]`.
pub fn atan2(y: Float, x: Float) -> Float {
    let steep = y.abs() > x.abs();
    let (small, large) = if steep { (x.abs(), y.abs()) } else { (y.abs(), x.abs()) };
    // Two zeros and two infinities have an angle, though no quotient.
    let level = if large == 0.0 { 0.0 } else { 1.0 };
    let ratio = if small == large { level } else { small / large };
    let left = (x.to_bits() as SignedBits) < 0;
    let flat_turns = if left { 2.0 } else { 0.0 };
    combine(if steep { 1.0 } else { flat_turns }, if steep == left { 1.0 } else { -1.0 }, small_atan(ratio)).copysign(y)
}

/// Whether `a > 1/2`, and as a sum `asin(a)` if not, or else `acos(a) / 2`.
fn small_asin(a: Float) -> (bool, (Float, Float)) {
    let steep = a > 0.5;
    let square = if steep { a.mul_add(-0.5, 0.5) } else { a * a };
    let sine = if steep { quick_sqrt(square) } else { a };
    (steep, (sine, sine * square * polynomial(square, ASIN)))
}

/// The arctangent of `0 <= t <= 1`, as a sum.
fn small_atan(t: Float) -> (Float, Float) {
    let square = t * t;
    (t, t * (square * polynomial(square, ATAN)))
}

/// `quarter_turns * pi / 2 + factor * angle`. With `pi / 2` split at 1.5, the first sum is below the result, and
/// so is never rounded more coarsely.
fn combine(quarter_turns: Float, factor: Float, angle: (Float, Float)) -> Float {
    factor.mul_add(angle.0, quarter_turns * 1.5) + factor.mul_add(angle.1, quarter_turns * HALF_PI_EXCESS)
}
