//! Running on another library's stream, and lending it ours.

use std::ffi::c_void;
use std::sync::Arc;

use cudarc::driver::CudaStream;

use crate::context::Context;
use crate::memory::Access;
use crate::stream::Queue;
use crate::{Device, DeviceKind, Error, Result, Stream, cuda};

impl Device {
    /// A stream whose work goes to `raw`, a `CUstream` or `cudaStream_t` of this GPU. Null is the default stream.
    /// It is as [`Stream::from_cudarc`] says.
    ///
    /// # Safety
    /// `raw` must stay alive as long as the result, its clones, the buffers and graphs that have used it, and what
    /// [`Stream::to_cudarc`] makes of it.
    pub unsafe fn adopt_stream(&self, raw: *mut c_void) -> Result<Stream> {
        let gpu = self.context().gpu.as_ref().ok_or_else(|| self.not_cuda())?;
        // SAFETY: the caller's promise.
        let queue = unsafe { cuda::Queue::adopting(gpu, raw.cast(), None)? };
        Ok(Stream::with_queue(self.context(), Queue::Cuda(queue)))
    }
}

impl Stream {
    /// A stream whose work goes to `stream`, in order with cudarc's own and with no events.
    ///
    /// Its [`wait`](Self::wait) covers what was queued through it, and not what cudarc has queued since. Dropping it
    /// waits for both, so make it once and keep it.
    pub fn from_cudarc(stream: &Arc<CudaStream>) -> Result<Self> {
        let context = Context::cuda(stream.context().ordinal())?;
        let gpu = context.gpu.as_ref().expect("a CUDA context has a GPU");
        // SAFETY: the queue keeps the stream's owner.
        let queue = unsafe { cuda::Queue::adopting(gpu, stream.cu_stream(), Some(stream.clone()))? };
        Ok(Self::with_queue(context, Queue::Cuda(queue)))
    }

    /// This stream, for cudarc and for the handles of cuBLAS and NCCL.
    pub fn to_cudarc(&self) -> Result<Arc<CudaStream>> {
        self.cudarc().cloned()
    }

    /// This stream's `CUstream`. It must not be destroyed.
    pub fn as_raw(&self) -> Result<*mut c_void> {
        Ok(self.cuda_queue()?.raw().cast())
    }

    pub(super) fn cudarc(&self) -> Result<&Arc<CudaStream>> {
        let DeviceKind::Cuda(ordinal) = self.context().kind else { return Err(self.not_cuda()) };
        self.cuda_queue()?.cudarc(ordinal)
    }

    /// Its queue, if that is in the context of `other`.
    pub(super) fn queue_beside(&self, other: &CudaStream) -> Result<&cuda::Queue> {
        if self.context().gpu.as_ref().is_some_and(|gpu| gpu.is_context_of(other)) {
            return self.cuda_queue();
        }
        let (ours, theirs) = (self.context().kind, other.context().ordinal());
        Err(Error::unsupported(format!("a cudarc stream of cuda:{theirs} is not in the primary context of {ours}")))
    }

    /// Orders the stream after the uses that conflict with `accesses`, and later ones after all that is on it by now.
    pub(super) fn claim<'a>(&self, accesses: impl Iterator<Item = Access<'a>>) -> Result<()> {
        match self.queue() {
            Queue::Cuda(queue) => queue.claim(accesses),
            Queue::Immediate(_) => Ok(()),
        }
    }

    fn cuda_queue(&self) -> Result<&cuda::Queue> {
        if let Queue::Cuda(queue) = self.queue() { Ok(queue) } else { Err(self.not_cuda()) }
    }

    fn not_cuda(&self) -> Error {
        Error::unsupported(format!("the {} device has no CUDA streams", self.context().kind))
    }
}
