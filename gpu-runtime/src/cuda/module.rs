//! Compiling, linking and loading device code with the driver's JIT.

use std::borrow::Cow;
use std::ffi::{CString, c_void};
use std::hash::{BuildHasher, RandomState};
use std::ptr::{null_mut, without_provenance_mut};
use std::sync::Arc;

use cudarc::driver::sys::{self, CUfunction_attribute, CUjit_option, CUjitInputType};

use super::replay::Replays;
use super::{Gpu, Handle, driver};
use crate::shape::{Capacity, Rules};
use crate::source::{Image, JitOptions};
use crate::{Error, Result};

const LOG_BYTES: usize = 64 << 10;

/// The first driver that describes a kernel's parameters.
const PARAMETERS_SINCE: (u32, u32) = (12, 4);

/// Larger clusters are not portable, and the driver wants to be told.
const MAX_PORTABLE_CLUSTER: u32 = 8;

pub(crate) struct Module {
    gpu: &'static Gpu,
    handle: Handle<sys::CUmod_st>,
    pub log: String,
}

pub(crate) struct Function {
    pub(super) handle: Handle<sys::CUfunc_st>,
    pub(super) replays: Replays,
    /// Of a cooperative kernel's parameters, which a graph takes only one by one. A driver before 12.4 does not tell them.
    pub(super) offsets: Vec<usize>,
    /// Last, so that the graphs go before it.
    module: Arc<Module>,
}

/// The JIT's options as it takes them, and the logs that they point to.
struct Jit {
    keys: Vec<CUjit_option>,
    values: Vec<*mut c_void>,
    logs: [Vec<u8>; 2],
    /// Goes after each PTX text.
    ending: String,
}

impl Module {
    pub fn compile(gpu: &'static Gpu, images: &[Image<'_>], options: JitOptions) -> Result<Self> {
        let mut jit = Jit::new(options);
        let loaded = match images {
            [image] => jit.load(gpu, jit.terminated(image).1.as_ptr().cast()),
            images => jit.link(gpu, images),
        };
        let log = jit.logs.map(|log| driver::text_in(&log)).join("\n").trim().to_owned();
        match loaded {
            Ok(handle) => Ok(Self { gpu, handle, log }),
            Err(Error::Driver { message, .. }) => {
                Err(Error::Compile { log: format!("{log}\n{message}").trim().into() })
            }
            Err(error) => Err(error),
        }
    }

    pub fn function(self: &Arc<Self>, entry: &str, rules: &Rules) -> Result<(Function, Capacity)> {
        use CUfunction_attribute::*;
        let gpu = self.gpu;
        let missing = || Error::no_entry(entry);
        let name = CString::new(entry).map_err(|_| missing())?;
        // SAFETY: the module is loaded, and the name is a C string.
        let handle =
            Handle::create(|out| unsafe { call!(gpu, cuModuleGetFunction(out, self.handle.0, name.as_ptr())) })
                .map_err(|error| match error {
                    Error::Driver { code, .. } if code == sys::CUresult::CUDA_ERROR_NOT_FOUND as u32 => missing(),
                    error => error,
                })?;
        let shared_bytes = gpu.shared_bytes;
        let (function, mut static_bytes, mut blocks) = (handle.0, 0, 0);
        // SAFETY: the function is loaded, and each query writes one integer.
        unsafe {
            call!(gpu, cuFuncGetAttribute(&raw mut static_bytes, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, function))?;
            // A permission only: each launch gets what it asks for.
            let dynamic_bytes = shared_bytes as i32 - static_bytes;
            call!(gpu, cuFuncSetAttribute(function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, dynamic_bytes))?;
            if rules.cluster > MAX_PORTABLE_CLUSTER {
                call!(gpu, cuFuncSetAttribute(function, CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED, 1))?;
            }
            if rules.cooperative {
                let (threads, bytes) =
                    (rules.block.iter().product::<u32>() as i32, rules.dynamic_shared_bytes as usize);
                call!(gpu, cuOccupancyMaxActiveBlocksPerMultiprocessor(&raw mut blocks, function, threads, bytes))?;
            }
        }
        let capacity = Capacity { shared_bytes, resident_blocks: blocks as u32 * gpu.multiprocessors };
        let mut function = Function { handle, replays: Replays::default(), offsets: Vec::new(), module: self.clone() };
        if rules.cooperative && driver::version()? >= PARAMETERS_SINCE {
            function.offsets =
                function.parameters(rules.most_parameters)?.into_iter().map(|(offset, _)| offset).collect();
        }
        Ok((function, capacity))
    }
}

