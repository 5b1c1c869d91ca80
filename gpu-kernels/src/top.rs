//! The first few keys of a sort, without the sort.
//!
//! Cut into chunks, the first `k` keys lie in the `k` chunks whose own first keys lead. So one pass over the input and
//! two small sorts find them, whatever the keys are.

use gpu_runtime::prelude::*;
use gpu_runtime::{Instance, Result};

use crate::check;
use crate::key::{Bits, Order};
use crate::sort::{Sort, SortKey, sort};

/// Below this, sorting everything takes fewer launches and no longer.
const LEAST_CHUNKED: usize = 1 << 16;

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
    let chunk = (keys.len() / k).isqrt().next_multiple_of(warp::SIZE);
    let is_chunked = keys.len() > LEAST_CHUNKED && 2 * k * chunk <= keys.len();
    let len = if is_chunked { k * chunk } else { keys.len() };
    let (mut sorted, mut origins) = (launcher.scratch(len)?, launcher.scratch(len)?);
    if is_chunked {
        let (order, chunks) = (way.order::<K>(), keys.len().div_ceil(chunk));
        let mut firsts = launcher.scratch::<K>(chunks)?;
        K::Word::firsts(launcher, keys.cast(), order, chunk, firsts.as_view_mut().cast())?;
        let (mut ranking, mut chosen) = (launcher.scratch(chunks)?, launcher.scratch(k)?);
        way.with_positions(launcher, &firsts, launcher.scratch(chunks)?, &mut ranking)?;
        // In their own order, so that ties go to the earlier key.
        sort(launcher, ranking.slice(..k), &mut chosen)?;
        let (mut candidates, mut places) = (launcher.scratch::<K>(len)?, launcher.scratch(len)?);
        K::Word::collect(
            launcher,
            keys.cast(),
            order,
            chosen.as_view(),
            candidates.as_view_mut().cast(),
            places.as_view_mut(),
        )?;
        way.pairs(launcher, &candidates, &places, &mut sorted, &mut origins)?;
    } else {
        way.with_positions(launcher, keys, &mut sorted, &mut origins)?;
    }
    copy_both(launcher, sorted.slice(..k).cast(), &origins, best.as_view_mut().cast(), positions)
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
        keys: View<'_, Self>,
        order: Order<Self>,
        chosen: View<'_, u32>,
        candidates: ViewMut<'_, Self>,
        places: ViewMut<'_, u32>,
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
        keys: View<'_, W>,
        order: Order<W>,
        chosen: View<'_, u32>,
        candidates: ViewMut<'_, W>,
        places: ViewMut<'_, u32>,
    ) -> Result<()> {
        collect_chunks::<W>(launcher, keys, order, chosen, places.len() / chosen.len(), candidates, places)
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
        #[unroll(8)]
        for i in lanes(part.len()) {
            first = first.min(order.encode(part[i]));
        }
        let first = warp::reduce(first, |a, b| a.min(b));
        warp::once(|| firsts[index] = order.decode(first));
    }
}

/// Pads the last chunk with the key that sorts last.
#[doc(hidden)]
#[kernel]
pub fn collect_chunks<W: Bits>(
    keys: &[W],
    order: Order<W>,
    chosen: &[u32],
    chunk: usize,
    candidates: &mut [W],
    places: &mut [u32],
) {
    for (index, i) in grid((chosen.len(), chunk)) {
        let place = chosen[index] as usize * chunk + i;
        candidates[index * chunk + i] = keys.get(place).copied().unwrap_or(order.decode(W::ONES));
        places[index * chunk + i] = place as u32;
    }
}
