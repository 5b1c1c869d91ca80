//! What [`ptx!`](crate::ptx) templates are made of.

mod node;
mod text;

use bytemuck::Pod;
#[doc(hidden)]
pub use gpu_compiler::syntax::Needs;
pub use node::{Block, Node};
pub use text::{Language, Piece, Splice, Text};

use crate::{bf16, f16};

/// A type that a template can name, with `@(type T)` or as a parameter of a CUDA C kernel.
///
/// # Safety
/// Each name must stand for a type of the same size and alignment, since a generic node indexes its pins by that type.
#[diagnostic::on_unimplemented(
    message = "a template has no name for `{Self}`",
    note = "bound a generic type by `Element`, or implement `Element` for a struct that the template defines too"
)]
pub unsafe trait Element: Pod {
    /// Its name in PTX, without the dot.
    const PTX_NAME: &'static str;
    /// Its name in CUDA C.
    const C_NAME: &'static str;
}

/// A pin of fixed size, and its place in the block that a node's kernels get as `pins`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Pin {
    /// Its name.
    pub name: &'static str,
    /// What `pin_offset` gives for it.
    pub offset: usize,
    /// Its size in bytes.
    pub size: usize,
}

/// Writes a node's texts again, for pins at other offsets.
#[doc(hidden)]
pub type Rewrite = fn(&[Pin]) -> Vec<String>;

impl Pin {
    /// Every pin can be read with the widest loads.
    const LEAST_ALIGNMENT: usize = 16;

    /// Lays out pins, each given as its name, size, type's alignment and declared alignment.
    #[doc(hidden)]
    pub const fn place<const N: usize>(pins: [(&'static str, usize, usize, usize); N]) -> [Self; N] {
        let (mut placed, mut index, mut end) = ([Self { name: "", offset: 0, size: 0 }; N], 0, 0usize);
        while index < N {
            let (name, size, natural, declared) = pins[index];
            assert!(natural <= crate::memory::ALIGNMENT, "a pin can be aligned to 256 bytes at most");
            let offset =
                end.next_multiple_of(Self::LEAST_ALIGNMENT).next_multiple_of(natural).next_multiple_of(declared);
            (placed[index], end, index) = (Self { name, offset, size }, offset + size, index + 1);
        }
        placed
    }
}

macro_rules! elements {
    ($($ty:ty: $ptx:literal $c:literal,)*) => {$(
        // SAFETY: these are the names of the same number, or of its bits.
        unsafe impl Element for $ty {
            const PTX_NAME: &'static str = $ptx;
            const C_NAME: &'static str = $c;
        }
    )*};
}

// NVRTC has no half types without the toolkit's headers, so C sees their bits.
elements! {
    u8: "u8" "unsigned char",
    u16: "u16" "unsigned short",
    u32: "u32" "unsigned int",
    u64: "u64" "unsigned long long",
    usize: "u64" "unsigned long long",
    i8: "s8" "signed char",
    i16: "s16" "short",
    i32: "s32" "int",
    i64: "s64" "long long",
    isize: "s64" "long long",
    f16: "f16" "unsigned short",
    bf16: "bf16" "unsigned short",
    f32: "f32" "float",
    f64: "f64" "double",
}
