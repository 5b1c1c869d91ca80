//! Every operation of `gpu-kernels`, as a call and in a graph, small and large, on odd shapes and the rarer types.
//!
//! Its peer `copy` is a device copy that moves as many bytes as the operation must read and write. A graph has to
//! leave the bytes that the call does. Arguments name the groups to run.

use gpu_kernels::nn::activation::{Gelu, Silu, activate, activate_backward};
use gpu_kernels::nn::decode::{Heads, attend, embed, matvec};
use gpu_kernels::nn::layers::{Convolution, MaxPool, dense, dense_backward, sgd};
use gpu_kernels::nn::rows::{cross_entropy, layer_norm, rms_norm, softmax};
use gpu_kernels::*;
use gpu_runtime::prelude::*;
use gpu_runtime::{Argument, Result};
use gpu_toolkit::measure::{Bench, Measure};

const SIZES: [(usize, Measure); 2] = [(3001, Measure::Call), (30_000_001, Measure::Device)];

/// Indices are below this.
const TABLE: u32 = 1000;

/// What an operation reads: random numbers of any type, and random indices.
#[derive(Clone, Copy)]
struct Inputs<'a> {
    words: View<'a, u64>,
    indices: View<'a, u32>,
}

impl<'a> Inputs<'a> {
    fn first<T: Pod>(self, len: usize) -> View<'a, T> {
        self.words.cast().slice(..len)
    }

    fn last<T: Pod>(self, len: usize) -> View<'a, T> {
        self.words.slice(self.words.len() / 2..).cast().slice(..len)
    }
}

fn room<T: Pod>(words: &mut Buffer<u64>, len: usize) -> ViewMut<'_, T> {
    words.as_view_mut().cast().into_split_at(len).0
}

type Operation<L> = fn(&L, usize, Inputs, &mut [Buffer<u64>; 3]) -> Result<()>;

struct Case {
    name: &'static str,
    /// The number of elements is rounded up to a multiple of this.
    unit: usize,
    /// What must be read and written for each.
    bytes: f64,
    call: Operation<Device>,
    record: Operation<GraphBuilder>,
}

macro_rules! cases {
    (|$l:ident, $n:ident, $x:ident, $a:ident, $b:ident, $c:ident| $($name:literal, $unit:expr, $bytes:expr => $work:expr;)*) => {
        vec![$(#[allow(unused_variables)] Case {
            name: $name,
            unit: $unit,
            bytes: $bytes,
            call: |$l, $n, $x, [$a, $b, $c]| $work,
            record: |$l, $n, $x, [$a, $b, $c]| $work,
        }),*]
    };
}

