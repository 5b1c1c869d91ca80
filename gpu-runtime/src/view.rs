//! Borrowed ranges of device memory, which are what kernels take.

use std::fmt;
use std::marker::PhantomData;
use std::ops::RangeBounds;

use bytemuck::Pod;

use crate::memory::Region;
use crate::stream::Stream;
use crate::{Error, Result};

/// A range of a [`Buffer`](crate::Buffer) or of a graph's pin, to read: the device's `&[T]`.
pub struct View<'a, T> {
    pub(crate) region: Region<'a>,
    len: usize,
    elements: PhantomData<&'a [T]>,
}

/// A range of a [`Buffer`](crate::Buffer) or of a graph's pin, to read and write: the device's `&mut [T]`.
pub struct ViewMut<'a, T>(pub(crate) View<'a, T>);

/// What a kernel takes for a `&[T]`: a buffer, a view, or a reference to either.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not device memory of `{T}`",
    label = "expected `&Buffer<{T}>` or a view of one",
    note = "`device.upload(&values)?` copies host data into a buffer"
)]
pub trait AsView<T> {
    /// All its elements.
    fn as_view(&self) -> View<'_, T>;
}

/// What a kernel takes for a `&mut [T]`: a buffer, a mutable view, or a mutable reference to either.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not writable device memory of `{T}`",
    label = "expected `&mut Buffer<{T}>` or a mutable view of one",
    note = "this argument is written: pass `&mut buffer` or `buffer.slice_mut(..)`"
)]
pub trait AsViewMut<T>: AsView<T> {
    /// All its elements.
    fn as_view_mut(&mut self) -> ViewMut<'_, T>;
}

impl<'a, T> View<'a, T> {
    pub(crate) fn new(region: Region<'a>, len: usize) -> Self {
        Self { region, len, elements: PhantomData }
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are no elements.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The elements in `range`.
    ///
    /// # Panics
    /// If the range is out of bounds, as indexing a slice does.
    #[track_caller]
    pub fn slice(&self, range: impl RangeBounds<usize>) -> Self {
        let (start, len) = start_and_len(self.len, (range.start_bound().cloned(), range.end_bound().cloned()));
        let offset = self.region.offset + start * size_of::<T>();
        Self::new(Region { offset, bytes: len * size_of::<T>(), ..self.region }, len)
    }

    pub(crate) fn last_writer(&self, callee: &str) -> Result<Stream> {
        let allocation = self.region.allocation().map_err(|reason| Error::bad_argument(callee, "self", reason))?;
        Ok(allocation.last_writer())
    }
}

impl<T: Pod> View<'_, T> {
    /// Waits for the stream that last wrote the elements, and copies them to the host.
    pub fn to_vec(&self) -> Result<Vec<T>> {
        let stream = self.last_writer("to_vec")?;
        let mut values =
            bytemuck::try_zeroed_vec(self.len).map_err(|()| Error::OutOfMemory { bytes: self.region.bytes })?;
        crate::immediate::ask_for_huge_pages(&mut values);
        stream.download_into(self, &mut values)?;
        Ok(values)
    }

    /// As [`to_vec`](Self::to_vec), into a slice of the same length.
    pub fn copy_to_slice(&self, destination: &mut [T]) -> Result<()> {
        self.last_writer("copy_to_slice")?.download_into(self, destination)
    }
}

impl<'a, T> ViewMut<'a, T> {
    /// The elements in `range`, to read. Panics as [`View::slice`] does.
    #[track_caller]
    pub fn slice(&self, range: impl RangeBounds<usize>) -> View<'_, T> {
        self.0.slice(range)
    }

    /// The elements in `range`, to write. Panics as [`View::slice`] does.
    #[track_caller]
    pub fn slice_mut(&mut self, range: impl RangeBounds<usize>) -> ViewMut<'_, T> {
        ViewMut(self.0.slice(range))
    }

    /// The elements before `middle` and the rest. Panics if `middle` is past the end.
    #[track_caller]
    pub fn split_at_mut(&mut self, middle: usize) -> (ViewMut<'_, T>, ViewMut<'_, T>) {
        self.as_view_mut().into_split_at(middle)
    }

    /// As [`split_at_mut`](Self::split_at_mut), for as long as this view could have lived.
    #[track_caller]
    pub fn into_split_at(self, middle: usize) -> (ViewMut<'a, T>, ViewMut<'a, T>) {
        (ViewMut(self.0.slice(..middle)), ViewMut(self.0.slice(middle..)))
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.0.len
    }

    /// Whether there are no elements.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl<T: Pod> ViewMut<'_, T> {
    /// See [`View::to_vec`].
    pub fn to_vec(&self) -> Result<Vec<T>> {
        self.0.to_vec()
    }

    /// Replaces the elements by a slice of the same length, on the stream that last wrote them.
    pub fn copy_from_slice(&mut self, source: &[T]) -> Result<()> {
        self.0.last_writer("copy_from_slice")?.upload_into(source, self)
    }
}

/// Indexes a slice of nothing, for std's checks and messages.
#[track_caller]
fn start_and_len(len: usize, range: (std::ops::Bound<usize>, std::ops::Bound<usize>)) -> (usize, usize) {
    let all = &[(); usize::MAX][..len];
    let inside = all[range].len();
    (len - all[(range.0, std::ops::Bound::Unbounded)].len(), inside)
}

impl<T> Clone for View<'_, T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for View<'_, T> {}

impl<T> fmt::Debug for View<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "[{}; {}]", std::any::type_name::<T>(), self.len)?;
        match self.region.allocation() {
            Ok(allocation) => write!(f, " on {}", allocation.context.kind),
            Err(_) => write!(f, " in a graph"),
        }
    }
}

impl<T> fmt::Debug for ViewMut<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl<T> AsView<T> for View<'_, T> {
    fn as_view(&self) -> View<'_, T> {
        *self
    }
}

impl<T> AsView<T> for ViewMut<'_, T> {
    fn as_view(&self) -> View<'_, T> {
        self.0
    }
}

impl<T> AsViewMut<T> for ViewMut<'_, T> {
    fn as_view_mut(&mut self) -> ViewMut<'_, T> {
        ViewMut(self.0)
    }
}

impl<T, V: AsView<T>> AsView<T> for &V {
    fn as_view(&self) -> View<'_, T> {
        V::as_view(self)
    }
}

impl<T, V: AsView<T>> AsView<T> for &mut V {
    fn as_view(&self) -> View<'_, T> {
        V::as_view(self)
    }
}

impl<T, V: AsViewMut<T>> AsViewMut<T> for &mut V {
    fn as_view_mut(&mut self) -> ViewMut<'_, T> {
        V::as_view_mut(self)
    }
}
