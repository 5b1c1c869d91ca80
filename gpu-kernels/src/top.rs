//! The first few keys of a sort, without the sort.
//!
//! Cut into chunks, the first `k` keys lie in the `k` chunks whose own first keys lead. So one pass over the input
//! leaves two small problems of the same kind, whatever the keys are.

use gpu_runtime::prelude::*;
use gpu_runtime::{Instance, Result};

use crate::check;
use crate::key::{Bits, Order};
use crate::sort::{Sort, SortKey, sort};

/// Up to this, sorting everything takes fewer launches and no longer.
const MOST_SORTED: usize = 1 << 15;

/// Past this, a sort takes longer than several launches.
const LONG: usize = 1 << 22;

/// Up to this many chunks, counting puts them in order more quickly than a launch of its own.
#[device]
const MOST_COUNTED: usize = 1024;

/// Writes the `best.len()` greatest keys in descending order, and their positions. Of equal keys, the earlier wins.
pub fn top_k<K: SortKey<Word: Leads>>(
    launcher: impl Launcher,
    keys: impl AsView<K>,
    best: impl AsViewMut<K>,
    positions: impl AsViewMut<u32>,
) -> Result<()> {
    leading(launcher, Sort::DESCENDING, keys.as_view(), best, positions)
}

/// As [`top_k`], of the least keys in ascending order.
pub fn bottom_k<K: SortKey<Word: Leads>>(
    launcher: impl Launcher,
    keys: impl AsView<K>,
    best: impl AsViewMut<K>,
    positions: impl AsViewMut<u32>,
) -> Result<()> {
    leading(launcher, Sort::ASCENDING, keys.as_view(), best, positions)
}

fn leading<K: SortKey<Word: Leads>>(
    launcher: impl Launcher,
    way: Sort,
    keys: View<'_, K>,
    mut best: impl AsViewMut<K>,
    positions: impl AsViewMut<u32>,
) -> Result<()> {
    let k = best.as_view().len();
    check::length("top_k", "positions", positions.as_view().len(), k)?;
    check::positions("top_k", "keys", keys.len())?;
    if k > keys.len() {
        return check::refuse("top_k", "best", format!("has room for {k} keys, and there are only {}", keys.len()));
    }
    if k == 0 {
        return Ok(());
    }
    let (sorted, origins) = bring_forward(launcher, way, keys, launcher.scratch(0)?.as_view(), k)?;
    copy_both(launcher, sorted.slice(..k).cast(), &origins, best.as_view_mut().cast(), positions)
}

/// Keys that start with the leading `k`, and their `places`, or their positions if those are empty.
fn bring_forward<K: SortKey<Word: Leads>>(
    launcher: impl Launcher,
    way: Sort,
    keys: View<'_, K>,
    places: View<'_, u32>,
    k: usize,
) -> Result<(Buffer<K>, Buffer<u32>)> {
    let chunk = (keys.len() / k).isqrt().next_multiple_of(warp::SIZE);
    let least_gain = if keys.len() > LONG { 2 } else { 8 };
    if keys.len() <= MOST_SORTED || least_gain * k * chunk > keys.len() {
        let (mut sorted, mut origins) = (launcher.scratch(keys.len())?, launcher.scratch(keys.len())?);
        way.run(launcher, keys, places, sorted.as_view_mut(), origins.as_view_mut())?;
        return Ok((sorted, origins));
    }
    let (order, mut firsts) = (way.order::<K>(), launcher.scratch::<K>(keys.len().div_ceil(chunk))?);
    K::Word::firsts(launcher, keys.cast(), order, chunk, firsts.as_view_mut().cast())?;
    let (_, mut chosen) = bring_forward(launcher, way, firsts.as_view(), places.slice(..0), k)?;
    if k > MOST_COUNTED {
        let ranking = std::mem::replace(&mut chosen, launcher.scratch(k)?);
        sort(launcher, ranking.slice(..k), &mut chosen)?;
    }
    let (mut candidates, mut origins) = (launcher.scratch::<K>(k * chunk)?, launcher.scratch(k * chunk)?);
    let collected = (candidates.as_view_mut().cast(), origins.as_view_mut());
    K::Word::collect(launcher, (keys.cast(), places), order, chosen.slice(..k), collected)?;
    bring_forward(launcher, way, candidates.as_view(), origins.as_view(), k)
}

