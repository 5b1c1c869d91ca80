//! Steps in the form that a device takes: loaded code and a block of parameters.

use std::sync::Arc;

use gpu_compiler::dependent::Slices;

use super::batch::{self, Batch};
use super::bind::{self, Binding, Use};
use super::control;
use super::load;
use crate::argument::{Argument, Value};
use crate::graph::plan::Plan;
use crate::graph::record::Recording;
use crate::graph::step::{Operand, Passing, Step, Work};
use crate::graph::{Optimize, Overlap};
use crate::memory::{Allocation, PinId, Place, Region};
use crate::operation::{Operation, Parameters};
use crate::stream::Queue;
use crate::{DeviceKind, Result, Stream};

pub(super) struct Task {
    pub operation: Operation,
    pub parameters: Vec<u8>,
    /// Whether it starts as a dependent launch of the one step that it waits for.
    pub overlaps: bool,
    is_changed: bool,
}

/// By step. The host's own steps have none.
pub(super) struct Tasks {
    all: Vec<Option<Task>>,
    /// The steps whose parameters differ from what the driver has. It has room for all.
    changed: Vec<usize>,
}

impl Task {
    /// Host code reads its parameters in place, so it needs them aligned.
    pub fn with_aligned_parameters<R>(&self, then: impl FnOnce(&mut [u8]) -> R) -> R {
        let mut parameters = Parameters::new();
        let (_, bytes) = parameters.reserve(self.parameters.len(), 1).expect("they were packed in such a block");
        bytes.copy_from_slice(&self.parameters);
        then(bytes)
    }
}

impl Tasks {
    pub fn get(&self, step: usize) -> Option<&Task> {
        self.all[step].as_ref()
    }

    pub fn patch(&mut self, step: usize, offset: usize, bytes: &[u8]) {
        self.change(step).parameters[offset..][..bytes.len()].copy_from_slice(bytes);
    }

    /// The task of `step`, which the driver will be given again.
    pub fn change(&mut self, step: usize) -> &mut Task {
        let task = self.all[step].as_mut().expect("only tasks have parameters");
        if !std::mem::replace(&mut task.is_changed, true) {
            self.changed.push(step);
        }
        task
    }

    /// Hands each changed task to `update`.
    pub fn flush(&mut self, mut update: impl FnMut(usize, &Task)) {
        while let Some(step) = self.changed.pop() {
            let task = self.all[step].as_mut().expect("only tasks change");
            update(step, task);
            task.is_changed = false;
        }
    }
}

/// Also gives the memory in which a GPU counts the turns of loops, if it has any to count.
pub(super) fn lower(
    stream: &Stream,
    recording: &Recording,
    plan: &Plan,
    memory: &Allocation,
    batches: &[Batch],
    bindings: &mut [Binding],
) -> Result<(Tasks, Option<Arc<Allocation>>)> {
    let overlaps = overlaps(stream, recording, plan, batches)?;
    let launches = plan.steps.iter().zip(settled(plan, &overlaps)).filter_map(|(step, settled)| match &step.work {
        Work::Launch(callee, _) => Some((callee, settled)),
        _ => None,
    });
    let mut functions = load::load(stream.context(), &launches.collect::<Vec<_>>())?.into_iter();
    let mut tests = control::Tests::new(stream, plan, batches)?;
    let mut all = Vec::with_capacity(plan.steps.len());
    for (index, step) in plan.steps.iter().enumerate() {
        let mut operands = &step.operands[..];
        let test;
        let operation = match step.work {
            Work::Launch(_, geometry) => Operation::Launch(functions.next().expect("each launch has one"), geometry),
            Work::Zero => Operation::Fill { pattern: 0, width: 1 },
            Work::Fill { pattern, width } => Operation::Fill { pattern, width },
            Work::Copy => Operation::Copy,
            Work::Discard => unreachable!("liveness has taken it out"),
            Work::Begin(_) | Work::End(_) if batch::containing(batches, index).is_some() => {
                test = tests.next(step)?;
                operands = &test.1;
                test.0.clone()
            }
            Work::Begin(_) | Work::End(_) | Work::Host(_) => {
                all.push(None);
                continue;
            }
        };
        let mut parameters = pack(&operation, operands, |pin, pin_offset, parameter_offset| {
            let Some(offset) = plan.arena.offsets[pin] else {
                let used = Use { step: index, parameter_offset, pin_offset };
                bindings[bind::position(bindings, pin)].uses.push(used);
                return 0;
            };
            memory.address() + (offset + pin_offset) as u64
        })?;
        if let Queue::Cuda(queue) = stream.queue() {
            queue.complete(&operation, &mut parameters, false);
        }
        all.push(Some(Task { operation, parameters, overlaps: overlaps[index], is_changed: false }));
    }
    Ok((Tasks { changed: Vec::with_capacity(all.len()), all }, tests.turn_counts))
}

