//! The methods of integers and of `bool`. Whatever panics only in a debug build wraps.

use super::primitives;

impl bool {
    pub fn then<T>(self, value: impl FnOnce() -> T) -> Option<T> {
        if self { Some(value()) } else { None }
    }

    pub fn then_some<T>(self, value: T) -> Option<T> {
        if self { Some(value) } else { None }
    }
}

impl<T: Integer> T {
    pub fn wrapping_add(self, other: T) -> T {
        self + other
    }

    pub fn unchecked_add(self, other: T) -> T {
        self + other
    }

    pub fn wrapping_sub(self, other: T) -> T {
        self - other
    }

    pub fn unchecked_sub(self, other: T) -> T {
        self - other
    }

    pub fn wrapping_mul(self, other: T) -> T {
        self * other
    }

    pub fn unchecked_mul(self, other: T) -> T {
        self * other
    }

    pub fn overflowing_add(self, other: T) -> (T, bool) {
        (self + other, (self + other < self) != (other < 0))
    }

    pub fn overflowing_sub(self, other: T) -> (T, bool) {
        (self - other, if T::MIN == 0 { self < other } else { (self - other > self) != (other < 0) })
    }

    pub fn overflowing_mul(self, other: T) -> (T, bool) {
        let low = self * other;
        let sign: T = if low < 0 { !0 } else { 0 };
        (
            low,
            if T::BITS <= 32 {
                self as i64 * other as i64 != low as i64
            } else {
                primitives::upper_product(self, other) != sign
            },
        )
    }

    pub fn overflowing_neg(self) -> (T, bool) {
        (0 - self, if T::MIN == 0 { self != 0 } else { self == T::MIN })
    }

    pub fn overflowing_pow(self, exponent: u32) -> (T, bool) {
        let (mut power, mut base, mut rest, mut overflows): (T, T, u32, bool) = (1, self, exponent, false);
        while rest > 0 {
            if rest & 1 == 1 {
                let product = power.overflowing_mul(base);
                (power, overflows) = (product.0, overflows | product.1);
            }
            rest >>= 1;
            let square = base.overflowing_mul(base);
            (base, overflows) = (square.0, overflows | square.1 & (rest > 0));
        }
        (power, overflows)
    }

    pub fn wrapping_shl(self, count: u32) -> T {
        self << count
    }

    pub fn overflowing_shl(self, count: u32) -> (T, bool) {
        (self << count, count >= T::BITS)
    }

    pub fn checked_shl(self, count: u32) -> Option<T> {
        unless_overflow(self.overflowing_shl(count))
    }

    pub fn wrapping_shr(self, count: u32) -> T {
        self >> count
    }

    pub fn overflowing_shr(self, count: u32) -> (T, bool) {
        (self >> count, count >= T::BITS)
    }

    pub fn checked_shr(self, count: u32) -> Option<T> {
        unless_overflow(self.overflowing_shr(count))
    }

    pub fn unbounded_shl(self, count: u32) -> T {
        if count < T::BITS { self << count } else { 0 }
    }

    pub fn unbounded_shr(self, count: u32) -> T {
        if count < T::BITS { self >> count } else { self >> (T::BITS - 1) >> 1 }
    }

    pub fn checked_add(self, other: T) -> Option<T> {
        unless_overflow(self.overflowing_add(other))
    }

    pub fn checked_sub(self, other: T) -> Option<T> {
        unless_overflow(self.overflowing_sub(other))
    }

    pub fn checked_mul(self, other: T) -> Option<T> {
        unless_overflow(self.overflowing_mul(other))
    }

    pub fn checked_neg(self) -> Option<T> {
        unless_overflow(self.overflowing_neg())
    }

    pub fn wrapping_neg(self) -> T {
        0 - self
    }

    pub fn checked_pow(self, exponent: u32) -> Option<T> {
        unless_overflow(self.overflowing_pow(exponent))
    }

    pub fn pow(self, exponent: u32) -> T {
        self.overflowing_pow(exponent).0
    }

    pub fn wrapping_pow(self, exponent: u32) -> T {
        self.pow(exponent)
    }

    pub fn saturating_add(self, other: T) -> T {
        saturated(self.overflowing_add(other), other < 0)
    }

    pub fn saturating_sub(self, other: T) -> T {
        saturated(self.overflowing_sub(other), other >= 0)
    }

    pub fn saturating_mul(self, other: T) -> T {
        saturated(self.overflowing_mul(other), (self < 0) != (other < 0))
    }

    pub fn saturating_div(self, divisor: T) -> T {
        saturated(self.overflowing_div(divisor), false)
    }

