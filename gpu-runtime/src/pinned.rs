//! Host memory that a GPU copies to and from at full speed, while the host does something else.

use std::fmt;
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};

use bytemuck::Pod;

use crate::memory::{self, Region};
use crate::stream::Queue;
use crate::view::{AsView, AsViewMut};
use crate::{Error, Event, Result, Stream, cuda, immediate};

/// A slice of page-locked host memory, from [`Stream::pinned`].
pub struct PinnedBuffer<T> {
    memory: HostMemory,
    len: usize,
    elements: PhantomData<T>,
}

enum HostMemory {
    Locked(cuda::Pinned),
    /// For a device that has no use for locked pages.
    Plain(immediate::Memory),
}

/// A copy that is under way. It owns its [`PinnedBuffer`] until then, and waits for the copy if it is dropped.
#[derive(Debug)]
#[must_use = "dropping a transfer waits for it"]
pub struct Transfer<T> {
    event: Event,
    /// Taken when the copy is done.
    buffer: Option<PinnedBuffer<T>>,
}

impl Stream {
    /// `len` zeros in page-locked host memory. It is slow to allocate, so reuse it.
    pub fn pinned<T: Pod>(&self, len: usize) -> Result<PinnedBuffer<T>> {
        let bytes = memory::bytes_of::<T>(len)?;
        let memory = match &self.context().gpu {
            Some(gpu) => HostMemory::Locked(cuda::Pinned::zeroed(gpu, bytes)?),
            None => HostMemory::Plain(immediate::Memory::filled(bytes, 0)?),
        };
        Ok(PinnedBuffer { memory, len, elements: PhantomData })
    }

    /// Queues a copy of `source` into a range of the same length, and returns at once.
    pub fn start_upload<T: Pod>(
        &self,
        source: PinnedBuffer<T>,
        mut destination: impl AsViewMut<T>,
    ) -> Result<Transfer<T>> {
        let destination = destination.as_view_mut();
        Error::unless_equal_lengths(source.len(), destination.len())?;
        self.start_transfer(source, destination.0.region, true)
    }

    /// Queues a copy of `source` into a pinned buffer of the same length, and returns at once.
    pub fn start_download<T: Pod>(&self, source: impl AsView<T>, destination: PinnedBuffer<T>) -> Result<Transfer<T>> {
        let source = source.as_view();
        Error::unless_equal_lengths(source.len(), destination.len())?;
        self.start_transfer(destination, source.region, false)
    }

    fn start_transfer<T: Pod>(
        &self,
        mut host: PinnedBuffer<T>,
        device: Region<'_>,
        uploads: bool,
    ) -> Result<Transfer<T>> {
        match (self.queue(), &host.memory) {
            (Queue::Cuda(queue), HostMemory::Locked(memory)) => {
                queue.copy_pinned(memory, self.transfer_access(device, uploads)?, None)?;
            }
            _ if uploads => self.write(bytemuck::cast_slice(&host), device)?,
            _ => self.read(device, bytemuck::cast_slice_mut(&mut host))?,
        }
        // Without an event, only a wait for the whole stream makes it safe to drop the buffer.
        let event = self.record().inspect_err(|_| _ = self.queue().finish())?;
        Ok(Transfer { event, buffer: Some(host) })
    }
}

impl<T> Transfer<T> {
    /// The end of the copy.
    pub fn event(&self) -> &Event {
        &self.event
    }

    /// [Waits](Event::wait) for the copy, and gives the buffer back.
    pub fn wait(mut self) -> Result<PinnedBuffer<T>> {
        self.event.wait()?;
        Ok(self.buffer.take().expect("only this takes the buffer"))
    }

    /// [`wait`](Self::wait) without blocking, on any executor.
    pub async fn finished(self) -> Result<PinnedBuffer<T>> {
        self.event.clone().await?;
        self.wait()
    }
}

impl<T> Drop for Transfer<T> {
    fn drop(&mut self) {
        if self.buffer.is_some() {
            _ = self.event.synchronize();
        }
    }
}

impl<T> PinnedBuffer<T> {
    fn start(&self) -> *mut T {
        let address = match &self.memory {
            HostMemory::Locked(memory) => memory.address(),
            HostMemory::Plain(memory) => memory.address(),
        };
        std::ptr::with_exposed_provenance_mut(address as usize)
    }
}

impl<T: Pod> Deref for PinnedBuffer<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        // SAFETY: the memory is initialized and aligned, and no copy runs unless a `Transfer` owns the buffer.
        unsafe { std::slice::from_raw_parts(self.start(), self.len) }
    }
}

impl<T: Pod> DerefMut for PinnedBuffer<T> {
    fn deref_mut(&mut self) -> &mut [T] {
        // SAFETY: as in `deref`.
        unsafe { std::slice::from_raw_parts_mut(self.start(), self.len) }
    }
}

impl<T> fmt::Debug for PinnedBuffer<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "[{}; {}] in pinned memory", std::any::type_name::<T>(), self.len)
    }
}
