//! Graphs: a fused chain, a chain that can't be fused, a loop, a worker, and the planner itself.

use std::time::Instant;

use gpu_kernels::sum;
use gpu_runtime::prelude::*;
use gpu_runtime::{Argument, Graph, Result};
use gpu_toolkit::measure::{Bench, Measure};

#[kernel]
fn scale(x: &[f32], factor: f32, out: &mut [f32]) {
    for i in grid(out.len()) {
        out[i] = x[i] * factor;
    }
}

#[kernel]
fn add(a: &[f32], b: &[f32], out: &mut [f32]) {
    for i in grid(out.len()) {
        out[i] = a[i] + b[i];
    }
}

#[kernel]
fn relu(x: &[f32], out: &mut [f32]) {
    for i in grid(out.len()) {
        out[i] = x[i].max(0.0);
    }
}

#[kernel]
fn multiply(a: &[f32], b: &[f32], out: &mut [f32]) {
    for i in grid(out.len()) {
        out[i] = a[i] * b[i];
    }
}

#[kernel]
fn subtract(x: &[f32], amount: f32, out: &mut [f32]) {
    for i in grid(out.len()) {
        out[i] = x[i] - amount;
    }
}

#[kernel]
fn abs(x: &[f32], out: &mut [f32]) {
    for i in grid(out.len()) {
        out[i] = x[i].abs();
    }
}

#[kernel]
fn sqrt(x: &[f32], out: &mut [f32]) {
    for i in grid(out.len()) {
        out[i] = x[i].sqrt();
    }
}

/// Each element comes from its neighbour, so it can't be fused with what feeds it.
#[kernel]
fn shift(x: &[f32], out: &mut [f32]) {
    for i in grid(out.len()) {
        out[i] = x[if i + 1 == x.len() { 0 } else { i + 1 }] + 1.0;
    }
}

graph! {
    Chain8(x: [f32; n], y: [f32; n]) -> (total: [f32; 1]) {
        x |> scale(1.5) |> add(y) |> relu |> multiply(y) |> subtract(0.25) |> abs |> sqrt |> sum -> total;
    }

    Turns(mut x: [f32; n], turns: usize) {
        repeat turns { x |> shift |> shift -> x; }
    }

    Service(x: [f32; n]) -> (out: [f32; n]) {
        shift(x) -> out;
        repeat 150 { out |> shift -> next; shift(next, &mut out); }
    }
}

fn main() -> Result<()> {
    // SAFETY: no other thread has started.
    let bench = unsafe { Bench::start_uncached() };
    let device = bench.device()?;
    type Group = fn(&Bench, &Device) -> Result<()>;
    let groups: [(&str, Group); 5] =
        [("chain8", chain8), ("nodes", nodes), ("loop", turns), ("worker", worker), ("plan", plan)];
    groups.into_iter().filter(|(name, _)| bench.wants(name)).try_for_each(|(_, group)| group(&bench, &device))
}

fn chain8(bench: &Bench, device: &Device) -> Result<()> {
    for len in [4096, 1 << 20, 1 << 27] {
        let (case, len, mut random) = (format!("chain8 {len}"), bench.size(len), fastrand::Rng::with_seed(8));
        let [x, y]: [Vec<f32>; 2] = [(); 2].map(|()| (0..len).map(|_| random.f32()).collect());
        let term = |(x, y): (&f32, &f32)| f64::from(((x * 1.5 + y).max(0.0) * y - 0.25).abs().sqrt());
        let expected: f64 = x.iter().zip(&y).map(term).sum();
        let (x, y, mut total, mut built) = (device.upload(&x)?, device.upload(&y)?, device.zeros(1)?, None);
        let warm: &[Measure] = if len <= 1 << 20 { &[Measure::Call, Measure::Trip] } else { &[Measure::Device] };
        // Building the graph is part of the first call.
        bench.time(device, (&case, "ours"), &[&[Measure::First], warm].concat(), || match &mut built {
            Some(graph) => Chain8::run(graph, &x, &y, &mut total),
            none => none.insert(Chain8::build(device, len)?).run(&x, &y, &mut total),
        })?;
        let fused = total.to_vec()?;
        assert!((f64::from(fused[0]) / expected - 1.0).abs() < 1e-5, "{case} is wrong");

        let mut unfused = Chain8::build_with(device, Options::new().with(Fuse(false)), len)?;
        bench.time(device, (&format!("{case} unfused"), "ours"), warm, || unfused.run(&x, &y, &mut total))?;
        assert_eq!(total.to_vec()?, fused);
    }
    Ok(())
}

