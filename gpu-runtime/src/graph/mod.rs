//! Work that is recorded once, planned, and replayed: as one CUDA graph on a GPU, and step by step elsewhere.
//!
//! [`graph!`](crate::graph!) and [`GraphBuilder`] define a [`Graph`]. It can [explain](Graph::explain) its plan, draw
//! itself, and serve many threads as a [`Worker`].

mod builder;
mod draw;
mod explain;
mod fuse;
pub(crate) mod host;
mod options;
mod plan;
mod record;
mod repeat;
mod run;
mod step;
mod tree;
#[doc(hidden)]
pub mod typed;
mod worker;

use std::fmt;

use bytemuck::Pod;

pub use builder::{GraphBuilder, PinKind, ScalarPin};
pub use explain::{Explanation, LaunchReport, Node, PinReport, Storage, Timing};
pub use host::{HostArgument, HostArguments, HostOutcome};
pub use options::{ArenaLimit, Fuse, Keep, Optimize, Options, Overlap};
use plan::Plan;
use record::Recording;
pub use repeat::Flag;
use run::{Arguments, Runner};
use step::Role;
pub use typed::{Fixed, HasLength};
pub use worker::{AsData, AsDataMut, Data, Worker};

use crate::argument::ElementType;
use crate::launcher::Sink;
use crate::memory::Region;
use crate::{Argument, Error, Result, Stream, View, ViewMut};

/// Planned work, from [`GraphBuilder::build`] or `graph!`. It owns its intermediates and keeps its kernels loaded.
pub struct Graph {
    name: String,
    recording: Recording,
    plan: Plan,
    runner: Runner,
}

impl Graph {
    /// Queues one run on the graph's stream. It takes an argument for each input, output and scalar, in the order in
    /// which they were declared. Only the launches whose arguments differ from the last run's are updated.
    pub fn run(&mut self, arguments: &[Argument<'_>]) -> Result<()> {
        // SAFETY: there is one list.
        unsafe { self.run_parts(&[arguments]) }
    }

    /// As [`run`](Self::run), but one launch at a time. It waits, and gives the explanation with the time of each.
    pub fn profile(&mut self, arguments: &[Argument<'_>]) -> Result<Explanation> {
        // SAFETY: there is one list.
        unsafe { self.profile_parts(&[arguments]) }
    }

    /// As `run`, with the arguments in several lists.
    ///
    /// # Safety
    /// No argument may be in two of them, since it stands for exclusive access to what it writes.
    #[doc(hidden)]
    pub unsafe fn run_parts(&mut self, parts: &[&[Argument<'_>]]) -> Result<()> {
        self.runner.run(&self.name, &self.recording, &self.plan, Arguments(parts), None)
    }

    /// As `profile`, with the arguments in several lists.
    ///
    /// # Safety
    /// As for `run_parts`.
    #[doc(hidden)]
    pub unsafe fn profile_parts(&mut self, parts: &[&[Argument<'_>]]) -> Result<Explanation> {
        let mut timings = vec![Timing::default(); self.plan.steps.len()];
        self.runner.run(&self.name, &self.recording, &self.plan, Arguments(parts), Some(&mut timings))?;
        self.stream().wait()?;
        Ok(self.explain_with(Some(&timings)))
    }

    /// The stream that it runs on.
    pub fn stream(&self) -> &Stream {
        &self.runner.stream
    }

    /// What the last run left in the pin at `path`. That pin is state, or is kept by [`Keep`] or [`Optimize::None`].
    pub fn pin<T: Pod>(&self, path: &str) -> Result<View<'_, T>> {
        let refuse = |reason: String| Error::bad_argument(&self.name, path, reason);
        let pins = &self.plan.pins[..self.recording.pins.len()];
        let Some(index) = pins.iter().position(|pin| pin.path == path) else {
            return Err(refuse(format!(
                "is no pin{}",
                explain::near(path, &pins.iter().map(|pin| &*pin.path).collect::<Vec<_>>())
            )));
        };
        let pin = &pins[index];
        pin.check_element(ElementType::of::<T>()).map_err(refuse)?;
        match self.plan.arena.offsets[index].filter(|_| pin.outlives_run()) {
            Some(offset) => Ok(View::new(self.runner.region(offset, pin.bytes), pin.len)),
            None if pin.is_argument() => Err(refuse("belongs to the caller of `run`".into())),
            None => {
                Err(refuse("is gone after a run: give its node `Keep(true)`, or build with `Optimize::None`".into()))
            }
        }
    }

    /// As [`pin`](Self::pin), to set state between runs.
    pub fn pin_mut<T: Pod>(&mut self, path: &str) -> Result<ViewMut<'_, T>> {
        self.pin(path).map(ViewMut)
    }

    /// Queues setting all state back to zero.
    pub fn reset_state(&mut self) -> Result<()> {
        Sink::Run(self.stream()).fill(self.state(), &[0])
    }

    fn new(name: String, stream: Stream, recording: Recording) -> Result<Self> {
        let (context, options) = (stream.context(), &recording.tree.nodes[tree::ROOT].options);
        let fit = |optimize| {
            let plan = Plan::new(context, &recording, optimize)?;
            match options.get() {
                Some(&ArenaLimit(limit)) if plan.arena.bytes > limit => {
                    Err(Error::OutOfMemory { bytes: plan.arena.bytes })
                }
                _ => Ok((stream.allocate(plan.arena.counters.end)?, plan)),
            }
        };
        let (memory, mut plan) = match options.optimize()? {
            Optimize::Adaptive => match fit(Optimize::Speed) {
                Err(Error::OutOfMemory { .. }) => fit(Optimize::Memory),
                outcome => outcome,
            },
            optimize => fit(optimize),
        }?;
        plan.link(context, &recording)?;
        let runner = Runner::new(stream, memory, &recording, &plan)?;
        let mut graph = Self { name, recording, plan, runner };
        graph.reset_state()?;
        Ok(graph)
    }

    fn state(&self) -> Region<'_> {
        self.runner.region(self.plan.arena.state.start, self.plan.arena.state.len())
    }

    /// The pins that `run` takes, in order.
    fn parameters(&self) -> impl Iterator<Item = &step::Pin> {
        self.recording.pins.iter().filter(|pin| pin.is_argument())
    }

    /// The part of the graph's memory that holds the state which a run can change.
    fn changing_state(&self) -> Region<'_> {
        let written = self.plan.steps.iter().flat_map(|step| step.written());
        let state = written.filter(|slice| self.plan.pins[slice.pin].role == Role::State);
        let ranges = state.filter_map(|slice| Some((self.plan.arena.offsets[slice.pin]?, &slice.bytes)));
        let hull = ranges
            .map(|(start, bytes)| (start + bytes.start, start + bytes.end))
            .reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)));
        let (start, end) = hull.unwrap_or_default();
        self.runner.region(start, end - start)
    }
}

impl fmt::Debug for Graph {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Graph `{}` of {} steps on {}", self.name, self.plan.steps.len(), self.stream().context().kind)
    }
}