    pub fn saturating_pow(self, exponent: u32) -> T {
        saturated(self.overflowing_pow(exponent), (self < 0) & (exponent & 1 == 1))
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

    pub fn wrapping_div(self, divisor: T) -> T {
        self / self.tame(divisor)
    }

    pub fn overflowing_div(self, divisor: T) -> (T, bool) {
        (self.wrapping_div(divisor), self.overflows_by(divisor))
    }

    pub fn checked_div(self, divisor: T) -> Option<T> {
        if (divisor == 0) | self.overflows_by(divisor) { None } else { Some(self / divisor) }
    }

    pub fn wrapping_rem(self, divisor: T) -> T {
        self % self.tame(divisor)
    }

    pub fn overflowing_rem(self, divisor: T) -> (T, bool) {
        (self.wrapping_rem(divisor), self.overflows_by(divisor))
    }

    pub fn checked_rem(self, divisor: T) -> Option<T> {
        if (divisor == 0) | self.overflows_by(divisor) { None } else { Some(self % divisor) }
    }

    pub fn wrapping_div_euclid(self, divisor: T) -> T {
        self.div_euclid(self.tame(divisor))
    }

    pub fn overflowing_div_euclid(self, divisor: T) -> (T, bool) {
        (self.wrapping_div_euclid(divisor), self.overflows_by(divisor))
    }

    pub fn checked_div_euclid(self, divisor: T) -> Option<T> {
        if (divisor == 0) | self.overflows_by(divisor) { None } else { Some(self.div_euclid(divisor)) }
    }

    pub fn wrapping_rem_euclid(self, divisor: T) -> T {
        self.rem_euclid(self.tame(divisor))
    }

    pub fn overflowing_rem_euclid(self, divisor: T) -> (T, bool) {
        (self.wrapping_rem_euclid(divisor), self.overflows_by(divisor))
    }

    pub fn checked_rem_euclid(self, divisor: T) -> Option<T> {
        if (divisor == 0) | self.overflows_by(divisor) { None } else { Some(self.rem_euclid(divisor)) }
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

    fn overflows_by(self, divisor: T) -> bool {
        T::MIN != 0 && (self == T::MIN) & (divisor == !0)
    }

    /// A divisor that gives what the division would wrap to.
    fn tame(self, divisor: T) -> T {
        if self.overflows_by(divisor) { 1 } else { divisor }
    }
}

impl<T: Signed> T {
    pub fn abs(self) -> T {
        self.max(-self)
    }

    pub fn wrapping_abs(self) -> T {
        self.abs()
    }

    pub fn unsigned_abs(self) -> T::Unsigned {
        self.abs() as T::Unsigned
    }

    pub fn overflowing_abs(self) -> (T, bool) {
        (self.abs(), self == T::MIN)
    }

    pub fn checked_abs(self) -> Option<T> {
        unless_overflow(self.overflowing_abs())
    }

    pub fn saturating_abs(self) -> T {
        saturated(self.overflowing_abs(), false)
    }

    pub fn saturating_neg(self) -> T {
        saturated(self.overflowing_neg(), false)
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

    pub fn overflowing_add_unsigned(self, other: T::Unsigned) -> (T, bool) {
        let result = self + other as T;
        (result, result < self)
    }

    pub fn wrapping_add_unsigned(self, other: T::Unsigned) -> T {
        self + other as T
    }

    pub fn checked_add_unsigned(self, other: T::Unsigned) -> Option<T> {
        unless_overflow(self.overflowing_add_unsigned(other))
    }

    pub fn saturating_add_unsigned(self, other: T::Unsigned) -> T {
        saturated(self.overflowing_add_unsigned(other), false)
    }

    pub fn overflowing_sub_unsigned(self, other: T::Unsigned) -> (T, bool) {
        let result = self - other as T;
        (result, result > self)
    }

    pub fn wrapping_sub_unsigned(self, other: T::Unsigned) -> T {
        self - other as T
    }

    pub fn checked_sub_unsigned(self, other: T::Unsigned) -> Option<T> {
        unless_overflow(self.overflowing_sub_unsigned(other))
    }

    pub fn saturating_sub_unsigned(self, other: T::Unsigned) -> T {
        saturated(self.overflowing_sub_unsigned(other), true)
    }
}

impl<T: Unsigned> T {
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

    pub fn overflowing_add_signed(self, other: T::Signed) -> (T, bool) {
        let result = self + other as T;
        (result, (result < self) != (other < 0))
    }

    pub fn wrapping_add_signed(self, other: T::Signed) -> T {
        self + other as T
    }

    pub fn checked_add_signed(self, other: T::Signed) -> Option<T> {
        unless_overflow(self.overflowing_add_signed(other))
    }

    pub fn saturating_add_signed(self, other: T::Signed) -> T {
        saturated(self.overflowing_add_signed(other), other < 0)
    }

    pub fn overflowing_sub_signed(self, other: T::Signed) -> (T, bool) {
        let result = self - other as T;
        (result, (result > self) != (other < 0))
    }

    pub fn wrapping_sub_signed(self, other: T::Signed) -> T {
        self - other as T
    }

    pub fn checked_sub_signed(self, other: T::Signed) -> Option<T> {
        unless_overflow(self.overflowing_sub_signed(other))
    }

    pub fn saturating_sub_signed(self, other: T::Signed) -> T {
        saturated(self.overflowing_sub_signed(other), other > 0)
    }

    pub fn carrying_add(self, other: T, carry: bool) -> (T, bool) {
        let (partial, first) = self.overflowing_add(other);
        let (result, second) = partial.overflowing_add(carry as T);
        (result, first | second)
    }

    pub fn borrowing_sub(self, other: T, borrow: bool) -> (T, bool) {
        let (partial, first) = self.overflowing_sub(other);
        let (result, second) = partial.overflowing_sub(borrow as T);
        (result, first | second)
    }

    pub fn carrying_mul(self, other: T, carry: T) -> (T, T) {
        self.carrying_mul_add(other, carry, 0)
    }

    pub fn carrying_mul_add(self, other: T, carry: T, addend: T) -> (T, T) {
        let high = if T::BITS < 32 {
            ((self as u32 * other as u32) >> T::BITS) as T
        } else {
            primitives::upper_product(self, other)
        };
        let (partial, first) = (self * other).overflowing_add(carry);
        let (low, second) = partial.overflowing_add(addend);
        (low, high + first as T + second as T)
    }
}

fn unless_overflow<T>((result, overflows): (T, bool)) -> Option<T> {
    if overflows { None } else { Some(result) }
}

fn saturated<T>((result, overflows): (T, bool), is_too_low: bool) -> T {
    let limit = if is_too_low { T::MIN } else { T::MAX };
    if overflows { limit } else { result }
}
