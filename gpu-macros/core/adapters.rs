//! The iterators that wrap others. A type parameter that no field has is the type of the items.

use super::primitives::{exhausted, pull_one, skipped};

pub struct Map<I, F, B> {
    inner: I,
    change: F,
}

impl<I: Iterator, F, B> Iterator for Map<I, F, B> {
    type Item = B;

    fn pull(&mut self) -> B {
        (self.change)(self.inner.pull())
    }
}

impl<I: Iterator, F, B> DoubleEndedIterator for Map<I, F, B> {
    fn pull_back(&mut self) -> B {
        (self.change)(self.inner.pull_back())
    }
}

impl<I, F, B> ExactSizeIterator for Map<I, F, B> {
    fn len(&self) -> usize {
        self.inner.len()
    }
}

pub struct Copied<I, T> {
    inner: I,
}

impl<I: Iterator, T> Iterator for Copied<I, T> {
    type Item = T;

    fn pull(&mut self) -> T {
        *self.inner.pull()
    }

    fn can_jump(&self) -> bool {
        self.inner.can_jump()
    }

    fn jump(&mut self, count: usize) {
        self.inner.jump(count);
    }
}

impl<I: Iterator, T> DoubleEndedIterator for Copied<I, T> {
    fn pull_back(&mut self) -> T {
        *self.inner.pull_back()
    }
}

impl<I, T> ExactSizeIterator for Copied<I, T> {
    fn len(&self) -> usize {
        self.inner.len()
    }
}

pub struct Inspect<I, F> {
    inner: I,
    look: F,
}

impl<I: Iterator, F> Iterator for Inspect<I, F> {
    type Item = I::Item;

    fn pull(&mut self) -> I::Item {
        let item = self.inner.pull();
        (self.look)(&item);
        item
    }
}

impl<I: Iterator, F> DoubleEndedIterator for Inspect<I, F> {
    fn pull_back(&mut self) -> I::Item {
        let item = self.inner.pull_back();
        (self.look)(&item);
        item
    }
}

impl<I, F> ExactSizeIterator for Inspect<I, F> {
    fn len(&self) -> usize {
        self.inner.len()
    }
}

pub struct Filter<I, F> {
    inner: I,
    keep: F,
}

impl<I: Iterator, F> Iterator for Filter<I, F> {
    type Item = I::Item;

    fn pull(&mut self) -> I::Item {
        let item = self.inner.pull();
        if !(self.keep)(&item) {
            skipped();
        }
        item
    }
}

impl<I: Iterator, F> DoubleEndedIterator for Filter<I, F> {
    fn pull_back(&mut self) -> I::Item {
        let item = self.inner.pull_back();
        if !(self.keep)(&item) {
            skipped();
        }
        item
    }
}

pub struct FilterMap<I, F, B> {
    inner: I,
    change: F,
}

impl<I: Iterator, F, B> Iterator for FilterMap<I, F, B> {
    type Item = B;

    fn pull(&mut self) -> B {
        let Some(item) = (self.change)(self.inner.pull()) else { skipped() };
        item
    }
}

impl<I: Iterator, F, B> DoubleEndedIterator for FilterMap<I, F, B> {
    fn pull_back(&mut self) -> B {
        let Some(item) = (self.change)(self.inner.pull_back()) else { skipped() };
        item
    }
}

pub struct MapWhile<I, F, B> {
    inner: I,
    change: F,
}

impl<I: Iterator, F, B> Iterator for MapWhile<I, F, B> {
    type Item = B;

    fn pull(&mut self) -> B {
        let Some(item) = (self.change)(self.inner.pull()) else { exhausted() };
        item
    }
}

pub struct Scan<I, S, F, B> {
    inner: I,
    state: S,
    step: F,
}

impl<I: Iterator, S, F, B> Iterator for Scan<I, S, F, B> {
    type Item = B;

    fn pull(&mut self) -> B {
        let Some(item) = (self.step)(&mut self.state, self.inner.pull()) else { exhausted() };
        item
    }
}

pub struct Rev<I> {
    inner: I,
}

impl<I: Iterator> Iterator for Rev<I> {
    type Item = I::Item;

    fn pull(&mut self) -> I::Item {
        self.inner.pull_back()
    }
}

