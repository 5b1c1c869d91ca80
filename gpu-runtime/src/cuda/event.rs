//! The driver's events.

use std::time::{Duration, Instant};

use cudarc::driver::sys::{self, CUevent_flags, CUresult};

use super::{Gpu, Handle, Mark};
use crate::Result;
use crate::context::lock;

/// The shortest sleep takes about half of this.
const SPIN_TIME: Duration = Duration::from_micros(100);
const LONGEST_SLEEP: Duration = Duration::from_millis(1);

pub(crate) struct Event {
    gpu: &'static Gpu,
    handle: Handle<sys::CUevent_st>,
}

impl Event {
    pub(super) fn untimed(gpu: &'static Gpu) -> Result<Self> {
        Self::new(gpu, CUevent_flags::CU_EVENT_DISABLE_TIMING)
    }

    pub(super) fn new(gpu: &'static Gpu, flags: CUevent_flags) -> Result<Self> {
        // SAFETY: it writes the handle.
        Ok(Self { gpu, handle: Handle::create(|out| unsafe { call!(gpu, cuEventCreate(out, flags as u32)) })? })
    }

    pub(super) fn record(&self, stream: Handle<sys::CUstream_st>) -> Result<()> {
        // SAFETY: the event is alive, and so is the stream: a lane's, or one that the caller has borrowed.
        unsafe { call!(self.gpu, cuEventRecord(self.handle.0, stream.0)) }
    }

    /// Holds the later work of `stream` back until the work before the last `record` is done.
    pub(super) fn hold_back(&self, stream: Handle<sys::CUstream_st>) -> Result<()> {
        // SAFETY: as in `record`.
        unsafe { call!(self.gpu, cuStreamWaitEvent(stream.0, self.handle.0, 0)) }
    }

    pub(super) fn synchronize(&self) -> Result<()> {
        // SAFETY: the event is alive.
        unsafe { call!(self.gpu, cuEventSynchronize(self.handle.0)) }
    }

    /// Waits for an event that was recorded at `mark`, after which no other lane has to.
    ///
    /// It sleeps between looks. The driver's own sleep needs an event that holds its stream up for 0.7 us.
    pub fn synchronize_at(&self, mark: Mark) -> Result<()> {
        let start = Instant::now();
        while !self.is_done()? {
            match start.elapsed() {
                waited if waited < SPIN_TIME => std::thread::yield_now(),
                waited => std::thread::sleep((waited / 32).min(LONGEST_SLEEP)),
            }
        }
        lock(&self.gpu.lanes).all[mark.lane].note_completed(mark.position);
        Ok(())
    }

    /// Both must be timed, and done.
    pub fn elapsed_since(&self, start: &Self) -> Result<Duration> {
        self.gpu.bind()?;
        // SAFETY: both events are alive. This wrapper knows the function's name in each version of the bindings.
        match unsafe { cudarc::driver::result::event::elapsed(start.handle.0, self.handle.0) } {
            Ok(milliseconds) => Ok(Duration::from_secs_f64(f64::from(milliseconds).max(0.0) / 1e3)),
            Err(error) => self.gpu.check("cuEventElapsedTime", error.0).map(|()| Duration::ZERO),
        }
    }

    pub fn is_done(&self) -> Result<bool> {
        // SAFETY: the event is alive.
        match unsafe { call!(self.gpu, cuEventQuery(self.handle.0)) } {
            Err(crate::Error::Driver { code, .. }) if code == CUresult::CUDA_ERROR_NOT_READY as u32 => Ok(false),
            outcome => outcome.map(|()| true),
        }
    }
}

impl Drop for Event {
    fn drop(&mut self) {
        // SAFETY: the driver keeps an event that is still pending until it completes.
        _ = unsafe { call!(self.gpu, cuEventDestroy_v2(self.handle.0)) };
    }
}
