//! GPT-2 as one graph that takes a token and gives the next.

use std::ops::Range;

use gpu_kernels::nn::Real;
use gpu_kernels::nn::decode::{Finish, Heads, Projection, attend};
use gpu_runtime::prelude::*;
use gpu_runtime::{Argument, Graph, Instance, Result};

/// The sizes of a model.
#[derive(Clone, Copy, Debug)]
pub struct Config {
    pub layers: usize,
    pub heads: usize,
    pub width: usize,
    pub vocabulary: usize,
    /// The most tokens of a text.
    pub context: usize,
    pub epsilon: f32,
}

/// A tensor of a checkpoint, and its place among all the weights.
pub struct Tensor {
    pub name: String,
    pub shape: Vec<usize>,
    /// Whether a checkpoint has a row for each input. Here each output has one.
    pub is_transposed: bool,
    pub range: Range<usize>,
}

/// A model on a device, with the keys and values of the text so far.
pub struct Model<T> {
    graph: Graph,
    weights: Buffer<T>,
    /// Of the last step.
    pub logits: Buffer<T>,
    /// The token with the largest of those.
    pub likeliest: Buffer<u32>,
}

impl Config {
    /// All its tensors, one after another.
    pub fn tensors(self) -> Vec<Tensor> {
        let (width, mut all) = (self.width, Vec::<Tensor>::new());
        let mut add = |name: String, shape: &[usize]| {
            let start = all.last().map_or(0, |last| last.range.end);
            let (is_transposed, range) =
                (name.starts_with("h.") && shape.len() == 2, start..start + shape.iter().product::<usize>());
            all.push(Tensor { name, shape: shape.to_vec(), is_transposed, range });
        };
        add("wte.weight".into(), &[self.vocabulary, width]);
        add("wpe.weight".into(), &[self.context, width]);
        let layer: [(&str, &[usize]); 6] = [
            ("ln_1", &[width]),
            ("attn.c_attn", &[width, 3 * width]),
            ("attn.c_proj", &[width, width]),
            ("ln_2", &[width]),
            ("mlp.c_fc", &[width, 4 * width]),
            ("mlp.c_proj", &[4 * width, width]),
        ];
        let parts = (0..self.layers).flat_map(|index| layer.map(|(name, shape)| (format!("h.{index}.{name}"), shape)));
        for (name, shape) in parts.chain([("ln_f".into(), &[width][..])]) {
            add(format!("{name}.weight"), shape);
            add(format!("{name}.bias"), &shape[shape.len() - 1..]);
        }
        all
    }
}

impl<T: Real> Model<T>
where
    start<T>: Instance,
    choose<T>: Instance,
{
    /// `weights` lie as [`Config::tensors`] says.
    pub fn new(gpu: &Device, config: Config, weights: Buffer<T>) -> Result<Self> {
        let (Config { width, epsilon, .. }, tensors) = (config, config.tensors());
        let builder = GraphBuilder::new(gpu, "gpt2");
        let graph = &builder;
        let all = graph.input::<T>("weights", tensors[tensors.len() - 1].range.end)?;
        let (token, position) = (graph.scalar("token"), graph.scalar("position"));
        let (mut logits, mut likeliest) = (graph.output("logits", config.vocabulary)?, graph.output("likeliest", 1)?);

        let range = |name: &str| tensors.iter().find(|it| it.name == name).expect("it is listed").range.clone();
        let tensor = |name: &str| all.slice(range(name));
        let pair = |name: &str| (tensor(&format!("{name}.weight")), tensor(&format!("{name}.bias")));
        let (mut x, mut place) = (graph.scratch(width)?, graph.scratch(1)?);
        start(graph, tensor("wte.weight"), tensor("wpe.weight"), token, position, &mut x, &mut place)?;
        for layer in 0..config.layers {
            let pair = |name: &str| pair(&format!("h.{layer}.{name}"));
            let dense = |name: &str| Projection::new(pair(name).0).bias(pair(name).1);
            let normalized = |name: &str, norm: &str| dense(name).after_layer_norm(pair(norm).0, pair(norm).1, epsilon);
            let project = |projection: Projection<T>, input: &Buffer<T>, outputs: usize| {
                let mut out = graph.scratch(outputs)?;
                projection.apply(graph, input, &mut out).map(|()| out)
            };
            x = graph.subgraph(&format!("layer {layer}"), gpu_runtime::Options::new(), || {
                let (keys, values) =
                    (graph.state("keys", config.context * width)?, graph.state("values", config.context * width)?);
                let (heads, mut attended) =
                    (Heads { count: config.heads, size: width / config.heads }, graph.scratch(width)?);
                let token = project(normalized("attn.c_attn", "ln_1"), &x, 3 * width)?;
                attend(graph, heads, token, &place, keys, values, &mut attended)?;
                let x = project(dense("attn.c_proj").residual(x.as_view()), &attended, width)?;
                let hidden = project(normalized("mlp.c_fc", "ln_2").finish(Finish::GeluTanh), &x, 4 * width)?;
                project(dense("mlp.c_proj").residual(x.as_view()), &hidden, width)
            })?;
        }
        let (gain, shift) = pair("ln_f");
        Projection::new(tensor("wte.weight")).after_layer_norm(gain, shift, epsilon).apply(graph, &x, &mut logits)?;
        graph.discard(&mut likeliest)?;
        choose(graph, &logits, likeliest)?;
        Ok(Self { graph: builder.build()?, weights, logits: gpu.zeros(config.vocabulary)?, likeliest: gpu.zeros(1)? })
    }

    /// Queues the step for the text's `token` at `position`. The steps for all earlier positions come first.
    pub fn step(&mut self, token: u32, position: u32) -> Result<()> {
        self.graph.run(&[
            Argument::view(self.weights.as_view()),
            Argument::scalar(&token),
            Argument::scalar(&position),
            Argument::view_mut(self.logits.as_view_mut()),
            Argument::view_mut(self.likeliest.as_view_mut()),
        ])
    }
}

/// Embeds the token. It also puts the position in memory, so that a step changes the arguments of this launch alone.
#[kernel(for T in [f32, f16, bf16])]
pub fn start<T: Real>(tokens: &[T], positions: &[T], token: u32, position: u32, x: &mut [T], place: &mut [u32]) {
    for i in grid(x.len()) {
        let (of_token, of_position) =
            (tokens[token as usize * x.len() + i], positions[position as usize * x.len() + i]);
        x[i] = T::round_from(of_token.widen() + of_position.widen());
        if i == 0 {
            place[0] = position;
        }
    }
}

/// The index of the first largest logit.
#[kernel(block = 1024, for T in [f32, f16, bf16])]
pub fn choose<T: Real>(logits: &[T], likeliest: &mut [u32]) {
    let better = |a: (f32, u32), b: (f32, u32)| if b.0 > a.0 || (b.0 == a.0 && b.1 < a.1) { b } else { a };
    let mut best = (f32::NEG_INFINITY, 0);
    #[unroll(16)]
    for i in threads(logits.len()) {
        best = if logits[i].widen() > best.0 { (logits[i].widen(), i as u32) } else { best };
    }
    let (_, index) = block::reduce(best, better);
    block::once(|| likeliest[0] = index);
}
