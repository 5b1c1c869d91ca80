//! Finding the driver, and the calls that need no context.

use std::cmp::Reverse;
use std::ffi::{CStr, c_char};
use std::fs::File;
use std::io::BufReader;
use std::sync::OnceLock;

use cudarc::driver::sys::{self, CUdevice, CUdevice_attribute, CUresult};
use gpu_compiler::syntax::Needs;
use libloading::Library;

use crate::{Error, Result};

/// The oldest driver that works. cudarc panics on a missing function, so calls of newer ones test the version first.
const NEEDED_VERSION: (u32, u32) = (12, 0);

/// The number of GPUs, which is 0 without a driver.
pub(crate) fn count() -> Result<usize> {
    match initialize() {
        Err(Error::NoDriver) => Ok(0),
        other => other,
    }
}

/// The ordinals of all GPUs, by their multiprocessors times their clock rate. Those too old for kernels come last.
pub(crate) fn strongest_first() -> Result<Vec<usize>> {
    use CUdevice_attribute::*;
    let mut ranked = Vec::new();
    for ordinal in 0..count()? {
        let device = device(ordinal)?;
        let multiprocessors = attribute(device, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)?;
        let strength = u64::from(multiprocessors) * u64::from(attribute(device, CU_DEVICE_ATTRIBUTE_CLOCK_RATE)?);
        let is_too_old = attribute(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)? < Needs::LEAST.sm / 10;
        ranked.push((is_too_old, Reverse(strength), ordinal));
    }
    ranked.sort();
    Ok(ranked.into_iter().map(|(.., ordinal)| ordinal).collect())
}

/// The CUDA version that the driver supports.
pub(crate) fn version() -> Result<(u32, u32)> {
    library()?;
    let mut version = 0;
    // SAFETY: the library is there, and this call needs no initialization.
    check("cuDriverGetVersion", unsafe { sys::cuDriverGetVersion(&raw mut version) })?;
    Ok((version as u32 / 1000, version as u32 % 1000 / 10))
}

pub(super) fn device(ordinal: usize) -> Result<CUdevice> {
    let count = initialize()?;
    if ordinal >= count {
        return Err(Error::NoSuchDevice { ordinal, count });
    }
    let mut device = 0;
    // SAFETY: the driver is initialized.
    check("cuDeviceGet", unsafe { sys::cuDeviceGet(&raw mut device, ordinal as i32) })?;
    Ok(device)
}

pub(super) fn attribute(device: CUdevice, attribute: CUdevice_attribute) -> Result<u32> {
    let mut value = 0;
    // SAFETY: `device` came from the initialized driver.
    check("cuDeviceGetAttribute", unsafe { sys::cuDeviceGetAttribute(&raw mut value, attribute, device) })?;
    Ok(value as u32)
}

pub(super) fn check(call: &'static str, result: CUresult) -> Result<()> {
    if result == CUresult::CUDA_SUCCESS {
        return Ok(());
    }
    let text = |get: unsafe fn(CUresult, *mut *const c_char) -> CUresult| {
        let mut text = std::ptr::null();
        // SAFETY: the driver gives a static C string, or leaves null for a code that it doesn't know.
        unsafe {
            _ = get(result, &raw mut text);
            if text.is_null() { "unknown".into() } else { CStr::from_ptr(text).to_string_lossy() }
        }
    };
    let message = format!("{} ({})", text(sys::cuGetErrorName), text(sys::cuGetErrorString));
    Err(Error::Driver { call, code: result as u32, message })
}

/// The text in a buffer that the driver wrote a C string to.
pub(super) fn text_in(buffer: &[u8]) -> String {
    String::from_utf8_lossy(CStr::from_bytes_until_nul(buffer).map_or(buffer, CStr::to_bytes)).into_owned()
}

/// For what cudarc can't do without a panic, or in every version of its bindings: finding out what is there.
pub(super) fn library() -> Result<&'static Library> {
    static LIBRARY: OnceLock<Option<Library>> = OnceLock::new();
    let name = if cfg!(windows) { "nvcuda.dll" } else { "libcuda.so.1" };
    // SAFETY: loading the driver's library runs only its own initializers.
    LIBRARY.get_or_init(|| unsafe { Library::new(name) }.ok()).as_ref().ok_or(Error::NoDriver)
}

/// Loads the driver's PTX compiler from disk while the driver starts. On a machine that has not used it yet,
/// faulting its pages in one by one would add 60 ms to the first launch.
fn prefetch_compiler() {
    let read = || {
        let maps = std::fs::read_to_string("/proc/self/maps").ok()?;
        let driver =
            maps.lines().filter_map(|line| line.get(line.find('/')?..)).find(|path| path.contains("/libcuda.so"))?;
        let path = driver.replace("/libcuda.so", "/libnvidia-ptxjitcompiler.so");
        // SAFETY: this is the library that the driver is about to load itself.
        std::mem::forget(unsafe { Library::new(&path) }.ok()?);
        std::io::copy(&mut BufReader::with_capacity(1 << 20, File::open(path).ok()?), &mut std::io::sink()).ok()
    };
    if cfg!(target_os = "linux") {
        _ = std::thread::Builder::new().name("jit-prefetch".into()).spawn(read);
    }
}

/// Starts the driver once, and counts its GPUs.
fn initialize() -> Result<usize> {
    static COUNT: OnceLock<Result<usize>> = OnceLock::new();
    let start = || {
        let found = version()?;
        if found < NEEDED_VERSION {
            return Err(Error::OldDriver { found, needed: NEEDED_VERSION });
        }
        prefetch_compiler();
        // SAFETY: the library is there.
        match unsafe { sys::cuInit(0) } {
            CUresult::CUDA_ERROR_NO_DEVICE => return Ok(0),
            result => check("cuInit", result)?,
        }
        let mut count = 0;
        // SAFETY: the driver is initialized.
        check("cuDeviceGetCount", unsafe { sys::cuDeviceGetCount(&raw mut count) })?;
        Ok(count as usize)
    };
    COUNT.get_or_init(start).clone()
}
