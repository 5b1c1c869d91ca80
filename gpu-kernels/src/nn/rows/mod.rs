//! Softmax, norms and cross-entropy: each row is summed up, and then rewritten with its summary.
//!
//! A row of up to 131,072 columns is read once and waits in registers. Before `sm_90` that limit is 8,192. Longer
//! rows are read twice.

mod norm;
mod operation;
mod pieces;
mod plan;
mod softmax;
mod staged;
mod team;

pub use norm::{layer_norm, rms_norm};
pub use softmax::{cross_entropy, softmax};
