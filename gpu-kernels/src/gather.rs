//! Moving elements by index.

use gpu_runtime::prelude::*;
use gpu_runtime::{Instance, Result};

use crate::check;
use crate::operator::Arithmetic;

/// The most sums that a block adds up in its shared memory first, which spares the crowd at each address.
#[device]
const LOCAL_SUMS: usize = 4096;

/// Sets `out[i]` to `x[indices[i]]`. An index out of bounds is the kernel's failure.
pub fn gather<T: Pod>(
    launcher: impl Launcher,
    x: impl AsView<T>,
    indices: impl AsView<u32>,
    mut out: impl AsViewMut<T>,
) -> Result<()> {
    let (indices, out) = (indices.as_view(), out.as_view_mut());
    check::length("gather", "out", out.len(), indices.len())?;
    if size_of::<T>() == size_of::<u32>() && align_of::<T>() == align_of::<u32>() {
        return gather_words(launcher, x.as_view().cast(), indices, out.cast());
    }
    gather_in_rows(launcher, x.as_view(), indices, indices.len(), out)
}

/// As [`gather`], where each row of `cols` indices counts from the start of the same row of `x`.
pub(crate) fn gather_in_rows<T: Pod>(
    launcher: impl Launcher,
    x: View<'_, T>,
    indices: View<'_, u32>,
    cols: usize,
    out: ViewMut<'_, T>,
) -> Result<()> {
    fn by<P: Pod, T: Pod>(
        launcher: impl Launcher,
        x: View<T>,
        indices: View<u32>,
        cols: usize,
        out: ViewMut<T>,
    ) -> Result<()>
    where
        gather_parts<P>: Instance,
    {
        gather_parts::<P>(launcher, x.cast(), indices, cols, size_of::<T>() / size_of::<P>(), out.cast())
    }
    let gather = if align_of::<T>() >= align_of::<u32>() { by::<u32, T> } else { by::<u8, T> };
    gather(launcher, x, indices, cols, out)
}

#[kernel]
fn gather_words(x: &[u32], indices: &[u32], out: &mut [u32]) {
    for i in grid(out.len()) {
        out[i] = x[indices[i] as usize];
    }
}

/// Moves elements that are `parts` of `P` each.
#[kernel(for P in [u8, u32])]
fn gather_parts<P: Copy>(x: &[P], indices: &[u32], cols: usize, parts: usize, out: &mut [P]) {
    for (i, part) in grid((indices.len(), parts)) {
        let row_start = if i < cols { 0 } else { i - i % cols };
        out[i * parts + part] = x[(row_start + indices[i] as usize) * parts + part];
    }
}

/// Adds each `x[i]` to `out[indices[i]]`. Floats are added in any order, so their last bits can differ between runs.
#[kernel(for T in [f32, f64, i32, u32, i64, u64])]
pub fn scatter_add<T: atomic::Word + Arithmetic>(x: &[T], indices: &[u32], out: &[Atomic<T>]) {
    assert!(x.len() == indices.len(), "`x` and `indices` differ in length");
    let is_crowded = out.len() <= LOCAL_SUMS && out.len() <= x.len() / block::count();
    if !is_crowded {
        for i in grid(x.len()) {
            out[indices[i] as usize].fetch_add(x[i]);
        }
        return;
    }
    let local = &shared::<[Atomic<T>; LOCAL_SUMS]>()[..out.len()];
    for index in threads(local.len()) {
        local[index].store(T::ZERO);
    }
    block::sync();
    for i in grid(x.len()) {
        local[indices[i] as usize].fetch_add(x[i]);
    }
    block::sync();
    for index in threads(local.len()) {
        let sum = local[index].load();
        if sum != T::ZERO {
            out[index].fetch_add(sum);
        }
    }
}
