//! Seeded random graphs give the bits of the same calls made one by one, under every setting.

use std::ops::Range;

use fastrand::Rng;
use gpu_kernels::sum;
use gpu_runtime::graph::{Explanation, PinKind, Storage};
use gpu_runtime::prelude::*;
use gpu_runtime::{Argument, DeviceKind, Result};
use gpu_toolkit::devices;

use crate::kernels::*;
use crate::templates::add;

/// The pins of every program that are no intermediates. They come first.
const OUTER: [PinKind; 6] =
    [PinKind::Input, PinKind::Input, PinKind::InPlace, PinKind::Output, PinKind::Output, PinKind::State];

struct Program {
    len: usize,
    pins: usize,
    body: Vec<Call>,
}

enum Call {
    Node {
        node: Node,
        reads: [Part; 2],
        writes: [Part; 2],
    },
    /// The pins from `locals` on start each turn at zero. Without a count, the run gives it.
    Repeat {
        count: Option<usize>,
        locals: Range<usize>,
        body: Vec<Call>,
    },
}

#[derive(Clone, Copy)]
enum Node {
    Triad,
    Offset,
    Squash,
    Accumulate,
    Signs,
    Rotate,
    Iota,
    Sum,
    Copy,
    Fill,
    Template,
    Host,
}

#[derive(Clone)]
struct Part {
    pin: usize,
    range: Range<usize>,
}

/// Keeps values finite, whatever comes before it.
#[kernel]
fn squash(x: &[f32], out: &mut [f32]) {
    for i in grid(out.len()) {
        out[i] = x[i] / (1.0 + x[i].abs()).sqrt() - 0.3;
    }
}

fn swap_ends(x: &mut [f32]) {
    x.swap(0, x.len() - 1);
}

impl Program {
    fn generate(seed: u64, longest: usize) -> Self {
        let mut rng = Rng::with_seed(seed);
        let mut program =
            Self { len: rng.choice([16, 67, 600, longest]).unwrap(), pins: OUTER.len(), body: Vec::new() };
        let mut visible = (0..OUTER.len()).collect();
        program.body = program.block(&mut rng, &mut visible, 0);
        // Most of the work reaches an output.
        for &pin in visible.iter().rev().take(3).filter(|&&pin| pin >= OUTER.len()) {
            let [from, to] = [pin, rng.usize(3..5)].map(|pin| Part { pin, range: 0..program.len });
            program.body.push(Call::Node {
                node: Node::Accumulate,
                reads: [from.clone(), from],
                writes: [to.clone(), to],
            });
        }
        program
    }

    fn block(&mut self, rng: &mut Rng, visible: &mut Vec<usize>, depth: usize) -> Vec<Call> {
        let call = |_| {
            if depth == 2 || rng.u8(..14) > 0 {
                return self.node(rng, visible);
            }
            let (first, count) = (self.pins, rng.bool().then(|| rng.usize(..4)));
            let body = self.block(rng, &mut visible.clone(), depth + 1);
            Call::Repeat { count, locals: first..self.pins, body }
        };
        (0..24 >> (2 * depth).min(3)).map(call).collect()
    }

    fn node(&mut self, rng: &mut Rng, visible: &mut Vec<usize>) -> Call {
        use Node::*;
        let common = [Triad, Triad, Offset, Squash, Squash, Accumulate, Signs, Rotate];
        let node =
            if rng.u8(..5) > 0 { rng.choice(common) } else { rng.choice([Iota, Sum, Sum, Copy, Fill, Template, Host]) }
                .unwrap();
        let len = match node {
            Template => 8,
            _ if rng.u8(..6) == 0 => rng.usize(1..self.len),
            _ => self.len,
        };
        let part = |pin, len: usize, rng: &mut Rng| {
            let start = if rng.bool() { 0 } else { rng.usize(..=self.len - len) };
            Part { pin, range: start..start + len }
        };
        let recent = |rng: &mut Rng| {
            visible[visible.len() - 1 - if rng.u8(..3) > 0 { rng.usize(..2) } else { rng.usize(..visible.len()) }]
        };
        let reads = [(); 2].map(|()| part(recent(rng), len, rng));
        let mut taken = vec![0, 1, reads[0].pin, reads[1].pin];
        let writes = [true, matches!(node, Signs)].map(|is_used| {
            let old = rng.choice(visible.iter().copied()).filter(|pin| !taken.contains(pin) && rng.u8(..3) == 0);
            let pin = old.unwrap_or(self.pins);
            if is_used && old.is_none() {
                self.pins += 1;
                visible.push(pin);
            }
            taken.push(pin);
            part(pin, if let Sum = node { 1 } else { len }, rng)
        });
        Call::Node { node, reads, writes }
    }
}

