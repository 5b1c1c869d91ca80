//! The CPU device and the simulator, which finish each piece of work before its launch returns.
//!
//! So borrows alone order their work. No lock is held while a kernel runs: a launch can come from a rayon task, whose
//! thread may pick up another such task while it waits.

mod memory;
mod simulator;

use std::sync::Mutex;

use gpu_compiler::abi::{Control, Hidden, Mailbox};
pub(crate) use memory::{Memory, ask_for_huge_pages, bytes, bytes_mut, copy};

pub(crate) use simulator::{Entry, Module};

use crate::context::{Context, lock};
use crate::function::{Body, Function};
use crate::memory::Access;
use crate::operation::{Operation, RawSlice, set_hidden};
use crate::report::Report;
use crate::shape::{Capacity, Geometry};
use crate::{DeviceKind, Error, Result, host};

/// The compute capability that these devices stand in for.
pub(crate) const SM: u32 = 90;

/// An H100's shared memory, and few enough cooperative blocks to keep all their threads in memory.
pub(crate) const CAPACITY: Capacity = Capacity { shared_bytes: gpu_sim::MAX_SHARED_BYTES, resident_blocks: 16 };

#[derive(Default)]
pub(crate) struct Queue {
    report: Mutex<Report>,
    /// Each running launch has a mailbox to itself.
    spare_mailboxes: Mutex<Vec<Box<Mailbox>>>,
}

impl Queue {
    /// `parameters` must hold addresses inside `accesses` alone.
    pub fn run<'a>(
        &self,
        context: &Context,
        operation: &Operation,
        parameters: &mut [u8],
        accesses: impl Iterator<Item = Access<'a>>,
    ) -> Result<()> {
        match *operation {
            Operation::Launch(ref function, geometry) => self.launch(context, function, geometry, parameters, accesses),
            Operation::Fill { pattern, width } => {
                let RawSlice { address, len } = RawSlice::read(parameters, 0);
                // SAFETY: the submitter has borrowed the slice exclusively.
                memory::fill(unsafe { bytes_mut(address, len as usize * width) }, &pattern.to_le_bytes()[..width]);
            }
            Operation::Copy => {
                let [from, to] = [0, 1].map(|index| RawSlice::read(parameters, index));
                // SAFETY: the submitter has borrowed both slices, the second exclusively.
                unsafe { copy(bytes(from.address, from.len as usize), bytes_mut(to.address, to.len as usize)) }
            }
        }
        Ok(())
    }

    pub fn take_report(&self) -> Report {
        std::mem::take(&mut lock(&self.report))
    }

    pub fn failure(&self) -> Option<Error> {
        lock(&self.report).failure.clone()
    }

    fn launch<'a>(
        &self,
        context: &Context,
        function: &Function,
        geometry: Geometry,
        parameters: &mut [u8],
        accesses: impl Iterator<Item = Access<'a>>,
    ) {
        // SAFETY: a mailbox is integers, and starts zeroed.
        let mut mailbox =
            lock(&self.spare_mailboxes).pop().unwrap_or_else(|| unsafe { Box::new_zeroed().assume_init() });
        let mut control = Control::default();
        let hidden = Hidden {
            control: (&raw mut control).expose_provenance() as u64,
            mailbox: (&raw mut *mailbox).expose_provenance() as u64,
            tag: function.tag,
            signal: 0,
        };
        if function.tag != 0 {
            set_hidden(parameters, hidden);
        }
        let Geometry { grid, block, dynamic_shared_bytes } = geometry;
        let (rules, strict) = (&function.rules, context.kind == DeviceKind::Simulator);
        let fault = match &function.body {
            // SAFETY: whoever launched the kernel vouched for its arguments, and the hidden ones are above.
            Body::Host(code) => unsafe {
                let shared_bytes = dynamic_shared_bytes as usize;
                host::run(code, grid, block, shared_bytes, rules.cooperative, rules.cluster, parameters.as_ptr());
                None
            },
            // SAFETY: as above.
            Body::Simulated(entry) => unsafe { entry.run(rules, geometry, parameters, accesses, hidden, strict) }.err(),
            Body::Cuda(_) => unreachable!("a function is launched on the device that loaded it"),
        };
        let mut report = lock(&self.report);
        report.collect(context, std::mem::take(&mut mailbox.failure), &mut mailbox.log, &mut mailbox.log_overflowed);
        // A kernel's own failure comes first: what it does afterwards is unspecified.
        if let Some(fault) = fault {
            report.failure.get_or_insert(Error::Simulator { kernel: function.name.clone(), fault: Box::new(fault) });
        }
        lock(&self.spare_mailboxes).push(mailbox);
    }
}
