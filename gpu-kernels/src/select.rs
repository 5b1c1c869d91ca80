//! Keeping some elements, in their order, in one launch.
//!
//! An output is as long as the input. `count[0]` is set to how much of it is written, and the rest is left as it was.

use gpu_runtime::prelude::*;
use gpu_runtime::{Instance, Result};

use crate::ahead::{self, fetch_ahead};
use crate::check;
use crate::key::{Bits, Key};
use crate::operator::{Between, Function, Sum};
use crate::relay::{self, Relay, THREADS};

/// The elements that a thread holds when it looks for runs.
#[device]
const HELD_FOR_RUNS: usize = 16;

/// Writes the elements of `x` that pass `predicate` to the front of `selected`.
pub fn select<T: Pod, P: Selects<T>>(
    launcher: impl Launcher,
    predicate: P,
    x: impl AsView<T>,
    selected: impl AsViewMut<T>,
    count: impl AsViewMut<u64>,
) -> Result<()> {
    split(launcher, predicate, x.as_view(), selected, launcher.scratch(0)?, count)
}

/// As [`select`], and writes the others to the front of `rejected`.
pub fn partition<T: Pod, P: Selects<T>>(
    launcher: impl Launcher,
    predicate: P,
    x: impl AsView<T>,
    selected: impl AsViewMut<T>,
    rejected: impl AsViewMut<T>,
    count: impl AsViewMut<u64>,
) -> Result<()> {
    check::length("partition", "rejected", rejected.as_view().len(), x.as_view().len())?;
    split(launcher, predicate, x.as_view(), selected, rejected, count)
}

/// Writes the first of each run of equal keys to the front of `firsts`. Keys are equal if their bits are.
pub fn unique<K: Key<Word: Runs>>(
    launcher: impl Launcher,
    x: impl AsView<K>,
    mut firsts: impl AsViewMut<K>,
    mut count: impl AsViewMut<u64>,
) -> Result<()> {
    let mut no_starts = launcher.scratch(0)?;
    K::Word::heads(
        launcher,
        x.as_view().cast(),
        firsts.as_view_mut().cast(),
        no_starts.as_view_mut(),
        count.as_view_mut(),
    )
}

/// As [`unique`], and writes each run's length.
pub fn run_lengths<K: Key<Word: Runs>>(
    launcher: impl Launcher,
    x: impl AsView<K>,
    mut firsts: impl AsViewMut<K>,
    lengths: impl AsViewMut<u64>,
    mut count: impl AsViewMut<u64>,
) -> Result<()> {
    let x = x.as_view();
    check::length("run_lengths", "lengths", lengths.as_view().len(), x.len())?;
    let mut starts = launcher.scratch(x.len())?;
    K::Word::heads(launcher, x.cast(), firsts.as_view_mut().cast(), starts.as_view_mut(), count.as_view_mut())?;
    lengths_from_starts(launcher, &starts, &count, lengths)
}

/// A predicate whose selections of `T` have been compiled.
#[diagnostic::on_unimplemented(
    message = "selecting `{T}` by `{Self}` is not compiled",
    note = "add `gpu_kernels::compile_select!({Self}, {T});`, or for a built-in number its feature of `gpu-kernels`"
)]
pub trait Selects<T> {
    #[doc(hidden)]
    const HELD: usize;

