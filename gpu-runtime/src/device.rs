//! Choosing a device.

use std::fmt;
use std::ops::Deref;
use std::str::FromStr;

use crate::context::{self, Context};
use crate::{Error, Result, Stream, cuda};

const VARIABLE: &str = "GPU_DEVICE";

/// A GPU, the CPU or the simulator, with a [`Stream`] of its own, whose methods it has.
///
/// Clones share that stream. Opening a device again gives a new stream, which can use the same buffers.
///
/// ```
/// # use gpu_runtime::prelude::*;
/// let gpu = Device::best()?;
/// let numbers = gpu.upload(&[1, 2, 3])?;
/// assert_eq!(numbers.slice(1..).to_vec()?, [2, 3]);
/// # Ok::<(), gpu_runtime::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Device {
    stream: Stream,
}

/// Which device. As text it is `cuda:N`, `cpu` or `simulator`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum DeviceKind {
    /// The NVIDIA GPU with that number.
    Cuda(usize),
    /// Runs kernels as native code, on all cores.
    Cpu,
    /// Runs kernels' PTX on the CPU, and reports races and bad accesses.
    Simulator,
}

impl Device {
    /// The device that the environment variable `GPU_DEVICE` names, or else the strongest GPU that opens.
    ///
    /// It is the CPU only where there is no driver or no GPU: a broken or old driver is an error.
    pub fn best() -> Result<Self> {
        if let Some(name) = std::env::var_os(VARIABLE).filter(|name| !name.is_empty()) {
            return Self::open(name.to_string_lossy().parse()?);
        }
        let mut first_error = None;
        for ordinal in cuda::strongest_first()? {
            match Self::cuda(ordinal) {
                Ok(device) => return Ok(device),
                Err(error) => first_error = first_error.or(Some(error)),
            }
        }
        first_error.map_or_else(|| Ok(Self::cpu()), Err)
    }

    /// The NVIDIA GPU with that number, from 0.
    pub fn cuda(ordinal: usize) -> Result<Self> {
        Ok(Self { stream: Stream::new(Context::cuda(ordinal)?)? })
    }

    /// The CPU, which runs each kernel as native code on all cores before its launch returns.
    pub fn cpu() -> Self {
        Self { stream: Stream::immediate(&context::CPU) }
    }

    /// The simulator, which runs the PTX that a GPU would, and reports races and bad accesses.
    pub fn simulator() -> Self {
        Self { stream: Stream::immediate(&context::SIMULATOR) }
    }

    /// The device of that kind.
    pub fn open(kind: DeviceKind) -> Result<Self> {
        match kind {
            DeviceKind::Cuda(ordinal) => Self::cuda(ordinal),
            DeviceKind::Cpu => Ok(Self::cpu()),
            DeviceKind::Simulator => Ok(Self::simulator()),
        }
    }

    /// The number of NVIDIA GPUs, which is 0 where there is no driver.
    pub fn cuda_count() -> Result<usize> {
        cuda::count()
    }

    /// Which device this is.
    pub fn kind(&self) -> DeviceKind {
        self.context().kind
    }

    /// A name for people, such as `NVIDIA H100 80GB HBM3`.
    pub fn name(&self) -> String {
        match &self.context().gpu {
            Some(gpu) => gpu.name.clone(),
            None if self.kind() == DeviceKind::Cpu => format!("CPU, {} threads", rayon_core::current_num_threads()),
            None => "PTX simulator".into(),
        }
    }

    /// A new stream, whose work can run beside that of the others.
    pub fn stream(&self) -> Result<Stream> {
        Stream::new(self.context())
    }
}

impl Deref for Device {
    type Target = Stream;

    fn deref(&self) -> &Stream {
        &self.stream
    }
}

impl fmt::Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({})", self.kind(), self.name())
    }
}

impl fmt::Display for DeviceKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Cuda(ordinal) => write!(f, "cuda:{ordinal}"),
            Self::Cpu => f.write_str("cpu"),
            Self::Simulator => f.write_str("simulator"),
        }
    }
}

impl FromStr for DeviceKind {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        match name.trim() {
            "cpu" => Ok(Self::Cpu),
            "simulator" => Ok(Self::Simulator),
            "cuda" => Ok(Self::Cuda(0)),
            other => {
                other.strip_prefix("cuda:").and_then(|ordinal| ordinal.parse().ok()).map(Self::Cuda).ok_or_else(|| {
                    Error::BadSetting { name: VARIABLE, value: name.into(), expected: "`cpu`, `simulator` or `cuda:N`" }
                })
            }
        }
    }
}
