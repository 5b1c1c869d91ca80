//! Our memory as the arguments of other libraries.

use std::fmt;
use std::ops::RangeBounds;
use std::sync::Arc;

use bytemuck::NoUninit;
use cudarc::driver::sys::CUdeviceptr;
use cudarc::driver::{CudaStream, DevicePtr, DevicePtrMut, DeviceSlice, SyncOnDrop};

use crate::argument::Value;
use crate::graph::HostArguments;
use crate::graph::host::{ByValue, Read, Write, read_scalar};
use crate::memory::Access;
use crate::{Error, Pod, Result, Stream, View};

/// Memory that is [lent](Stream::lend) to be read. cudarc takes it as a [`DevicePtr`].
///
/// On any stream but the lender's, cudarc's call waits until its work is done. On one of another device, it panics.
#[derive(Clone, Copy)]
pub struct Lent<'a, T> {
    view: View<'a, T>,
    stream: &'a Stream,
}

/// Memory that is lent to be read and written. cudarc takes it as a [`DevicePtrMut`].
#[derive(Debug)]
pub struct LentMut<'a, T>(Lent<'a, T>);

/// A call's arguments by position, and `None` past the last.
pub(super) type Values<'a> = &'a dyn Fn(usize) -> Option<Value<'a>>;

/// Gives the arguments of a call whose memory is lent, in order.
pub struct Supply<'a> {
    stream: &'a Stream,
    values: Values<'a>,
    taken: usize,
}

/// How another library receives an argument that a host function would receive in this form.
pub trait LentForm: 'static {
    type Lent<'a>;

    fn take<'a>(supply: &mut Supply<'a>) -> Self::Lent<'a>;
}

/// Counts what the borrower has queued as a use of the memory, even if it panics.
struct Reclaim<'a>(Supply<'a>);

impl Stream {
    /// Has `borrower` queue work on this stream, with a tuple like `arguments`: a [`Lent`] for each `&buffer` or view,
    /// a [`LentMut`] for each `&mut buffer` or mutable view, and scalars as they are.
    ///
    /// That work is ordered against all other uses of the buffers, as a kernel's would be, and
    /// [`wait`](Self::wait) covers it.
    pub fn lend<A: HostArguments<Form: LentForm>, R>(
        &self,
        mut arguments: A,
        borrower: impl for<'a> FnOnce(<A::Form as LentForm>::Lent<'a>) -> R,
    ) -> Result<R> {
        let arguments = arguments.as_arguments();
        let values = |index| arguments.get(index).map(|argument: &crate::Argument<'_>| argument.value);
        self.lend_values("lend", &values, |supply| borrower(A::Form::take(supply)))
    }

    pub(super) fn lend_values<'a, R>(
        &'a self,
        callee: &str,
        values: Values<'a>,
        borrower: impl FnOnce(&mut Supply<'a>) -> R,
    ) -> Result<R> {
        for (index, value) in (0..).map_while(values).enumerate() {
            let checked = match value {
                Value::Slice { region, writes, .. } => region.access(self.context(), writes).map(|it| self.track(it)),
                Value::Scalar { .. } => Ok(()),
                Value::ScalarPin { .. } => Err(crate::argument::PIN_WITHOUT_VALUE.into()),
            };
            checked.map_err(|reason| Error::bad_argument_at(callee, &[], index, reason))?;
        }
        let mut loan = Reclaim(Supply { stream: self, values, taken: 0 });
        self.claim(loan.0.accesses())?;
        Ok(borrower(&mut loan.0))
    }
}

impl<'a> Supply<'a> {
    fn accesses(&self) -> impl Iterator<Item = Access<'a>> {
        (0..).map_while(self.values).filter_map(|value| match value {
            Value::Slice { region, writes, .. } => region.access(self.stream.context(), writes).ok(),
            _ => None,
        })
    }

    fn next(&mut self) -> Value<'a> {
        self.taken += 1;
        (self.values)(self.taken - 1).expect("there is a value for each argument")
    }
}

impl Drop for Reclaim<'_> {
    fn drop(&mut self) {
        // It fails only once the GPU is lost, which the next call reports.
        _ = self.0.stream.claim(self.0.accesses());
    }
}

