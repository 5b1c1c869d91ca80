//! Happens-before, as the PTX memory model defines it.
//!
//! Each block has a time, which stamps its accesses and moves on whenever its threads publish what they have done. A
//! clock holds facts of the form "all accesses of this thread, warp or block up to this time came first".

mod clock;
mod history;

use std::collections::HashMap;

pub use clock::Clock;
pub use history::{History, Record};

/// `.cta`, `.cluster`, and `.gpu` or `.sys`.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Scope {
    Block,
    Cluster,
    Device,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct ThreadId {
    /// The block's number: see `Plan::block_index`.
    pub block: u32,
    pub thread: u16,
}

impl ThreadId {
    pub fn block_key(self) -> u64 {
        u64::from(self.block) << 12
    }

    pub fn warp_key(self) -> u64 {
        self.block_key() + 32 + u64::from(self.thread / 32)
    }

    pub fn thread_key(self) -> u64 {
        self.block_key() + 1024 + u64::from(self.thread)
    }

    /// Equal for the threads that share `scope`.
    fn domain(self, scope: Scope, cluster_blocks: u32) -> u32 {
        match scope {
            Scope::Block => self.block,
            Scope::Cluster => self.block / cluster_blocks,
            Scope::Device => 0,
        }
    }
}

/// Adds to `clock` what the threads behind `key` have done so far, and moves their block's time on.
pub fn publish(clock: &mut Clock, key: u64, time: &mut u32) {
    clock.advance(key, *time);
    *time = time.saturating_add(1);
}

/// What one thread knows of the order of accesses.
#[derive(Clone, Default)]
pub struct Knowledge {
    /// The accesses of other threads that happen before its next one.
    pub before: Clock,
    /// By scope, what its strong writes release because of an earlier fence.
    fenced: [Clock; 3],
    /// By scope, what a fence would acquire because of its earlier strong reads.
    observed: [Clock; 3],
}

/// What the writes to each address have released, by scope and domain.
#[derive(Default)]
pub struct Releases(HashMap<u64, HashMap<(usize, u32), Clock>>);

/// A strong access, as synchronization sees it.
pub struct Strong {
    pub id: ThreadId,
    /// The host address.
    pub address: u64,
    pub scope: Scope,
    pub cluster_blocks: u32,
}

impl Knowledge {
    pub fn fence(&mut self, id: ThreadId, scope: Scope, acquires: bool, releases: bool, time: &mut u32) {
        if acquires {
            self.observed[..=scope as usize].iter().for_each(|observed| self.before.join(observed));
        }
        if releases {
            let clock = self.published(id, time);
            self.fenced[..=scope as usize].fill(clock);
        }
    }

    /// All that the thread knows and has done.
    pub fn published(&self, id: ThreadId, time: &mut u32) -> Clock {
        let mut clock = self.before.clone();
        publish(&mut clock, id.thread_key(), time);
        clock
    }
}

impl Releases {
    pub fn read(&self, access: &Strong, acquires: bool, knowledge: &mut Knowledge) {
        let Some(released) = self.0.get(&access.address) else { return };
        for key in access.domains() {
            if let Some(clock) = released.get(&key) {
                if acquires { &mut knowledge.before } else { &mut knowledge.observed[key.0] }.join(clock);
            }
        }
    }

    /// Notes a write that releases `published`, or else what the thread's fences allow.
    pub fn write(&mut self, access: &Strong, published: Option<Clock>, knowledge: &Knowledge) {
        for key in access.domains() {
            let clock = published.as_ref().unwrap_or(&knowledge.fenced[key.0]);
            if !clock.is_empty() {
                self.0.entry(access.address).or_default().entry(key).or_default().join(clock);
            }
        }
    }

    /// Ends a chain of releases, as a store does and an atomic operation does not.
    pub fn overwrite(&mut self, address: u64) {
        if !self.0.is_empty() {
            self.0.remove(&address);
        }
    }
}

impl Strong {
    fn domains(&self) -> impl Iterator<Item = (usize, u32)> {
        let scopes = &[Scope::Block, Scope::Cluster, Scope::Device][..=self.scope as usize];
        scopes.iter().map(|&scope| (scope as usize, self.id.domain(scope, self.cluster_blocks)))
    }
}
