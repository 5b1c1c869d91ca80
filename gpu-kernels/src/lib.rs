//! Ready-made kernels, written in the kernel language.

pub mod operator;
pub mod reduce;

pub use reduce::sum;
