//! From recorded steps to the steps that run, their order and their memory. Each pass has a file, and [`Plan::new`] lists them.

mod arena;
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

    fn with_linking(
        _context: &'static Context,
        recording: &Recording,
        optimize: Optimize,
        links: bool,
    ) -> Result<Self> {
        let (mut pins, mut steps) = (recording.pins.clone(), recording.steps.clone());
        if links {
            steps = link::dissolve(steps, &mut pins, &recording.blocks);
        }
        if optimize == Optimize::None {
            pins.iter_mut().filter(|pin| pin.role == Role::Intermediate).for_each(|pin| pin.is_kept = true);
            steps = liveness::drop_unused(&steps, &pins, true);
        } else {
            steps = unroll::unroll(steps, &mut pins);
            steps = liveness::drop_unused(&steps, &pins, false);
        }
        steps = zeros::sink(steps);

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
