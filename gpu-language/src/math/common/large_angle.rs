//! Payne and Hanek's reduction: only the bits of `2 / pi` near the argument's exponent affect the angle.

use super::arithmetic::{EXPONENT_MASK, power_of_two};
use super::coefficients::{HALF_PI_BITS, LAST_WINDOW, TWO_OVER_PI_BITS};
use super::format::{BIAS, FRACTION_BITS, Float};
use crate::hardware::multiply_high;

/// `k` modulo 4 and `r` as a sum, where `x = k * pi / 2 + r` and `|x| >= 1`.
pub fn reduce_large(x: Float) -> (i32, Float, Float) {
    let bits = x.abs().to_bits();
    let mantissa = (bits & !EXPONENT_MASK | 1 << FRACTION_BITS) as u64;
    // The table starts with a word of zeros, and a window with the bit that is worth two quarter turns.
    let start = ((bits >> FRACTION_BITS) as u32).wrapping_sub(BIAS as u32 + FRACTION_BITS - 62);
    let word = ((start >> 6) as usize).min(LAST_WINDOW);
    let (first, second, third) = (window(word, start), window(word + 1, start), window(word + 2, start));
    let carried = multiply_high(mantissa, third);
    let low = mantissa.wrapping_mul(second).wrapping_add(carried);
    let high = mantissa.wrapping_mul(first).wrapping_add(multiply_high(mantissa, second));
    let high = high.wrapping_add((low < carried) as u64);
    let k = (high.wrapping_add(1 << 61) >> 62) as i32;

    // The fraction of a quarter turn is signed, and for no float is its upper word all sign.
    let fraction = shift_left(high, low, 2);
    let sign = (fraction as i64 >> 63) as u64;
    let zeros = (fraction ^ sign).leading_zeros();
    let angle = multiply_high(shift_left(fraction ^ sign, low << 2 ^ sign, zeros), HALF_PI_BITS);
    let unit = power_of_two(-63 - zeros as i32).copysign(x);
    // The product makes the angle of an infinity NaN.
    let unit = if sign == 0 { unit } else { -unit } + 0.0 * x;
    let tail = angle & u64::MAX >> (FRACTION_BITS + 1);
    let (head, tail) = ((angle ^ tail) as Float * unit, tail as Float * unit);
    let r = head + tail;
    (if x < 0.0 { -k } else { k }, r, (head - r) + tail)
}

fn window(word: usize, start: u32) -> u64 {
    shift_left(TWO_OVER_PI_BITS[word], TWO_OVER_PI_BITS[word + 1], start)
}

/// The upper word of a 128-bit number, shifted by `count` modulo 64.
fn shift_left(high: u64, low: u64, count: u32) -> u64 {
    high << (count & 63) | low >> 1 >> (!count & 63)
}
