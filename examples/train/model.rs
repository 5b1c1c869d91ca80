//! Two classifiers of 28 by 28 images as graphs. All the weights of one are a single slice.

use std::ops::Range;

use gpu_kernels::matmul_kernels;
use gpu_kernels::nn::activation::{Relu, activate, activate_backward};
use gpu_kernels::nn::layers::{Convolution, MaxPool, dense, dense_backward, sgd};
use gpu_kernels::nn::matmul::{Matrix, matmul_with};
use gpu_kernels::nn::rows::cross_entropy;
use gpu_runtime::Result;
use gpu_runtime::prelude::*;

pub const SIDE: usize = 28;
pub const PIXELS: usize = SIDE * SIDE;
pub const CLASSES: usize = 10;

const HIDDEN: Layer = Layer { name: "hidden", start: 0, shape: &[256, PIXELS] };
const OUTPUT: Layer = HIDDEN.then("output", &[CLASSES, 256]);

const FILTERS: Layer = Layer { name: "filters", start: 0, shape: &[8, 5, 5, 1] };
const VOTES: Layer = FILTERS.then("votes", &[CLASSES, POOLED]);
const CONVOLUTION: Convolution = Convolution { height: SIDE, width: SIDE, channels: 1, side: 5, stride: 1, padding: 0 };
const POOL: MaxPool = MaxPool { height: 24, width: 24, channels: 8, side: 3 };
const FEATURES: usize = 24 * 24 * 8;
const POOLED: usize = 8 * 8 * 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Network {
    Perceptron,
    Convolutional,
}

/// Where a layer's weights lie. A bias for each of its outputs follows them.
pub struct Layer {
    pub name: &'static str,
    start: usize,
    pub shape: &'static [usize],
}

graph! {
    /// One step of training.
    pub Step(mut weights: [f32; p], images: [f32; n * PIXELS], labels: [u32; n], rate: f32, const network: Network)
        -> (losses: [f32; n])
    {
        scratch gradient: [f32; p];
        if network == Network::Perceptron {
            PerceptronGradient(weights, images, labels) -> (losses, gradient);
        } else {
            ConvolutionalGradient(weights, images, labels) -> (losses, gradient);
        }
        sgd(&mut weights, gradient, rate);
    }

    pub Classify(weights: [f32; p], images: [f32; n * PIXELS], const network: Network) -> (logits: [f32; n * CLASSES]) {
        if network == Network::Perceptron {
            Perceptron(weights, images) -> (logits, hidden: [f32; n * 256]);
        } else {
            Convolutional::<false>(weights, images) -> (logits, saved: Saved(n));
        }
    }

    Perceptron(weights: [f32; p], images: [f32; n * PIXELS]) -> (logits: [f32; n * CLASSES], hidden: [f32; n * 256]) {
        rectified_dense(images, weights.slice(HIDDEN.weights()), weights.slice(HIDDEN.bias())) -> hidden;
        dense(hidden, weights.slice(OUTPUT.weights()), weights.slice(OUTPUT.bias())) -> logits;
    }

    PerceptronGradient(weights: [f32; p], images: [f32; n * PIXELS], labels: [u32; n])
        -> (losses: [f32; n], gradient: [f32; p])
    {
        Perceptron(weights, images) -> (logits: [f32; n * CLASSES], hidden: [f32; n * 256]);
        cross_entropy(logits, labels) -> (losses, of_logits);
        dense_gradient(OUTPUT, weights, hidden, of_logits) -> (gradient, of_hidden: [f32; n * 256]);
        activate_backward::<f32, Relu>(hidden, of_hidden) -> of_sums;
        dense_gradient(HIDDEN, weights, images, of_sums, &mut gradient) -> none: [f32; 0];
    }

    group Saved { choices: [u8; n * POOLED], active: [f32; n * POOLED] }

    /// Only with `TRAINS` does it save where each pooled value came from.
    Convolutional<const TRAINS: bool>(weights: [f32; p], images: [f32; n * PIXELS])
        -> (logits: [f32; n * CLASSES], saved: Saved(n))
    {
        convolve(weights, images) -> features: [f32; n * FEATURES];
        pool::<TRAINS>(features) -> (pooled: [f32; n * POOLED], saved.choices);
        activate::<f32, Relu>(pooled) -> saved.active;
        dense(saved.active, weights.slice(VOTES.weights()), weights.slice(VOTES.bias())) -> logits;
    }

    ConvolutionalGradient(weights: [f32; p], images: [f32; n * PIXELS], labels: [u32; n])
        -> (losses: [f32; n], gradient: [f32; p])
    {
        Convolutional::<true>(weights, images) -> (logits: [f32; n * CLASSES], saved: Saved(n));
        cross_entropy(logits, labels) -> (losses, of_logits);
        dense_gradient(VOTES, weights, saved.active, of_logits) -> (gradient, of_active: [f32; n * POOLED]);
        activate_backward::<f32, Relu>(saved.active, of_active) -> of_pooled: [f32; n * POOLED];
        unpool(saved.choices, of_pooled) -> of_features: [f32; n * FEATURES];
        filters_gradient(weights, images, of_features, &mut gradient);
    }
}

