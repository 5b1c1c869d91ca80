//! Tells a grid that will never finish from one that takes long.
//!
//! Scheduling is deterministic. So if memory does not change and all threads come back to an earlier state, they will
//! go round for ever. Brent's method finds that: it compares each round with the last whose number is a power of two.

use super::cluster::Cluster;
use super::thread::Thread;
use super::{Fault, Grid};
use crate::ErrorKind;

/// The rounds with polls after which threads may be waiting for blocks that have not started.
const SLOW_ROUNDS: u64 = 4096;
/// The polls of unchanging memory after which a checked launch gives up on a spin that counts its turns.
const MAX_FRUITLESS_POLLS: u64 = 1 << 26;
const FIRST_SNAPSHOT_ROUND: u64 = 16;
const MAX_REPORTED_SITES: usize = 8;

pub enum Verdict {
    Moving,
    Slow,
    Stuck,
}

#[derive(Default)]
pub struct Watch {
    /// The grid's counts of changes and of polls when the first last moved.
    changes: u64,
    polls_at_change: u64,
    polls: u64,
    polling_rounds: u64,
    quiet_rounds: u64,
    /// The fingerprint of each thread.
    snapshot: Vec<u64>,
    /// The thread that last differed from the snapshot, and likely will again.
    mover: usize,
}

impl Watch {
    pub fn judge(&mut self, grid: &Grid, running: &[Cluster]) -> Verdict {
        self.polling_rounds += u64::from(std::mem::replace(&mut self.polls, grid.polls) != grid.polls);
        let verdict = if self.polling_rounds > SLOW_ROUNDS { Verdict::Slow } else { Verdict::Moving };
        if std::mem::replace(&mut self.changes, grid.changes) != grid.changes {
            (self.quiet_rounds, self.polls_at_change) = (0, grid.polls);
            self.snapshot.clear();
            return verdict;
        }
        self.quiet_rounds += 1;
        let cluster_threads = running[0].threads.len();
        let fingerprint_of =
            |index: usize| fingerprint(&running[index / cluster_threads].threads[index % cluster_threads]);
        if !self.snapshot.is_empty() {
            let mut indices = std::iter::once(self.mover).chain(0..self.snapshot.len());
            match indices.find(|&index| fingerprint_of(index) != self.snapshot[index]) {
                Some(mover) => self.mover = mover,
                None => return Verdict::Stuck,
            }
        }
        if self.quiet_rounds >= FIRST_SNAPSHOT_ROUND && self.quiet_rounds.is_power_of_two() {
            (self.snapshot, self.mover) = ((0..running.len() * cluster_threads).map(fingerprint_of).collect(), 0);
        }
        if grid.is_checked() && grid.polls - self.polls_at_change > MAX_FRUITLESS_POLLS {
            Verdict::Stuck
        } else {
            verdict
        }
    }
}

/// Reports one thread at each place where threads are stuck.
pub fn deadlock(running: &[Cluster], unstarted_clusters: u32) -> Box<Fault> {
    let mut sites = Vec::new();
    for thread in running.iter().flat_map(|cluster| &cluster.threads).filter(|thread| !thread.has_exited) {
        if sites.len() < MAX_REPORTED_SITES && sites.iter().all(|&(_, step)| step != thread.step) {
            sites.push(thread.site());
        }
    }
    let cause = match (running.iter().any(|cluster| !cluster.ready.is_empty()), unstarted_clusters) {
        (false, _) => "every thread waits for another",
        (true, 0) => "threads spin, and nothing can end their loops",
        (true, _) => "threads spin, and the GPU has no room for the blocks that have not started",
    };
    Fault::new(ErrorKind::Deadlock, format!("deadlock: {cause}"), &sites)
}

fn fingerprint(thread: &Thread) -> u64 {
    let mix = |hash: u64, word: u64| {
        let product = u128::from(hash ^ word) * 0x9e37_79b9_7f4a_7c15;
        (product >> 64) as u64 ^ product as u64
    };
    let hash = thread.callers.iter().fold(mix(!0, thread.step.into()), |hash, caller| mix(hash, caller.1.into()));
    let hash = thread.registers.iter().fold(hash, |hash, &slot| mix(hash, slot));
    thread.local.iter().fold(hash, |hash, &byte| mix(hash, byte.into()))
}
