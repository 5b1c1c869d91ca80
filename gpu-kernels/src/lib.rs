//! Ready-made kernels, written in the kernel language.
//!
//! Each function takes a launcher first and its outputs last, so it is both a call and a graph node, on every device.
//! Slices whose lengths don't fit each other are refused before anything is launched.
//!
//! | Feature | Adds |
//! |---|---|
//! | none | `f32`, `i32` and `u32`; and 64-bit keys for the sorts |
//! | `wide` | `f64`, `i64` and `u64` |
//! | `narrow` | `f16` and `bf16`; and integers of 8 and 16 bits as keys |
//! | `nn` | The kernels of neural networks; or by family, `activation`, `decode`, `layers`, `matmul` and `rows` |

/// Calls a macro with each number that the features ask for, and the type that it is added up in.
macro_rules! each_number {
    ($then:ident) => {
        $then!(f32, f32);
        $then!(i32, i32);
        $then!(u32, u32);
        #[cfg(feature = "wide")]
        $then!(f64, f64);
        #[cfg(feature = "wide")]
        $then!(i64, i64);
        #[cfg(feature = "wide")]
        $then!(u64, u64);
        #[cfg(feature = "narrow")]
        $then!(f16, f32);
        #[cfg(feature = "narrow")]
        $then!(bf16, f32);
    };
}

/// Calls a macro with the unsigned integer of each width that the features ask for.
macro_rules! each_word {
    ($then:ident) => {
        $then!(u32);
        #[cfg(feature = "wide")]
        $then!(u64);
        #[cfg(feature = "narrow")]
        $then!(u8);
        #[cfg(feature = "narrow")]
        $then!(u16);
    };
}

#[doc(hidden)]
pub mod ahead;
mod arrival;
mod check;
pub mod convert;
pub mod elementwise;
mod gather;
pub mod histogram;
pub mod key;
#[cfg(any(feature = "activation", feature = "matmul", feature = "rows"))]
pub mod nn;
pub mod operator;
pub mod random;
pub mod reduce;
mod relay;
pub mod scan;
pub mod select;
mod slot;
pub mod sort;
pub mod top;
pub mod transpose;

#[doc(hidden)]
pub use gpu_runtime as runtime;

pub use elementwise::{add, axpy, cast, divide, fill, iota, multiply, scale, subtract};
pub use gather::{gather, scatter_add};
pub use histogram::{bincount, histogram, histogram_by};
pub use operator::{Between, Function, Max, Min, Operator, Sum};
pub use reduce::{argmax, argmin, dot, max, min, reduce, sum};
pub use scan::{exclusive_scan, exclusive_sum, inclusive_scan, inclusive_sum};
pub use select::{partition, run_lengths, select, unique};
pub use sort::{Sort, argsort, sort, sort_by_key, sort_pairs};
pub use top::{bottom_k, top_k};
pub use transpose::transpose;
