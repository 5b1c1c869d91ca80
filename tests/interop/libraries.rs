//! cuBLAS and NCCL, as calls and as graph nodes.

use std::error::Error;
use std::io::Write;
use std::sync::Arc;

use cudarc::cublas::sys::cublasOperation_t::CUBLAS_OP_N;
use cudarc::cublas::{CudaBlas, Gemm, GemmConfig};
use cudarc::driver::{DevicePtr, DevicePtrMut};
use cudarc::nccl::result::NcclError;
use cudarc::nccl::{Comm, Id, ReduceOp};
use gpu_runtime::Argument;
use gpu_runtime::interop::external;
use gpu_runtime::prelude::*;

use crate::{increment, triad};

/// The GPU, if it has `library`. That must be so where `GPU_DEVICE` asks for a GPU.
fn gpu_with(library: &str, is_present: unsafe fn() -> bool) -> Option<Device> {
    let gpu = gpu_toolkit::gpu()?;
    // SAFETY: loading the library runs only its own initializers.
    if unsafe { is_present() } {
        return Some(gpu);
    }
    assert!(std::env::var_os("GPU_DEVICE").is_none(), "lib{library}.so is not on the library path");
    _ = writeln!(std::io::stderr(), "lib{library}.so is not on the library path: its test is skipped");
    None
}

/// The square of a matrix of `side` rows.
fn square(
    launcher: impl Launcher,
    blas: &Arc<CudaBlas>,
    side: usize,
    x: impl AsView<f32>,
    mut out: impl AsViewMut<f32>,
) -> gpu_runtime::Result<()> {
    assert_eq!([x.as_view().len(), out.as_view().len()], [side * side; 2]);
    let (blas, n, plain) = (blas.clone(), side as i32, CUBLAS_OP_N);
    let config =
        GemmConfig { transa: plain, transb: plain, m: n, n, k: n, alpha: 1.0, lda: n, ldb: n, beta: 0.0, ldc: n };
    // SAFETY: the matrices have the sizes in `config`.
    external(launcher, "sgemm", (x.as_view(), out.as_view_mut()), move |(x, mut out)| unsafe {
        blas.gemm(config, &x, &x, &mut out)
    })
}

struct Rank(Comm);

// SAFETY: NCCL lets a communicator move between threads, and one closure owns this one.
unsafe impl Send for Rank {}

impl Rank {
    fn sum(&self, x: &impl DevicePtr<f32>, total: &mut impl DevicePtrMut<f32>) -> Result<(), NcclError> {
        self.0.all_reduce(x, total, &ReduceOp::Sum).map(drop)
    }
}

graph! {
    Squared(const blas: Arc<CudaBlas>, x: [f32; side * side]) -> (out: [f32; side * side]) {
        triad(x, x, 1.0) -> doubled;
        square(&blas, side, doubled) -> out;
        increment(&mut out);
    }
}

#[test]
fn a_cublas_product_is_a_call_and_a_node() -> Result<(), Box<dyn Error>> {
    const SIDE: usize = 512;
    let Some(gpu) = gpu_with("cublas", cudarc::cublas::sys::is_culib_present) else { return Ok(()) };
    // The second handle is on another stream, which is slower and must be as right.
    for stream in [gpu.to_cudarc()?, gpu.stream()?.to_cudarc()?] {
        let blas = Arc::new(CudaBlas::new(stream)?);
        let mut out = gpu.zeros(4)?;
        square(&gpu, &blas, 2, gpu.upload(&[1.0, 2.0, 3.0, 4.0])?, &mut out)?;
        assert_eq!(out.to_vec()?, [7.0, 10.0, 15.0, 22.0]);

        let mut graph = Squared::build(&gpu, SIDE, blas)?;
        let mut runs = Vec::new();
        for value in [1.0, 2.0, 3.0] {
            let mut out = gpu.zeros(SIDE * SIDE)?;
            graph.run(gpu.upload(&vec![value; SIDE * SIDE])?, &mut out)?;
            runs.push((out, 4.0 * value * value * SIDE as f32 + 1.0));
        }
        for (out, expected) in runs {
            assert!(out.to_vec()?.iter().all(|&element| element == expected));
        }
    }
    Ok(())
}

#[test]
fn an_all_reduce_of_one_rank_is_a_call_and_a_node() -> Result<(), Box<dyn Error>> {
    const LEN: usize = 1 << 20;
    let Some(gpu) = gpu_with("nccl", cudarc::nccl::sys::is_culib_present) else { return Ok(()) };
    let rank = Rank(Comm::from_rank(gpu.to_cudarc()?, 0, 1, Id::new().unwrap()).unwrap());
    let (mut x, mut total) = (gpu.upload(&vec![2.0; LEN])?, gpu.zeros::<f32>(LEN)?);
    gpu.lend((&x, &mut total), |(x, mut total)| rank.sum(&x, &mut total))?.unwrap();
    assert!(total.to_vec()?.iter().all(|&element| element == 2.0));

    let builder = GraphBuilder::new(&gpu, "step");
    let (mut own, mut all) = (builder.in_place::<f32>("own", LEN)?, builder.output::<f32>("all", LEN)?);
    increment(&builder, &mut own)?;
    external(&builder, "all_reduce", (&own, &mut all), move |(own, mut all)| rank.sum(&own, &mut all))?;
    increment(&builder, &mut all)?;
    let mut graph = builder.build()?;
    for _ in 0..3 {
        graph.run(&[Argument::view_mut(x.as_view_mut()), Argument::view_mut(total.as_view_mut())])?;
    }
    assert!(total.to_vec()?.iter().all(|&element| element == 6.0));
    Ok(())
}
