//! Drops the steps whose results nothing reads, and tells each remaining slice whether it is read later.

use std::collections::HashMap;
use std::ops::Range;

use super::ranges::Ranges;
use crate::graph::step::{Pin, Role, Step, Work};

const NO: usize = 0;
const YES: usize = 1;

/// With `keeps_launches`, only unread zeros are dropped.
pub(super) fn drop_unused(steps: &[Step], pins: &[Pin], keeps_launches: bool) -> Vec<Step> {
    let mut is_live_at_end: Vec<_> = pins.iter().map(Pin::outlives_run).collect();
    loop {
        let kept = keep_used(steps, &is_live_at_end, keeps_launches);
        // Counters are of use to no one by themselves. But once a launch has changed them, they must be put back.
        let counters = kept.iter().flat_map(Step::slices).filter(|slice| pins[slice.pin].role == Role::Counters);
        if counters.filter(|slice| !std::mem::replace(&mut is_live_at_end[slice.pin], true)).count() == 0 {
            return kept;
        }
    }
}

fn keep_used(mut steps: &[Step], is_live_at_end: &[bool], keeps_launches: bool) -> Vec<Step> {
    let mut live: Vec<_> = is_live_at_end.iter().map(|&is_live| Ranges::new(if is_live { YES } else { NO })).collect();
    // For each open loop, what is live after it: its body may run no times.
    let mut after_loops = Vec::new();
    let mut kept = Vec::with_capacity(steps.len());
    while let Some(mut step) = steps.split_off_last().cloned() {
        match step.work {
            Work::End(_) => after_loops.push(enter_loop(&steps[super::begin_of(steps)..], &mut live)),
            Work::Begin(_) => {
                for (pin, bytes) in after_loops.pop().expect("a loop ends after it begins") {
                    live[pin].set(&bytes, YES);
                }
            }
            _ => {}
        }
        for slice in step.slices_mut() {
            slice.is_read_later = live[slice.pin].has(&slice.bytes, YES);
        }
        // A launch that writes nothing is there for its checks.
        let is_needed = step.has_effects
            || keeps_launches && !step.is_implicit()
            || step.written().next().is_none()
            || step.written().any(|slice| slice.is_read_later);
        if is_needed {
            step.slices().filter(|slice| !slice.reads()).for_each(|slice| live[slice.pin].set(&slice.bytes, NO));
            step.slices().filter(|slice| slice.reads()).for_each(|slice| live[slice.pin].set(&slice.bytes, YES));
            kept.extend(Some(step).filter(|step| !matches!(step.work, Work::Discard)));
        }
    }
    kept.reverse();
    kept
}

/// Makes live what the next turn of `body` may read before it writes. Returns what was live before, of the pins that it uses.
fn enter_loop(body: &[Step], live: &mut [Ranges]) -> Vec<(usize, Range<usize>)> {
    let (mut before, mut overwritten, mut depth) = (Vec::new(), HashMap::new(), 0);
    for step in body {
        for slice in step.slices() {
            let overwritten = overwritten.entry(slice.pin).or_insert_with(|| {
                let parts = live[slice.pin].all().into_iter();
                before.extend(parts.filter(|&(_, is_live)| is_live == YES).map(|(bytes, _)| (slice.pin, bytes)));
                Ranges::new(NO)
            });
            if slice.reads() && overwritten.has(&slice.bytes, NO) {
                live[slice.pin].set(&slice.bytes, YES);
            } else if !slice.reads() && depth == 1 {
                overwritten.set(&slice.bytes, YES);
            }
        }
        depth += super::depth_change(step);
    }
    before
}
