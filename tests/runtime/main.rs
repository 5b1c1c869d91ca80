//! The runtime, on every device that is present.

mod buffers;
mod graphs;
mod kernels;
mod launches;