impl Node {
    /// All but host functions, which a plain launcher has no form for.
    fn call(
        self,
        on: impl Launcher,
        pins: &mut [Option<Buffer<f32>>],
        reads: &[Part; 2],
        writes: &[Part; 2],
        scale: impl Scalar<f32>,
    ) -> Result<()> {
        let mut first = pins[writes[0].pin].take().unwrap();
        let mut second = if let Self::Signs = self { pins[writes[1].pin].take() } else { None };
        let [a, b] = reads.each_ref().map(|part| pins[part.pin].as_ref().unwrap().slice(part.range.clone()));
        let out = first.slice_mut(writes[0].range.clone());
        match self {
            Self::Triad => triad(on, a, b, scale, out),
            Self::Offset => offset(on, a, 0.7, out),
            Self::Squash => squash(on, a, out),
            Self::Accumulate => accumulate(on, a, out),
            Self::Signs => signs(on, a, out, second.as_mut().unwrap().slice_mut(writes[1].range.clone())),
            Self::Rotate => rotate(on, a, out),
            Self::Iota => iota(on, out),
            Self::Sum => sum(on, a, out),
            Self::Copy | Self::Host => on.copy(a, out),
            Self::Fill => on.fill(out, 1.25),
            Self::Template => add(on, a, b, out),
        }?;
        pins[writes[0].pin] = Some(first);
        second.into_iter().for_each(|second| pins[writes[1].pin] = Some(second));
        Ok(())
    }
}

fn call_directly(
    gpu: &Device,
    body: &[Call],
    pins: &mut [Option<Buffer<f32>>],
    scale: f32,
    turns: usize,
) -> Result<()> {
    body.iter().try_for_each(|call| match call {
        Call::Node { node, reads, writes } => {
            node.call(gpu, pins, reads, writes, scale)?;
            if let Node::Host = node {
                let mut out = pins[writes[0].pin].as_mut().unwrap().slice_mut(writes[0].range.clone());
                let mut values = out.to_vec()?;
                swap_ends(&mut values);
                out.copy_from_slice(&values)?;
            }
            Ok(())
        }
        Call::Repeat { count, locals, body } => (0..count.unwrap_or(turns)).try_for_each(|_| {
            pins[locals.clone()].iter_mut().flatten().try_for_each(|local| gpu.fill(local, 0.0))?;
            call_directly(gpu, body, pins, scale, turns)
        }),
    })
}

type Scalars = (gpu_runtime::ScalarPin<f32>, gpu_runtime::ScalarPin<usize>);

fn record(
    builder: &GraphBuilder,
    len: usize,
    body: &[Call],
    pins: &mut [Option<Buffer<f32>>],
    scalars: Scalars,
) -> Result<()> {
    body.iter().try_for_each(|call| match call {
        Call::Node { node, reads, writes } => {
            for part in &writes[..1 + usize::from(matches!(node, Node::Signs))] {
                if pins[part.pin].is_none() {
                    pins[part.pin] = Some(builder.intermediate("pin", len)?);
                }
            }
            node.call(builder, pins, reads, writes, scalars.0)?;
            let out = pins[writes[0].pin].as_mut().unwrap().slice_mut(writes[0].range.clone());
            if let Node::Host = node { builder.host("swap", (out,), |(out,)| swap_ends(out)) } else { Ok(()) }
        }
        Call::Repeat { count: Some(count), body, .. } => {
            builder.repeat(*count, || record(builder, len, body, pins, scalars))
        }
        Call::Repeat { body, .. } => builder.repeat(scalars.1, || record(builder, len, body, pins, scalars)),
    })
}

/// The scalars of each run.
const RUNS: [(f32, usize); 3] = [(0.5, 2), (-0.25, 0), (0.5, 1)];

