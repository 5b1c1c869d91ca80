//! A layer in which each output weighs every input.

use gpu_runtime::Result;
use gpu_runtime::prelude::*;

use crate::nn::matmul::{Matrix, matmul, matmul_bias};
use crate::nn::{Real, count_rows, expect_len};

/// A bias's gradient is added up in stretches of at least this many samples, until this many blocks have work.
const LEAST_STRETCH: usize = 512;
const BLOCKS_WANTED: usize = 1024;

/// `out = weights * x + bias` for each sample of `x`. `weights` has a row for each element of `bias`.
pub fn dense<T: Real>(
    launcher: impl Launcher,
    x: impl AsView<T>,
    weights: impl AsView<T>,
    bias: impl AsView<T>,
    out: impl AsViewMut<T>,
) -> Result<()> {
    let outputs = bias.as_view().len();
    let (samples, inputs) = sizes("dense", &x, &weights, outputs)?;
    expect_len("dense", "out", out.as_view().len(), samples.checked_mul(outputs))?;
    matmul_bias(
        launcher,
        Matrix::new(&x, samples, inputs),
        Matrix::new(&weights, outputs, inputs).transposed(),
        bias,
        out,
    )
}

/// The backward pass of [`dense`].
pub fn dense_backward<T: Real>(
    launcher: impl Launcher,
    x: impl AsView<T>,
    weights: impl AsView<T>,
    out_gradient: impl AsView<T>,
    x_gradient: impl AsViewMut<T>,
    weights_gradient: impl AsViewMut<T>,
    mut bias_gradient: impl AsViewMut<T>,
) -> Result<()> {
    let (name, outputs) = ("dense_backward", bias_gradient.as_view().len());
    let (samples, inputs) = sizes(name, &x, &weights, outputs)?;
    expect_len(name, "out_gradient", out_gradient.as_view().len(), samples.checked_mul(outputs))?;
    expect_len(name, "weights_gradient", weights_gradient.as_view().len(), outputs * inputs)?;
    let gradient = Matrix::new(&out_gradient, samples, outputs);
    if !x_gradient.as_view().is_empty() {
        expect_len(name, "x_gradient", x_gradient.as_view().len(), samples * inputs)?;
        matmul(launcher, gradient, Matrix::new(&weights, outputs, inputs), x_gradient)?;
    }
    matmul(launcher, gradient.transposed(), Matrix::new(&x, samples, inputs), weights_gradient)?;
    launcher.discard(&mut bias_gradient)?;
    let stretches = (samples / LEAST_STRETCH).min(BLOCKS_WANTED / outputs.div_ceil(8).max(1));
    with_type!(T as U => {
        let (rows, sums) = (out_gradient.as_view().cast(), bias_gradient.as_view_mut().cast());
        if stretches <= 1 {
            return sum_columns::<U, U>(launcher, rows, outputs, sums);
        }
        let mut partials = launcher.scratch(stretches * outputs)?;
        sum_columns::<U, f32>(launcher, rows, outputs, &mut partials)?;
        sum_columns::<f32, U>(launcher, &partials, outputs, sums)
    })
}

/// The samples, and the inputs of each.
fn sizes<T>(callee: &str, x: &impl AsView<T>, weights: &impl AsView<T>, outputs: usize) -> Result<(usize, usize)> {
    let inputs = count_rows(callee, "weights", weights.as_view().len(), outputs)?;
    Ok((count_rows(callee, "x", x.as_view().len(), inputs)?, inputs))
}

/// Each row of `sums` takes its turns at 32 rows of `x`. A block has 8 columns of one.
#[kernel(block = 256)]
fn sum_columns<T: Real, S: Real>(x: &[T], columns: usize, sums: &mut [S]) {
    let (parts, stretches) = (shared::<[[f32; 8]; 32]>(), sums.len() / columns.max(1));
    let (first_row, within) = (thread::index() / 8, thread::index() % 8);
    for (stretch, group) in blocks((stretches, columns.div_ceil(8))) {
        let column = 8 * group + within;
        let elements = ((32 * stretch + first_row) * columns + column..x.len()).step_by(32 * stretches * columns);
        parts[first_row][within] = elements.map(|i| x[i].widen()).sum();
        block::sync();
        if first_row == 0 && column < columns {
            sums[stretch * columns + column] = S::round_from(parts.iter().map(|part| part[within]).sum());
        }
        block::sync();
    }
}
instantiate!(sum_columns::<f32, f32>);
instantiate!(sum_columns::<f16, f16>);
instantiate!(sum_columns::<f16, f32>);
instantiate!(sum_columns::<f32, f16>);
instantiate!(sum_columns::<bf16, bf16>);
instantiate!(sum_columns::<bf16, f32>);
instantiate!(sum_columns::<f32, bf16>);
