//! NVIDIA GPUs, through cudarc's bindings of the driver API.
//!
//! cudarc's safe layer is not used: it orders memory by events on every launch, or else not at all.

/// Calls a driver function with `$gpu`'s context bound to this thread. Every call that needs a context goes through it.
macro_rules! call {
    ($gpu:expr, $function:ident($($argument:expr),* $(,)?)) => {
        $gpu.call(stringify!($function), &mut || cudarc::driver::sys::$function($($argument),*))
    };
}

mod driver;
mod event;
#[cfg(feature = "interop")]
mod foreign;
mod gpu;
mod graph;
mod ipc;
mod lane;
mod module;
mod node;
mod pool;
mod queue;
mod replay;
mod transfer;

pub(crate) use driver::{count, strongest_first, version};
pub(crate) use event::Event;
pub(crate) use gpu::Gpu;
pub(crate) use graph::{Draft, Executable};
pub(crate) use ipc::IpcName;
pub(crate) use lane::Mark;
pub(crate) use module::{Function, Module};
pub(crate) use pool::Memory;
pub(crate) use queue::Queue;
pub(crate) use transfer::Pinned;

/// A pointer that the driver gave out, and takes back on any thread.
struct Handle<T>(*mut T);

// SAFETY: the driver's API is thread-safe, but for graph objects, on which every call goes through `&mut`.
unsafe impl<T> Send for Handle<T> {}
// SAFETY: as above.
unsafe impl<T> Sync for Handle<T> {}

impl<T> Clone for Handle<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Handle<T> {}

impl<T> Handle<T> {
    /// Runs a call that writes a handle.
    fn create(call: impl FnOnce(*mut *mut T) -> crate::Result<()>) -> crate::Result<Self> {
        let mut handle = std::ptr::null_mut();
        call(&raw mut handle).map(|()| Self(handle))
    }
}
