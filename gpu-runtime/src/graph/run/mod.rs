//! Running a plan.
//!
//! The host walks the steps. On a GPU, each stretch that needs no host is a [`Batch`], and most graphs are one.

mod batch;
mod bind;
mod control;
mod load;
mod task;

use std::sync::Arc;
use std::time::Instant;

use batch::Batch;
use bind::Binding;
pub(super) use bind::{Arguments, check_count};
use task::{Task, Tasks};

use super::Timing;
use super::host::HostMemory;
use super::plan::Plan;
use super::record::Recording;
use super::step::{HostWork, Operand, Slice, Step, Work};
use crate::launcher::Sink;
use crate::memory::{Access, Allocation, Place, Region};
use crate::stream::Queue;
use crate::{Error, Result, Stream, trace};

pub(super) struct Runner {
    pub stream: Stream,
    /// The arena and the state.
    memory: Arc<Allocation>,
    /// A word for each counted loop on a GPU.
    turn_counts: Option<Arc<Allocation>>,
    /// The stream's count of failures when the nodes' counters were last known to be zero.
    zeroed_at: Option<u64>,
    /// For each argument of `run`, in order.
    bindings: Vec<Binding>,
    /// In order. There are none without a GPU.
    batches: Vec<Batch>,
    /// By step. They keep the kernels loaded, so they are dropped after the batches.
    tasks: Tasks,
    /// By step, what the host needs to run it.
    duties: Vec<Duty>,
}

enum Duty {
    Submit,
    /// Holds a copy of each operand that a host function takes.
    Call(Vec<HostMemory>),
    Begin {
        end: usize,
    },
    End {
        begin: usize,
        turns_left: usize,
    },
}

/// What one run works with.
#[derive(Clone, Copy)]
struct Scene<'a> {
    stream: &'a Stream,
    plan: &'a Plan,
    memory: &'a Allocation,
    bindings: &'a [Binding],
    arguments: Arguments<'a>,
}

impl Runner {
    pub fn new(stream: Stream, memory: Arc<Allocation>, recording: &Recording, plan: &Plan) -> Result<Self> {
        let mut duties = plan.steps.iter().map(Duty::new).collect::<Result<Vec<_>>>()?;
        for end in (0..duties.len()).filter(|&index| matches!(plan.steps[index].work, Work::End(_))) {
            let begin = super::plan::begin_of(&plan.steps[..end]);
            (duties[begin], duties[end]) = (Duty::Begin { end }, Duty::End { begin, turns_left: 0 });
        }
        let batches = if stream.context().gpu.is_some() { batch::find(plan, &duties)? } else { Vec::new() };
        let mut bindings = bind::bindings(plan);
        let (tasks, turn_counts) = task::lower(&stream, recording, plan, &memory, &batches, &mut bindings)?;
        Ok(Self { stream, memory, turn_counts, zeroed_at: None, bindings, tasks, batches, duties })
    }

    pub fn region(&self, offset: usize, bytes: usize) -> Region<'_> {
        Region { place: Place::Allocated(&self.memory), offset, bytes }
    }

    /// Whether the launch at `index` may start before the one that it waits for has ended.
    pub fn overlaps(&self, index: usize) -> bool {
        self.tasks.get(index).is_some_and(|task| task.overlaps)
    }

    /// Whether the GPU runs the step at `index` without the host.
    pub fn is_batched(&self, index: usize) -> bool {
        batch::containing(&self.batches, index).is_some()
    }

    /// With `timings`, each step runs by itself, and adds to its own.
    pub fn run(
        &mut self,
        name: &str,
        recording: &Recording,
        plan: &Plan,
        arguments: Arguments<'_>,
        mut timings: Option<&mut [Timing]>,
    ) -> Result<()> {
        let Self { stream, memory, turn_counts, zeroed_at, bindings, tasks, batches, duties } = self;
        let _span = trace::graph(name);
        bind::bind(name, stream.context(), plan, bindings, arguments, tasks)?;
        let scene = Scene { stream, plan, memory, bindings, arguments };
        let own = [Some(&*memory), turn_counts.as_ref()].into_iter().flatten();
        let own = own.map(|allocation| Access { allocation, address: allocation.address(), bytes: 0, writes: true });
        let accesses = arguments.0.iter().flat_map(|part| stream.accesses(part)).chain(own);
        accesses.clone().for_each(|access| stream.track(access));

        let (failures, counters) = (stream.counters().failures(), &plan.arena.counters);
        if zeroed_at.take() != Some(failures) {
            let region = Region { place: Place::Allocated(memory), offset: counters.start, bytes: counters.len() };
            Sink::Run(stream).fill(region, &[0])?;
        }
        let mut index = 0;
        while let Some(step) = plan.steps.get(index) {
            if let (Queue::Cuda(queue), None, Some(at)) = (stream.queue(), &timings, batch::containing(batches, index))
            {
                let _span = trace::nodes(recording.names(&plan.steps[batches[at].steps.clone()]));
                batch::launch(queue, batches, at, plan, tasks, accesses.clone())?;
                index = batches[at].steps.end;
                continue;
            }
            let timing = timings.as_deref_mut().map(|timings| &mut timings[index]);
            let _span = trace::nodes(recording.names(std::slice::from_ref(step)));
            index = match (&mut duties[index], &step.work) {
                #[cfg(feature = "interop")]
                (_, Work::Host(HostWork::External(external))) => {
                    let call = || external.call(stream, &|index| step.operands.get(index).map(|it| scene.value(it)));
                    scene
                        .timed(timing, call)
                        .map_err(|error| error.in_node(name, &recording.tree.nodes[step.node].path))?;
                    index + 1
                }
                (Duty::Call(copies), &Work::Host(HostWork::Function(function))) => {
                    let failed =
                        |message| Error::HostFailed { message }.in_node(name, &recording.tree.nodes[step.node].path);
                    scene.call(step, copies, timing, |copies| {
                        recording.host_functions[function].call(copies).map_err(failed)
                    })?;
                    index + 1
                }
                (&mut Duty::Begin { end }, _) => {
                    if let (Duty::End { turns_left, .. }, Some(count)) =
                        (&mut duties[end], scene.scalar(&step.operands[0]))
                    {
                        *turns_left = bytemuck::pod_read_unaligned(count);
                    }
                    end
                }
                (Duty::End { begin, turns_left }, _) => {
                    1 + if scene.goes_on(step, turns_left)? { *begin } else { index }
                }
                _ => {
                    scene.submit(step, tasks.get(index).expect("work on the device has a task"), timing)?;
                    index + 1
                }
            };
        }
        *zeroed_at = Some(failures);
        Ok(())
    }
}

