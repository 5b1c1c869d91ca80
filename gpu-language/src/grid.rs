//! All threads of the launch.

use crate::atomic::Ordering;
use crate::block;
use crate::primitives::{self, GRID};
use crate::thread::Xyz;

/// The threads of the launch.
pub fn size() -> usize {
    block::count() * block::size()
}

/// The blocks of the grid in each dimension: CUDA's `gridDim`.
pub fn shape() -> Xyz {
    Xyz::along(primitives::grid_shape)
}

/// Promises that `value` is the same in all threads, so that it may decide whether they reach [`sync`] or a work loop.
pub fn uniform<T: Copy>(value: T) -> T {
    primitives::uniform(GRID, value)
}

/// Waits for all threads of the launch, and makes their writes visible to each other.
///
/// It makes the launch cooperative: the grid gets no more blocks than the device runs at once.
pub fn sync() {
    const PHASE: u32 = 1 << 31;
    primitives::barrier(GRID);
    block::once(|| {
        // The shares add up to `PHASE`, so the last arrival flips that bit and leaves the others as they were.
        let share = if block::index() == 0 { PHASE + 1 - block::count() as u32 } else { 1 };
        let arrivals = primitives::grid_barrier();
        let before = arrivals.fetch_add_ordered(share, Ordering::Release);
        while (arrivals.load_ordered(Ordering::Acquire) ^ before) & PHASE == 0 {}
    });
    block::sync();
}
