//! Row kernels, products, a training step and a GPT-2 token, on the work of `peers/networks.py`.
//!
//! Its groups are `rows`, `matmul`, `mlp` and `gpt2`. `plans`, which runs only if it is named, times every kernel on
//! each product. Each result is checked against `f64`, at some places where it is large.

#[path = "../../examples/train/model.rs"]
#[expect(dead_code, reason = "only training is timed")]
mod classifier;
#[path = "../../examples/gpt2/src/model.rs"]
#[expect(dead_code, reason = "no checkpoint is read")]
mod gpt2;
#[path = "../../examples/gpt2/src/reference.rs"]
mod reference;

use classifier::{Network, Step};
use gpt2::{Config, Model};
use gpu_kernels::nn::Real;
use gpu_kernels::nn::matmul::{Bf16, F32, Kernels, Matrix, Plan, matmul_by, matmul_with};
use gpu_kernels::nn::rows::{layer_norm, softmax};
use gpu_runtime::Result;
use gpu_runtime::prelude::*;
use gpu_toolkit::measure::{Bench, Measure};
use reference::relative_error;

/// The first three of each list have targets of their own.
const ROWS: [(usize, usize); 14] = [
    (32768, 1024),
    (8192, 8192),
    (1024, 131_072),
    (2_500_000, 13),
    (1_000_000, 40),
    (700_001, 53),
    (200_003, 197),
    (100_003, 330),
    (50_000, 768),
    (9001, 3001),
    (3000, 12_288),
    (700, 50_257),
    (16, 200_000),
    (3, 5_000_000),
];
const PRODUCTS: [[usize; 3]; 14] = [
    [1024; 3],
    [4096; 3],
    [8192; 3],
    [1536; 3],
    [3000, 5000, 2000],
    [2047, 3001, 1023],
    [65536, 128, 512],
    [8192, 8192, 256],
    [16, 11008, 4096],
    [256, 256, 32768],
    [200, 50257, 768],
    [750_000, 40, 40],
    [40, 40, 750_000],
    [20000, 100, 100],
];

fn main() -> Result<()> {
    let bench = Bench::start();
    let device = bench.device()?;
    let (tunes, count) =
        (std::env::args().any(|group| group == "plans"), if bench.is_timed() { usize::MAX } else { 1 });
    let size = |size: usize| if bench.is_timed() { size } else { size.min(40) };
    for (rows, columns) in ROWS.into_iter().take(count).filter(|_| bench.wants("rows")) {
        row_kernels(&bench, &device, size(rows), size(columns))?;
    }
    for sizes in PRODUCTS.into_iter().take(count).filter(|_| bench.wants("matmul") || tunes) {
        product::<Bf16>(&bench, &device, "bfloat16", sizes.map(size), tunes)?;
        if sizes != [8192; 3] {
            product::<F32>(&bench, &device, "float32", sizes.map(size), tunes)?;
        }
    }
    if bench.wants("mlp") {
        training(&bench, &device)?;
    }
    if bench.wants("gpt2") {
        decoding(&bench, &device)?;
    }
    Ok(())
}

/// Normally distributed numbers, which repeat with a prime period.
struct Normal<T>(Vec<T>);

impl<T: Real> Normal<T> {
    fn new(seed: u64, deviation: f32) -> Self {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut draw = || (-2.0 * (1.0 - random.f32()).ln()).sqrt() * (std::f32::consts::TAU * random.f32()).cos();
        Self((0..200_009).map(|_| T::round_from(deviation * draw())).collect())
    }

    fn at(&self, index: usize) -> f64 {
        self.0[index % self.0.len()].widen().into()
    }

    fn upload(&self, device: &Device, len: usize) -> Result<Buffer<T>> {
        let (mut buffer, mut filled) = (device.scratch(len)?, len.min(self.0.len()));
        device.upload_into(&self.0[..filled], buffer.slice_mut(..filled))?;
        while filled < len {
            let ((from, mut to), count) = (buffer.split_at_mut(filled), filled.min(len - filled));
            device.copy(from.slice(..count), to.slice_mut(..count))?;
            filled += count;
        }
        Ok(buffer)
    }
}

#[track_caller]
fn check<T: Real>(case: &str, found: View<T>, expected: &[f64], tolerance: f64) -> Result<()> {
    let error = relative_error(found.to_vec()?.into_iter().map(T::widen), expected);
    assert!(error < tolerance, "{case} has a relative error of {error}");
    Ok(())
}

fn row_kernels(bench: &Bench, device: &Device, rows: usize, columns: usize) -> Result<()> {
    let (inputs, gains) = (Normal::<bf16>::new(1, 1.0), Normal::<bf16>::new(2, 1.0));
    let (x, gain, mut out) =
        (inputs.upload(device, rows * columns)?, gains.upload(device, columns)?, device.zeros(rows * columns)?);
    let places = [0, rows / 3, rows - 1].map(|row| row * columns..(row + 1) * columns);

    let case = format!("softmax bf16 {rows}x{columns}");
    bench.time(device, (&case, "ours"), &[Measure::Device], || softmax(device, &x, columns, &mut out))?;
    for place in places.clone() {
        let sum: f64 = place.clone().map(|i| inputs.at(i).exp()).sum();
        check(&case, out.slice(place.clone()), &Vec::from_iter(place.map(|i| inputs.at(i).exp() / sum)), 4e-3)?;
    }

    let case = format!("layer_norm bf16 {rows}x{columns}");
    bench.time(device, (&case, "ours"), &[Measure::Device], || layer_norm(device, &x, &gain, &gain, 1e-5, &mut out))?;
    for place in places {
        let mean = place.clone().map(|i| inputs.at(i)).sum::<f64>() / columns as f64;
        let root = (place.clone().map(|i| (inputs.at(i) - mean).powi(2)).sum::<f64>() / columns as f64 + 1e-5).sqrt();
        let expected = place.clone().map(|i| ((inputs.at(i) - mean) / root + 1.0) * gains.at(i % columns));
        check(&case, out.slice(place), &Vec::from_iter(expected), 4e-3)?;
    }
    Ok(())
}

