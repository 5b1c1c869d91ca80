//! What a kernel can name: work loops, thread indices, shared memory, atomics, collectives and math.

pub mod hardware;
pub mod math;
