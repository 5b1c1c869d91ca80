//! Which steps wait for which.
//!
//! Steps are dealt into a few lanes, each of which runs in order. So a [`Clock`] of one number a lane says exactly
//! which steps are over when another starts, in constant room and time.

use super::ranges::Ranges;
use crate::graph::step::{Step, Work};

/// The most branches that run side by side.
pub(super) const MAX_LANES: usize = 16;

/// A set of steps with all that they wait for: for each lane, one more than the index of its last step in the set.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Clock([u32; MAX_LANES]);

/// A step's place in the schedule.
pub(in crate::graph) struct Slot {
    /// The steps that it waits for, but for those that these wait for themselves.
    pub after: Vec<usize>,
    /// What is over when it starts.
    pub(super) start: Clock,
    /// The same, and itself.
    pub(super) end: Clock,
}

/// One use of some bytes. The uses since their last write are a list, from the latest back.
#[derive(Clone, Copy, Default)]
struct Use {
    writer: Option<usize>,
    /// For a read, its step and the use before it.
    read: Option<(usize, usize)>,
}

impl Clock {
    pub fn is_within(&self, other: &Self) -> bool {
        self.0.iter().zip(&other.0).all(|(own, other)| own <= other)
    }

    pub fn union(self, other: Self) -> Self {
        Self(std::array::from_fn(|lane| self.0[lane].max(other.0[lane])))
    }

    pub fn intersection(self, other: Self) -> Self {
        Self(std::array::from_fn(|lane| self.0[lane].min(other.0[lane])))
    }
}

/// For each step, the earlier ones that it can't be swapped with, in order. Barriers are left to the caller.
pub(super) fn conflicts(steps: &[Step], pin_count: usize) -> Vec<Vec<usize>> {
    let (mut uses, mut last_uses) = (vec![Use::default()], vec![Ranges::new(0); pin_count]);
    let mut last_with_effects = None;
    let conflicts_of = |(index, step): (usize, &Step)| {
        let mut earlier = Vec::new();
        // Cooperative launches share their stream's barrier.
        if step.has_effects || step.is_cooperative() {
            earlier.extend(last_with_effects.replace(index));
        }
        for slice in step.slices() {
            for (bytes, last) in last_uses[slice.pin].within(&slice.bytes) {
                let Use { writer, mut read } = uses[last];
                earlier.extend(writer);
                while let Some((reader, before)) = read.filter(|_| slice.writes()) {
                    earlier.push(reader);
                    read = uses[before].read;
                }
                if !slice.writes() {
                    last_uses[slice.pin].set(&bytes, uses.len());
                    uses.push(Use { writer, read: Some((index, last)) });
                }
            }
            if slice.writes() {
                last_uses[slice.pin].set(&slice.bytes, uses.len());
                uses.push(Use { writer: Some(index), read: None });
            }
        }
        earlier.retain(|&other| other != index);
        earlier.sort_unstable();
        earlier.dedup();
        earlier
    };
    steps.iter().enumerate().map(conflicts_of).collect()
}

/// Some pins, each with a step that wrote part of it, or with none for a part that no step has written.
pub(in crate::graph) type Sources = Vec<(usize, Option<usize>)>;

/// For each step, where what it reads comes from; and the steps whose writes are there at the end.
pub(in crate::graph) fn sources(steps: &[Step], pin_count: usize) -> (Vec<Sources>, Sources) {
    // One more than the writer's index, and 0 for none.
    let mut writers = vec![Ranges::new(0); pin_count];
    let distinct = |mut found: Vec<(usize, usize)>| -> Sources {
        found.sort_unstable();
        found.dedup();
        found.iter().map(|&(pin, writer)| (pin, writer.checked_sub(1))).collect()
    };
    let mut sources = Vec::with_capacity(steps.len());
    for (index, step) in steps.iter().enumerate() {
        let mut found = Vec::new();
        for slice in step.slices().filter(|slice| slice.reads()) {
            writers[slice.pin].within(&slice.bytes).iter().for_each(|&(_, writer)| found.push((slice.pin, writer)));
        }
        step.written().for_each(|slice| writers[slice.pin].set(&slice.bytes, index + 1));
        sources.push(distinct(found));
    }
    let mut at_end = Vec::new();
    for (pin, writers) in writers.iter().enumerate() {
        writers.all().iter().filter(|(_, writer)| *writer > 0).for_each(|&(_, writer)| at_end.push((pin, writer)));
    }
    (sources, distinct(at_end))
}

