//! A sparse matrix in compressed rows times a vector, with a warp for each row.

use gpu_runtime::Result;
use gpu_runtime::prelude::*;

use super::{Runner, check, scramble, uniform};

#[kernel]
fn multiply(starts: &[u32], columns: &[u32], values: &[f32], x: &[f32], out: &mut [f32]) {
    for row in warps(out.len()) {
        let (start, end) = (starts[row] as usize, starts[row + 1] as usize);
        let mut part = 0.0;
        for entry in lanes(end - start) {
            part += values[start + entry] * x[columns[start + entry] as usize];
        }
        let total = warp::reduce(part, |a, b| a + b);
        warp::once(|| out[row] = total);
    }
}

pub fn run(device: &Device, rows: usize, runner: Runner) -> Result<()> {
    let (mut starts, mut columns) = (vec![0], Vec::new());
    for row in 0..rows {
        for _ in 0..scramble(row) % 128 {
            columns.push(((row + scramble(columns.len()) as usize % 2048) % rows) as u32);
        }
        starts.push(columns.len() as u32);
    }
    let [values, x] = [columns.len(), rows].map(|len| Vec::from_iter((0..len).map(uniform)));
    let matrix = (device.upload(&starts)?, device.upload(&columns)?, device.upload(&values)?);
    let (vector, mut out) = (device.upload(&x)?, device.zeros(rows)?);
    runner(&mut || multiply(device, &matrix.0, &matrix.1, &matrix.2, &vector, &mut out))?;

    let product = |entry: u32| f64::from(values[entry as usize]) * f64::from(x[columns[entry as usize] as usize]);
    check(&out.to_vec()?, 1e-5, |row| (starts[row]..starts[row + 1]).map(product).sum());
    Ok(())
}
