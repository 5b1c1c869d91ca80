//! The methods of integers and of `bool`. Whatever panics only in a debug build wraps.

use super::primitives;

impl bool {
    pub fn then<T>(self, value: impl FnOnce() -> T) -> Option<T> {
        if self { Some(value()) } else { None }
    }

    pub fn then_some<T>(self, value: T) -> Option<T> {
        if self { Some(value) } else { None }
    }

    pub fn ok_or<E>(self, error: E) -> Result<(), E> {
        self.then_some(()).ok_or(error)
    }

    pub fn ok_or_else<E>(self, error: impl FnOnce() -> E) -> Result<(), E> {
        self.then_some(()).ok_or_else(error)
    }
}

impl<T: Integer> T {
    pub fn pow(self, exponent: u32) -> T {
        self.overflowing_pow(exponent).0
    }

    pub fn div_euclid(self, divisor: T) -> T {
        let quotient = self / divisor;
        if self % divisor >= 0 {
            quotient
        } else if divisor > 0 {
            quotient - 1
        } else {
            quotient + 1
        }
    }

    pub fn rem_euclid(self, divisor: T) -> T {
        let remainder = self % divisor;
        if remainder >= 0 {
            remainder
        } else if divisor > 0 {
            remainder + divisor
        } else {
            remainder - divisor
        }
    }

    pub fn min(self, other: T) -> T {
        primitives::minimum(self, other)
    }

    pub fn max(self, other: T) -> T {
        primitives::maximum(self, other)
    }

    pub fn clamp(self, min: T, max: T) -> T {
        assert!(min <= max, "min > max");
        self.max(min).min(max)
    }

    pub fn abs_diff(self, other: T) -> T::Unsigned {
        (self.max(other) - self.min(other)) as T::Unsigned
    }

    pub fn midpoint(self, other: T) -> T {
        let floor = (self & other) + ((self ^ other) >> 1);
        if floor < 0 { floor + ((self ^ other) & 1) } else { floor }
    }

    pub fn count_ones(self) -> u32 {
        if T::BITS <= 32 { primitives::count_ones(self.word()) } else { primitives::count_ones(self as u64) }
    }

    pub fn count_zeros(self) -> u32 {
        (!self).count_ones()
    }

    pub fn leading_zeros(self) -> u32 {
        if T::BITS <= 32 {
            primitives::leading_zeros(self.word()) - (32 - T::BITS)
        } else {
            primitives::leading_zeros(self as u64)
        }
    }

    pub fn trailing_zeros(self) -> u32 {
        self.reverse_bits().leading_zeros()
    }

    pub fn leading_ones(self) -> u32 {
        (!self).leading_zeros()
    }

    pub fn trailing_ones(self) -> u32 {
        (!self).trailing_zeros()
    }

    pub fn highest_one(self) -> Option<u32> {
        (self != 0).then_some(T::BITS - 1 - self.leading_zeros())
    }

    pub fn lowest_one(self) -> Option<u32> {
        (self != 0).then_some(self.trailing_zeros())
    }

    pub fn isolate_highest_one(self) -> T {
        self & T::rotate_right(1, self.leading_zeros() + 1)
    }

    pub fn isolate_lowest_one(self) -> T {
        self & (0 - self)
    }

    pub fn reverse_bits(self) -> T {
        if T::BITS <= 32 {
            (primitives::reverse_bits(self as u32) >> (32 - T::BITS)) as T
        } else {
            primitives::reverse_bits(self as u64) as T
        }
    }

    pub fn rotate_left(self, count: u32) -> T {
        let count = count & (T::BITS - 1);
        if T::BITS == 64 {
            primitives::rotate_left(self as u64, count) as T
        } else if T::BITS == 32 {
            primitives::rotate_left(self as u32, count) as T
        } else {
            (self.word() << count | self.word() >> (T::BITS - count)) as T
        }
    }

    pub fn rotate_right(self, count: u32) -> T {
        self.rotate_left(0 - count)
    }

    pub fn swap_bytes(self) -> T {
        let mut swapped = self;
        if T::BITS > 8 {
            swapped = swapped.swap_halves(8, 0x00FF_00FF_00FF_00FF);
        }
        if T::BITS > 32 {
            swapped = swapped.swap_halves(16, 0x0000_FFFF_0000_FFFF);
        }
        if T::BITS > 16 { swapped.rotate_left(T::BITS / 2) } else { swapped }
    }

