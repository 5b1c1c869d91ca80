//! `core::slice`

use super::indexed::{Indexed, Source, indexed};
use super::parts::{ArrayWindows, ChunkBy, Chunks, Parts, Split};
use super::range::Bounds;
use super::{mem, primitives};

pub type Iter<T> = Indexed<Elements<T>>;
pub type IterMut<T> = Iter<T>;

pub struct Elements<T>(&[T]);

/// A position or a range.
pub trait SliceIndex<T> {
    type Selected;

    /// Whether it is inside `items`, and what it selects if so.
    fn select_from(self, items: &[T]) -> (bool, &Self::Selected);

    fn select_unchecked(self, items: &[T]) -> &Self::Selected;
}

/// `&items[range]`
pub fn part<T, R: Bounds<usize>>(items: &[T], range: R) -> &[T] {
    let (fits, part) = try_part(items, range);
    assert!(fits, "slice range out of bounds");
    part
}

pub fn from_ref<T>(item: &T) -> &[T] {
    primitives::reinterpret(item, primitives::is_valid(item) as usize)
}

pub fn from_mut<T>(item: &mut T) -> &mut [T] {
    from_ref(item)
}

impl<T> [T] {
    pub fn len(&self) -> usize {
        primitives::length(self)
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    pub fn get<I: SliceIndex<T>>(&self, index: I) -> Option<&I::Selected> {
        let (is_inside, selected) = index.select_from(self);
        is_inside.then_some(selected)
    }

    pub fn get_mut<I: SliceIndex<T>>(&mut self, index: I) -> Option<&I::Selected> {
        self.get(index)
    }

    pub fn get_unchecked<I: SliceIndex<T>>(&self, index: I) -> &I::Selected {
        index.select_unchecked(self)
    }

    pub fn get_unchecked_mut<I: SliceIndex<T>>(&mut self, index: I) -> &I::Selected {
        self.get_unchecked(index)
    }

    pub fn first(&self) -> Option<&T> {
        self.get(0)
    }

    pub fn first_mut(&mut self) -> Option<&T> {
        self.first()
    }

    pub fn last(&self) -> Option<&T> {
        self.get(self.len() - 1)
    }

    pub fn last_mut(&mut self) -> Option<&T> {
        self.last()
    }

    pub fn split_first(&self) -> Option<(&T, &[T])> {
        self.first().zip(self.get(1..))
    }

    pub fn split_first_mut(&mut self) -> Option<(&T, &[T])> {
        self.split_first()
    }

    pub fn split_last(&self) -> Option<(&T, &[T])> {
        self.last().zip(self.get(..self.len() - 1))
    }

    pub fn split_last_mut(&mut self) -> Option<(&T, &[T])> {
        self.split_last()
    }

    pub fn split_at(&self, middle: usize) -> (&[T], &[T]) {
        self.split_at_checked(middle).expect("mid > len")
    }

    pub fn split_at_mut(&mut self, middle: usize) -> (&[T], &[T]) {
        self.split_at(middle)
    }

    pub fn split_at_checked(&self, middle: usize) -> Option<(&[T], &[T])> {
        self.get(..middle).zip(self.get(middle..))
    }

    pub fn split_at_mut_checked(&mut self, middle: usize) -> Option<(&[T], &[T])> {
        self.split_at_checked(middle)
    }

    pub fn as_array<const N: usize>(&self) -> Option<&[T; N]> {
        let fits = self.len() == N;
        fits.then_some(primitives::reinterpret(self, fits))
    }

    pub fn as_mut_array<const N: usize>(&mut self) -> Option<&[T; N]> {
        self.as_array()
    }

    pub fn first_chunk<const N: usize>(&self) -> Option<&[T; N]> {
        self.get(..N)?.as_array()
    }

    pub fn first_chunk_mut<const N: usize>(&mut self) -> Option<&[T; N]> {
        self.first_chunk()
    }

    pub fn last_chunk<const N: usize>(&self) -> Option<&[T; N]> {
        self.get(self.len() - N..)?.as_array()
    }

    pub fn last_chunk_mut<const N: usize>(&mut self) -> Option<&[T; N]> {
        self.last_chunk()
    }

    pub fn split_first_chunk<const N: usize>(&self) -> Option<(&[T; N], &[T])> {
        self.first_chunk().zip(self.get(N..))
    }

    pub fn split_first_chunk_mut<const N: usize>(&mut self) -> Option<(&[T; N], &[T])> {
        self.split_first_chunk()
    }

    pub fn as_chunks<const N: usize>(&self) -> (&[[T; N]], &[T]) {
        let count = self.len() / N;
        (primitives::reinterpret(self, count), primitives::part(self, count * N, self.len() % N))
    }

    pub fn as_chunks_mut<const N: usize>(&mut self) -> (&[[T; N]], &[T]) {
        self.as_chunks()
    }

    pub fn iter(&self) -> Iter<T> {
        indexed(Elements(self), self.len())
    }

    pub fn iter_mut(&mut self) -> Iter<T> {
        self.iter()
    }

    pub fn windows(&self, length: usize) -> Indexed<Parts<T>> {
        assert!(length != 0, "window size must be non-zero");
        let parts = Parts { items: self, first: 0, step: 1, length, remainder: self };
        indexed(parts, (self.len() + 1).saturating_sub(length))
    }

    pub fn chunks(&self, length: usize) -> Indexed<Chunks<T>> {
        indexed(Chunks { items: self, length, from_end: false }, self.len().div_ceil(chunk_length(length)))
    }

    pub fn chunks_mut(&mut self, length: usize) -> Indexed<Chunks<T>> {
        self.chunks(length)
    }

    pub fn rchunks(&self, length: usize) -> Indexed<Chunks<T>> {
        indexed(Chunks { items: self, length, from_end: true }, self.len().div_ceil(chunk_length(length)))
    }

    pub fn rchunks_mut(&mut self, length: usize) -> Indexed<Chunks<T>> {
        self.rchunks(length)
    }

    pub fn chunks_exact(&self, length: usize) -> Indexed<Parts<T>> {
        let count = self.len() / chunk_length(length);
        let remainder = primitives::part(self, count * length, self.len() - count * length);
        indexed(Parts { items: self, first: 0, step: length, length, remainder }, count)
    }

    pub fn chunks_exact_mut(&mut self, length: usize) -> Indexed<Parts<T>> {
        self.chunks_exact(length)
    }

    pub fn rchunks_exact(&self, length: usize) -> Indexed<Parts<T>> {
        let count = self.len() / chunk_length(length);
        let remainder = primitives::part(self, 0, self.len() - count * length);
        indexed(Parts { items: self, first: self.len() - length, step: 0 - length, length, remainder }, count)
    }

    pub fn rchunks_exact_mut(&mut self, length: usize) -> Indexed<Parts<T>> {
        self.rchunks_exact(length)
    }

    pub fn split_at_unchecked(&self, middle: usize) -> (&[T], &[T]) {
        (self.get_unchecked(..middle), self.get_unchecked(middle..))
    }

    pub fn split_at_mut_unchecked(&mut self, middle: usize) -> (&[T], &[T]) {
        self.split_at_unchecked(middle)
    }

    pub fn split_last_chunk<const N: usize>(&self) -> Option<(&[T], &[T; N])> {
        self.get(..self.len() - N).zip(self.last_chunk())
    }

    pub fn split_last_chunk_mut<const N: usize>(&mut self) -> Option<(&[T], &[T; N])> {
        self.split_last_chunk()
    }

    pub fn as_chunks_unchecked<const N: usize>(&self) -> &[[T; N]] {
        self.as_chunks().0
    }

    pub fn as_chunks_unchecked_mut<const N: usize>(&mut self) -> &[[T; N]] {
        self.as_chunks_unchecked()
    }

    pub fn as_rchunks<const N: usize>(&self) -> (&[T], &[[T; N]]) {
        let (rest, whole) = self.split_at(self.len() % N);
        (rest, whole.as_chunks().0)
    }

    pub fn as_rchunks_mut<const N: usize>(&mut self) -> (&[T], &[[T; N]]) {
        self.as_rchunks()
    }

    pub fn array_windows<const N: usize>(&self) -> Indexed<ArrayWindows<T, N>> {
        indexed(ArrayWindows(self), self.windows(N).len())
    }

    pub fn chunk_by<F: FnMut(&T, &T) -> bool>(&self, same: F) -> ChunkBy<T, F> {
        ChunkBy { rest: self, same }
    }

    pub fn chunk_by_mut<F: FnMut(&T, &T) -> bool>(&mut self, same: F) -> ChunkBy<T, F> {
        self.chunk_by(same)
    }

    pub fn split<F: FnMut(&T) -> bool>(&self, separates: F) -> Split<T, F> {
        Split { rest: Some(self), separates }
    }

    pub fn split_mut<F: FnMut(&T) -> bool>(&mut self, separates: F) -> Split<T, F> {
        self.split(separates)
    }

    pub fn strip_prefix(&self, prefix: &[T]) -> Option<&[T]> {
        self.get(prefix.len()..).filter(|_| self.starts_with(prefix))
    }

    pub fn strip_suffix(&self, suffix: &[T]) -> Option<&[T]> {
        self.get(..self.len() - suffix.len()).filter(|_| self.ends_with(suffix))
    }

    pub fn strip_circumfix(&self, prefix: &[T], suffix: &[T]) -> Option<&[T]> {
        self.strip_prefix(prefix)?.strip_suffix(suffix)
    }

    pub fn trim_prefix(&self, prefix: &[T]) -> &[T] {
        self.strip_prefix(prefix).unwrap_or(self)
    }

    pub fn trim_suffix(&self, suffix: &[T]) -> &[T] {
        self.strip_suffix(suffix).unwrap_or(self)
    }

    pub fn swap(&mut self, first: usize, second: usize) {
        mem::swap(&mut self[first], &mut self[second]);
    }

    pub fn reverse(&mut self) {
        for index in 0..self.len() / 2 {
            self.swap(index, self.len() - 1 - index);
        }
    }

    pub fn rotate_left(&mut self, count: usize) {
        self[..count].reverse();
        self[count..].reverse();
        self.reverse();
    }

    pub fn rotate_right(&mut self, count: usize) {
        self.rotate_left(self.len() - count);
    }

    pub fn fill(&mut self, value: T) {
        for index in 0..self.len() {
            self[index] = value;
        }
    }

    pub fn fill_with(&mut self, mut value: impl FnMut() -> T) {
        for index in 0..self.len() {
            self[index] = value();
        }
    }

    pub fn copy_from_slice(&mut self, source: &[T]) {
        assert!(self.len() == source.len(), "source slice length does not match destination slice length");
        for index in 0..self.len() {
            self[index] = source[index];
        }
    }

    pub fn clone_from_slice(&mut self, source: &[T]) {
        self.copy_from_slice(source);
    }

    pub fn swap_with_slice(&mut self, other: &mut [T]) {
        assert!(self.len() == other.len(), "destination and source slices have different lengths");
        for index in 0..self.len() {
            mem::swap(&mut self[index], &mut other[index]);
        }
    }

    pub fn copy_within<R: Bounds<usize>>(&mut self, source: R, destination: usize) {
        let (start, end) = source.start_and_end(self.len());
        let (from, to) = (&self[start..end], &mut self[destination..][..end - start]);
        for step in 0..from.len() {
            let index = if destination <= start { step } else { from.len() - 1 - step };
            to[index] = from[index];
        }
    }

    pub fn contains(&self, wanted: &T) -> bool {
        self.iter().any(|item| item == wanted)
    }

    pub fn starts_with(&self, prefix: &[T]) -> bool {
        self.get(..prefix.len()).is_some_and(|start| start == prefix)
    }

    pub fn ends_with(&self, suffix: &[T]) -> bool {
        self.get(self.len() - suffix.len()..).is_some_and(|end| end == suffix)
    }
}

impl<T, const N: usize> [[T; N]] {
    pub fn as_flattened(&self) -> &[T] {
        primitives::reinterpret(self, self.len() * N)
    }