impl<I: Iterator> DoubleEndedIterator for Rev<I> {
    fn pull_back(&mut self) -> I::Item {
        self.inner.pull()
    }
}

impl<I> ExactSizeIterator for Rev<I> {
    fn len(&self) -> usize {
        self.inner.len()
    }
}

pub struct Enumerate<I> {
    inner: I,
    count: usize,
}

impl<I: Iterator> Iterator for Enumerate<I> {
    type Item = (usize, I::Item);

    fn pull(&mut self) -> (usize, I::Item) {
        let (item, index) = (self.inner.pull(), self.count);
        self.count = index + 1;
        (index, item)
    }

    fn can_jump(&self) -> bool {
        self.inner.can_jump()
    }

    fn jump(&mut self, count: usize) {
        if self.can_jump() {
            self.inner.jump(count);
            self.count += count;
        }
    }
}

impl<I: Iterator> DoubleEndedIterator for Enumerate<I> {
    fn pull_back(&mut self) -> (usize, I::Item) {
        let item = self.inner.pull_back();
        (self.count + self.inner.len(), item)
    }
}

impl<I> ExactSizeIterator for Enumerate<I> {
    fn len(&self) -> usize {
        self.inner.len()
    }
}

pub struct Zip<I, J> {
    first: I,
    second: J,
}

impl<I: Iterator, J: Iterator> Iterator for Zip<I, J> {
    type Item = (I::Item, J::Item);

    fn pull(&mut self) -> (I::Item, J::Item) {
        (self.first.pull(), pull_one(&mut self.second))
    }

    fn can_jump(&self) -> bool {
        self.first.can_jump() & self.second.can_jump()
    }

    fn jump(&mut self, count: usize) {
        if self.can_jump() {
            self.first.jump(count);
            self.second.jump(count);
        }
    }
}

impl<I: Iterator, J: Iterator> DoubleEndedIterator for Zip<I, J> {
    fn pull_back(&mut self) -> (I::Item, J::Item) {
        let length = self.len();
        shorten(&mut self.first, length);
        shorten(&mut self.second, length);
        (self.first.pull_back(), self.second.pull_back())
    }
}

impl<I, J> ExactSizeIterator for Zip<I, J> {
    fn len(&self) -> usize {
        self.first.len().min(self.second.len())
    }
}

pub struct Chain<I, J> {
    first: I,
    second: J,
    is_first_done: bool,
}

impl<I: Iterator, J: Iterator> Iterator for Chain<I, J> {
    type Item = I::Item;

    fn pull(&mut self) -> I::Item {
        if !self.is_first_done {
            for item in &mut self.first {
                return item;
            }
            self.is_first_done = true;
        }
        self.second.pull()
    }
}

impl<I: Iterator, J: Iterator> DoubleEndedIterator for Chain<I, J> {
    fn pull_back(&mut self) -> I::Item {
        for item in (&mut self.second).rev() {
            return item;
        }
        self.first.pull_back()
    }
}

pub struct Take<I> {
    inner: I,
    taken: usize,
    limit: usize,
}

impl<I: Iterator> Iterator for Take<I> {
    type Item = I::Item;

    fn pull(&mut self) -> I::Item {
        let taken = self.taken;
        if taken >= self.limit {
            exhausted();
        }
        let item = self.inner.pull();
        self.taken = taken + 1;
        item
    }
}

impl<I: Iterator> DoubleEndedIterator for Take<I> {
    fn pull_back(&mut self) -> I::Item {
        if self.taken >= self.limit {
            exhausted();
        }
        shorten(&mut self.inner, self.limit - self.taken);
        self.taken += 1;
        self.inner.pull_back()
    }
}

impl<I> ExactSizeIterator for Take<I> {
    fn len(&self) -> usize {
        self.inner.len().min(self.limit - self.taken)
    }
}

pub struct Skip<I> {
    inner: I,
    pending: usize,
}

impl<I: Iterator> Iterator for Skip<I> {
    type Item = I::Item;

    fn pull(&mut self) -> I::Item {
        let item = self.inner.pull();
        if !self.inner.can_jump() && self.pending > 0 {
            self.pending -= 1;
            skipped();
        }
        item
    }
}