    pub fn to_le(self) -> T {
        self
    }

    pub fn from_le(value: T) -> T {
        value
    }

    pub fn to_be(self) -> T {
        self.swap_bytes()
    }

    pub fn from_be(value: T) -> T {
        value.swap_bytes()
    }

    pub fn to_le_bytes(self) -> T::Bytes {
        super::array::from_fn(|index| (self >> (8 * index)) as u8)
    }

    pub fn from_le_bytes(bytes: T::Bytes) -> T {
        let mut value: T = 0;
        for index in 0..T::BITS as usize / 8 {
            value |= (bytes[index] as T) << (8 * index);
        }
        value
    }

    pub fn to_ne_bytes(self) -> T::Bytes {
        self.to_le_bytes()
    }

    pub fn from_ne_bytes(bytes: T::Bytes) -> T {
        T::from_le_bytes(bytes)
    }

    pub fn to_be_bytes(self) -> T::Bytes {
        self.swap_bytes().to_le_bytes()
    }

    pub fn from_be_bytes(bytes: T::Bytes) -> T {
        T::from_le_bytes(bytes).swap_bytes()
    }

    pub fn ilog2(self) -> u32 {
        self.checked_ilog2().expect("argument of integer logarithm must be positive")
    }

    pub fn ilog10(self) -> u32 {
        self.ilog(10)
    }

    pub fn ilog(self, base: T) -> u32 {
        self.checked_ilog(base).expect("argument of integer logarithm must be positive, and its base at least 2")
    }

    pub fn checked_ilog2(self) -> Option<u32> {
        (self > 0).then_some(T::BITS - 1 - self.leading_zeros())
    }

    pub fn checked_ilog10(self) -> Option<u32> {
        self.checked_ilog(10)
    }

    pub fn checked_ilog(self, base: T) -> Option<u32> {
        if (self <= 0) | (base < 2) {
            return None;
        }
        let (mut rest, mut logarithm) = (self, 0);
        while rest >= base {
            (rest, logarithm) = (rest / base, logarithm + 1);
        }
        Some(logarithm)
    }

    pub fn isqrt(self) -> T {
        assert!(self >= 0, "argument of integer square root cannot be negative");
        // Rounding to `f64` can carry a number up to the next square.
        let root = ((self as f64).sqrt() as u64).min(u32::MAX as u64);
        (root - (root * root > self as u64) as u64) as T
    }

    fn word(self) -> u32 {
        self as u32 & u32::MAX >> (32 - T::BITS)
    }

    fn swap_halves(self, width: u32, lower: u64) -> T {
        (self & lower as T) << width | self >> width & lower as T
    }
}

impl<T: Signed> T {
    pub fn abs(self) -> T {
        self.max(-self)
    }

    pub fn unsigned_abs(self) -> T::Unsigned {
        self.abs() as T::Unsigned
    }

    pub fn signum(self) -> T {
        self.max(-1).min(1)
    }

    pub fn is_positive(self) -> bool {
        self > 0
    }

    pub fn is_negative(self) -> bool {
        self < 0
    }

    pub fn checked_isqrt(self) -> Option<T> {
        if self < 0 { None } else { Some(self.isqrt()) }
    }

    pub fn cast_unsigned(self) -> T::Unsigned {
        self as T::Unsigned
    }
}

impl<T: Unsigned> T {
    pub fn bit_width(self) -> u32 {
        T::BITS - self.leading_zeros()
    }

    pub fn div_ceil(self, divisor: T) -> T {
        self / divisor + (self % divisor != 0) as T
    }

    pub fn next_multiple_of(self, step: T) -> T {
        self.div_ceil(step) * step
    }

    pub fn checked_next_multiple_of(self, step: T) -> Option<T> {
        if step == 0 { None } else { self.div_ceil(step).checked_mul(step) }
    }

    pub fn is_multiple_of(self, step: T) -> bool {
        if step == 0 { self == 0 } else { self % step == 0 }
    }

    pub fn is_power_of_two(self) -> bool {
        (self != 0) & (self & (self - 1) == 0)
    }

    pub fn next_power_of_two(self) -> T {
        if self <= 1 { 1 } else { (T::MAX >> (self - 1).leading_zeros()) + 1 }
    }

    pub fn checked_next_power_of_two(self) -> Option<T> {
        let power = self.next_power_of_two();
        (power != 0).then_some(power)
    }

    pub fn cast_signed(self) -> T::Signed {
        self as T::Signed
    }
}
