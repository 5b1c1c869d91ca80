//! Calls of kernels.

use gpu_runtime::prelude::*;
use gpu_runtime::{Error, Result};
use gpu_toolkit::devices;

use crate::kernels::triad;

#[test]
fn buffers_and_views_are_arguments() -> Result<()> {
    for gpu in devices() {
        let a = gpu.upload(&[1.0, 2.0, 3.0])?;
        let b = gpu.upload(&[4.0, 5.0, 6.0])?;
        let mut out = gpu.zeros(3)?;
        triad(&gpu, &a, &b, 0.5, &mut out)?;
        triad(&gpu, a.slice(1..), b.slice(1..), 2.0, out.slice_mut(..2))?;
        triad(&gpu, a.slice(3..), &b, 2.0, out.slice_mut(..0))?;
        assert_eq!(out.to_vec()?, [12.0, 15.0, 6.0], "on {gpu}");
    }
    Ok(())
}

#[test]
fn a_shape_by_hand_strides_over_all_the_work() -> Result<()> {
    let values: Vec<f32> = (0..3000u16).map(f32::from).collect();
    for gpu in devices() {
        let (a, mut out) = (gpu.upload(&values)?, gpu.zeros(values.len())?);
        triad(gpu.with_shape(Shape::grid(3)), &a, &a, 2.0, &mut out)?;
        assert!(out.to_vec()?.iter().zip(&values).all(|(out, value)| *out == 3.0 * value), "on {gpu}");
        let error = triad(gpu.with_shape(Shape::grid((2, 2))), &a, &a, 2.0, &mut out).unwrap_err();
        assert!(matches!(error, Error::BadLaunch { .. }), "{error}");
    }
    Ok(())
}

#[test]
fn a_failure_is_reported_once_and_the_next_launch_works() -> Result<()> {
    for gpu in devices() {
        let (a, mut out) = (gpu.upload(&[1.0; 600])?, gpu.zeros(600)?);
        for _ in 0..3 {
            triad(&gpu, &a, a.slice(..300), 1.0, &mut out)?;
            let Err(Error::KernelFailed { kernel, file, message, .. }) = gpu.wait() else { panic!("passed on {gpu}") };
            assert_eq!((kernel, file), ("triad", "tests/runtime/kernels.rs"));
            assert!(message.contains("out of bounds"), "{message}");
            triad(&gpu, &a, &a, 1.0, &mut out)?;
            assert_eq!(out.to_vec()?, [2.0; 600]);
        }
    }
    Ok(())
}

#[test]
fn a_buffer_of_another_device_is_refused() -> Result<()> {
    let (cpu, simulator) = (Device::cpu(), Device::simulator());
    let (here, there) = (cpu.upload(&[1.0])?, simulator.upload(&[1.0])?);
    let error = triad(&cpu, &here, &there, 1.0, &mut cpu.zeros(1)?).unwrap_err();
    assert_eq!(error.to_string(), "argument `b` of `triad` is on another device: simulator, not cpu");
    Ok(())
}

#[test]
fn a_huge_output_of_the_cpu_is_whole_at_any_offset_and_stride() -> Result<()> {
    #[kernel]
    fn number(first: u32, out: &mut [[u32; 3]]) {
        for i in grid(out.len()) {
            out[i] = [first, i as u32, !(i as u32)];
        }
    }
    // Past the size from which it bypasses the caches.
    const LEN: usize = (128 << 20) / 12 + 1001;
    let cpu = Device::cpu();
    let mut out = cpu.zeros(LEN + 5)?;
    for (first, start) in [(1, 4), (2, 1)] {
        cpu.fill(out.as_view_mut().cast::<u32>(), 0)?;
        number(&cpu, first, out.slice_mut(start..start + LEN))?;
        let expected =
            |at: usize| at.checked_sub(start).filter(|i| *i < LEN).map_or([0; 3], |i| [first, i as u32, !(i as u32)]);
        assert_eq!(out.to_vec()?.into_iter().enumerate().position(|(at, found)| found != expected(at)), None);
    }
    Ok(())
}
