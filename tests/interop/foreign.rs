//! Memory and streams that are known by their addresses.

use std::ptr::{null, null_mut, without_provenance_mut};

use gpu_runtime::Result;
use gpu_runtime::prelude::*;
use gpu_toolkit::{devices, gpu};

use crate::{assert_refused, increment, triad};

#[test]
fn kernels_and_fills_work_on_foreign_memory_at_any_address() -> Result<()> {
    for gpu in devices() {
        let (ones, mut floats, mut bytes) = (gpu.upload(&[1.0; 100])?, gpu.zeros::<f32>(102)?, gpu.zeros::<u8>(10)?);
        gpu.lend((&mut floats, &mut bytes), |(mut floats, mut bytes)| {
            // SAFETY: both ranges are inside what is lent, and are given back within the loan.
            let (floats, bytes) = unsafe {
                (
                    gpu.foreign_mut(floats.slice_mut(1..).as_mut_ptr(), 100)?,
                    gpu.foreign_mut(bytes.slice_mut(1..).as_mut_ptr().cast::<[u8; 4]>(), 2)?,
                )
            };
            triad(&gpu.stream()?, &ones, &ones, 2.0, floats)?;
            gpu.fill(bytes, [7; 4])
        })??;
        assert_eq!(floats.to_vec()?, [&[0.0][..], &[3.0; 100], &[0.0]].concat());
        assert_eq!(bytes.to_vec()?, [0, 7, 7, 7, 7, 7, 7, 7, 7, 0]);
    }
    Ok(())
}

#[test]
fn null_and_misaligned_addresses_are_refused_unless_there_are_no_elements() -> Result<()> {
    for gpu in devices() {
        // SAFETY: none of these gives access to an element.
        unsafe {
            assert_refused(gpu.foreign(null::<f32>(), 1), "is 0x0, and must be a multiple of 4 other than 0");
            assert_refused(gpu.foreign_mut(without_provenance_mut::<f32>(0x102), 1), "is 0x102");
            assert_refused(gpu.foreign(null::<f32>(), usize::MAX), "overflows");
            assert!(gpu.foreign(null::<f32>(), 0)?.as_view().to_vec()?.is_empty());
        }
    }
    Ok(())
}

#[test]
fn only_a_gpu_has_streams_to_share() {
    let cpu = Device::cpu();
    assert_refused(cpu.as_raw(), "the cpu device has no CUDA streams");
    assert_refused(cpu.to_cudarc(), "the cpu device has no CUDA streams");
    // SAFETY: the default stream is never destroyed.
    assert_refused(unsafe { cpu.adopt_stream(null_mut()) }, "the cpu device has no CUDA streams");
}

#[test]
fn an_adopted_stream_runs_kernels_and_reports_their_failures() -> Result<()> {
    let Some(gpu) = gpu() else { return Ok(()) };
    let mut values = gpu.zeros(1 << 24)?;
    for raw in [null_mut(), gpu.as_raw()?] {
        // SAFETY: neither stream is ever destroyed.
        let adopted = unsafe { gpu.adopt_stream(raw)? };
        assert_eq!(adopted.as_raw()?, raw);
        triad(&adopted, values.slice(..1), values.slice(..2), 1.0, gpu.zeros(2)?)?;
        assert_refused(adopted.wait(), "kernel `triad` failed");
        (0..10).try_for_each(|_| increment(&adopted, &mut values))?;
        increment(&gpu, &mut values)?;
    }
    assert!(values.to_vec()?.iter().all(|&value| value == 22.0));
    Ok(())
}
