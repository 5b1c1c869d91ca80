//! The kernels of neural networks, for `f32`, `f16` and `bf16`. They compute in `f32`, and round once when they store.
//!
//! Matrices are row-major slices. Each family has a cargo feature of its name, and `nn` is all of them.

// One family alone does not use all that they share.
#![cfg_attr(not(feature = "nn"), allow(dead_code, unused_macros))]

#[macro_use]
mod real;

#[cfg(feature = "activation")]
pub mod activation;
#[cfg(feature = "decode")]
pub mod decode;
#[cfg(feature = "layers")]
pub mod layers;
#[cfg(feature = "matmul")]
pub mod matmul;
#[cfg(feature = "rows")]
pub mod rows;

use gpu_runtime::{Error, Result};
pub use real::Real;

/// Refuses a call of `callee` unless `parameter` has the `expected` elements. `None` stands for more than fit a
/// `usize`.
fn expect_len(callee: &str, parameter: &str, len: usize, expected: impl Into<Option<usize>>) -> Result<()> {
    match expected.into() {
        Some(expected) if expected == len => Ok(()),
        Some(expected) => Err(refusal(callee, parameter, format!("has {len} elements, and needs {expected}"))),
        None => Err(refusal(callee, parameter, "would need more elements than a `usize` counts")),
    }
}

/// How many rows of `columns` make up the `len` elements of `parameter`.
fn count_rows(callee: &str, parameter: &str, len: usize, columns: usize) -> Result<usize> {
    if !len.is_multiple_of(columns) {
        return Err(refusal(callee, parameter, format!("has {len} elements, which are not whole rows of {columns}")));
    }
    Ok(len / columns.max(1))
}

fn refusal(callee: &str, parameter: &str, reason: impl Into<String>) -> Error {
    Error::BadArgument { callee: callee.into(), parameter: parameter.into(), reason: reason.into() }
}
