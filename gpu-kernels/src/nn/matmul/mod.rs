//! Products of matrices: batched, transposed, and with an [`Epilogue`] of your own.
//!
//! ```
//! use gpu_kernels::nn::matmul::{Matrix, matmul};
//! # let gpu = gpu_runtime::Device::best()?;
//! let (a, mut out) = (gpu.upload(&[1.0, 2.0, 3.0, 4.0, 5.0, 6.0])?, gpu.zeros(4)?);
//! matmul::<f32>(&gpu, Matrix::new(&a, 2, 3), Matrix::new(&a, 2, 3).transposed(), &mut out)?;
//! assert_eq!(out.to_vec()?, [14.0, 32.0, 32.0, 77.0]);
//! # Ok::<(), gpu_runtime::Error>(())
//! ```

#![expect(clippy::needless_range_loop, reason = "the indices of unrolled loops are rows and columns")]

#[doc(hidden)]
pub mod fma;
#[doc(hidden)]
pub mod groups;
#[doc(hidden)]
pub mod job;
mod kernels;
#[doc(hidden)]
pub mod output;
#[doc(hidden)]
pub mod plain;
mod plan;
mod repack;
#[doc(hidden)]
pub mod warps;

use gpu_runtime::Result;
use gpu_runtime::prelude::*;
use job::{Factor, Job};
pub use kernels::{Bf16, F16, F32, Kernels, Launch, Tf32};
pub use output::{Bias, Epilogue, Position};
pub use plan::{Method, Plan};

use super::{Real, count_rows, expect_len, refusal};

/// Sizes and the blocks' shares are counted in 32 bits.
const SIZE_LIMIT: usize = 1 << 30;

/// A factor of a product: one row-major matrix, or a batch of them one after another.
#[derive(Clone, Copy, Debug)]
pub struct Matrix<'a, T> {
    elements: View<'a, T>,
    rows: usize,
    columns: usize,
    is_transposed: bool,
}

impl<'a, T> Matrix<'a, T> {
    /// As many matrices of this shape as `elements` holds.
    pub fn new(elements: &'a impl AsView<T>, rows: usize, columns: usize) -> Self {
        Self { elements: elements.as_view(), rows, columns, is_transposed: false }
    }

    /// The same memory with rows and columns exchanged.
    #[must_use]
    pub fn transposed(self) -> Self {
        Self { rows: self.columns, columns: self.rows, is_transposed: !self.is_transposed, ..self }
    }

    /// `keeps_rows` is for the left factor, whose rows are the product's.
    fn factor(&self, name: &str, batches: usize, keeps_rows: bool) -> Result<Factor> {
        if self.rows.max(self.columns) > SIZE_LIMIT {
            return Err(refusal("matmul", name, format!("has more than {SIZE_LIMIT} rows or columns")));
        }
        let count = if self.elements.len() == self.rows * self.columns { 1 } else { batches };
        expect_len("matmul", name, self.elements.len(), (self.rows * self.columns).checked_mul(count))?;
        let stride = if self.is_transposed { self.rows } else { self.columns };
        Ok(Factor {
            count: count as u32,
            stride: stride as u32,
            along_depth: (keeps_rows != self.is_transposed).into(),
        })
    }
}

/// `out = a * b`, for each matrix that `out` holds. A factor of one matrix serves the whole batch.
///
/// Sums are kept in `f32`, and `f32` factors keep all their bits. [`Tf32`] trades some for speed.
pub fn matmul<T: Real>(launcher: impl Launcher, a: Matrix<T>, b: Matrix<T>, out: impl AsViewMut<T>) -> Result<()> {
    matmul_bias(launcher, a, b, a.elements.slice(..0), out)
}

