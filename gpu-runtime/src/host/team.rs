//! Threads that wait for each other, as tasks that take turns on one core.

use std::cell::Cell;
use std::future::poll_fn;
use std::task::{Context, Poll, Waker};

use super::{Launch, Task, Thread, volume};

const WARP: usize = 32;

/// Some whole clusters of blocks.
pub(super) struct Team<'a> {
    launch: &'a Launch,
    blocks: u64,
    cluster: u64,
    shared: Vec<u128>,
}

/// Where a thread meets others. It lives as long as its team runs.
#[derive(Clone, Copy)]
pub(super) struct Seat {
    /// Of its warp, its block and its cluster.
    meetings: [*const Meeting; 3],
    lane: u32,
    /// Its block's rank in the cluster.
    rank: u32,
}

/// A barrier. A thread that has ended counts as having arrived, as on a GPU.
#[derive(Default)]
struct Meeting {
    members: Cell<u32>,
    arrived: Cell<u32>,
    round: Cell<u32>,
    /// What each lane brought to an even round and to an odd one. No lane gets two rounds ahead of another.
    words: [[Cell<u32>; WARP]; 2],
}

/// What the lanes of a warp brought.
pub struct Exchanged<'a>(&'a [Cell<u32>; WARP]);

thread_local! {
    /// Whether a task has done anything in this turn, and whether one is waiting for another core.
    static ACTIVITY: Cell<(bool, bool)> = const { Cell::new((false, false)) };
}

impl Seat {
    pub const NONE: Self = Self { meetings: [std::ptr::null(); 3], lane: 0, rank: 0 };
}

impl<'a> Team<'a> {
    pub fn new(launch: &'a Launch, blocks: u64, cluster: u64) -> Self {
        Self { launch, blocks, cluster, shared: launch.shared_memory(blocks as usize) }
    }

    /// Runs the blocks from `first` to their end.
    ///
    /// # Safety
    /// The launch's parameters must be those that `start` expects.
    pub unsafe fn run(&mut self, start: unsafe fn(&Thread) -> Task<'_>, first: u64) {
        let (blocks, cluster) = (self.blocks as usize, self.cluster as usize);
        // Each block has one for each warp, one for itself, and one that its cluster uses if it comes first there.
        let per_block = (volume(self.launch.0.block_shape) as usize).div_ceil(WARP) + 2;
        let meetings: Vec<Meeting> = std::iter::repeat_with(Meeting::default).take(blocks * per_block).collect();
        let (mut threads, shared) = (Vec::new(), self.shared.as_mut_ptr());
        for block in 0..blocks {
            let (own, rank) = (block * per_block, block % cluster);
            let shared = shared.wrapping_add(block * self.launch.shared_units());
            for (index, thread) in self.launch.threads(first + block as u64, shared.cast()).enumerate() {
                let places = [own + 2 + index / WARP, own + 1, own - rank * per_block].map(|place| &meetings[place]);
                places.iter().for_each(|meeting| meeting.members.update(|members| members + 1));
                let seat =
                    Seat { meetings: places.map(std::ptr::from_ref), lane: (index % WARP) as u32, rank: rank as u32 };
                threads.push(Thread { seat, ..thread });
            }
        }
        // SAFETY: the caller vouches for the parameters, and the shared memory and the meetings outlive the tasks.
        let mut tasks: Vec<(&Thread, Task)> = threads.iter().map(|thread| (thread, unsafe { start(thread) })).collect();
        let mut context = Context::from_waker(Waker::noop());
        while !tasks.is_empty() {
            tasks.retain_mut(|(thread, task)| {
                let has_ended = task.as_mut().poll(&mut context).is_ready();
                (0..3).filter(|_| has_ended).for_each(|level| thread.meeting(level).leave());
                !has_ended
            });
            match ACTIVITY.take() {
                (true, _) => {}
                (false, true) => std::thread::yield_now(),
                // They wait at different barriers, after a failure or a false `uniform`. The results are unspecified.
                (false, false) => meetings.iter().for_each(Meeting::open),
            }
        }
    }
}

impl Thread {
    /// Its index in its warp.
    pub fn lane(&self) -> u32 {
        self.seat.lane
    }

    /// Waits for its warp.
    pub fn sync_warp(&self) -> impl Future<Output = ()> {
        self.meeting(0).attend()
    }

    /// Waits for its block.
    pub fn sync_block(&self) -> impl Future<Output = ()> {
        self.meeting(1).attend()
    }

    /// Waits for its cluster.
    pub fn sync_cluster(&self) -> impl Future<Output = ()> {
        self.meeting(2).attend()
    }

    /// Gives a word to its warp, and waits for all of theirs.
    pub async fn exchange(&self, word: u32) -> Exchanged<'_> {
        let warp = self.meeting(0);
        let words = &warp.words[warp.round.get() as usize % 2];
        words[self.seat.lane as usize].set(word);
        warp.attend().await;
        Exchanged(words)
    }

    /// The same place in the shared memory of the block with this rank in the cluster.
    pub fn map_shared(&self, place: *mut u8, rank: u32) -> *mut u8 {
        let stride = self.shared_bytes.next_multiple_of(size_of::<u128>() as u32) as isize;
        place.wrapping_offset((rank as isize - self.seat.rank as isize) * stride)
    }

    fn meeting(&self, level: usize) -> &Meeting {
        // SAFETY: a thread's seat is null, or its team's meetings outlive it.
        unsafe { self.seat.meetings[level].as_ref() }.expect("only a task waits for others")
    }
}

impl Exchanged<'_> {
    /// The word of a lane, if there is such a lane.
    pub fn of_lane(&self, lane: u32) -> Option<u32> {
        self.0.get(lane as usize).map(Cell::get)
    }

    /// The words, which are 0 or 1, as one bit each.
    pub fn ballot(&self) -> u32 {
        self.0.iter().rev().fold(0, |votes, word| votes << 1 | word.get())
    }
}

impl Meeting {
    fn attend(&self) -> impl Future<Output = ()> {
        let round = self.round.get();
        self.arrived.update(|arrived| arrived + 1);
        self.open_if_complete();
        poll_fn(move |_| if self.round.get() == round { Poll::Pending } else { Poll::Ready(()) })
    }

    fn leave(&self) {
        self.members.update(|members| members - 1);
        self.open_if_complete();
    }

    fn open_if_complete(&self) {
        ACTIVITY.set((true, false));
        if self.arrived.get() >= self.members.get() {
            self.open();
        }
    }

    fn open(&self) {
        self.arrived.set(0);
        self.round.update(|round| round.wrapping_add(1));
    }
}

/// Lets the other threads run, in a loop that may be waiting for one of them.
pub fn pause() -> impl Future<Output = ()> {
    let mut has_paused = false;
    ACTIVITY.set((ACTIVITY.get().0, true));
    poll_fn(move |_| if std::mem::replace(&mut has_paused, true) { Poll::Ready(()) } else { Poll::Pending })
}
