//! The 32 threads, called lanes, that the caller runs with.
//!
//! All lanes must reach a shuffle, a vote, a reduction, a scan or [`sync`] together; the compiler refuses code where
//! some might not. Values may be of any type without references.

use crate::primitives::{self, FROM_ABOVE, FROM_BELOW, FROM_LANE, FROM_PARTNER, WARP};
use crate::thread;

/// The lanes of a warp.
pub const SIZE: usize = 32;

/// The warp's index in its block.
pub fn index() -> usize {
    uniform(thread::index() / SIZE)
}

/// The caller's index in its warp.
pub fn lane() -> usize {
    thread::index() % SIZE
}

/// Waits for all lanes, and makes their writes visible to each other.
pub fn sync() {
    primitives::barrier(WARP);
}

/// Runs `action` in the first lane only.
pub fn once(action: impl FnOnce()) {
    if lane() == 0 {
        action();
    }
}

/// Promises that `value` is the same in all lanes, so that it may decide whether they reach a collective.
pub fn uniform<T: Copy>(value: T) -> T {
    primitives::uniform(WARP, value)
}

/// The value of lane `lane % 32`.
pub fn shuffle<T: Copy>(value: T, lane: usize) -> T {
    primitives::shuffle(FROM_LANE, value, lane as u32)
}

/// The value of the lane `distance % 32` below, or the caller's own if there is none.
pub fn shuffle_up<T: Copy>(value: T, distance: usize) -> T {
    primitives::shuffle(FROM_BELOW, value, distance as u32)
}

/// The value of the lane `distance % 32` above, or the caller's own if there is none.
pub fn shuffle_down<T: Copy>(value: T, distance: usize) -> T {
    primitives::shuffle(FROM_ABOVE, value, distance as u32)
}

/// The value of lane `lane() ^ (mask % 32)`.
pub fn shuffle_xor<T: Copy>(value: T, mask: usize) -> T {
    primitives::shuffle(FROM_PARTNER, value, mask as u32)
}

/// Each lane's vote, as the bit of its index.
pub fn ballot(vote: bool) -> u32 {
    primitives::ballot(vote)
}

/// The bits of the lanes below the caller, to count its rank in a [`ballot`].
pub fn lanes_below() -> u32 {
    (1 << lane()) - 1
}

/// The bits of the lanes whose `value` has the same low `BITS` bits as the caller's. It takes a vote for each.
pub fn peers<const BITS: u32>(value: u32) -> u32 {
    let mut peers = u32::MAX;
    for bit in 0..BITS {
        let is_set = value & (1 << bit) != 0;
        let votes = ballot(is_set);
        peers &= if is_set { votes } else { !votes };
    }
    peers
}

/// Whether any lane votes yes.
pub fn any(vote: bool) -> bool {
    ballot(vote) != 0
}

/// Whether all lanes vote yes.
pub fn all(vote: bool) -> bool {
    ballot(!vote) == 0
}

/// All lanes' values combined in order, in every lane.
///
/// `combine` must be associative, and need not commute. It is also called on pairs whose result is dropped, so it should
/// have no effects.
pub fn reduce<T: Copy>(value: T, combine: impl Fn(T, T) -> T) -> T {
    reduce_first(SIZE, value, combine)
}

/// The values of lanes 0 to the caller's, combined in order.
pub fn scan<T: Copy>(mut value: T, combine: impl Fn(T, T) -> T) -> T {
    for step in 0..5 {
        let earlier = shuffle_up(value, 1 << step);
        if lane() >= 1 << step {
            value = combine(earlier, value);
        }
    }
    value
}

/// The values of the lanes below the caller, combined in order. The first lane gets `identity`.
pub fn exclusive_scan<T: Copy>(value: T, identity: T, combine: impl Fn(T, T) -> T) -> T {
    let earlier = shuffle_up(scan(value, combine), 1);
    if lane() == 0 { identity } else { earlier }
}

/// As [`reduce`], over the first `count` lanes.
pub(crate) fn reduce_first<T: Copy>(count: usize, mut value: T, combine: impl Fn(T, T) -> T) -> T {
    for step in 0..5 {
        if 1 << step < count {
            let later = shuffle_down(value, 1 << step);
            // With a power of two, what a lane takes from beyond the end never reaches the first.
            if count & (count - 1) == 0 || lane() + (1 << step) < count {
                value = combine(value, later);
            }
        }
    }
    shuffle(value, 0)
}