impl Duty {
    fn new(step: &Step) -> Result<Self> {
        match step.work {
            Work::Host(HostWork::Function(_)) => {}
            #[cfg(feature = "interop")]
            Work::Host(HostWork::External(_)) => return Ok(Self::Call(Vec::new())),
            _ => return Ok(Self::Submit),
        }
        let host = crate::Device::cpu();
        let copy = |operand: &Operand| match operand {
            Operand::Slice(slice) => host.pinned(slice.bytes.len()),
            Operand::Constant { bytes, .. } => host.pinned(bytes.len()),
            &Operand::Scalar { size, .. } => host.pinned(size),
        };
        step.operands.iter().map(copy).collect::<Result<_>>().map(Self::Call)
    }
}

impl<'a> Scene<'a> {
    fn submit(self, step: &Step, task: &Task, timing: Option<&mut Timing>) -> Result<()> {
        let context = self.stream.context();
        let accesses = step.slices().filter_map(|slice| self.region(slice).access(context, slice.writes()).ok());
        self.timed(timing, || {
            let _span = trace::launch(step.name());
            task.with_aligned_parameters(|parameters| match self.stream.queue() {
                Queue::Cuda(queue) => queue.submit_plainly(&task.operation, parameters, accesses.clone()),
                Queue::Immediate(queue) => queue.run(context, &task.operation, parameters, accesses.clone()),
            })
        })
    }

    /// Adds the device's time for what `submit` queues to `timing`, if there is one.
    fn timed(self, timing: Option<&mut Timing>, submit: impl FnOnce() -> Result<()>) -> Result<()> {
        let Some(timing) = timing else { return submit() };
        control::keep_busy(self.stream)?;
        let start = self.stream.record()?;
        submit()?;
        timing.add(self.stream.record()?.elapsed_since(&start)?);
        Ok(())
    }

    fn call(
        self,
        step: &Step,
        copies: &mut [HostMemory],
        timing: Option<&mut Timing>,
        function: impl FnOnce(&mut [HostMemory]) -> Result<()>,
    ) -> Result<()> {
        let start = Instant::now();
        // What a failed kernel has left must not reach the function.
        self.stream.wait()?;
        for (operand, copy) in step.operands.iter().zip(&mut *copies) {
            match operand {
                Operand::Slice(slice) => self.stream.read(self.region(slice), copy)?,
                _ => copy.copy_from_slice(self.scalar(operand).expect("it is no slice")),
            }
        }
        function(copies)?;
        for (operand, copy) in step.operands.iter().zip(&*copies) {
            if let Some(slice) = operand.as_slice().filter(|slice| slice.writes()) {
                self.stream.write(copy, self.region(slice))?;
            }
        }
        timing.into_iter().for_each(|timing| timing.add(start.elapsed()));
        Ok(())
    }

    /// Whether the loop that `end` closes has another turn.
    fn goes_on(self, end: &Step, turns_left: &mut usize) -> Result<bool> {
        let goes_on = match &end.operands[0] {
            Operand::Slice(flag) => {
                let mut word = [0; 4];
                self.stream.read(self.region(flag), &mut word)?;
                word != [0; 4]
            }
            _ => turns_left.checked_sub(1).map(|left| *turns_left = left).is_some(),
        };
        Ok(goes_on && self.stream.failure_so_far().is_none())
    }

    fn region(self, slice: &Slice) -> Region<'a> {
        let whole = match self.plan.arena.offsets[slice.pin] {
            Some(offset) => Region { place: Place::Allocated(self.memory), offset, bytes: 0 },
            None => self.arguments.region(bind::position(self.bindings, slice.pin)),
        };
        Region { offset: whole.offset + slice.bytes.start, bytes: slice.bytes.len(), ..whole }
    }

    #[cfg(feature = "interop")]
    fn value(self, operand: &'a Operand) -> crate::argument::Value<'a> {
        use crate::argument::Value;
        match operand {
            Operand::Slice(slice) => {
                Value::Slice { region: self.region(slice), len: slice.len, writes: slice.writes(), passes_len: true }
            }
            _ => Value::Scalar { bytes: self.scalar(operand).expect("it is no slice"), align: 1 },
        }
    }

    fn scalar(self, operand: &'a Operand) -> Option<&'a [u8]> {
        match operand {
            Operand::Slice(_) => None,
            Operand::Constant { bytes, .. } => Some(bytes),
            &Operand::Scalar { pin, .. } => Some(&self.bindings[bind::position(self.bindings, pin)].bound),
        }
    }
}
