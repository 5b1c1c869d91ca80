//! The threads that the caller shares memory with.
//!
//! All of them must reach [`sync`], a vote, a reduction or a scan together; the compiler refuses code where some might
//! not. Each of these is a barrier. All but `sync` need blocks of whole warps.

use crate::memory::shared;
use crate::primitives::{self, BLOCK};
use crate::thread::{self, Xyz};
use crate::{grid, warp};

/// The block's index in the grid, counting along x first.
pub fn index() -> usize {
    let (position, shape) = (position(), grid::shape());
    (position.z * shape.y + position.y) * shape.x + position.x
}

/// The block's position in the grid: CUDA's `blockIdx`.
pub fn position() -> Xyz {
    Xyz::along(primitives::block_position)
}

/// The threads of a block.
pub fn size() -> usize {
    (primitives::block_shape(0) * primitives::block_shape(1) * primitives::block_shape(2)) as usize
}

/// The threads of a block in each dimension: CUDA's `blockDim`.
pub fn shape() -> Xyz {
    Xyz::along(primitives::block_shape)
}

/// The blocks of the grid.
pub fn count() -> usize {
    let shape = grid::shape();
    shape.x * shape.y * shape.z
}

/// Waits for all threads of the block, and makes their writes visible to each other.
pub fn sync() {
    primitives::barrier(BLOCK);
}

/// Runs `action` in the block's first thread only.
pub fn once(action: impl FnOnce()) {
    if thread::index() == 0 {
        action();
    }
}

/// Promises that `value` is the same in all threads of the block, so that it may decide whether they reach a barrier.
pub fn uniform<T: Copy>(value: T) -> T {
    primitives::uniform(BLOCK, value)
}

/// The value of the thread with this index, which must be the same in all threads.
pub fn broadcast<T: Copy>(value: T, from: usize) -> T {
    assert!(from < size(), "the block has no thread to broadcast from");
    share(from, || value)
}

/// As [`once`], and gives the result to all threads: `block::elect(|| tickets.fetch_add(1))`.
pub fn elect<T: Copy>(action: impl FnOnce() -> T) -> T {
    share(0, action)
}

fn share<T: Copy>(from: usize, value: impl FnOnce() -> T) -> T {
    let slot = shared::<T>();
    if thread::index() == from {
        *slot = value();
    }
    sync();
    let value = *slot;
    sync();
    value
}

/// Whether any thread votes yes.
pub fn any(vote: bool) -> bool {
    across_warps(warp::any(vote), |a, b| a | b)
}

/// Whether all threads vote yes.
pub fn all(vote: bool) -> bool {
    !any(!vote)
}

/// All threads' values combined in order, in every thread. `combine` is as for [`warp::reduce`].
pub fn reduce<T: Copy>(value: T, combine: impl Fn(T, T) -> T) -> T {
    across_warps(warp::reduce(value, &combine), combine)
}

/// The values of threads 0 to the caller, combined in order.
pub fn scan<T: Copy>(value: T, combine: impl Fn(T, T) -> T) -> T {
    let within = warp::scan(value, &combine);
    let before = earlier_warps(within, &combine);
    if warp::index() == 0 { within } else { combine(before, within) }
}

/// The values of the threads before the caller, combined in order. The first thread gets `identity`.
pub fn exclusive_scan<T: Copy>(value: T, identity: T, combine: impl Fn(T, T) -> T) -> T {
    let inclusive = warp::scan(value, &combine);
    let (before, within) = (earlier_warps(inclusive, &combine), warp::shuffle_up(inclusive, 1));
    match (warp::index(), warp::lane()) {
        (0, 0) => identity,
        (0, _) => within,
        (_, 0) => before,
        _ => combine(before, within),
    }
}

fn across_warps<T: Copy>(of_warp: T, combine: impl Fn(T, T) -> T) -> T {
    uniform(warp::reduce_first(size() / warp::SIZE, gather(of_warp), combine))
}

/// The totals of the warps before the caller's, from each warp's own scan. For the first warp it means nothing.
fn earlier_warps<T: Copy>(scanned: T, combine: impl Fn(T, T) -> T) -> T {
    warp::shuffle(warp::scan(gather(scanned), combine), warp::index().wrapping_sub(1))
}

/// Gives lane `i` of every warp the value of the last lane of warp `i`, or of the last warp.
fn gather<T: Copy>(value: T) -> T {
    let of_warps = shared::<[T; warp::SIZE]>();
    if warp::lane() == warp::SIZE - 1 {
        of_warps[warp::index() % warp::SIZE] = value;
    }
    sync();
    let gathered = of_warps[warp::lane().min((size() / warp::SIZE).wrapping_sub(1))];
    // A loop may come back here before the slowest warp has read.
    sync();
    gathered
}
