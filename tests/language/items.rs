//! `#[device]` items, traits and generics.

use gpu_runtime::prelude::*;
use gpu_toolkit::sample::{self, Larger, Vector, combine_rows};

use crate::support::on_each_device;

mod helpers {
    use gpu_runtime::prelude::*;

    #[device]
    const SCALE: i32 = 3;

    #[device]
    fn private(x: i32) -> i32 {
        x * SCALE
    }

    #[device]
    pub fn line(x: i32) -> i32 {
        private(x) + later(x)
    }

    #[device]
    fn later(x: i32) -> i32 {
        private(x) % 2
    }
}
use helpers::line as renamed;
use helpers::*;

#[device]
mod measures {
    pub trait Measure: Copy {
        const UNIT: i32;
        type Raw: Into<i32>;

        fn raw(self) -> Self::Raw;

        fn size(self) -> i32 {
            self.raw().into() * Self::UNIT
        }
    }

    impl Measure for u8 {
        const UNIT: i32 = 2;
        type Raw = u8;

        fn raw(self) -> u8 {
            self
        }
    }

    impl<T: Measure, const N: usize> Measure for [T; N] {
        const UNIT: i32 = N as i32;
        type Raw = i32;

        fn raw(self) -> i32 {
            self.into_iter().map(T::size).sum()
        }
    }

    pub struct Ring<T, const N: usize>(pub [T; N]);

    impl<T, const N: usize> std::ops::Index<isize> for Ring<T, N> {
        type Output = T;

        fn index(&self, index: isize) -> &T {
            &self.0[index.rem_euclid(N as isize) as usize]
        }
    }

    impl<T, const N: usize> std::ops::IndexMut<isize> for Ring<T, N> {
        fn index_mut(&mut self, index: isize) -> &mut T {
            &mut self.0[index.rem_euclid(N as isize) as usize]
        }
    }
}
use measures::{Measure, Ring};

agree!(helpers_travel_through_renames_and_globs, 0..4, |x: i32| -> [i32; 3] {
    [renamed(x), line(x + 1), helpers::line(x + 2)]
});

agree!(traits_with_associated_items, 0..5u8, |x: u8| -> [i32; 3] {
    let mut ring = Ring([1, 2, 3]);
    ring[-(x as isize)] += 10;
    [Measure::size(x), [[x, 1], [2, x]].size(), ring[4]]
});

agree!(types_and_operators_from_another_crate, [0.0, 1.5, -2.0], |x: f32| -> [f32; 3] {
    let mut v = Vector::new(x, 2.0) * 3.0 + -Vector::ONES;
    v += 0.5 * v;
    [v.x, v.y, sample::length(v)]
});

#[kernel(for T in [f32, i64], for N in [1, 3])]
fn powers<T: Copy + std::ops::Mul<Output = T>, const N: usize>(x: &[T], out: &mut [T]) {
    for i in grid(out.len()) {
        out[i] = (1..N).fold(x[i], |power, _| power * x[i]);
    }
}

instantiate!(powers::<u8, 2>);

#[test]
fn listed_instances_are_compiled() {
    on_each_device(|device| {
        let (mut floats, mut integers) = (device.zeros(1)?, device.zeros(1)?);
        powers::<f32, 3>(device, &device.upload(&[1.5])?, &mut floats)?;
        powers::<i64, 1>(device, &device.upload(&[-4])?, &mut integers)?;
        assert_eq!((floats.to_vec()?, integers.to_vec()?), (vec![3.375], vec![-4]));
        Ok(())
    });
    assert_ne!(powers::<f32, 3>::PTX, powers::<u8, 2>::PTX);
}

#[device]
mod ours {
    pub struct Gcd;

    impl gpu_toolkit::sample::Combine<u32> for Gcd {
        fn combine(mut a: u32, mut b: u32) -> u32 {
            while b != 0 {
                (a, b) = (b, a % b);
            }
            a
        }
    }
}

instantiate!(divisors = combine_rows::<u32, ours::Gcd>);

#[test]
fn another_crates_kernel_is_instantiated_with_our_types() {
    on_each_device(|device| {
        let (rows, mut out) = (device.upload(&[[12, 18, 30], [7, 14, 5]])?, device.zeros(2)?);
        divisors(device, &rows, &mut out)?;
        assert_eq!(out.to_vec()?, [6, 1]);
        combine_rows::<u32, Larger>(device, &rows, &mut out)?;
        assert_eq!(out.to_vec()?, [30, 14]);
        Ok(())
    });
}

#[test]
fn names_need_not_be_ascii() {
    #[kernel]
    fn größe(ausgabe: &mut [u32]) {
        for stück in grid(ausgabe.len()) {
            ausgabe[stück] = 7;
        }
    }

    on_each_device(|device| {
        let mut out = device.zeros(2)?;
        größe(device, &mut out)?;
        assert_eq!(out.to_vec()?, [7, 7]);
        Ok(())
    });
}

#[test]
fn a_kernel_without_native_code_runs_and_fails_as_any_other() {
    #[kernel(simulated_on_cpu)]
    fn reverse(x: &[u32], out: &mut [u32]) {
        for i in grid(out.len()) {
            out[i] = x[out.len() - 1 - i];
        }
    }

    on_each_device(|device| {
        let (x, mut out) = (device.upload(&[1, 2, 3])?, device.zeros(3)?);
        reverse(device, &x, &mut out)?;
        assert_eq!(out.to_vec()?, [3, 2, 1]);
        reverse(device, x.slice(..2), &mut out)?;
        assert!(crate::support::failure(device).contains("items.rs"));
        Ok(())
    });
}
