//! The radix sort's plan, and the step that finishes a rough sort.

use gpu_runtime::prelude::*;

use super::places::RADIX;
use super::rows::Row;
use crate::arrival::arrives_last;
use crate::key::{Bits, Order};
pub(super) use words::*;

/// A plan's words are sets of digits, with a bit for each.
#[device]
mod words {
    /// What the rough passes sort by.
    pub const ROUGH: usize = 0;
    /// What the exact passes sort by.
    pub const EXACT: usize = 1;
    /// The digits in which keys differ.
    pub const VARYING: usize = 2;
    pub const PLAN_WORDS: usize = 3;

    /// With more digits than this, a rough sort saves too little.
    pub const MOST_ROUGH: usize = 5;
    /// Settling each key among this many ties costs less than another pass would save.
    pub const TIES_WANTED: f32 = 0.5;
    /// With more than this many, the exact passes are quicker.
    pub const TIES_BORNE: f32 = 5.0;
    /// Settling gives up on more ties than this, unless they are in order already.
    pub const MOST_TIES: usize = 64;
}

/// Counts every digit, makes the plan, and clears the rest of the passes' memory.
#[kernel(block = 1024, resident = 2)]
pub fn survey<W: Bits, const HAS_ROWS: bool>(
    rows: usize,
    keys: &[W],
    order: Order<W>,
    totals: &[Atomic<u64>],
    plan: &mut [u32],
    starts: &mut [u64],
    counts: &mut [u32],
    handovers: &mut [u64],
) {
    let row = Row::among(if HAS_ROWS { rows } else { 1 });
    let keys = row.of(keys);
    let (digits, local) = (size_of::<W>(), shared::<[Atomic<u32>; 8 * RADIX]>());
    for bin in threads(digits * RADIX) {
        local[bin].store(0);
    }
    block::sync();
    let count = |key: W| {
        for place in 0..digits {
            local[place * RADIX + order.encode(key).digit(place as u32)].fetch_add(1);
        }
    };
    if HAS_ROWS {
        for i in row.share(keys.len()) {
            count(keys[i]);
        }
    } else {
        for i in grid(keys.len()) {
            count(keys[i]);
        }
    }
    block::sync();
    let (totals, counts) = (row.of(totals), row.of_mut(counts));
    for bin in threads(digits * RADIX) {
        totals[bin].fetch_add(local[bin].load().into());
    }
    for cleared in row.share(counts.len()) {
        counts[cleared] = 0;
    }
    if !arrives_last(&totals[digits * RADIX], row.blocks) {
        return;
    }

    let (plan, starts, handovers) = (row.of_mut(plan), row.of_mut(starts), row.of_mut(handovers));
    // For each digit, the chance that two keys share it, or 2 if all do.
    let collisions = shared::<[f32; 8]>();
    if warp::index() < digits {
        let first = warp::index() * RADIX + warp::lane() * 8;
        let own: [u64; 8] = std::array::from_fn(|bin| totals[first + bin].swap(0));
        let mut start = warp::exclusive_scan(own.iter().sum::<u64>(), 0, |a, b| a + b);
        let (mut squares, share) = (0.0, 1.0 / keys.len() as f32);
        for (bin, total) in own.into_iter().enumerate() {
            starts[first + bin] = start;
            start += total;
            squares += (total as f32 * share) * (total as f32 * share);
        }
        let (is_shared, squares) = (warp::any(own.contains(&(keys.len() as u64))), warp::reduce(squares, |a, b| a + b));
        warp::once(|| collisions[warp::index()] = if is_shared { 2.0 } else { squares });
    }
    for i in threads(handovers.len()) {
        handovers[i] = 0;
    }
    block::sync();
    block::once(|| {
        let (mut varying, mut rough, mut ties) = (0u32, 0u32, keys.len() as f32);
        for place in (0..digits).rev().filter(|place| collisions[*place] < 2.0) {
            varying |= 1 << place;
            if ties > TIES_WANTED && (rough.count_ones() as usize) < MOST_ROUGH {
                (rough, ties) = (rough | 1 << place, ties * collisions[place]);
            }
        }
        let passes = rough.count_ones();
        let pays = digits > MOST_ROUGH && !HAS_ROWS && ties <= TIES_BORNE && passes + 1 < varying.count_ones();
        // Equal keys still have to be copied.
        (plan[ROUGH], plan[EXACT], plan[VARYING]) =
            if pays { (rough, 0, varying) } else { (0, varying.max(1), varying) };
    });
}

/// Puts the keys that the rough passes left tied in order, or else asks for the exact passes.
#[kernel]
pub fn settle<W: Bits>(
    keys: &[W],
    values: &[u32],
    order: Order<W>,
    ahead: usize,
    plan: &[Atomic<u32>],
    sorted: &mut [W],
    moved: &mut [u32],
) {
    let rough = grid::uniform(plan[ROUGH].load());
    if rough == 0 {
        return;
    }
    let (sorted_bits, mut has_failed) = (W::ONES << (8 * rough.trailing_zeros()), false);
    for i in grid(keys.len()) {
        if i.is_multiple_of(block::size()) {
            masked::prefetch(keys, i + ahead / size_of::<W>(), block::size() as u32);
        }
        let (key, flips) = (keys[i], order.flips(keys[i]));
        let tied =
            |at: usize| keys.get(at).filter(|other| (**other ^ key) & sorted_bits == !W::ONES).map(|it| *it ^ flips);
        let is_in_long_run = tied(i + 1).is_some() && tied(i + MOST_TIES).is_some();
        let (mut ties, mut shift, mut distance) = (if is_in_long_run { MOST_TIES } else { 0 }, 0i32, 1);
        while ties < MOST_TIES {
            let (earlier, later) = (tied(i.wrapping_sub(distance)), tied(i + distance));
            if earlier.is_none() & later.is_none() {
                break;
            }
            ties += earlier.is_some() as usize + later.is_some() as usize;
            shift +=
                later.is_some_and(|it| it < key ^ flips) as i32 - earlier.is_some_and(|it| it > key ^ flips) as i32;
            distance += 1;
        }
        if ties >= MOST_TIES {
            (has_failed, shift) = (has_failed | tied(i + 1).is_some_and(|next| next < key ^ flips), 0);
        }
        let to = i.wrapping_add_signed(shift as isize);
        sorted[to] = key;
        if !moved.is_empty() {
            moved[to] = values[i];
        }
    }
    if has_failed {
        plan[EXACT].store(plan[VARYING].load());
    }
}
