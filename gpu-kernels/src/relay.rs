//! How a tile learns the total of all tiles before it, within one launch.
//!
//! Totals form a tree with 32 children a node. A tile's prefix is its earlier siblings at each level, and a warp
//! gathers each level. The tree's shape fixes how floats round, and no wait is longer than the tree is high. Tiles are
//! dealt in order by a counter, so each waits only for blocks that have started.

pub(crate) use device::*;

use crate::operator::Operator;
use crate::slot::Slot;

#[gpu_runtime::device]
mod device {
    use gpu_runtime::prelude::*;

    use super::{Operator, Slot};

    /// The warps of a block, and the levels of the tree.
    pub const WARPS: usize = 8;
    pub const THREADS: usize = WARPS * 32;

    // Each counter has a cache line.
    const TICKETS: usize = 0;
    const FINISHED: usize = 16;
    const NODES: usize = 32;

    /// The counters that `tiles` need, for totals of `words` times 32 bits.
    pub fn counters(tiles: usize, words: usize) -> usize {
        NODES + first_node(tiles, WARPS) * words
    }

    fn first_node(tiles: usize, level: usize) -> usize {
        if level == 0 { 0 } else { tiles + (level - 1) * (tiles / 32) }
    }

    /// A block's part in the relay.
    pub struct Relay<'a, const WORDS: usize> {
        counters: &'a [Atomic<u64>],
        tiles: usize,
        pub tile: usize,
    }

    impl<'a, const WORDS: usize> Relay<'a, WORDS> {
        /// Takes the next tile. There must be one call for each.
        pub fn join(counters: &'a [Atomic<u64>], tiles: usize) -> Self {
            let tile = if tiles == 1 { 0 } else { block::elect(|| counters[TICKETS].fetch_add(1)) as usize };
            Self { counters, tiles, tile }
        }

        /// From each warp's total, that of all warps before it, in this tile and the earlier ones.
        pub fn before<A: Copy, O: Operator<A>>(&self, of_warp: A) -> A {
            let (of_warps, of_levels) = (shared::<[A; WARPS]>(), shared::<[A; WARPS]>());
            warp::once(|| of_warps[warp::index()] = of_warp);
            block::sync();
            let (mut in_tile, mut total) = (O::IDENTITY, O::IDENTITY);
            for (index, part) in of_warps.iter().enumerate() {
                in_tile = if index == warp::index() { total } else { in_tile };
                total = O::combine(total, *part);
            }
            // Only what a later tile will read is published, so that every write is over before `leave` clears it.
            let is_awaited = self.tile + 1 < self.tiles;
            if is_awaited {
                block::once(|| self.slot(0, self.tile).publish(total));
            }

            // Where there is a thread for each tile, all read the leaves, which saves a wait.
            let (lane, is_flat) = (warp::lane(), self.tiles <= THREADS);
            let level = if is_flat { 0 } else { warp::index() };
            let node = self.tile >> (5 * level);
            let first = if is_flat { 32 * (WARPS - 1 - warp::index()) } else { node - node % 32 };
            let earlier = node.saturating_sub(first).min(32);
            let completes_parent =
                is_awaited && !is_flat && (self.tile + 1).trailing_zeros() as usize >= 5 * (level + 1);
            let mut scanned = O::IDENTITY;
            if earlier > 0 {
                if lane < earlier || completes_parent {
                    scanned = self.slot(level, first + lane).wait();
                }
                scanned = warp::scan(scanned, O::combine);
            }
            if completes_parent && lane == 31 {
                self.slot(level + 1, node / 32).publish(scanned);
            }
            if lane == earlier.max(1) - 1 {
                of_levels[warp::index()] = scanned;
            }
            block::sync();
            O::combine(of_levels.iter().rev().fold(O::IDENTITY, |sum, part| O::combine(sum, *part)), in_tile)
        }

        /// After `before`, runs the rest of the tile's `work`. The last block to get here clears the counters.
        pub fn leave(self, work: impl FnOnce()) {
            let finished =
                if self.tiles > 1 && thread::index() == 0 { self.counters[FINISHED].fetch_add(1) } else { 0 };
            work();
            if block::broadcast(finished + 1 == self.tiles as u64, 0) {
                for index in threads(self.counters.len()) {
                    self.counters[index].store(0);
                }
            }
        }

        fn slot(&self, level: usize, node: usize) -> Slot<'a, WORDS> {
            Slot(&self.counters[NODES..].as_chunks().0[first_node(self.tiles, level) + node])
        }
    }
}
