//! `core::array`. Arrays get their other methods as slices.

use super::indexed::{Indexed, Source, indexed};
use super::primitives;
use super::slice::Iter;

pub type IntoIter<T, const N: usize> = Indexed<[T; N]>;

#[derive(Clone, Copy, Debug)]
pub struct TryFromSliceError(());

pub fn from_fn<T, const N: usize, F: FnMut(usize) -> T>(mut element: F) -> [T; N] {
    let mut array: [T; N] = primitives::zeroed();
    for index in 0..N {
        array[index] = element(index);
    }
    array
}

pub fn repeat<T, const N: usize>(value: T) -> [T; N] {
    [value; N]
}

impl<T, const N: usize> [T; N] {
    pub fn map<F: FnMut(T) -> U, U>(self, mut change: F) -> [U; N] {
        from_fn(|index| change(self[index]))
    }

    pub fn each_ref(&self) -> [&T; N] {
        from_fn(|index| &self[index])
    }

    pub fn each_mut(&mut self) -> [&mut T; N] {
        self.each_ref()
    }

    pub fn as_slice(&self) -> &[T] {
        self
    }

    pub fn as_mut_slice(&mut self) -> &mut [T] {
        self
    }
}

impl<T, const N: usize> Source for [T; N] {
    type Element = T;

    fn element_at(&self, index: usize) -> T {
        *primitives::element(self, index, true)
    }
}

impl<T, const N: usize> IntoIterator for [T; N] {
    type Item = T;
    type IntoIter = Indexed<[T; N]>;

    fn into_iter(self) -> Indexed<[T; N]> {
        indexed(self, N)
    }
}

impl<T, const N: usize> IntoIterator for &[T; N] {
    type Item = &T;
    type IntoIter = Iter<T>;

    fn into_iter(self) -> Iter<T> {
        self.iter()
    }
}

impl<T, const N: usize> Default for [T; N] {
    fn default() -> Self {
        from_fn(|_| Default::default())
    }
}

impl<T, const N: usize> PartialEq for [T; N] {
    fn eq(&self, other: &Self) -> bool {
        *self == *other
    }
}

impl<T, const N: usize> PartialOrd for [T; N] {
    fn order(&self, other: &Self) -> i32 {
        <[T] as PartialOrd>::order(self, other)
    }
}

impl<T, const N: usize> Ord for [T; N] {}

impl<T, const N: usize> TryFrom<&[T]> for &[T; N] {
    type Error = TryFromSliceError;

    fn try_from(slice: &[T]) -> Result<Self, TryFromSliceError> {
        slice.as_array().ok_or(TryFromSliceError(()))
    }
}

impl<T, const N: usize> TryFrom<&[T]> for [T; N] {
    type Error = TryFromSliceError;

    fn try_from(slice: &[T]) -> Result<Self, TryFromSliceError> {
        slice.as_array().copied().ok_or(TryFromSliceError(()))
    }
}
