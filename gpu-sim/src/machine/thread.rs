//! Runs the steps of one thread until it needs the others.

use super::call::Frame;
use super::cluster::Block;
use super::{Fault, Grid, Outcome};
use crate::ErrorKind;
use crate::memory::GARBAGE;
use crate::order::{Knowledge, ThreadId};
use crate::program::{Function, LocalByte, Slot, Step, Whereabouts};

/// The iterations after which a loop that polls nothing lets other threads run.
const ITERATIONS_PER_TURN: u32 = 1024;

pub struct Thread {
    pub id: ThreadId,
    /// The step that it runs next or waits at.
    pub step: u32,
    pub has_exited: bool,
    /// The slots of all its frames.
    pub registers: Vec<u64>,
    pub local: Vec<u8>,
    pub local_states: Vec<LocalByte>,
    pub frame: Frame,
    /// The frames below, each with the step of its call.
    pub callers: Vec<(Frame, u32)>,
    pub knowledge: Knowledge,
    /// How many phases of the cluster's barrier it has arrived at.
    pub cluster_arrivals: u32,
}

/// A thread, with the memory that it can reach.
pub struct Running<'a, 'g> {
    pub grid: &'a mut Grid<'g>,
    /// The blocks of its cluster.
    pub blocks: &'a mut [Block],
    pub rank: usize,
    pub thread: &'a mut Thread,
}

/// Why a thread stopped running.
pub enum Pause {
    /// It can go on in the next round.
    Yield,
    /// Its step needs other threads.
    Meet,
    Exit,
}

impl Thread {
    pub fn new(entry: &Function) -> Self {
        Self {
            id: ThreadId { block: 0, thread: 0 },
            step: 0,
            has_exited: true,
            registers: entry.registers.clone(),
            local: Vec::new(),
            local_states: Vec::new(),
            frame: Frame::default(),
            callers: Vec::new(),
            knowledge: Knowledge::default(),
            cluster_arrivals: 0,
        }
    }

    /// Readies the thread for a new block. Its slots still hold the entry's constants.
    pub fn start(&mut self, entry: &Function, id: ThreadId) {
        (self.id, self.step, self.has_exited, self.cluster_arrivals) = (id, entry.first_step, false, 0);
        (self.frame, self.knowledge) = (Frame::default(), Knowledge::default());
        self.callers.clear();
        self.registers.truncate(entry.registers.len());
        self.local.resize(entry.frame.len(), GARBAGE);
        self.local_states.clone_from(&entry.frame);
    }

    pub fn get(&self, slot: Slot) -> u64 {
        self.registers[self.frame.registers + slot as usize]
    }

    pub fn set(&mut self, slot: Slot, value: u64) {
        self.registers[self.frame.registers + slot as usize] = value;
    }

    pub fn site(&self) -> (ThreadId, u32) {
        (self.id, self.step)
    }

    pub fn fault(&self, kind: ErrorKind, message: String) -> Box<Fault> {
        Fault::new(kind, message, &[self.site()])
    }
}

impl Running<'_, '_> {
    pub fn run(&mut self) -> Outcome<Pause> {
        let steps = self.grid.program.steps.as_slice();
        let (polls, mut iterations) = (self.grid.polls, 0);
        loop {
            let thread = &mut *self.thread;
            let mut index = thread.step;
            let slots = &mut thread.registers[thread.frame.registers..];
            while let Step::Compute { operation, mode, result, operands: [a, b, c] } = &steps[index as usize] {
                slots[*result as usize] = operation(mode, slots[*a as usize], slots[*b as usize], slots[*c as usize]);
                index += 1;
            }
            thread.step = index;
            match &steps[index as usize] {
                Step::Compute { .. } => continue,
                Step::Branch { condition, when, target } => {
                    if (thread.get(*condition) & 1 == 1) == *when {
                        thread.step = *target;
                        iterations += u32::from(*target <= index);
                        if *target <= index && (iterations == ITERATIONS_PER_TURN || self.grid.polls != polls) {
                            return Ok(Pause::Yield);
                        }
                        continue;
                    }
                }
                Step::Special { read, axis, result } => {
                    self.grid.clock += 1;
                    let whereabouts = Whereabouts {
                        plan: self.grid.plan,
                        block_number: thread.id.block,
                        block_index: self.blocks[self.rank].index,
                        thread: thread.id.thread.into(),
                        clock: self.grid.clock,
                        workspace: self.grid.workspace,
                    };
                    thread.set(*result, read(&whereabouts, usize::from(*axis)));
                }
                Step::FrameAddress { offset, result } => {
                    thread.set(*result, thread.frame.local as u64 + u64::from(*offset))
                }
                Step::Load(load) => self.load(&load.0, &load.1)?,
                Step::Store(store) => self.store(&store.0, &store.1)?,
                Step::Atomic(atomic) => self.atomic(atomic)?,
                Step::Fence { scope, acquires, releases } => {
                    if self.grid.is_checked() {
                        thread.knowledge.fence(
                            thread.id,
                            *scope,
                            *acquires,
                            *releases,
                            &mut self.blocks[self.rank].time,
                        );
                    }
                }
                Step::Barrier(_) | Step::Collective(_) | Step::ClusterArrive { .. } | Step::ClusterWait => {
                    return Ok(Pause::Meet);
                }
                Step::Call(call) => {
                    self.call(call)?;
                    continue;
                }
                Step::Sleep => self.grid.polls += 1,
                Step::Return if !thread.callers.is_empty() => self.return_to_caller(),
                Step::Return | Step::Exit => return Ok(Pause::Exit),
                Step::Trap => return Err(thread.fault(ErrorKind::Trap, "the kernel trapped".to_owned())),
            }
            self.thread.step += 1;
        }
    }
}