/// By step, whether it is a dependent launch. Its code then waits on the GPU for the whole of the step before it.
fn overlaps(stream: &Stream, recording: &Recording, plan: &Plan, batches: &[Batch]) -> Result<Vec<bool>> {
    let is_possible = match stream.queue() {
        _ if plan.optimize == Optimize::None => false,
        Queue::Cuda(queue) => queue.has_dependent_launch()?,
        // It starts nothing early, but it is there to run the code that a GPU would.
        Queue::Immediate(_) => stream.context().kind == DeviceKind::Simulator,
    };
    let allows = |step: &Step| {
        matches!(step.work, Work::Launch(..))
            && !step.is_cooperative()
            && step.origins.iter().all(|&origin| {
                recording.tree.nodes[recording.steps[origin].node].options.get() != Some(&Overlap(false))
            })
    };
    let overlaps = |(index, step): (usize, &Step)| match (&step.work, &plan.slots[index].after[..]) {
        (Work::Launch(callee, _), &[earlier]) if is_possible => {
            allows(step)
                && allows(&plan.steps[earlier])
                && batch::containing(batches, earlier) == batch::containing(batches, index)
                && load::outline(stream.context(), callee).is_some()
        }
        _ => false,
    };
    Ok(plan.steps.iter().enumerate().map(overlaps).collect())
}

/// For each step that overlaps its predecessor or its successor, the slices that it may read before it waits.
///
/// Those are of pins that no earlier step writes. A later step writes only after this one has ended, and runs of a graph
/// or turns of a loop do not overlap.
fn settled(plan: &Plan, overlaps: &[bool]) -> Vec<Option<Slices>> {
    let (mut all, mut is_written) = (vec![None; plan.steps.len()], vec![false; plan.pins.len()]);
    for (index, step) in plan.steps.iter().enumerate() {
        if overlaps[index] {
            let is_settled =
                |&at: &usize| step.operands[at].as_slice().is_some_and(|it| it.bytes.is_empty() || !is_written[it.pin]);
            all[index] = Some((0..step.operands.len()).filter(is_settled).fold(Slices::default(), Slices::with));
            all[plan.slots[index].after[0]].get_or_insert_default();
        }
        step.written().for_each(|slice| is_written[slice.pin] = true);
    }
    all
}

/// `address` is told a pin, an offset in it, and the offset of the parameter.
fn pack(
    operation: &Operation,
    operands: &[Operand],
    mut address: impl FnMut(usize, usize, usize) -> u64,
) -> Result<Vec<u8>> {
    let operands: Vec<_> =
        operands.iter().filter(|operand| operand.as_slice().is_none_or(|it| it.passing != Passing::Implied)).collect();
    // Packing looks at sizes alone, so any pin will do.
    let pin = PinId { graph: 0, index: 0 };
    let arguments = operands.iter().map(|operand| {
        Argument::new::<u8>(match **operand {
            Operand::Constant { ref bytes, align } => Value::Scalar { bytes, align },
            Operand::Scalar { size, align, .. } => Value::ScalarPin { pin, size, align },
            Operand::Slice(ref slice) => Value::Slice {
                region: Region { place: Place::Pin(pin), offset: 0, bytes: 0 },
                len: slice.len,
                writes: slice.writes(),
                passes_len: slice.passing == Passing::AddressAndLen,
            },
        })
    });
    let mut parameters = Parameters::new();
    operation.pack(&arguments.collect::<Vec<_>>(), &mut parameters, |index, offset| match *operands[index] {
        Operand::Constant { .. } => Ok(0),
        Operand::Scalar { pin, .. } => Ok(address(pin, 0, offset)),
        Operand::Slice(ref slice) => Ok(address(slice.pin, slice.bytes.start, offset)),
    })?;
    Ok(parameters.as_mut_bytes().to_vec())
}