/// The arguments of one run, whose outputs start as garbage.
fn fresh_arguments(gpu: &Device, len: usize, run: usize) -> Result<Vec<Buffer<f32>>> {
    let mut rng = Rng::with_seed(run as u64);
    (0..5).map(|_| gpu.upload(&(0..len).map(|_| rng.f32() * 2.0 - 1.0).collect::<Vec<_>>())).collect()
}

/// NaNs have no fixed bits.
fn bits(view: View<'_, f32>) -> Result<Vec<u32>> {
    Ok(view.to_vec()?.into_iter().map(|value| if value.is_nan() { u32::MAX } else { value.to_bits() }).collect())
}

fn as_plain_calls(gpu: &Device, program: &Program) -> Result<Vec<Vec<u32>>> {
    let mut pins = (0..program.pins).map(|_| gpu.zeros(program.len).map(Some)).collect::<Result<Vec<_>>>()?;
    let mut results = Vec::new();
    for (run, (scale, turns)) in RUNS.into_iter().enumerate() {
        fresh_arguments(gpu, program.len, run)?
            .into_iter()
            .enumerate()
            .for_each(|(pin, buffer)| pins[pin] = Some(buffer));
        let zeroed =
            pins.iter_mut().enumerate().filter(|(pin, _)| matches!(OUTER.get(*pin), None | Some(PinKind::Output)));
        zeroed.flat_map(|(_, pin)| pin).try_for_each(|pin| gpu.fill(pin, 0.0))?;
        call_directly(gpu, &program.body, &mut pins, scale, turns)?;
        results.extend(pins[2..OUTER.len()].iter().flatten().map(|pin| bits(pin.as_view())));
    }
    results.into_iter().collect()
}

fn as_graph(gpu: &Device, program: &Program, optimize: Optimize) -> Result<(Vec<Vec<u32>>, Explanation)> {
    let builder = GraphBuilder::with_options(gpu, "random", optimize);
    let scalars = (builder.scalar("scale"), builder.scalar("turns"));
    let declare =
        |pin| OUTER.get(pin).map(|&kind| builder.declare(kind, &format!("{kind:?}"), program.len)).transpose();
    let mut pins = (0..program.pins).map(declare).collect::<Result<Vec<_>>>()?;
    record(&builder, program.len, &program.body, &mut pins, scalars)?;
    let (mut graph, mut results, mut kept) = (builder.build()?, Vec::new(), Vec::new());
    for (run, (scale, turns)) in RUNS.into_iter().enumerate() {
        let mut buffers = fresh_arguments(gpu, program.len, run)?;
        let views = buffers.iter_mut().map(|buffer| Argument::view_mut(buffer.as_view_mut()));
        graph
            .run(&[Argument::scalar(&scale), Argument::scalar(&turns)].into_iter().chain(views).collect::<Vec<_>>())?;
        results.extend(buffers[2..].iter().map(AsView::as_view).chain([graph.pin("State")?]).map(bits));
        // The next run gets other addresses.
        kept.push(buffers);
    }
    Ok((results.into_iter().collect::<Result<_>>()?, graph.explain()))
}

#[test]
fn random_graphs_give_the_bits_of_plain_calls() -> Result<()> {
    let seeds = std::env::var("GRAPH_SEEDS").map_or(24, |count| count.parse().unwrap());
    for gpu in devices() {
        let (mut dropped, mut shared, mut fused) = (0, 0, 0);
        for seed in 0..seeds {
            let program = Program::generate(seed, if let DeviceKind::Cuda(_) = gpu.kind() { 150_001 } else { 1100 });
            let expected = as_plain_calls(&gpu, &program)?;
            for optimize in Optimize::ALL {
                let (results, explanation) = as_graph(&gpu, &program, optimize)?;
                assert!(results == expected, "seed {seed} differs on {gpu}:\n{explanation}");
                fused += explanation.launches.iter().filter(|launch| launch.nodes.len() > 1).count();
                dropped += explanation.dropped.len();
                shared +=
                    explanation.pins.iter().filter(|pin| pin.storage == Storage::Arena(0)).count().saturating_sub(1);
            }
        }
        assert!(
            dropped > 0 && shared > 0 && (fused > 0) == (gpu.kind() != DeviceKind::Cpu),
            "the graphs leave the planner nothing to do"
        );
    }
    Ok(())
}
