//! The blocks that run together under `#[kernel(cluster = N)]`, and can reach each other's shared memory.
//!
//! Without that option, each block is a cluster of one.

use crate::block;
use crate::primitives::{self, CLUSTER};

/// The blocks of a cluster, which are neighbours along x.
pub fn size() -> usize {
    primitives::cluster_size() as usize
}

/// The cluster's index in the grid.
pub fn index() -> usize {
    uniform(block::index() / size())
}

/// The index of the caller's block in its cluster.
pub fn rank() -> usize {
    block::position().x % size()
}

/// Waits for all threads of the cluster, and makes their writes visible to each other.
pub fn sync() {
    primitives::barrier(CLUSTER);
}

/// Promises that `value` is the same in all threads of the cluster, so that it may decide whether they reach [`sync`].
pub fn uniform<T: Copy>(value: T) -> T {
    primitives::uniform(CLUSTER, value)
}

/// The same place in the shared memory of the block with rank `rank % size()`. To write there, use atomics.
///
/// # Safety
/// `place` must be in shared memory. The other block must have started and not have ended, so the accesses need a
/// [`sync`] before them and one after.
pub unsafe fn shared_of<T: ?Sized>(place: &T, rank: usize) -> &T {
    if size() == 1 { place } else { primitives::map_shared(place, (rank % size()) as u32) }
}
