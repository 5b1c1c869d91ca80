//! Trains two classifiers on generated digits, one graph replay a step.
//!
//! `cargo run --release --features nn --example train -- [--steps N] [--weights FOLDER] [--trace FOLDER]`
//!
//! With `--weights`, training goes on from the files there, and saves them. `--trace` is for `against_pytorch.py`.

mod checkpoint;
mod data;
mod model;

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use gpu_runtime::prelude::*;
use indicatif::{ProgressBar, ProgressStyle};
use model::{CLASSES, Classify, Network, PIXELS, Step};

const BATCH: usize = 64;
const RATE: f32 = 0.1;
const TESTED: usize = 500;

fn main() -> Result<()> {
    let mut arguments = pico_args::Arguments::from_env();
    let steps = arguments.opt_value_from_str("--steps")?.unwrap_or(300);
    let folder: Option<PathBuf> = arguments.opt_value_from_str("--weights")?;
    let traces: Option<PathBuf> = arguments.opt_value_from_str("--trace")?;
    let rest = arguments.finish();
    ensure!(rest.is_empty(), "{rest:?} is not one of --steps N, --weights FOLDER and --trace FOLDER");
    folder.iter().chain(&traces).try_for_each(std::fs::create_dir_all)?;

    let gpu = Device::best()?;
    println!("on {gpu}");
    for network in [Network::Perceptron, Network::Convolutional] {
        let name = format!("{network:?}").to_lowercase();
        let [file, trace] = [&folder, &traces].map(|it| it.as_ref().map(|it| it.join(format!("{name}.safetensors"))));
        let mut random = fastrand::Rng::with_seed(1);
        let mut weights = gpu.upload(&match &file {
            Some(file) if file.exists() => checkpoint::load(network, file)?,
            _ => network.first_weights(&mut random),
        })?;
        train(&gpu, network, &mut weights, steps, &mut random, trace.as_deref())?;
        println!("{name}: {:.1}% of {TESTED} new images are right", accuracy(&gpu, network, &weights, &mut random)?);
        if let Some(file) = &file {
            checkpoint::save(network, &weights.to_vec()?, file)?;
        }
    }
    Ok(())
}

fn train(
    gpu: &Device,
    network: Network,
    weights: &mut Buffer<f32>,
    steps: u64,
    random: &mut fastrand::Rng,
    trace: Option<&Path>,
) -> Result<()> {
    let mut step = Step::build(gpu, weights.len(), BATCH, network)?;
    let (mut images, mut labels, mut losses) = (gpu.zeros(BATCH * PIXELS)?, gpu.zeros(BATCH)?, gpu.zeros(BATCH)?);
    let (first_weights, mut history) = (weights.to_vec()?, [Vec::new(), Vec::new(), Vec::new()]);
    let bar = ProgressBar::new(steps).with_style(ProgressStyle::with_template("{bar:40} {pos}/{len} {msg}")?);
    for _ in 0..steps {
        let (pixels, digits) = data::batch(random, BATCH);
        images.copy_from_slice(&pixels)?;
        labels.copy_from_slice(&digits)?;
        step.run(&mut *weights, &images, &labels, RATE, &mut losses)?;
        let loss = losses.to_vec()?.iter().sum::<f32>() / BATCH as f32;
        bar.set_message(format!("loss {loss:.4}"));
        bar.inc(1);
        if trace.is_some() {
            history[0].extend(pixels);
            history[1].extend(digits.iter().map(|digit| *digit as f32));
            history[2].push(loss);
        }
    }
    bar.finish();
    let Some(trace) = trace else { return Ok(()) };
    let start = checkpoint::tensors(network).map(|(name, shape, range)| (name, shape, &first_weights[range]));
    let course = ["images", "labels", "losses"]
        .iter()
        .zip(&history)
        .map(|(name, all)| (name.to_string(), vec![all.len()], &all[..]));
    checkpoint::write(start.chain(course), trace)
}

/// In percent.
fn accuracy(gpu: &Device, network: Network, weights: &Buffer<f32>, random: &mut fastrand::Rng) -> Result<f32> {
    let ((images, digits), mut logits) = (data::batch(random, TESTED), gpu.zeros(TESTED * CLASSES)?);
    Classify::build(gpu, weights.len(), TESTED, network)?.run(weights, gpu.upload(&images)?, &mut logits)?;
    let is_right = |(row, digit): &(&[f32], u32)| row.iter().all(|logit| *logit <= row[*digit as usize]);
    Ok(100.0 * logits.to_vec()?.chunks(CLASSES).zip(digits).filter(is_right).count() as f32 / TESTED as f32)
}
