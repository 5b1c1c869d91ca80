//! A block of device memory with a layout, which graphs, threads and processes share.

use std::fmt;
use std::marker::PhantomData;
use std::str::FromStr;
use std::sync::{Arc, PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard};

use bytemuck::Pod;

use crate::memory::{Allocation, Place, Storage};
use crate::view::{AsView, AsViewMut, View, ViewMut};
use crate::{Buffer, Error, Field, Layout, Result, Stream, bf16, cuda, f16};

/// Variables of layout `L` on a device, such as a network's weights. Clones are the same variables.
///
/// Kernels and graphs take views of its fields, without copies. They are locked as by an `RwLock`, but only while work
/// is being queued: a replacement runs after the work that was queued before it, on every stream.
pub struct SharedVariables<L> {
    bytes: Arc<RwLock<Buffer<u8>>>,
    layout: PhantomData<fn() -> L>,
}

/// Lends views of [`SharedVariables`], and holds back writers until it is dropped.
#[derive(Debug)]
pub struct VariablesGuard<'a, L>(RwLockReadGuard<'a, Buffer<u8>>, PhantomData<fn() -> L>);

/// Lends mutable views of [`SharedVariables`], and holds back all other use until it is dropped.
#[derive(Debug)]
pub struct VariablesGuardMut<'a, L>(RwLockWriteGuard<'a, Buffer<u8>>, PhantomData<fn() -> L>);

/// Lets another process open [`SharedVariables`]. It travels as text, by `to_string` and `parse`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct IpcHandle {
    name: cuda::IpcName,
    fingerprint: u64,
}

/// A number, or arrays of numbers nested to any depth: a field that a kernel can take as one slice.
pub trait Flat: Layout {
    /// The number.
    type Element: Pod;
}

impl<L: Layout> SharedVariables<L> {
    /// Variables that hold `value`.
    pub fn new(stream: &Stream, value: &L) -> Result<Self> {
        let variables = Self::zeroed(stream)?;
        variables.write().0.copy_from_slice(&value.to_bytes())?;
        Ok(variables)
    }

    /// Variables that are all zero.
    pub fn zeroed(stream: &Stream) -> Result<Self> {
        let Some(gpu) = &stream.context().gpu else { return stream.zeros(L::SIZE).map(Self::in_buffer) };
        let memory = cuda::Memory::exportable(gpu, L::SIZE)?;
        let exposed_bytes = memory.bytes();
        let place = Place::Allocated(Allocation::new(stream, Storage::Cuda(memory)));
        // All of it, or an importer could read what the pages held before.
        crate::Launcher::fill(stream, Buffer::new(place.clone(), exposed_bytes), 0u8)?;
        Ok(Self::in_buffer(Buffer::new(place, L::SIZE)))
    }

    /// Opens the variables that another process has [exported](Self::export), with the same layout.
    ///
    /// # Safety
    /// That process must keep its variables until these and all their clones have been dropped, even if they are idle.
    /// Nothing orders one process's work after another's, or one import's after another's of the same handle, so they
    /// must agree on when the variables change.
    pub unsafe fn import(stream: &Stream, handle: IpcHandle) -> Result<Self> {
        if handle.fingerprint != fingerprint::<L>() {
            return Err(Error::bad_argument("import", "handle", "is of variables with another layout"));
        }
        let gpu = stream.context().gpu.as_ref().ok_or_else(no_ipc)?;
        // SAFETY: the caller's promise; equal layouts have equal sizes.
        let memory = unsafe { cuda::Memory::import(gpu, handle.name, L::SIZE)? };
        Ok(Self::in_buffer(Buffer::new(Place::Allocated(Allocation::new(stream, Storage::Cuda(memory))), L::SIZE)))
    }

    /// Waits for the last write, and gives a handle for [`import`](Self::import). Only a GPU can do this.
    pub fn export(&self) -> Result<IpcHandle> {
        let guard = self.read();
        let Place::Allocated(allocation) = &guard.0.place else { unreachable!("variables are allocated") };
        let Storage::Cuda(memory) = &allocation.storage else { return Err(no_ipc()) };
        allocation.last_writer().wait()?;
        Ok(IpcHandle { name: memory.export()?, fingerprint: fingerprint::<L>() })
    }

    /// Waits for the last write, and copies one field to the host.
    pub fn get<Part: Layout>(&self, field: Field<L, Part>) -> Result<Part> {
        Part::from_bytes(&self.read().0.slice(field.range()).to_vec()?)
    }

