//! A stream's hold on a lane: submitting work, and waiting for it.

use std::sync::atomic::{AtomicU32, AtomicU64, Ordering};
use std::time::{Duration, Instant};

use cudarc::driver::sys;
use gpu_compiler::abi::{Hidden, Mailbox};

use super::lane::{Lane, Mark};
use super::{Event, Executable, Gpu, Handle, Memory, node};
use crate::Result;
use crate::context::{Context, lock};
use crate::memory::{Access, Storage};
use crate::operation::{Operation, set_hidden};
use crate::report::Report;

/// How long a wait watches the mailbox before it asks the driver. A fault never signals.
const POLL_TIME: Duration = Duration::from_micros(100);

/// In a larger grid, counting the blocks in costs more than polling saves.
const MAX_SIGNALLING_BLOCKS: u32 = 256;

/// A plain launch costs the host 2 us more than a replay, and the GPU 0.4 us less. This many threads hide the former.
const PLAIN_THREADS: u64 = 1 << 20;

pub(crate) struct Queue {
    pub(super) gpu: &'static Gpu,
    pub(super) lane: usize,
    pub(super) stream: Handle<sys::CUstream_st>,
    mailbox: Handle<Mailbox>,
    /// With no tag or signal yet.
    hidden: Hidden,
    #[cfg(feature = "interop")]
    pub(super) sharing: super::foreign::Sharing,
}

impl Queue {
    pub fn new(gpu: &'static Gpu) -> Result<Self> {
        let mut lanes = lock(&gpu.lanes);
        let lane = lanes.acquire(gpu)?;
        let Lane { stream, control, ref mailbox, .. } = lanes.all[lane];
        let hidden = Hidden { control, mailbox: mailbox.address(), tag: 0, signal: 0 };
        Ok(Self {
            gpu,
            lane,
            stream,
            mailbox: Handle(mailbox.as_ptr().cast()),
            hidden,
            #[cfg(feature = "interop")]
            sharing: Default::default(),
        })
    }

    pub fn allocate(&self, bytes: usize) -> Result<Memory> {
        Memory::new(self.gpu, self.lane, bytes)
    }

