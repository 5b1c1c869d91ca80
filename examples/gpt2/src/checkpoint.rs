//! A model's files, from a folder or from the Hugging Face hub.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use gpu_kernels::nn::Real;
use gpu_runtime::bytemuck::pod_collect_to_vec;
use gpu_runtime::prelude::*;
use safetensors::{Dtype, SafeTensors};
use serde_json::Value;

use crate::model::{Config, Tensor};

/// The path of one of a model's files. `model` is a folder, or else a name on the hub.
pub fn locate(model: &str, file: &str) -> Result<PathBuf> {
    if Path::new(model).exists() || Path::new(model).is_absolute() || model.starts_with('.') {
        let path = Path::new(model).join(file);
        ensure!(path.is_file(), "{} is missing", path.display());
        return Ok(path);
    }
    let (owner, name) = hf_hub::split_id(model);
    let download = hf_hub::HFClientSync::new()?.model(owner, name).download_file().filename(file).send();
    download.with_context(|| format!("`{model}` is no folder, and the hub does not give its {file}"))
}

pub fn config(model: &str) -> Result<Config> {
    let path = locate(model, "config.json")?;
    let read = || {
        let json: Value = serde_json::from_str(std::fs::read_to_string(&path)?.trim_start_matches('\u{feff}'))?;
        let size = |key: &str, most: u64| {
            let size = json[key].as_u64().filter(|size| (1..=most).contains(size));
            size.map(|size| size as usize).with_context(|| format!("`{key}` is not a number from 1 to {most}"))
        };
        let supported = [
            ("model_type", Value::from("gpt2")),
            ("activation_function", "gelu_new".into()),
            ("scale_attn_weights", true.into()),
            ("scale_attn_by_inverse_layer_idx", false.into()),
            ("tie_word_embeddings", true.into()),
        ];
        for (key, value) in supported {
            ensure!(
                json[key].is_null() || json[key] == value,
                "`{key}` is {}, and only {value} is supported",
                json[key]
            );
        }
        let (layers, heads, width) = (size("n_layer", 1 << 10)?, size("n_head", 1 << 10)?, size("n_embd", 1 << 16)?);
        ensure!(width % heads == 0, "{heads} heads do not divide a width of {width}");
        let (vocabulary, context) = (size("vocab_size", 1 << 24)?, size("n_positions", 1 << 20)?);
        let epsilon = json["layer_norm_epsilon"].as_f64().unwrap_or(1e-5) as f32;
        Ok(Config { layers, heads, width, vocabulary, context, epsilon })
    };
    read().with_context(|| format!("can't read {}", path.display()))
}

/// All the weights, as [`Config::tensors`] lays them out.
pub fn weights<T: Real>(model: &str, config: Config) -> Result<Vec<T>> {
    let path = locate(model, "model.safetensors")?;
    let read = || -> Result<Vec<T>> {
        let bytes = std::fs::read(&path)?;
        let file = SafeTensors::deserialize(&bytes).context("it is truncated, or no safetensors file")?;
        let mut all = Vec::new();
        config.tensors().iter().try_for_each(|tensor| append(&file, tensor, &mut all))?;
        Ok(all)
    };
    read().with_context(|| format!("can't read {}", path.display()))
}

fn append<T: Real>(
    file: &SafeTensors,
    Tensor { name, shape, is_transposed, .. }: &Tensor,
    all: &mut Vec<T>,
) -> Result<()> {
    let found = file.tensor(&format!("transformer.{name}")).or_else(|_| file.tensor(name))?;
    ensure!(found.shape() == shape, "`{name}` has the shape {:?}, and config.json calls for {shape:?}", found.shape());
    let values: Vec<f32> = match found.dtype() {
        Dtype::F32 => pod_collect_to_vec(found.data()),
        Dtype::F16 => pod_collect_to_vec(found.data()).into_iter().map(f16::to_f32).collect(),
        Dtype::BF16 => pod_collect_to_vec(found.data()).into_iter().map(bf16::to_f32).collect(),
        other => bail!("`{name}` is of {other}, not F32, F16 or BF16"),
    };
    let columns = if *is_transposed { shape[1] } else { 1 };
    for column in 0..columns {
        all.extend(values[column..].iter().step_by(columns).map(|value| T::round_from(*value)));
    }
    Ok(())
}
