//! The one iterator behind slices, arrays, chunks and stepped ranges: two counters, which the optimizer turns into a
//! counted loop, and a source that gives the item at an index.

use super::primitives::exhausted;

pub struct Indexed<S> {
    source: S,
    front: usize,
    back: usize,
}

pub trait Source {
    type Element;

    fn element_at(&self, index: usize) -> Self::Element;
}

pub struct Repeated<T>(T);

pub fn indexed<S>(source: S, count: usize) -> Indexed<S> {
    Indexed { source, front: 0, back: count }
}

impl<S: Source> Iterator for Indexed<S> {
    type Item = S::Element;

    fn pull(&mut self) -> S::Element {
        let index = self.front;
        if index >= self.back {
            exhausted();
        }
        self.front = index + 1;
        self.source.element_at(index)
    }

    fn can_jump(&self) -> bool {
        true
    }

    fn jump(&mut self, count: usize) {
        self.front += count.min(self.back - self.front);
    }
}

impl<S: Source> DoubleEndedIterator for Indexed<S> {
    fn pull_back(&mut self) -> S::Element {
        if self.front >= self.back {
            exhausted();
        }
        self.back -= 1;
        self.source.element_at(self.back)
    }
}

impl<S> ExactSizeIterator for Indexed<S> {
    fn len(&self) -> usize {
        self.back - self.front
    }
}

impl<T> Source for Repeated<T> {
    type Element = T;

    fn element_at(&self, index: usize) -> T {
        self.0
    }
}
