//! Ranges. The compiler fills in the bounds, which come first, and zeroes the other fields.

use super::indexed::{Indexed, Source, indexed};
use super::primitives::exhausted;

#[derive(Clone, Default, PartialEq, Eq)]
pub struct Range<T> {
    pub start: T,
    pub end: T,
}

/// It counts what has been taken from each end, as stepping past a bound could overflow.
pub struct RangeInclusive<T> {
    first: T,
    last: T,
    taken: u64,
    taken_back: u64,
}

pub struct RangeFrom<T> {
    pub start: T,
}

pub struct RangeTo<T> {
    pub end: T,
}

pub struct RangeToInclusive<T> {
    pub end: T,
}

pub struct RangeFull;

/// What `step_by` makes of a range.
pub struct Steps<T> {
    start: T,
    step: usize,
}

/// A range as the part of a slice that it stands for.
pub trait Bounds<T> {
    fn start_and_end(self, length: T) -> (T, T);
}

impl<T> Range<T> {
    pub fn contains(&self, item: &T) -> bool {
        (self.start <= *item) & (*item < self.end)
    }

    pub fn is_empty(&self) -> bool {
        !(self.start < self.end)
    }

    pub fn step_by(self, step: usize) -> Indexed<Steps<T>> {
        steps(self.start, self.len(), step)
    }
}

impl<T> Iterator for Range<T> {
    type Item = T;

    fn pull(&mut self) -> T {
        let item = self.start;
        if item >= self.end {
            exhausted();
        }
        self.start = item + 1;
        item
    }

    fn can_jump(&self) -> bool {
        true
    }

    fn jump(&mut self, count: usize) {
        self.start += count.min(self.len()) as T;
    }
}

impl<T> DoubleEndedIterator for Range<T> {
    fn pull_back(&mut self) -> T {
        if self.start >= self.end {
            exhausted();
        }
        self.end -= 1;
        self.end
    }
}

impl<T> ExactSizeIterator for Range<T> {
    fn len(&self) -> usize {
        self.end.max(self.start) as usize - self.start as usize
    }
}

impl<T: Integer> RangeInclusive<T> {
    pub fn start(&self) -> &T {
        &(self.first + self.taken as T)
    }

    pub fn end(&self) -> &T {
        &(self.last - self.taken_back as T)
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    pub fn step_by(self, step: usize) -> Indexed<Steps<T>> {
        steps(*self.start(), self.len(), step)
    }

    fn is_used_up(&self) -> bool {
        self.taken + self.taken_back >= self.size().max(1)
    }

    /// No loop gets to the end of the one range that is longer than this can say.
    fn size(&self) -> u64 {
        if self.first <= self.last { (self.last as u64 - self.first as u64).min(u64::MAX - 1) + 1 } else { 0 }
    }
}

impl<T> RangeInclusive<T> {
    pub fn new(start: T, end: T) -> Self {
        start..=end
    }

    pub fn start(&self) -> &T {
        &self.first
    }

    pub fn end(&self) -> &T {
        &self.last
    }

    pub fn is_empty(&self) -> bool {
        !(self.first <= self.last)
    }

    pub fn contains(&self, item: &T) -> bool {
        (*self.start() <= *item) & (*item <= *self.end()) & !self.is_used_up()
    }

    pub fn into_inner(self) -> (T, T) {
        (*self.start(), *self.end())
    }

    fn is_used_up(&self) -> bool {
        false
    }
}

impl<T> Iterator for RangeInclusive<T> {
    type Item = T;

    fn pull(&mut self) -> T {
        let taken = self.taken;
        if taken >= self.size() - self.taken_back {
            exhausted();
        }
        self.taken = taken + 1;
        self.first + taken as T
    }
}

impl<T> DoubleEndedIterator for RangeInclusive<T> {
    fn pull_back(&mut self) -> T {
        let taken = self.taken_back;
        if taken >= self.size() - self.taken {
            exhausted();
        }
        self.taken_back = taken + 1;
        self.last - taken as T
    }
}

impl<T> ExactSizeIterator for RangeInclusive<T> {
    fn len(&self) -> usize {
        (self.size() - self.taken - self.taken_back) as usize
    }
}

impl<T> RangeFrom<T> {
    pub fn contains(&self, item: &T) -> bool {
        self.start <= *item
    }
}

impl<T> Iterator for RangeFrom<T> {
    type Item = T;

    fn pull(&mut self) -> T {
        self.start += 1;
        self.start - 1
    }

    fn can_jump(&self) -> bool {
        true
    }

    fn jump(&mut self, count: usize) {
        self.start += count as T;
    }
}

impl<T> RangeTo<T> {
    pub fn contains(&self, item: &T) -> bool {
        *item < self.end
    }
}

impl<T> RangeToInclusive<T> {
    pub fn contains(&self, item: &T) -> bool {
        *item <= self.end
    }
}

impl<T> Source for Steps<T> {
    type Element = T;

    fn element_at(&self, index: usize) -> T {
        self.start + (index * self.step) as T
    }
}

impl Bounds<usize> for Range<usize> {
    fn start_and_end(self, length: usize) -> (usize, usize) {
        (self.start, self.end)
    }
}

impl Bounds<usize> for RangeInclusive<usize> {
    fn start_and_end(self, length: usize) -> (usize, usize) {
        (*self.start(), (*self.end()).min(length) + 1)
    }
}

impl Bounds<usize> for RangeFrom<usize> {
    fn start_and_end(self, length: usize) -> (usize, usize) {
        (self.start, length)
    }
}

impl Bounds<usize> for RangeTo<usize> {
    fn start_and_end(self, length: usize) -> (usize, usize) {
        (0, self.end)
    }
}

impl Bounds<usize> for RangeToInclusive<usize> {
    fn start_and_end(self, length: usize) -> (usize, usize) {
        (0, self.end.min(length) + 1)
    }
}

impl Bounds<usize> for RangeFull {
    fn start_and_end(self, length: usize) -> (usize, usize) {
        (0, length)
    }
}

fn steps<T>(start: T, span: usize, step: usize) -> Indexed<Steps<T>> {
    assert!(step != 0, "assertion failed: step != 0");
    indexed(Steps { start, step }, span.div_ceil(step.max(1)))
}
