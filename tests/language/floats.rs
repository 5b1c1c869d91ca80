//! Floats: the same bits everywhere.

use std::f32::consts::PI;

use gpu_runtime::prelude::*;

use crate::support::{on_each_device, pairs};

macro_rules! for_each_type {
    ($($module:ident: $float:ident),*) => {$(
        mod $module {
            fn edges() -> Vec<[$float; 2]> {
                let odd = [$float::NAN, $float::INFINITY, $float::NEG_INFINITY, $float::MAX, $float::MIN_POSITIVE / 8.0];
                let plain = [0.0, -0.0, 0.5, -1.5, 2.5, 3.0, 300.0, -7.25e9, (0.5 as $float).next_down(), 1e19];
                crate::support::pairs(&[&odd[..], &plain].concat())
            }

            agree!(exact_methods, edges(), |p: [$float; 2]| -> [$float; 24] {
                let [a, b] = p;
                [
                    a + b, a * b - a, a / b, a % b, a.sqrt(), a.mul_add(b, a), a.floor(), a.ceil(), a.round(), a.round_ties_even(),
                    a.fract(), a.signum(), a.min(b) + 0.0, a.max(b) + 0.0, a.clamp(-1.0, 2.0), a.rem_euclid(b), a.div_euclid(b),
                    a.next_up(), a.next_down(), a.to_degrees(), a.to_radians(), a.recip(), a.midpoint(b), a * std::$float::consts::PI,
                ]
            });

            // Any order of evaluation is exact on these.
            agree!(algebraic, crate::support::pairs(&[-8.0, 0.5, 2.0, 16.0]), |p: [$float; 2]| -> [$float; 5] {
                let [a, b] = p;
                [a.algebraic_add(b), a.algebraic_sub(b), a.algebraic_mul(b), a.algebraic_div(b), (a + 0.25).algebraic_rem(b)]
            });

            agree!(tests_and_casts, edges(), |p: [$float; 2]| -> [i64; 16] {
                let [a, b] = p;
                [
                    (a != b) as i64, (a <= b) as i64, (a > b) as i64, a.total_cmp(&b) as i64, a.is_normal() as i64,
                    a.is_subnormal() as i64, a.is_finite() as i64, a.is_sign_negative() as i64, a as u8 as i64, a as i8 as i64,
                    a as u16 as i64, a as i32 as i64, a as u32 as i64, a as u64 as i64, a as i64, (a as i64 as $float == b) as i64,
                ]
            });
        }
    )*};
}
for_each_type!(of_f32: f32, of_f64: f64);

macro_rules! for_each_half {
    ($($name:ident: $half:ident),*) => {$(
        agree!($name, pairs(&[0.0, -0.0, 1.0, 3.0, -0.333, 1e-6, 65000.0, 3e38, f32::NAN]), |p: [f32; 2]| -> [$half; 13] {
            let [a, b] = p.map($half::from_f32);
            let mut c = a;
            c *= b;
            c += [a, b].iter().map(|x| x * x).sum::<$half>();
            let flags = (a < b) as u8 + 2 * (a == b) as u8 + 4 * a.is_finite() as u8;
            [a, a + b, a - b, c + a, a / b, -a, a.max(b), a.min(b), a.signum(), [a, b, b].iter().sum(), flags.into(), $half::MAX, $half::EPSILON]
        });
    )*};
}
for_each_half!(f16_rounds_at_each_step: f16, bf16_rounds_at_each_step: bf16);

agree!(imported_constants_take_their_type_from_their_use, [0.25, 3.0], |x: f32| -> f32 { (2.0 * PI * x).floor() + PI });

#[test]
fn scalars_are_the_same_as_constants_and_as_loaded_values() {
    #[device]
    fn results(nan: f32, n: u32, big: f32) -> [u64; 7] {
        let bytes = [-1.0, 300.0, nan].map(|x| (x * (big / big)) as u8 as u64);
        [(nan != nan) as u64, bytes[0], bytes[1], bytes[2], nan as u64, (5u32 << n) as u64, (big % 3.0) as u64]
    }

    #[kernel]
    fn both(nan: f32, n: u32, big: f32, out: &mut [[u64; 7]]) {
        for i in grid(2) {
            out[i] = if i == 0 { results(f32::NAN, 33, 1e10) } else { results(nan, n, big) };
        }
    }

    on_each_device(|device| {
        let mut out = device.zeros(2)?;
        both(device, f32::NAN, 33, 1e10, &mut out)?;
        assert_eq!(out.to_vec()?, [[1, 0, 255, 0, 0, 10, 1]; 2]);
        Ok(())
    });
}

#[test]
fn products_are_contracted_only_on_request() {
    #[kernel]
    fn residual(a: f32, square: f32, out: &mut [[f32; 2]]) {
        for i in grid(out.len()) {
            out[i] = [a * a - square, a.mul_add(a, -square)];
        }
    }

    let a = 1.0 + 2f32.powi(-12);
    on_each_device(|device| {
        let mut out = device.zeros(1)?;
        residual(device, a, a * a, &mut out)?;
        assert_eq!(out.to_vec()?, [[0.0, 2f32.powi(-24)]]);
        Ok(())
    });
}

#[test]
fn fast_math_stays_close() {
    #[kernel(fast_math)]
    fn quick(x: &[f32], out: &mut [f32]) {
        for i in grid(out.len()) {
            out[i] = (x[i].exp() + x[i].ln() + x[i].sin()) / x[i].sqrt() + x[i].powi(3);
        }
    }

    assert!(quick::PTX.contains("sin.approx") && !quick::PTX.contains("div.rn"));
    let x = [0.5f32, 1.0, 2.5];
    on_each_device(|device| {
        let mut out = device.zeros(3)?;
        quick(device, &device.upload(&x)?, &mut out)?;
        for (x, found) in x.into_iter().zip(out.to_vec()?) {
            assert!((found - ((x.exp() + x.ln() + x.sin()) / x.sqrt() + x.powi(3))).abs() < 1e-4);
        }
        Ok(())
    });
}

/// A double's root rounds to the right single. A GPU tries every `f32`.
#[test]
fn square_roots_are_rounded_correctly() {
    #[kernel]
    fn count_wrong_roots(count: usize, step: u32, wrong: &[Atomic<u32>]) {
        for i in grid(count) {
            let x = f32::from_bits((i as u32).wrapping_mul(step));
            let (found, expected) = (x.sqrt(), f64::from(x).sqrt() as f32);
            if found.to_bits() != expected.to_bits() && !(found.is_nan() && expected.is_nan()) {
                wrong[0].fetch_add(1);
            }
        }
    }
    on_each_device(|device| {
        let is_gpu = matches!(device.kind(), gpu_runtime::DeviceKind::Cuda(_));
        let ((count, step), mut wrong) = (if is_gpu { (1 << 32, 1) } else { (1 << 15, 131_101) }, device.zeros(1)?);
        count_wrong_roots(device, count, step, &mut wrong)?;
        assert_eq!(wrong.to_vec()?, [0]);
        Ok(())
    });
}
