//! What is fused, what is not and why, and that no bit changes.

use gpu_kernels::sum;
use gpu_runtime::graph::Storage;
use gpu_runtime::prelude::*;
use gpu_runtime::{Argument, DeviceKind, Error, Result, View};
use gpu_toolkit::devices;

use crate::kernels::*;
use crate::launches;

graph! {
    pub Energy(x: [f32; n], y: [f32; n], scale: f32) -> (total: [f32; 1]) {
        triad(x, y, scale) -> mixed: [f32; n];
        squares(mixed) -> squared: [f32; n];
        sum(squared) -> total;
    }

    Diamond(x: [f32; n], limit: f32) -> (shared: [f32; n], out: [f32; n]) {
        offset(x, 1.0) -> shared;
        iota() -> ramp: [_; n];
        signs(shared) -> (positive, negative);
        triad(positive, ramp, 2.0) |> check(limit) -> left;
        triad(left, negative, -1.0) -> out;
    }
}

fn fusing_devices() -> impl Iterator<Item = Device> {
    devices().into_iter().filter(|gpu| gpu.kind() != DeviceKind::Cpu)
}

fn noise(len: usize, seed: u64) -> Vec<f32> {
    let mut rng = fastrand::Rng::with_seed(seed);
    (0..len).map(|_| rng.f32() * 4.0 - 2.0).collect()
}

#[test]
fn energy_is_one_kernel_with_the_bits_of_three() -> Result<()> {
    for gpu in fusing_devices() {
        let large = if gpu.kind() == DeviceKind::Simulator { 9001 } else { 3_000_001 };
        for (len, start) in [(2, 0), (4096, 0), (4096, 1), (large, 0), (large, 3)] {
            let (x, y) = (gpu.upload(&noise(start + len, 1))?, gpu.upload(&noise(len, 2))?);
            let (mut mixed, mut squared, mut by_calls, mut by_graph) =
                (gpu.zeros(len)?, gpu.zeros(len)?, gpu.zeros(1)?, gpu.zeros(1)?);
            triad(&gpu, x.slice(start..), &y, 0.3, &mut mixed)?;
            squares(&gpu, &mixed, &mut squared)?;
            sum(&gpu, &squared, &mut by_calls)?;

            let mut energy = Energy::build_with(&gpu, Optimize::Speed, len)?;
            assert_eq!(launches(&energy), ["triad + squares + sum"], "{}", energy.explain());
            assert!(["mixed", "squared"].iter().all(|path| {
                energy.explain().pins.iter().any(|pin| pin.path == *path && pin.storage == Storage::Nowhere)
            }));
            energy.run(x.slice(start..), &y, 0.3, &mut by_graph)?;
            assert_eq!(by_graph.to_vec()?, by_calls.to_vec()?, "{len} from {start} on {gpu}");
        }
    }
    Ok(())
}

#[test]
fn a_sum_of_nothing_is_zero() -> Result<()> {
    for gpu in devices() {
        let (none, mut total) = (gpu.zeros(0)?, gpu.upload(&[7.0])?);
        Energy::build(&gpu, 0)?.run(&none, &none, 1.0, &mut total)?;
        assert_eq!(total.to_vec()?, [0.0], "on {gpu}");
    }
    Ok(())
}

#[test]
fn branches_fuse_and_a_failure_names_its_own_line() -> Result<()> {
    for gpu in fusing_devices() {
        let mut diamond = Diamond::build_with(&gpu, Optimize::Speed, 3)?;
        assert_eq!((diamond.explain().launches.len(), diamond.explain().arena_bytes), (1, 0));
        let (x, mut shared, mut out) = (gpu.upload(&[1.0, -3.0, 5.0])?, gpu.zeros(3)?, gpu.zeros(3)?);
        diamond.run(&x, 10.0, &mut shared, &mut out)?;
        let Err(Error::KernelFailed { kernel, file, line, message }) = gpu.wait() else { panic!("it passed on {gpu}") };
        assert_eq!((kernel, line, &*message), ("check", CHECK_LINE, "too large"));
        assert!(file.ends_with("kernels.rs"));
        diamond.run(&x, 11.0, &mut shared, &mut out)?;
        assert_eq!((shared.to_vec()?, out.to_vec()?), (vec![2.0, -2.0, 6.0], vec![2.0, 4.0, 10.0]), "on {gpu}");
    }
    Ok(())
}