fn elements() -> Vec<Case> {
    cases!(|l, n, x, a, b, c|
        "fill f64", 1, 8.0 => fill::<f64>(l, 1.0, room(a, n));
        "iota i64", 1, 8.0 => iota::<i64>(l, 1, 2, room(a, n));
        "cast f32 to bf16", 1, 6.0 => cast::<f32, bf16>(l, x.first(n), room(a, n));
        "cast u8 to f32", 1, 5.0 => cast::<u8, f32>(l, x.first(n), room(a, n));
        "add f16", 1, 6.0 => add::<f16>(l, x.first(n), x.last(n), room(a, n));
        "subtract misaligned f32", 1, 12.0 => subtract::<f32>(l, x.first(n + 1).slice(1..), x.last(n), room(a, n));
        "multiply i64", 1, 24.0 => multiply::<i64>(l, x.first(n), x.last(n), room(a, n));
        "divide f64", 1, 24.0 => divide::<f64>(l, x.first(n), x.last(n), room(a, n));
        "scale misaligned bf16", 1, 4.0 => scale::<bf16>(l, bf16::PI, x.first(n + 1).slice(1..), room(a, n));
        "axpy i32", 1, 12.0 => axpy::<i32>(l, 3, x.first(n), room(a, n));
        "random bits", 1, 4.0 => random::bits(l, 1, 2, room(a, n));
        "random uniform", 1, 4.0 => random::uniform(l, 1, 2, room(a, n));
        "random normal", 1, 4.0 => random::normal(l, 1, 2, room(a, n));
        "gather f32", 1, 8.0 => gather::<f32>(l, x.first(n), x.indices.slice(..n), room(a, n));
        "gather f64", 1, 12.0 => gather::<f64>(l, x.first(n), x.indices.slice(..n), room(a, n));
        "gather f16", 1, 6.0 => gather::<f16>(l, x.first(n), x.indices.slice(..n), room(a, n));
        "scatter_add u32", 1, 8.0 => scatter_add::<u32>(l, x.first(n), x.indices.slice(..n), room(a, TABLE as usize));
        "transpose f32 by 3", 3, 8.0 => transpose::<f32>(l, x.first(n), 3, room(a, n));
        "transpose f32 by 13", 13, 8.0 => transpose::<f32>(l, x.first(n), 13, room(a, n));
        "transpose f16 by 1001", 1001, 4.0 => transpose::<f16>(l, x.first(n), 1001, room(a, n));
        "transpose f64 by 17", 17, 16.0 => transpose::<f64>(l, x.first(n), 17, room(a, n));
    )
}

fn totals() -> Vec<Case> {
    cases!(|l, n, x, a, b, c|
        "sum f16", 1, 2.0 => sum::<f16>(l, x.first(n), room(a, 1));
        "min i64", 1, 8.0 => min::<i64>(l, x.first(n), room(a, 1));
        "dot f64", 1, 16.0 => dot::<f64>(l, x.first(n), x.last(n), room(a, 1));
        "argmax f32", 1, 4.0 => argmax::<f32>(l, x.first(n), room(a, 1));
        "argmin u8", 1, 1.0 => argmin::<u8>(l, x.first(n), room(a, 1));
        "max f32 in 3 rows", 3, 4.0 => max::<f32>(l, x.first(n), room(a, 3));
        "sum f32 in rows of 5", 5, 4.8 => sum::<f32>(l, x.first(n), room(a, n / 5));
        "sum bf16 in rows of 777", 777, 2.0 => sum::<bf16>(l, x.first(n), room(a, n / 777));
        "argmax f32 in rows of 1000", 1000, 4.0 => argmax::<f32>(l, x.first(n), room(a, n / 1000));
        "inclusive_sum i64", 1, 16.0 => inclusive_sum::<i64>(l, x.first(n), room(a, n));
        "exclusive_sum bf16", 1, 4.0 => exclusive_sum::<bf16>(l, x.first(n), room(a, n));
        "select f64", 1, 8.0 => select::<f64, _>(l, Between { low: 2.0, high: 3.0 }, x.first(n), room(a, n), room(b, 1));
        "partition f32", 1, 8.0 =>
            partition::<f32, _>(l, Between { low: 0.0, high: 0.1 }, x.first(n), room(a, n), room(b, n), room(c, 1));
        "unique u32", 1, 8.0 => unique::<u32>(l, x.first(n), room(a, n), room(b, 1));
        "run_lengths u8", 1, 10.0 => run_lengths::<u8>(l, x.first(n), room(a, n), room(b, n), room(c, 1));
        "bincount u8", 1, 1.0 => bincount::<u8>(l, x.first(n), room(a, 256));
        "histogram f32 in 3001 bins", 1, 4.0 => histogram::<f32>(l, x.first(n), 0.0, 1.0, room(a, 3001));
        "histogram f32 in 50000 bins", 50_000, 4.0 => histogram::<f32>(l, x.first(n), 0.0, 1.0, room(a, 50_000));
    )
}

