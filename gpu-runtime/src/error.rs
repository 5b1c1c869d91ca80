//! Everything that can go wrong, as one type.

use std::fmt;
use std::path::PathBuf;

/// The result of anything that a device does.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why an operation was refused, or why queued work failed.
#[derive(Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Error {
    /// The NVIDIA driver's library is not installed.
    NoDriver,
    /// The NVIDIA driver is too old. Versions are CUDA's, as major and minor.
    OldDriver {
        /// What the driver supports.
        found: (u32, u32),
        /// The least that works.
        needed: (u32, u32),
    },
    /// There is no GPU with that number.
    NoSuchDevice {
        /// The number asked for.
        ordinal: usize,
        /// How many GPUs there are.
        count: usize,
    },
    /// A setting has a value that means nothing.
    BadSetting {
        /// The setting.
        name: &'static str,
        /// Its value.
        value: String,
        /// The values that it can have.
        expected: &'static str,
    },
    /// The device has no room for an allocation.
    OutOfMemory {
        /// The size asked for.
        bytes: usize,
    },
    /// A buffer's size in bytes does not fit in an `isize`.
    SizeOverflow {
        /// The number of elements.
        len: usize,
        /// The size of each.
        element_bytes: usize,
    },
    /// The two sides of a copy differ in length.
    LengthMismatch {
        /// The elements in the source.
        source: usize,
        /// The elements in the destination.
        destination: usize,
    },
    /// An argument can't be used here: it is on another device, say, or does not fit its pin.
    BadArgument {
        /// The kernel, graph or operation that was called.
        callee: String,
        /// The parameter's name.
        parameter: String,
        /// What is wrong with it.
        reason: String,
    },
    /// A kernel can't be launched in the way that was asked.
    BadLaunch {
        /// The kernel's name.
        kernel: String,
        /// What stands in the way.
        reason: String,
    },
    /// A kernel failed an index, an assertion or a division. Its outputs are unspecified; the device stays usable.
    KernelFailed {
        /// The kernel's name.
        kernel: &'static str,
        /// The source file of what failed.
        file: &'static str,
        /// The line in that file.
        line: u32,
        /// What failed.
        message: String,
    },
    /// A host function of a graph returned an error, or panicked.
    HostFailed {
        /// The text of that.
        message: String,
    },
    /// A call into another library returned an error, or panicked.
    ExternalFailed {
        /// The name that the call was given.
        name: String,
        /// The text of that.
        message: String,
    },
    /// Something went wrong in one node of a graph.
    InNode {
        /// The graph's name and the node's path, joined by `/`.
        path: String,
        /// What went wrong.
        error: Box<Error>,
    },
    /// The simulator found a race, a bad access or a deadlock, or met an instruction that it lacks.
    Simulator {
        /// The kernel's name.
        kernel: String,
        /// What it found, and where.
        fault: Box<gpu_sim::Error>,
    },
    /// A file could not be read.
    File {
        /// The file.
        path: PathBuf,
        /// What the operating system said.
        reason: String,
    },
    /// PTX or CUDA C did not compile or link.
    Compile {
        /// The compiler's messages.
        log: String,
    },
    /// The device or the installed software can't do what was asked.
    Unsupported {
        /// What is missing.
        reason: String,
    },
    /// A call of the NVIDIA driver failed.
    Driver {
        /// The driver's function.
        call: &'static str,
        /// Its `CUresult`.
        code: u32,
        /// The driver's name and description for the code.
        message: String,
    },
    /// A fault, such as an illegal address, has ended this process's use of the GPU.
    DeviceLost {
        /// The first error that the driver reported.
        cause: String,
    },
}

impl Error {
    pub(crate) fn bad_argument(callee: &str, parameter: &str, reason: impl Into<String>) -> Self {
        Self::BadArgument { callee: callee.into(), parameter: parameter.into(), reason: reason.into() }
    }

    /// Names the parameter at `index`, or gives that number if it has no name.
    pub(crate) fn bad_argument_at(callee: &str, parameters: &[&str], index: usize, reason: impl Into<String>) -> Self {
        let parameter = parameters.get(index).map_or_else(|| index.to_string(), |&name| name.into());
        Self::bad_argument(callee, &parameter, reason)
    }

    /// Says which node it comes from, unless a node inside that one has.
    pub(crate) fn in_node(self, graph: &str, node: &str) -> Self {
        match self {
            Self::InNode { .. } => self,
            error => Self::InNode { path: format!("{graph}/{node}"), error: Box::new(error) },
        }
    }

    #[cfg(any(feature = "dlpack", feature = "ndarray"))]
    pub(crate) fn bad_shape(callee: &str, shape: &[usize], len: usize) -> Self {
        Self::bad_argument(callee, "shape", format!("is {shape:?}, which is no shape of {len} elements"))
    }

    pub(crate) fn bad_launch(kernel: &str, reason: impl Into<String>) -> Self {
        Self::BadLaunch { kernel: kernel.into(), reason: reason.into() }
    }

    pub(crate) fn no_entry(name: &str) -> Self {
        Self::bad_launch(name, "its module has no entry of that name")
    }

    pub(crate) fn unsupported(reason: impl Into<String>) -> Self {
        Self::Unsupported { reason: reason.into() }
    }

    pub(crate) fn unless_equal_lengths(source: usize, destination: usize) -> Result<()> {
        if source == destination { Ok(()) } else { Err(Self::LengthMismatch { source, destination }) }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NoDriver => write!(f, "no NVIDIA driver is installed: its CUDA library was not found"),
            Self::OldDriver { found, needed } => write!(
                f,
                "the NVIDIA driver supports CUDA {}.{}, and {}.{} is needed: update the driver",
                found.0, found.1, needed.0, needed.1
            ),
            Self::NoSuchDevice { ordinal, count } => write!(f, "there is no GPU {ordinal}: this machine has {count}"),
            Self::BadSetting { name, value, expected } => write!(f, "{name} is `{value}`, and must be {expected}"),
            Self::OutOfMemory { bytes } => write!(f, "out of memory: the device has no room for {bytes} bytes"),
            Self::SizeOverflow { len, element_bytes } => {
                write!(f, "the size of {len} elements of {element_bytes} bytes overflows")
            }
            Self::LengthMismatch { source, destination } => {
                write!(f, "can't copy {source} elements into {destination}: the lengths must be equal")
            }
            Self::BadArgument { callee, parameter, reason } => {
                write!(f, "argument `{parameter}` of `{callee}` {reason}")
            }
            Self::BadLaunch { kernel, reason } => write!(f, "can't launch `{kernel}`: {reason}"),
            Self::KernelFailed { kernel, file, line, message } => {
                write!(f, "kernel `{kernel}` failed at {file}:{line}: {message}")
            }
            Self::HostFailed { message } => write!(f, "the host function failed: {message}"),
            Self::ExternalFailed { name, message } => write!(f, "the call of `{name}` failed: {message}"),
            Self::InNode { path, error } => write!(f, "in node `{path}`: {error}"),
            Self::Simulator { kernel, fault } => write!(f, "the simulator stopped kernel `{kernel}`: {fault}"),
            Self::File { path, reason } => write!(f, "can't read {}: {reason}", path.display()),
            Self::Compile { log } => write!(f, "compilation failed:\n{log}"),
            Self::Unsupported { reason } => f.write_str(reason),
            Self::Driver { call, message, .. } => write!(f, "{call} failed with {message}"),
            Self::DeviceLost { cause } => write!(f, "this process can no longer use the GPU, after {cause}"),
        }
    }
}

// `main` and `unwrap` print an error with `Debug`, and their reader wants the sentence.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for Error {}