    pub fn as_flattened_mut(&mut self) -> &[T] {
        self.as_flattened()
    }
}

impl<T> Indexed<Elements<T>> {
    pub fn as_slice(&self) -> &[T] {
        primitives::part(self.source.0, self.front, self.len())
    }
}

impl<T> Source for Elements<T> {
    type Element = &T;

    fn element_at(&self, index: usize) -> &T {
        primitives::element(self.0, index, true)
    }
}

impl<T> SliceIndex<T> for usize {
    type Selected = T;

    fn select_from(self, items: &[T]) -> (bool, &T) {
        (self < items.len(), primitives::element(items, self, self < items.len()))
    }

    /// What makes it sound may be a check that has failed.
    fn select_unchecked(self, items: &[T]) -> &T {
        primitives::element(items, self, primitives::healthy())
    }
}

impl<T, R: Bounds<usize>> SliceIndex<T> for R {
    type Selected = [T];

    fn select_from(self, items: &[T]) -> (bool, &[T]) {
        try_part(items, self)
    }

    fn select_unchecked(self, items: &[T]) -> &[T] {
        let (start, end) = self.start_and_end(items.len());
        primitives::part(items, start, if primitives::healthy() { end - start } else { 0 })
    }
}

impl<T> IntoIterator for &[T] {
    type Item = &T;
    type IntoIter = Iter<T>;

