//! Few keys: each one's place is the number of keys that go before it. That is quadratic, and done in one short launch.

use gpu_runtime::prelude::*;

use super::places::payload;
use crate::key::{Bits, Order};

/// What a block's shared memory holds of the widest keys.
#[device]
pub(super) const MOST_COUNTED: usize = 6000;

#[device]
const WARPS: usize = 16;

/// Sorts one row, with a warp for each key.
#[kernel(block = WARPS * 32)]
pub fn count_in_row<W: Bits>(keys: &[W], values: &[u32], order: Order<W>, sorted: &mut [W], moved: &mut [u32]) {
    let staged = &mut shared::<[W; MOST_COUNTED]>()[..keys.len()];
    for group in blocks(keys.len().div_ceil(WARPS)) {
        // Unrolled, so that all loads are in flight together.
        let loaded: [W; MOST_COUNTED.div_ceil(WARPS * 32)] =
            std::array::from_fn(|round| keys.get(round * block::size() + thread::index()).copied().unwrap_or(W::ONES));
        for (round, key) in loaded.into_iter().enumerate() {
            if let Some(slot) = staged.get_mut(round * block::size() + thread::index()) {
                *slot = order.encode(key);
            }
        }
        block::sync();
        let index = group * WARPS + warp::index();
        if index < staged.len() {
            let (key, (earlier, later)) = (staged[index], staged.split_at(index));
            let mut before = 0u32;
            for i in lanes(earlier.len()) {
                before += (earlier[i] <= key) as u32;
            }
            for i in lanes(later.len()) {
                before += (later[i] < key) as u32;
            }
            let place = warp::reduce(before, |a, b| a + b) as usize;
            warp::once(|| {
                sorted[place] = order.decode(key);
                if !moved.is_empty() {
                    moved[place] = payload(values, index, index);
                }
            });
        }
        block::sync();
    }
}

/// Sorts short rows, with a thread for each key.
#[kernel]
pub fn count_in_rows<W: Bits>(
    keys: &[W],
    values: &[u32],
    order: Order<W>,
    cols: usize,
    sorted: &mut [W],
    moved: &mut [u32],
) {
    for (row, col) in grid((keys.len() / cols, cols)) {
        let (start, key) = (row * cols, keys[row * cols + col]);
        let mut before = 0u32;
        for (i, other) in keys[start..start + cols].iter().enumerate() {
            before += ((order.encode(*other), i as u32) < (order.encode(key), col as u32)) as u32;
        }
        sorted[start + before as usize] = key;
        if !moved.is_empty() {
            moved[start + before as usize] = payload(values, start + col, col);
        }
    }
}