fn orders() -> Vec<Case> {
    cases!(|l, n, x, a, b, c|
        "sort u8", 1, 2.0 => sort::<u8>(l, x.first(n), room(a, n));
        "sort f16", 1, 4.0 => sort::<f16>(l, x.first(n), room(a, n));
        "argsort i64", 1, 12.0 => argsort::<i64>(l, x.first(n), room(a, n));
        "sort_pairs u32 with u64", 1, 24.0 => sort_pairs::<u32, u64>(l, x.first(n), x.last(n), room(a, n), room(b, n));
        "sort f32 in rows of 7", 7, 8.0 => Sort::DESCENDING.rows(7).keys::<f32>(l, x.first(n), room(a, n));
        "sort f32 in rows of 200", 200, 8.0 => Sort::DESCENDING.rows(200).keys::<f32>(l, x.first(n), room(a, n));
        "sort f32 in rows of 50257", 50_257, 8.0 => Sort::DESCENDING.rows(50_257).keys::<f32>(l, x.first(n), room(a, n));
        "sort f32 in 100 rows", 100, 8.0 => Sort::DESCENDING.rows(n / 100).keys::<f32>(l, x.first(n), room(a, n));
        "top_k 7 of f64", 1, 8.0 => top_k::<f64>(l, x.first(n), room(a, 7), room(b, 7));
        "bottom_k 3000 of f32", 1, 4.0 => bottom_k::<f32>(l, x.first(n), room(a, 3000), room(b, 3000));
    )
}

fn networks() -> Vec<Case> {
    const POOL: MaxPool = MaxPool { height: 14, width: 14, channels: 15, side: 2 };
    const FILTER: Convolution = Convolution { height: 14, width: 14, channels: 16, side: 3, stride: 1, padding: 1 };
    cases!(|l, n, x, a, b, c|
        "gelu f16", 1, 4.0 => activate::<f16, Gelu>(l, x.first(n), room(a, n));
        "silu backward f32", 1, 12.0 => activate_backward::<f32, Silu>(l, x.first(n), x.last(n), room(a, n));
        "sgd f32", 1, 12.0 => sgd::<f32>(l, room(a, n), x.first(n), 0.1);
        "softmax f32 in rows of 3", 3, 8.0 => softmax::<f32>(l, x.first(n), 3, room(a, n));
        "layer_norm f32 in rows of 333", 333, 8.0 =>
            layer_norm::<f32>(l, x.first(n), x.last(333), x.last(333), 1e-5, room(a, n));
        "rms_norm f16 in rows of 2560", 2560, 4.0 => rms_norm::<f16>(l, x.first(n), x.last(2560), 1e-5, room(a, n));
        "cross_entropy f32 in rows of 1000", 1000, 8.0 =>
            cross_entropy::<f32>(l, x.first(n), x.indices.slice(..n / 1000), room(a, n / 1000), room(b, n));
        "embed f32 in rows of 3", 3, 5.3 => embed::<f32>(l, x.first(3000), x.indices.slice(..n / 3), room(a, n));
        "matvec f32 in rows of 1001", 1001, 4.0 => matvec::<f32>(l, x.first(n), x.last(1001), room(a, n / 1001));
        "attend f32 with 8 heads", 512, 8.0 => {
            let (out, mut last) = room::<u32>(c, 513).into_split_at(512);
            l.fill(&mut last, n as u32 / 512 - 1)?;
            attend::<f32>(l, Heads { count: 8, size: 64 }, x.first(3 * 512), last, room(a, n), room(b, n), out.cast())
        };
        "max_pool f32", 2940, 5.25 => POOL.forward::<f32>(l, x.first(n), room(a, n / 4), room(b, n / 4));
        "max_pool backward f32", 2940, 5.25 => POOL.backward::<f32>(l, x.last(n / 4), x.first(n / 4), room(a, n));
        "dense f32 from 40 to 40", 40, 8.0 => dense::<f32>(l, x.first(n), x.last(1600), x.last(40), room(a, n));
        "dense backward f32 from 40 to 40", 40, 12.0 =>
            dense_backward::<f32>(l, x.first(n), x.last(1600), x.last(n), room(a, n), room(b, 1600), room(c, 40));
        "convolution f32", 3136, 8.0 => FILTER.forward::<f32>(l, x.first(n), x.last(2304), x.last(16), room(a, n));
        "convolution backward f32", 3136, 12.0 =>
            FILTER.backward::<f32>(l, x.first(n), x.last(2304), x.last(n), room(a, n), room(b, 2304), room(c, 16));
    )
}