    fn into_iter(self) -> Iter<T> {
        self.iter()
    }
}

impl<T> Default for &[T] {
    fn default() -> Self {
        primitives::zeroed()
    }
}

impl<T> PartialEq for [T] {
    fn eq(&self, other: &[T]) -> bool {
        self.len() == other.len() && self.iter().zip(other).all(|(ours, theirs)| ours == theirs)
    }
}

impl<T> PartialOrd for [T] {
    fn order(&self, other: &[T]) -> i32 {
        for (ours, theirs) in self.iter().zip(other) {
            let order = <T as PartialOrd>::order(ours, theirs);
            if order != 0 {
                return order;
            }
        }
        self.len().order(&other.len())
    }
}

impl<T> Ord for [T] {}

/// The test compares nothing that moves with a loop's index to another such thing, so it can be made before the loop.
fn try_part<T, R: Bounds<usize>>(items: &[T], range: R) -> (bool, &[T]) {
    let (start, end) = range.start_and_end(items.len());
    let length = end - start;
    let fits = (length <= items.len()) & (start <= items.len() - length);
    (fits, primitives::part(items, start, if fits { length } else { 0 }))
}

fn chunk_length(length: usize) -> usize {
    assert!(length != 0, "chunk size must be non-zero");
    length.max(1)
}
