//! One pass of the radix sort: each block orders a tile by one digit, and learns from earlier tiles where that goes.

use gpu_runtime::prelude::*;

use super::chain::Chain;
use super::places::{Places, RADIX, first_held, hold};
use super::plan::{EXACT, ROUGH};
use super::rows::Row;
use crate::ahead::fetch_ahead;
use crate::key::{Bits, Order};

/// The places that a thread asks for before it waits for any.
#[device]
const BATCH: usize = 8;

/// Which launch this is.
#[device]
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Pass {
    pub(super) is_rough: u32,
    /// Its place among the rough passes, or the exact ones.
    pub(super) number: u32,
    /// See [`Chain`].
    pub(super) portion: u32,
    pub(super) rows: u32,
}

// SAFETY: it is four integers of one size.
unsafe impl Zeroable for Pass {}
// SAFETY: as above.
unsafe impl Pod for Pass {}

/// `VALUES` is 1 for pairs and 0 for keys alone. `handover` has the next tile's number, and then the chain's carries.
#[kernel(block = WARPS * 32, resident = if WARPS > 8 { 2 } else { 3 })]
pub fn sweep<W: Bits, const WARPS: usize, const ITEMS: usize, const VALUES: usize, const HAS_ROWS: bool>(
    keys: &[W],
    values: &[u32],
    order: Order<W>,
    pass: Pass,
    ahead: usize,
    plan: &[u32],
    starts: &[u64],
    counts: &[Atomic<u32>],
    handover: &[Atomic<u64>],
    spare_keys: &mut [W],
    spare_values: &mut [u32],
    sorted: &mut [W],
    moved: &mut [u32],
) {
    let row = Row::among(if HAS_ROWS { pass.rows as usize } else { 1 });
    let (keys, values, plan, starts) = (row.of(keys), row.of(values), row.of(plan), row.of(starts));
    let (counts, handover, sorted, moved) = (row.of(counts), row.of(handover), row.of_mut(sorted), row.of_mut(moved));
    let (spare_keys, spare_values) = (row.of_mut(spare_keys), row.of_mut(spare_values));
    let digits = plan[if pass.is_rough != 0 { ROUGH } else { EXACT }];
    if pass.number >= digits.count_ones() {
        return;
    }
    let place = (0..pass.number).fold(digits, |left, _| left & (left - 1)).trailing_zeros();
    let sorted_bits = (W::ONES << (8 * digits.trailing_zeros())) & !(W::ONES << (8 * place) << 4 << 4);
    // The buffers take turns, so that the last step writes `sorted`. Settling is one more step.
    let (from, from_values, to, to_values) = if (digits.count_ones() + pass.is_rough - pass.number) % 2 == 1 {
        (&*spare_keys, &*spare_values, sorted, moved)
    } else {
        (&*sorted, &*moved, spare_keys, spare_values)
    };
    let (from, from_values) = if pass.number == 0 { (keys, values) } else { (from, from_values) };
    let round = pass.number + if pass.is_rough != 0 { 0 } else { plan[ROUGH].count_ones() };
    let chain =
        Chain { counts: counts.as_chunks().0, portion: pass.portion, carries: handover[1..].as_chunks().0, round };

    let staged = shared::<[[[W; 32]; ITEMS]; WARPS]>().as_flattened_mut().as_flattened_mut();
    let staged_values =
        shared::<[[[[u32; 32]; ITEMS]; WARPS]; VALUES]>().as_flattened_mut().as_flattened_mut().as_flattened_mut();
    let offsets = shared::<[usize; RADIX]>();
    let (digit, tiles) = (thread::index(), keys.len().div_ceil(staged.len()));
    loop {
        // Dealt in order, so that a tile waits only for blocks that have started.
        let tile = block::elect(|| handover[0].fetch_add(1) as u32);
        if tile as usize >= tiles {
            break;
        }
        let first = tile as usize * staged.len();
        let len = (from.len() - first).min(staged.len());
        let held = hold::<W, ITEMS>(from, first, order.decode(W::ONES)).map(|key| order.encode(key));
        fetch_ahead(from, first, staged.len(), ahead);
        if VALUES > 0 {
            fetch_ahead(from_values, first, staged.len(), ahead);
        }
        let places = Places::<WARPS>::new();
        held.iter().for_each(|key| places.count(key.digit(place)));
        let total = places.total();
        if digit < RADIX {
            chain.announce(tile, total);
        }
        let held_values: [u32; ITEMS] = if VALUES == 0 || from_values.is_empty() {
            std::array::from_fn(|item| (first + first_held(ITEMS) + item * warp::SIZE) as u32)
        } else {
            hold(from_values, first, 0)
        };
        let start = places.lay_out(total);
        // A copy that ptxas can't see through. It would keep every key's cursor from the counting, and spill them.
        let place = warp::shuffle(place, 0);

        // Keys without values may trade places, which can be seen and undone, unless one of them is padding.
        if VALUES == 0 && len == staged.len() && is_varied(held[0].digit(place)) {
            stage(held, held_values, |key| places.take(key.digit(place)), staged, staged_values);
        } else {
            stage(held, held_values, |key| places.take_in_order(key.digit(place)), staged, staged_values);
        }
        if digit < RADIX {
            offsets[digit] =
                chain.resolve(tile, total, starts[place as usize * RADIX + digit]).wrapping_sub(start as usize);
        }
        block::sync();

        // GPUs serve the lanes of an atomic in order, so this runs once. They don't promise to.
        for attempt in 0.. {
            let mut is_in_order = true;
            #[unroll(8)]
            for i in threads(len) {
                let at = offsets[staged[i].digit(place)].wrapping_add(i);
                to[at] = order.decode(staged[i]);
                if VALUES > 0 {
                    to_values[at] = staged_values[i];
                }
                is_in_order &= staged[i.max(1) - 1] & sorted_bits <= staged[i] & sorted_bits;
            }
            if VALUES > 0 || block::all(is_in_order) {
                break;
            }
            order_neighbours(&mut staged[attempt % 2..len], sorted_bits);
        }
        if row.blocks >= tiles {
            break;
        }
    }
}

/// Whether few neighbouring lanes share a digit. Where many do, an atomic on its cursor is slower than voting.
#[device]
fn is_varied(digit: usize) -> bool {
    warp::ballot(digit as u32 == warp::shuffle_xor(digit as u32, 1)).count_ones() <= 2
}

/// Puts each key and value in its place.
#[device]
fn stage<W: Copy, const ITEMS: usize>(
    keys: [W; ITEMS],
    values: [u32; ITEMS],
    place: impl Fn(W) -> usize,
    staged: &mut [W],
    staged_values: &mut [u32],
) {
    #[unroll]
    for batch in 0..ITEMS / BATCH {
        let places: [usize; BATCH] = std::array::from_fn(|i| place(keys[batch * BATCH + i]).min(staged.len() - 1));
        for (i, at) in places.into_iter().enumerate() {
            staged[at] = keys[batch * BATCH + i];
            if !staged_values.is_empty() {
                staged_values[at] = values[batch * BATCH + i];
            }
        }
    }
}

/// A step of an odd-even sort by these bits. Keys are less than a warp out of place, so it takes at most 32.
#[device]
fn order_neighbours<W: Bits>(keys: &mut [W], bits: W) {
    #[unroll(1)]
    for pair in threads(keys.len() / 2) {
        if keys[2 * pair] & bits > keys[2 * pair + 1] & bits {
            keys.swap(2 * pair, 2 * pair + 1);
        }
    }
    block::sync();
}