impl Network {
    pub fn layers(self) -> [Layer; 2] {
        if self == Self::Perceptron { [HIDDEN, OUTPUT] } else { [FILTERS, VOTES] }
    }

    /// As PyTorch draws them: evenly, within one over the root of the layer's inputs.
    pub fn first_weights(self, random: &mut fastrand::Rng) -> Vec<f32> {
        let mut weights = Vec::new();
        for layer in self.layers() {
            let bound = ((layer.weights().len() / layer.shape[0]) as f32).sqrt().recip();
            weights.resize_with(layer.bias().end, || (2.0 * random.f32() - 1.0) * bound);
        }
        weights
    }
}

impl Layer {
    pub const fn weights(&self) -> Range<usize> {
        let (mut len, mut axis) = (1, 0);
        while axis < self.shape.len() {
            (len, axis) = (len * self.shape[axis], axis + 1);
        }
        self.start..self.start + len
    }

    pub const fn bias(&self) -> Range<usize> {
        self.weights().end..self.weights().end + self.shape[0]
    }

    const fn then(&self, name: &'static str, shape: &'static [usize]) -> Self {
        Self { name, start: self.bias().end, shape }
    }

    /// Its weights and its bias.
    fn split<'a>(&self, all: &'a mut impl AsViewMut<f32>) -> (ViewMut<'a, f32>, ViewMut<'a, f32>) {
        let (_, own) = all.as_view_mut().into_split_at(self.bias().end).0.into_split_at(self.start);
        own.into_split_at(self.weights().len())
    }
}

#[device]
mod epilogue {
    use gpu_kernels::nn::matmul::{Epilogue, Position};

    pub struct BiasRelu;

    impl Epilogue<f32> for BiasRelu {
        fn apply(sum: f32, at: Position, bias: &[f32]) -> f32 {
            (sum + bias[at.column]).max(0.0)
        }
    }
}

matmul_kernels!(Rectified = <f32, epilogue::BiasRelu>);

fn rectified_dense(
    on: impl Launcher,
    x: impl AsView<f32>,
    weights: View<f32>,
    bias: View<f32>,
    out: impl AsViewMut<f32>,
) -> Result<()> {
    let (outputs, inputs) = (bias.len(), weights.len() / bias.len());
    let (x, weights) = (Matrix::new(&x, x.as_view().len() / inputs, inputs), Matrix::new(&weights, outputs, inputs));
    matmul_with::<Rectified>(on, x, weights.transposed(), bias, out)
}

fn dense_gradient(
    on: impl Launcher,
    layer: Layer,
    weights: impl AsView<f32>,
    x: impl AsView<f32>,
    of_out: impl AsView<f32>,
    mut gradient: impl AsViewMut<f32>,
    of_x: impl AsViewMut<f32>,
) -> Result<()> {
    let (of_weights, of_bias) = layer.split(&mut gradient);
    dense_backward(on, x, weights.as_view().slice(layer.weights()), of_out, of_x, of_weights, of_bias)
}

fn convolve(
    on: impl Launcher,
    weights: impl AsView<f32>,
    images: impl AsView<f32>,
    out: impl AsViewMut<f32>,
) -> Result<()> {
    let weights = weights.as_view();
    CONVOLUTION.forward(on, images, weights.slice(FILTERS.weights()), weights.slice(FILTERS.bias()), out)
}

fn filters_gradient(
    on: impl Launcher,
    weights: impl AsView<f32>,
    images: impl AsView<f32>,
    of_out: impl AsView<f32>,
    mut gradient: impl AsViewMut<f32>,
) -> Result<()> {
    let (of_weights, of_bias) = FILTERS.split(&mut gradient);
    CONVOLUTION.backward(
        on,
        images,
        weights.as_view().slice(FILTERS.weights()),
        of_out,
        on.scratch(0)?,
        of_weights,
        of_bias,
    )
}

fn pool<const SAVES: bool>(
    on: impl Launcher,
    x: impl AsView<f32>,
    out: impl AsViewMut<f32>,
    mut choices: impl AsViewMut<u8>,
) -> Result<()> {
    let saved = if SAVES { choices.as_view().len() } else { 0 };
    POOL.forward(on, x, out, choices.as_view_mut().slice_mut(..saved))
}

fn unpool(
    on: impl Launcher,
    choices: impl AsView<u8>,
    of_out: impl AsView<f32>,
    of_x: impl AsViewMut<f32>,
) -> Result<()> {
    POOL.backward(on, choices, of_out, of_x)
}
