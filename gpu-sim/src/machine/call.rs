//! Calls and returns.

use super::Outcome;
use super::thread::{Running, Thread};
use crate::ErrorKind;
use crate::memory::GARBAGE;
use crate::program::{Call, Callee, LocalByte, Place, Step, address};

/// The most local memory that a GPU gives a thread.
const MAX_STACK_BYTES: usize = 512 << 10;
const MAX_CALL_DEPTH: usize = 4096;

/// Where a function's slots and local memory start in its thread's.
#[derive(Clone, Copy, Default)]
pub struct Frame {
    pub registers: usize,
    pub local: usize,
    function: usize,
}

impl Running<'_, '_> {
    pub fn call(&mut self, call: &Call) -> Outcome<()> {
        let slot = match call.callee {
            Callee::Address(slot) => slot,
            Callee::Print => return self.print(call),
            Callee::FailAssertion => return self.fail_assertion(call),
        };
        let thread = &mut *self.thread;
        let index = thread.get(slot).wrapping_sub(address::FUNCTIONS) as usize;
        let Some(function) = self.grid.program.functions.get(index) else {
            return Err(thread.fault(ErrorKind::OutOfBounds, format!("no function is at {:#x}", thread.get(slot))));
        };
        let local = thread.local.len().next_multiple_of(function.frame_alignment.max(1));
        if thread.callers.len() == MAX_CALL_DEPTH || local + function.frame.len() > MAX_STACK_BYTES {
            return Err(thread.fault(ErrorKind::OutOfBounds, "the stack overflowed".to_owned()));
        }
        let (caller, callee) = (thread.frame, Frame { registers: thread.registers.len(), local, function: index });
        thread.registers.extend(&function.registers);
        thread.local.resize(local + function.frame.len(), GARBAGE);
        thread.local_states.resize(local, LocalByte::Outside);
        thread.local_states.extend(&function.frame);
        for (&argument, &parameter) in call.arguments.iter().zip(&function.parameters) {
            thread.pass((caller, argument), (callee, parameter));
        }
        thread.callers.push((caller, thread.step));
        (thread.frame, thread.step) = (callee, function.first_step);
        Ok(())
    }

    /// Leaves the thread at the step of its call.
    pub fn return_to_caller(&mut self) {
        let (thread, program) = (&mut *self.thread, self.grid.program);
        let Some((caller, step)) = thread.callers.pop() else { return };
        let callee = std::mem::replace(&mut thread.frame, caller);
        if let Step::Call(call) = &program.steps[step as usize] {
            for (&result, &receiver) in program.functions[callee.function].results.iter().zip(&call.results) {
                thread.pass((callee, result), (caller, receiver));
            }
        }
        thread.registers.truncate(callee.registers);
        thread.local.truncate(callee.local);
        thread.local_states.truncate(callee.local);
        thread.step = step;
    }
}

impl Thread {
    /// Up to the first 8 bytes of a place.
    pub fn read(&self, frame: Frame, place: Place) -> u64 {
        match place {
            Place::Register(slot) => self.registers[frame.registers + slot as usize],
            Place::Frame { offset, size } => {
                let mut bytes = [0; 8];
                bytes[..size.min(8)].copy_from_slice(&self.local[frame.local + offset..][..size.min(8)]);
                u64::from_le_bytes(bytes)
            }
        }
    }

    pub fn write(&mut self, frame: Frame, place: Place, value: u64) {
        match place {
            Place::Register(slot) => self.registers[frame.registers + slot as usize] = value,
            Place::Frame { offset, size } => {
                self.local[frame.local + offset..][..size.min(8)].copy_from_slice(&value.to_le_bytes()[..size.min(8)]);
            }
        }
    }

    fn pass(&mut self, (source, from): (Frame, Place), (target, to): (Frame, Place)) {
        if let (Place::Frame { offset, size }, Place::Frame { offset: target_offset, size: room }) = (from, to) {
            let start = source.local + offset;
            self.local.copy_within(start..start + size.min(room), target.local + target_offset);
        } else {
            self.write(target, to, self.read(source, from));
        }
    }
}
