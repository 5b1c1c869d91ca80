//! Device memory. The driver takes long to allocate it and stops the GPU to free it, so freed blocks are kept for reuse.

use std::collections::BTreeMap;
use std::sync::Mutex;

use super::Gpu;
use super::gpu::or_out_of_memory;
use super::lane::Usage;
use crate::context::lock;
use crate::memory::ALIGNMENT;
use crate::{Error, MemoryInfo, Result};

/// The driver's unit for large allocations.
pub(super) const PAGE: usize = 2 << 20;

/// The part of the GPU's memory that freed blocks may hold.
const KEPT_FRACTION: usize = 4;

/// How many freed blocks of a size an allocation looks at, for one that no other stream still uses.
const CANDIDATES: usize = 16;

pub(crate) struct Memory {
    pub(super) gpu: &'static Gpu,
    origin: Origin,
    address: u64,
    bytes: usize,
    pub(super) usage: Mutex<Usage>,
}

/// Where memory came from, and so where it goes.
pub(super) enum Origin {
    Pool,
    /// Never reused, since another process may still have it open.
    Exportable,
    Imported,
    /// Another library owns it.
    #[cfg(feature = "interop")]
    Foreign,
}

pub(super) struct Pool {
    /// Addresses, by size.
    freed: BTreeMap<usize, Vec<(u64, Usage)>>,
    freed_bytes: usize,
    total_bytes: usize,
}

impl Memory {
    /// Memory that the next work of `lane` can use without waiting.
    pub(super) fn new(gpu: &'static Gpu, lane: usize, wanted: usize) -> Result<Self> {
        let bytes = size_class(wanted);
        let (address, usage) = match reuse(gpu, lane, bytes) {
            Some(block) => block,
            None => (gpu.allocate(bytes, wanted)?, Usage::fresh()),
        };
        Ok(Self { gpu, origin: Origin::Pool, address, bytes, usage: Mutex::new(usage) })
    }

    pub(super) fn with_origin(gpu: &'static Gpu, address: u64, bytes: usize, origin: Origin) -> Self {
        Self { gpu, origin, address, bytes, usage: Mutex::new(Usage::fresh()) }
    }

    pub fn address(&self) -> u64 {
        self.address
    }

    /// Its size, which has been rounded up.
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    fn return_to_pool(&self) -> Result<()> {
        let usage = std::mem::take(&mut *lock(&self.usage));
        let mut pool = lock(&self.gpu.pool);
        pool.freed.entry(self.bytes).or_default().push((self.address, usage));
        pool.freed_bytes += self.bytes;
        let is_full = pool.freed_bytes > pool.total_bytes / KEPT_FRACTION;
        drop(pool);
        if is_full { self.gpu.release_freed_memory() } else { Ok(()) }
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        let (gpu, address) = (self.gpu, self.address);
        // SAFETY: nothing can queue work on the memory any more, and what was queued is waited for. An importer has
        // promised to close exported memory before this.
        _ = unsafe {
            match self.origin {
                Origin::Pool => self.return_to_pool(),
                Origin::Exportable => gpu.synchronize().and_then(|()| call!(gpu, cuMemFree_v2(address))),
                Origin::Imported => gpu.synchronize().and_then(|()| call!(gpu, cuIpcCloseMemHandle(address))),
                #[cfg(feature = "interop")]
                Origin::Foreign => Ok(()),
            }
        };
    }
}

impl Pool {
    pub fn new(total_bytes: usize) -> Self {
        Self { freed: BTreeMap::new(), freed_bytes: 0, total_bytes }
    }
}

impl Gpu {
    /// Gives the pool's blocks back to the driver, once the work that uses them is done.
    pub fn release_freed_memory(&self) -> Result<()> {
        let mut pool = lock(&self.pool);
        let freed = std::mem::take(&mut pool.freed);
        pool.freed_bytes = 0;
        drop(pool);
        self.synchronize()?;
        // SAFETY: no buffer owns these blocks, and all their work was queued before the wait above.
        freed.into_values().flatten().try_for_each(|(address, _)| unsafe { call!(self, cuMemFree_v2(address)) })
    }

    pub(super) fn has_freed_memory(&self) -> bool {
        lock(&self.pool).freed_bytes > 0
    }

    pub fn memory(&self) -> Result<MemoryInfo> {
        let (mut free_bytes, mut total_bytes) = (0, 0);
        // SAFETY: it writes the two sizes.
        unsafe { call!(self, cuMemGetInfo_v2(&raw mut free_bytes, &raw mut total_bytes))? };
        Ok(MemoryInfo { free_bytes, pooled_bytes: lock(&self.pool).freed_bytes, total_bytes })
    }

    /// `wanted` is the size before rounding, for the error.
    pub(super) fn allocate(&self, bytes: usize, wanted: usize) -> Result<u64> {
        if bytes > lock(&self.pool).total_bytes {
            return Err(Error::OutOfMemory { bytes: wanted });
        }
        let mut address = 0;
        // SAFETY: it writes the address.
        unsafe { call!(self, cuMemAlloc_v2(&raw mut address, bytes)) }
            .map_err(|error| or_out_of_memory(error, wanted))?;
        Ok(address)
    }
}

fn reuse(gpu: &Gpu, lane: usize, bytes: usize) -> Option<(u64, Usage)> {
    let lanes = lock(&gpu.lanes);
    let mut pool = lock(&gpu.pool);
    let blocks = pool.freed.get_mut(&bytes)?;
    let is_ready = |&index: &usize| blocks[index].1.conflicts(true).all(|mark| lanes.is_after(lane, mark));
    let index = (0..blocks.len()).rev().take(CANDIDATES).find(is_ready)?;
    let block = blocks.swap_remove(index);
    pool.freed_bytes -= bytes;
    Some(block)
}

/// Rounds up by at most a quarter, and at most a page.
fn size_class(bytes: usize) -> usize {
    bytes.max(1).next_multiple_of((bytes.next_power_of_two() / 8).clamp(ALIGNMENT, PAGE))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn size_classes_waste_little() {
        let sizes = [0, 256, 257, 4097, (1 << 20) + 1, 1 << 30, (1 << 35) + 1, isize::MAX as usize];
        assert_eq!(sizes.map(size_class), [256, 256, 512, 5120, 5 << 18, 1 << 30, (1 << 35) + PAGE, 1 << 63]);
    }
}