impl<I: Iterator> DoubleEndedIterator for Skip<I> {
    fn pull_back(&mut self) -> I::Item {
        if !self.inner.can_jump() && self.len() == 0 {
            exhausted();
        }
        self.inner.pull_back()
    }
}

impl<I> ExactSizeIterator for Skip<I> {
    fn len(&self) -> usize {
        self.inner.len().saturating_sub(self.pending)
    }
}

pub struct StepBy<I> {
    inner: I,
    pending: usize,
    gap: usize,
}

impl<I: Iterator> Iterator for StepBy<I> {
    type Item = I::Item;

    fn pull(&mut self) -> I::Item {
        if self.inner.can_jump() {
            self.inner.jump(self.pending);
        }
        let item = self.inner.pull();
        if !self.inner.can_jump() && self.pending > 0 {
            self.pending -= 1;
            skipped();
        }
        self.pending = self.gap;
        item
    }
}

impl<I: Iterator> DoubleEndedIterator for StepBy<I> {
    fn pull_back(&mut self) -> I::Item {
        let length = self.len();
        if length == 0 {
            exhausted();
        }
        shorten(&mut self.inner, self.pending + (length - 1) * (self.gap + 1) + 1);
        self.inner.pull_back()
    }
}

impl<I> ExactSizeIterator for StepBy<I> {
    fn len(&self) -> usize {
        self.inner.len().saturating_sub(self.pending).div_ceil(self.gap + 1)
    }
}

pub struct TakeWhile<I, F> {
    inner: I,
    goes_on: F,
    is_done: bool,
}

impl<I: Iterator, F> Iterator for TakeWhile<I, F> {
    type Item = I::Item;

    fn pull(&mut self) -> I::Item {
        if self.is_done {
            exhausted();
        }
        let item = self.inner.pull();
        if !(self.goes_on)(&item) {
            self.is_done = true;
            exhausted();
        }
        item
    }
}

pub struct SkipWhile<I, F> {
    inner: I,
    skips: F,
    has_begun: bool,
}

impl<I: Iterator, F> Iterator for SkipWhile<I, F> {
    type Item = I::Item;

    fn pull(&mut self) -> I::Item {
        let item = self.inner.pull();
        if !self.has_begun && (self.skips)(&item) {
            skipped();
        }
        self.has_begun = true;
        item
    }
}

pub struct Flatten<I, J> {
    outer: I,
    current: Option<J>,
}

impl<I: Iterator, J: Iterator> Iterator for Flatten<I, J> {
    type Item = J::Item;

    fn pull(&mut self) -> J::Item {
        if let Some(current) = &mut self.current {
            for item in current {
                return item;
            }
        }
        self.current = None;
        self.current = Some(super::iter::iterate(self.outer.pull()));
        skipped()
    }
}

pub struct Fuse<I> {
    inner: I,
    is_done: bool,
}

impl<I: Iterator> Iterator for Fuse<I> {
    type Item = I::Item;

    fn pull(&mut self) -> I::Item {
        if !self.is_done {
            for item in &mut self.inner {
                return item;
            }
        }
        self.is_done = true;
        exhausted()
    }
}

pub struct Cycle<I> {
    whole: I,
    rest: I,
}

impl<I: Iterator> Iterator for Cycle<I> {
    type Item = I::Item;

    fn pull(&mut self) -> I::Item {
        for item in &mut self.rest {
            return item;
        }
        self.rest = self.whole;
        pull_one(&mut self.rest)
    }
}

pub struct Peekable<I, T> {
    inner: I,
    peeked: Option<Option<T>>,
}

impl<I, T> Peekable<I, T> {
    pub fn peek(&mut self) -> Option<&T> {
        self.peeked.get_or_insert_with(|| self.inner.next()).as_ref()
    }

    pub fn next_if(&mut self, test: impl FnOnce(&T) -> bool) -> Option<T> {
        if self.peek().is_some_and(test) { self.next() } else { None }
    }
}

impl<I: Iterator, T> Iterator for Peekable<I, T> {
    type Item = T;

    fn pull(&mut self) -> T {
        let Some(item) = self.peeked.take().unwrap_or_else(|| self.inner.next()) else { exhausted() };
        item
    }
}

/// Drops items from the back until no more than `length` are left.
fn shorten<I>(items: &mut I, length: usize) {
    while items.len() > length {
        items.next_back();
    }
}
