//! The two kernels that the runner itself needs on a GPU.

use std::sync::Arc;

use super::batch::{self, Batch};
use crate::graph::plan::Plan;
use crate::graph::step::{Loop, Operand, Passing, Slice, Step, Work};
use crate::kernel::{Code, Kernel, Variant};
use crate::memory::Allocation;
use crate::operation::Operation;
use crate::shape::{Geometry, Rules};
use crate::{Launcher, Result, Stream};

/// Tells the driver whether a loop has another turn. It runs before the loop, and as the last of its body.
static TEST: Kernel = Kernel {
    name: "loop test",
    entry: "loop_test",
    code: Code::Variants(&[Variant { sm: 70, exact: false, ptx: include_str!("loop_test.ptx") }]),
    ..Kernel::EMPTY
};

static PAUSE: Kernel = Kernel {
    name: "pause",
    entry: "pause",
    code: Code::Variants(&[Variant { sm: 70, exact: false, ptx: include_str!("pause.ptx") }]),
    takes_hidden: false,
    rules: Rules { block: [1; 3], ..Rules::DEFAULT },
    ..Kernel::EMPTY
};

/// What [`TEST`] does with its word. The numbers are those in its PTX.
#[derive(Clone, Copy)]
enum Mode {
    ReadFlag = 0,
    SetCount = 1,
    CountDown = 2,
}

/// Makes the tests of a plan's loops, in the order of their steps.
pub(super) struct Tests<'a> {
    stream: &'a Stream,
    /// A word for each level of nesting, since loops beside each other take turns.
    pub turn_counts: Option<Arc<Allocation>>,
    depth: usize,
}

impl<'a> Tests<'a> {
    pub fn new(stream: &'a Stream, plan: &Plan, batches: &[Batch]) -> Result<Self> {
        let is_counted = |&(index, step): &(usize, &Step)| {
            matches!(step.work, Work::Begin(Loop { is_counted: true, .. }))
                && batch::containing(batches, index).is_some()
        };
        let loops = plan.steps.iter().enumerate().filter(is_counted).count();
        let turn_counts = (loops > 0).then(|| stream.allocate(loops * size_of::<u64>())).transpose()?;
        Ok(Self { stream, turn_counts, depth: 0 })
    }

    /// The launch for one end of a loop. Its first parameter is left for the driver's name for the loop.
    pub fn next(&mut self, step: &Step) -> Result<(Operation, [Operand; 4])> {
        let constant = |value: u64| Operand::Constant { bytes: value.to_ne_bytes().into(), align: align_of::<u64>() };
        let counter =
            |depth| self.turn_counts.as_ref().map_or(0, |it| it.address() + (depth * size_of::<u64>()) as u64);
        let (word, count, mode) = match (&step.operands[0], &step.work) {
            (Operand::Slice(flag), _) => {
                (Operand::Slice(Slice { passing: Passing::Address, ..flag.clone() }), constant(0), Mode::ReadFlag)
            }
            (count, Work::Begin(_)) => {
                self.depth += 1;
                (constant(counter(self.depth - 1)), count.clone(), Mode::SetCount)
            }
            _ => {
                self.depth -= 1;
                (constant(counter(self.depth)), constant(0), Mode::CountDown)
            }
        };
        let one_thread = Geometry { grid: [1; 3], block: [1; 3], dynamic_shared_bytes: 0 };
        let launch = Operation::Launch(self.stream.context().function(&TEST)?, one_thread);
        Ok((launch, [constant(0), word, count, constant(mode as u64)]))
    }
}

/// Holds a GPU up while the host queues what is to be timed, so that the time is not the host's.
pub(super) fn keep_busy(stream: &Stream) -> Result<()> {
    if stream.context().gpu.is_none() {
        return Ok(());
    }
    // SAFETY: the kernel has no parameters, and touches no memory.
    unsafe { crate::launcher::launch(stream.target(), &PAUSE, Ok(1), &[]) }
}
