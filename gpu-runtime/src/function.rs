//! Code that a device has loaded.

use crate::shape::{Capacity, Rules};
use crate::{Result, cuda, host, immediate};

/// A kernel that is ready to launch on one device.
pub(crate) struct Function {
    pub name: String,
    pub parameters: &'static [&'static str],
    pub overwrites: &'static [usize],
    /// Names it in failures and log records; 0 if it takes no `abi::Hidden`.
    pub tag: u32,
    pub rules: Rules,
    pub capacity: Capacity,
    pub body: Body,
}

pub(crate) enum Body {
    Cuda(cuda::Function),
    Host(&'static host::Code),
    Simulated(immediate::Entry),
}

impl Body {
    /// The offset and size of each parameter of an entry in PTX.
    pub fn parameters(&self) -> Result<Vec<(usize, usize)>> {
        match self {
            Self::Cuda(function) => function.parameters(usize::MAX),
            Self::Simulated(entry) => Ok(entry.parameters()),
            Self::Host(_) => unreachable!("modules hold no host code"),
        }
    }
}
