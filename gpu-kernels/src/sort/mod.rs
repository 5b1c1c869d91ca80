//! Stable sorts of numbers, alone or with values, whole or row by row.

mod by_key;
mod chain;
mod count;
mod merge;
mod pass;
mod places;
mod plan;
mod radix;
mod rows;

use gpu_runtime::prelude::*;
use gpu_runtime::{Instance, Result};

use crate::check;
use crate::key::{Bits, Key, Order};
pub use by_key::{Keys, compute_keys, sort_by_key};
use count::{count_in_row, count_in_rows};
use pass::sweep;

/// Counting in each row is quicker than sorting tiles up to this many columns, if it takes few comparisons in all.
const MOST_COUNTED_COLS: usize = 192;
const MOST_COMPARISONS: usize = 1 << 24;

/// From this many keys, in rows of this many, a radix sort is quicker than merging.
const LEAST_RADIX_KEYS: usize = 1 << 19;
const LEAST_RADIX_COLS: usize = 6000;

/// It takes this many rows at a time, which bounds its counters, unless one is long enough to fill a GPU.
const MOST_RADIX_ROWS: usize = 1024;
const LEAST_SINGLE: usize = 1 << 22;

/// Writes `keys` to `sorted`, in ascending order.
pub fn sort<K: SortKey>(launcher: impl Launcher, keys: impl AsView<K>, sorted: impl AsViewMut<K>) -> Result<()> {
    Sort::ASCENDING.keys(launcher, keys, sorted)
}

/// As [`sort`], and each value goes where its key goes. Equal keys keep their order.
pub fn sort_pairs<K: SortKey, V: Pod>(
    launcher: impl Launcher,
    keys: impl AsView<K>,
    values: impl AsView<V>,
    sorted_keys: impl AsViewMut<K>,
    sorted_values: impl AsViewMut<V>,
) -> Result<()> {
    Sort::ASCENDING.pairs(launcher, keys, values, sorted_keys, sorted_values)
}

/// Writes the positions of `keys` in ascending order of key. Equal keys keep their order.
pub fn argsort<K: SortKey>(
    launcher: impl Launcher,
    keys: impl AsView<K>,
    positions: impl AsViewMut<u32>,
) -> Result<()> {
    let sorted = launcher.scratch(keys.as_view().len())?;
    Sort::ASCENDING.with_positions(launcher, keys, sorted, positions)
}

/// A way to sort, such as `Sort::DESCENDING.rows(cols)`. Equal keys keep their order in either direction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Sort {
    is_descending: bool,
    cols: Option<usize>,
}

impl Sort {
    /// The least key first.
    pub const ASCENDING: Self = Self { is_descending: false, cols: None };
    /// The greatest key first.
    pub const DESCENDING: Self = Self { is_descending: true, cols: None };

    /// Sorts each row of `cols` keys by itself.
    #[must_use]
    pub const fn rows(self, cols: usize) -> Self {
        Self { cols: Some(cols), ..self }
    }

    /// As [`sort`].
    pub fn keys<K: SortKey>(
        self,
        launcher: impl Launcher,
        keys: impl AsView<K>,
        mut sorted: impl AsViewMut<K>,
    ) -> Result<()> {
        let mut nothing = launcher.scratch(0)?;
        let (none, nowhere) = nothing.split_at_mut(0);
        self.run(launcher, keys.as_view(), none.as_view(), sorted.as_view_mut(), nowhere)
    }

    /// Sorts the keys, and writes where in its row each one came from.
    pub fn with_positions<K: SortKey>(
        self,
        launcher: impl Launcher,
        keys: impl AsView<K>,
        mut sorted: impl AsViewMut<K>,
        mut positions: impl AsViewMut<u32>,
    ) -> Result<()> {
        let (keys, positions) = (keys.as_view(), positions.as_view_mut());
        check::length("sort", "positions", positions.len(), keys.len())?;
        check::positions("sort", "keys", self.cols.unwrap_or(keys.len()))?;
        self.run(launcher, keys, launcher.scratch(0)?.as_view(), sorted.as_view_mut(), positions)
    }

    /// As [`sort_pairs`].
    pub fn pairs<K: SortKey, V: Pod>(
        self,
        launcher: impl Launcher,
        keys: impl AsView<K>,
        values: impl AsView<V>,
        mut sorted_keys: impl AsViewMut<K>,
        mut sorted_values: impl AsViewMut<V>,
    ) -> Result<()> {
        let (keys, values, moved) = (keys.as_view(), values.as_view(), sorted_values.as_view_mut());
        check::length("sort", "values", values.len(), keys.len())?;
        check::length("sort", "sorted_values", moved.len(), keys.len())?;
        if size_of::<V>() == size_of::<u32>() && align_of::<V>() == align_of::<u32>() {
            return self.run(launcher, keys, values.cast(), sorted_keys.as_view_mut(), moved.cast());
        }
        let mut positions = launcher.scratch(keys.len())?;
        self.with_positions(launcher, keys, sorted_keys, &mut positions)?;
        crate::gather::gather_in_rows(launcher, values, positions.as_view(), self.cols.unwrap_or(keys.len()), moved)
    }

    pub(crate) fn order<K: Key>(self) -> Order<K::Word> {
        if self.is_descending { K::ASCENDING.reversed() } else { K::ASCENDING }
    }

