//! What is dropped, what runs side by side, and what shares memory.

use gpu_kernels::sum;
use gpu_runtime::graph::{ArenaLimit, Storage};
use gpu_runtime::prelude::*;
use gpu_runtime::{Argument, DeviceKind, Error, Graph, Result};
use gpu_toolkit::devices;

use crate::kernels::*;
use crate::launches;

#[kernel]
fn all_finite(x: &[f32]) {
    for i in grid(x.len()) {
        assert!(x[i].is_finite());
    }
}

#[kernel]
fn announce(number: u32, out: &mut [f32]) {
    for i in grid(out.len()) {
        println!("{number}");
        out[i] = 1.0;
    }
}

graph! {
    #[with(Fuse(false))]
    Leftovers(x: [f32; n]) -> (out: [f32; n]) {
        x |> unused: squares |> also_unused: rotate -> _;
        sum(x) -> _: [_; 1];
        x |> checked: rotate |> all_finite;
        announce(1) -> _: [_; 1];
        announce(2) -> _: [_; 1];
        iota(&mut out);
        rotate(x, &mut out);
    }

    /// Each branch has two large pins, and all start before any ends.
    #[with(Fuse(false))]
    Branches(x: [f32; n]) -> (out: [f32; 3]) {
        rotate(x) -> a;
        rotate(x) -> b;
        rotate(x) -> c;
        a |> rotate |> rotate(out.slice_mut(..1));
        b |> rotate |> rotate(out.slice_mut(1..2));
        c |> rotate |> rotate(out.slice_mut(2..));
    }

    Total(x: [f32; n], limit: f32) -> (total: [f32; 1]) {
        x |> check(limit) |> sum -> total;
    }
}

/// `count` nodes in a row. With `accumulates`, each needs its output zeroed.
fn chain(gpu: &Device, count: usize, len: usize, accumulates: bool) -> Result<Graph> {
    let builder = GraphBuilder::with_options(gpu, "chain", Options::from(Optimize::Speed).with(Fuse(!accumulates)));
    let mut last = builder.in_place("x", len)?;
    let mut out = builder.output("out", len)?;
    for _ in 1..count {
        let mut next = builder.intermediate("link", len)?;
        if accumulates {
            accumulate(&builder, &last, &mut next)?
        } else {
            rotate(&builder, &last, &mut next)?
        }
        last = next;
    }
    rotate(&builder, &last, &mut out)?;
    builder.build()
}

#[test]
fn only_what_nothing_uses_is_dropped() -> Result<()> {
    for gpu in devices() {
        let (mut graph, mut printed) = (Leftovers::build_with(&gpu, Optimize::Speed, 2)?, String::new());
        assert_eq!(graph.explain().dropped, ["unused", "also_unused", "sum", "iota"]);
        assert_eq!(launches(&graph), ["checked", "all_finite", "announce", "announce#2", "rotate"]);
        graph.run(gpu.zeros(2)?, gpu.zeros(2)?)?;
        gpu.wait_capturing(&mut printed)?;
        assert_eq!(printed, "1\n2\n", "on {gpu}");
    }
    Ok(())
}

#[test]
fn a_chain_takes_the_room_of_two_and_overlaps_on_a_gpu() -> Result<()> {
    for gpu in devices() {
        for accumulates in [false, true] {
            let (mut graph, mut out) = (chain(&gpu, 100, 1024, accumulates)?, gpu.zeros::<f32>(1024)?);
            let explanation = graph.explain();
            assert_eq!((explanation.kernels().count(), explanation.arena_bytes), (100, 2 * 4096));
            assert!(explanation.launches.iter().enumerate().skip(1).all(|(index, launch)| launch.after == [index - 1]));
            let can_overlap = match gpu.kind() {
                DeviceKind::Cuda(_) => gpu.properties()?.compute_capability >= (9, 0),
                kind => kind == DeviceKind::Simulator,
            };
            // A kernel that follows the zeroing of its output does not overlap it.
            let expected = if accumulates { 1 } else { 99 } * usize::from(can_overlap);
            assert_eq!(explanation.kernels().filter(|launch| launch.overlaps).count(), expected);

            let mut values: Vec<_> = (0..1024u16).map(f32::from).collect();
            let mut x = gpu.upload(&values)?;
            graph.run(&[Argument::view_mut(x.as_view_mut()), Argument::view_mut(out.as_view_mut())])?;
            values.rotate_left(if accumulates { 1 } else { 100 });
            assert_eq!(out.to_vec()?, values, "on {gpu}");
        }
    }
    Ok(())
}