/// One launch is quicker than two copies.
#[kernel]
fn copy_both(keys: &[u8], origins: &[u32], best: &mut [u8], positions: &mut [u32]) {
    for i in grid(best.len()) {
        best[i] = keys[i];
    }
    for i in grid(positions.len()) {
        positions[i] = origins[i];
    }
}

#[doc(hidden)]
#[diagnostic::on_unimplemented(message = "keys of this width need the feature `wide` or `narrow` of `gpu-kernels`")]
pub trait Leads: Bits + Pod {
    fn firsts(
        launcher: impl Launcher,
        keys: View<'_, Self>,
        order: Order<Self>,
        chunk: usize,
        firsts: ViewMut<'_, Self>,
    ) -> Result<()>;

    fn collect(
        launcher: impl Launcher,
        from: (View<'_, Self>, View<'_, u32>),
        order: Order<Self>,
        chosen: View<'_, u32>,
        to: (ViewMut<'_, Self>, ViewMut<'_, u32>),
    ) -> Result<()>;
}

#[diagnostic::do_not_recommend]
impl<W: Bits + Pod> Leads for W
where
    first_of_chunks<W>: Instance,
    collect_chunks<W>: Instance,
{
    fn firsts(
        launcher: impl Launcher,
        keys: View<'_, W>,
        order: Order<W>,
        chunk: usize,
        firsts: ViewMut<'_, W>,
    ) -> Result<()> {
        first_of_chunks::<W>(launcher, keys, order, chunk, firsts)
    }

    fn collect(
        launcher: impl Launcher,
        (keys, places): (View<'_, W>, View<'_, u32>),
        order: Order<W>,
        chosen: View<'_, u32>,
        (candidates, origins): (ViewMut<'_, W>, ViewMut<'_, u32>),
    ) -> Result<()> {
        collect_chunks::<W>(launcher, keys, places, order, chosen, origins.len() / chosen.len(), candidates, origins)
    }
}

macro_rules! compile {
    ($word:ty) => {
        instantiate!(first_of_chunks::<$word>);
        instantiate!(collect_chunks::<$word>);
    };
}
each_word!(compile);

#[doc(hidden)]
#[kernel]
pub fn first_of_chunks<W: Bits>(keys: &[W], order: Order<W>, chunk: usize, firsts: &mut [W]) {
    for index in warps(firsts.len()) {
        let (part, mut first) = (&keys[index * chunk..keys.len().min((index + 1) * chunk)], W::ONES);
        for i in lanes(part.len()) {
            first = first.min(order.encode(part[i]));
        }
        let first = warp::reduce(first, |a, b| a.min(b));
        warp::once(|| firsts[index] = order.decode(first));
    }
}

/// Keeps the chunks in their order, so that ties go to the earlier key, and pads the last with the key that sorts last.
#[doc(hidden)]
#[kernel]
pub fn collect_chunks<W: Bits>(
    keys: &[W],
    places: &[u32],
    order: Order<W>,
    chosen: &[u32],
    chunk: usize,
    candidates: &mut [W],
    origins: &mut [u32],
) {
    for (index, turn) in warps((chosen.len(), chunk / warp::SIZE)) {
        let (own, i, mut rank) = (chosen[index], turn * warp::SIZE + warp::lane(), index);
        if chosen.len() <= MOST_COUNTED {
            let mut earlier = 0u32;
            for other in lanes(chosen.len()) {
                earlier += (chosen[other] < own) as u32;
            }
            rank = warp::reduce(earlier, |a, b| a + b) as usize;
        }
        let place = own as usize * chunk + i;
        candidates[rank * chunk + i] = keys.get(place).copied().unwrap_or(order.decode(W::ONES));
        origins[rank * chunk + i] = places.get(place).copied().unwrap_or(place as u32);
    }
}
