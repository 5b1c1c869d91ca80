//! Memory that is zero between launches, so that no launch is spent on zeroing it.

use std::sync::{Arc, Mutex};

use bytemuck::Pod;

use crate::context::lock;
use crate::memory::{self, Allocation, Place, Storage};
use crate::view::{AsView, AsViewMut, ViewMut};
use crate::{Buffer, DeviceKind, Error, Launcher, Result, Stream};

/// Most users need a few words, and then share one block.
const LEAST_BYTES: usize = 1 << 16;

/// A stream's block of zeros. Whoever uses it takes it out, so another thread makes its own meanwhile.
#[derive(Default)]
pub(crate) struct Counters(Mutex<Shelf>);

#[derive(Default)]
struct Shelf {
    /// Not an allocation, which would keep the stream alive.
    block: Option<(Storage, usize)>,
    failures: u64,
}

impl Counters {
    /// A kernel that fails leaves its counters as they happen to be.
    pub fn note_failure(&self) {
        let mut shelf = lock(&self.0);
        (shelf.block, shelf.failures) = (None, shelf.failures + 1);
    }

    /// How many failures there have been. A graph zeroes its own counters when this changes.
    pub fn failures(&self) -> u64 {
        lock(&self.0).failures
    }

    pub fn lend<T: Pod>(
        &self,
        stream: &Stream,
        len: usize,
        work: impl FnOnce(ViewMut<'_, T>) -> Result<()>,
    ) -> Result<()> {
        if !matches!(stream.context().kind, DeviceKind::Cuda(_)) {
            return lend_checked(stream, len, work);
        }
        let needed = memory::bytes_of::<T>(len)?;
        let mut shelf = lock(&self.0);
        let (kept, failures) = (shelf.block.take().filter(|block| block.1 >= needed), shelf.failures);
        drop(shelf);
        let (allocation, bytes) = match kept {
            Some((storage, bytes)) => (Allocation::new(stream, storage), bytes),
            None => {
                let bytes = needed.max(LEAST_BYTES);
                let allocation = stream.allocate(bytes)?;
                stream.fill(Buffer::<u8>::new(Place::Allocated(allocation.clone()), bytes), 0)?;
                (allocation, bytes)
            }
        };
        work(Buffer::new(Place::Allocated(allocation.clone()), len).as_view_mut())?;
        let mut shelf = lock(&self.0);
        if shelf.failures == failures {
            shelf.block = Arc::into_inner(allocation).map(|allocation| (allocation.storage, bytes));
        }
        Ok(())
    }
}

/// The host's zeros cost little, and the simulator holds `work` to its promise.
fn lend_checked<T: Pod>(stream: &Stream, len: usize, work: impl FnOnce(ViewMut<'_, T>) -> Result<()>) -> Result<()> {
    let mut counters = stream.zeros::<T>(len)?;
    work(counters.as_view_mut())?;
    if stream.context().kind == DeviceKind::Simulator && stream.failure_so_far().is_none() {
        let region = counters.as_view().region;
        let mut bytes = vec![0; region.bytes];
        stream.read(region, &mut bytes)?;
        if let Some(at) = bytes.iter().position(|byte| *byte != 0) {
            let reason = format!("leaves counter {} other than zero", at / size_of::<T>());
            return Err(Error::bad_argument("with_counters", "work", reason));
        }
    }
    Ok(())
}
