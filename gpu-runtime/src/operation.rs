//! One step of work, apart from its arguments, and the block of bytes that holds those.

use std::mem::MaybeUninit;
use std::sync::Arc;

use gpu_compiler::abi::Hidden;

use crate::argument::{Argument, Value};
use crate::function::Function;
use crate::shape::Geometry;
use crate::{Error, Result};

/// The most bytes of parameters that every CUDA driver takes.
pub(crate) const MAX_PARAMETER_BYTES: usize = 4096;

/// What a stream runs and a graph records.
#[derive(Clone)]
pub(crate) enum Operation {
    Launch(Arc<Function>, Geometry),
    /// Sets each element of its one slice, of 1, 2 or 4 bytes, to the low bytes of `pattern`.
    Fill {
        pattern: u32,
        width: usize,
    },
    /// Copies its first slice of bytes into its second.
    Copy,
}

/// A slice, as it lies in a parameter block.
#[repr(C)]
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
pub(crate) struct RawSlice {
    pub address: u64,
    pub len: u64,
}

/// A parameter block, laid out as `abi` says. It lives on the stack, so that a launch allocates nothing.
#[repr(C, align(256))]
pub(crate) struct Parameters {
    bytes: [MaybeUninit<u8>; MAX_PARAMETER_BYTES],
    len: usize,
}

impl Operation {
    pub fn takes_hidden(&self) -> bool {
        matches!(self, Self::Launch(function, _) if function.tag != 0)
    }

    /// Whether it writes all of the argument at `index`, and reads none of it first.
    pub fn overwrites(&self, index: usize) -> bool {
        match self {
            Self::Launch(function, _) => function.overwrites.contains(&index),
            Self::Fill { .. } => true,
            Self::Copy => index == 1,
        }
    }

    /// Its name, and those of its parameters.
    pub fn names(&self) -> (&str, &[&str]) {
        match self {
            Self::Launch(function, _) => (&function.name, function.parameters),
            Self::Fill { .. } => ("fill", &["destination"]),
            Self::Copy => ("copy", &["source", "destination"]),
        }
    }

    /// The error for a fault in the argument at `index`.
    pub fn bad_argument(&self, index: usize, reason: impl Into<String>) -> Error {
        let (callee, parameters) = self.names();
        Error::bad_argument_at(callee, parameters, index, reason)
    }

    /// Lays `arguments` out in `parameters`. `address` gives a slice's address, or refuses an argument; it is told the
    /// argument's index and its offset in the block.
    pub fn pack(
        &self,
        arguments: &[Argument<'_>],
        parameters: &mut Parameters,
        mut address: impl FnMut(usize, usize) -> Result<u64, String>,
    ) -> Result<()> {
        let too_large =
            |index| self.bad_argument(index, format!("ends past the {MAX_PARAMETER_BYTES} bytes of a launch"));
        for (index, argument) in arguments.iter().enumerate() {
            let (size, align) = argument.value.size_and_align();
            let (offset, slot) = parameters.reserve(size, align).ok_or_else(|| too_large(index))?;
            let address = address(index, offset).map_err(|reason| self.bad_argument(index, reason))?;
            match argument.value {
                Value::Slice { len, .. } => {
                    slot.copy_from_slice(&bytemuck::bytes_of(&RawSlice { address, len: len as u64 })[..size]);
                }
                Value::Scalar { bytes, .. } => slot.copy_from_slice(bytes),
                Value::ScalarPin { .. } => {}
            }
        }
        if self.takes_hidden() {
            let hidden = parameters.reserve(size_of::<Hidden>(), align_of::<Hidden>());
            hidden.ok_or_else(|| too_large(arguments.len() - 1))?;
        }
        Ok(())
    }
}

impl Value<'_> {
    /// The parameters of a PTX entry that it fills.
    pub fn parts(self) -> usize {
        1 + usize::from(matches!(self, Self::Slice { passes_len: true, .. }))
    }

    pub fn size_and_align(self) -> (usize, usize) {
        match self {
            Self::Slice { .. } => (self.parts() * size_of::<u64>(), align_of::<u64>()),
            Self::Scalar { bytes, align } => (bytes.len(), align),
            Self::ScalarPin { size, align, .. } => (size, align),
        }
    }
}

impl RawSlice {
    /// The slice at `index` of a block that holds slices alone.
    pub fn read(parameters: &[u8], index: usize) -> Self {
        bytemuck::pod_read_unaligned(&parameters[index * size_of::<Self>()..][..size_of::<Self>()])
    }
}

impl Parameters {
    #[inline]
    pub fn new() -> Self {
        Self { bytes: [MaybeUninit::uninit(); MAX_PARAMETER_BYTES], len: 0 }
    }

    pub fn as_mut_bytes(&mut self) -> &mut [u8] {
        // SAFETY: `reserve` has zeroed all that `len` covers.
        unsafe { self.bytes[..self.len].assume_init_mut() }
    }

    /// Appends zeroed room, if it fits, and returns its offset too.
    pub fn reserve(&mut self, size: usize, align: usize) -> Option<(usize, &mut [u8])> {
        let offset = self.len.next_multiple_of(align);
        self.bytes.get_mut(self.len..offset + size)?.fill(MaybeUninit::new(0));
        self.len = offset + size;
        Some((offset, &mut self.as_mut_bytes()[offset..]))
    }
}

/// Fills in the room that [`Operation::pack`] left at the end of `parameters`.
pub(crate) fn set_hidden(parameters: &mut [u8], hidden: Hidden) {
    let start = parameters.len() - size_of::<Hidden>();
    // SAFETY: the slice holds one `Hidden`, which has no padding to leave uninitialized.
    unsafe { parameters[start..].as_mut_ptr().cast::<Hidden>().write_unaligned(hidden) }
}
