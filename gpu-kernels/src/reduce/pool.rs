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

    /// The tickets have a cache line.
    const SLOTS: usize = 16;

    /// The counters that a pool of `members` needs, for totals of `words` times 32 bits.
    pub fn counters(members: usize, words: usize) -> usize {
        if members > 1 { SLOTS + members * words } else { 0 }
    }

    /// A block's place among those that share a total.
    pub struct Pool<'a, const WORDS: usize> {
        counters: &'a [Atomic<u64>],
        members: usize,
        /// In the first thread.
        is_collector: bool,
    }

    impl<'a, const WORDS: usize> Pool<'a, WORDS> {
        pub fn join(counters: &'a [Atomic<u64>], members: usize) -> Self {
            let ticket = if members > 1 && thread::index() == 0 { counters[0].fetch_add(1) } else { 0 };
            Self { counters, members, is_collector: ticket + 1 == members as u64 }
        }

        /// Combines the parts of all members' threads in a fixed order, for one thread to `finish`.
        pub fn reduce<A: Copy, O: Operator<A>>(self, member: usize, part: A, finish: impl FnOnce(A)) {
            let mut total = block::reduce(part, O::combine);
            if self.members > 1 {
                let slot = |index: usize| Slot::<WORDS>::nth(&self.counters[SLOTS..], index);
                if !self.is_collector {
                    block::once(|| slot(member).publish(total));
                }
                if !block::broadcast(self.is_collector, 0) {
                    return;
                }
                let mut part = O::IDENTITY;
                for index in threads(self.members) {
                    part = O::combine(part, if index == member { total } else { slot(index).take() });
                }
                block::once(|| self.counters[0].store(0));
                total = block::reduce(part, O::combine);
            }
            block::once(|| finish(total));
        }
    }
}
