//! Numbers of about 104 bits that neither overflow nor underflow.

use std::ops::{Add, Div, Mul, Neg, Sub};

/// `(high + low) * 2^exponent`, with `1 <= |high| < 2` unless the number is zero.
#[derive(Debug, Clone, Copy)]
pub struct Wide {
    high: f64,
    low: f64,
    exponent: i32,
}

/// Below that of any other number.
const ZERO_EXPONENT: i32 = -1 << 20;

impl Wide {
    /// The nearest `f64`.
    pub fn rounded(self) -> f64 {
        libm::scalbn(self.high, self.exponent)
    }

    /// `floor(log2(|self|))`.
    pub fn exponent(self) -> i32 {
        self.exponent - i32::from(self.high.abs() == 1.0 && self.high * self.low < 0.0)
    }

    /// `self * 2^exponent`.
    pub fn scaled(self, exponent: i32) -> Self {
        Self { exponent: self.exponent + exponent, ..self }
    }

    pub fn abs(self) -> Self {
        self.times_sign_of(self)
    }

    pub fn times_sign_of(self, other: Self) -> Self {
        if other.high < 0.0 { -self } else { self }
    }

    pub fn sqrt(self) -> Self {
        let half = self.exponent / 2;
        let estimate = Self::from(self.scaled(-2 * half).rounded().sqrt()).scaled(half);
        if self.high == 0.0 { self } else { (estimate + self / estimate).scaled(-1) }
    }

    fn normalized(high: f64, low: f64, exponent: i32) -> Self {
        let (high, low) = exact_sum(high, low);
        if high == 0.0 {
            return Self { high, low, exponent: ZERO_EXPONENT };
        }
        let shift = libm::ilogb(high);
        Self { high: libm::scalbn(high, -shift), low: libm::scalbn(low, -shift), exponent: exponent + shift }
    }
}

impl From<f64> for Wide {
    fn from(x: f64) -> Self {
        Self::normalized(x, 0.0, 0)
    }
}

impl Neg for Wide {
    type Output = Self;

    fn neg(self) -> Self {
        Self { high: -self.high, low: -self.low, ..self }
    }
}

impl<T: Into<Wide>> Add<T> for Wide {
    type Output = Self;

    fn add(self, other: T) -> Self {
        let other = other.into();
        let (large, small) = if self.exponent < other.exponent { (other, self) } else { (self, other) };
        let align = |part| libm::scalbn(part, small.exponent - large.exponent);
        let (high, high_error) = exact_sum(large.high, align(small.high));
        let (low, low_error) = exact_sum(large.low, align(small.low));
        let (high, low) = exact_sum(high, high_error + low);
        Self::normalized(high, low + low_error, large.exponent)
    }
}

impl<T: Into<Wide>> Sub<T> for Wide {
    type Output = Self;

    fn sub(self, other: T) -> Self {
        self + -other.into()
    }
}

impl<T: Into<Wide>> Mul<T> for Wide {
    type Output = Self;

    fn mul(self, other: T) -> Self {
        let other = other.into();
        let high = self.high * other.high;
        let low = self.high.mul_add(other.high, -high) + self.high * other.low + self.low * other.high;
        Self::normalized(high, low, self.exponent + other.exponent)
    }
}

impl<T: Into<Wide>> Div<T> for Wide {
    type Output = Self;

    fn div(self, other: T) -> Self {
        let other = other.into();
        let high = self.high / other.high;
        let low = (high.mul_add(-other.high, self.high) + self.low - high * other.low) / other.high;
        Self::normalized(high, low, self.exponent - other.exponent)
    }
}

/// The rounded sum and its error.
fn exact_sum(a: f64, b: f64) -> (f64, f64) {
    let sum = a + b;
    let rounded_b = sum - a;
    (sum, (a - (sum - rounded_b)) + (b - rounded_b))
}
