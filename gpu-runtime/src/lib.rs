//! GPU kernels in plain Rust: devices, buffers, launches and graphs.
//!
//! A [`Device`] owns [`Buffer`]s and runs kernels on them. Work is queued on a [`Stream`], and what went wrong in it
//! is reported at the next wait. A [`GraphBuilder`] records the same calls, to replay them as one [`Graph`].

mod argument;
#[cfg(feature = "ndarray")]
mod array;
mod buffer;
mod capabilities;
mod cast;
mod compiled;
mod context;
mod counters;
mod cubin;
mod cuda;
mod device;
mod dump;
mod error;
mod event;
mod function;
pub mod graph;
mod host;
mod immediate;
#[cfg(feature = "interop")]
pub mod interop;
mod kernel;
mod launcher;
pub mod layout;
mod memory;
mod module;
mod nvrtc;
mod operation;
mod pinned;
mod program;
mod properties;
mod provenance;
mod report;
mod shape;
mod shared;
mod source;
mod stream;
pub mod template;
mod trace;
mod view;

pub use argument::{Argument, Scalar};
pub use buffer::Buffer;
pub use bytemuck::{self, Pod, Zeroable};
pub use capabilities::Capabilities;
pub use compiled::Instance;
pub use device::{Device, DeviceKind};
pub use error::{Error, Result};
pub use event::{Event, EventFuture};
pub use gpu_language::prelude::*;
pub use gpu_macros::*;
pub use graph::{Graph, GraphBuilder, Optimize, Options, ScalarPin};
pub use half::{self, bf16, f16};
pub use launcher::{Launcher, Shaped};
pub use layout::{Field, Layout, Padding};
pub use module::{Entry, Module};
pub use pinned::{PinnedBuffer, Transfer};
pub use properties::{MemoryInfo, Properties};
pub use shape::{Extent, Shape};
pub use shared::{Flat, IpcHandle, SharedVariables, VariablesGuard, VariablesGuardMut};
pub use source::{JitOptions, Source};
pub use stream::Stream;
pub use view::{AsView, AsViewMut, View, ViewMut};

/// What most programs need: `use gpu_runtime::prelude::*;`.
pub mod prelude {
    pub use crate::template::Element;
    pub use crate::{AsView, AsViewMut, Buffer, Device, Launcher, Pod, Scalar, Shape, Stream, View, ViewMut, Zeroable};
    pub use gpu_language::prelude::*;
    pub use gpu_macros::*;

    pub use crate::graph::{Fuse, GraphBuilder, Keep, Optimize, Options, Overlap};
    pub use crate::{Layout, Padding, field};
    pub use crate::{bf16, f16};
}

/// What the code that the macros generate is written against. It is no part of the stable API.
#[doc(hidden)]
pub mod __private {
    pub use gpu_compiler::abi;

    pub use crate::compiled::{Compiled, Instance, Parameter};
    pub use crate::kernel::{Code, Kernel, NoGrid, Site, SiteKind, Variant};
    pub use crate::launcher::launch;
    pub use crate::shape::Rules;

    /// Running compiled host code.
    pub mod host {
        pub use crate::host::*;
    }
}
