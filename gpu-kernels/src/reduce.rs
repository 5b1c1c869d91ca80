//! Reductions: of a whole slice if the output has one element, and otherwise of as many equal rows as it has.
//!
//! The order in which elements are combined depends on the lengths alone, so a result has the same bits in every run
//! and on every device.

use gpu_runtime::prelude::*;
use gpu_runtime::{Instance, Result};

use crate::arrival::arrives_last;
use crate::check;
use crate::key::{Bits, Key, Order};
use crate::operator::{Accumulator, Arithmetic, Max, Min, Operator, Sum};
use leading::Leading;

/// More than a `grid` loop that carries a value is ever given.
const MOST_BLOCKS: usize = 4096;

#[device]
const THREADS: usize = 256;

/// Adds up `x`, or each of its `out.len()` rows. Halves are added as `f32`.
pub fn sum<T>(launcher: impl Launcher, x: impl AsView<T>, out: impl AsViewMut<T>) -> Result<()>
where
    Sum: Reduces<T>,
{
    reduce(launcher, Sum, x, out)
}

/// The [least](Min) element of `x`, or of each of its `out.len()` rows.
pub fn min<T>(launcher: impl Launcher, x: impl AsView<T>, out: impl AsViewMut<T>) -> Result<()>
where
    Min: Reduces<T>,
{
    reduce(launcher, Min, x, out)
}

/// The [greatest](Max) element of `x`, or of each of its `out.len()` rows.
pub fn max<T>(launcher: impl Launcher, x: impl AsView<T>, out: impl AsViewMut<T>) -> Result<()>
where
    Max: Reduces<T>,
{
    reduce(launcher, Max, x, out)
}

/// Combines the elements of `x`, or of each of its `out.len()` rows. The operator must commute.
pub fn reduce<T, O: Reduces<T>>(
    launcher: impl Launcher,
    _: O,
    x: impl AsView<T>,
    mut out: impl AsViewMut<T>,
) -> Result<()> {
    O::reduce(launcher, x.as_view(), out.as_view_mut())
}

/// The sum of the products of `x` and `y`, or that of each of their `out.len()` rows.
pub fn dot<T: Dots>(
    launcher: impl Launcher,
    x: impl AsView<T>,
    y: impl AsView<T>,
    mut out: impl AsViewMut<T>,
) -> Result<()> {
    check::length("dot", "y", y.as_view().len(), x.as_view().len())?;
    T::dot(launcher, x.as_view(), y.as_view(), out.as_view_mut())
}

/// The position of the first least [key](Key) in `x`, or in each of its `out.len()` rows, which must not be empty.
pub fn argmin<K: Key<Word: Ranks>>(
    launcher: impl Launcher,
    x: impl AsView<K>,
    mut out: impl AsViewMut<u64>,
) -> Result<()> {
    K::Word::first(launcher, x.as_view().cast(), K::ASCENDING, out.as_view_mut())
}

/// As [`argmin`], of the first greatest key.
pub fn argmax<K: Key<Word: Ranks>>(
    launcher: impl Launcher,
    x: impl AsView<K>,
    mut out: impl AsViewMut<u64>,
) -> Result<()> {
    K::Word::first(launcher, x.as_view().cast(), K::ASCENDING.reversed(), out.as_view_mut())
}

/// An operator whose reductions of `T` have been compiled.
#[diagnostic::on_unimplemented(
    message = "reducing `{T}` by `{Self}` is not compiled",
    note = "add `gpu_kernels::compile_reduce!({Self}, {T});`, or for a built-in number its feature of `gpu-kernels`"
)]
pub trait Reduces<T> {
    #[doc(hidden)]
    fn reduce(launcher: impl Launcher, x: View<'_, T>, out: ViewMut<'_, T>) -> Result<()>;
}

