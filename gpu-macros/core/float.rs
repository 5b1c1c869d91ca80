//! The methods of `f32` and `f64`.

use super::primitives::{self, fast_math};
use crate::hardware;
use crate::math::{double, single};

impl<T: Float> T {
    pub const RADIX: u32 = 2;
    pub const INFINITY: T = 1.0 / 0.0;
    pub const NEG_INFINITY: T = -1.0 / 0.0;
    pub const MIN: T = -T::MAX;

    pub fn abs(self) -> T {
        primitives::abs(self)
    }

    pub fn sqrt(self) -> T {
        primitives::sqrt(self)
    }

    pub fn floor(self) -> T {
        primitives::floor(self)
    }

    pub fn ceil(self) -> T {
        primitives::ceil(self)
    }

    pub fn trunc(self) -> T {
        primitives::trunc(self)
    }

    pub fn round_ties_even(self) -> T {
        primitives::round_even(self)
    }

    pub fn copysign(self, other: T) -> T {
        primitives::copysign(self, other)
    }

    pub fn min(self, other: T) -> T {
        primitives::minimum(self, other)
    }

    pub fn max(self, other: T) -> T {
        primitives::maximum(self, other)
    }

    pub fn mul_add(self, factor: T, addend: T) -> T {
        primitives::mul_add(self, factor, addend)
    }

    // These may be reordered, but are not, so that every device gives the same bits.
    pub fn algebraic_add(self, other: T) -> T {
        self + other
    }

    pub fn algebraic_sub(self, other: T) -> T {
        self - other
    }

    pub fn algebraic_mul(self, other: T) -> T {
        self * other
    }

    pub fn algebraic_div(self, other: T) -> T {
        self / other
    }

    pub fn algebraic_rem(self, other: T) -> T {
        self % other
    }

    pub fn round(self) -> T {
        // Just under a half, so that the number just under a half is not carried up.
        (self + (0.5 - 0.25 * T::EPSILON).copysign(self)).trunc()
    }

    pub fn fract(self) -> T {
        self - self.trunc()
    }

    pub fn recip(self) -> T {
        1.0 / self
    }

    pub fn signum(self) -> T {
        if self.is_nan() { self } else { primitives::copysign(1.0, self) }
    }

    pub fn clamp(self, min: T, max: T) -> T {
        assert!(min <= max, "min > max, or either was NaN");
        let raised = if self < min { min } else { self };
        if raised > max { max } else { raised }
    }

    pub fn div_euclid(self, divisor: T) -> T {
        let quotient = (self / divisor).trunc();
        if self % divisor < 0.0 { quotient - divisor.signum() } else { quotient }
    }

    pub fn rem_euclid(self, divisor: T) -> T {
        let remainder = self % divisor;
        if remainder < 0.0 { remainder + divisor.abs() } else { remainder }
    }

    pub fn powi(self, exponent: i32) -> T {
        let (mut power, mut base, mut rest): (T, T, u32) = (1.0, self, exponent.unsigned_abs());
        while rest > 0 {
            if rest & 1 == 1 {
                power *= base;
            }
            base *= base;
            rest >>= 1;
        }
        if exponent < 0 { 1.0 / power } else { power }
    }

    pub fn log(self, base: T) -> T {
        self.ln() / base.ln()
    }

    pub fn to_radians(self) -> T {
        self * 0.017453292519943295
    }

    pub fn to_degrees(self) -> T {
        self * 57.29577951308232
    }

    pub fn is_nan(self) -> bool {
        self != self
    }

    pub fn is_infinite(self) -> bool {
        self.abs() == T::INFINITY
    }

    pub fn is_finite(self) -> bool {
        self.abs() < T::INFINITY
    }

    pub fn is_normal(self) -> bool {
        self.is_finite() & (self.abs() >= T::MIN_POSITIVE)
    }

    pub fn is_subnormal(self) -> bool {
        (self != 0.0) & (self.abs() < T::MIN_POSITIVE)
    }

    pub fn is_sign_negative(self) -> bool {
        self.to_bits().cast_signed() < 0
    }

    pub fn is_sign_positive(self) -> bool {
        !self.is_sign_negative()
    }

    pub fn to_int_unchecked<I>(self) -> I {
        self as I
    }

