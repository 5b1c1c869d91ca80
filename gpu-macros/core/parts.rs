//! The iterators over parts of a slice.

use super::indexed::{Indexed, Source};
use super::primitives;

/// Parts of `length` elements, `step` apart, which all fit. The rest of the slice is `remainder`.
pub struct Parts<T> {
    items: &[T],
    first: usize,
    step: usize,
    length: usize,
    remainder: &[T],
}

/// Parts of `length` elements, of which the last may be shorter.
pub struct Chunks<T> {
    items: &[T],
    length: usize,
    from_end: bool,
}

pub struct ArrayWindows<T, const N: usize>(&[T]);

pub struct ChunkBy<T, F> {
    rest: &[T],
    same: F,
}

pub struct Split<T, F> {
    rest: Option<&[T]>,
    separates: F,
}

impl<T> Indexed<Parts<T>> {
    pub fn remainder(&self) -> &[T] {
        self.source.remainder
    }

    pub fn into_remainder(self) -> &mut [T] {
        self.source.remainder
    }
}

impl<T> Source for Parts<T> {
    type Element = &[T];

    fn element_at(&self, index: usize) -> &[T] {
        primitives::part(self.items, self.first + index * self.step, self.length)
    }
}

impl<T> Source for Chunks<T> {
    type Element = &[T];

    fn element_at(&self, index: usize) -> &[T] {
        let rest = self.items.len() - index * self.length;
        let length = self.length.min(rest);
        primitives::part(self.items, if self.from_end { rest - length } else { index * self.length }, length)
    }
}

impl<T, const N: usize> Source for ArrayWindows<T, N> {
    type Element = &[T; N];

    fn element_at(&self, index: usize) -> &[T; N] {
        primitives::reinterpret(primitives::part(self.0, index, N), true)
    }
}

impl<T, F> Iterator for ChunkBy<T, F> {
    type Item = &[T];

    fn pull(&mut self) -> &[T] {
        if self.rest.is_empty() {
            primitives::exhausted();
        }
        let length = 1 + self.rest.windows(2).take_while(|pair| (self.same)(&pair[0], &pair[1])).count();
        let (run, rest) = self.rest.split_at(length);
        self.rest = rest;
        run
    }
}

impl<T, F> Iterator for Split<T, F> {
    type Item = &[T];

    fn pull(&mut self) -> &[T] {
        let Some(rest) = self.rest else { primitives::exhausted() };
        let length = rest.iter().position(&mut self.separates).unwrap_or(rest.len());
        self.rest = rest.get(length + 1..);
        &rest[..length]
    }
}
