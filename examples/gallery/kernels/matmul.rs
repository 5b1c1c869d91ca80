//! The product of two square matrices, a tile at a time through shared memory.

use gpu_runtime::Result;
use gpu_runtime::prelude::*;

use super::{Runner, check, uniform};

#[device]
const TILE: usize = 16;

/// `n` is a multiple of the tile.
#[kernel(block = TILE * TILE)]
fn multiply(a: &[f32], b: &[f32], n: usize, out: &mut [f32]) {
    let (of_a, of_b) = (shared::<[[f32; TILE]; TILE]>(), shared::<[[f32; TILE]; TILE]>());
    let (y, x) = (thread::index() / TILE, thread::index() % TILE);
    for (down, across) in blocks((n / TILE, n / TILE)) {
        let (row, col) = (down * TILE + y, across * TILE + x);
        let mut total = 0.0;
        for start in (0..n).step_by(TILE) {
            of_a[y][x] = a[row * n + start + x];
            of_b[y][x] = b[(start + y) * n + col];
            block::sync();
            for k in 0..TILE {
                total = of_a[y][k].mul_add(of_b[k][x], total);
            }
            block::sync();
        }
        out[row * n + col] = total;
    }
}

pub fn run(device: &Device, n: usize, runner: Runner) -> Result<()> {
    let [a, b] = [0, n * n].map(|first| Vec::from_iter((first..first + n * n).map(uniform)));
    let (inputs, mut out) = ([device.upload(&a)?, device.upload(&b)?], device.zeros(n * n)?);
    runner(&mut || multiply(device, &inputs[0], &inputs[1], n, &mut out))?;

    check(&out.to_vec()?, 1e-5, |at| (0..n).map(|k| f64::from(a[at / n * n + k]) * f64::from(b[k * n + at % n])).sum());
    Ok(())
}
