//! cudarc's slices and streams, and ours lent to it. The buffers are large, so that work out of order shows.

use std::error::Error;
use std::sync::Arc;

use cudarc::driver::{CudaContext, CudaSlice, CudaStream};
use gpu_runtime::prelude::*;
use gpu_toolkit::gpu;

use crate::{assert_refused, increment, triad};

const LEN: usize = 1 << 24;

/// Streams of contexts of their own: the default one, one whose slices have events, and one whose slices have none.
fn streams(gpu: &Device) -> Result<[Arc<CudaStream>; 3], Box<dyn Error>> {
    let ordinal = gpu.to_cudarc()?.context().ordinal();
    let untracked = CudaContext::new(ordinal)?;
    // SAFETY: each test uses a slice on its own stream alone.
    unsafe { untracked.disable_event_tracking() };
    Ok([CudaContext::new(ordinal)?.default_stream(), CudaContext::new(ordinal)?.new_stream()?, untracked.new_stream()?])
}

fn add_one_hundred(gpu: &Device, x: &mut CudaSlice<f32>) -> gpu_runtime::Result<()> {
    gpu.borrow_cudarc(|borrower| {
        let mut x = borrower.view_mut(x.as_view_mut())?;
        (0..100).try_for_each(|_| increment(gpu, &mut x))
    })
}

#[test]
fn kernels_on_borrowed_slices_are_ordered_with_cudarcs_work() -> Result<(), Box<dyn Error>> {
    let Some(gpu) = gpu() else { return Ok(()) };
    for theirs in streams(&gpu)? {
        let adopted = Stream::from_cudarc(&theirs)?;
        assert!(Arc::ptr_eq(&adopted.to_cudarc()?, &theirs));
        for (lender, launcher) in [(&adopted, &adopted), (&adopted, &gpu), (&gpu, &gpu)] {
            let (mut x, mut y) = (theirs.alloc_zeros::<f32>(LEN)?, theirs.alloc_zeros::<f32>(LEN)?);
            for _ in 0..10 {
                lender.borrow_cudarc(|borrower| {
                    let (x, mut y) = (borrower.view(x.slice(1..))?, borrower.view_mut(y.slice_mut(1..))?);
                    triad(launcher, x, x, 1.0, &mut y)?;
                    increment(launcher, y)
                })?;
                theirs.memcpy_dtod(&y, &mut x)?;
            }
            assert_eq!(theirs.clone_dtoh(&x.slice(..3))?, [0.0, 1023.0, 1023.0]);
            assert_eq!(theirs.clone_dtoh(&x.slice(LEN - 2..))?, [1023.0; 2]);
        }
    }
    Ok(())
}

#[test]
fn slices_of_the_per_thread_stream_are_borrowed_though_it_is_not_adopted() -> Result<(), Box<dyn Error>> {
    let Some(gpu) = gpu() else { return Ok(()) };
    let theirs = gpu.to_cudarc()?.context().per_thread_stream();
    assert_refused(Stream::from_cudarc(&theirs), "is the per-thread stream");
    let mut x = theirs.alloc_zeros::<f32>(LEN)?;
    add_one_hundred(&gpu, &mut x)?;
    assert_eq!(theirs.clone_dtoh(&x.slice(LEN - 2..))?, [100.0; 2]);
    Ok(())
}

#[test]
fn cudarcs_other_streams_wait_for_a_kernel_that_wrote_a_tracked_slice() -> Result<(), Box<dyn Error>> {
    let Some(gpu) = gpu() else { return Ok(()) };
    let [_, home, _] = streams(&gpu)?;
    let (reader, mut x) = (home.context().new_stream()?, home.alloc_zeros::<f32>(LEN)?);
    add_one_hundred(&gpu, &mut x)?;
    assert_eq!(reader.clone_dtoh(&x.slice(LEN - 2..))?, [100.0; 2]);
    assert_refused(Device::cpu().borrow_cudarc(|borrower| borrower.view(x.as_view()).map(drop)), "context of cpu");
    Ok(())
}

#[test]
fn cudarcs_work_on_lent_buffers_is_ordered_with_kernels_on_other_streams() -> Result<(), Box<dyn Error>> {
    let Some(gpu) = gpu() else { return Ok(()) };
    let other = gpu.stream()?;
    for theirs in streams(&gpu)?.into_iter().chain([gpu.to_cudarc()?]) {
        let mut x = gpu.zeros::<f32>(LEN)?;
        for _ in 0..10 {
            (0..5).try_for_each(|_| increment(&other, &mut x))?;
            // The old buffer goes back to the pool while the copy may still be reading it.
            let mut copy = other.zeros::<f32>(LEN)?;
            gpu.lend((&x, &mut copy), |(x, mut copy)| theirs.memcpy_dtod(&x, &mut copy))??;
            x = copy;
        }
        assert_eq!(x.slice(LEN - 2..).to_vec()?, [50.0; 2]);
    }
    Ok(())
}
