//! Powers: `e^(y * ln(x))`, with a logarithm of twice the precision.

use super::arithmetic::polynomial;
use super::coefficients::{LN_2_HIGH, LN_2_LOW, POWER_LOG, TWELFTH, TWELFTH_LOW};
use super::exp::{EXP_LIMIT, exp_of_sum, saturate};
use super::format::{Float, reciprocal};
use super::log::decompose;

/// `x` to the power `y`, with the special cases of C's `pow`.
pub fn powf(x: Float, y: Float) -> Float {
    let (high, low) = long_ln(x.abs());
    let product = y * high;
    let magnitude = saturate(product, EXP_LIMIT, exp_of_sum(product, y.mul_add(low, y.mul_add(high, -product)), 1.0));
    if x > 0.0 && x + y.abs() < Float::INFINITY { magnitude } else { special_power(x, y, magnitude) }
}

/// `ln(x)` as a sum, from `ln(1 + f) = s + s^3 / 12 + ...` with `s = 2f / (2 + f)`.
fn long_ln(x: Float) -> (Float, Float) {
    let (e, f, _) = decompose(x);
    let inverse = reciprocal(2.0 + f);
    let s = (f + f) * inverse;
    let s_low = inverse * s.mul_add(-f, 2.0 * (f - s));
    let square = s * s;
    let cube = square * s;
    let cube_low = s.mul_add(s, -square).mul_add(s, square.mul_add(s, -cube));
    let head = cube.mul_add(TWELFTH, s);
    let slope = square.mul_add(square.mul_add(0.0625, 0.25), 1.0);
    let errors = s_low.mul_add(slope, cube_low.mul_add(TWELFTH, cube.mul_add(TWELFTH, s - head)));
    let tail = cube.mul_add(square.mul_add(polynomial(square, POWER_LOG), TWELFTH_LOW), errors);
    let high = e.mul_add(LN_2_HIGH, head);
    (high, e.mul_add(LN_2_LOW, (e.mul_add(LN_2_HIGH, -high) + head) + tail))
}

/// The power of any operands, given `|x|^y` for finite ones.
fn special_power(x: Float, y: Float, magnitude: Float) -> Float {
    let a = x.abs();
    if y == 0.0 || x == 1.0 || (a == 1.0 && y.is_infinite()) {
        return 1.0;
    }
    let extreme = a == 0.0 || a.is_infinite() || y.is_infinite();
    let whole = y.trunc() == y;
    if x.is_nan() || y.is_nan() || (x < 0.0 && !whole && !extreme) {
        return Float::NAN;
    }
    let limit = if (a > 1.0) == (y > 0.0) { Float::INFINITY } else { 0.0 };
    let magnitude = if extreme { limit } else { magnitude };
    if whole && (0.5 * y).trunc() != 0.5 * y { magnitude.copysign(x) } else { magnitude }
}
