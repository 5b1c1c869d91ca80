//! The kernel IR, its passes, and the PTX printer and parser.
//!
//! A front end makes a [`Kernel`](ir::Kernel) with a [`Builder`](build::Builder), and `compile` turns that into PTX
//! for the GPU and Rust for the CPU.

#![cfg_attr(not(feature = "macros"), allow(dead_code, reason = "only the feature's functions reach some passes"))]

/// Appends a line to a printer's `text`.
macro_rules! emit {
    ($printer:expr, $($format:tt)*) => {{
        let line = format!($($format)*);
        $printer.text.push_str(&line);
        $printer.text.push('\n');
    }};
}

pub mod abi;
mod analysis;
pub mod build;
mod compile;
pub mod dependent;
pub mod fusion;
mod host;
mod interpret;
pub mod ir;
mod launch;
mod passes;
mod ptx;
mod shared_memory;
pub mod syntax;
mod verify;

pub use analysis::origins::first_outside_device_memory;
#[cfg(feature = "macros")]
pub use compile::compile;
pub use compile::{Compiled, Line, Problem, VALUE_LIMIT};
#[cfg(feature = "macros")]
pub use interpret::{Stopped, interpret};
pub use launch::{HostCode, Launch};
