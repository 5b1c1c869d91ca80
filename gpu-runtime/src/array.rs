//! Copies between `ndarray`'s arrays and device memory, where elements lie in row-major order.

use ndarray::{Array, ArrayRef, Dimension, IntoDimension};

use crate::{AsView, Buffer, Error, Pod, Result, Stream, View};

impl Stream {
    /// A new buffer with the elements of `array` in row-major order, whatever its strides are.
    pub fn upload_array<T: Pod, D: Dimension>(&self, array: &ArrayRef<T, D>) -> Result<Buffer<T>> {
        self.upload(array.as_standard_layout().as_slice().expect("the standard layout is a slice"))
    }
}

impl<T: Pod> View<'_, T> {
    /// As [`to_vec`](Self::to_vec), into a row-major array of that shape.
    pub fn to_array<S: IntoDimension>(&self, shape: S) -> Result<Array<T, S::Dim>> {
        let shape = shape.into_dimension();
        let refuse = || Error::bad_shape("to_array", shape.as_array_view().to_slice().unwrap_or_default(), self.len());
        Array::from_shape_vec(shape.clone(), self.to_vec()?).map_err(|_| refuse())
    }
}

impl<T: Pod> Buffer<T> {
    /// See [`View::to_array`].
    pub fn to_array<S: IntoDimension>(&self, shape: S) -> Result<Array<T, S::Dim>> {
        self.as_view().to_array(shape)
    }
}