/// Deals `steps` into at most `lanes` lanes.
pub(super) fn schedule(steps: &[Step], pin_count: usize, lanes: usize) -> Vec<Slot> {
    let mut conflicts = conflicts(steps, pin_count);
    hold_zeros_back(steps, &mut conflicts);
    let (mut slots, mut tails, mut barrier) = (Vec::<Slot>::new(), Clock::default(), None);
    for (index, (step, mut earlier)) in steps.iter().zip(conflicts).enumerate() {
        let tail = |lane: usize| (tails.0[lane] as usize).checked_sub(1);
        earlier.extend(barrier);
        if step.is_barrier() {
            earlier.extend((0..lanes).filter_map(tail));
            barrier = Some(index);
        }
        let needed = earlier.iter().fold(Clock::default(), |clock, &other| clock.union(slots[other].end));
        // A lane whose work it waits for anyway, the latest first; or else the one that has been left alone longest.
        let is_free = |&lane: &usize| needed.0[lane] == tails.0[lane];
        let free = (0..lanes).rev().filter(is_free).max_by_key(|&lane| tails.0[lane]);
        let lane = free.or_else(|| (0..lanes).min_by_key(|&lane| tails.0[lane])).expect("there is a lane");
        earlier.extend(tail(lane));
        earlier.sort_unstable();
        let (mut after, mut start) = (Vec::new(), Clock::default());
        for &other in earlier.iter().rev() {
            if !slots[other].end.is_within(&start) {
                start = start.union(slots[other].end);
                after.push(other);
            }
        }
        after.reverse();
        let mut end = start;
        (end.0[lane], tails.0[lane]) = (index as u32 + 1, index as u32 + 1);
        slots.push(Slot { after, start, end });
    }
    slots
}

/// Zeros wait for what the step after them waits for. Otherwise all would start at once, and share no memory.
fn hold_zeros_back(steps: &[Step], conflicts: &mut [Vec<usize>]) {
    let mut first = 0;
    for (index, step) in steps.iter().enumerate().filter(|(_, step)| !matches!(step.work, Work::Zero)) {
        if first < index && !step.is_barrier() {
            let inherited: Vec<usize> = conflicts[index].iter().copied().filter(|&other| other < first).collect();
            conflicts[first..index].iter_mut().for_each(|earlier| earlier.extend(&inherited));
        }
        first = index + 1;
    }
}

/// The same steps, each as late as it can be: a branch is finished before the next is begun.
pub(super) fn on_demand(steps: &[Step], pin_count: usize) -> Vec<Step> {
    let conflicts = conflicts(steps, pin_count);
    let mut is_awaited = vec![false; steps.len()];
    conflicts.iter().flatten().for_each(|&index| is_awaited[index] = true);
    let (mut ordered, mut is_placed) = (Vec::with_capacity(steps.len()), vec![false; steps.len()]);
    let mut place = |wanted: usize| {
        let mut pending = vec![(wanted, conflicts[wanted].iter())];
        while let Some((index, earlier)) = pending.last_mut() {
            if let Some(&next) = earlier.find(|&&other| !is_placed[other]) {
                pending.push((next, conflicts[next].iter()));
            } else {
                if !std::mem::replace(&mut is_placed[*index], true) {
                    ordered.push(steps[*index].clone());
                }
                pending.pop();
            }
        }
    };
    let mut first = 0;
    for end in (0..=steps.len()).filter(|&end| steps.get(end).is_none_or(Step::is_barrier)) {
        (first..end).filter(|&index| !is_awaited[index]).for_each(&mut place);
        (first..end).rev().for_each(&mut place);
        if end < steps.len() {
            place(end);
        }
        first = end + 1;
    }
    ordered
}
