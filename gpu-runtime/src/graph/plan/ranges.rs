//! A value for every byte of a pin, stored by stretches.

use std::collections::BTreeMap;
use std::ops::Range;

/// Each entry holds from its key to the next key. The first key is 0.
#[derive(Clone)]
pub(super) struct Ranges<V>(BTreeMap<usize, V>);

impl<V: Clone> Ranges<V> {
    pub fn new(value: V) -> Self {
        Self(BTreeMap::from([(0, value)]))
    }

    /// The values that some byte of `range` has.
    pub fn within(&self, range: &Range<usize>) -> impl Iterator<Item = &V> {
        let start = if range.is_empty() { range.end } else { self.stretch_at(range.start).0 };
        self.0.range(start..range.end).map(|(_, value)| value)
    }

    pub fn set(&mut self, range: &Range<usize>, value: V) {
        if !range.is_empty() {
            self.split(range.end);
            self.0.extract_if(range.clone(), |_, _| true).for_each(drop);
            self.0.insert(range.start, value);
        }
    }

    pub fn update(&mut self, range: &Range<usize>, change: impl FnMut(&mut V)) {
        self.split(range.start);
        self.split(range.end);
        self.0.range_mut(range.clone()).map(|(_, value)| value).for_each(change);
    }

    pub fn stretches(&self) -> impl Iterator<Item = (Range<usize>, &V)> {
        let ends = self.0.keys().skip(1).copied().chain([usize::MAX]);
        self.0.iter().zip(ends).map(|((&start, value), end)| (start..end, value))
    }

    fn stretch_at(&self, byte: usize) -> (usize, &V) {
        self.0.range(..=byte).next_back().map(|(&start, value)| (start, value)).expect("the first key is 0")
    }

    fn split(&mut self, byte: usize) {
        let (start, value) = self.stretch_at(byte);
        if start != byte {
            self.0.insert(byte, value.clone());
        }
    }
}
