//! A block's shared memory.

use crate::primitives;

/// Memory that all threads of the block see, such as `shared::<[[f32; 33]; 32]>()`.
///
/// Each call in the source is another allocation. It starts with unspecified contents, and one thread's writes reach
/// the others at [`block::sync`](crate::block::sync). `T` cannot hold references or iterators, and `unsafe` code must not
/// count on any invariant of a value from here.
pub fn shared<'block, T>() -> &'block mut T {
    primitives::shared()
}

/// As [`shared`], of the size that the launch gives with `Shape::shared_bytes`. Every call gives the same bytes.
pub fn dynamic_shared<'block, T>() -> &'block mut [T] {
    primitives::dynamic_shared()
}
