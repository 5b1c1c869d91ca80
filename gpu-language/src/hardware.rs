//! Single GPU instructions. The compiler replaces each call; the bodies say what the instruction approximates.
//!
//! The float instructions treat subnormal arguments and results as zeros of the same sign.

/// `2^x`, within 2 ulp of the rounded result: `ex2.approx.ftz.f32`.
#[inline]
pub fn exp2(x: f32) -> f32 {
    flush(flush(x).exp2())
}

/// The base 2 logarithm, with an absolute error of `2^-22` near 1: `lg2.approx.ftz.f32`.
#[inline]
pub fn log2(x: f32) -> f32 {
    flush(x).log2()
}

/// The sine, with an absolute error that grows with `|x|`: `sin.approx.ftz.f32`.
#[inline]
pub fn sin(x: f32) -> f32 {
    flush(x).sin()
}

/// The cosine, with an absolute error that grows with `|x|`: `cos.approx.ftz.f32`.
#[inline]
pub fn cos(x: f32) -> f32 {
    flush(x).cos()
}

/// `1 / x`, within 1 ulp: `rcp.approx.ftz.f32`.
#[inline]
pub fn reciprocal(x: f32) -> f32 {
    flush(1.0 / flush(x))
}

/// `1 / sqrt(x)`, with a relative error of `2^-22.9`: `rsqrt.approx.ftz.f32`.
#[inline]
pub fn reciprocal_sqrt(x: f32) -> f32 {
    (1.0 / f64::from(flush(x)).sqrt()) as f32
}

/// The upper 64 bits of the product: `mul.hi.u64`.
#[inline]
pub fn multiply_high(a: u64, b: u64) -> u64 {
    ((u128::from(a) * u128::from(b)) >> 64) as u64
}

#[inline]
fn flush(x: f32) -> f32 {
    if x.is_subnormal() { 0.0_f32.copysign(x) } else { x }
}
