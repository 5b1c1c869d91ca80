//! What a kernel can name: work loops, thread indices, shared memory, atomics, collectives and math.
//!
//! This is ordinary Rust, which rustc checks kernels against. The kernel compiler reads the same source and inlines
//! it, down to the few functions of `primitives` and [`hardware`] that it implements itself. On the host, whatever
//! needs other threads panics.

pub mod atomic;
pub mod block;
pub mod cluster;
pub mod grid;
pub mod hardware;
pub mod masked;
pub mod math;
mod memory;
mod primitives;
mod sequential;
pub mod target;
pub mod tensor;
pub mod thread;
pub mod warp;
pub mod wide;
pub mod work;

/// The names that kernels use.
pub mod prelude {
    pub use crate::atomic::Atomic;
    pub use crate::memory::{dynamic_shared, shared};
    pub use crate::target::{Target, inline_ptx};
    pub use crate::work::{blocks, grid, lanes, threads, warps};
    pub use crate::{atomic, block, cluster, grid, hardware, masked, math, target, tensor, thread, warp, wide};
}

macro_rules! sources {
    ($($name:literal),*) => { &[$(($name, include_str!(concat!($name, ".rs")))),*] };
}

/// The module path and the text of each file, for the kernel compiler.
#[doc(hidden)]
pub const SOURCES: &[(&str, &str)] = sources![
    "atomic",
    "block",
    "cluster",
    "grid",
    "hardware",
    "masked",
    "memory",
    "primitives",
    "target",
    "thread",
    "warp",
    "wide",
    "work"
];
