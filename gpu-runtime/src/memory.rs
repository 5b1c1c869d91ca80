//! Untyped memory: what buffers own and views borrow.

use std::sync::{Arc, Mutex};

use crate::context::{Context, lock};
use crate::stream::{Stream, Writer};
use crate::{Error, Result, cuda, immediate};

/// The alignment of every allocation on every device.
pub(crate) const ALIGNMENT: usize = 256;

/// Memory on a device.
pub(crate) struct Allocation {
    pub context: &'static Context,
    pub storage: Storage,
    /// Reading the memory back waits on this stream, and so reports a failure of the kernel that wrote it.
    pub writer: Mutex<Writer>,
}

pub(crate) enum Storage {
    Cuda(cuda::Memory),
    Host(immediate::Memory),
    /// The address of another library's host memory.
    #[cfg(feature = "interop")]
    Foreign(u64),
}

/// A graph's stand-in for memory that it gets later.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct PinId {
    pub graph: u64,
    pub index: usize,
}

/// Memory, or a stand-in for it. `A` owns or borrows the allocation.
#[derive(Clone, Copy)]
pub(crate) enum Place<A> {
    Allocated(A),
    Pin(PinId),
}

/// A range of bytes.
#[derive(Clone, Copy)]
pub(crate) struct Region<'a> {
    pub place: Place<&'a Allocation>,
    pub offset: usize,
    pub bytes: usize,
}

/// One piece of work's use of allocated memory.
#[derive(Clone, Copy)]
pub(crate) struct Access<'a> {
    pub allocation: &'a Allocation,
    pub address: u64,
    pub bytes: usize,
    pub writes: bool,
}

impl Allocation {
    pub fn new(stream: &Stream, storage: Storage) -> Arc<Self> {
        Arc::new(Self { context: stream.context(), storage, writer: Mutex::new(stream.as_writer()) })
    }

    pub fn address(&self) -> u64 {
        match &self.storage {
            Storage::Cuda(memory) => memory.address(),
            Storage::Host(memory) => memory.address(),
            #[cfg(feature = "interop")]
            Storage::Foreign(address) => *address,
        }
    }

    pub fn last_writer(&self) -> Stream {
        lock(&self.writer).stream.clone()
    }
}

impl<'a> Region<'a> {
    /// Its allocation, or why it has none.
    pub fn allocation(self) -> Result<&'a Allocation, String> {
        match self.place {
            Place::Allocated(allocation) => Ok(allocation),
            Place::Pin(_) => Err("is a graph's pin, which holds no data outside its graph".into()),
        }
    }

    /// Its use by work on `context`, or why that work can't use it.
    pub fn access(self, context: &Context, writes: bool) -> Result<Access<'a>, String> {
        let allocation = self.allocation()?;
        if !std::ptr::eq(allocation.context, context) {
            return Err(format!("is on another device: {}, not {}", allocation.context.kind, context.kind));
        }
        Ok(Access { allocation, address: allocation.address() + self.offset as u64, bytes: self.bytes, writes })
    }
}

impl Access<'_> {
    pub fn part(self, offset: usize, bytes: usize) -> Self {
        Self { address: self.address + offset as u64, bytes, ..self }
    }
}

/// The size of `len` elements.
pub(crate) fn bytes_of<T>(len: usize) -> Result<usize> {
    const { assert!(align_of::<T>() <= ALIGNMENT, "a buffer's elements can be aligned to 256 bytes at most") };
    let layout = std::alloc::Layout::array::<T>(len);
    layout.map(|layout| layout.size()).map_err(|_| Error::SizeOverflow { len, element_bytes: size_of::<T>() })
}
