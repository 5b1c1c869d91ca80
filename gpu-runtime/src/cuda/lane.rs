//! The driver's streams, and the order between them.
//!
//! Each piece of work has a [`Mark`], and each block of memory remembers the marks of its last uses. Work that stays on
//! one stream, or follows a wait, costs no events. Lanes are reused and never destroyed, so a mark stays meaningful.

use cudarc::driver::sys::{self, CUstream_flags};
use gpu_compiler::abi::{Control, Mailbox};

use super::event::Event;
use super::transfer::Pinned;
use super::{Gpu, Handle};
use crate::Result;

/// The place of a piece of work in its lane, counted from 1.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Mark {
    pub lane: usize,
    pub position: u64,
}

/// The work that the next use of some memory may have to wait for.
#[derive(Default)]
pub(super) struct Usage {
    write: Mark,
    /// The last read on each lane since then.
    reads: Vec<Mark>,
}

#[derive(Default)]
pub(super) struct Lanes {
    pub all: Vec<Lane>,
    pub spare: Vec<usize>,
}

pub(super) struct Lane {
    pub stream: Handle<sys::CUstream_st>,
    /// The device address of its `Control`.
    pub control: u64,
    pub mailbox: Pinned,
    pub submitted: u64,
    /// How far the host knows it to have run.
    pub completed: u64,
    pub signals: Signals,
    /// For each lane, the position that this one's next work is ordered after.
    follows: Vec<u64>,
    pub event: Event,
}

/// Decides which launches announce their end in the mailbox. That makes a wait faster, and a launch slower.
#[derive(Default)]
pub(super) struct Signals {
    /// What `Mailbox::completed` will reach.
    pub count: u32,
    /// The position of the last work that signals.
    pub position: u64,
    /// The position of the last wait.
    pub waited: u64,
    /// The position of the last event.
    pub recorded: u64,
    /// The work between the last two waits, which is the guess for the next. It is 0 if an event ended that work, since
    /// a signal would only delay the event.
    pub period: u64,
}

impl Usage {
    /// With room for a read, so that a launch allocates nothing.
    pub fn fresh() -> Self {
        Self { write: Mark::default(), reads: Vec::with_capacity(2) }
    }

    pub fn conflicts(&self, writes: bool) -> impl Iterator<Item = Mark> {
        self.reads.iter().copied().filter(move |_| writes).chain([self.write])
    }

    pub fn note(&mut self, mark: Mark, writes: bool) {
        self.reads.retain(|read| !writes && read.lane != mark.lane);
        if writes { self.write = mark } else { self.reads.push(mark) }
    }
}

impl Lanes {
    pub fn acquire(&mut self, gpu: &'static Gpu) -> Result<usize> {
        if let Some(index) = self.spare.pop() {
            return Ok(index);
        }
        self.all.push(Lane::new(gpu)?);
        Ok(self.all.len() - 1)
    }

    /// Whether the next work of `lane` is sure to start after `mark` is done.
    pub fn is_after(&self, lane: usize, mark: Mark) -> bool {
        mark.lane == lane
            || mark.position <= self.all[mark.lane].completed
            || self.all[lane].follows.get(mark.lane).is_some_and(|&position| mark.position <= position)
    }

    /// Makes [`is_after`](Self::is_after) true.
    pub fn order_after(&mut self, lane: usize, mark: Mark) -> Result<()> {
        if self.is_after(lane, mark) {
            return Ok(());
        }
        let other = &self.all[mark.lane];
        other.event.record(other.stream)?;
        other.event.hold_back(self.all[lane].stream)?;
        let position = other.submitted;
        self.all[lane].note_follows(Mark { position, ..mark });
        Ok(())
    }
}

impl Lane {
    fn new(gpu: &'static Gpu) -> Result<Self> {
        let (event, mailbox) = (Event::untimed(gpu)?, Pinned::zeroed(gpu, size_of::<Mailbox>())?);
        let mut control = 0;
        // SAFETY: each call writes its result.
        let stream = unsafe {
            call!(gpu, cuMemAlloc_v2(&raw mut control, size_of::<Control>()))?;
            Handle::create(|out| call!(gpu, cuStreamCreate(out, CUstream_flags::CU_STREAM_NON_BLOCKING as u32)))?
        };
        let (signals, follows) = (Signals::default(), Vec::new());
        let mut lane = Self { stream, control, mailbox, submitted: 0, completed: 0, signals, follows, event };
        lane.reset_control(gpu)?;
        Ok(lane)
    }

    pub fn reset_control(&mut self, gpu: &Gpu) -> Result<()> {
        (self.signals.count, self.signals.position) = (0, 0);
        // SAFETY: `control` was allocated with this size.
        unsafe { call!(gpu, cuMemsetD8Async(self.control, 0, size_of::<Control>(), self.stream.0)) }
    }

    pub fn note_completed(&mut self, position: u64) {
        self.completed = self.completed.max(position);
    }

    pub fn note_follows(&mut self, mark: Mark) {
        self.follows.resize(self.follows.len().max(mark.lane + 1), 0);
        self.follows[mark.lane] = self.follows[mark.lane].max(mark.position);
    }

    /// Whether a wait is likely to come right after the work that is being submitted.
    pub fn expects_wait(&self) -> bool {
        self.submitted == self.signals.waited + self.signals.period
    }
}
