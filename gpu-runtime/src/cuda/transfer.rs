//! Copies between ordinary memory and the GPU, through pinned chunks that several threads fill or empty at once.

use std::collections::VecDeque;
use std::sync::Mutex;

use cudarc::driver::sys;

use super::event::Event;
use super::gpu::or_out_of_memory;
use super::{Gpu, Handle, Queue};
use crate::Result;
use crate::context::lock;
use crate::memory::Access;

/// On an H100, larger chunks are no faster for 512 MiB, and slower for 4 MiB, which they leave to one thread.
const CHUNK_BYTES: usize = 512 << 10;

/// With this many idle or in flight, a transfer waits for the oldest.
const MAX_CHUNKS: usize = 32;

const MAX_THREADS: usize = 12;

/// Page-locked host memory, which the GPU reads and writes at the same address.
pub(crate) struct Pinned {
    gpu: &'static Gpu,
    start: Handle<std::ffi::c_void>,
}

/// The chunks that no thread is using, oldest first.
#[derive(Default)]
pub(super) struct Staging(Mutex<VecDeque<Chunk>>);

struct Chunk {
    memory: Pinned,
    /// Follows its last copy.
    event: Event,
}

impl Pinned {
    pub fn zeroed(gpu: &'static Gpu, bytes: usize) -> Result<Self> {
        let flags = sys::CU_MEMHOSTALLOC_PORTABLE | sys::CU_MEMHOSTALLOC_DEVICEMAP;
        // SAFETY: it writes the address.
        let start = Handle::create(|out| unsafe { call!(gpu, cuMemHostAlloc(out, bytes.max(1), flags)) });
        let pinned = Self { gpu, start: start.map_err(|error| or_out_of_memory(error, bytes))? };
        // SAFETY: that many bytes were allocated.
        unsafe { pinned.as_ptr().write_bytes(0, bytes) };
        Ok(pinned)
    }

    pub fn as_ptr(&self) -> *mut u8 {
        self.start.0.cast()
    }

    pub fn address(&self) -> u64 {
        self.as_ptr().expose_provenance() as u64
    }
}

impl Drop for Pinned {
    fn drop(&mut self) {
        // SAFETY: its owner has waited for the copies that use it.
        _ = unsafe { call!(self.gpu, cuMemFreeHost(self.start.0)) };
    }
}

impl Queue {
    /// Returns once `source` has been read.
    pub fn upload(&self, source: &[u8], destination: Access<'_>) -> Result<()> {
        self.in_chunks(source.chunks(CHUNK_BYTES), |offset, piece, chunk| {
            // SAFETY: the chunk is idle, and holds any piece.
            unsafe { chunk.memory.as_ptr().copy_from_nonoverlapping(piece.as_ptr(), piece.len()) };
            self.copy_pinned(&chunk.memory, destination.part(offset, piece.len()), Some(&chunk.event))
        })
    }

    /// Returns once `destination` has been written.
    pub fn download(&self, source: Access<'_>, destination: &mut [u8]) -> Result<()> {
        self.in_chunks(destination.chunks_mut(CHUNK_BYTES), |offset, piece, chunk| {
            self.copy_pinned(&chunk.memory, source.part(offset, piece.len()), Some(&chunk.event))?;
            chunk.event.synchronize()?;
            // SAFETY: the copy into the chunk is done.
            unsafe { piece.as_mut_ptr().copy_from_nonoverlapping(chunk.memory.as_ptr(), piece.len()) };
            Ok(())
        })
    }

    /// Queues a copy into `device` if that access writes, and else out of it. `host` must be left alone until it
    /// ends, which is where `done` is recorded.
    pub fn copy_pinned(&self, host: &Pinned, device: Access<'_>, done: Option<&Event>) -> Result<()> {
        self.enqueue([device].into_iter(), |lane| {
            let (gpu, host, stream) = (self.gpu, host.start.0, lane.stream);
            // SAFETY: both ranges are valid until the copy ends.
            unsafe {
                if device.writes {
                    call!(gpu, cuMemcpyHtoDAsync_v2(device.address, host, device.bytes, stream.0))?;
                } else {
                    call!(gpu, cuMemcpyDtoHAsync_v2(host, device.address, device.bytes, stream.0))?;
                }
            }
            done.map_or(Ok(()), |done| done.record(stream)).map(|()| false)
        })
    }

    /// Runs `copy` on each piece, with its offset and an idle chunk.
    fn in_chunks<P>(
        &self,
        pieces: impl ExactSizeIterator<Item = P> + Send,
        copy: impl Fn(usize, P, &Chunk) -> Result<()> + Sync,
    ) -> Result<()> {
        let wanted_threads = (pieces.len() / 2).min(MAX_THREADS);
        let pieces = Mutex::new(pieces.enumerate());
        let work = || {
            std::iter::from_fn(|| lock(&pieces).next()).try_for_each(|(index, piece)| {
                let chunk = self.gpu.staging.take(self.gpu)?;
                let outcome = copy(index * CHUNK_BYTES, piece, &chunk);
                lock(&self.gpu.staging.0).push_back(chunk);
                outcome
            })
        };
        if wanted_threads < 2 {
            return work();
        }
        let threads = wanted_threads.min(std::thread::available_parallelism().map_or(1, usize::from));
        std::thread::scope(|scope| {
            let others: Vec<_> = (1..threads).map(|_| scope.spawn(work)).collect();
            let own = work();
            others.into_iter().map(|thread| thread.join().expect("copying does not panic")).fold(own, Result::and)
        })
    }
}

impl Staging {
    fn take(&self, gpu: &'static Gpu) -> Result<Chunk> {
        let mut chunks = lock(&self.0);
        let is_full = chunks.len() >= MAX_CHUNKS;
        let oldest = chunks.pop_front_if(|oldest| is_full || oldest.event.is_done() != Ok(false));
        drop(chunks);
        match oldest {
            Some(chunk) => chunk.event.synchronize().map(|()| chunk),
            None => Ok(Chunk { memory: Pinned::zeroed(gpu, CHUNK_BYTES)?, event: Event::untimed(gpu)? }),
        }
    }
}
