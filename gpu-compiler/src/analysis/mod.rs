//! Questions about IR, which change nothing.

pub(crate) mod invariance;
pub(crate) mod origins;
pub(crate) mod sharing;
pub(crate) mod uniformity;
