//! Code that a device has loaded.

use std::sync::Arc;

use crate::shape::{Capacity, Rules};
use crate::{cuda, host};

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
}

/// Compiled and linked sources.
#[derive(Clone)]
pub(crate) enum Program {
    Cuda(Arc<cuda::Module>),
}
