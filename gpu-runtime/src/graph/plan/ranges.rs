//! A number for every byte of a pin, stored by stretches.

use std::collections::BTreeMap;
use std::ops::Range;

/// Each entry holds from its key to the next key. The first key is 0.
///
/// It is not generic, because each type of B-tree adds much code to every user's build.
#[derive(Clone)]
pub(super) struct Ranges(BTreeMap<usize, usize>);

impl Ranges {
    pub fn new(value: usize) -> Self {
        let mut stretches = BTreeMap::new();
        stretches.insert(0, value);
        Self(stretches)
    }

    /// The parts of `range` in order, each with its value.
    pub fn within(&self, range: &Range<usize>) -> Vec<(Range<usize>, usize)> {
        if range.is_empty() {
            return Vec::new();
        }
        let (mut parts, mut start, mut value) = (Vec::new(), range.start, self.at(range.start));
        for (&next, &next_value) in self.0.range(range.start + 1..range.end) {
            parts.push((start..next, value));
            (start, value) = (next, next_value);
        }
        parts.push((start..range.end, value));
        parts
    }

    pub fn all(&self) -> Vec<(Range<usize>, usize)> {
        self.within(&(0..usize::MAX))
    }

    /// Whether some byte of `range` has `value`.
    pub fn has(&self, range: &Range<usize>, value: usize) -> bool {
        !range.is_empty() && (self.at(range.start) == value || self.0.range(range.clone()).any(|(_, &it)| it == value))
    }

    pub fn set(&mut self, range: &Range<usize>, value: usize) {
        if range.is_empty() {
            return;
        }
        self.0.insert(range.end, self.at(range.end));
        while let Some((&inside, _)) = self.0.range(range.start + 1..range.end).next() {
            self.0.remove(&inside);
        }
        self.0.insert(range.start, value);
    }

    fn at(&self, byte: usize) -> usize {
        *self.0.range(..=byte).next_back().expect("the first key is 0").1
    }
}
