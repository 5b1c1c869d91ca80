//! Activations, as kernels of their own and as types for the epilogues of products.
//!
//! ```
//! use gpu_kernels::nn::activation::{Relu, activate};
//! # let gpu = gpu_runtime::Device::best()?;
//! let (x, mut out) = (gpu.upload(&[-1.0, 2.0])?, gpu.zeros(2)?);
//! activate::<f32, Relu>(&gpu, &x, &mut out)?;
//! assert_eq!(out.to_vec()?, [0.0, 2.0]);
//! # Ok::<(), gpu_runtime::Error>(())
//! ```

pub use functions::*;
use gpu_runtime::prelude::*;

use super::Real;

/// `out[i] = A(x[i])`
#[kernel(for T in [f32, f16, bf16], for A in [Relu, Gelu, GeluTanh, Silu, Sigmoid, Tanh])]
pub fn activate<T: Real, A: Activation>(x: &[T], out: &mut [T]) {
    for i in grid(out.len()) {
        out[i] = T::round_from(A::apply(x[i].widen()));
    }
}

/// Takes the gradient at the output of [`activate()`] to the gradient at its input `x`.
#[kernel(for T in [f32, f16, bf16], for A in [Relu, Gelu, GeluTanh, Silu, Sigmoid, Tanh])]
pub fn activate_backward<T: Real, A: Activation>(x: &[T], out_gradient: &[T], x_gradient: &mut [T]) {
    for i in grid(x_gradient.len()) {
        x_gradient[i] = T::round_from(out_gradient[i].widen() * A::slope(x[i].widen()));
    }
}

#[device]
mod functions {
    use std::f32::consts::{FRAC_1_SQRT_2, FRAC_2_SQRT_PI, LOG2_E, SQRT_2};

    use gpu_runtime::prelude::*;

    /// A function of one number, with its derivative.
    pub trait Activation {
        /// Its value.
        fn apply(x: f32) -> f32;

        /// Its derivative.
        fn slope(x: f32) -> f32;
    }

    /// `max(x, 0)`, which keeps a NaN. Its slope is the same at its output as at its input.
    pub struct Relu;

    /// `x` times the standard normal distribution function of `x`.
    pub struct Gelu;

    /// The approximation of [`Gelu`] by `tanh` that GPT-2 uses.
    pub struct GeluTanh;

    /// `x * sigmoid(x)`
    pub struct Silu;

    /// `1 / (1 + exp(-x))`
    pub struct Sigmoid;

    /// The hyperbolic tangent.
    pub struct Tanh;

    const CUBIC: f32 = 0.044715;

    impl Activation for Relu {
        fn apply(x: f32) -> f32 {
            if x < 0.0 { 0.0 } else { x }
        }

        fn slope(x: f32) -> f32 {
            if x > 0.0 { 1.0 } else { 0.0 }
        }
    }

    impl Activation for Gelu {
        fn apply(x: f32) -> f32 {
            x * normal_distribution(x)
        }

        fn slope(x: f32) -> f32 {
            let density = hardware::exp2(-0.5 * LOG2_E * x * x) * (FRAC_2_SQRT_PI * FRAC_1_SQRT_2 / 2.0);
            normal_distribution(x) + x * density
        }
    }

    // `(1 + tanh(u)) / 2` is `sigmoid(2 * u)`.
    impl Activation for GeluTanh {
        fn apply(x: f32) -> f32 {
            x * Sigmoid::apply(FRAC_2_SQRT_PI * SQRT_2 * x * (1.0 + CUBIC * x * x))
        }

        fn slope(x: f32) -> f32 {
            let inner = FRAC_2_SQRT_PI * SQRT_2 * x * (1.0 + CUBIC * x * x);
            Sigmoid::apply(inner) + x * Sigmoid::slope(inner) * FRAC_2_SQRT_PI * SQRT_2 * (1.0 + 3.0 * CUBIC * x * x)
        }
    }

    impl Activation for Silu {
        fn apply(x: f32) -> f32 {
            x * Sigmoid::apply(x)
        }

        fn slope(x: f32) -> f32 {
            Sigmoid::apply(x) + x * Sigmoid::slope(x)
        }
    }

    impl Activation for Sigmoid {
        fn apply(x: f32) -> f32 {
            hardware::reciprocal(1.0 + hardware::exp2(-LOG2_E * x))
        }

        fn slope(x: f32) -> f32 {
            let small = Self::apply(-x.abs());
            small * (1.0 - small)
        }
    }

    impl Activation for Tanh {
        fn apply(x: f32) -> f32 {
            x.tanh()
        }

        fn slope(x: f32) -> f32 {
            4.0 * Sigmoid::slope(2.0 * x)
        }
    }

    fn normal_distribution(x: f32) -> f32 {
        0.5 + 0.5 * math::single::erf(x * FRAC_1_SQRT_2)
    }
}
