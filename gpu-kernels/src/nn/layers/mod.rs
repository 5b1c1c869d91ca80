//! Layers with their backward passes, and the step that learns from them.
//!
//! A batch is sample after sample. An image is row after row of pixels, each with all its channels. A backward pass
//! takes the gradient at a layer's output, and replaces the gradients that it is given. It skips an empty `x_gradient`.

mod convolution;
mod dense;
mod pooling;

pub use convolution::Convolution;
pub use dense::{dense, dense_backward};
use gpu_runtime::Result;
use gpu_runtime::prelude::*;
pub use pooling::MaxPool;

use super::{Real, expect_len};

/// One step of stochastic gradient descent: `weights -= rate * gradient`.
pub fn sgd<T: Real>(
    launcher: impl Launcher,
    mut weights: impl AsViewMut<T>,
    gradient: impl AsView<T>,
    rate: impl Scalar<f32>,
) -> Result<()> {
    let (weights, gradient) = (weights.as_view_mut(), gradient.as_view());
    expect_len("sgd", "gradient", gradient.len(), weights.len())?;
    with_type!(T as U => descend::<U>(launcher, weights.cast(), gradient.cast(), rate))
}

#[kernel(for T in [f32, f16, bf16])]
fn descend<T: Real>(weights: &mut [T], gradient: &[T], rate: f32) {
    for i in grid(weights.len()) {
        weights[i] = T::round_from((-rate).mul_add(gradient[i].widen(), weights[i].widen()));
    }
}