    pub fn next_up(self) -> T {
        let bits = self.to_bits();
        if self.is_nan() | (self == T::INFINITY) {
            self
        } else {
            T::from_bits(if self == 0.0 {
                1
            } else if self > 0.0 {
                bits + 1
            } else {
                bits - 1
            })
        }
    }

    pub fn next_down(self) -> T {
        -(-self).next_up()
    }

    pub fn total_cmp(&self, other: &T) -> Ordering {
        self.ordered_bits().cmp(&other.ordered_bits())
    }
}

impl f32 {
    pub const NAN: f32 = f32::from_bits(0x7FC0_0000);
    pub const MAX: f32 = 3.40282347e38;
    pub const MIN_POSITIVE: f32 = 1.17549435e-38;
    pub const EPSILON: f32 = 1.19209290e-7;
    pub const MANTISSA_DIGITS: u32 = 24;
    pub const DIGITS: u32 = 6;
    pub const MIN_EXP: i32 = -125;
    pub const MAX_EXP: i32 = 128;
    pub const MIN_10_EXP: i32 = -37;
    pub const MAX_10_EXP: i32 = 38;

    pub fn to_bits(self) -> u32 {
        primitives::bitcast(self)
    }

    pub fn from_bits(bits: u32) -> f32 {
        primitives::bitcast(bits)
    }

    pub fn to_le_bytes(self) -> [u8; 4] {
        self.to_bits().to_le_bytes()
    }

    pub fn from_le_bytes(bytes: [u8; 4]) -> f32 {
        f32::from_bits(u32::from_le_bytes(bytes))
    }

    pub fn to_be_bytes(self) -> [u8; 4] {
        self.to_bits().to_be_bytes()
    }

    pub fn from_be_bytes(bytes: [u8; 4]) -> f32 {
        f32::from_bits(u32::from_be_bytes(bytes))
    }

    pub fn to_ne_bytes(self) -> [u8; 4] {
        self.to_bits().to_ne_bytes()
    }

    pub fn from_ne_bytes(bytes: [u8; 4]) -> f32 {
        f32::from_bits(u32::from_ne_bytes(bytes))
    }

    pub fn midpoint(self, other: f32) -> f32 {
        ((self as f64 + other as f64) * 0.5) as f32
    }

    pub fn exp(self) -> f32 {
        if fast_math() { hardware::exp2(self * LOG2_E) } else { single::exp(self) }
    }

    pub fn exp2(self) -> f32 {
        if fast_math() { hardware::exp2(self) } else { single::exp2(self) }
    }

    pub fn exp_m1(self) -> f32 {
        single::exp_m1(self)
    }

    pub fn ln(self) -> f32 {
        if fast_math() { hardware::log2(self) * LN_2 } else { single::ln(self) }
    }

    pub fn ln_1p(self) -> f32 {
        single::ln_1p(self)
    }

    pub fn log2(self) -> f32 {
        if fast_math() { hardware::log2(self) } else { single::log2(self) }
    }

    pub fn log10(self) -> f32 {
        if fast_math() { hardware::log2(self) * LOG10_2 } else { single::log10(self) }
    }

    pub fn cbrt(self) -> f32 {
        single::cbrt(self)
    }

    pub fn sin(self) -> f32 {
        if fast_math() { hardware::sin(self) } else { single::sin(self) }
    }

    pub fn cos(self) -> f32 {
        if fast_math() { hardware::cos(self) } else { single::cos(self) }
    }

    pub fn tan(self) -> f32 {
        if fast_math() { hardware::sin(self) / hardware::cos(self) } else { single::tan(self) }
    }

    pub fn asin(self) -> f32 {
        single::asin(self)
    }

    pub fn acos(self) -> f32 {
        single::acos(self)
    }

    pub fn atan(self) -> f32 {
        single::atan(self)
    }

    pub fn sinh(self) -> f32 {
        single::sinh(self)
    }

    pub fn cosh(self) -> f32 {
        single::cosh(self)
    }

    pub fn tanh(self) -> f32 {
        single::tanh(self)
    }

    pub fn asinh(self) -> f32 {
        single::asinh(self)
    }

    pub fn acosh(self) -> f32 {
        single::acosh(self)
    }

    pub fn atanh(self) -> f32 {
        single::atanh(self)
    }

    pub fn sin_cos(self) -> (f32, f32) {
        if fast_math() { (hardware::sin(self), hardware::cos(self)) } else { single::sin_cos(self) }
    }