#[kernel]
fn skips(x: &[f32], out: &mut [f32]) {
    for i in grid(out.len()) {
        if x[i] < 0.0 {
            continue;
        }
        out[i] = x[i];
    }
}

#[kernel]
fn returns_early(x: &[f32], out: &mut [f32]) {
    if x[0] < 100.0 {
        return;
    }
    for i in grid(out.len()) {
        out[i] = x[i];
    }
}

#[kernel(block = 64)]
fn inner_loop(x: &[f32], turns: usize, out: &mut [f32]) {
    for i in grid(out.len()) {
        let mut powers = [1.0; 5];
        for turn in 0..turns {
            powers[turn % 5] *= x[i];
        }
        out[i] = powers[i % 5] - powers[0];
    }
}

#[kernel]
fn knows_its_thread(x: &[f32], out: &mut [f32]) {
    for i in grid(out.len()) {
        out[i] = x[i] + thread::index() as f32;
    }
}

#[kernel]
fn first_half(x: &[f32], out: &mut [f32]) {
    for i in grid(out.len() / 2) {
        out[i] = x[i];
    }
}

#[kernel]
fn relative_to_first(x: &[f32], out: &mut [f32]) {
    let first = x[0];
    for i in grid(out.len()) {
        out[i] = x[i] - first;
    }
}

#[kernel(fast_math)]
fn approximate(x: &[f32], out: &mut [f32]) {
    for i in grid(out.len()) {
        out[i] = x[i] * 1.1 + 0.3;
    }
}

#[kernel]
fn to_pairs(x: &[f32], out: &mut [[bf16; 2]]) {
    for i in grid(out.len()) {
        out[i][usize::from(x[i] > 0.0)] = bf16::from_f32(x[i]);
    }
}

#[kernel]
fn to_halves(x: &[f32], out: &mut [[bf16; 2]]) {
    for i in grid(out.len()) {
        out[i][1] = bf16::from_f32(x[i]);
    }
}

#[kernel]
fn from_pairs(x: &[[bf16; 2]], out: &mut [f32]) {
    for i in grid(out.len()) {
        out[i] = x[i][0].to_f32() - 2.0 * x[i][1].to_f32();
    }
}

#[kernel]
fn count_signs(x: &[f32], counts: &[Atomic<f32>]) {
    for i in grid(x.len()) {
        counts[usize::from(x[i] > 0.0)].fetch_add(1.0);
    }
}

type Middle = fn(&GraphBuilder, View<'_, f32>, ViewMut<'_, f32>) -> Result<()>;

/// Runs `middle` between two kernels that fuse with anything. Gives the result's bits, and the reasons for not fusing.
fn between(gpu: &Device, optimize: Optimize, middle: Middle) -> Result<(Vec<u32>, Vec<String>)> {
    const LEN: usize = 1030;
    let builder = GraphBuilder::with_options(gpu, "between", optimize);
    let (x, mut out) = (builder.input("x", LEN)?, builder.output("out", LEN)?);
    let (mut first, mut second) = (builder.intermediate("first", LEN)?, builder.intermediate("second", LEN)?);
    builder.node("before", Options::new(), || offset(&builder, x, 0.1, &mut first))?;
    builder.node("middle", Options::new(), || middle(&builder, first.as_view(), second.as_view_mut()))?;
    builder.node("after", Options::new(), || triad(&builder, &second, x, 0.7, &mut out))?;
    let (mut graph, x, mut out) = (builder.build()?, gpu.upload(&noise(LEN, 3))?, gpu.zeros::<f32>(LEN)?);
    graph.run(&[Argument::view(x.as_view()), Argument::view_mut(out.as_view_mut())])?;
    let reasons = graph.explain().launches.into_iter().flat_map(|launch| launch.unfused).collect();
    Ok((out.to_vec()?.into_iter().map(f32::to_bits).collect(), reasons))
}

