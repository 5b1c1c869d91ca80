//! Builds a typed graph, runs it, and shows its plan with the time of each launch.
//!
//! `cargo run --release --example graph -- picture.svg` also draws it.

use gpu_kernels::sum;
use gpu_runtime::prelude::*;

#[kernel]
fn triad(a: &[f32], b: &[f32], scale: f32, out: &mut [f32]) {
    for i in grid(out.len()) {
        out[i] = a[i] + scale * b[i];
    }
}

#[kernel]
fn squares(x: &[f32], out: &mut [f32]) {
    for i in grid(out.len()) {
        out[i] = x[i] * x[i];
    }
}

/// One step of diffusion on a ring.
#[kernel]
fn smooth(x: &[f32], out: &mut [f32]) {
    let n = x.len();
    for i in grid(out.len()) {
        out[i] = 0.25 * (x[(i + n - 1) % n] + x[(i + 1) % n]) + 0.5 * x[i];
    }
}

graph! {
    Energy(x: [f32; n], y: [f32; n], scale: f32) -> (total: [f32; 1]) {
        triad(x, y, scale) -> mixed: [f32; n];
        squares(mixed) -> squared: [f32; n];
        sum(squared) -> total;
    }

    /// Smooths a signal, and measures what that took out of it.
    Roughness(signal: [f32; n], steps: usize) -> (smoothed: [f32; n], lost: [f32; 1]) {
        signal -> smoothed;
        repeat steps {
            smooth(smoothed) -> halfway;
            smooth(halfway, &mut smoothed);
        }
        Energy(signal, smoothed, -1.0) -> lost;
    }
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    const LEN: usize = 4096;
    let gpu = Device::best()?;
    let mut roughness = Roughness::build(&gpu, LEN)?;

    // A constant 3 with a ripple of 1, which smoothing takes out whole.
    let signal = gpu.upload(&[4.0, 2.0].repeat(LEN / 2))?;
    let (mut smoothed, mut lost) = (gpu.zeros(LEN)?, gpu.zeros(1)?);
    for steps in [0, 5] {
        roughness.run(&signal, steps, &mut smoothed, &mut lost)?;
        println!("{steps} steps take out an energy of {}", lost.to_vec()?[0]);
    }
    assert_eq!((smoothed.to_vec()?, lost.to_vec()?), (vec![3.0; LEN], vec![LEN as f32]));

    println!("\non {gpu}\n{}", roughness.profile(&signal, 5, &mut smoothed, &mut lost)?);
    if let Some(path) = std::env::args_os().nth(1) {
        std::fs::write(path, roughness.to_svg()?)?;
    }
    Ok(())
}
