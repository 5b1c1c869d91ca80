//! Shares numbered pieces of work among the cores.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

/// Takes the next piece of work, if any is left.
type Next<'a> = &'a dyn Fn() -> Option<u64>;

/// Runs `worker` on as many cores as can be of use. It takes numbers below `count` in rising order, as a GPU starts
/// blocks, so a block may wait for an earlier one.
pub(crate) fn in_order(count: u64, worker: &(dyn Fn(Next) + Sync)) {
    let taken = AtomicU64::new(0);
    let work = || worker(&|| Some(taken.fetch_add(1, Ordering::Relaxed)).filter(|index| *index < count));
    if count <= 1 {
        return work();
    }
    rayon_core::in_place_scope(|scope| {
        (1..count.min(cores())).for_each(|_| scope.spawn(|_| work()));
        work();
    });
}

/// Gives each number below `count` to `work`. A core starts at the same fraction of every job, so it meets the pages
/// that it touched first, which are in its own memory bank. Then it helps the others.
pub(crate) fn near_home(count: usize, work: &(dyn Fn(usize) + Sync)) {
    if count <= 1 {
        return (0..count).for_each(work);
    }
    let is_taken: Vec<_> = (0..count).map(|_| AtomicBool::new(false)).collect();
    let cores = cores() as usize;
    let take_turn = |core: usize| {
        let home = core * count / cores;
        let take = |index: &usize| {
            !is_taken[*index].load(Ordering::Relaxed) && !is_taken[*index].swap(true, Ordering::Relaxed)
        };
        (home..count).chain((0..home).rev()).filter(take).for_each(work);
    };
    // The caller has no place in the pool, and stands in for its last thread.
    in_order(count as u64, &|_| take_turn(rayon_core::current_thread_index().unwrap_or(cores - 1)));
}

pub(super) fn cores() -> u64 {
    rayon_core::current_num_threads() as u64
}
