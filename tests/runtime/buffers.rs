//! Devices, buffers and views.

use gpu_runtime::prelude::*;
use gpu_runtime::{DeviceKind, Error, Result};
use gpu_toolkit::devices;

#[test]
fn data_comes_back_as_it_went() -> Result<()> {
    for device in devices() {
        // On both sides of a transfer's chunk, and of its use of threads.
        for len in [0, 1, 1000, (1 << 17) + 1, 5 << 19 | 3] {
            let values: Vec<u32> = (0..len).map(|i: u32| i.wrapping_mul(2_654_435_761)).collect();
            let buffer = device.upload(&values)?;
            assert!(buffer.to_vec()? == values, "{len} on {device}");
            let from = values.len() / 3;
            assert!(buffer.slice(from..).to_vec()? == values[from..], "{len} on {device}");
        }
    }
    Ok(())
}

#[test]
fn zeros_are_zeros_in_reused_memory() -> Result<()> {
    for device in devices() {
        drop(device.upload(&[7u8; 1001])?);
        assert_eq!(device.zeros::<u8>(1001)?.to_vec()?, [0; 1001]);
    }
    Ok(())
}

#[test]
fn fill_takes_elements_of_any_size() -> Result<()> {
    fn check<T: Pod + PartialEq + std::fmt::Debug>(device: &Device, value: T) -> Result<()> {
        let mut buffer = device.zeros::<T>(23)?;
        device.fill(buffer.slice_mut(1..22), value)?;
        let mut expected = vec![T::zeroed(); 23];
        expected[1..22].fill(value);
        assert_eq!(buffer.to_vec()?, expected, "on {device}");
        Ok(())
    }
    for device in devices() {
        check(&device, 9u8)?;
        check(&device, f16::from_f32(1.5))?;
        check(&device, -2.5f32)?;
        check(&device, 0.1f64)?;
        check(&device, -1i64)?;
        check(&device, [1u8, 2, 3])?;
        check(&device, [1u16, 2, 3])?;
    }
    Ok(())
}

#[test]
fn the_halves_of_a_buffer_are_separate() -> Result<()> {
    for device in devices() {
        let mut buffer = device.upload(&[1, 2, 3, 4, 5])?;
        let (front, mut back) = buffer.split_at_mut(2);
        device.copy(&front, back.slice_mut(1..))?;
        back.slice_mut(..1).copy_from_slice(&[9])?;
        assert_eq!(buffer.to_vec()?, [1, 2, 9, 1, 2]);
    }
    Ok(())
}

#[test]
#[should_panic(expected = "range end index 4 out of range for slice of length 3")]
fn slicing_past_the_end_panics_as_a_slice_does() {
    Device::cpu().zeros::<u8>(3).unwrap().slice(1..4);
}

#[test]
fn impossible_sizes_are_errors_and_the_device_goes_on() -> Result<()> {
    for device in devices() {
        let len = usize::MAX / 2;
        assert_eq!(device.zeros::<f32>(len).unwrap_err(), Error::SizeOverflow { len, element_bytes: 4 });
        assert_eq!(device.zeros::<u8>(1 << 60).unwrap_err(), Error::OutOfMemory { bytes: 1 << 60 });
        let mut three = device.upload(&[1, 2, 3])?;
        assert_eq!(three.copy_from_slice(&[1]), Err(Error::LengthMismatch { source: 1, destination: 3 }));
        assert_eq!(three.to_vec()?, [1, 2, 3]);
    }
    Ok(())
}

#[test]
fn a_missing_gpu_is_an_error_that_says_why() -> Result<()> {
    let count = Device::cuda_count()?;
    match Device::cuda(count).unwrap_err() {
        Error::NoDriver => assert_eq!(count, 0),
        error => assert_eq!(error, Error::NoSuchDevice { ordinal: count, count }),
    }
    Ok(())
}

#[test]
fn device_names_parse() {
    assert_eq!("cuda:3".parse(), Ok(DeviceKind::Cuda(3)));
    assert_eq!("simulator".parse(), Ok(DeviceKind::Simulator));
    let error = "cuda:-1".parse::<DeviceKind>().unwrap_err();
    assert_eq!(error.to_string(), "GPU_DEVICE is `cuda:-1`, and must be `cpu`, `simulator` or `cuda:N`");
}
