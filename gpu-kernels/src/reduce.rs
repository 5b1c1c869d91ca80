//! Reductions of a whole slice, in one launch.

use gpu_runtime::Result;
use gpu_runtime::atomic::Ordering;
use gpu_runtime::prelude::*;

use crate::operator::{Operator, Sum};

/// More than a `grid` loop that carries a value is ever given.
const MOST_BLOCKS: usize = 4096;

/// Sets `out[0]` to the sum of `x`.
pub fn sum(launcher: impl Launcher, x: impl AsView<f32>, mut out: impl AsViewMut<f32>) -> Result<()> {
    let written = out.as_view().len().min(1);
    launcher.discard(out.as_view_mut().slice_mut(..written))?;
    let partials = launcher.scratch(MOST_BLOCKS)?;
    launcher.with_counters(1, |arrivals| reduce_all::<f32, Sum>(launcher, x, partials, arrivals, out))
}

/// The kernel of [`sum`].
#[kernel(for T in [f32], for O in [Sum])]
pub fn reduce_all<T: Copy, O: Operator<T>>(x: &[T], partials: &mut [T], arrivals: &[Atomic<u32>], out: &mut [T]) {
    let mut part = O::IDENTITY;
    for i in grid(x.len()) {
        part = O::combine(part, x[i]);
    }
    across_grid::<T, O>(part, partials, arrivals, |total| out[0] = total);
}

/// Combines all threads' parts. The last block to arrive combines the blocks' partials, in a fixed order.
#[device]
fn across_grid<T: Copy, O: Operator<T>>(part: T, partials: &mut [T], arrivals: &[Atomic<u32>], finish: impl FnOnce(T)) {
    let of_block = block::reduce(part, O::combine);
    let mut is_last = false;
    block::once(|| {
        partials[block::index()] = of_block;
        is_last = arrivals[0].fetch_add_ordered(1, Ordering::AcqRel) as usize == block::count() - 1;
    });
    if block::broadcast(is_last, 0) {
        let mut part = O::IDENTITY;
        for index in threads(block::count()) {
            part = O::combine(part, partials[index]);
        }
        let total = block::reduce(part, O::combine);
        block::once(|| {
            arrivals[0].store(0);
            finish(total);
        });
    }
}
