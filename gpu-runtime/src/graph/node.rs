//! One recorded operation.

use crate::operation::{Operation, Parameters};

pub(super) struct Node {
    pub operation: Operation,
    /// Its parameter block, which pins patch as they are bound.
    pub parameters: Vec<u8>,
    pub dependencies: Vec<usize>,
    /// Whether `parameters` differ from what the driver has.
    pub is_changed: bool,
}

impl Node {
    pub fn patch(&mut self, offset: usize, bytes: &[u8]) {
        self.parameters[offset..][..bytes.len()].copy_from_slice(bytes);
        self.is_changed = true;
    }

    /// Host code reads its parameters in place, so it needs them aligned.
    pub fn with_aligned_parameters<R>(&self, then: impl FnOnce(&mut [u8]) -> R) -> R {
        let mut parameters = Parameters::new();
        let (_, bytes) = parameters.reserve(self.parameters.len(), 1).expect("they were packed in such a block");
        bytes.copy_from_slice(&self.parameters);
        then(bytes)
    }
}