fn product<K: Kernels>(
    bench: &Bench,
    device: &Device,
    name: &str,
    [rows, columns, depth]: [usize; 3],
    tunes: bool,
) -> Result<()> {
    let (left, right) = (Normal::<K::Element>::new(1, 1.0), Normal::<K::Element>::new(2, 1.0));
    let (a, b, mut out) =
        (left.upload(device, rows * depth)?, right.upload(device, columns * depth)?, device.zeros(rows * columns)?);
    let (none, a, b) = (a.slice(..0), Matrix::new(&a, rows, depth), Matrix::new(&b, columns, depth).transposed());
    let is_cube = rows == columns && rows == depth;
    let case =
        if is_cube { format!("matmul {name} {rows}") } else { format!("matmul {name} {rows}x{columns}x{depth}") };
    bench.time(device, (&case, "ours"), &[Measure::Device], || matmul_with::<K>(device, a, b, none, &mut out))?;
    for first in [0, rows * columns / 3, rows * columns - 32] {
        let sum =
            |i: usize| (0..depth).map(|k| left.at(i / columns * depth + k) * right.at(i % columns * depth + k)).sum();
        let tolerance = if size_of::<K::Element>() == 2 { 4e-3 } else { 1e-5 };
        check(&case, out.slice(first..first + 32), &Vec::from_iter((first..first + 32).map(sum)), tolerance)?;
    }
    if tunes {
        let chosen = Plan::fastest::<K>(device.capabilities(), [1, rows, columns, depth]);
        let splits = [1, 2, 4, 16, 64]
            .into_iter()
            .filter(|&splits| splits == 1 || splits * rows * columns < 6 << 20 && splits * 128 <= depth);
        println!("# {case} takes {chosen:?}");
        for plan in splits.flat_map(|splits| K::METHODS[1..].iter().map(move |&method| Plan { method, splits })) {
            let peer = format!("{:?}/{}", plan.method, plan.splits);
            bench.time(device, (&case, &peer), &[Measure::Device], || {
                matmul_by::<K>(device, plan, a, b, none, &mut out)
            })?;
        }
    }
    Ok(())
}

fn training(bench: &Bench, device: &Device) -> Result<()> {
    let (case, network, random) =
        ("mlp step 784-256-10 batch 64", Network::Perceptron, &mut fastrand::Rng::with_seed(1));
    let (first, pixels) = (network.first_weights(random), Vec::from_iter((0..64 * 784).map(|_| random.f32())));
    let (mut weights, images, mut losses) = (device.upload(&first)?, device.upload(&pixels)?, device.zeros(64)?);
    let labels = device.upload(&Vec::from_iter((0..64).map(|sample| sample % 10)))?;
    let mut step = Step::build(device, first.len(), 64, network)?;

    step.run(&mut weights, &images, &labels, 0.01, &mut losses)?;
    let dense = |layer: usize, x: &[f64]| {
        let (rows, bias) =
            (first[network.layers()[layer].weights()].chunks(x.len()), &first[network.layers()[layer].bias()]);
        let sum = |row: &[f32]| row.iter().zip(x).map(|(weight, x)| f64::from(*weight) * x).sum::<f64>();
        Vec::from_iter(rows.zip(bias).map(|(row, bias)| sum(row) + f64::from(*bias)))
    };
    let loss = |(sample, image): (usize, &[f32])| {
        let hidden = dense(0, &Vec::from_iter(image.iter().map(|pixel| f64::from(*pixel))));
        let logits = dense(1, &Vec::from_iter(hidden.iter().map(|x| x.max(0.0))));
        logits.iter().map(|logit| logit.exp()).sum::<f64>().ln() - logits[sample % 10]
    };
    check(case, losses.as_view(), &Vec::from_iter(pixels.chunks(784).enumerate().map(loss)), 1e-6)?;
    if bench.is_timed() && std::env::args().any(|group| group == "profile") {
        eprintln!("{}", step.profile(&mut weights, &images, &labels, 0.01, &mut losses)?);
    }
    bench.time(device, (case, "ours"), &[Measure::Call], || step.run(&mut weights, &images, &labels, 0.01, &mut losses))
}

fn decoding(bench: &Bench, device: &Device) -> Result<()> {
    let full = Config { layers: 12, heads: 12, width: 768, vocabulary: 50257, context: 1024, epsilon: 1e-5 };
    let (config, position) = if bench.is_timed() {
        (full, 255)
    } else {
        (Config { layers: 1, heads: 2, width: 16, vocabulary: 40, ..full }, 2)
    };
    let (weights, len) = (Normal::<bf16>::new(1, 0.02), config.tensors().pop().map_or(0, |last| last.range.end));
    let mut model = Model::new(device, config, weights.upload(device, len)?)?;
    let mut second_logits = device.zeros(config.vocabulary)?;
    for earlier in 0..position {
        model.step(earlier, earlier)?;
        if earlier == 1 {
            device.copy(&model.logits, &mut second_logits)?;
        }
    }
    bench.time(device, ("gpt2 token", "ours"), &[Measure::Call], || model.step(11, position))?;
    check("gpt2 token", second_logits.as_view(), &reference::logits(config, &|i| weights.at(i), &[0, 1]), 2e-2)
}
