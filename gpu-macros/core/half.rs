//! `half::f16` and `half::bf16`, which widen to `f32`, operate, and round.

use super::primitives;

#[derive(Clone, Copy, Default)]
#[repr(transparent)]
pub struct f16(u16);

#[derive(Clone, Copy, Default)]
#[repr(transparent)]
pub struct bf16(u16);

impl f16 {
    pub const ZERO: Self = Self(0x0000);
    pub const NEG_ZERO: Self = Self(0x8000);
    pub const ONE: Self = Self(0x3C00);
    pub const NEG_ONE: Self = Self(0xBC00);
    pub const INFINITY: Self = Self(0x7C00);
    pub const NEG_INFINITY: Self = Self(0xFC00);
    pub const NAN: Self = Self(0x7E00);
    pub const MAX: Self = Self(0x7BFF);
    pub const MIN: Self = Self(0xFBFF);
    pub const MIN_POSITIVE: Self = Self(0x0400);
    pub const MIN_POSITIVE_SUBNORMAL: Self = Self(0x0001);
    pub const EPSILON: Self = Self(0x1400);
    pub const PI: Self = Self(0x4248);
    pub const E: Self = Self(0x4170);

    pub fn from_f32(value: f32) -> Self {
        Self(primitives::single_to_half(value))
    }

    pub fn to_f32(self) -> f32 {
        primitives::half_to_single(self.0)
    }
}

impl bf16 {
    pub const ZERO: Self = Self(0x0000);
    pub const NEG_ZERO: Self = Self(0x8000);
    pub const ONE: Self = Self(0x3F80);
    pub const NEG_ONE: Self = Self(0xBF80);
    pub const INFINITY: Self = Self(0x7F80);
    pub const NEG_INFINITY: Self = Self(0xFF80);
    pub const NAN: Self = Self(0x7FC0);
    pub const MAX: Self = Self(0x7F7F);
    pub const MIN: Self = Self(0xFF7F);
    pub const MIN_POSITIVE: Self = Self(0x0080);
    pub const MIN_POSITIVE_SUBNORMAL: Self = Self(0x0001);
    pub const EPSILON: Self = Self(0x3C00);
    pub const PI: Self = Self(0x4049);
    pub const E: Self = Self(0x402E);

    pub fn from_f32(value: f32) -> Self {
        if target::has(Target::Sm80) {
            return Self(primitives::single_to_brain(value));
        }
        let bits = value.to_bits();
        Self(if value.is_nan() { bits >> 16 | 0x40 } else { (bits + 0x7FFF + (bits >> 16 & 1)) >> 16 } as u16)
    }

    pub fn to_f32(self) -> f32 {
        f32::from_bits((self.0 as u32) << 16)
    }
}

impl<T: Half> T {
    pub fn from_bits(bits: u16) -> T {
        T(bits)
    }

    pub fn to_bits(self) -> u16 {
        self.0
    }

    pub fn from_f32_const(value: f32) -> T {
        T::from_f32(value)
    }

    /// Rounding to an odd `f32` first keeps the two roundings from adding up.
    pub fn from_f64(value: f64) -> T {
        let near = value as f32;
        let toward_zero = near.to_bits() - ((near as f64).abs() > value.abs()) as u32;
        T::from_f32(f32::from_bits(toward_zero | (near as f64 != value) as u32))
    }

    pub fn to_f64(self) -> f64 {
        self.to_f32() as f64
    }

    pub fn is_nan(self) -> bool {
        self.0 & 0x7FFF > T::INFINITY.0
    }

    pub fn is_infinite(self) -> bool {
        self.0 & 0x7FFF == T::INFINITY.0
    }

    pub fn is_finite(self) -> bool {
        self.0 & 0x7FFF < T::INFINITY.0
    }

    pub fn is_normal(self) -> bool {
        self.is_finite() & (self.0 & T::INFINITY.0 != 0)
    }

    pub fn is_sign_positive(self) -> bool {
        self.0 < 0x8000
    }

