//! A barrier that some threads arrive at and others wait for: `mbarrier`.

use super::tile::sm90a;
use crate::atomic::{Atomic, Ordering};
use crate::target::{Target, has};
use crate::{cluster, primitives};

/// In the portable form the word holds the arrivals of a phase, and above them all arrivals so far.
const ONE_ARRIVAL: u64 = 1 << 20;

/// Counts arrivals in phases, which are numbered from 0. It comes from `shared::<tensor::Barrier>()`, or an array of
/// them.
#[repr(C)]
pub struct Barrier {
    word: Atomic<u64>,
}

impl Barrier {
    /// Has each phase end after `arrivals`, which is from 1 to 2^20 - 1.
    ///
    /// # Safety
    /// One thread calls this once, and a barrier of all who use it, such as [`meet`](super::meet), comes next.
    pub unsafe fn initialize(&self, arrivals: u32) {
        if has(Target::Sm90a) {
            let template = "mbarrier.init.shared::cta.b64 [{0}], {1}; fence.mbarrier_init.release.cluster;";
            sm90a(template, (), (self.address(), arrivals));
        } else {
            self.word.store(arrivals as u64);
        }
    }

    /// Arrives, and publishes the caller's earlier accesses to those who wait for this phase.
    ///
    /// # Safety
    /// The barrier is initialized, and gets no more arrivals than its phase expects.
    pub unsafe fn arrive(&self) {
        if has(Target::Sm90a) {
            sm90a("mbarrier.arrive.shared::cta.b64 _, [{0}];", (), self.address());
        } else {
            self.word.fetch_add_ordered(ONE_ARRIVAL, Ordering::Release);
        }
    }

    /// Arrives at the same barrier in the cluster's block with this rank, to say that the caller has done its reading.
    ///
    /// # Safety
    /// As for [`Self::arrive`], and that block waits for this phase, or at a later `cluster::sync`, before it ends.
    pub unsafe fn arrive_in(&self, rank: usize) {
        if has(Target::Sm90a) {
            let template = "
                .reg .b32 %remote;
                mapa.shared::cluster.u32 %remote, {0}, {1};
                mbarrier.arrive.shared::cluster.b64 _, [%remote];";
            sm90a(template, (), (self.address(), (rank % cluster::size()) as u32));
        } else {
            // SAFETY: the caller's promise.
            unsafe { cluster::shared_of(self, rank).arrive() }
        }
    }

    /// Waits for the end of `phase`, which is the current one or the last. Phase `u32::MAX` has ended from the start.
    ///
    /// # Safety
    /// The barrier is initialized.
    pub unsafe fn wait(&self, phase: u32) {
        if has(Target::Sm90a) {
            let template = "
                .reg .pred %ended;
                again: mbarrier.try_wait.parity.shared::cta.b64 %ended, [{0}], {1};
                @!%ended bra again;";
            return sm90a(template, (), (self.address(), phase % 2));
        }
        loop {
            let word = self.word.load_ordered(Ordering::Acquire);
            if (word / ONE_ARRIVAL / (word % ONE_ARRIVAL).max(1)) as u32 % 2 != phase % 2 {
                break;
            }
        }
    }

    /// On `sm_90a`, arrives, and has the phase also wait for these bytes of asynchronous writes.
    pub(super) fn expect(&self, bytes: u32) {
        sm90a("mbarrier.arrive.expect_tx.shared::cta.b64 _, [{0}], {1};", (), (self.address(), bytes));
    }

    pub(super) fn address(&self) -> u32 {
        primitives::address(std::slice::from_ref(self)) as u32
    }
}
