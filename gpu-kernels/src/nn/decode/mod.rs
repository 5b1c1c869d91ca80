//! A transformer's step for one token. Its kernels are short and bound by memory, so each does several things, and in a
//! graph has its weights in registers before the kernel in front of it has ended.

mod attention;
mod embedding;
mod matvec;
mod norm;

pub use attention::{Heads, attend};
pub use embedding::embed;
use gpu_runtime::prelude::*;
pub use matvec::{Finish, Projection, matvec};

use super::Real;

/// The adjacent elements that a thread moves at once.
#[device]
const PACKET: usize = 8;

/// Merges the lanes whose indices differ only in the bits from `low` to below `high`.
#[device]
fn merge_among<V: Copy>(mut value: V, low: u32, high: u32, merge: impl Fn(V, V) -> V) -> V {
    #[unroll]
    for step in 0..5 {
        if 1 << step >= high {
            break;
        }
        if 1 << step >= low {
            value = merge(value, warp::shuffle_xor(value, 1 << step));
        }
    }
    value
}

#[device]
fn sum_among<const N: usize>(values: [f32; N], low: u32, high: u32) -> [f32; N] {
    merge_among(values, low, high, |own, others| std::array::from_fn(|i| own[i] + others[i]))
}

/// By one thread of the CPU, whose vector registers the eight sums fill.
#[device]
fn dot_plainly<T: Real>(left: &[T], right: &[T]) -> f32 {
    let ((lefts, left_rest), (rights, right_rest)) = (left.as_chunks::<8>(), right.as_chunks::<8>());
    let mut sums = [0.0; 8];
    for (left, right) in lefts.iter().zip(rights) {
        sums = std::array::from_fn(|i| sums[i] + left[i].widen() * right[i].widen());
    }
    sums.into_iter().chain(left_rest.iter().zip(right_rest).map(|(a, b)| a.widen() * b.widen())).sum()
}
