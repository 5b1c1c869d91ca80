//! A layer in which each output weighs every input.

use gpu_runtime::Result;
use gpu_runtime::prelude::*;

use crate::nn::matmul::{Matrix, matmul, matmul_bias};
use crate::nn::{Real, count_rows, expect_len};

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
    with_type!(T as U => sum_columns::<U>(launcher, out_gradient.as_view().cast(), bias_gradient.as_view_mut().cast()))
}

/// The samples, and the inputs of each.
fn sizes<T>(callee: &str, x: &impl AsView<T>, weights: &impl AsView<T>, outputs: usize) -> Result<(usize, usize)> {
    let inputs = count_rows(callee, "weights", weights.as_view().len(), outputs)?;
    Ok((count_rows(callee, "x", x.as_view().len(), inputs)?, inputs))
}

/// A block takes 8 columns, and each of its threads every 32nd row of one.
#[kernel(block = 256, for T in [f32, f16, bf16])]
fn sum_columns<T: Real>(x: &[T], sums: &mut [T]) {
    let (parts, columns) = (shared::<[[f32; 8]; 32]>(), sums.len());
    let (first_row, within) = (thread::index() / 8, thread::index() % 8);
    for group in blocks(columns.div_ceil(8)) {
        let column = 8 * group + within;
        let elements = (first_row * columns + column..x.len()).step_by(32 * columns);
        parts[first_row][within] = elements.map(|i| x[i].widen()).sum();
        block::sync();
        if first_row == 0 && column < columns {
            sums[column] = T::round_from(parts.iter().map(|part| part[within]).sum());
        }
        block::sync();
    }
}
