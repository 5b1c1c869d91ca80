//! The types of a network's numbers.

pub use device::Real;

/// Evaluates `$body` with `$Named` as the concrete type that `$T` is, which picks among a kernel's instances.
macro_rules! with_type {
    ($T:ident as $Named:ident => $body:expr) => {
        with_type!(@ $T $Named $body; f32, gpu_runtime::f16, gpu_runtime::bf16)
    };
    (@ $T:ident $Named:ident $body:expr; $($type:ty),*) => {
        $(if std::any::TypeId::of::<$T>() == std::any::TypeId::of::<$type>() {
            type $Named = $type;
            $body
        } else)* {
            let reason = format!("no kernel takes `{}`", std::any::type_name::<$T>());
            Err(gpu_runtime::Error::Unsupported { reason })
        }
    };
}

#[gpu_runtime::device]
mod device {
    use gpu_runtime::prelude::*;

    /// `f32`, `f16` or `bf16`.
    pub trait Real: Pod + tensor::Operand {
        /// The nearest to `value`.
        fn round_from(value: f32) -> Self;

        /// The same number.
        fn widen(self) -> f32;
    }

    impl Real for f32 {
        fn round_from(value: f32) -> Self {
            value
        }

        fn widen(self) -> f32 {
            self
        }
    }

    impl Real for f16 {
        fn round_from(value: f32) -> Self {
            f16::from_f32(value)
        }

        fn widen(self) -> f32 {
            self.to_f32()
        }
    }

    impl Real for bf16 {
        fn round_from(value: f32) -> Self {
            bf16::from_f32(value)
        }

        fn widen(self) -> f32 {
            self.to_f32()
        }
    }
}
