//! CUDA C to PTX, by whichever version of NVRTC is installed. cudarc looks only for the one that its bindings name.

use std::ffi::{CString, c_char, c_int, c_void};
use std::path::PathBuf;
use std::ptr::{null, null_mut};
use std::sync::OnceLock;

use libloading::Library;

use crate::{Error, Result};

const NAMES: &[&str] = if cfg!(windows) {
    &["nvrtc64_130_0.dll", "nvrtc64_120_0.dll"]
} else {
    &["libnvrtc.so", "libnvrtc.so.13", "libnvrtc.so.12"]
};

type Program = *mut c_void;
type Texts = *const *const c_char;
type Create = unsafe extern "C" fn(*mut Program, *const c_char, *const c_char, c_int, Texts, Texts) -> c_int;
type Compile = unsafe extern "C" fn(Program, c_int, Texts) -> c_int;
type GetSize = unsafe extern "C" fn(Program, *mut usize) -> c_int;
type GetText = unsafe extern "C" fn(Program, *mut u8) -> c_int;
type GetNumbers = unsafe extern "C" fn(*mut c_int) -> c_int;
type Destroy = unsafe extern "C" fn(*mut Program) -> c_int;

struct Nvrtc {
    create: Create,
    compile: Compile,
    log: (GetSize, GetText),
    ptx: (GetSize, GetText),
    destroy: Destroy,
    /// The compute capabilities that it compiles for.
    targets: Vec<c_int>,
    _library: Library,
}

/// Compiles for compute capability `sm`. A source that is to be `linked` may call functions that it only declares.
pub(crate) fn compile(source: &str, sm: u32, linked: bool) -> Result<String> {
    static NVRTC: OnceLock<Option<Nvrtc>> = OnceLock::new();
    let find = || {
        let folder = toolkit().join(if cfg!(windows) { "bin" } else { "lib64" });
        let in_toolkit = NAMES.iter().map(|name| folder.join(name));
        NAMES.iter().map(PathBuf::from).chain(in_toolkit).find_map(|path| Nvrtc::load(path).ok())
    };
    let nvrtc = NVRTC.get_or_init(find).as_ref().ok_or_else(|| {
        let (names, toolkit) = (NAMES.join(", "), toolkit());
        Error::unsupported(format!(
            "CUDA C needs NVRTC, from the CUDA toolkit, and none of {names} is in the library path or in {}",
            toolkit.display()
        ))
    })?;
    // PTX for an older chip runs on a chip that this NVRTC is too old to know.
    let sm = nvrtc.targets.iter().map(|&target| target as u32).filter(|&target| target <= sm).max().unwrap_or(sm);
    let source = CString::new(source).map_err(|_| Error::Compile { log: "the source holds a NUL byte".into() })?;
    let options = [
        format!("--gpu-architecture=compute_{sm}\0"),
        format!("--relocatable-device-code={linked}\0"),
        format!("--include-path={}\0", toolkit().join("include").display()),
    ];
    let options = options.each_ref().map(|option| option.as_ptr().cast());
    let mut program = null_mut();
    // SAFETY: all the texts are C strings that outlive the calls, and each output has the size that NVRTC gave.
    unsafe {
        let status = (nvrtc.create)(&raw mut program, source.as_ptr(), c"source.cu".as_ptr(), 0, null(), null());
        if status != 0 {
            return Err(Error::Compile { log: format!("nvrtcCreateProgram failed with status {status}") });
        }
        let text = |(get_size, get_text): (GetSize, GetText)| {
            let mut size = 1;
            get_size(program, &raw mut size);
            let mut bytes = vec![0; size];
            get_text(program, bytes.as_mut_ptr());
            String::from_utf8_lossy(&bytes).trim_end_matches('\0').to_owned()
        };
        let outcome = match (nvrtc.compile)(program, options.len() as c_int, options.as_ptr()) {
            0 => Ok(text(nvrtc.ptx)),
            _ => Err(Error::Compile { log: text(nvrtc.log) }),
        };
        (nvrtc.destroy)(&raw mut program);
        outcome
    }
}

/// The folder of the CUDA toolkit, if one is installed.
fn toolkit() -> PathBuf {
    ["CUDA_HOME", "CUDA_PATH"].into_iter().find_map(std::env::var_os).unwrap_or_else(|| "/usr/local/cuda".into()).into()
}

impl Nvrtc {
    fn load(path: PathBuf) -> Result<Self, libloading::Error> {
        // SAFETY: the types are those of nvrtc.h, and the library lives as long as the pointers.
        unsafe {
            let library = Library::new(path)?;
            let mut count = 0;
            library.get::<GetNumbers>("nvrtcGetNumSupportedArchs")?(&raw mut count);
            let mut targets = vec![0; count as usize];
            library.get::<GetNumbers>("nvrtcGetSupportedArchs")?(targets.as_mut_ptr());
            Ok(Self {
                create: *library.get("nvrtcCreateProgram")?,
                compile: *library.get("nvrtcCompileProgram")?,
                log: (*library.get("nvrtcGetProgramLogSize")?, *library.get("nvrtcGetProgramLog")?),
                ptx: (*library.get("nvrtcGetPTXSize")?, *library.get("nvrtcGetPTX")?),
                destroy: *library.get("nvrtcDestroyProgram")?,
                targets,
                _library: library,
            })
        }
    }
}
