//! What the planner asks of the compiler.

use crate::kernel::Kernel;

/// The form of `kernel` that can be started before its predecessor has ended.
pub(super) fn dependent_form(_kernel: &'static Kernel) -> Option<&'static Kernel> {
    None
}
