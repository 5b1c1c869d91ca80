//! Stretches of a plan that a GPU runs as one CUDA graph.

use std::ops::Range;

use super::Duty;
use super::task::Tasks;
use crate::graph::plan::Plan;
use crate::graph::step::{Step, Work};
use crate::memory::Access;
use crate::{Result, cuda};

/// The first driver that runs loops inside a graph.
const LOOPS_SINCE: (u32, u32) = (12, 4);

pub(super) struct Batch {
    pub steps: Range<usize>,
    /// Made by its first launch, which is when all addresses are known. Its nodes are the steps, in order.
    executable: Option<cuda::Executable>,
    /// Whether all the other steps lead to the last, a launch, which can then announce the end in the mailbox.
    can_signal: bool,
    wants_signal: bool,
    signals: bool,
}

pub(super) fn find(plan: &Plan, duties: &[Duty]) -> Result<Vec<Batch>> {
    let has_loops = cuda::version()? >= LOOPS_SINCE;
    let fits_in_loop = |step: &Step| !matches!(step.work, Work::Host(_)) && !step.is_cooperative();
    let is_device_loop = |begin: usize, end: usize| has_loops && plan.steps[begin..end].iter().all(fits_in_loop);
    let needs_host = |&index: &usize| match duties[index] {
        Duty::Submit => false,
        Duty::Call(_) => true,
        Duty::Begin { end } => !is_device_loop(index, end),
        Duty::End { begin, .. } => !is_device_loop(begin, index),
    };
    let (mut batches, mut start) = (Vec::new(), 0);
    for end in (0..duties.len()).filter(needs_host).chain([duties.len()]) {
        if start < end {
            let mut is_awaited = vec![false; end - start];
            let awaited =
                plan.slots[start..end].iter().flat_map(|slot| &slot.after).filter_map(|index| index.checked_sub(start));
            awaited.for_each(|index| is_awaited[index] = true);
            let can_signal = !is_awaited[..end - start - 1].contains(&false) && !plan.steps[end - 1].is_barrier();
            batches.push(Batch {
                steps: start..end,
                executable: None,
                can_signal,
                wants_signal: false,
                signals: false,
            });
        }
        start = end + 1;
    }
    Ok(batches)
}

/// The batch that holds `step`.
pub(super) fn containing(batches: &[Batch], step: usize) -> Option<usize> {
    let index = batches.partition_point(|batch| batch.steps.end <= step);
    batches.get(index).filter(|batch| batch.steps.start <= step).map(|_| index)
}

pub(super) fn launch<'a>(
    queue: &cuda::Queue,
    batches: &mut [Batch],
    index: usize,
    plan: &Plan,
    tasks: &mut Tasks,
    accesses: impl Iterator<Item = Access<'a>>,
) -> Result<()> {
    let batch = &mut batches[index];
    // Signalling slows back-to-back runs, so it is on only while each run is waited for.
    if batch.can_signal && batch.wants_signal != queue.is_waited_on_each_time() {
        batch.wants_signal ^= true;
        let last = tasks.change(batch.steps.end - 1);
        batch.signals = queue.complete(&last.operation, &mut last.parameters, batch.wants_signal);
    }
    tasks.flush(|step, task| {
        let Batch { steps, executable, .. } = &mut batches[containing(batches, step).expect("each task is in a batch")];
        // A graph that refuses the change is made anew, which meets any other error again.
        executable.take_if(|it| it.update(step - steps.start, &task.operation, &task.parameters).is_err());
    });
    let Batch { steps, executable, signals, .. } = &mut batches[index];
    let executable = match executable {
        Some(executable) => executable,
        none => {
            let new = instantiate(queue, steps.clone(), plan, tasks)?;
            // Only its loops' tests have changed since, and it was made with those changes.
            tasks.flush(|_, _| {});
            none.insert(new)
        }
    };
    queue.replay(executable, *signals, accesses)
}

fn instantiate(queue: &cuda::Queue, steps: Range<usize>, plan: &Plan, tasks: &mut Tasks) -> Result<cuda::Executable> {
    let (mut draft, mut conditions) = (cuda::Draft::new(queue)?, Vec::new());
    for index in steps.clone() {
        let work = &plan.steps[index].work;
        if let Work::Begin(_) = work {
            conditions.push(draft.condition()?);
        }
        if let (Work::Begin(_) | Work::End(_), Some(condition)) = (work, conditions.last()) {
            tasks.patch(index, 0, &condition.to_ne_bytes());
        }
        // The start of a loop's body, or of the batch, stands for all that came before.
        let is_inside =
            |&&earlier: &&usize| earlier >= steps.start && !matches!(plan.steps[earlier].work, Work::Begin(_));
        let after = plan.slots[index].after.iter().filter(is_inside).map(|earlier| earlier - steps.start);
        let task = tasks.get(index).expect("each step of a batch has a task");
        draft.add(&task.operation, &task.parameters, after, task.overlaps)?;
        match work {
            Work::Begin(_) => draft.open_loop(*conditions.last().expect("it was pushed above"))?,
            Work::End(_) => {
                draft.close_loop();
                conditions.pop();
            }
            _ => {}
        }
    }
    draft.instantiate()
}