#[test]
fn each_kind_of_kernel_is_fused_rightly_or_says_why_not() -> Result<()> {
    let cases: [(Middle, &[&str]); 17] = [
        (|on, x, out| skips(on, x, out), &[]),
        (|on, x, out| accumulate(on, x, out), &[]),
        (|on, x, out| inner_loop(on, x, 13, out), &[]),
        (
            |on, x, out| rotate(on, x, out),
            &["`before`: an iteration may touch an element that another iteration writes"],
        ),
        (|on, x, out| relative_to_first(on, x, out), &["`before`: an iteration may touch"]),
        (|on, x, out| count_signs(on, x, out), &["`middle`: an iteration may touch"]),
        (|on, x, out| knows_its_thread(on, x, out), &["`middle`: the earlier one is more than independent iterations"]),
        (
            |on, x, out| first_half(on, x, out),
            &["`before`: their loops differ in length", "`middle`: their loops differ in length"],
        ),
        (|on, x, out| returns_early(on, x, out), &["`middle` is not one short `grid` loop"; 2]),
        (|on, x, out| approximate(on, x, out), &["`middle` has `fast_math`"; 2]),
        (|on, x, out| squares(on.with_shape(Shape::grid(1)), x, out), &["`middle` has a shape set by hand"; 2]),
        (|on, x, out| on.node("off", Options::new().with(Fuse(false)), || squares(on, x, out)), &["`Fuse(false)`"; 2]),
        (|on, x, mut out| squares(on, x.slice(1..), out.slice_mut(1..)), &["they use different parts of a pin"; 2]),
        (
            |on, x, mut out| crate::templates::add(on, x.slice(..8), x.slice(8..16), out.slice_mut(..8)),
            &["`middle` is hand-written"; 4],
        ),
        (|on, x, out| on.tap(x, |_| ()).and(squares(on, x, out)), &["`before`: other work has to run between the two"]),
        (
            |on, x, out| {
                let mut pairs = on.intermediate("pairs", x.len())?;
                to_halves(on, x, &mut pairs).and(from_pairs(on, pairs, out))
            },
            &[],
        ),
        (
            |on, x, out| {
                let mut pairs = on.intermediate("pairs", x.len())?;
                to_pairs(on, x, &mut pairs).and(from_pairs(on, pairs, out))
            },
            &["an iteration may touch"],
        ),
    ];
    for gpu in fusing_devices() {
        for (case, (middle, expected)) in cases.into_iter().enumerate() {
            let ((fused, reasons), (plain, _)) =
                (between(&gpu, Optimize::Speed, middle)?, between(&gpu, Optimize::None, middle)?);
            assert!(fused == plain, "case {case} differs on {gpu}");
            let is_expected = reasons.len() == expected.len()
                && reasons.iter().zip(expected).all(|(reason, part)| reason.contains(part));
            assert!(is_expected, "case {case}: {reasons:?}");
        }
    }
    Ok(())
}

#[test]
fn a_long_chain_fuses_in_pieces() -> Result<()> {
    for gpu in fusing_devices() {
        let builder = GraphBuilder::with_options(&gpu, "long", Optimize::Speed);
        let mut x = builder.in_place("x", 5)?;
        let mut other = builder.intermediate("other", 5)?;
        for turn in 0..50u8 {
            offset(&builder, &x, f32::from(turn), &mut other)?;
            offset(&builder, &other, 1.0, &mut x)?;
        }
        let (mut graph, mut x) = (builder.build()?, gpu.zeros::<f32>(5)?);
        graph.run(&[Argument::view_mut(x.as_view_mut())])?;
        assert_eq!((graph.explain().launches.len(), x.to_vec()?), (4, vec![1275.0; 5]), "on {gpu}");
    }
    Ok(())
}
