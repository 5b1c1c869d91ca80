//! DLPack tensors.

use std::sync::Arc;

use dlpark::DlpackFlags;
use dlpark::allocation::dynamic::Initialized;
use dlpark::ffi::{DLDataType, DLDevice, DLManagedTensor, DLManagedTensorVersioned};
use dlpark::metadata::Dynamic;
use dlpark::versioned::Dlpack;
use gpu_runtime::Result;
use gpu_runtime::prelude::*;
use gpu_toolkit::{devices, gpu};

use crate::{assert_refused, increment};

type Draft = Initialized<DLManagedTensorVersioned>;

static FLOATS: [f32; 8] = [0.0, 1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0];

/// A tensor over `FLOATS`, after `edit`.
fn tensor(shape: &[i64], strides: &[i64], edit: impl FnOnce(&mut Draft) -> &mut Draft) -> Dlpack {
    let mut draft = Dynamic::new(shape, strides).initialize(Box::new(())).unwrap();
    draft.set_data(FLOATS.as_ptr().cast_mut().cast()).set_dtype(DLDataType::F32).set_device(DLDevice::CPU);
    edit(draft.set_flags(DlpackFlags::READ_ONLY).unwrap());
    // SAFETY: each tensor that these tests make is inside `FLOATS`.
    unsafe { draft.finish() }
}

fn read(tensor: Dlpack) -> Result<Vec<f32>> {
    // SAFETY: nothing changes `FLOATS`.
    unsafe { Device::cpu().import_dlpack(tensor)?.0.as_view().to_vec() }
}

#[test]
fn a_buffer_goes_out_and_comes_back_without_a_copy() -> Result<()> {
    for gpu in devices() {
        let mut buffer = gpu.upload(&FLOATS[..6])?;
        increment(&gpu, &mut buffer)?;
        let address = gpu.lend((&buffer,), |(lent,)| lent.as_ptr())?;
        let tensor = buffer.into_dlpack(&[2, 3])?;
        let described = tensor.validate_export().unwrap();
        assert_eq!((described.data_ptr().cast(), described.strides()), (address, Some(&[3, 1][..])));
        // SAFETY: nothing else has the tensor.
        let (mut elements, shape) = unsafe { gpu.import_dlpack_mut::<f32>(tensor)? };
        increment(&gpu, &mut elements)?;
        assert_eq!((elements.as_view().to_vec()?, shape), (FLOATS[2..].to_vec(), vec![2, 3]));
    }
    Ok(())
}

#[test]
fn scalars_empty_tensors_and_halves_make_the_trip() -> Result<()> {
    for gpu in devices() {
        for (values, shape) in [(&[bf16::ONE][..], &[][..]), (&[], &[3, 0])] {
            // SAFETY: nothing else has the tensor.
            let (elements, found) = unsafe { gpu.import_dlpack::<bf16>(gpu.upload(values)?.into_dlpack(shape)?)? };
            assert_eq!((&elements.as_view().to_vec()?[..], &found[..]), (values, shape));
        }
        assert_refused(gpu.zeros::<u8>(6)?.into_dlpack(&[4, 2]), "is [4, 2], which is no shape of 6 elements");
        // SAFETY: as above.
        assert_refused(unsafe { gpu.import_dlpack::<f16>(gpu.zeros::<bf16>(1)?.into_dlpack(&[1])?) }, "f16`");
    }
    Ok(())
}

#[test]
fn a_legacy_tensor_is_released_with_its_elements_or_its_refusal() -> Result<()> {
    let values = Arc::new([1u32, 2]);
    let tensor = || {
        let mut draft = Dynamic::compact(&[2usize][..]).initialize_as::<DLManagedTensor>(values.clone()).unwrap();
        draft.set_data(values.as_ptr().cast_mut().cast()).set_dtype(DLDataType::U32).set_device(DLDevice::CPU);
        // SAFETY: it keeps the values.
        unsafe { draft.finish() }
    };
    // SAFETY: nothing changes them.
    let (kept, refused) = unsafe {
        (Device::simulator().import_dlpack::<u32>(tensor())?.0, Device::cpu().import_dlpack::<i32>(tensor()))
    };
    assert_refused(refused, "type code 1, 32 bits and 1 lanes, which are not `i32`");
    assert_eq!((kept.as_view().to_vec()?, Arc::strong_count(&values)), (vec![1, 2], 2));
    drop(kept);
    assert_eq!(Arc::strong_count(&values), 1);
    Ok(())
}

#[test]
fn offsets_and_the_strides_of_single_axes_are_understood() -> Result<()> {
    assert_eq!(read(tensor(&[2, 1, 2], &[2, 99, 1], |draft| draft.set_byte_offset(12)))?, FLOATS[3..7]);
    Ok(())
}

#[test]
fn tensors_that_would_be_misread_are_refused() -> Result<()> {
    for (shape, strides) in [([2, 3], [1, 2]), ([2, 2], [4, 1]), ([1, 3], [1, 2]), ([2, 2], [0, 1]), ([2, 1], [-1, 1])]
    {
        let strided = tensor(&shape, &strides, |draft| draft.set_byte_offset(4));
        assert_refused(read(strided), &format!("has the strides {strides:?} for the shape {shape:?}"));
    }
    let pairs = DLDataType { lanes: 2, ..DLDataType::F32 };
    assert_refused(read(tensor(&[2], &[1], |draft| draft.set_dtype(pairs))), "2 lanes, which are not `f32`");
    assert_refused(read(tensor(&[2], &[1], |draft| draft.set_byte_offset(2))), "must be a multiple of 4");
    assert_refused(read(tensor(&[2], &[1], |draft| draft.set_device(DLDevice::cuda(1)))), "is on cuda:1, not cpu");
    // SAFETY: nothing changes `FLOATS`, since this is refused.
    assert_refused(unsafe { Device::cpu().import_dlpack_mut::<f32>(tensor(&[2], &[1], |draft| draft)) }, "read-only");
    if let Some(gpu) = gpu() {
        // SAFETY: nothing changes `FLOATS`.
        assert_refused(unsafe { gpu.import_dlpack::<f32>(tensor(&[2], &[1], |draft| draft)) }, "is in host memory");
    }
    Ok(())
}