#[kernel]
fn draw_indices(bound: u32, indices: &mut [u32]) {
    for i in grid(indices.len()) {
        indices[i] %= bound;
    }
}

#[kernel]
fn count_differences(a: &[u64], b: &[u64], count: &[Atomic<u64>]) {
    for i in grid(a.len()) {
        if a[i] != b[i] {
            count[0].fetch_add(1);
        }
    }
}

fn run(bench: &Bench, gpu: &Device, case: &Case, (size, measure): (usize, Measure)) -> Result<()> {
    let n = size.next_multiple_of(case.unit);
    let name = format!("{} {size}", case.name);
    let (mut words, mut indices) = (gpu.scratch::<u64>(2 * n.next_multiple_of(32))?, gpu.scratch(n)?);
    random::uniform(gpu, 1, 0, words.as_view_mut().cast())?;
    random::bits(gpu, 2, 0, &mut indices)?;
    draw_indices(gpu, TABLE, &mut indices)?;
    let rooms = || -> Result<_> { Ok([gpu.zeros(n)?, gpu.zeros(n)?, gpu.zeros(n)?]) };
    let (mut called, mut replayed) = (rooms()?, rooms()?);
    let call =
        |rooms: &mut _| (case.call)(gpu, n, Inputs { words: words.as_view(), indices: indices.as_view() }, rooms);

    let builder = GraphBuilder::new(gpu, case.name);
    let inputs = Inputs { words: builder.input("words", words.len())?, indices: builder.input("indices", n)? };
    let mut pins = [builder.in_place("a", n)?, builder.in_place("b", n)?, builder.in_place("c", n)?];
    (case.record)(&builder, n, inputs, &mut pins)?;
    let mut graph = builder.build()?;
    let mut replay = |rooms: &mut [Buffer<u64>; 3]| {
        let [a, b, c] = rooms.each_mut().map(|room| Argument::view_mut(room.as_view_mut()));
        graph.run(&[Argument::view(words.as_view()), Argument::view(indices.as_view()), a, b, c])
    };

    call(&mut called)?;
    replay(&mut replayed)?;
    let mut differences = gpu.zeros(1)?;
    called.iter().zip(&replayed).try_for_each(|(a, b)| count_differences(gpu, a, b, &mut differences))?;
    assert_eq!(differences.to_vec()?, [0], "the graph of {name} differs from its call");

    bench.time(gpu, (&name, "ours"), &[measure], || call(&mut called))?;
    bench.time(gpu, (&name, "ours, in a graph"), &[measure], || replay(&mut replayed))?;
    let moved = (n as f64 * case.bytes / 16.0) as usize;
    let mut copied = gpu.scratch(moved)?;
    bench.time(gpu, (&name, "copy"), &[measure], || gpu.copy(words.slice(..moved), &mut copied))
}

fn main() -> Result<()> {
    let bench = Bench::start();
    let gpu = bench.device()?;
    let groups = [("elements", elements()), ("totals", totals()), ("orders", orders()), ("networks", networks())];
    for case in groups.iter().filter(|(name, _)| bench.wants(name)).flat_map(|(_, cases)| cases) {
        let sizes = &SIZES[..if bench.is_timed() { 2 } else { 1 }];
        sizes.iter().try_for_each(|size| run(&bench, &gpu, case, *size))?;
    }
    Ok(())
}
