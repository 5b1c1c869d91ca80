//! One step of heat diffusion on a plate whose edge stays as it is.

use gpu_runtime::Result;
use gpu_runtime::prelude::*;

use super::{Runner, check, uniform};

#[kernel]
fn diffuse(heat: &[f32], rows: usize, cols: usize, out: &mut [f32]) {
    for (row, col) in grid((rows, cols)) {
        let at = row * cols + col;
        let is_inside = row > 0 && row < rows - 1 && col > 0 && col < cols - 1;
        out[at] = if is_inside {
            0.6 * heat[at] + 0.1 * (heat[at - cols] + heat[at - 1] + heat[at + 1] + heat[at + cols])
        } else {
            heat[at]
        };
    }
}

pub fn run(device: &Device, side: usize, runner: Runner) -> Result<()> {
    let heat = Vec::from_iter((0..side * side).map(uniform));
    let (on_device, mut out) = (device.upload(&heat)?, device.zeros(heat.len())?);
    runner(&mut || diffuse(device, &on_device, side, side, &mut out))?;

    check(&out.to_vec()?, 1e-6, |at| {
        let is_edge = [at / side, at % side].iter().any(|place| [0, side - 1].contains(place));
        let flow = || [at - side, at - 1, at + 1, at + side].map(|from| f64::from(heat[from] - heat[at])).iter().sum();
        f64::from(heat[at]) + 0.1 * if is_edge { 0.0 } else { flow() }
    });
    Ok(())
}
