//! Sine, cosine and tangent: `x = k * pi / 2 + r`, with `|r| <= pi / 4`.

use super::arithmetic::{nearest_integer, polynomial};
use super::coefficients::{COS, FRAC_2_PI, HALF_PI_HIGH, HALF_PI_LOW, HALF_PI_MIDDLE, SIN, TAN};
use super::format::{Bits, Float, LARGE_ANGLE, reciprocal};
use super::large_angle::reduce_large;

/// The sine of `x` radians.
pub fn sin(x: Float) -> Float {
    let (k, sine, cosine) = reduced_sin_cos(x);
    rotate(k, sine, cosine)
}

/// The cosine of `x` radians.
pub fn cos(x: Float) -> Float {
    let (k, sine, cosine) = reduced_sin_cos(x);
    rotate(k.wrapping_add(1), sine, cosine)
}

/// The sine and the cosine, for little more than the price of one.
pub fn sin_cos(x: Float) -> (Float, Float) {
    let (k, sine, cosine) = reduced_sin_cos(x);
    (rotate(k, sine, cosine), rotate(k.wrapping_add(1), sine, cosine))
}

/// The tangent of `x` radians.
pub fn tan(x: Float) -> Float {
    let (k, r, r_low) = if is_large(x) { reduce_large(x) } else { reduce_to_sum(x) };
    let square = r * r;
    let (cube, series) = (square * r, polynomial(square, TAN));
    let high = cube.mul_add(series, r);
    let low = r_low.mul_add(high.mul_add(high, 1.0), cube.mul_add(series, r - high));
    let inverse = reciprocal(-high);
    let cotangent = inverse.mul_add(inverse.mul_add(low, inverse.mul_add(high, 1.0)), inverse);
    let result = if k & 1 == 0 { high + low } else { cotangent };
    if x == 0.0 { x } else { result }
}

/// `k`, `sin(r)` and `cos(r)`.
fn reduced_sin_cos(x: Float) -> (i32, Float, Float) {
    let (n, mut k) = nearest_integer(x, FRAC_2_PI);
    let mut r = n.mul_add(-HALF_PI_LOW, n.mul_add(-HALF_PI_MIDDLE, n.mul_add(-HALF_PI_HIGH, x)));
    if is_large(x) {
        let reduced = reduce_large(x);
        k = reduced.0;
        r = reduced.1;
    }
    let square = r * r;
    // Adding zero makes a zero product positive, so that the sine of -0 is -0.
    let sine = square.mul_add(polynomial(square, SIN), 0.0).mul_add(r, r);
    (k, sine, square.mul_add(polynomial(square, COS), 1.0))
}

/// The sine of an angle `k` quarter turns further on.
fn rotate(k: i32, sine: Float, cosine: Float) -> Float {
    let value = if k & 1 == 0 { sine } else { cosine };
    Float::from_bits(value.to_bits() ^ ((k & 2) as Bits) << (Bits::BITS - 2))
}

/// `k`, and `r` as a sum: a reciprocal would double the effect of rounding it.
fn reduce_to_sum(x: Float) -> (i32, Float, Float) {
    let (n, k) = nearest_integer(x, FRAC_2_PI);
    let (first, middle) = (n.mul_add(-HALF_PI_HIGH, x), n * HALF_PI_MIDDLE);
    let second = first - middle;
    let low = n.mul_add(-HALF_PI_LOW, ((first - second) - middle) - n.mul_add(HALF_PI_MIDDLE, -middle));
    let r = second + low;
    (k, r, (second - r) + low)
}

fn is_large(x: Float) -> bool {
    x.abs() > LARGE_ANGLE
}
