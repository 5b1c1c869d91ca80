//! One recorded operation.

use crate::cuda;
use crate::operation::{Operation, Parameters};

pub(super) struct Node {
    pub operation: Operation,
    /// Its parameter block, which pins patch as they are bound.
    pub parameters: Vec<u8>,
    pub dependencies: Vec<usize>,
    /// Whether `parameters` differ from what the driver has.
    pub is_changed: bool,
    pub signals: bool,
}

impl Node {
    pub fn patch(&mut self, offset: usize, bytes: &[u8]) {
        self.parameters[offset..][..bytes.len()].copy_from_slice(bytes);
        self.is_changed = true;
    }

    /// Signalling slows back-to-back runs, so it is on only while each run is waited for. Returns whether it is.
    pub fn signal_if_awaited(&mut self, queue: &cuda::Queue) -> bool {
        let signals = queue.complete(&self.operation, &mut self.parameters, queue.is_waited_on_each_time());
        self.is_changed |= std::mem::replace(&mut self.signals, signals) != signals;
        signals
    }

    /// Host code reads its parameters in place, so it needs them aligned.
    pub fn with_aligned_parameters<R>(&self, then: impl FnOnce(&mut [u8]) -> R) -> R {
        let mut parameters = Parameters::new();
        let (_, bytes) = parameters.reserve(self.parameters.len(), 1).expect("they were packed in such a block");
        bytes.copy_from_slice(&self.parameters);
        then(bytes)
    }
}
