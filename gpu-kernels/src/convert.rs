//! `as`, for generic kernels.

pub use device::*;

#[gpu_runtime::device]
mod device {
    use gpu_runtime::{bf16, f16};

    /// Any number, without loss. In a kernel the variant is a constant, so going through this costs nothing.
    #[derive(Clone, Copy, Debug)]
    #[expect(missing_docs, reason = "the names say it")]
    pub enum Exact {
        Unsigned(u64),
        Signed(i64),
        Single(f32),
        Double(f64),
    }

    /// A number that converts to and from all others.
    pub trait Convert: Copy {
        /// Its value.
        fn exact(self) -> Exact;

        /// `value as Self`. Halves round to `f32` first.
        fn from_exact(value: Exact) -> Self;
    }

    impl Convert for u8 {
        fn exact(self) -> Exact {
            Exact::Unsigned(self.into())
        }

        fn from_exact(value: Exact) -> u8 {
            match value {
                Exact::Unsigned(it) => it as u8,
                Exact::Signed(it) => it as u8,
                Exact::Single(it) => it as u8,
                Exact::Double(it) => it as u8,
            }
        }
    }

    impl Convert for u32 {
        fn exact(self) -> Exact {
            Exact::Unsigned(self.into())
        }

        fn from_exact(value: Exact) -> u32 {
            match value {
                Exact::Unsigned(it) => it as u32,
                Exact::Signed(it) => it as u32,
                Exact::Single(it) => it as u32,
                Exact::Double(it) => it as u32,
            }
        }
    }

    impl Convert for u64 {
        fn exact(self) -> Exact {
            Exact::Unsigned(self)
        }

        fn from_exact(value: Exact) -> u64 {
            match value {
                Exact::Unsigned(it) => it,
                Exact::Signed(it) => it as u64,
                Exact::Single(it) => it as u64,
                Exact::Double(it) => it as u64,
            }
        }
    }

    impl Convert for i32 {
        fn exact(self) -> Exact {
            Exact::Signed(self.into())
        }

        fn from_exact(value: Exact) -> i32 {
            match value {
                Exact::Unsigned(it) => it as i32,
                Exact::Signed(it) => it as i32,
                Exact::Single(it) => it as i32,
                Exact::Double(it) => it as i32,
            }
        }
    }

    impl Convert for i64 {
        fn exact(self) -> Exact {
            Exact::Signed(self)
        }

        fn from_exact(value: Exact) -> i64 {
            match value {
                Exact::Unsigned(it) => it as i64,
                Exact::Signed(it) => it,
                Exact::Single(it) => it as i64,
                Exact::Double(it) => it as i64,
            }
        }
    }

    impl Convert for f32 {
        fn exact(self) -> Exact {
            Exact::Single(self)
        }

        fn from_exact(value: Exact) -> f32 {
            match value {
                Exact::Unsigned(it) => it as f32,
                Exact::Signed(it) => it as f32,
                Exact::Single(it) => it,
                Exact::Double(it) => it as f32,
            }
        }
    }

    impl Convert for f64 {
        fn exact(self) -> Exact {
            Exact::Double(self)
        }

        fn from_exact(value: Exact) -> f64 {
            match value {
                Exact::Unsigned(it) => it as f64,
                Exact::Signed(it) => it as f64,
                Exact::Single(it) => it as f64,
                Exact::Double(it) => it,
            }
        }
    }

    impl Convert for f16 {
        fn exact(self) -> Exact {
            Exact::Single(self.to_f32())
        }

        fn from_exact(value: Exact) -> f16 {
            f16::from_f32(f32::from_exact(value))
        }
    }

    impl Convert for bf16 {
        fn exact(self) -> Exact {
            Exact::Single(self.to_f32())
        }

        fn from_exact(value: Exact) -> bf16 {
            bf16::from_f32(f32::from_exact(value))
        }
    }
}