impl<T> Lent<'_, T> {
    /// The first element's address on the device. Work on it must go to the lender's stream, before the loan ends.
    pub fn as_ptr(&self) -> *const T {
        let access = self.view.region.access(self.stream.context(), false).expect("lending has checked the view");
        std::ptr::with_exposed_provenance(access.address as usize)
    }

    /// The elements in `range`. Panics as [`View::slice`] does.
    #[track_caller]
    pub fn slice(&self, range: impl RangeBounds<usize>) -> Self {
        Self { view: self.view.slice(range), stream: self.stream }
    }
}

impl<T> LentMut<'_, T> {
    /// See [`Lent::as_ptr`].
    pub fn as_mut_ptr(&mut self) -> *mut T {
        self.0.as_ptr().cast_mut()
    }

    /// The elements in `range`. Panics as [`View::slice`] does.
    #[track_caller]
    pub fn slice_mut(&mut self, range: impl RangeBounds<usize>) -> LentMut<'_, T> {
        LentMut(self.0.slice(range))
    }
}

impl<T> DeviceSlice<T> for Lent<'_, T> {
    fn len(&self) -> usize {
        self.view.len()
    }

    fn stream(&self) -> &Arc<CudaStream> {
        self.stream.cudarc().unwrap_or_else(|error| panic!("{error}"))
    }
}

impl<T> DeviceSlice<T> for LentMut<'_, T> {
    fn len(&self) -> usize {
        self.0.len()
    }

    fn stream(&self) -> &Arc<CudaStream> {
        self.0.stream()
    }
}

impl<T> DevicePtr<T> for Lent<'_, T> {
    fn device_ptr<'a>(&'a self, stream: &'a CudaStream) -> (CUdeviceptr, SyncOnDrop<'a>) {
        let ordered = self.stream.queue_beside(stream).and_then(|queue| queue.precede(stream).map(|()| queue));
        let is_ours = ordered.unwrap_or_else(|error| panic!("{error}")).raw() == stream.cu_stream();
        // cudarc records no event unless it tracks them, so only a wait tells when another stream is done.
        (self.as_ptr().addr() as u64, SyncOnDrop::Sync((!is_ours).then_some(stream)))
    }
}

impl<T> DevicePtr<T> for LentMut<'_, T> {
    fn device_ptr<'a>(&'a self, stream: &'a CudaStream) -> (CUdeviceptr, SyncOnDrop<'a>) {
        self.0.device_ptr(stream)
    }
}

impl<T> DevicePtrMut<T> for LentMut<'_, T> {
    fn device_ptr_mut<'a>(&'a mut self, stream: &'a CudaStream) -> (CUdeviceptr, SyncOnDrop<'a>) {
        self.0.device_ptr(stream)
    }
}

impl<T> fmt::Debug for Lent<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.view.fmt(f)
    }
}

impl<T: Pod> LentForm for Read<T> {
    type Lent<'a> = Lent<'a, T>;

    fn take<'a>(supply: &mut Supply<'a>) -> Lent<'a, T> {
        let Value::Slice { region, len, .. } = supply.next() else { unreachable!("this form is a slice's") };
        Lent { view: View::new(region, len), stream: supply.stream }
    }
}

impl<T: Pod> LentForm for Write<T> {
    type Lent<'a> = LentMut<'a, T>;

    fn take<'a>(supply: &mut Supply<'a>) -> LentMut<'a, T> {
        LentMut(Read::<T>::take(supply))
    }
}

impl<T: NoUninit> LentForm for ByValue<T> {
    type Lent<'a> = T;

    fn take(supply: &mut Supply<'_>) -> T {
        let Value::Scalar { bytes, .. } = supply.next() else { unreachable!("this form is a scalar's") };
        // SAFETY: the argument of this form was a `T`, or a pin that has been given one.
        unsafe { read_scalar(bytes) }
    }
}

macro_rules! tuples {
    () => {};
    ($first:ident $($rest:ident)*) => {
        impl<$first: LentForm, $($rest: LentForm),*> LentForm for ($first, $($rest),*) {
            type Lent<'a> = ($first::Lent<'a>, $($rest::Lent<'a>),*);

            fn take<'a>(supply: &mut Supply<'a>) -> Self::Lent<'a> {
                ($first::take(supply), $($rest::take(supply)),*)
            }
        }

        tuples!($($rest)*);
    };
}

tuples!(A B C D E F G H I J K L);
