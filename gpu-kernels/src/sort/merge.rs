//! Middling sizes: blocks sort tiles in shared memory, and each key then finds its place by searching the other tiles.

use gpu_runtime::prelude::*;
use gpu_runtime::{Instance, Result};

use super::Job;
use super::places::{Places, first_held, hold, payload};
use crate::key::{Bits, Order};

#[device]
const WARPS: usize = 16;
#[device]
const ITEMS: usize = 8;
#[device]
pub(super) const TILE: usize = WARPS * 32 * ITEMS;

/// The runs that are merged at once where there are many rows.
#[device]
const WAYS: usize = 4;

/// The shortest rows. A digit can number those in a tile, and counting sorts shorter ones more quickly.
pub(super) const LEAST_COLS: usize = 24;

/// Up to here one merge of all tiles is quicker than several, or than a radix sort.
pub(super) const MOST_MERGED: usize = 32 * TILE;

pub(super) fn sort<W: Bits + Pod>(launcher: impl Launcher, job: Job<'_, W>, cols: usize) -> Result<()>
where
    sort_tiles<W>: Instance,
    merge_runs<W>: Instance,
{
    let Job { keys, values, order, mut sorted, mut moved } = job;
    let ways = if keys.len() <= MOST_MERGED { MOST_MERGED / TILE } else { WAYS };
    let rounds = (0..).take_while(|&round| TILE * ways.pow(round) < cols).count() as u32;
    let spare = |len| if rounds > 0 { len } else { 0 };
    let (mut spare_keys, mut spare_values) =
        (launcher.scratch(spare(keys.len()))?, launcher.scratch(spare(moved.len()))?);
    let mut to = (sorted.as_view_mut(), moved.as_view_mut());
    let mut from = (spare_keys.as_view_mut(), spare_values.as_view_mut());
    if rounds % 2 == 1 {
        std::mem::swap(&mut from, &mut to);
    }
    // Keys stay encoded until the last launch.
    let decoding = |done| if done == rounds { order } else { Order::unchanged() };
    let together = (TILE / cols).min(keys.len() / cols / (2 * launcher.capabilities().multiprocessors)).max(1);
    sort_tiles::<W>(launcher, keys, values, order, decoding(0), cols, together * cols, &mut to.0, &mut to.1)?;
    for round in 0..rounds {
        std::mem::swap(&mut from, &mut to);
        let (run, decoding) = (TILE * ways.pow(round), decoding(round + 1));
        merge_runs::<W>(launcher, &from.0, &from.1, decoding, cols, run.ilog2(), ways.ilog2(), &mut to.0, &mut to.1)?;
    }
    Ok(())
}

/// Sorts each tile of each `span` keys, which are a row or some short rows. Those are last sorted by row.
#[kernel(block = WARPS * 32)]
pub fn sort_tiles<W: Bits>(
    keys: &[W],
    values: &[u32],
    encoding: Order<W>,
    decoding: Order<W>,
    cols: usize,
    span: usize,
    sorted: &mut [W],
    moved: &mut [u32],
) {
    let (staged, origins) = (shared::<[W; TILE]>(), shared::<[u16; TILE]>());
    let (has_rows, digits) = (span > cols, size_of::<W>() as u32);
    let inverse = if has_rows { (1u32 << 24).div_ceil(cols as u32) } else { 0 };
    let row_of = |origin: u16| ((u32::from(origin) * inverse) >> 24) as usize;
    let has_origins = has_rows || !moved.is_empty();
    for (group, tile) in blocks((keys.len().div_ceil(span), span.div_ceil(TILE))) {
        let start = group * span + tile * TILE;
        let len = (span - tile * TILE).min(keys.len() - start).min(TILE);
        // The padding sorts last, and a warp that would hold nothing else sits out.
        let loaded: [W; ITEMS] = hold(&keys[..start + len], start, encoding.decode(W::ONES));
        let at = |item: usize| first_held(ITEMS) + item * warp::SIZE;
        let mut held: [(W, u16); ITEMS] = std::array::from_fn(|item| (encoding.encode(loaded[item]), at(item) as u16));
        let takes_part = warp::index() * warp::SIZE * ITEMS < len;
        #[unroll(1)]
        for place in 0..digits + has_rows as u32 {
            let digit = |(key, origin): (W, u16)| if place < digits { key.digit(place) } else { row_of(origin) };
            let places = Places::<WARPS>::new();
            if takes_part {
                if place > 0 {
                    held =
                        std::array::from_fn(|item| (staged[at(item)], if has_origins { origins[at(item)] } else { 0 }));
                }
                held.iter().for_each(|item| places.count(digit(*item)));
            }
            places.lay_out(places.total());
            if takes_part {
                for (key, origin) in held {
                    let to = places.take_in_order(digit((key, origin))) % TILE;
                    staged[to] = key;
                    if has_origins {
                        origins[to] = origin;
                    }
                }
            }
            block::sync();
        }
        for i in threads(len) {
            sorted[start + i] = decoding.decode(staged[i]);
            if !moved.is_empty() {
                let (origin, row) = (origins[i] as usize, row_of(origins[i]));
                moved[start + i] = payload(values, start + origin, tile * TILE + origin - row * cols);
            }
        }
    }
}

/// Merges each `2^way_bits` sorted runs of `2^run_bits` keys in a row.
#[kernel]
pub fn merge_runs<W: Bits>(
    keys: &[W],
    values: &[u32],
    decoding: Order<W>,
    cols: usize,
    run_bits: u32,
    way_bits: u32,
    merged: &mut [W],
    moved: &mut [u32],
) {
    for (row, col) in grid((keys.len() / cols, cols)) {
        let (run, span) = (1u32 << run_bits, 1usize << (run_bits + way_bits));
        let (at, first) = ((col % span) as u32, col - col % span);
        let (start, len) = (row * cols + first, span.min(cols - first) as u32);
        let (group, own) = (&keys[start..start + len as usize], at >> run_bits << run_bits);
        let key = group[at as usize];
        let in_others = if len > WAYS as u32 * run {
            before_in_other_runs::<W, 8>(group, key, own, run_bits)
        } else {
            before_in_other_runs::<W, WAYS>(group, key, own, run_bits)
        };
        let place = at - own + in_others;
        merged[start + place as usize] = decoding.decode(key);
        if !moved.is_empty() {
            moved[start + place as usize] = values[start + at as usize];
        }
    }
}

/// The keys that go before `key` in all runs but the one that starts at `own`. It has `SEARCHES` in flight at a time.
#[device]
fn before_in_other_runs<W: Bits, const SEARCHES: usize>(group: &[W], key: W, own: u32, run_bits: u32) -> u32 {
    let (len, run, one, mut before) = (group.len() as u32, 1u32 << run_bits, !(W::ONES << 1), 0);
    let last = len.max(1) - 1;
    for batch in 0..len.div_ceil(run * SEARCHES as u32) {
        let starts: [u32; SEARCHES] = std::array::from_fn(|way| (batch * SEARCHES as u32 + way as u32) << run_bits);
        // Equal keys go first only from earlier runs.
        let limits = starts.map(|start| if start < own { key } else { key.max(one) - one });
        let mut found = starts;
        #[unroll(1)]
        for halving in 1..=run_bits + 1 {
            let step = (run >> halving).max(1);
            for way in 0..SEARCHES {
                // Past the end the last key stands in, and the count is cut back below.
                if group[(found[way] + step - 1).min(last) as usize] <= limits[way] {
                    found[way] += step;
                }
            }
        }
        for way in (0..SEARCHES).filter(|way| starts[*way] < own || (starts[*way] > own && key >= one)) {
            before += found[way].min(len).saturating_sub(starts[way]);
        }
    }
    before
}
