//! Owned device memory.

use std::fmt;
use std::marker::PhantomData;
use std::ops::RangeBounds;
use std::sync::Arc;

use bytemuck::Pod;

use crate::Result;
use crate::memory::{Allocation, Place, Region};
use crate::view::{AsView, AsViewMut, View, ViewMut};

/// An array of `T` on a device, or a writable pin of a graph that is being built.
///
/// It can be dropped or moved to another thread or stream at any time: its memory outlives the work queued on it.
pub struct Buffer<T> {
    pub(crate) place: Place<Arc<Allocation>>,
    len: usize,
    elements: PhantomData<T>,
}

impl<T> Buffer<T> {
    pub(crate) fn new(place: Place<Arc<Allocation>>, len: usize) -> Self {
        Self { place, len, elements: PhantomData }
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are no elements.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The elements in `range`, to read. Panics if it is out of bounds, as indexing a slice does.
    #[track_caller]
    pub fn slice(&self, range: impl RangeBounds<usize>) -> View<'_, T> {
        self.as_view().slice(range)
    }

    /// The elements in `range`, to write. Panics if it is out of bounds, as indexing a slice does.
    #[track_caller]
    pub fn slice_mut(&mut self, range: impl RangeBounds<usize>) -> ViewMut<'_, T> {
        ViewMut(Self::slice(self, range))
    }

    /// The elements before `middle` and the rest. Panics if `middle` is past the end.
    #[track_caller]
    pub fn split_at_mut(&mut self, middle: usize) -> (ViewMut<'_, T>, ViewMut<'_, T>) {
        self.as_view_mut().into_split_at(middle)
    }
}

impl<T: Pod> Buffer<T> {
    /// Waits for the stream that last wrote the elements, and copies them to the host.
    pub fn to_vec(&self) -> Result<Vec<T>> {
        self.as_view().to_vec()
    }

    /// As [`to_vec`](Self::to_vec), into a slice of the same length.
    pub fn copy_to_slice(&self, destination: &mut [T]) -> Result<()> {
        self.as_view().copy_to_slice(destination)
    }

    /// Replaces the elements by a slice of the same length, on the stream that last wrote them.
    pub fn copy_from_slice(&mut self, source: &[T]) -> Result<()> {
        self.as_view_mut().copy_from_slice(source)
    }
}

impl<T> AsView<T> for Buffer<T> {
    fn as_view(&self) -> View<'_, T> {
        let place = match &self.place {
            Place::Allocated(allocation) => Place::Allocated(&**allocation),
            Place::Pin(pin) => Place::Pin(*pin),
        };
        View::new(Region { place, offset: 0, bytes: self.len * size_of::<T>() }, self.len)
    }
}

impl<T> AsViewMut<T> for Buffer<T> {
    fn as_view_mut(&mut self) -> ViewMut<'_, T> {
        ViewMut(Self::as_view(self))
    }
}

impl<T> fmt::Debug for Buffer<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.as_view().fmt(f)
    }
}
