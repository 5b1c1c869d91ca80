//! The earlier accesses with which a new one could race.

use super::{Clock, Scope, ThreadId};

const WORD_BYTES: usize = 4;
const PAGE_WORDS: usize = 1024;

/// One access, as far as it touches one word.
#[derive(Clone, Copy)]
pub struct Record {
    pub id: ThreadId,
    pub time: u32,
    pub step: u32,
    pub writes: bool,
    /// `None` for a weak access.
    pub scope: Option<Scope>,
    /// A bit for each byte of the word.
    pub bytes: u8,
}

/// A list of records for each word of a region, newest first.
///
/// Of like accesses that nothing orders, a list keeps the newest, and one from its warp, one from another warp and
/// one from another block. So lists stay short, and whatever later orders only one of these groups leaves a witness.
#[derive(Default)]
pub struct History {
    /// The first link of each word. A link is 0, or 1 plus an index into `nodes`.
    pages: Vec<Option<Box<[u32; PAGE_WORDS]>>>,
    nodes: Vec<(Record, u32)>,
    free: u32,
}

impl History {
    /// Adds an aligned access, or returns one that conflicts with it and is not in `before`.
    ///
    /// A `.nc` read may be served from a stale cache, so it conflicts with every write of the launch.
    pub fn add(
        &mut self,
        bytes: std::ops::Range<usize>,
        new: Record,
        is_noncoherent: bool,
        before: &Clock,
        cluster_blocks: u32,
    ) -> Result<(), Record> {
        let new = Record { bytes: ((1 << bytes.len().min(WORD_BYTES)) - 1) << (bytes.start % WORD_BYTES), ..new };
        for word in bytes.start / WORD_BYTES..bytes.end.div_ceil(WORD_BYTES) {
            if self.pages.len() <= word / PAGE_WORDS {
                self.pages.resize(word / PAGE_WORDS + 1, None);
            }
            let page = self.pages[word / PAGE_WORDS].get_or_insert_with(|| Box::new([0; PAGE_WORDS]));
            let head = &mut page[word % PAGE_WORDS];
            let mut link = *head;
            if self.free == 0 {
                self.nodes.push((new, link));
                *head = self.nodes.len() as u32;
            } else {
                *head = self.free;
                self.free = std::mem::replace(&mut self.nodes[*head as usize - 1], (new, link)).1;
            }
            let (mut previous, mut has_witness) = (*head, [false; 4]);
            while link != 0 {
                let (old, next) = self.nodes[link as usize - 1];
                let conflicts = old.conflicts_with(&new, cluster_blocks);
                let is_covered = old.is_covered_by(&new);
                let is_ordered = (conflicts || is_covered) && (old.id == new.id || old.is_in(before));
                if conflicts && (!is_ordered || is_noncoherent) {
                    return Err(old);
                }
                let is_alike = (old.bytes, old.writes, old.scope) == (new.bytes, new.writes, new.scope);
                if is_covered && is_ordered || is_alike && std::mem::replace(&mut has_witness[old.distance(&new)], true)
                {
                    self.nodes[previous as usize - 1].1 = next;
                    self.nodes[link as usize - 1].1 = std::mem::replace(&mut self.free, link);
                } else {
                    previous = link;
                }
                link = next;
            }
        }
        Ok(())
    }
}

impl Record {
    fn conflicts_with(&self, other: &Self, cluster_blocks: u32) -> bool {
        let in_scope = |scope| self.id.domain(scope, cluster_blocks) == other.id.domain(scope, cluster_blocks);
        self.bytes & other.bytes != 0
            && (self.writes || other.writes)
            && !self.scope.min(other.scope).is_some_and(in_scope)
    }

    /// Whether all that conflicts with this access conflicts with `other` too.
    fn is_covered_by(&self, other: &Self) -> bool {
        self.bytes & !other.bytes == 0
            && (other.writes || !self.writes)
            && (other.scope.is_none() || other.scope == self.scope)
    }

    fn is_in(&self, clock: &Clock) -> bool {
        let reaches = |key| clock.get(key) >= Some(self.time);
        reaches(self.id.block_key()) || reaches(self.id.warp_key()) || reaches(self.id.thread_key())
    }

    fn distance(&self, other: &Self) -> usize {
        usize::from(self.id != other.id)
            + usize::from(self.id.warp_key() != other.id.warp_key())
            + usize::from(self.id.block != other.id.block)
    }
}