/// A kernel reads the graph's inputs before it waits, and must not so read what one further up still writes.
#[test]
fn only_what_no_earlier_node_writes_is_read_early() -> Result<()> {
    #[kernel]
    fn churn(turns: u32, x: &mut [u32]) {
        for i in grid(x.len()) {
            x[i] = (0..turns).fold(x[i], |x, turn| x.rotate_left(5) ^ turn);
        }
    }

    #[kernel]
    fn add_three(first: &[u32], second: &[u32], third: &[u32], out: &mut [u32]) {
        for i in grid(out.len()) {
            out[i] = first[i].wrapping_add(second[i]).wrapping_add(third[i]);
        }
    }

    for gpu in devices() {
        let turns = if matches!(gpu.kind(), DeviceKind::Cuda(_)) { 100_000 } else { 10 };
        let builder = GraphBuilder::with_options(&gpu, "early", Options::from(Optimize::Speed).with(Fuse(false)));
        let (weights, mut x) = (builder.input("weights", 64)?, builder.in_place("x", 64)?);
        let (mut middle, mut out) = (builder.intermediate("middle", 64)?, builder.output("out", 64)?);
        churn(&builder, turns, &mut x)?;
        add_three(&builder, weights, weights, &x, &mut middle)?;
        add_three(&builder, weights, &x, &middle, &mut out)?;
        let mut graph = builder.build()?;

        let (weights, mut x, mut out, mut expected) =
            (gpu.upload(&[7u32; 64])?, gpu.upload(&[1u32; 64])?, gpu.zeros::<u32>(64)?, 1u32);
        for _ in 0..3 {
            let [x, sums] = [&mut x, &mut out].map(|buffer| Argument::view_mut(buffer.as_view_mut()));
            graph.run(&[Argument::view(weights.as_view()), x, sums])?;
            expected = (0..turns).fold(expected, |x, turn| x.rotate_left(5) ^ turn);
            assert_eq!(out.to_vec()?, [expected.wrapping_mul(2).wrapping_add(21); 64], "on {gpu}");
        }
    }
    Ok(())
}

#[test]
fn ten_thousand_nodes_take_the_room_of_two() -> Result<()> {
    let explanation = chain(&Device::cpu(), 10_000, 64, false)?.explain();
    assert_eq!((explanation.launches.len(), explanation.arena_bytes), (10_000, 512));
    Ok(())
}

#[test]
fn each_setting_trades_width_for_memory() -> Result<()> {
    const PIN: usize = 4096;
    for gpu in devices() {
        let plan = |options: Options| {
            let (mut graph, mut out) = (Branches::build_with(&gpu, options, PIN / 4)?, gpu.zeros(3)?);
            graph.run(gpu.upload(&(0..1024u16).map(f32::from).collect::<Vec<_>>())?, &mut out)?;
            assert_eq!(out.to_vec()?, [3.0; 3], "on {gpu}");
            let explanation = graph.explain();
            let roots = explanation.launches.iter().filter(|launch| launch.after.is_empty()).count();
            Ok::<_, Error>((explanation.optimize, roots, explanation.arena_bytes / PIN))
        };
        let limited = |optimize, pins| Options::from(optimize).with(ArenaLimit(pins * PIN));
        assert_eq!(plan(Optimize::Speed.into())?, (Optimize::Speed, 3, 6));
        assert_eq!(plan(Optimize::Memory.into())?, (Optimize::Memory, 1, 2));
        assert_eq!(plan(Optimize::None.into())?, (Optimize::None, 1, 6));
        assert_eq!(plan(limited(Optimize::Adaptive, 6))?, (Optimize::Speed, 3, 6));
        assert_eq!(plan(limited(Optimize::Adaptive, 5))?, (Optimize::Memory, 1, 2));
        assert_eq!(plan(limited(Optimize::Speed, 5)), Err(Error::OutOfMemory { bytes: 6 * PIN }));
        assert_eq!(plan(limited(Optimize::Adaptive, 1)), Err(Error::OutOfMemory { bytes: 2 * PIN }));
    }
    Ok(())
}

