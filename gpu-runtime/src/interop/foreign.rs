//! Memory that another library owns, as kernels' arguments.

use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;

use crate::graph::HasLength;
use crate::memory::{self, ALIGNMENT, Access, Allocation, Place, Region, Storage};
use crate::{AsView, AsViewMut, Error, Pod, Result, Stream, View, ViewMut, cuda};

/// Another library's memory, to read. It comes from [`Stream::foreign`], or from a DLPack tensor.
pub struct Foreign<T> {
    pub(super) loan: Loan,
    len: usize,
    elements: PhantomData<T>,
}

/// Another library's memory, to read and write.
#[derive(Debug)]
pub struct ForeignMut<T>(pub(super) Foreign<T>);

/// Memory that is ours from one point of a stream's work to another.
pub(super) struct Loan {
    stream: Stream,
    /// It starts before the memory, since alignment is judged by offsets.
    allocation: Arc<Allocation>,
    offset: usize,
    bytes: usize,
    /// Frees the memory when it is dropped.
    pub owner: Option<Box<dyn Send + Sync>>,
}

impl Stream {
    /// The `len` elements at `address` of this device, which hold their values once the stream's work so far is done.
    ///
    /// Any stream of the device can use them. When the result is dropped, this stream is ordered after all those uses.
    ///
    /// # Safety
    /// The elements must be initialized. They must stay allocated and unchanged until the result has been dropped and
    /// this stream has run to that point.
    pub unsafe fn foreign<T: Pod>(&self, address: *const T, len: usize) -> Result<Foreign<T>> {
        let bytes = memory::bytes_of::<T>(len)?;
        let address = if bytes == 0 { ALIGNMENT } else { address.expose_provenance() };
        if address == 0 || !address.is_multiple_of(align_of::<T>()) {
            let reason = format!("is {address:#x}, and must be a multiple of {} other than 0", align_of::<T>());
            return Err(Error::bad_argument("foreign", "address", reason));
        }
        let offset = address % ALIGNMENT;
        let start = (address - offset) as u64;
        let storage = match &self.context().gpu {
            Some(gpu) => Storage::Cuda(cuda::Memory::foreign(gpu, start, offset + bytes)),
            None => Storage::Foreign(start),
        };
        let loan =
            Loan { stream: self.clone(), allocation: Allocation::new(self, storage), offset, bytes, owner: None };
        loan.claim()?;
        Ok(Foreign { loan, len, elements: PhantomData })
    }

    /// As [`foreign`](Self::foreign), to write too.
    ///
    /// # Safety
    /// As for `foreign`, and nothing else may read the elements in that time.
    pub unsafe fn foreign_mut<T: Pod>(&self, address: *mut T, len: usize) -> Result<ForeignMut<T>> {
        // SAFETY: the caller's promise.
        unsafe { self.foreign(address, len) }.map(ForeignMut)
    }
}

impl Loan {
    pub fn region(&self) -> Region<'_> {
        Region { place: Place::Allocated(&self.allocation), offset: self.offset, bytes: self.bytes }
    }

    fn claim(&self) -> Result<()> {
        let address = self.allocation.address() + self.offset as u64;
        self.stream
            .claim([Access { allocation: &self.allocation, address, bytes: self.bytes, writes: true }].into_iter())
    }
}

impl Drop for Loan {
    fn drop(&mut self) {
        // These fail only once the GPU is lost, and then no work runs.
        _ = self.claim();
        if self.owner.is_some() {
            _ = self.stream.queue().finish();
        }
    }
}

impl<T> AsView<T> for Foreign<T> {
    fn as_view(&self) -> View<'_, T> {
        View::new(self.loan.region(), self.len)
    }
}

impl<T> AsView<T> for ForeignMut<T> {
    fn as_view(&self) -> View<'_, T> {
        self.0.as_view()
    }
}

impl<T> AsViewMut<T> for ForeignMut<T> {
    fn as_view_mut(&mut self) -> ViewMut<'_, T> {
        ViewMut(self.0.as_view())
    }
}

#[diagnostic::do_not_recommend]
impl<T, const N: usize> HasLength<N> for Foreign<T> {}
#[diagnostic::do_not_recommend]
impl<T, const N: usize> HasLength<N> for ForeignMut<T> {}

impl<T> fmt::Debug for Foreign<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.as_view().fmt(f)
    }
}
