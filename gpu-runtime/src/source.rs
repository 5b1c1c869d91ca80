//! Device code as it is handed to a compiler.

use std::borrow::Cow;

use crate::{Error, Result, cubin, nvrtc};

/// One input of a module.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Source<'a> {
    /// The text of a PTX module.
    Ptx(&'a str),
    /// CUDA C, which needs NVRTC. Declare its kernels `extern "C"`, so that they keep their names.
    CudaC(&'a str),
    /// Machine code, from `ptxas` or `nvcc --cubin`. Only a GPU runs it.
    Cubin(&'a [u8]),
}

/// Settings of the driver's PTX compiler. The CPU device and the simulator have no use for them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct JitOptions {
    /// The most registers that a thread may use.
    pub max_registers: Option<u32>,
    /// The block size that the compiler must leave registers for.
    pub threads_per_block: Option<u32>,
    /// From 0 to 4, which is the default.
    pub optimization_level: Option<u32>,
    /// Whether to generate debug information.
    pub debug: bool,
    /// Whether the log lists each kernel's registers and spills.
    pub verbose: bool,
}

impl JitOptions {
    pub(crate) fn check(self) -> Result<()> {
        let refuse = |name, value: u32, expected| Err(Error::BadSetting { name, value: value.to_string(), expected });
        match self {
            Self { max_registers: Some(value @ (0 | 256..)), .. } => refuse("max_registers", value, "from 1 to 255"),
            Self { threads_per_block: Some(value @ (0 | 1025..)), .. } => {
                refuse("threads_per_block", value, "from 1 to 1024")
            }
            Self { optimization_level: Some(value @ 5..), .. } => refuse("optimization_level", value, "from 0 to 4"),
            _ => Ok(()),
        }
    }
}

/// A source once CUDA C has become PTX.
pub(crate) enum Image<'a> {
    Ptx(Cow<'a, str>),
    Cubin(&'a [u8]),
}

/// Readies `sources` to be linked for compute capability `sm`.
pub(crate) fn images<'a>(sources: &[Source<'a>], sm: u32) -> Result<Vec<Image<'a>>> {
    let without_mark = |text: &'a str| text.trim_start_matches('\u{feff}');
    let image = |source: &Source<'a>| match *source {
        Source::Ptx(text) => Ok(Image::Ptx(without_mark(text).into())),
        Source::CudaC(text) => Ok(Image::Ptx(nvrtc::compile(without_mark(text), sm, sources.len() > 1)?.into())),
        Source::Cubin(bytes) => cubin::check_whole(bytes).map(|()| Image::Cubin(bytes)),
    };
    sources.iter().map(image).collect()
}
