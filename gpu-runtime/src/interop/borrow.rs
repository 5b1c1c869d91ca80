//! cudarc's slices as kernels' arguments.
//!
//! cudarc orders a slice's uses by events, or only by its stream where it does not track them. So a loan starts and ends
//! on the slice's own stream, by cudarc's rules, and that stream and ours wait for each other at both ends.

use std::cell::RefCell;
use std::fmt;
use std::ptr::with_exposed_provenance;
use std::sync::Arc;

use cudarc::driver::{CudaStream, CudaView, CudaViewMut, DevicePtr, DevicePtrMut, DeviceSlice};

use super::foreign::Loan;
use crate::memory::Region;
use crate::{Pod, Result, Stream, View, ViewMut};

/// Makes views of cudarc's slices, inside [`Stream::borrow_cudarc`].
pub struct Borrower<'slices> {
    stream: Stream,
    borrowed: RefCell<Vec<Borrowed<'slices>>>,
}

struct Borrowed<'slices> {
    loan: Loan,
    home: Arc<CudaStream>,
    /// Has cudarc record a use at the end of `home`.
    record_use: Box<dyn FnOnce(&CudaStream) + 'slices>,
}

impl Stream {
    /// Runs `work`, in which cudarc's slices can be arguments on any stream of this GPU. Nothing is copied or waited for.
    ///
    /// That work comes after what cudarc has queued on the slices, and before what it queues later, their release
    /// included. It takes a closure because a guard could be forgotten.
    pub fn borrow_cudarc<'slices, R>(&self, work: impl FnOnce(&Borrower<'slices>) -> Result<R>) -> Result<R> {
        work(&Borrower { stream: self.clone(), borrowed: RefCell::default() })
    }
}

impl<'slices> Borrower<'slices> {
    /// The elements of `slice`, to read.
    pub fn view<T: Pod>(&self, slice: CudaView<'slices, T>) -> Result<View<'_, T>> {
        let (home, len) = (slice.stream().clone(), slice.len());
        let address = slice.device_ptr(&home).0;
        self.add(home, address, len, move |home| drop(slice.device_ptr(home)))
    }

    /// The elements of `slice`, to read and write.
    pub fn view_mut<T: Pod>(&self, mut slice: CudaViewMut<'slices, T>) -> Result<ViewMut<'_, T>> {
        let (home, len) = (slice.stream().clone(), slice.len());
        let address = slice.device_ptr_mut(&home).0;
        self.add(home, address, len, move |home| drop(slice.device_ptr_mut(home))).map(ViewMut)
    }

    fn add<T: Pod>(
        &self,
        home: Arc<CudaStream>,
        address: u64,
        len: usize,
        record_use: impl FnOnce(&CudaStream) + 'slices,
    ) -> Result<View<'_, T>> {
        self.stream.queue_beside(&home)?.follow(&home)?;
        // SAFETY: `record_use` borrows the slice until `drop`, which orders cudarc's later work after the loan's.
        let loan = unsafe { self.stream.foreign::<T>(with_exposed_provenance(address as usize), len)? }.loan;
        // SAFETY: the region refers to the contents of an `Arc`, which do not move, and which `self` keeps until it drops.
        let region = unsafe { std::mem::transmute::<Region<'_>, Region<'_>>(loan.region()) };
        self.borrowed.borrow_mut().push(Borrowed { loan, home, record_use: Box::new(record_use) });
        Ok(View::new(region, len))
    }
}

impl Drop for Borrower<'_> {
    fn drop(&mut self) {
        for Borrowed { loan, home, record_use } in self.borrowed.take() {
            drop(loan);
            // It fails only once the GPU is lost, and then no work runs.
            _ = self.stream.queue_beside(&home).and_then(|queue| queue.precede(&home));
            record_use(&home);
        }
    }
}

impl fmt::Debug for Borrower<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Borrower for a {:?}", self.stream)
    }
}