    pub fn is_sign_negative(self) -> bool {
        self.0 >= 0x8000
    }

    pub fn signum(self) -> T {
        if self.is_nan() { self } else { T::ONE.copysign(self) }
    }

    pub fn copysign(self, sign: T) -> T {
        T(self.0 & 0x7FFF | sign.0 & 0x8000)
    }

    pub fn max(self, other: T) -> T {
        if self.is_nan() | (other > self) { other } else { self }
    }

    pub fn min(self, other: T) -> T {
        if self.is_nan() | (other < self) { other } else { self }
    }

    pub fn clamp(self, min: T, max: T) -> T {
        assert!(min <= max, "min > max, or either was NaN");
        let raised = if self < min { min } else { self };
        if raised > max { max } else { raised }
    }

    pub fn total_cmp(&self, other: &T) -> Ordering {
        let key = |bits: i16| bits ^ (bits >> 15 & i16::MAX);
        key(self.0 as i16).cmp(&key(other.0 as i16))
    }
}

impl<T: Half> PartialEq for T {
    fn eq(&self, other: &T) -> bool {
        self.to_f32() == other.to_f32()
    }
}

impl<T: Half> PartialOrd for T {
    fn order(&self, other: &T) -> i32 {
        self.to_f32().order(&other.to_f32())
    }

    fn lt(&self, other: &T) -> bool {
        self.to_f32() < other.to_f32()
    }

    fn le(&self, other: &T) -> bool {
        self.to_f32() <= other.to_f32()
    }

    fn gt(&self, other: &T) -> bool {
        self.to_f32() > other.to_f32()
    }

    fn ge(&self, other: &T) -> bool {
        self.to_f32() >= other.to_f32()
    }
}

impl<T: Half, F: Float> From<T> for F {
    fn from(value: T) -> F {
        value.to_f32() as F
    }
}

impl<I: Integer, T: Half> From<I> for T {
    fn from(value: I) -> T {
        T::from_f32(value as f32)
    }
}

impl<T: Half, A> Sum<A> for T {
    fn sum<I: Iterator<Item = A>>(items: I) -> T {
        T::from_f32(items.map(|item| item.to_f32()).sum())
    }
}

impl<T: Half, A> Product<A> for T {
    fn product<I: Iterator<Item = A>>(items: I) -> T {
        T::from_f32(items.map(|item| item.to_f32()).product())
    }
}

impl<T: Half> Neg for T {
    type Output = T;

    fn neg(self) -> T {
        T(self.0 ^ 0x8000)
    }
}

impl<T: Half> Add for T {
    type Output = T;

    fn add(self, other: T) -> T {
        T::from_f32(self.to_f32() + other.to_f32())
    }
}

impl<T: Half> AddAssign for T {
    fn add_assign(&mut self, other: T) {
        *self = *self + other;
    }
}

impl<T: Half> Sub for T {
    type Output = T;

    fn sub(self, other: T) -> T {
        T::from_f32(self.to_f32() - other.to_f32())
    }
}

impl<T: Half> SubAssign for T {
    fn sub_assign(&mut self, other: T) {
        *self = *self - other;
    }
}

impl<T: Half> Mul for T {
    type Output = T;

    fn mul(self, other: T) -> T {
        T::from_f32(self.to_f32() * other.to_f32())
    }
}

impl<T: Half> MulAssign for T {
    fn mul_assign(&mut self, other: T) {
        *self = *self * other;
    }
}

impl<T: Half> Div for T {
    type Output = T;

    fn div(self, other: T) -> T {
        T::from_f32(self.to_f32() / other.to_f32())
    }
}

impl<T: Half> DivAssign for T {
    fn div_assign(&mut self, other: T) {
        *self = *self / other;
    }
}

impl<T: Half> Rem for T {
    type Output = T;

    fn rem(self, other: T) -> T {
        T::from_f32(self.to_f32() % other.to_f32())
    }
}

impl<T: Half> RemAssign for T {
    fn rem_assign(&mut self, other: T) {
        *self = *self % other;
    }
}
