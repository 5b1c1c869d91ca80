//! The methods of integers that say what happens on overflow.

use super::primitives;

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

    pub fn strict_add(self, other: T) -> T {
        self.checked_add(other).expect("`strict_add` has no result that fits")
    }

    pub fn strict_sub(self, other: T) -> T {
        self.checked_sub(other).expect("`strict_sub` has no result that fits")
    }

    pub fn strict_mul(self, other: T) -> T {
        self.checked_mul(other).expect("`strict_mul` has no result that fits")
    }

    pub fn strict_div(self, other: T) -> T {
        self.checked_div(other).expect("`strict_div` has no result that fits")
    }

    pub fn strict_rem(self, other: T) -> T {
        self.checked_rem(other).expect("`strict_rem` has no result that fits")
    }

    pub fn strict_div_euclid(self, other: T) -> T {
        self.checked_div_euclid(other).expect("`strict_div_euclid` has no result that fits")
    }

    pub fn strict_rem_euclid(self, other: T) -> T {
        self.checked_rem_euclid(other).expect("`strict_rem_euclid` has no result that fits")
    }

    pub fn strict_pow(self, other: u32) -> T {
        self.checked_pow(other).expect("`strict_pow` has no result that fits")
    }

    pub fn strict_shl(self, other: u32) -> T {
        self.checked_shl(other).expect("`strict_shl` has no result that fits")
    }

    pub fn strict_shr(self, other: u32) -> T {
        self.checked_shr(other).expect("`strict_shr` has no result that fits")
    }

    pub fn strict_neg(self) -> T {
        self.checked_neg().expect("`strict_neg` has no result that fits")
    }

    pub fn unchecked_shl(self, count: u32) -> T {
        self << count
    }

    pub fn unchecked_shr(self, count: u32) -> T {
        self >> count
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
    pub fn wrapping_abs(self) -> T {
        self.abs()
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

    pub fn strict_abs(self) -> T {
        self.checked_abs().expect("`strict_abs` has no result that fits")
    }

    pub fn strict_add_unsigned(self, other: T::Unsigned) -> T {
        self.checked_add_unsigned(other).expect("`strict_add_unsigned` has no result that fits")
    }

    pub fn strict_sub_unsigned(self, other: T::Unsigned) -> T {
        self.checked_sub_unsigned(other).expect("`strict_sub_unsigned` has no result that fits")
    }

    pub fn unchecked_neg(self) -> T {
        -self
    }
}

impl<T: Unsigned> T {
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

    pub fn strict_add_signed(self, other: T::Signed) -> T {
        self.checked_add_signed(other).expect("`strict_add_signed` has no result that fits")
    }

    pub fn strict_sub_signed(self, other: T::Signed) -> T {
        self.checked_sub_signed(other).expect("`strict_sub_signed` has no result that fits")
    }

    pub fn checked_signed_diff(self, other: T) -> Option<T::Signed> {
        let difference = (self - other) as T::Signed;
        ((difference < 0) == (self < other)).then_some(difference)
    }
}

fn unless_overflow<T>((result, overflows): (T, bool)) -> Option<T> {
    if overflows { None } else { Some(result) }
}

fn saturated<T>((result, overflows): (T, bool), is_too_low: bool) -> T {
    let limit = if is_too_low { T::MIN } else { T::MAX };
    if overflows { limit } else { result }
}
