//! Reductions: of a whole slice if the output has one element, and otherwise of as many equal rows as it has.
//!
//! The order in which elements are combined depends on the lengths alone, so a result has the same bits in every run
//! and on every device.

#[doc(hidden)]
pub mod kernels;
mod pool;
mod rows;

use gpu_runtime::prelude::*;
use gpu_runtime::{Instance, Result};

use crate::check;
use crate::key::{Bits, Key, Order};
use crate::operator::{Max, Min, Sum};
use kernels::{dot_all, dot_in_rows, first_in_rows, first_of_all};
#[doc(hidden)]
pub use rows::Rows;

/// More than a `grid` loop that carries a value is ever given.
const MOST_BLOCKS: usize = 4096;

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
        whole_or_rows::<[u64; 2], _>(launcher, x.len(), out, |rows, counters, out| match rows {
            None => first_of_all::<W>(launcher, x, order, counters, out),
            Some(rows) => first_in_rows::<W>(launcher, x, order, rows, counters, out),
        })
    }
}

/// Compiles [`reduce`] for an [`Operator`](crate::Operator) and a type, of which one is yours:
/// `compile_reduce!(Widest, Interval)`.
#[macro_export]
macro_rules! compile_reduce {
    ($operator:ty, $element:ty) => {
        $crate::compile_reduce!($operator, $element, $element);
    };
    ($operator:ty, $element:ty, $accumulator:ty) => {
        const _: () = {
            use $crate::reduce::kernels::{reduce_all, reduce_in_rows};
            use $crate::runtime::{Launcher, Result, View, ViewMut, device, instantiate};

            #[device]
            const WORDS: usize = size_of::<$accumulator>().div_ceil(4);
            instantiate!(reduce = reduce_all::<$element, $accumulator, $operator, WORDS>);
            instantiate!(reduce_rows = reduce_in_rows::<$element, $accumulator, $operator, WORDS>);

            impl $crate::reduce::Reduces<$element> for $operator {
                fn reduce(launcher: impl Launcher, x: View<'_, $element>, out: ViewMut<'_, $element>) -> Result<()> {
                    $crate::reduce::whole_or_rows::<$accumulator, _>(launcher, x.len(), out, |rows, counters, out| {
                        // SAFETY: `whole_or_rows` takes only `Pod`, and `WORDS` is made from its size.
                        unsafe {
                            match rows {
                                None => reduce(launcher, x, counters, out),
                                Some(rows) => reduce_rows(launcher, x, rows, counters, out),
                            }
                        }
                    })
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

        const _: () = {
            #[device]
            const WORDS: usize = size_of::<$accumulator>() / 4;
            instantiate!(dot = dot_all::<$number, $accumulator, WORDS>);
            instantiate!(dot_rows = dot_in_rows::<$number, $accumulator, WORDS>);

            impl Dots for $number {
                fn dot(launcher: impl Launcher, x: View<Self>, y: View<Self>, out: ViewMut<Self>) -> Result<()> {
                    whole_or_rows::<$accumulator, _>(launcher, x.len(), out, |rows, counters, out| {
                        // SAFETY: the accumulator is a number, and `WORDS` is made from its size.
                        unsafe {
                            match rows {
                                None => dot(launcher, x, y, counters, out),
                                Some(rows) => dot_rows(launcher, x, y, rows, counters, out),
                            }
                        }
                    })
                }
            }
        };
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

/// Gives `launch` the shape of the rows if there are several, and counters for totals of type `A`.
#[doc(hidden)]
pub fn whole_or_rows<A: Pod, T: Pod>(
    launcher: impl Launcher,
    len: usize,
    mut out: ViewMut<'_, T>,
    launch: impl FnOnce(Option<Rows>, ViewMut<'_, u64>, ViewMut<'_, T>) -> Result<()>,
) -> Result<()> {
    launcher.discard(&mut out)?;
    let (count, words) = (out.len(), size_of::<A>().div_ceil(4));
    let rows = if count == 1 { None } else { Some(Rows::new(count, check::cols("reduce", len, count)?)) };
    let cells = rows.map_or(pool::cells(MOST_BLOCKS), |rows| rows.cells(count));
    launcher.with_counters(cells * words, |counters| launch(rows, counters, out))
}