impl Function {
    /// The offset and size of each parameter, of which there are at `most` so many.
    pub fn parameters(&self, most: usize) -> Result<Vec<(usize, usize)>> {
        type GetInfo = unsafe extern "C" fn(sys::CUfunction, usize, *mut usize, *mut usize) -> sys::CUresult;
        // SAFETY: that is its type in cuda.h.
        let Ok(get_info) = (unsafe { driver::library()?.get::<GetInfo>("cuFuncGetParamInfo") }) else {
            return Err(Error::OldDriver { found: driver::version()?, needed: PARAMETERS_SINCE });
        };
        self.module.gpu.bind()?;
        let parameter = |index| {
            let (mut offset, mut size) = (0, 0);
            // SAFETY: the function is loaded. The driver refuses an index past the last.
            let result = unsafe { get_info(self.handle.0, index, &raw mut offset, &raw mut size) };
            // Any other error, such as an earlier launch's, must not pass for the end of a shorter list.
            (result != sys::CUresult::CUDA_ERROR_INVALID_VALUE)
                .then(|| self.module.gpu.check("cuFuncGetParamInfo", result).map(|()| (offset, size)))
        };
        (0..most).map_while(parameter).collect()
    }
}

impl Drop for Module {
    fn drop(&mut self) {
        // SAFETY: nothing can launch its kernels any more, and those that were launched are done.
        _ = self.gpu.synchronize().and_then(|()| unsafe { call!(self.gpu, cuModuleUnload(self.handle.0)) });
    }
}

impl Jit {
    fn new(options: JitOptions) -> Self {
        use CUjit_option::*;
        let mut logs = [vec![0; LOG_BYTES], vec![0; LOG_BYTES]];
        let numbers = [
            (CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES, Some(LOG_BYTES as u32)),
            (CU_JIT_INFO_LOG_BUFFER_SIZE_BYTES, Some(LOG_BYTES as u32)),
            (CU_JIT_MAX_REGISTERS, options.max_registers),
            (CU_JIT_THREADS_PER_BLOCK, options.threads_per_block),
            (CU_JIT_OPTIMIZATION_LEVEL, options.optimization_level),
            (CU_JIT_GENERATE_DEBUG_INFO, options.debug.then_some(1)),
            (CU_JIT_LOG_VERBOSE, options.verbose.then_some(1)),
        ];
        let numbers =
            numbers.into_iter().filter_map(|(key, value)| Some((key, without_provenance_mut(value? as usize))));
        let buffers = [CU_JIT_ERROR_LOG_BUFFER, CU_JIT_INFO_LOG_BUFFER].into_iter().zip(&mut logs);
        let (keys, values) = numbers.chain(buffers.map(|(key, log)| (key, log.as_mut_ptr().cast::<c_void>()))).unzip();
        // What comes from the driver's cache has no log, so a request for one makes the text unlike any before it.
        let salt = options.verbose.then(|| format!("\n// {:x}\n", RandomState::new().hash_one(())));
        Self { keys, values, logs, ending: salt.unwrap_or_default() + "\0" }
    }

    fn load(&mut self, gpu: &Gpu, image: *const c_void) -> Result<Handle<sys::CUmod_st>> {
        let (count, keys, values) = (self.keys.len() as u32, self.keys.as_mut_ptr(), self.values.as_mut_ptr());
        // SAFETY: the image is terminated PTX or a whole cubin, and the logs have the sizes given.
        Handle::create(|out| unsafe { call!(gpu, cuModuleLoadDataEx(out, image, count, keys, values)) })
    }

    fn link(&mut self, gpu: &Gpu, images: &[Image<'_>]) -> Result<Handle<sys::CUmod_st>> {
        let (count, keys, values) = (self.keys.len() as u32, self.keys.as_mut_ptr(), self.values.as_mut_ptr());
        // SAFETY: the options outlive the linker, as it requires, and the cubin is loaded before the linker frees it.
        unsafe {
            let linker = Handle::create(|out| call!(gpu, cuLinkCreate_v2(count, keys, values, out)))?.0;
            let link = || {
                for (index, image) in images.iter().enumerate() {
                    let (kind, bytes) = self.terminated(image);
                    let (data, name) = (bytes.as_ptr().cast_mut().cast(), format!("source {index}\0"));
                    let name = name.as_ptr().cast();
                    call!(gpu, cuLinkAddData_v2(linker, kind, data, bytes.len(), name, 0, null_mut(), null_mut()))?;
                }
                let (mut cubin, mut size) = (null_mut(), 0);
                call!(gpu, cuLinkComplete(linker, &raw mut cubin, &raw mut size))?;
                Handle::create(|out| call!(gpu, cuModuleLoadData(out, cubin)))
            };
            let module = link();
            _ = call!(gpu, cuLinkDestroy(linker));
            module
        }
    }

    /// The bytes that the driver takes. It refuses PTX that is not ASCII, even in comments.
    fn terminated<'a>(&self, image: &'a Image<'_>) -> (CUjitInputType, Cow<'a, [u8]>) {
        match image {
            Image::Cubin(bytes) => (CUjitInputType::CU_JIT_INPUT_CUBIN, Cow::Borrowed(bytes)),
            Image::Ptx(text) => {
                let ascii = text.bytes().map(|byte| if (1..128).contains(&byte) { byte } else { b'?' });
                (CUjitInputType::CU_JIT_INPUT_PTX, ascii.chain(self.ending.bytes()).collect())
            }
        }
    }
}