    pub fn powf(self, other: f32) -> f32 {
        single::powf(self, other)
    }

    pub fn atan2(self, other: f32) -> f32 {
        single::atan2(self, other)
    }

    pub fn hypot(self, other: f32) -> f32 {
        single::hypot(self, other)
    }

    fn ordered_bits(self) -> i32 {
        let bits = self.to_bits() as i32;
        bits ^ (bits >> 31 & i32::MAX)
    }
}

impl f64 {
    pub const NAN: f64 = f64::from_bits(0x7FF8 << 48);
    pub const MAX: f64 = 1.7976931348623157e308;
    pub const MIN_POSITIVE: f64 = 2.2250738585072014e-308;
    pub const EPSILON: f64 = 2.2204460492503131e-16;
    pub const MANTISSA_DIGITS: u32 = 53;
    pub const DIGITS: u32 = 15;
    pub const MIN_EXP: i32 = -1021;
    pub const MAX_EXP: i32 = 1024;
    pub const MIN_10_EXP: i32 = -307;
    pub const MAX_10_EXP: i32 = 308;

    pub fn to_bits(self) -> u64 {
        primitives::bitcast(self)
    }

    pub fn from_bits(bits: u64) -> f64 {
        primitives::bitcast(bits)
    }

    pub fn to_le_bytes(self) -> [u8; 8] {
        self.to_bits().to_le_bytes()
    }

    pub fn from_le_bytes(bytes: [u8; 8]) -> f64 {
        f64::from_bits(u64::from_le_bytes(bytes))
    }

    pub fn to_be_bytes(self) -> [u8; 8] {
        self.to_bits().to_be_bytes()
    }

    pub fn from_be_bytes(bytes: [u8; 8]) -> f64 {
        f64::from_bits(u64::from_be_bytes(bytes))
    }

    pub fn to_ne_bytes(self) -> [u8; 8] {
        self.to_bits().to_ne_bytes()
    }

    pub fn from_ne_bytes(bytes: [u8; 8]) -> f64 {
        f64::from_bits(u64::from_ne_bytes(bytes))
    }

    pub fn midpoint(self, other: f64) -> f64 {
        if self.abs().max(other.abs()) <= 0.5 * f64::MAX { (self + other) * 0.5 } else { self * 0.5 + other * 0.5 }
    }

    pub fn exp(self) -> f64 {
        double::exp(self)
    }

    pub fn exp2(self) -> f64 {
        double::exp2(self)
    }

    pub fn exp_m1(self) -> f64 {
        double::exp_m1(self)
    }

    pub fn ln(self) -> f64 {
        double::ln(self)
    }

    pub fn ln_1p(self) -> f64 {
        double::ln_1p(self)
    }

    pub fn log2(self) -> f64 {
        double::log2(self)
    }

    pub fn log10(self) -> f64 {
        double::log10(self)
    }

    pub fn cbrt(self) -> f64 {
        double::cbrt(self)
    }

    pub fn sin(self) -> f64 {
        double::sin(self)
    }

    pub fn cos(self) -> f64 {
        double::cos(self)
    }

    pub fn tan(self) -> f64 {
        double::tan(self)
    }

    pub fn asin(self) -> f64 {
        double::asin(self)
    }

    pub fn acos(self) -> f64 {
        double::acos(self)
    }

    pub fn atan(self) -> f64 {
        double::atan(self)
    }

    pub fn sinh(self) -> f64 {
        double::sinh(self)
    }

    pub fn cosh(self) -> f64 {
        double::cosh(self)
    }

    pub fn tanh(self) -> f64 {
        double::tanh(self)
    }

    pub fn asinh(self) -> f64 {
        double::asinh(self)
    }

    pub fn acosh(self) -> f64 {
        double::acosh(self)
    }

    pub fn atanh(self) -> f64 {
        double::atanh(self)
    }

    pub fn sin_cos(self) -> (f64, f64) {
        double::sin_cos(self)
    }

    pub fn powf(self, other: f64) -> f64 {
        double::powf(self, other)
    }

    pub fn atan2(self, other: f64) -> f64 {
        double::atan2(self, other)
    }

    pub fn hypot(self, other: f64) -> f64 {
        double::hypot(self, other)
    }

    fn ordered_bits(self) -> i64 {
        let bits = self.to_bits() as i64;
        bits ^ (bits >> 63 & i64::MAX)
    }
}