    #[doc(hidden)]
    fn split(
        self,
        launcher: impl Launcher,
        x: View<'_, T>,
        counters: ViewMut<'_, u64>,
        outputs: [ViewMut<'_, T>; 2],
        count: ViewMut<'_, u64>,
    ) -> Result<()>;
}

/// Compiles [`select`] and [`partition`] for a [`Function`] that gives `bool`: `compile_select!(IsPrime, u32)`.
#[macro_export]
macro_rules! compile_select {
    ($predicate:ty, $element:ty) => {
        const _: () = {
            use $crate::runtime::{Launcher, Result, View, ViewMut, device, instantiate};

            #[device]
            const HELD: usize = 44usize.div_ceil(size_of::<$element>().div_ceil(4));
            instantiate!(select = $crate::select::split_tiles::<$element, $predicate, HELD>);

            impl $crate::select::Selects<$element> for $predicate {
                const HELD: usize = HELD;

                fn split(
                    self,
                    launcher: impl Launcher,
                    x: View<'_, $element>,
                    counters: ViewMut<'_, u64>,
                    [selected, rejected]: [ViewMut<'_, $element>; 2],
                    count: ViewMut<'_, u64>,
                ) -> Result<()> {
                    select(launcher, self, x, $crate::ahead::distance(launcher), counters, selected, rejected, count)
                }
            }
        };
    };
}

macro_rules! compile {
    ($number:ty, $accumulator:ty) => {
        compile_select!(Between<$number>, $number);
    };
}
each_number!(compile);

macro_rules! compile_words {
    ($word:ty) => {
        instantiate!(find_heads::<$word>);
    };
}
each_word!(compile_words);

#[doc(hidden)]
#[diagnostic::on_unimplemented(message = "keys of this width need the feature `wide` or `narrow` of `gpu-kernels`")]
pub trait Runs: Bits + Pod {
    fn heads(
        launcher: impl Launcher,
        x: View<'_, Self>,
        firsts: ViewMut<'_, Self>,
        starts: ViewMut<'_, u64>,
        count: ViewMut<'_, u64>,
    ) -> Result<()>;
}

#[diagnostic::do_not_recommend]
impl<W: Bits + Pod> Runs for W
where
    find_heads<W>: Instance,
{
    fn heads(
        launcher: impl Launcher,
        x: View<'_, W>,
        firsts: ViewMut<'_, W>,
        starts: ViewMut<'_, u64>,
        count: ViewMut<'_, u64>,
    ) -> Result<()> {
        let counters = counters("unique", x.len(), HELD_FOR_RUNS, firsts.len(), count.len())?;
        launcher.with_counters(counters, |counters| {
            find_heads::<W>(launcher, x, ahead::distance(launcher), counters, firsts, starts, count)
        })
    }
}

fn split<T, P: Selects<T>>(
    launcher: impl Launcher,
    predicate: P,
    x: View<'_, T>,
    mut selected: impl AsViewMut<T>,
    mut rejected: impl AsViewMut<T>,
    mut count: impl AsViewMut<u64>,
) -> Result<()> {
    let (outputs, count) = ([selected.as_view_mut(), rejected.as_view_mut()], count.as_view_mut());
    let counters = counters("select", x.len(), P::HELD, outputs[0].len(), count.len())?;
    launcher.with_counters(counters, |counters| predicate.split(launcher, x, counters, outputs, count))
}

fn counters(callee: &str, len: usize, held: usize, kept: usize, count: usize) -> Result<usize> {
    check::length(callee, "output", kept, len)?;
    check::length(callee, "count", count, 1)?;
    Ok(relay::counters(tiles(len, held), 2))
}

/// Even no elements have a count.
#[device]
fn tiles(len: usize, held: usize) -> usize {
    len.div_ceil(THREADS * held).max(1)
}

#[doc(hidden)]
#[kernel(block = THREADS, resident = 4)]
pub fn split_tiles<T: Copy, P: Function<T, Output = bool>, const HELD: usize>(
    predicate: P,
    x: &[T],
    ahead: usize,
    counters: &[Atomic<u64>],
    selected: &mut [T],
    rejected: &mut [T],
    count: &mut [u64],
) {
    let has_others = !rejected.is_empty();
    let examine = |_, element: T| (predicate.call(element), element);
    compact::<T, T, HELD>(x, ahead, counters, count, has_others, examine, |share| {
        let to = &mut selected[share.before..][..share.kept.len()];
        for i in lanes(to.len()) {
            to[i] = share.kept[i];
        }
        if has_others {
            for i in lanes(share.others.len()) {
                rejected[share.start - share.before + i] = share.others[share.others.len() - 1 - i];
            }
        }
    });
}

#[doc(hidden)]
#[kernel(block = THREADS)]
pub fn find_heads<W: Bits>(
    x: &[W],
    ahead: usize,
    counters: &[Atomic<u64>],
    firsts: &mut [W],
    starts: &mut [u64],
    count: &mut [u64],
) {
    let examine = |index: usize, key: W| (x.get(index.wrapping_sub(1)).copied() != Some(key), index as u16);
    compact::<W, u16, HELD_FOR_RUNS>(x, ahead, counters, count, false, examine, |share| {
        for i in lanes(share.kept.len()) {
            let index = share.start + share.kept[i].wrapping_sub(share.start as u16) as usize;
            firsts[share.before + i] = x[index];
            if !starts.is_empty() {
                starts[share.before + i] = index as u64;
            }
        }
    });
}

#[kernel]
fn lengths_from_starts(starts: &[u64], count: &[u64], lengths: &mut [u64]) {
    let runs = count[0] as usize;
    for run in grid(runs) {
        lengths[run] = if run + 1 < runs { starts[run + 1] } else { starts.len() as u64 } - starts[run];
    }
}

/// What a warp has made of its part of the input.
#[device]
struct Share<'a, S> {
    /// The index of the part's first element.
    start: usize,
    /// How many were kept before that.
    before: usize,
    kept: &'a [S],
    /// In reverse order.
    others: &'a [S],
}

/// `examine` says whether to keep the element at an index, and what to note of it. Each warp then gets to `write`.
#[device]
fn compact<T: Copy, S: Copy, const HELD: usize>(
    x: &[T],
    ahead: usize,
    counters: &[Atomic<u64>],
    count: &mut [u64],
    wants_others: bool,
    examine: impl Fn(usize, T) -> (bool, S),
    mut write: impl FnMut(Share<S>),
) {
    let (size, tiles) = (HELD * warp::SIZE, tiles(x.len(), HELD));
    let notes = shared::<[[[S; warp::SIZE]; HELD]; relay::WARPS]>()[warp::index()].as_flattened_mut();
    for _ in blocks(tiles) {
        let relay = Relay::<2>::join(counters, tiles);
        let start = (relay.tile * relay::WARPS + warp::index()) * size;
        let len = x.len().saturating_sub(start).min(size) as u32;
        // SAFETY: launchers take only `Pod`, and a note is an element or a number.
        let (padding, nothing): (T, S) = unsafe { (std::mem::zeroed(), std::mem::zeroed()) };
        let held = wide::load_rows::<1, HELD, T>(x, start + warp::lane(), warp::SIZE, padding);
        fetch_ahead(x, relay.tile * THREADS * HELD, THREADS * HELD, ahead);
        let mut kept = 0;
        #[unroll]
        for (item, [element]) in held.into_iter().enumerate() {
            let at = (item * warp::SIZE + warp::lane()) as u32;
            let (passes, note) = if at < len { examine(start + at as usize, element) } else { (false, nothing) };
            let votes = warp::ballot(passes);
            let rank = kept + (votes & warp::lanes_below()).count_ones();
            if passes | wants_others {
                notes[(if passes { rank } else { size as u32 - 1 - (at - rank) }).min(size as u32 - 1) as usize] = note;
            }
            kept += votes.count_ones();
        }

        let before = warp::uniform(relay.before::<u64, Sum>(kept.into())) as usize;
        if relay.tile + 1 == tiles && thread::index() == THREADS - 1 {
            count[0] = before as u64 + u64::from(kept);
        }
        let others = &notes[size - (len - kept) as usize..];
        relay.leave(|| write(Share { start, before, kept: &notes[..kept as usize], others }));
    }
}