    /// `parameters` must hold addresses inside `accesses` alone.
    pub fn submit<'a>(
        &self,
        operation: &Operation,
        parameters: &mut [u8],
        accesses: impl Iterator<Item = Access<'a>>,
    ) -> Result<()> {
        self.enqueue(accesses, |lane| {
            let signals = self.complete(operation, parameters, lane.expects_wait());
            match *operation {
                // Whether a cooperative or clustered grid fits depends on its shape, which a plain launch checks.
                Operation::Launch(ref function, geometry)
                    if node::attributes(&function.rules).1 == 0 && geometry.threads() < PLAIN_THREADS =>
                {
                    node::loaded(function).replays.launch(self, operation, geometry, parameters)?;
                }
                _ => node::run(self.gpu, lane.stream, operation, parameters)?,
            }
            Ok(signals)
        })
    }

    /// As `submit`, as the driver's ordinary launch, which has no first time that costs more.
    pub fn submit_plainly<'a>(
        &self,
        operation: &Operation,
        parameters: &mut [u8],
        accesses: impl Iterator<Item = Access<'a>>,
    ) -> Result<()> {
        self.complete(operation, parameters, false);
        self.enqueue(accesses, |lane| node::run(self.gpu, lane.stream, operation, parameters).map(|()| false))
    }

    /// `signals` says whether the graph ends in a node that does.
    pub fn replay<'a>(
        &self,
        graph: &mut Executable,
        signals: bool,
        accesses: impl Iterator<Item = Access<'a>>,
    ) -> Result<()> {
        self.enqueue(accesses, |lane| graph.launch(lane.stream).map(|()| signals))
    }

    /// Fills in the hidden parameter, if there is one. Returns whether the work will signal.
    pub fn complete(&self, operation: &Operation, parameters: &mut [u8], wants_signal: bool) -> bool {
        match operation {
            Operation::Launch(function, geometry) if operation.takes_hidden() => {
                let signals = wants_signal && matches!(geometry.grid, [..=MAX_SIGNALLING_BLOCKS, 1, 1]);
                set_hidden(parameters, Hidden { tag: function.tag, signal: signals.into(), ..self.hidden });
                signals
            }
            _ => false,
        }
    }

    /// Whether the last wait came after a single piece of work.
    pub fn is_waited_on_each_time(&self) -> bool {
        lock(&self.gpu.lanes).all[self.lane].signals.period == 1
    }

    pub fn record(&self) -> Result<(Event, Mark)> {
        let event = Event::new(self.gpu, sys::CUevent_flags::CU_EVENT_DEFAULT)?;
        let lane = &mut lock(&self.gpu.lanes).all[self.lane];
        event.record(self.stream)?;
        lane.signals.recorded = lane.submitted;
        Ok((event, Mark { lane: self.lane, position: lane.submitted }))
    }

    /// `mark` is where `event` was recorded.
    pub fn wait_for(&self, event: &Event, mark: Mark) -> Result<()> {
        self.enqueue(std::iter::empty(), |lane| {
            event.hold_back(lane.stream)?;
            lane.note_follows(mark);
            Ok(false)
        })
    }

    /// Waits for all that has been queued.
    pub fn finish(&self) -> Result<()> {
        let mut lanes = lock(&self.gpu.lanes);
        let Lane { submitted, completed, ref mut signals, .. } = lanes.all[self.lane];
        if submitted > signals.waited {
            let period = if signals.recorded == submitted { 0 } else { submitted - signals.waited };
            (signals.period, signals.waited) = (period, submitted);
        }
        let signal = (signals.position == submitted).then_some(signals.count);
        drop(lanes);
        if completed == submitted || signal.is_some_and(|count| self.poll(count)) {
            self.gpu.bind()?;
        } else {
            self.synchronize()?;
        }
        lock(&self.gpu.lanes).all[self.lane].note_completed(submitted);
        Ok(())
    }

    /// Empties the mailbox. If there is anything in it, that waits for all that has been queued.
    pub fn take_report(&self, context: &Context) -> Result<Report> {
        let mut lanes = lock(&self.gpu.lanes);
        let mut report = Report::default();
        if self.has_mail() {
            self.synchronize()?;
            // SAFETY: the lane is idle, and its lock keeps it so. A thread that polls reads only the two atomics.
            let (log, overflowed) = unsafe { (&mut (*self.mailbox.0).log, &mut (*self.mailbox.0).log_overflowed) };
            report.collect(context, self.failure().load(Ordering::Acquire), log, overflowed);
            self.failure().store(0, Ordering::Release);
            self.completed().store(0, Ordering::Release);
            lanes.all[self.lane].reset_control(self.gpu)?;
        }
        Ok(report)
    }

    /// `Mailbox::failure`, as it is now.
    pub fn failure_word(&self) -> u64 {
        let _lanes = lock(&self.gpu.lanes);
        self.failure().load(Ordering::Acquire)
    }

    /// Orders `work` after what conflicts with its `accesses`. It returns whether it will signal.
    pub(super) fn enqueue<'a>(
        &self,
        accesses: impl Iterator<Item = Access<'a>>,
        work: impl FnOnce(&mut Lane) -> Result<bool>,
    ) -> Result<()> {
        let usages = accesses.filter_map(|access| match &access.allocation.storage {
            Storage::Cuda(memory) => Some((&memory.usage, access.writes)),
            _ => None,
        });
        let mut lanes = lock(&self.gpu.lanes);
        // Counted first: even if the work is refused, the lane may have been made to wait for another.
        lanes.all[self.lane].submitted += 1;
        let mark = Mark { lane: self.lane, position: lanes.all[self.lane].submitted };
        for (usage, writes) in usages {
            let mut usage = lock(usage);
            usage.conflicts(writes).try_for_each(|earlier| lanes.order_after(self.lane, earlier))?;
            usage.note(mark, writes);
        }
        let lane = &mut lanes.all[self.lane];
        if work(lane)? {
            (lane.signals.count, lane.signals.position) = (lane.signals.count.wrapping_add(1), mark.position);
        }
        Ok(())
    }

    pub(super) fn synchronize(&self) -> Result<()> {
        // SAFETY: a lane's own stream is never destroyed, and an adopted one outlives its queue.
        unsafe { call!(self.gpu, cuStreamSynchronize(self.stream.0)) }
    }

    /// Whether `count` grids have signalled before the time is up.
    fn poll(&self, count: u32) -> bool {
        let start = Instant::now();
        while start.elapsed() < POLL_TIME {
            if self.completed().load(Ordering::Acquire).wrapping_sub(count).cast_signed() >= 0 {
                // A failed grid may not have counted all its blocks in, which makes the next signal early.
                return self.failure().load(Ordering::Acquire) == 0;
            }
            std::hint::spin_loop();
        }
        false
    }

    fn failure(&self) -> &AtomicU64 {
        // SAFETY: the mailbox is never freed, and the field is aligned and only ever used as an atomic.
        unsafe { AtomicU64::from_ptr(&raw mut (*self.mailbox.0).failure) }
    }

    fn completed(&self) -> &AtomicU32 {
        // SAFETY: as in `failure`.
        unsafe { AtomicU32::from_ptr(&raw mut (*self.mailbox.0).completed) }
    }

    /// A log that overflowed is not empty, so its first word tells.
    fn has_mail(&self) -> bool {
        // SAFETY: the mailbox is never freed, and the caller holds the lock under which the log is emptied.
        let first_record = unsafe { AtomicU64::from_ptr(&raw mut (*self.mailbox.0).log[0]) };
        self.failure().load(Ordering::Acquire) != 0 || first_record.load(Ordering::Acquire) != 0
    }
}

impl Drop for Queue {
    fn drop(&mut self) {
        #[cfg(feature = "interop")]
        self.restore_own_stream();
        lock(&self.gpu.lanes).spare.push(self.lane);
    }
}
