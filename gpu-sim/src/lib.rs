//! Runs PTX on the CPU and reports races and bad accesses.
//!
//! The simulator follows the PTX specification for `sm_90`. Addresses of global memory are host addresses.
//!
//! ```
//! use gpu_sim::{Launch, Memory, Module};
//!
//! let module = Module::load(
//!     ".version 8.0 .target sm_90 .address_size 64
//!     .entry count(.param .u64 total) {
//!         .reg .b64 %total;
//!         ld.param.u64 %total, [total];
//!         red.global.add.u32 [%total], 1;
//!     }",
//! )?;
//! let mut total = 0u32;
//! let address = &raw mut total as u64;
//! let mut memory = Memory::default();
//! // SAFETY: `total` outlives `memory`, and nothing else uses it during the launch.
//! unsafe { memory.register(address, 4, true) };
//! module.launch(&mut memory, "count", &Launch::new([3, 1, 1], [64, 1, 1]), &address.to_le_bytes())?;
//! assert_eq!(total, 192);
//! # Ok::<(), gpu_sim::Error>(())
//! ```

mod decode;
mod error;
mod float;
mod launch;
mod machine;
mod memory;
mod order;
mod program;

use std::sync::{Mutex, PoisonError};

pub use error::{Error, ErrorKind, Site, SourceLine};
pub use launch::{Launch, MAX_SHARED_BYTES, MULTIPROCESSORS};
pub use memory::Memory;

/// Decoded PTX, with its `.global` and `.const` variables.
pub struct Module {
    program: program::Program,
    variables: Mutex<Memory>,
}

impl Module {
    /// Parses and decodes `ptx`. An instruction that the simulator lacks fails only the launches that can reach it.
    pub fn load(ptx: &str) -> Result<Self, Error> {
        Self::link(&[ptx])
    }

    /// Loads several sources as one module, in which each `.extern` name means its `.visible` definition.
    pub fn link(sources: &[&str]) -> Result<Self, Error> {
        let (program, variables) = decode::decode(sources)?;
        Ok(Self { program, variables: Mutex::new(variables) })
    }

    /// Runs `entry` to its end or to its first fault. `parameters` is one block with C layout.
    pub fn launch(&self, memory: &mut Memory, entry: &str, launch: &Launch, parameters: &[u8]) -> Result<(), Error> {
        let plan = launch::Plan::new(&self.program, entry, launch, parameters)?;
        let mut variables = self.variables.lock().unwrap_or_else(PoisonError::into_inner);
        machine::run(&self.program, &plan, memory, &mut variables, parameters)
    }
}
