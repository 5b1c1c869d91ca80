//! How several blocks combine their totals within one launch.
//!
//! Each takes a ticket as it starts, so the answer arrives while its elements load. The block with the last ticket
//! collects, and so waits only for blocks that have started.

pub(super) use device::*;

use crate::operator::Operator;
use crate::slot::Slot;

#[gpu_runtime::device]
mod device {
    use gpu_runtime::prelude::*;

    use super::{Operator, Slot};

    /// The totals that a thread of the collector asks for at once.
    const BATCH: usize = 4;

    /// The cells at the end that give the tickets a cache line.
    const SPARE: usize = 16;

    /// A cell holds one total.
    pub fn cells(members: usize) -> usize {
        members + SPARE
    }

    /// A block's place among those that share a total.
    pub struct Pool<'a, const WORDS: usize> {
        cells: &'a [[Atomic<u64>; WORDS]],
        members: usize,
        /// In the first thread.
        ticket: u64,
    }

    impl<'a, const WORDS: usize> Pool<'a, WORDS> {
        pub fn join(cells: &'a [[Atomic<u64>; WORDS]], members: usize) -> Self {
            // From an address that it knows all lanes to share, ptxas waits for the answer and hands it round.
            let (lane, mut ticket) = (warp::shuffle_xor(warp::lane(), 0) % SPARE, 0);
            let at = members + SPARE - 1 - lane;
            if (members > 1) & (thread::index() == 0) & (at < cells.len()) {
                ticket = cells[at][0].fetch_add(1);
            }
            Self { cells, members, ticket }
        }

        /// Combines the parts of all members' threads in a fixed order, for one thread to `finish`.
        pub fn reduce<A: Copy, O: Operator<A>>(self, member: usize, part: A, finish: impl FnOnce(A)) {
            let is_collector = shared::<bool>();
            block::once(|| *is_collector = self.ticket + 1 == self.members as u64);
            let mut total = block::reduce(part, O::combine);
            if self.members > 1 {
                block::once(|| Slot(&self.cells[member]).publish(total));
                if !block::uniform(*is_collector) {
                    return;
                }
                total = block::reduce(self.collect::<A, O>(), O::combine);
                block::once(|| self.cells[self.members + SPARE - 1][0].store(0));
            }
            block::once(|| finish(total));
        }

        /// The thread's share of the totals, whose cells it leaves empty.
        fn collect<A: Copy, O: Operator<A>>(&self) -> A {
            let (mut part, mut first) = (O::IDENTITY, thread::index() as u32);
            while first < self.members as u32 {
                let (mut with_batch, mut are_ready) = (part, true);
                let batch: [usize; BATCH] = std::array::from_fn(|i| first as usize + i * block::size());
                for member in batch {
                    let (is_ready, total) = Slot(&self.cells[member.min(self.members - 1)]).peek();
                    if member < self.members {
                        (with_batch, are_ready) = (O::combine(with_batch, total), are_ready & is_ready);
                    }
                }
                if are_ready {
                    batch.into_iter().filter(|it| *it < self.members).for_each(|it| Slot(&self.cells[it]).clear());
                    (part, first) = (with_batch, first + (BATCH * block::size()) as u32);
                }
            }
            part
        }
    }
}
