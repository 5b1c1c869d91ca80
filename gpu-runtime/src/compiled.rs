//! What `#[kernel]` makes of a function, and what its launcher calls.

use crate::Result;
use crate::argument::{Argument, Value};
use crate::kernel::{Code, Kernel, NoGrid};
use crate::launcher::{Target, launch};

/// One instance of a kernel function.
pub struct Compiled {
    /// Its code for any launch.
    pub general: Kernel,
    /// Its faster code, for launches that are small enough for 32-bit indices and are known to be in bounds.
    pub common: Kernel,
    /// Whether these arguments, on this many blocks along x, make such a launch.
    pub is_common: unsafe fn(&[Argument<'_>], u32) -> Result<bool, NoGrid>,
    /// The blocks that these arguments call for.
    pub blocks: unsafe fn(&[Argument<'_>]) -> Result<u64, NoGrid>,
}

/// A kernel's type, for generic arguments that it has been compiled for.
///
/// # Safety
/// Only the macros implement it: a safe launcher trusts the code to have been compiled from its own signature.
#[diagnostic::on_unimplemented(
    message = "the kernel `{Self}` is not compiled",
    label = "no code for this kernel",
    note = "if rustc cannot find a macro, mark the function, constant or type of that name `#[device]`; \
            helpers cannot call each other in a circle",
    note = "a generic kernel is compiled for the arguments in `#[kernel(for T in [..])]`, or by `instantiate!`"
)]
pub unsafe trait Instance {
    /// The result.
    const COMPILED: &'static Compiled;
}

/// Names the type of a generic kernel's parameter, or of a slice's elements.
pub trait Parameter<const POSITION: usize> {
    /// That type.
    type Type;
}

impl Compiled {
    /// Takes the place of a kernel that has an error, so that no other error follows from it.
    pub const STAND_IN: Self =
        Self { general: Kernel::EMPTY, common: Kernel::EMPTY, is_common: |_, _| Ok(false), blocks: |_| Ok(0) };

    /// Runs or records the kernel.
    ///
    /// # Safety
    /// `arguments` must be those of its signature, and meet the conditions of an `unsafe fn`.
    pub unsafe fn launch(&'static self, target: Target<'_>, arguments: &[Argument<'_>]) -> Result<()> {
        // SAFETY: the caller vouches for the arguments.
        unsafe {
            let blocks = (self.blocks)(arguments);
            let along_x = target.shape.map_or(blocks.unwrap_or(0), |shape| shape.blocks_along_x()).min(i32::MAX as u64);
            let kernel =
                if (self.is_common)(arguments, along_x as u32) == Ok(true) { &self.common } else { &self.general };
            launch(target, kernel, blocks, arguments)
        }
    }

    /// The PTX that the most GPUs run.
    pub const fn portable_ptx(&self) -> &'static str {
        match self.general.code {
            Code::Variants([first, ..]) => first.ptx,
            _ => "",
        }
    }
}

impl Argument<'_> {
    /// The elements of a slice.
    #[doc(hidden)]
    #[inline]
    pub fn length(&self) -> u64 {
        if let Value::Slice { len, .. } = self.value { len as u64 } else { 0 }
    }

    /// The bytes of a scalar. `parameter` names it if they are not known yet.
    #[doc(hidden)]
    #[inline]
    pub fn bytes(&self, parameter: &'static str) -> Result<*const u8, NoGrid> {
        if let Value::Scalar { bytes, .. } = self.value {
            Ok(bytes.as_ptr())
        } else {
            Err(NoGrid::RunTimeScalar(parameter))
        }
    }
}
