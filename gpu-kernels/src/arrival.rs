//! Lets one launch do what would take two: the block that finishes last does the final step.

use gpu_runtime::atomic::Ordering;
use gpu_runtime::prelude::*;

/// Whether all other of these `blocks` have been here, in which case their writes are visible. It leaves `arrivals` zero.
#[device]
pub(crate) fn arrives_last(arrivals: &Atomic<u64>, blocks: usize) -> bool {
    block::sync();
    block::elect(|| {
        let is_last = arrivals.fetch_add_ordered(1, Ordering::AcqRel) as usize == blocks - 1;
        if is_last {
            arrivals.store(0);
        }
        is_last
    })
}
