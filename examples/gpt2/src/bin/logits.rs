//! `logits MODEL PRECISION TOKEN...` writes the logits after each token as raw `f32`, for `against_transformers.py`.

use std::io::Write;

use anyhow::Result;
use gpt2::model::{Model, choose, start};
use gpt2::{Precision, checkpoint};
use gpu_kernels::nn::Real;
use gpu_runtime::prelude::*;
use gpu_runtime::{Instance, bytemuck};

fn main() -> Result<()> {
    let mut arguments = pico_args::Arguments::from_env();
    let (name, precision): (String, _) = (arguments.free_from_str()?, arguments.free_from_str()?);
    let tokens = std::iter::from_fn(|| arguments.opt_free_from_str().transpose()).collect::<Result<Vec<u32>, _>>()?;
    match precision {
        Precision::F32 => write_logits::<f32>(&name, &tokens),
        Precision::F16 => write_logits::<f16>(&name, &tokens),
        Precision::Bf16 => write_logits::<bf16>(&name, &tokens),
    }
}

fn write_logits<T: Real>(name: &str, tokens: &[u32]) -> Result<()>
where
    start<T>: Instance,
    choose<T>: Instance,
{
    let (gpu, config) = (Device::best()?, checkpoint::config(name)?);
    let mut model = Model::<T>::new(&gpu, config, gpu.upload(&checkpoint::weights(name, config)?)?)?;
    for (position, token) in (0..).zip(tokens) {
        model.step(*token, position)?;
        let logits = Vec::from_iter(model.logits.to_vec()?.into_iter().map(T::widen));
        std::io::stdout().write_all(bytemuck::cast_slice(&logits))?;
    }
    Ok(())
}
