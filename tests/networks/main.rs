//! The network kernels on every device, against references in `f64`.

#[macro_use]
mod support;

mod activation;
mod decode;
mod examples;
mod layers;
mod matmul;
mod rows;

#[path = "../../examples/train/checkpoint.rs"]
mod checkpoint;
#[path = "../../examples/train/data.rs"]
mod data;
#[path = "../../examples/gpt2/src/model.rs"]
#[expect(dead_code, reason = "the package's own tests read checkpoints")]
mod gpt2;
#[path = "../../examples/train/model.rs"]
mod model;
#[path = "../../examples/gpt2/src/reference.rs"]
mod reference;
