//! The calling thread.

use crate::{block, primitives};

/// A position or a size in three dimensions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Xyz {
    /// The dimension along which neighbours are in one warp.
    pub x: usize,
    /// The second.
    pub y: usize,
    /// The third.
    pub z: usize,
}

/// Its index in its block, counting along x first.
pub fn index() -> usize {
    primitives::thread_index() as usize
}

/// Its index among all threads of the launch.
pub fn global_index() -> usize {
    block::index() * block::size() + index()
}

/// Its position in its block: CUDA's `threadIdx`.
pub fn position() -> Xyz {
    Xyz::along(primitives::thread_position)
}

impl Xyz {
    pub(crate) fn along(axis: impl Fn(u32) -> u32) -> Self {
        Self { x: axis(0) as usize, y: axis(1) as usize, z: axis(2) as usize }
    }
}
