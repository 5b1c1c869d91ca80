//! Runs a kernel and a graph on the best device, checks them, and prints the memory bandwidth that the kernel reaches.

use std::time::Instant;

use gpu_runtime::prelude::*;

#[kernel]
fn triad(a: &[f32], b: &[f32], scale: f32, out: &mut [f32]) {
    for i in grid(out.len()) {
        out[i] = a[i] + scale * b[i];
    }
}

#[kernel]
fn roots(x: &[f32], out: &mut [f32]) {
    for i in grid(out.len()) {
        out[i] = x[i].sqrt();
    }
}

graph! {
    RootOfTriad(a: [f32; n], b: [f32; n], scale: f32) -> (out: [f32; n]) {
        triad(a, b, scale) -> mixed: [f32; n];
        roots(mixed) -> out;
    }
}

fn main() -> gpu_runtime::Result<()> {
    let gpu = Device::best()?;
    println!("device: {gpu}");

    let a = gpu.upload(&[1.0, 2.0, 3.0])?;
    let b = gpu.upload(&[4.0, 5.0, 6.0])?;
    let mut out = gpu.zeros(3)?;
    triad(&gpu, &a, &b, 0.5, &mut out)?;
    triad(&gpu, a.slice(1..), b.slice(1..), 2.0, out.slice_mut(..2))?;
    assert_eq!(out.to_vec()?, [12.0, 15.0, 6.0]);
    println!("kernel: right");

    let mut graph = RootOfTriad::build(&gpu, 3)?;
    graph.run(&a, &b, 2.0, &mut out)?;
    assert_eq!(out.to_vec()?, [9.0, 12.0, 15.0].map(f32::sqrt));
    println!("graph: right");

    println!("triad: {:.1} GB/s", bandwidth(&gpu)?);
    Ok(())
}

fn bandwidth(gpu: &Device) -> gpu_runtime::Result<f64> {
    const RUNS: usize = 20;
    let len = if gpu.kind() == gpu_runtime::DeviceKind::Simulator { 1 << 12 } else { 1 << 26 };
    let [mut a, mut b, mut out] = [gpu.zeros(len)?, gpu.zeros(len)?, gpu.zeros(len)?];
    gpu.fill(&mut a, 1.0)?;
    gpu.fill(&mut b, 2.0)?;
    triad(gpu, &a, &b, 3.0, &mut out)?;
    gpu.wait()?;

    let start = Instant::now();
    for _ in 0..RUNS {
        triad(gpu, &a, &b, 3.0, &mut out)?;
    }
    gpu.wait()?;
    let seconds = start.elapsed().as_secs_f64();
    assert_eq!(out.slice(len - 1..).to_vec()?, [7.0]);
    Ok((RUNS * 3 * len * size_of::<f32>()) as f64 / seconds / 1e9)
}
