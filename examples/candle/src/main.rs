//! Adds an operation to candle, whose kernel works on candle's own memory.

use candle_core::{CpuStorage, CudaStorage, CustomOp1, Error, Layout, Result, Shape, Tensor, bail};
use gpu_runtime::{Device, grid, kernel};

#[kernel]
fn softplus(x: &[f32], out: &mut [f32]) {
    for i in grid(out.len()) {
        out[i] = x[i].max(0.0) + (-x[i].abs()).exp().ln_1p();
    }
}

/// It has a stream of its own: candle's is the per-thread one, which can't be adopted.
struct Softplus(Device);

impl CustomOp1 for Softplus {
    fn name(&self) -> &'static str {
        "softplus"
    }

    fn cpu_fwd(&self, _: &CpuStorage, _: &Layout) -> Result<(CpuStorage, Shape)> {
        bail!("softplus takes a CUDA tensor")
    }

    fn cuda_fwd(&self, storage: &CudaStorage, layout: &Layout) -> Result<(CudaStorage, Shape)> {
        let Some((start, end)) = layout.contiguous_offsets() else { bail!("softplus takes a contiguous tensor") };
        let x = storage.as_cuda_slice::<f32>()?.slice(start..end);
        let mut out = storage.device.alloc_zeros::<f32>(x.len())?;
        let gpu = &self.0;
        gpu.borrow_cudarc(|borrower| softplus(gpu, borrower.view(x)?, borrower.view_mut(out.as_view_mut())?))
            .map_err(Error::wrap)?;
        Ok((CudaStorage::wrap_cuda_slice(out, storage.device.clone()), layout.shape().clone()))
    }
}

fn main() -> Result<()> {
    let x = Tensor::new(&[-1f32, 0.0, 100.0], &candle_core::Device::new_cuda(0)?)?;
    println!("{}", x.apply_op1_no_bwd(&Softplus(Device::cuda(0).map_err(Error::wrap)?))?);
    Ok(())
}
