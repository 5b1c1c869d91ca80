//! Types, operators and functions from outside the library, and its functions as graph nodes.

use gpu_kernels::*;
use gpu_runtime::prelude::*;
use ours::{Affine, Compose, Gcd, LastDigit, MultipleOf};

use crate::support::*;

#[device]
mod ours {
    use gpu_kernels::{Function, Operator};
    use gpu_runtime::prelude::*;

    /// `x -> factor * x + addend`, made by `steps` maps.
    #[derive(Clone, Copy, Debug, Pod, Zeroable)]
    #[bytemuck(crate = "gpu_runtime::bytemuck")]
    #[repr(C)]
    pub struct Affine {
        pub factor: u32,
        pub addend: u32,
        pub steps: u32,
    }

    pub struct Compose;

    impl Operator<Affine> for Compose {
        const IDENTITY: Affine = Affine { factor: 1, addend: 0, steps: 0 };

        fn combine(first: Affine, second: Affine) -> Affine {
            let addend = first.addend.wrapping_mul(second.factor).wrapping_add(second.addend);
            Affine { factor: first.factor.wrapping_mul(second.factor), addend, steps: first.steps + second.steps }
        }
    }

    pub struct Gcd;

    impl Operator<u16> for Gcd {
        const IDENTITY: u16 = 0;

        fn combine(mut a: u16, mut b: u16) -> u16 {
            while b != 0 {
                (a, b) = (b, a % b);
            }
            a
        }
    }

    #[derive(Clone, Copy, Pod, Zeroable)]
    #[bytemuck(crate = "gpu_runtime::bytemuck")]
    #[repr(C)]
    pub struct MultipleOf {
        pub divisor: u32,
    }

    impl Function<Affine> for MultipleOf {
        type Output = bool;

        fn call(self, element: Affine) -> bool {
            element.addend.is_multiple_of(self.divisor)
        }
    }

    #[derive(Clone, Copy, Pod, Zeroable)]
    #[bytemuck(crate = "gpu_runtime::bytemuck")]
    #[repr(C)]
    pub struct LastDigit {
        pub base: u32,
    }

    impl Function<Affine> for LastDigit {
        type Output = u32;

        fn call(self, element: Affine) -> u32 {
            element.addend % self.base
        }
    }
}

compile_scan!(Compose, Affine);
compile_reduce!(Gcd, u16);
compile_select!(MultipleOf, Affine);
compile_histogram!(LastDigit, Affine);
compile_key!(LastDigit, Affine);

fn maps(len: usize) -> Vec<Affine> {
    random(len, |rng| Affine { factor: rng.u32(..) | 1, addend: rng.u32(..), steps: 1 })
}

#[test]
fn a_scan_keeps_the_order_of_an_operator_that_does_not_commute() {
    on_each_device(|device| {
        for len in sizes(device, &[34 * 4096 + 1, 257 * 4096], &[1100 * 4096]) {
            let (mut expected, mut out) = (maps(len), device.scratch(len)?);
            inclusive_scan(device, Compose, device.upload(&expected)?, &mut out)?;
            (1..len).for_each(|i| expected[i] = Compose::combine(expected[i - 1], expected[i]));
            assert_same(&out.to_vec()?, &expected, "compose");
        }
        Ok(())
    });
}

#[test]
fn our_functions_reduce_select_count_and_sort() {
    let maps = maps(500);
    on_each_device(|device| {
        let mut divisor = device.zeros(1)?;
        reduce(device, Gcd, device.upload(&random(5000, |rng| 21 * rng.u16(..3000)))?, &mut divisor)?;
        assert_eq!(divisor.to_vec()?, [21]);

        let (x, mut out, mut counts) = (device.upload(&maps)?, device.zeros(500)?, device.zeros(10)?);
        select(device, MultipleOf { divisor: 3 }, &x, &mut out, counts.slice_mut(..1))?;
        let expected = Vec::from_iter(maps.iter().copied().filter(|it| it.addend % 3 == 0));
        assert_same(&out.slice(..counts.to_vec()?[0] as usize).to_vec()?, &expected, "select");

        histogram_by(device, LastDigit { base: 10 }, &x, &mut counts)?;
        let with_digit = |digit| maps.iter().filter(|it| it.addend % 10 == digit).count() as u64;
        assert_eq!(counts.to_vec()?, Vec::from_iter((0..10).map(with_digit)));

        sort_by_key(device, LastDigit { base: 10 }, &x, &mut out)?;
        let mut expected = maps.clone();
        expected.sort_by_key(|it| it.addend % 10);
        assert_same(&out.to_vec()?, &expected, "sort");
        Ok(())
    });
}

graph! {
    Ranked(x: [f32; n], factor: f32) -> (running: [f32; n], total: [f32; 1]) {
        scale(factor, x) -> scaled: [f32; n];
        sort(scaled) -> sorted: [f32; n];
        inclusive_sum(sorted) -> running;
        sum(scaled) -> total;
    }
}

#[test]
fn the_functions_are_graph_nodes_that_run_again() {
    on_each_device(|device| {
        for len in sizes(device, &[9000], &[300_000]) {
            let mut values = random(len, |rng| f32::from(rng.u8(..9)));
            let (x, mut running, mut total) = (device.upload(&values)?, device.zeros(len)?, device.zeros(1)?);
            let mut ranked = Ranked::build(device, len)?;
            values.sort_by(f32::total_cmp);
            (1..len).for_each(|i| values[i] += values[i - 1]);
            for factor in [1.0, 2.0] {
                ranked.run(&x, factor, &mut running, &mut total)?;
                assert_same(&running.to_vec()?, &Vec::from_iter(values.iter().map(|it| it * factor)), "running");
                assert_eq!(total.to_vec()?, [values[len - 1] * factor]);
            }
        }
        Ok(())
    });
}

#[test]
fn counters_are_zero_again_after_a_failure() {
    #[kernel(block = 32)]
    fn spoil(counters: &[Atomic<u64>], fails: bool) {
        counters[thread::index()].fetch_add(5);
        assert!(!fails, "on purpose");
    }

    on_each_device(|device| {
        device.with_counters(32, |counters| spoil(device, counters, true))?;
        assert_refused(device.wait(), "on purpose");
        let mut out = device.zeros(1)?;
        sum(device, device.upload(&[1; 5000])?, &mut out)?;
        assert_eq!(out.to_vec()?, [5000]);
        Ok(())
    });
    let simulator = &Device::simulator();
    assert_refused(simulator.with_counters(32, |counters| spoil(simulator, counters, false)), "other than zero");
}
