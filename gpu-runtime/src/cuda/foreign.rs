//! The streams and memory of other libraries, in the driver's terms.

use std::sync::{Arc, OnceLock};

use cudarc::driver::sys::{self, CUstream};
use cudarc::driver::{CudaContext, CudaStream};

use super::pool::Origin;
use super::{Gpu, Handle, Memory, Queue};
use crate::context::lock;
use crate::memory::Access;
use crate::{Error, Result};

/// `CU_STREAM_PER_THREAD`, which names another stream on each thread.
const PER_THREAD: usize = 2;

/// What a queue shares with other libraries.
#[derive(Default)]
pub(super) struct Sharing {
    /// The lane's own stream, while it runs on another library's.
    displaced: Option<Handle<sys::CUstream_st>>,
    /// The stream as cudarc knows it. It keeps an adopted one alive.
    cudarc: OnceLock<Arc<CudaStream>>,
}

impl Gpu {
    pub fn is_context_of(&self, stream: &CudaStream) -> bool {
        stream.context().cu_ctx() == self.context.0
    }
}

impl Memory {
    pub fn foreign(gpu: &'static Gpu, address: u64, bytes: usize) -> Self {
        Self::with_origin(gpu, address, bytes, Origin::Foreign)
    }
}

impl Queue {
    /// A queue whose work goes to `stream`.
    ///
    /// # Safety
    /// `stream` must outlive the queue. Its `owner` sees to that, if it has one.
    pub unsafe fn adopting(gpu: &'static Gpu, stream: CUstream, owner: Option<Arc<CudaStream>>) -> Result<Self> {
        let refuse = |reason| Err(Error::bad_argument("adopt", "stream", reason));
        if stream.addr() == PER_THREAD {
            return refuse("is the per-thread stream, which is another stream on each thread");
        }
        // SAFETY: the stream is alive. A default stream is that of the bound context.
        let context = Handle::create(|out| unsafe { call!(gpu, cuStreamGetCtx(stream, out)) })?;
        if context.0 != gpu.context.0 || owner.as_ref().is_some_and(|owner| !gpu.is_context_of(owner)) {
            return refuse("is not in the primary context of this GPU");
        }
        let mut queue = Self::new(gpu)?;
        // What the lane has queued, such as the zeroing of its control block, is not ordered before the new stream.
        queue.synchronize()?;
        queue.sharing =
            Sharing { displaced: Some(queue.stream), cudarc: owner.map(OnceLock::from).unwrap_or_default() };
        queue.stream = Handle(stream);
        lock(&gpu.lanes).all[queue.lane].stream = queue.stream;
        Ok(queue)
    }

    /// Leaves the lane idle and on its own stream, so that nothing refers to an adopted one any more.
    pub(super) fn restore_own_stream(&mut self) {
        if let Some(own) = self.sharing.displaced {
            _ = self.synchronize();
            let lane = &mut lock(&self.gpu.lanes).all[self.lane];
            (lane.stream, lane.completed) = (own, lane.submitted);
        }
    }

    pub fn raw(&self) -> CUstream {
        self.stream.0
    }

    /// `ordinal` is that of its GPU.
    pub fn cudarc(&self, ordinal: usize) -> Result<&Arc<CudaStream>> {
        if let Some(stream) = self.sharing.cudarc.get() {
            return Ok(stream);
        }
        let context = CudaContext::new(ordinal).map_err(|error| {
            self.gpu.check("cuDevicePrimaryCtxRetain", error.0).expect_err("cudarc's errors are failures")
        })?;
        // SAFETY: a lane's own stream is never destroyed, and whoever adopted another has vouched for it.
        Ok(self.sharing.cudarc.get_or_init(|| unsafe { context.wrap_borrowed_stream(self.stream.0) }))
    }

    /// Counts all that is on the stream by now, whoever queued it, as one piece of work with these `accesses`.
    pub fn claim<'a>(&self, accesses: impl Iterator<Item = Access<'a>>) -> Result<()> {
        self.enqueue(accesses, |_| Ok(false))
    }

    /// Holds this queue's later work back until that of `other` so far is done.
    pub fn follow(&self, other: &CudaStream) -> Result<()> {
        self.order(other.cu_stream(), self.stream.0)
    }

    /// Holds the later work of `other` back until this queue's so far is done.
    pub fn precede(&self, other: &CudaStream) -> Result<()> {
        self.order(self.stream.0, other.cu_stream())
    }

    fn order(&self, earlier: CUstream, later: CUstream) -> Result<()> {
        if earlier == later {
            return Ok(());
        }
        self.enqueue(std::iter::empty(), |lane| {
            lane.event.record(Handle(earlier))?;
            lane.event.hold_back(Handle(later)).map(|()| false)
        })
    }
}