/// As [`matmul`], and adds `bias` to each row, unless it is empty.
pub fn matmul_bias<T: Real>(
    launcher: impl Launcher,
    a: Matrix<T>,
    b: Matrix<T>,
    bias: impl AsView<T>,
    mut out: impl AsViewMut<T>,
) -> Result<()> {
    fn cast<T: Pod, U: Pod>(Matrix { elements, rows, columns, is_transposed }: Matrix<T>) -> Matrix<U> {
        Matrix { elements: elements.cast(), rows, columns, is_transposed }
    }

    let (bias, out) = (bias.as_view(), out.as_view_mut());
    if !bias.is_empty() {
        expect_len("matmul", "bias", bias.len(), b.columns)?;
    }
    with_type!(T as U => {
        matmul_with::<<U as kernels::BuiltIn>::Kernels>(launcher, cast(a), cast(b), bias.cast(), out.cast())
    })
}

/// As [`matmul`], by the kernels `K`, whose epilogue gets `extra`.
pub fn matmul_with<K: Kernels>(
    launcher: impl Launcher,
    a: Matrix<K::Element>,
    b: Matrix<K::Element>,
    extra: impl AsView<K::Element>,
    out: impl AsViewMut<K::Element>,
) -> Result<()> {
    let batches = out.as_view().len() / a.rows.saturating_mul(b.columns).max(1);
    let plan = Plan::fastest::<K>(launcher.capabilities(), [batches, a.rows, b.columns, a.columns]);
    matmul_by::<K>(launcher, plan, a, b, extra, out)
}

/// As [`matmul_with`], in the way that `plan` says. It is for tuning and tests.
pub fn matmul_by<K: Kernels>(
    launcher: impl Launcher,
    plan: Plan,
    a: Matrix<K::Element>,
    b: Matrix<K::Element>,
    extra: impl AsView<K::Element>,
    mut out: impl AsViewMut<K::Element>,
) -> Result<()> {
    let (extra, mut out) = (extra.as_view(), out.as_view_mut());
    if a.columns != b.rows {
        return Err(refusal("matmul", "b", format!("has {} rows, and `a` has {} columns", b.rows, a.columns)));
    }
    let batches = count_rows("matmul", "out", out.len(), a.rows.saturating_mul(b.columns))?;
    let is_empty = a.rows == 0 || b.columns == 0;
    if batches == 0 && (is_empty || a.elements.is_empty() || b.elements.is_empty()) {
        return Ok(());
    }
    let (mut left, mut right) = (a.factor("a", batches, true)?, b.factor("b", batches, false)?);
    expect_len(
        "matmul",
        "out",
        out.len(),
        a.rows * b.columns * left.count.max(right.count).max(batches as u32) as usize,
    )?;

    let (mut copy_of_a, mut copy_of_b) = (None, None);
    if plan.method.uses_tensor_cores() {
        copy_of_a = repack::if_unfit(launcher, a.elements, &mut left, a.rows, a.columns)?;
        copy_of_b = repack::if_unfit(launcher, b.elements, &mut right, b.columns, a.columns)?;
    }
    let job = Job::new(plan, [batches, a.rows, b.columns, a.columns], left, right)?;
    let a = copy_of_a.as_ref().map_or(a.elements, Buffer::as_view);
    let b = copy_of_b.as_ref().map_or(b.elements, Buffer::as_view);
    let blocks = plan.method.blocks(launcher.capabilities(), job.parts as usize, job.columns as usize);
    launcher.discard(&mut out)?;
    if job.splits == 1 {
        let (mut none, launcher) = (launcher.scratch(0)?, launcher.with_shape(Shape::grid(blocks)));
        return K::multiply(launcher, plan.method, Launch { job, blocks, a, b, extra }, none.as_view_mut(), out);
    }
    let (mut partials, shaped) =
        (launcher.scratch(job.splits as usize * out.len())?, launcher.with_shape(Shape::grid(blocks)));
    K::multiply(shaped, plan.method, Launch { job, blocks, a, b, extra }, partials.as_view_mut(), out.slice_mut(..0))?;
    K::finish(launcher, job, partials.as_view(), extra, out)
}
