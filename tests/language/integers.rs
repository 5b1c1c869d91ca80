//! The methods of integers, at the edges of each type.

macro_rules! for_each_type {
    ($($module:ident: $int:ident, $signed:ident, $only:ident;)*) => {$(
        mod $module {
            fn edges() -> Vec<[$int; 2]> {
                let small = [0, 1, 2, 3, 7, 10, 64, 100];
                let large = [$int::MAX, $int::MAX - 1, $int::MAX / 2 + 1, $int::MIN, $int::MIN + 1, !0, !6, 0x5A3C_96E1_u64 as $int];
                crate::support::pairs(&[small, large].concat())
            }

            agree!(overflow, edges(), |p: [$int; 2]| -> [$int; 24] {
                let [a, b] = p;
                let or = |result: Option<$int>| result.unwrap_or(77);
                let (exponent, divisor) = (b as u32 % 70, if b == 0 { 1 } else { b });
                [
                    or(a.checked_add(b)), or(a.checked_sub(b)), or(a.checked_mul(b)), or(a.checked_div(b)),
                    or(a.checked_rem(b)), or(a.checked_neg()), or(a.checked_pow(exponent)), or(a.checked_shl(exponent)),
                    or(a.checked_div_euclid(b)), or(a.checked_rem_euclid(b)), a.saturating_add(b), a.saturating_sub(b),
                    a.saturating_mul(b), a.saturating_div(divisor), a.saturating_pow(exponent), a.wrapping_div(divisor),
                    a.wrapping_rem_euclid(divisor), a.wrapping_pow(exponent), a.midpoint(b), a.abs_diff(b) as $int,
                    a.unbounded_shl(exponent), a.unbounded_shr(exponent), or($int::try_from(b as i16).ok()),
                    u8::try_from(a).is_ok() as $int,
                ]
            });

            agree!(bits, edges(), |p: [$int; 2]| -> [u64; 18] {
                let [a, b] = p;
                [
                    a.count_ones().into(), a.leading_zeros().into(), a.trailing_zeros().into(), a.leading_ones().into(),
                    a.reverse_bits() as u64, a.swap_bytes() as u64, a.rotate_left(b as u32) as u64,
                    a.rotate_right(b as u32) as u64, $int::from_be_bytes(a.to_le_bytes()) as u64,
                    a.checked_ilog2().unwrap_or(99).into(), a.checked_ilog(b).unwrap_or(99).into(),
                    a.max(0).isqrt() as u64, (a / 7) as u64, (a % 10) as u64, (a / 16) as u64, ((a as u8 as u32 * 12 + 7) / 6).into(), (a.wrapping_mul(12).wrapping_add(7) % 6) as u64, a.clamp(3, 90) as u64,
                ]
            });

            agree!(outermost_ones, edges(), |p: [$int; 2]| -> [$int; 4] {
                let bits = p[0] ^ p[1];
                let or = |place: Option<u32>| place.unwrap_or(77) as $int;
                [or(bits.highest_one()), or(bits.lowest_one()), bits.isolate_highest_one(), bits.isolate_lowest_one()]
            });

            agree!(widening, edges(), |p: [$int; 2]| -> [u64; 4] {
                let [a, b] = p;
                let (signed, unsigned) = ((a as i64) << 13, (a as u64) << 13);
                [(signed | b as u8 as i64) as u64, unsigned | b as u8 as u64, (a as i64).wrapping_mul(8).wrapping_add(b as i64) as u64, (a as i64 >> 5) as u64]
            });

            $only!($int, $signed);
        }
    )*};
}

macro_rules! signed_only {
    ($int:ident, $signed:ident) => {
        agree!(signs, edges(), |p: [$int; 2]| -> [$int; 9] {
            let (a, b) = (p[0], p[1].cast_unsigned());
            [
                a.wrapping_abs(),
                a.saturating_abs(),
                a.saturating_neg(),
                a.signum(),
                a.unsigned_abs() as $int,
                a.saturating_add_unsigned(b),
                a.saturating_sub_unsigned(b),
                a.checked_add_unsigned(b).unwrap_or(77),
                a / -3,
            ]
        });
    };
}

macro_rules! unsigned_only {
    ($int:ident, $signed:ident) => {
        agree!(multiples, edges(), |p: [$int; 2]| -> [$int; 13] {
            let [a, b] = p;
            let (low, high) = a.carrying_mul(b, a);
            [
                a.div_ceil(b.max(1)),
                a.checked_next_multiple_of(b).unwrap_or(77),
                a.is_multiple_of(b).into(),
                a.checked_signed_diff(b).unwrap_or(77) as $int,
                (a / 2).strict_add(b / 2),
                a.bit_width() as $int,
                a.is_power_of_two().into(),
                a.checked_next_power_of_two().unwrap_or(77),
                a.saturating_add_signed(b as $signed),
                a.saturating_sub_signed(b as $signed),
                a.carrying_add(b, true).1.into(),
                low,
                high,
            ]
        });
    };
}

for_each_type! {
    of_u8: u8, i8, unsigned_only;
    of_i8: i8, i8, signed_only;
    of_u16: u16, i16, unsigned_only;
    of_i16: i16, i16, signed_only;
    of_u32: u32, i32, unsigned_only;
    of_i32: i32, i32, signed_only;
    of_usize: usize, isize, unsigned_only;
    of_i64: i64, i64, signed_only;
}
