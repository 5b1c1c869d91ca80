//! What launches and buffers take from the host's heap and from the device.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

use gpu_runtime::prelude::*;
use gpu_runtime::{Error, Result};
use gpu_toolkit::gpu;

use crate::kernels::triad;
use crate::{message_from_parent, run_child};

thread_local!(static ALLOCATIONS: Cell<usize> = const { Cell::new(0) });

struct Counting;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

// SAFETY: the system's allocator does the work.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        // SAFETY: the caller's promise.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, memory: *mut u8, layout: Layout) {
        // SAFETY: the caller's promise.
        unsafe { System.dealloc(memory, layout) }
    }
}

graph! {
    Twice(x: [f32; n], scale: f32) -> (out: [f32; n]) {
        triad(x, x, scale) -> once: [f32; n];
        triad(once, x, scale) -> out;
    }
}

#[test]
fn launches_graph_runs_and_waits_allocate_nothing() -> Result<()> {
    let Some(gpu) = gpu() else { return Ok(()) };
    let (x, mut out, mut twice) = (gpu.upload(&[1.0; 1000])?, gpu.zeros(1000)?, Twice::build(&gpu, 1000)?);
    // cudarc allocates when it first looks up a function of the driver, so these rounds use all that the others will.
    out.to_vec()?;
    let mut round = |scale| {
        triad(&gpu, &x, &x, scale, &mut out)?;
        twice.run(&x, scale, &mut out)?;
        gpu.wait()
    };
    round(0.0)?;
    round(0.5)?;
    let before = ALLOCATIONS.get();
    (1..=100u8).try_for_each(|scale| round(scale.into()))?;
    assert_eq!(ALLOCATIONS.get(), before);
    assert_eq!(out.to_vec()?, [201.0; 1000]);
    Ok(())
}

#[test]
fn a_small_graph_allocates_nothing_on_the_cpu() -> Result<()> {
    let cpu = Device::cpu();
    let (x, mut out, mut twice) = (cpu.upload(&[1.0; 1000])?, cpu.zeros(1000)?, Twice::build(&cpu, 1000)?);
    twice.run(&x, 0.0, &mut out)?;
    let before = ALLOCATIONS.get();
    (1..=100u8).try_for_each(|scale| twice.run(&x, scale.into(), &mut out))?;
    assert_eq!(ALLOCATIONS.get(), before);
    Ok(())
}

#[test]
fn a_buffer_can_pass_four_billion_elements() -> Result<()> {
    const LEN: usize = (1 << 32) + 3;
    let Some(gpu) = gpu().filter(|gpu| gpu.memory().unwrap().total_bytes > 12 * LEN) else { return Ok(()) };
    let (mut x, mut out) = (gpu.scratch(LEN)?, gpu.zeros(LEN)?);
    gpu.fill(&mut x, 1.0)?;
    x.slice_mut(LEN - 1..).copy_from_slice(&[5.0])?;
    triad(&gpu, &x, &x, 2.0, &mut out)?;
    assert_eq!(out.slice(LEN - 5..).to_vec()?, [3.0, 3.0, 3.0, 3.0, 15.0]);
    Ok(())
}

#[test]
fn dropped_buffers_are_pooled_until_their_room_is_needed() -> Result<()> {
    let Some(gpu) = gpu() else { return Ok(()) };
    // Other tests of this process share the pool.
    if message_from_parent().is_none() {
        run_child("alone");
        return Ok(());
    }
    drop(gpu.zeros::<u8>(1 << 20)?);
    assert_eq!(gpu.memory()?.pooled_bytes, 1 << 20);
    let reused = gpu.zeros::<u32>(1 << 18)?;
    assert_eq!(gpu.memory()?.pooled_bytes, 0);
    drop(reused);
    let bytes = gpu.memory()?.total_bytes - (4 << 20);
    assert_eq!(gpu.scratch::<u8>(bytes).unwrap_err(), Error::OutOfMemory { bytes });
    assert_eq!(gpu.memory()?.pooled_bytes, 0);
    assert_eq!(gpu.upload(&[1, 2])?.to_vec()?, [1, 2]);
    gpu.release_pooled_memory()?;
    assert_eq!(gpu.memory()?.pooled_bytes, 0);
    Ok(())
}