    /// Without `moved` there are no values, and without `values` they are the keys' positions.
    pub(crate) fn run<K: SortKey>(
        self,
        launcher: impl Launcher,
        keys: View<'_, K>,
        values: View<'_, u32>,
        mut sorted: ViewMut<'_, K>,
        mut moved: ViewMut<'_, u32>,
    ) -> Result<()> {
        let cols = self.cols.unwrap_or(keys.len());
        check::length("sort", "sorted", sorted.len(), keys.len())?;
        if check::rows("sort", keys.len(), cols)? == 0 {
            return Ok(());
        }
        launcher.discard(&mut sorted)?;
        launcher.discard(&mut moved)?;
        K::Word::sort(
            launcher,
            Job { keys: keys.cast(), values, order: self.order::<K>(), sorted: sorted.cast(), moved },
            cols,
        )
    }
}

/// A [`Key`] of a width that the sorts are compiled for. Those of 8 and 16 bits need the feature `narrow`.
pub trait SortKey: Key<Word: Sorts> {}

impl<K: Key<Word: Sorts>> SortKey for K {}

/// What to sort. Without `moved` there are no values, and without `values` they are the keys' positions.
#[doc(hidden)]
pub struct Job<'a, W> {
    keys: View<'a, W>,
    values: View<'a, u32>,
    order: Order<W>,
    sorted: ViewMut<'a, W>,
    moved: ViewMut<'a, u32>,
}

#[doc(hidden)]
#[diagnostic::on_unimplemented(message = "sorting keys of this width needs the feature `narrow` of `gpu-kernels`")]
pub trait Sorts: Bits + Pod {
    fn sort(launcher: impl Launcher, job: Job<'_, Self>, cols: usize) -> Result<()>;
}

impl<W: Copy> Job<'_, W> {
    fn part(&mut self, start: usize, most: usize) -> Job<'_, W> {
        let within = |len: usize| start.min(len)..(start + most).min(len);
        let (of_keys, of_values, of_moved) =
            (within(self.keys.len()), within(self.values.len()), within(self.moved.len()));
        Job {
            keys: self.keys.slice(of_keys.clone()),
            values: self.values.slice(of_values),
            order: self.order,
            sorted: self.sorted.slice_mut(of_keys),
            moved: self.moved.slice_mut(of_moved),
        }
    }
}

/// Picks the algorithm by size. `radix` sorts long rows.
fn by_size<W: Bits + Pod>(
    launcher: impl Launcher,
    mut job: Job<'_, W>,
    cols: usize,
    radix: impl Fn(Job<'_, W>) -> Result<()>,
) -> Result<()>
where
    count_in_row<W>: Instance,
    count_in_rows<W>: Instance,
    merge::sort_tiles<W>: Instance,
    merge::merge_runs<W>: Instance,
{
    let rows = job.keys.len() / cols;
    if rows == 1 && cols <= count::MOST_COUNTED {
        count_in_row::<W>(launcher, job.keys, job.values, job.order, job.sorted, job.moved)
    } else if cols < merge::LEAST_COLS || (cols <= MOST_COUNTED_COLS && job.keys.len() <= MOST_COMPARISONS / cols) {
        count_in_rows::<W>(launcher, job.keys, job.values, job.order, cols, job.sorted, job.moved)
    } else if cols <= merge::MOST_MERGED && (cols < LEAST_RADIX_COLS || job.keys.len() < LEAST_RADIX_KEYS) {
        merge::sort(launcher, job, cols)
    } else {
        let batch = cols * if cols < LEAST_SINGLE { MOST_RADIX_ROWS } else { 1 };
        (0..rows * cols).step_by(batch).try_for_each(|start| radix(job.part(start, batch)))
    }
}

/// Larger tiles write longer runs, where there are enough of them to go round.
fn suits_large_tiles(launcher: impl Launcher, keys: usize, has_values: bool) -> bool {
    keys >= if has_values { 1 << 22 } else { 1 << 24 } && launcher.capabilities().shared_bytes >= 96 << 10
}

/// Each width, with the keys that a thread holds in a pass: alone, and with values. `large` adds tiles of 72 KiB.
macro_rules! compile {
    ($word:ty: $alone:literal, $paired:literal $(, large: $values:literal)?) => {
        instantiate!(count_in_row::<$word>);
        instantiate!(count_in_rows::<$word>);
        instantiate!(merge::sort_tiles::<$word>);
        instantiate!(merge::merge_runs::<$word>);
        instantiate!(plan::survey::<$word, false>);
        instantiate!(plan::survey::<$word, true>);
        instantiate!(plan::settle::<$word>);
        instantiate!(sweep::<$word, 8, $alone, 0, false>);
        instantiate!(sweep::<$word, 8, $paired, 1, false>);
        instantiate!(sweep::<$word, 8, $alone, 0, true>);
        instantiate!(sweep::<$word, 8, $paired, 1, true>);
        $(instantiate!(sweep::<$word, 12, 24, $values, false>);)?

        impl Sorts for $word {
            fn sort(launcher: impl Launcher, job: Job<'_, Self>, cols: usize) -> Result<()> {
                by_size(launcher, job, cols, |job| {
                    let sort = match (job.keys.len() > cols, !job.moved.is_empty()) {
                        (true, false) => radix::sort::<Self, 8, $alone, 0, true>,
                        (true, true) => radix::sort::<Self, 8, $paired, 1, true>,
                        $((_, has_values) if has_values == ($values == 1) && suits_large_tiles(launcher, cols, has_values) => {
                            radix::sort::<Self, 12, 24, $values, false>
                        })?
                        (_, false) => radix::sort::<Self, 8, $alone, 0, false>,
                        (_, true) => radix::sort::<Self, 8, $paired, 1, false>,
                    };
                    sort(launcher, job, cols, radix::PORTION)
                })
            }
        }
    };
}

compile!(u32: 32, 24, large: 1);
compile!(u64: 24, 16, large: 0);
#[cfg(feature = "narrow")]
compile!(u16: 32, 32);
#[cfg(feature = "narrow")]
compile!(u8: 32, 32);