/// A number whose [`dot`] has been compiled.
pub trait Dots: Sized {
    #[doc(hidden)]
    fn dot(launcher: impl Launcher, x: View<'_, Self>, y: View<'_, Self>, out: ViewMut<'_, Self>) -> Result<()>;
}

#[doc(hidden)]
#[diagnostic::on_unimplemented(message = "keys of this width need the feature `wide` or `narrow` of `gpu-kernels`")]
pub trait Ranks: Bits + Pod {
    fn first(launcher: impl Launcher, x: View<'_, Self>, order: Order<Self>, out: ViewMut<'_, u64>) -> Result<()>;
}

#[diagnostic::do_not_recommend]
impl<W: Bits + Pod> Ranks for W
where
    first_of_all<W>: Instance,
    first_in_rows<W>: Instance,
{
    fn first(launcher: impl Launcher, x: View<'_, W>, order: Order<W>, out: ViewMut<'_, u64>) -> Result<()> {
        if x.is_empty() && !out.is_empty() {
            return check::refuse("argmin or argmax", "x", "is empty, so it has no position to give".into());
        }
        whole_or_rows(
            launcher,
            x.len(),
            out,
            |partials, arrivals, out| first_of_all::<W>(launcher, x, order, partials, arrivals, out),
            |cols, team, out| first_in_rows::<W>(launcher, x, order, cols, team, out),
        )
    }
}

/// Compiles [`reduce`] for an [`Operator`] and a type, of which one is yours: `compile_reduce!(Widest, Interval)`.
#[macro_export]
macro_rules! compile_reduce {
    ($operator:ty, $element:ty) => {
        $crate::compile_reduce!($operator, $element, $element);
    };
    ($operator:ty, $element:ty, $accumulator:ty) => {
        const _: () = {
            use $crate::runtime::{Launcher, Result, View, ViewMut, instantiate};

            instantiate!(reduce = $crate::reduce::reduce_all::<$element, $accumulator, $operator>);
            instantiate!(reduce_rows = $crate::reduce::reduce_in_rows::<$element, $accumulator, $operator>);

            impl $crate::reduce::Reduces<$element> for $operator {
                fn reduce(launcher: impl Launcher, x: View<'_, $element>, out: ViewMut<'_, $element>) -> Result<()> {
                    $crate::reduce::whole_or_rows(
                        launcher,
                        x.len(),
                        out,
                        |partials, arrivals, out| reduce(launcher, x, partials, arrivals, out),
                        |cols, team, out| reduce_rows(launcher, x, cols, team, out),
                    )
                }
            }
        };
    };
}

macro_rules! compile {
    ($number:ty, $accumulator:ty) => {
        compile_reduce!(Sum, $number, $accumulator);
        compile_reduce!(Min, $number, $accumulator);
        compile_reduce!(Max, $number, $accumulator);
        instantiate!(dot_all::<$number, $accumulator>);
        instantiate!(dot_in_rows::<$number, $accumulator>);

        impl Dots for $number {
            fn dot(
                launcher: impl Launcher,
                x: View<'_, Self>,
                y: View<'_, Self>,
                out: ViewMut<'_, Self>,
            ) -> Result<()> {
                whole_or_rows(
                    launcher,
                    x.len(),
                    out,
                    |partials, arrivals, out| dot_all::<Self, $accumulator>(launcher, x, y, partials, arrivals, out),
                    |cols, team, out| dot_in_rows::<Self, $accumulator>(launcher, x, y, cols, team, out),
                )
            }
        }
    };
}
each_number!(compile);

macro_rules! compile_words {
    ($word:ty) => {
        instantiate!(first_of_all::<$word>);
        instantiate!(first_in_rows::<$word>);
    };
}
each_word!(compile_words);

/// Launches `whole` with its partials and its counter, or `rows` with their length and the threads that share one.
#[doc(hidden)]
pub fn whole_or_rows<A: Pod, T: Pod>(
    launcher: impl Launcher,
    len: usize,
    mut out: ViewMut<'_, T>,
    whole: impl FnOnce(Buffer<A>, ViewMut<'_, u64>, ViewMut<'_, T>) -> Result<()>,
    rows: impl FnOnce(usize, usize, ViewMut<'_, T>) -> Result<()>,
) -> Result<()> {
    launcher.discard(&mut out)?;
    if out.len() == 1 {
        let partials = launcher.scratch(MOST_BLOCKS)?;
        return launcher.with_counters(1, |arrivals| whole(partials, arrivals, out));
    }
    let cols = check::cols("reduce", len, out.len())?;
    rows(cols, (cols / 8).next_power_of_two().min(THREADS), out)
}

#[doc(hidden)]
// The largest blocks: up to 4,096 words are then one block, which waits for no other.
#[kernel(block = 1024, resident = 2)]
pub fn reduce_all<T: Copy, A: Accumulator<T>, O: Operator<A>>(
    x: &[T],
    partials: &mut [A],
    arrivals: &[Atomic<u64>],
    out: &mut [T],
) {
    let mut part = O::IDENTITY;
    for i in grid(x.len()) {
        part = O::combine(part, A::widen(x[i]));
    }
    across_grid::<A, O>(part, partials, arrivals, |total| out[0] = total.narrow());
}

#[doc(hidden)]
#[kernel(block = THREADS)]
pub fn reduce_in_rows<T: Copy, A: Accumulator<T>, O: Operator<A>>(x: &[T], cols: usize, team: usize, out: &mut [T]) {
    in_rows::<A, O>(out.len(), cols, team, |i, _| A::widen(x[i]), |row, total| out[row] = total.narrow());
}

#[kernel(block = THREADS)]
fn dot_all<T: Copy, A: Accumulator<T> + Arithmetic>(
    x: &[T],
    y: &[T],
    partials: &mut [A],
    arrivals: &[Atomic<u64>],
    out: &mut [T],
) {
    let mut part = A::ZERO;
    for i in grid(x.len()) {
        part = part + A::widen(x[i]) * A::widen(y[i]);
    }
    across_grid::<A, Sum>(part, partials, arrivals, |total| out[0] = total.narrow());
}

#[kernel(block = THREADS)]
fn dot_in_rows<T: Copy, A: Accumulator<T> + Arithmetic>(x: &[T], y: &[T], cols: usize, team: usize, out: &mut [T]) {
    let product = |i: usize, _| A::widen(x[i]) * A::widen(y[i]);
    in_rows::<A, Sum>(out.len(), cols, team, product, |row, total| out[row] = total.narrow());
}

#[doc(hidden)]
#[kernel(block = THREADS)]
pub fn first_of_all<W: Bits>(
    x: &[W],
    order: Order<W>,
    partials: &mut [[u64; 2]],
    arrivals: &[Atomic<u64>],
    out: &mut [u64],
) {
    let mut part = Leading::IDENTITY;
    for i in grid(x.len()) {
        part = Leading::combine(part, [order.encode(x[i]).into(), i as u64]);
    }
    across_grid::<[u64; 2], Leading>(part, partials, arrivals, |first| out[0] = first[1]);
}

#[doc(hidden)]
#[kernel(block = THREADS)]
pub fn first_in_rows<W: Bits>(x: &[W], order: Order<W>, cols: usize, team: usize, out: &mut [u64]) {
    let ranked = |i: usize, col: usize| -> [u64; 2] { [order.encode(x[i]).into(), col as u64] };
    in_rows::<[u64; 2], Leading>(out.len(), cols, team, ranked, |row, first| out[row] = first[1]);
}

#[device]
mod leading {
    use super::Operator;

    /// Of two words with their positions, the lesser word, or else the earlier.
    pub struct Leading;

    impl Operator<[u64; 2]> for Leading {
        const IDENTITY: [u64; 2] = [u64::MAX; 2];

        fn combine(first: [u64; 2], second: [u64; 2]) -> [u64; 2] {
            if (second[0] < first[0]) | ((second[0] == first[0]) & (second[1] < first[1])) { second } else { first }
        }
    }
}

/// Combines all threads' parts. The last block to arrive combines the blocks' partials, in a fixed order.
#[device]
fn across_grid<A: Copy, O: Operator<A>>(part: A, partials: &mut [A], arrivals: &[Atomic<u64>], finish: impl FnOnce(A)) {
    let mut total = block::reduce(part, O::combine);
    if block::count() > 1 {
        block::once(|| partials[block::index()] = total);
        if !arrives_last(&arrivals[0]) {
            return;
        }
        let mut part = O::IDENTITY;
        for index in threads(block::count()) {
            part = O::combine(part, partials[index]);
        }
        total = block::reduce(part, O::combine);
    }
    block::once(|| finish(total));
}

/// Gives each row to a team of threads, a power of two. `element` gets an index and its column.
#[device]
fn in_rows<A: Copy, O: Operator<A>>(
    rows: usize,
    cols: usize,
    team: usize,
    element: impl Fn(usize, usize) -> A,
    mut finish: impl FnMut(usize, A),
) {
    let (parts, team_bits) = (shared::<[A; THREADS]>(), team.trailing_zeros());
    for group in blocks((rows << team_bits).div_ceil(THREADS)) {
        let (me, member) = (thread::index(), thread::index() & (team - 1));
        let row = (group * THREADS + me) >> team_bits;
        let mut part = O::IDENTITY;
        for col in (member..if row < rows { cols } else { 0 }).step_by(team) {
            part = O::combine(part, element(row * cols + col, col));
        }
        for round in 0..team_bits {
            parts[me] = part;
            block::sync();
            part = O::combine(part, parts[(me ^ 1 << round) % THREADS]);
            block::sync();
        }
        if member == 0 && row < rows {
            finish(row, part);
        }
    }
}
