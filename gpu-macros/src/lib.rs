//! The macros that compile Rust functions and PTX templates into kernels.