#[test]
fn adaptive_falls_back_when_the_device_is_full() -> Result<()> {
    let Some(gpu) = gpu_toolkit::gpu() else { return Ok(()) };
    let len = gpu.memory()?.total_bytes / 5 / size_of::<f32>();
    assert!(matches!(Branches::build_with(&gpu, Optimize::Speed, len), Err(Error::OutOfMemory { .. })));
    assert_eq!(Branches::build_with(&gpu, Optimize::Adaptive, len)?.explain().optimize, Optimize::Memory);
    Ok(())
}

#[test]
fn without_optimizing_every_pin_is_readable() -> Result<()> {
    for gpu in devices() {
        let mut graph = Leftovers::build_with(&gpu, Optimize::None, 2)?;
        graph.run(gpu.upload(&[2.0, 3.0])?, gpu.zeros(2)?)?;
        gpu.wait_capturing(&mut String::new())?;
        assert_eq!(graph.pin::<f32>("unused_out")?.to_vec()?, [4.0, 9.0], "on {gpu}");
        assert_eq!(graph.pin::<f32>("_#2")?.to_vec()?, [5.0], "on {gpu}");
        let explanation = graph.explain();
        assert!(explanation.dropped.is_empty() && explanation.pins.iter().all(|pin| pin.storage != Storage::Nowhere));
    }
    Ok(())
}

#[test]
fn counters_need_no_zeroing_but_after_a_failure() -> Result<()> {
    for gpu in devices() {
        let (mut graph, mut total) = (Total::build_with(&gpu, Optimize::Speed, 5000)?, gpu.zeros(1)?);
        assert!(!launches(&graph).contains(&"zero".into()));
        let x = gpu.upload(&[[1.0; 4999].as_slice(), &[2.0]].concat())?;
        for limit in [3.0, 3.0, 1.5, 3.0] {
            graph.run(&x, limit, &mut total)?;
            assert_eq!(total.to_vec().ok(), (limit > 2.0).then(|| vec![5001.0]), "on {gpu}");
        }
    }
    Ok(())
}

#[test]
fn the_environment_names_the_setting_unless_the_code_does() {
    let planned = |options: Options| {
        GraphBuilder::with_options(&Device::cpu(), "g", options).build().map(|it| it.explain().optimize)
    };
    if std::env::var_os("PRINTS_SETTING").is_some() {
        return println!("{:?} {:?}", planned(Options::new()), planned(Optimize::None.into()));
    }
    let wrong = "Err(GPU_OPTIMIZE is `fast`, and must be `speed`, `memory`, `adaptive` or `none`) Ok(None)";
    for (value, expected) in [("memory", "Ok(Memory) Ok(None)"), ("", "Ok(Speed) Ok(None)"), ("fast", wrong)] {
        let mut child = std::process::Command::new(std::env::current_exe().unwrap());
        child
            .args(["the_environment_names_the_setting", "--nocapture"])
            .env("PRINTS_SETTING", "1")
            .env("GPU_OPTIMIZE", value);
        let printed = String::from_utf8(child.output().unwrap().stdout).unwrap();
        assert!(printed.contains(expected), "{printed}");
    }
}
