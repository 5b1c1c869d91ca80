//! Each reduction as a kernel for a whole slice, which a graph can fuse into, and one for rows.
//!
//! Those that are `unsafe` need an `A` that is `Pod`, and fills `WORDS` words of 32 bits but for at most three bytes.

use gpu_runtime::prelude::*;

use super::pool::Pool;
use super::rows::{Rows, THREADS, in_rows};
use crate::key::{Bits, Order};
use crate::operator::{Accumulator, Arithmetic, Operator, Sum};
use leading::Leading;

#[kernel(block = THREADS, resident = 4)]
pub unsafe fn reduce_all<T: Copy, A: Accumulator<T>, O: Operator<A>, const WORDS: usize>(
    x: &[T],
    counters: &[Atomic<u64>],
    out: &mut [T],
) {
    whole::<A, O, WORDS>(x.len(), counters, |i| A::widen(x[i]), |total| out[0] = total.narrow());
}

#[kernel(block = THREADS)]
pub unsafe fn reduce_in_rows<T: Copy, A: Accumulator<T>, O: Operator<A>, const WORDS: usize>(
    x: &[T],
    rows: Rows,
    counters: &[Atomic<u64>],
    out: &mut [T],
) {
    in_rows::<A, O, WORDS>(out.len(), rows, counters, |i, _| A::widen(x[i]), |row, total| out[row] = total.narrow());
}

#[kernel(block = THREADS, resident = 4)]
pub unsafe fn dot_all<T: Copy, A: Accumulator<T> + Arithmetic, const WORDS: usize>(
    x: &[T],
    y: &[T],
    counters: &[Atomic<u64>],
    out: &mut [T],
) {
    whole::<A, Sum, WORDS>(x.len(), counters, |i| A::widen(x[i]) * A::widen(y[i]), |total| out[0] = total.narrow());
}

#[kernel(block = THREADS)]
pub unsafe fn dot_in_rows<T: Copy, A: Accumulator<T> + Arithmetic, const WORDS: usize>(
    x: &[T],
    y: &[T],
    rows: Rows,
    counters: &[Atomic<u64>],
    out: &mut [T],
) {
    let product = |i: usize, _| A::widen(x[i]) * A::widen(y[i]);
    in_rows::<A, Sum, WORDS>(out.len(), rows, counters, product, |row, total| out[row] = total.narrow());
}

#[kernel(block = THREADS, resident = 4)]
pub fn first_of_all<W: Bits>(x: &[W], order: Order<W>, counters: &[Atomic<u64>], out: &mut [u64]) {
    let ranked = |i: usize| -> [u64; 2] { [order.encode(x[i]).into(), i as u64] };
    whole::<[u64; 2], Leading, 4>(x.len(), counters, ranked, |first| out[0] = first[1]);
}

#[kernel(block = THREADS)]
pub fn first_in_rows<W: Bits>(x: &[W], order: Order<W>, rows: Rows, counters: &[Atomic<u64>], out: &mut [u64]) {
    let ranked = |i: usize, col: usize| -> [u64; 2] { [order.encode(x[i]).into(), col as u64] };
    in_rows::<[u64; 2], Leading, 4>(out.len(), rows, counters, ranked, |row, first| out[row] = first[1]);
}

#[device]
fn whole<A: Copy, O: Operator<A>, const WORDS: usize>(
    len: usize,
    counters: &[Atomic<u64>],
    element: impl Fn(usize) -> A,
    finish: impl FnOnce(A),
) {
    let (pool, mut part) = (Pool::<WORDS>::join(counters.as_chunks().0, grid::shape().x), O::IDENTITY);
    for i in grid(len) {
        part = O::combine(part, element(i));
    }
    pool.reduce::<A, O>(block::position().x, part, finish);
}

#[device]
mod leading {
    use super::Operator;

    /// Of two words with their positions, the lesser word, or else the earlier.
    pub struct Leading;

    impl Operator<[u64; 2]> for Leading {
        const IDENTITY: [u64; 2] = [u64::MAX; 2];

        fn combine(first: [u64; 2], second: [u64; 2]) -> [u64; 2] {
            if (second[0] < first[0]) | ((second[0] == first[0]) & (second[1] < first[1])) { second } else { first }
        }
    }
}
