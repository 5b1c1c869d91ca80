//! A network's weights as a safetensors file.

use std::io::Write;
use std::ops::Range;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use gpu_runtime::bytemuck;
use safetensors::tensor::TensorView;
use safetensors::{Dtype, SafeTensors};

use crate::model::Network;

pub fn save(network: Network, weights: &[f32], path: &Path) -> Result<()> {
    write(tensors(network).map(|(name, shape, range)| (name, shape, &weights[range])), path)
}

/// The new file replaces an old one only once it is whole and on the disk.
pub fn write<'a>(tensors: impl IntoIterator<Item = (String, Vec<usize>, &'a [f32])>, path: &Path) -> Result<()> {
    let view = |(name, shape, values)| Ok((name, TensorView::new(Dtype::F32, shape, bytemuck::cast_slice(values))?));
    let bytes = safetensors::serialize(tensors.into_iter().map(view).collect::<Result<Vec<_>>>()?, None)?;
    let replace = || -> Result<()> {
        let mut file = tempfile::NamedTempFile::new_in(std::path::absolute(path)?.parent().context("it is no file")?)?;
        file.write_all(&bytes)?;
        file.as_file().sync_all()?;
        file.persist(path).map_err(|refusal| refusal.error)?;
        Ok(())
    };
    replace().with_context(|| format!("can't save {}", path.display()))
}

pub fn load(network: Network, path: &Path) -> Result<Vec<f32>> {
    let read = || {
        let bytes = std::fs::read(path)?;
        let file = SafeTensors::deserialize(&bytes).context("it is truncated, or no safetensors file")?;
        let mut weights = Vec::new();
        for (name, shape, _) in tensors(network) {
            let tensor = file.tensor(&name)?;
            let found = (tensor.dtype(), tensor.shape());
            ensure!(found == (Dtype::F32, &shape), "`{name}` is {} {:?}, not F32 {shape:?}", found.0, found.1);
            weights.extend(bytemuck::pod_collect_to_vec::<u8, f32>(tensor.data()));
        }
        Ok(weights)
    };
    read().with_context(|| format!("can't load {}", path.display()))
}

/// The name, the shape and the place of each, in order.
pub fn tensors(network: Network) -> impl Iterator<Item = (String, Vec<usize>, Range<usize>)> {
    network.layers().into_iter().flat_map(|layer| {
        let weights = (format!("{}.weight", layer.name), layer.shape.to_vec(), layer.weights());
        [weights, (format!("{}.bias", layer.name), vec![layer.shape[0]], layer.bias())]
    })
}
