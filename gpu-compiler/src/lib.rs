//! The kernel IR, its passes, and the PTX printer and parser.

pub mod abi;
pub mod syntax;
