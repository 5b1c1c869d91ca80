//! The PTX of typical kernels, so that a change in it is seen. `cargo insta review` accepts a deliberate one.

use gpu_runtime::__private::{Code, Instance};
use gpu_runtime::prelude::*;

#[kernel]
fn triad(a: &[f32], b: &[f32], scale: f32, out: &mut [f32]) {
    for i in grid(out.len()) {
        out[i] = a[i] + scale * b[i];
    }
}

#[kernel]
fn dot_by_index(rows: &[[f32; 3]], x: &[f32], out: &mut [f32]) {
    for i in grid(out.len()) {
        let mut total = -0.0;
        for j in 0..x.len() {
            total += rows[i][j % 3] * x[j];
        }
        out[i] = total;
    }
}

#[kernel]
fn dot_by_chain(rows: &[[f32; 3]], x: &[f32], out: &mut [f32]) {
    for i in grid(out.len()) {
        out[i] = x.iter().zip(0..).map(|(x, j)| rows[i][j % 3] * x).sum();
    }
}

#[kernel(block = 64)]
fn row_sums(x: &[f32], cols: usize, out: &mut [f32]) {
    for row in blocks(out.len()) {
        let mut part = 0.0;
        for col in threads(cols) {
            part += x[row * cols + col];
        }
        let total = block::reduce(part, |a, b| a + b);
        block::once(|| out[row] = total);
    }
}

#[kernel]
fn count(keys: &[u8], bins: &[Atomic<u32>]) {
    for i in grid(keys.len()) {
        bins[keys[i] as usize].fetch_add(1);
    }
}

/// The PTX that nearly all launches run.
fn common<K: Instance>() -> &'static str {
    let Code::Variants(variants) = K::COMPILED.common.code else { unreachable!("a kernel has variants") };
    variants[0].ptx
}

#[test]
fn snapshots() {
    insta::assert_snapshot!("triad", triad::PTX);
    insta::assert_snapshot!("triad_common", common::<triad>());
    insta::assert_snapshot!("row_sums_common", common::<row_sums>());
    insta::assert_snapshot!("count_common", common::<count>());
}

#[test]
fn a_chain_costs_no_more_than_its_loop() {
    let instructions = |ptx: &str| ptx.lines().filter(|line| line.ends_with(';') && !line.contains("mov.")).count();
    assert!(instructions(common::<dot_by_chain>()) <= instructions(common::<dot_by_index>()) + 8);
}

#[test]
fn bounds_that_the_host_proves_leave_no_check() {
    for ptx in [common::<triad>(), common::<row_sums>()] {
        assert!(!ptx.contains("$exit"), "{ptx}");
    }
}

#[test]
fn halves_cross_a_loop_in_pairs() {
    #[kernel]
    fn follow(links: &[u16], out: &mut [u32]) {
        let packets = masked::Packets::<u16, 8>::new(links, 0, u32::MAX);
        let (mut held, mut sum) = (packets.get(0), 0u32);
        while held[0] != 0 {
            sum = held.into_iter().fold(sum, |sum, half| sum.wrapping_add(u32::from(half) << 16));
            held = packets.get(sum);
        }
        out[thread::index()] = sum;
    }

    // The loop starts by testing one half. Any other that was cut out before it would have a register of its own.
    let before_loop = common::<follow>().split("$loop").next().unwrap();
    assert!(!before_loop.contains("cvt.u32.u16"), "{before_loop}");
}
