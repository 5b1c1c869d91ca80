//! Lays out a block's shared memory.

use crate::Problem;
use crate::ir::*;

/// The most that PTX can declare with a size. A kernel with more asks for all of it at launch.
const STATIC_LIMIT: u64 = 48 << 10;
/// The most that a block can have on any GPU.
const LIMIT: u64 = 227 << 10;
/// Every array is aligned for the widest access.
pub(crate) const ALIGN: u64 = 16;

pub(crate) struct SharedMemory {
    /// For each memory of the kernel that is shared. The dynamic one comes last.
    pub offsets: Vec<u64>,
    /// The bytes of all that have a fixed size.
    pub fixed_bytes: u64,
    /// The strictest alignment among them.
    pub align: u64,
}

impl SharedMemory {
    pub fn new(kernel: &Kernel) -> Result<Self, Vec<Problem>> {
        let mut layout = Self { offsets: vec![0; kernel.memories.len()], fixed_bytes: 0, align: ALIGN };
        for (index, memory) in kernel.memories.iter().enumerate() {
            let Memory::Shared(Layout { size, align }, location) = *memory else { continue };
            layout.align = layout.align.max(align);
            layout.offsets[index] = layout.fixed_bytes.next_multiple_of(align);
            layout.fixed_bytes = (layout.offsets[index] + size).next_multiple_of(ALIGN);
            if layout.fixed_bytes > LIMIT {
                let message = format!(
                    "this brings the block's shared memory to {} bytes, and no GPU has more than {LIMIT}\n\
                     Use smaller tiles, or reuse an array for several steps.",
                    layout.fixed_bytes
                );
                return Err(vec![Problem { location, message }]);
            }
        }
        for (offset, memory) in layout.offsets.iter_mut().zip(&kernel.memories) {
            if matches!(memory, Memory::DynamicShared) {
                *offset = layout.fixed_bytes;
            }
        }
        Ok(layout)
    }

    /// The bytes of fixed size that the launch asks for, in front of the caller's own.
    pub fn requested_bytes(&self) -> u64 {
        if self.fixed_bytes > STATIC_LIMIT { self.fixed_bytes } else { 0 }
    }
}
