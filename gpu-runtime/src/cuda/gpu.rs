//! One GPU and its primary context, which other CUDA libraries in the process share.

use std::sync::{Mutex, OnceLock};

use cudarc::driver::sys::{self, CUdevice, CUdevice_attribute, CUresult};

use super::lane::Lanes;
use super::pool::Pool;
use super::transfer::Staging;
use super::{Handle, driver};
use crate::{Error, Result};

/// After any of these, the driver refuses all work until the process ends.
const FATAL: [CUresult; 12] = [
    CUresult::CUDA_ERROR_ILLEGAL_ADDRESS,
    CUresult::CUDA_ERROR_LAUNCH_TIMEOUT,
    CUresult::CUDA_ERROR_ASSERT,
    CUresult::CUDA_ERROR_HARDWARE_STACK_ERROR,
    CUresult::CUDA_ERROR_ILLEGAL_INSTRUCTION,
    CUresult::CUDA_ERROR_MISALIGNED_ADDRESS,
    CUresult::CUDA_ERROR_INVALID_ADDRESS_SPACE,
    CUresult::CUDA_ERROR_INVALID_PC,
    CUresult::CUDA_ERROR_LAUNCH_FAILED,
    CUresult::CUDA_ERROR_ECC_UNCORRECTABLE,
    CUresult::CUDA_ERROR_MPS_CLIENT_TERMINATED,
    CUresult::CUDA_ERROR_EXTERNAL_DEVICE,
];

/// The same for `CUDA_ERROR_CONTAINED` and `CUDA_ERROR_TENSOR_MEMORY_LEAK`, which older bindings have no names for.
const NEWER_FATAL: [u32; 2] = [226, 721];

pub(crate) struct Gpu {
    pub name: String,
    /// The compute capability, such as 90.
    pub sm: u32,
    pub multiprocessors: u32,
    /// The most for a block.
    pub shared_bytes: u32,
    pub(super) context: Handle<sys::CUctx_st>,
    /// Locked before `pool`, and never while waiting for the GPU in the ordinary course.
    pub(super) lanes: Mutex<Lanes>,
    pub(super) pool: Mutex<Pool>,
    pub(super) staging: Staging,
    device: CUdevice,
    lost: OnceLock<Error>,
}

impl Gpu {
    pub fn open(ordinal: usize) -> Result<Self> {
        let device = driver::device(ordinal)?;
        let major = driver::attribute(device, CUdevice_attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?;
        let minor = driver::attribute(device, CUdevice_attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?;
        let (mut name, mut memory) = ([0u8; 256], 0);
        // SAFETY: the device exists, and each call gets room for what it writes.
        let context = unsafe {
            driver::check(
                "cuDeviceGetName",
                sys::cuDeviceGetName(name.as_mut_ptr().cast(), name.len() as i32, device),
            )?;
            driver::check("cuDeviceTotalMem", sys::cuDeviceTotalMem_v2(&raw mut memory, device))?;
            Handle::create(|out| driver::check("cuDevicePrimaryCtxRetain", sys::cuDevicePrimaryCtxRetain(out, device)))?
        };
        Ok(Self {
            name: driver::text_in(&name),
            sm: major * 10 + minor,
            multiprocessors: driver::attribute(device, CUdevice_attribute::CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)?,
            shared_bytes: driver::attribute(
                device,
                CUdevice_attribute::CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN,
            )?,
            context,
            lanes: Mutex::default(),
            pool: Mutex::new(Pool::new(memory)),
            staging: Staging::default(),
            device,
            lost: OnceLock::new(),
        })
    }

    pub fn attribute(&self, attribute: CUdevice_attribute) -> Result<u32> {
        driver::attribute(self.device, attribute)
    }

    /// Waits for the work of every stream.
    pub fn synchronize(&self) -> Result<()> {
        // SAFETY: it takes no arguments.
        unsafe { call!(self, cuCtxSynchronize()) }
    }

    /// Modules, graphs, streams and launches need device memory too, so any call may need what the pool holds.
    pub(super) fn call(&self, name: &'static str, call: &mut dyn FnMut() -> CUresult) -> Result<()> {
        self.bind()?;
        let mut result = call();
        if result == CUresult::CUDA_ERROR_OUT_OF_MEMORY && self.has_freed_memory() {
            self.release_freed_memory()?;
            result = call();
        }
        self.check(name, result)
    }

    pub(super) fn bind(&self) -> Result<()> {
        if let Some(error) = self.lost.get() {
            return Err(error.clone());
        }
        let mut current = std::ptr::null_mut();
        // SAFETY: the context is retained for good.
        unsafe {
            self.check("cuCtxGetCurrent", sys::cuCtxGetCurrent(&raw mut current))?;
            if current != self.context.0 {
                self.check("cuCtxSetCurrent", sys::cuCtxSetCurrent(self.context.0))?;
            }
        }
        Ok(())
    }

    pub(super) fn check(&self, call: &'static str, result: CUresult) -> Result<()> {
        driver::check(call, result).map_err(|error| match error {
            Error::Driver { code, message, .. } if FATAL.contains(&result) || NEWER_FATAL.contains(&code) => {
                self.lost.get_or_init(|| Error::DeviceLost { cause: message }).clone()
            }
            error => error,
        })
    }
}

/// Names the size in the driver's refusal of an allocation.
pub(super) fn or_out_of_memory(error: Error, bytes: usize) -> Error {
    match error {
        Error::Driver { code, .. } if code == CUresult::CUDA_ERROR_OUT_OF_MEMORY as u32 => Error::OutOfMemory { bytes },
        error => error,
    }
}
