//! GPT-2: its checkpoints, and its graph.

pub mod checkpoint;
pub mod model;

use std::str::FromStr;

/// The type of the weights and activations.
#[derive(Clone, Copy, Debug)]
pub enum Precision {
    F32,
    F16,
    Bf16,
}

impl FromStr for Precision {
    type Err = &'static str;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        match name {
            "f32" => Ok(Self::F32),
            "f16" => Ok(Self::F16),
            "bf16" => Ok(Self::Bf16),
            _ => Err("a precision is f32, f16 or bf16"),
        }
    }
}
