//! An operation in the driver's terms, for a stream and for a graph.

use std::ffi::c_void;
use std::mem::MaybeUninit;
use std::ptr::{null_mut, without_provenance_mut};

use cudarc::driver::sys::{self, CUlaunchAttribute, CUlaunchAttributeID, CUmemorytype};

use super::{Gpu, Handle};
use crate::Result;
use crate::function::{Body, Function};
use crate::operation::{MAX_PARAMETER_BYTES, Operation, RawSlice};
use crate::shape::{Geometry, Rules};

/// Queues `operation`, whose `parameters` must hold addresses that stay valid until it is done.
pub(super) fn run(gpu: &Gpu, stream: Handle<sys::CUstream_st>, operation: &Operation, parameters: &[u8]) -> Result<()> {
    let stream = stream.0;
    match *operation {
        Operation::Launch(ref function, geometry) => with_kernel(function, geometry, parameters, |kernel| {
            let (mut attributes, count) = attributes(&function.rules);
            let config = sys::CUlaunchConfig {
                gridDimX: kernel.gridDimX,
                gridDimY: kernel.gridDimY,
                gridDimZ: kernel.gridDimZ,
                blockDimX: kernel.blockDimX,
                blockDimY: kernel.blockDimY,
                blockDimZ: kernel.blockDimZ,
                sharedMemBytes: kernel.sharedMemBytes,
                hStream: stream,
                attrs: attributes.as_mut_ptr(),
                numAttrs: count as u32,
            };
            // SAFETY: whoever launched the kernel vouched for its arguments. The driver copies them.
            unsafe { call!(gpu, cuLaunchKernelEx(&raw const config, kernel.func, kernel.kernelParams, kernel.extra)) }
        }),
        Operation::Fill { pattern, width } => {
            let RawSlice { address, len } = RawSlice::read(parameters, 0);
            // SAFETY: the slice is valid, and aligned to `width`.
            unsafe {
                match width {
                    1 => call!(gpu, cuMemsetD8Async(address, pattern as u8, len as usize, stream)),
                    2 => call!(gpu, cuMemsetD16Async(address, pattern as u16, len as usize, stream)),
                    _ => call!(gpu, cuMemsetD32Async(address, pattern, len as usize, stream)),
                }
            }
        }
        Operation::Copy => {
            let [from, to] = [0, 1].map(|index| RawSlice::read(parameters, index));
            // SAFETY: both slices are valid, and of one length.
            unsafe { call!(gpu, cuMemcpyDtoDAsync_v2(to.address, from.address, from.len as usize, stream)) }
        }
    }
}

pub(super) fn loaded(function: &Function) -> &super::Function {
    let Body::Cuda(loaded) = &function.body else { unreachable!("a function is launched where it was loaded") };
    loaded
}

/// Lends `then` a description of the launch, which points into this stack frame.
pub(super) fn with_kernel<R>(
    function: &Function,
    geometry: Geometry,
    parameters: &[u8],
    then: impl FnOnce(&sys::CUDA_KERNEL_NODE_PARAMS) -> R,
) -> R {
    let mut size = parameters.len();
    let mut extra: [*mut c_void; 5] = [
        without_provenance_mut(sys::CU_LAUNCH_PARAM_BUFFER_POINTER_AS_INT as usize),
        parameters.as_ptr().cast_mut().cast(),
        without_provenance_mut(sys::CU_LAUNCH_PARAM_BUFFER_SIZE_AS_INT as usize),
        (&raw mut size).cast(),
        without_provenance_mut(sys::CU_LAUNCH_PARAM_END_AS_INT as usize),
    ];
    let Geometry { grid, block, dynamic_shared_bytes } = geometry;
    let kernel = sys::CUDA_KERNEL_NODE_PARAMS {
        func: loaded(function).handle.0,
        gridDimX: grid[0],
        gridDimY: grid[1],
        gridDimZ: grid[2],
        blockDimX: block[0],
        blockDimY: block[1],
        blockDimZ: block[2],
        sharedMemBytes: dynamic_shared_bytes,
        kernelParams: null_mut(),
        extra: if parameters.is_empty() { null_mut() } else { extra.as_mut_ptr() },
        kern: null_mut(),
        ctx: null_mut(),
    };
    match &loaded(function).offsets[..] {
        [] => then(&kernel),
        offsets => one_by_one(kernel, offsets, parameters, then),
    }
}

/// Passes a pointer to each parameter, instead of their block. It is apart, so that only its callers pay for its stack.
#[inline(never)]
fn one_by_one<R>(
    kernel: sys::CUDA_KERNEL_NODE_PARAMS,
    offsets: &[usize],
    parameters: &[u8],
    then: impl FnOnce(&sys::CUDA_KERNEL_NODE_PARAMS) -> R,
) -> R {
    let mut pointers = [MaybeUninit::<*const u8>::uninit(); MAX_PARAMETER_BYTES];
    for (pointer, &offset) in pointers[..offsets.len()].iter_mut().zip(offsets) {
        pointer.write(parameters[offset..].as_ptr());
    }
    then(&sys::CUDA_KERNEL_NODE_PARAMS { kernelParams: pointers.as_mut_ptr().cast(), extra: null_mut(), ..kernel })
}

/// The attributes that `rules` call for, and how many there are.
pub(super) fn attributes(rules: &Rules) -> ([CUlaunchAttribute; 2], usize) {
    let attribute = |id, words: [u32; 3]| {
        let mut value = [0; 16];
        value[..3].copy_from_slice(&words);
        CUlaunchAttribute { id, pad: [0; 4], value: sys::CUlaunchAttributeValue { pad: bytemuck::cast(value) } }
    };
    let cooperative = attribute(CUlaunchAttributeID::CU_LAUNCH_ATTRIBUTE_COOPERATIVE, [1, 0, 0]);
    let cluster = attribute(CUlaunchAttributeID::CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION, [rules.cluster, 1, 1]);
    let count = usize::from(rules.cooperative) + usize::from(rules.cluster > 1);
    (if rules.cooperative { [cooperative, cluster] } else { [cluster, cooperative] }, count)
}

pub(super) fn fill(pattern: u32, width: usize, parameters: &[u8]) -> sys::CUDA_MEMSET_NODE_PARAMS {
    let RawSlice { address, len } = RawSlice::read(parameters, 0);
    let len = len as usize;
    sys::CUDA_MEMSET_NODE_PARAMS {
        dst: address,
        pitch: len * width,
        value: pattern,
        elementSize: width as u32,
        width: len,
        height: 1,
    }
}

pub(super) fn copy(parameters: &[u8]) -> sys::CUDA_MEMCPY3D {
    let [from, to] = [0, 1].map(|index| RawSlice::read(parameters, index));
    sys::CUDA_MEMCPY3D {
        srcXInBytes: 0,
        srcY: 0,
        srcZ: 0,
        srcLOD: 0,
        srcMemoryType: CUmemorytype::CU_MEMORYTYPE_DEVICE,
        srcHost: null_mut(),
        srcDevice: from.address,
        srcArray: null_mut(),
        reserved0: null_mut(),
        srcPitch: 0,
        srcHeight: 0,
        dstXInBytes: 0,
        dstY: 0,
        dstZ: 0,
        dstLOD: 0,
        dstMemoryType: CUmemorytype::CU_MEMORYTYPE_DEVICE,
        dstHost: null_mut(),
        dstDevice: to.address,
        dstArray: null_mut(),
        reserved1: null_mut(),
        dstPitch: 0,
        dstHeight: 0,
        WidthInBytes: from.len as usize,
        Height: 1,
        Depth: 1,
    }
}
