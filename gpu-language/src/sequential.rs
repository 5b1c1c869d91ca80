//! Work loops as rustc sees them: one thread runs all iterations, in order.

use std::ops::Range;

use crate::work::Work;

impl<const WHO: u8> IntoIterator for Work<usize, WHO> {
    type Item = usize;
    type IntoIter = Range<usize>;

    fn into_iter(self) -> Range<usize> {
        0..self.0
    }
}

impl<const WHO: u8> IntoIterator for Work<(usize, usize), WHO> {
    type Item = (usize, usize);
    type IntoIter = Box<dyn Iterator<Item = (usize, usize)>>;

    fn into_iter(self) -> Self::IntoIter {
        let (rows, columns) = self.0;
        Box::new((0..rows).flat_map(move |row| (0..columns).map(move |column| (row, column))))
    }
}
