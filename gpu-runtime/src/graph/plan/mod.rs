//! From recorded steps to the steps that run, their order and their memory. Each pass has a file, and [`Plan::new`] lists them.

mod arena;
mod group;
mod link;
mod liveness;
mod order;
mod ranges;
mod unroll;
mod zeros;

use arena::Arena;
pub(super) use link::Block;
use order::Slot;
pub(super) use order::sources;

use super::Optimize;
use super::fuse::Fuser;
use super::record::Recording;
use super::step::{Pin, Role, Step, Work};
use crate::Result;
use crate::context::Context;

pub(super) struct Plan {
    /// Never `Adaptive`.
    pub optimize: Optimize,
    /// The declared pins, and then those that the passes have added.
    pub pins: Vec<Pin>,
    /// Each comes after those that it waits for.
    pub steps: Vec<Step>,
    pub slots: Vec<Slot>,
    pub arena: Arena,
}

impl Plan {
    pub fn new(context: &'static Context, recording: &Recording, optimize: Optimize) -> Result<Self> {
        let linked = Self::with_linking(context, recording, optimize, optimize != Optimize::None)?;
        match link::is_in_reach(&linked.steps, &linked.arena) {
            true => Ok(linked),
            false => Self::with_linking(context, recording, optimize, false),
        }
    }

    /// Compiles the templates whose pins have moved. It is apart from `new`, since a plan may turn out not to fit.
    pub fn link(&mut self, context: &'static Context, recording: &Recording) -> Result<()> {
        link::rebase(context, &mut self.steps, &self.pins, &self.arena, &recording.blocks)
    }

    fn with_linking(context: &'static Context, recording: &Recording, optimize: Optimize, links: bool) -> Result<Self> {
        let (mut pins, mut steps) = (recording.pins.clone(), recording.steps.clone());
        if links {
            steps = link::dissolve(steps, &mut pins, &recording.blocks);
        }
        if optimize == Optimize::None {
            pins.iter_mut().filter(|pin| pin.role == Role::Intermediate).for_each(|pin| pin.is_kept = true);
            steps = liveness::drop_unused(&steps, &pins, true);
        } else {
            steps = unroll::unroll(steps, &mut pins);
            steps = zeros::sink(liveness::drop_unused(&steps, &pins, false), pins.len());
            steps = group::fuse(&steps, &recording.tree, &mut Fuser::new(context, &pins));
            // A pin that stays in registers needs no zeros.
            steps = liveness::drop_unused(&steps, &pins, false);
        }
        steps = zeros::sink(steps, pins.len());

        let lanes = if optimize == Optimize::Speed { order::MAX_LANES } else { 1 };
        let place = |steps: Vec<Step>| {
            let slots = order::schedule(&steps, pins.len(), lanes);
            arena::lay_out(&steps, &slots, &pins).map(|arena| (steps, slots, arena))
        };
        let reordered =
            (optimize == Optimize::Memory).then(|| place(order::on_demand(&steps, pins.len()))).transpose()?;
        let as_recorded = place(steps)?;
        let (steps, slots, arena) =
            reordered.filter(|other| other.2.bytes < as_recorded.2.bytes).unwrap_or(as_recorded);
        Ok(Self { optimize, pins, steps, slots, arena })
    }
}

/// Where the innermost loop that is still open after `steps` begins.
pub(super) fn begin_of(steps: &[Step]) -> usize {
    let mut depth = 0;
    let is_open = |step: &Step| {
        depth += depth_change(step);
        depth > 0
    };
    steps.iter().rposition(is_open).expect("a loop begins before it ends")
}

pub(super) fn depth_change(step: &Step) -> isize {
    match step.work {
        Work::Begin(_) => 1,
        Work::End(_) => -1,
        _ => 0,
    }
}

#[cfg(test)]
mod tests {
    use std::ops::Range;

    use fastrand::Rng;

    use super::*;
    use crate::graph::step::Slice;
    use crate::{Buffer, Device, GraphBuilder, Launcher};

    fn record(builder: &GraphBuilder, rng: &mut Rng, pins: &mut Vec<Buffer<u8>>, count: usize) -> Result<()> {
        for _ in 0..count {
            if count > 5 && rng.u8(..40) == 0 {
                let outer = pins.len();
                builder.repeat(rng.choice([3, 9999]).unwrap(), || record(builder, rng, pins, 5))?;
                pins.truncate(outer);
            }
            let mut to = if rng.bool() {
                pins.remove(rng.usize(..pins.len()))
            } else {
                builder.intermediate("pin", rng.usize(1..2000))?
            };
            let from = &pins[rng.usize(..pins.len())];
            let len = if rng.bool() { from.len().min(to.len()) } else { rng.usize(..=from.len().min(to.len())) };
            let [source, target] =
                [from.len(), to.len()].map(|whole| rng.usize(..=whole - len)).map(|start| start..start + len);
            builder.copy(from.slice(source), to.slice_mut(target))?;
            // Pins keep their side of the cut that ends a loop.
            let index =
                pins.partition_point(|pin| builder.own_pin(pin.place.clone()) < builder.own_pin(to.place.clone()));
            pins.insert(index, to);
        }
        Ok(())
    }

    /// The pin whose memory it is, or `None` for the arena, and the bytes in that.
    fn memory(plan: &Plan, slice: &Slice) -> (Option<usize>, Range<usize>) {
        match plan.arena.offsets[slice.pin] {
            Some(offset) => (None, offset + slice.bytes.start..offset + slice.bytes.end),
            None => (Some(slice.pin), slice.bytes.clone()),
        }
    }

    /// Only a GPU runs steps side by side, and it might hide a race.
    #[test]
    fn steps_that_clash_in_memory_are_ordered() -> Result<()> {
        let mut unordered = 0;
        for seed in 0..40 {
            let builder = GraphBuilder::with_options(&Device::cpu(), "random", Optimize::Speed);
            let mut pins = (0..20).map(|_| builder.in_place("argument", 1000)).collect::<Result<_>>()?;
            record(&builder, &mut Rng::with_seed(seed), &mut pins, 150)?;
            let plan = &builder.build()?.plan;
            let mut before: Vec<Vec<bool>> = Vec::new();
            for (step, slot) in plan.steps.iter().zip(&plan.slots) {
                let is_before =
                    |other| slot.after.iter().any(|&next| next == other || before[next].get(other) == Some(&true));
                before.push((0..before.len()).map(is_before).collect());
                for (other, _) in plan.steps.iter().zip(&before[before.len() - 1]).filter(|(_, is_before)| !**is_before)
                {
                    unordered += 1;
                    for (a, b) in step.slices().flat_map(|a| other.slices().map(move |b| (a, b))) {
                        let [(owner, first), (other_owner, second)] = [a, b].map(|slice| memory(plan, slice));
                        let is_shared = owner == other_owner && first.start < second.end && second.start < first.end;
                        assert!(!(is_shared && (a.writes() || b.writes())), "seed {seed}");
                    }
                }
            }
        }
        assert!(unordered > 10_000);
        Ok(())
    }
}
