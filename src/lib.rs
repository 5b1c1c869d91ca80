//! What the examples, tests and benchmarks of the workspace share.

pub mod accuracy;
