//! How rows are dealt out: several to a block, or one to several blocks.

pub use device::Rows;
pub(super) use device::{THREADS, in_rows};

use super::pool::{self, Pool};
use crate::operator::Operator;

/// Rows are cut until they give this many blocks work, or are down to pieces of `LEAST_PIECE` elements.
const BLOCKS_WANTED: usize = 2048;
const LEAST_PIECE: usize = 16 * THREADS;

impl Rows {
    pub(super) fn new(count: usize, cols: usize) -> Self {
        let pieces = (BLOCKS_WANTED / count.max(1)).min(cols / LEAST_PIECE).max(1);
        Self { cols, team: (cols / 16).next_power_of_two().min(THREADS), pieces }
    }

    pub(super) fn cells(self, count: usize) -> usize {
        if self.pieces > 1 { count * pool::cells(self.pieces) } else { 0 }
    }
}

#[gpu_runtime::device]
mod device {
    use gpu_runtime::prelude::*;

    use super::{Operator, Pool, pool};

    pub const THREADS: usize = 256;

    /// The shape of a reduction by rows.
    #[derive(Clone, Copy, Pod, Zeroable)]
    #[bytemuck(crate = "gpu_runtime::bytemuck")]
    #[repr(C)]
    pub struct Rows {
        pub(super) cols: usize,
        /// The threads of a block that share a row: a power of two.
        pub(super) team: usize,
        /// The blocks that share it.
        pub(super) pieces: usize,
    }

    /// `element` gets an index and its column, and `finish` a row and its total.
    pub fn in_rows<A: Copy, O: Operator<A>, const WORDS: usize>(
        count: usize,
        Rows { cols, team, pieces }: Rows,
        counters: &[Atomic<u64>],
        element: impl Fn(usize, usize) -> A,
        mut finish: impl FnMut(usize, A),
    ) {
        let team_bits = team.trailing_zeros();
        for (group, piece) in blocks(((count << team_bits).div_ceil(THREADS), pieces)) {
            let skipped = if pieces > 1 { group * pool::cells(pieces) } else { 0 };
            let pool = Pool::<WORDS>::join(&counters.as_chunks().0[skipped..], pieces);
            let member = thread::index() & (team - 1);
            let row = (group * THREADS + thread::index()) >> team_bits;
            let mut part = O::IDENTITY;
            for col in (piece * team + member..if row < count { cols } else { 0 }).step_by(pieces * team) {
                part = O::combine(part, element(row * cols + col, col));
            }
            if pieces > 1 {
                pool.reduce::<A, O>(piece, part, |total| finish(row, total));
                // The next piece replaces the flag that says who collects, which a slow warp may yet read.
                block::sync();
            } else {
                let total = in_team::<A, O>(team, part);
                if member == 0 && row < count {
                    finish(row, total);
                }
            }
        }
    }

    /// The parts of each `team` threads combined, in its first.
    fn in_team<A: Copy, O: Operator<A>>(team: usize, mut part: A) -> A {
        #[unroll]
        for step in 0..5 {
            if 1 << step < team {
                part = O::combine(part, warp::shuffle_xor(part, 1 << step));
            }
        }
        if team > warp::SIZE {
            let of_warps = shared::<[A; THREADS / 32]>();
            warp::once(|| of_warps[warp::index()] = part);
            block::sync();
            for later in 1..team / warp::SIZE {
                part = O::combine(part, of_warps[(warp::index() + later) % of_warps.len()]);
            }
            block::sync();
        }
        part
    }
}
