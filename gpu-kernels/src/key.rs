//! Numbers as unsigned words, so that one kernel orders all the types of a width.

use gpu_runtime::prelude::*;
pub use words::{Bits, Order};

/// A number that can be sorted. Floats are ordered as by `total_cmp`: `-NaN < -inf < -0.0 < 0.0 < inf < NaN`.
pub trait Key: Pod {
    /// The unsigned integer of its width.
    #[doc(hidden)]
    type Word: Bits + Pod;

    #[doc(hidden)]
    const ASCENDING: Order<Self::Word>;
}

macro_rules! keys {
    ($word:ty: $($key:ty => $of_positive:expr, $of_negative:expr;)*) => {$(
        impl Key for $key {
            type Word = $word;
            const ASCENDING: Order<$word> = Order { of_positive: $of_positive, of_negative: $of_negative };
        }
    )*};
}

keys!(u8: u8 => 0, 0; i8 => 1 << 7, 1 << 7;);
keys!(u16: u16 => 0, 0; i16 => 1 << 15, 1 << 15; f16 => 1 << 15, !0; bf16 => 1 << 15, !0;);
keys!(u32: u32 => 0, 0; i32 => 1 << 31, 1 << 31; f32 => 1 << 31, !0;);
keys!(u64: u64 => 0, 0; i64 => 1 << 63, 1 << 63; f64 => 1 << 63, !0;);

// SAFETY: it is two fields of one `Pod` type.
unsafe impl<W: Pod> Zeroable for Order<W> {}
// SAFETY: as above.
unsafe impl<W: Pod> Pod for Order<W> {}

#[device]
mod words {
    use std::ops::{BitAnd, BitXor, Not, Shl, Shr, Sub};

    /// An unsigned integer.
    pub trait Bits:
        Copy
        + Ord
        + Into<u64>
        + Sub<Output = Self>
        + Not<Output = Self>
        + BitAnd<Output = Self>
        + BitXor<Output = Self>
        + Shl<u32, Output = Self>
        + Shr<u32, Output = Self>
    {
        /// All bits set.
        const ONES: Self;

        /// Its byte with this index, counted from the least significant.
        fn digit(self, place: u32) -> usize {
            let shifted: u64 = (self >> (8 * place)).into();
            shifted as u8 as usize
        }
    }

    impl Bits for u8 {
        const ONES: u8 = !0;
    }

    impl Bits for u16 {
        const ONES: u16 = !0;
    }

    impl Bits for u32 {
        const ONES: u32 = !0;
    }

    impl Bits for u64 {
        const ONES: u64 = !0;
    }

    /// The bits to flip in a key, by its top bit, so that words compare as the keys should.
    #[derive(Clone, Copy)]
    #[repr(C)]
    pub struct Order<W> {
        pub(super) of_positive: W,
        pub(super) of_negative: W,
    }

    impl<W: Bits> Order<W> {
        /// Flips nothing.
        pub fn unchanged() -> Self {
            Self { of_positive: !W::ONES, of_negative: !W::ONES }
        }

        /// The opposite order.
        pub fn reversed(self) -> Self {
            Self { of_positive: !self.of_positive, of_negative: !self.of_negative }
        }

        /// The word that stands for a key.
        pub fn encode(self, key: W) -> W {
            key ^ self.flips(key)
        }

        /// The key that a word stands for.
        pub fn decode(self, word: W) -> W {
            // The two masks agree in their top bit.
            word ^ self.flips(word ^ self.of_positive)
        }

        /// What `encode` flips in this key.
        pub fn flips(self, key: W) -> W {
            if key > W::ONES >> 1 { self.of_negative } else { self.of_positive }
        }
    }
}
