//! GPU kernels in plain Rust: devices, buffers, launches and graphs.
