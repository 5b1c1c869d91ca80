//! DLPack tensors, in and out, without copies.

use std::any::type_name;
use std::ptr::{null_mut, with_exposed_provenance_mut};

use dlpark::ffi::{DLDataType, DLDevice, DLDeviceType};
use dlpark::metadata::Dynamic;
use dlpark::versioned::Dlpack;
use dlpark::{DlpackFlags, Managed, ManagedTensorBase, TensorRef};

use super::{Foreign, ForeignMut};
use crate::context::Context;
use crate::{AsView, Buffer, DeviceKind, Error, Pod, Result, Stream, bf16, f16};

const IMPORT: &str = "import_dlpack";
const EXPORT: &str = "into_dlpack";

/// An element type that DLPack has a name for.
///
/// # Safety
/// `DTYPE` must have the size of `Self`.
pub unsafe trait DlpackType: Pod {
    /// That name.
    const DTYPE: DLDataType;
}

// dlpark's own trait has the half types only with a feature that would force `half` 2.7 on users.
macro_rules! types {
    ($($element:ty: $name:ident),*) => {$(
        // SAFETY: each is named after its type.
        unsafe impl DlpackType for $element {
            const DTYPE: DLDataType = DLDataType::$name;
        }
    )*};
}

types!(i8: I8, i16: I16, i32: I32, i64: I64, u8: U8, u16: U16, u32: U32, u64: U64);
types!(f16: F16, bf16: BF16, f32: F32, f64: F64);

/// What an exported tensor keeps.
struct Exported<T> {
    context: &'static Context,
    _buffer: Buffer<T>,
}

impl Stream {
    /// The elements of `tensor` in row-major order, and its shape. Dropping them waits for the work that uses them, and
    /// then releases the tensor.
    ///
    /// It refuses a tensor of another type or device, and one whose elements do not lie in that order without gaps.
    ///
    /// # Safety
    /// The tensor must describe its memory truly. That must hold its values once this stream's work so far is done,
    /// and nothing may change it while the result lives.
    pub unsafe fn import_dlpack<T: DlpackType>(
        &self,
        tensor: Managed<impl ManagedTensorBase + 'static>,
    ) -> Result<(Foreign<T>, Vec<usize>)> {
        let refuse = |reason| Error::bad_argument(IMPORT, "tensor", reason);
        let described = tensor.validate().map_err(|error| refuse(format!("is malformed: {error}")))?;
        check::<T>(&described, self.context().kind).map_err(refuse)?;
        let shape = described.shape().iter().map(|&extent| extent as usize).collect();
        let address = described.data_ptr().wrapping_byte_add(described.byte_offset() as usize);
        // SAFETY: the caller's promise, and the loan keeps the tensor until its work is done.
        let mut elements = unsafe { self.foreign(address.cast::<T>(), described.num_elements())? };
        elements.loan.owner = Some(Box::new(tensor));
        Ok((elements, shape))
    }

    /// As [`import_dlpack`](Self::import_dlpack), to write too. It refuses a tensor that is marked read-only.
    ///
    /// # Safety
    /// As for `import_dlpack`, and nothing else may read the memory while the result lives.
    pub unsafe fn import_dlpack_mut<T: DlpackType>(
        &self,
        tensor: Managed<impl ManagedTensorBase + 'static>,
    ) -> Result<(ForeignMut<T>, Vec<usize>)> {
        if tensor.flags().contains(DlpackFlags::READ_ONLY) {
            return Err(Error::bad_argument("import_dlpack_mut", "tensor", "is read-only"));
        }
        // SAFETY: the caller's promise.
        unsafe { self.import_dlpack(tensor) }.map(|(elements, shape)| (ForeignMut(elements), shape))
    }
}

impl<T: DlpackType + Send> Buffer<T> {
    /// Waits for the work that uses the elements, and gives them away as a row-major tensor of that shape.
    ///
    /// DLPack does not tell when the consumer's work is done, so releasing the tensor waits for the whole GPU.
    pub fn into_dlpack(mut self, shape: &[usize]) -> Result<Dlpack> {
        let len = self.len();
        let bad_shape = || Error::bad_shape(EXPORT, shape, len);
        if shape.iter().try_fold(1usize, |len, &extent| len.checked_mul(extent)) != Some(len) {
            return Err(bad_shape());
        }
        let prepared = Dynamic::compact(shape).prepare().map_err(|_| bad_shape())?;
        let stream = self.as_view().last_writer(EXPORT)?;
        let address = stream.lend((&mut self,), |(mut lent,)| lent.as_mut_ptr().expose_provenance())?;
        stream.wait()?;
        let context = stream.context();
        let mut tensor = prepared.initialize(Box::new(Exported { context, _buffer: self }));
        tensor.set_data(if len == 0 { null_mut() } else { with_exposed_provenance_mut(address) });
        tensor.set_dtype(T::DTYPE).set_device(device(context.kind));
        // SAFETY: the tensor owns the buffer, which has this type and as many elements as its shape.
        Ok(unsafe { tensor.finish() })
    }
}

impl<T> Drop for Exported<T> {
    fn drop(&mut self) {
        // The pool must not hand the memory out while the consumer's work is running.
        if let Some(gpu) = &self.context.gpu {
            _ = gpu.synchronize();
        }
    }
}

fn device(kind: DeviceKind) -> DLDevice {
    if let DeviceKind::Cuda(ordinal) = kind { DLDevice::cuda(ordinal as i32) } else { DLDevice::CPU }
}

fn check<T: DlpackType>(tensor: &TensorRef<'_>, kind: DeviceKind) -> Result<(), String> {
    let DLDataType { code, bits, lanes } = tensor.dtype();
    if !tensor.dtype().matches(T::DTYPE) {
        let (code, wanted) = (code.0, type_name::<T>());
        return Err(format!(
            "has elements of type code {code}, {bits} bits and {lanes} lanes, which are not `{wanted}`"
        ));
    }
    if <(u32, i32)>::from(tensor.device()) != device(kind).into() {
        return Err(match tensor.device() {
            DLDevice { device_type: DLDeviceType::CPU, .. } => format!("is in host memory, not on {kind}"),
            DLDevice { device_type: DLDeviceType::CUDA, device_id } => format!("is on cuda:{device_id}, not {kind}"),
            DLDevice { device_type, .. } => format!("is on a device of type {}, not on {kind}", device_type.0),
        });
    }
    match tensor.strides() {
        Some(strides) if tensor.num_elements() > 0 && !is_row_major(tensor.shape(), strides) => Err(format!(
            "has the strides {strides:?} for the shape {:?}: make it contiguous and row-major first",
            tensor.shape()
        )),
        _ => Ok(()),
    }
}

/// Producers put any stride on an axis of one element.
fn is_row_major(shape: &[i64], strides: &[i64]) -> bool {
    let mut axes = shape.iter().zip(strides).rev().filter(|&(&extent, _)| extent != 1);
    axes.try_fold(1, |wanted, (&extent, &stride)| extent.checked_mul(stride).filter(|_| stride == wanted)).is_some()
}