    /// Replaces one field, and waits until other processes can see it.
    pub fn set<Part: Layout>(&self, field: Field<L, Part>, value: &Part) -> Result<()> {
        let mut guard = self.write();
        let stream = guard.bytes_mut().0.last_writer("set")?;
        stream.upload_into(&value.to_bytes(), guard.0.slice_mut(field.range()))?;
        drop(guard);
        stream.wait()
    }

    /// Locks the variables, to read them in launches.
    pub fn read(&self) -> VariablesGuard<'_, L> {
        VariablesGuard(self.bytes.read().unwrap_or_else(PoisonError::into_inner), PhantomData)
    }

    /// Locks the variables, to change them in launches or copies.
    pub fn write(&self) -> VariablesGuardMut<'_, L> {
        VariablesGuardMut(self.bytes.write().unwrap_or_else(PoisonError::into_inner), PhantomData)
    }

    fn in_buffer(bytes: Buffer<u8>) -> Self {
        Self { bytes: Arc::new(RwLock::new(bytes)), layout: PhantomData }
    }
}

impl<L: Layout> VariablesGuard<'_, L> {
    /// The numbers of one field. It is an error if a packed layout leaves them unaligned.
    pub fn view<Part: Flat>(&self, field: Field<L, Part>) -> Result<View<'_, Part::Element>> {
        elements(self.bytes(), field)
    }

    /// The whole block, for a template that adds the offsets itself.
    pub fn bytes(&self) -> View<'_, u8> {
        Buffer::as_view(&self.0)
    }
}

impl<L: Layout> VariablesGuardMut<'_, L> {
    /// The numbers of one field. It is an error if a packed layout leaves them unaligned.
    pub fn view_mut<Part: Flat>(&mut self, field: Field<L, Part>) -> Result<ViewMut<'_, Part::Element>> {
        elements(self.bytes_mut().0, field).map(ViewMut)
    }

    /// The whole block, for a template that adds the offsets itself.
    pub fn bytes_mut(&mut self) -> ViewMut<'_, u8> {
        Buffer::as_view_mut(&mut self.0)
    }
}

fn elements<L: Layout, Part: Flat>(block: View<'_, u8>, field: Field<L, Part>) -> Result<View<'_, Part::Element>> {
    let (region, align) = (block.slice(field.range()).region, align_of::<Part::Element>());
    if !field.offset().is_multiple_of(align) || align > crate::memory::ALIGNMENT {
        let reason = format!("lies at offset {}, and a kernel needs a multiple of {align}", field.offset());
        return Err(Error::bad_argument("view", "field", reason));
    }
    Ok(View::new(region, region.bytes / size_of::<Part::Element>()))
}

/// FNV-1a of the layout's table, which has every name, type and offset. std's hashes may differ between two programs.
fn fingerprint<L: Layout>() -> u64 {
    let table = format!("{} {}", L::SIZE, L::DESCRIPTION);
    table.bytes().fold(0xcbf2_9ce4_8422_2325, |hash, byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3))
}

fn no_ipc() -> Error {
    Error::unsupported("only a GPU can share its memory with another process")
}

impl<L> Clone for SharedVariables<L> {
    fn clone(&self) -> Self {
        Self { bytes: self.bytes.clone(), layout: PhantomData }
    }
}

impl<L> fmt::Debug for SharedVariables<L> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "SharedVariables<{}>", std::any::type_name::<L>())
    }
}

impl fmt::Display for IpcHandle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let words: [u64; 8] = bytemuck::cast(self.name);
        write!(f, "{:x}", self.fingerprint)?;
        words.iter().try_for_each(|word| write!(f, "-{word:x}"))
    }
}

impl FromStr for IpcHandle {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let words: Option<Vec<_>> = text.trim().split('-').map(|word| u64::from_str_radix(word, 16).ok()).collect();
        let Some(Ok([fingerprint, name @ ..])) = words.map(<[u64; 9]>::try_from) else {
            let expected = "nine hexadecimal numbers joined by `-`";
            return Err(Error::BadSetting { name: "an IPC handle", value: text.into(), expected });
        };
        Ok(Self { name: bytemuck::cast(name), fingerprint })
    }
}

impl<T: Flat, const N: usize> Flat for [T; N] {
    type Element = T::Element;
}

macro_rules! flat_numbers {
    ($($number:ty)*) => {$(
        impl Flat for $number {
            type Element = Self;
        }
    )*};
}

flat_numbers!(u8 u16 u32 u64 i8 i16 i32 i64 f16 bf16 f32 f64);
