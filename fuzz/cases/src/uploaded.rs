//! Device buffers of any element type, so that a case's own code is one call.

use std::any::Any;
use std::ops::Range;

use gpu_fuzz::Scalar;
use gpu_runtime::prelude::*;
use gpu_runtime::{Result, bytemuck};

const MISMATCH: &str = "a case names the same element types throughout";

/// An allocation on a device, and a view into it.
pub struct Uploaded {
    buffer: Box<dyn Any>,
    range: Range<usize>,
    download: fn(&dyn Any, &mut [u64]) -> Result<()>,
}

/// A type that a case's slices can hold.
pub trait Element: Pod {
    /// The generator's name for it.
    const SCALAR: Scalar;
}

macro_rules! elements {
    ($($element:ty: $scalar:ident),+) => {
        $(impl Element for $element { const SCALAR: Scalar = Scalar::$scalar; })+

        impl Uploaded {
            pub(crate) fn new(device: &Device, element: Scalar, words: &[u64], range: Range<usize>) -> Result<Self> {
                match element {
                    $(Scalar::$scalar => Self::of::<$element>(device, words, range),)+
                    Scalar::Bool => unreachable!("no buffer holds a `bool`"),
                }
            }
        }
    };
}

elements! {
    u8: U8, u16: U16, u32: U32, u64: U64, usize: Usize, i8: I8, i16: I16, i32: I32, i64: I64, isize: Isize,
    f16: F16, bf16: Bf16, f32: F32, f64: F64
}

impl Uploaded {
    /// The view, to read.
    pub fn view<T: Element>(&self) -> View<'_, T> {
        self.buffer.downcast_ref::<Buffer<T>>().expect(MISMATCH).slice(self.range.clone())
    }

    /// The view, to write.
    pub fn view_mut<T: Element>(&mut self) -> ViewMut<'_, T> {
        self.buffer.downcast_mut::<Buffer<T>>().expect(MISMATCH).slice_mut(self.range.clone())
    }

    /// Copies the whole allocation back.
    pub(crate) fn download(&self, words: &mut [u64]) -> Result<()> {
        (self.download)(&*self.buffer, words)
    }

    fn of<T: Element>(device: &Device, words: &[u64], range: Range<usize>) -> Result<Self> {
        Ok(Self {
            buffer: Box::new(device.upload::<T>(bytemuck::cast_slice(words))?),
            range,
            download: |buffer, words| {
                buffer.downcast_ref::<Buffer<T>>().expect(MISMATCH).copy_to_slice(bytemuck::cast_slice_mut(words))
            },
        })
    }
}