fn shifts(device: &Device, options: Options, count: usize, len: usize) -> Result<Graph> {
    let builder = GraphBuilder::with_options(device, "shifts", options);
    let (x, mut out) = (builder.input("x", len)?, builder.output("out", len)?);
    let mut last = builder.intermediate("link", len)?;
    shift(&builder, x, &mut last)?;
    for _ in 2..count {
        let mut next = builder.intermediate("link", len)?;
        shift(&builder, &last, &mut next)?;
        last = next;
    }
    shift(&builder, &last, &mut out)?;
    builder.build()
}

fn nodes(bench: &Bench, device: &Device) -> Result<()> {
    const LEN: usize = 4096;
    for (case, options) in [
        ("100 nodes", Options::new()),
        ("100 nodes with Fuse(false)", Options::new().with(Fuse(false))),
        ("100 nodes with Overlap(false)", Options::new().with(Overlap(false))),
    ] {
        let mut graph = shifts(device, options, 100, LEN)?;
        let (x, mut out) = (device.zeros::<f32>(LEN)?, device.zeros::<f32>(LEN)?);
        bench.time(device, (case, "ours"), &[Measure::Call, Measure::Trip], || {
            graph.run(&[Argument::view(x.as_view()), Argument::view_mut(out.as_view_mut())])
        })?;
        assert_eq!((out.to_vec()?, graph.explain().arena_bytes), (vec![100.0; LEN], 2 * LEN * size_of::<f32>()));
    }
    Ok(())
}

fn turns(bench: &Bench, device: &Device) -> Result<()> {
    let (mut graph, mut x) = (Turns::build(device, 4096)?, device.zeros(4096)?);
    bench.time(device, ("1000 turns of 2 nodes", "ours"), &[Measure::Trip], || {
        device.fill(&mut x, 0.0)?;
        graph.run(&mut x, 1000)
    })?;
    assert_eq!(x.to_vec()?, [2000.0; 4096]);
    Ok(())
}

/// With one thread, nothing overlaps.
fn worker(bench: &Bench, device: &Device) -> Result<()> {
    const REQUESTS: usize = 16;
    let len = bench.size(1 << 20);
    let (worker, x) = (Service::build(&device.stream()?, len)?.into_worker()?, vec![0.0; len]);
    for threads in [1, 4] {
        let mut outs = vec![vec![0.0; len]; threads];
        bench.time(
            device,
            (&format!("{REQUESTS} requests from {threads} threads"), "ours"),
            &[Measure::Trip],
            || {
                let client = |out: &mut Vec<f32>| (0..REQUESTS / threads).try_for_each(|_| worker.call(&x, &mut *out));
                std::thread::scope(|scope| {
                    let clients: Vec<_> = outs.iter_mut().map(|out| scope.spawn(|| client(out))).collect();
                    clients.into_iter().try_for_each(|client| client.join().expect("a client does not panic"))
                })
            },
        )?;
        assert!(outs.iter().flatten().all(|&value| value == 301.0));
    }
    Ok(())
}

/// The time to record and plan, and then that of the first run, in which the driver takes the graph over.
fn plan(bench: &Bench, device: &Device) -> Result<()> {
    type Record = fn(&GraphBuilder, &[Buffer<f32>], &mut Buffer<f32>) -> Result<()>;
    let shapes: [(&str, Record); 3] = [
        ("in a row", |builder, earlier, next| shift(builder, &earlier[earlier.len() - 1], next)),
        ("that fuse", |builder, earlier, next| subtract(builder, &earlier[earlier.len() - 1], -1.0, next)),
        ("in a mesh", |builder, earlier, next| {
            add(builder, &earlier[earlier.len() - 1], &earlier[fastrand::usize(..earlier.len())], next)
        }),
    ];
    fastrand::seed(1);
    for (shape, record) in shapes {
        let (count, start) = (bench.size(10_000), Instant::now());
        let builder = GraphBuilder::new(device, shape);
        let mut pins = vec![builder.in_place("x", 256)?];
        for index in 1..=count {
            let mut next =
                if index < count { builder.intermediate("link", 256)? } else { builder.output("out", 256)? };
            record(&builder, &pins, &mut next)?;
            pins.push(next);
        }
        let (mut graph, case) = (builder.build()?, format!("{count} nodes {shape}"));
        if bench.is_timed() {
            println!("{case}\tours\tbuild\t{:.2}", start.elapsed().as_secs_f64() * 1e6);
        }
        let (mut x, mut out) = (device.zeros::<f32>(256)?, device.zeros::<f32>(256)?);
        bench.time(device, (&case, "ours"), &[Measure::First, Measure::Trip], || {
            graph.run(&[Argument::view_mut(x.as_view_mut()), Argument::view_mut(out.as_view_mut())])
        })?;
        assert_eq!(out.to_vec()?, [if shape == "in a mesh" { 0.0 } else { count as f32 }; 256]);
    }
    Ok(())
}
