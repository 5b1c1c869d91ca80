//! Device memory that other processes can open.

use cudarc::driver::sys;

use super::pool::{Origin, PAGE};
use super::{Gpu, Memory};
use crate::Result;

/// The driver's name for an allocation, which means the same in every process.
pub(crate) type IpcName = [u8; 64];

impl Memory {
    /// A handle opens the whole page around an allocation, so this one has its pages to itself.
    pub fn exportable(gpu: &'static Gpu, bytes: usize) -> Result<Self> {
        let whole_pages = bytes.max(1).next_multiple_of(PAGE);
        Ok(Self::with_origin(gpu, gpu.allocate(whole_pages, bytes)?, whole_pages, Origin::Exportable))
    }

    pub fn export(&self) -> Result<IpcName> {
        let mut handle = sys::CUipcMemHandle { reserved: [0; 64] };
        // SAFETY: the address starts an allocation.
        unsafe { call!(self.gpu, cuIpcGetMemHandle(&raw mut handle, self.address()))? };
        Ok(bytemuck::cast(handle.reserved))
    }

    /// # Safety
    /// Another process must have exported `name`, for at least `bytes`, and must keep it until this is dropped.
    /// A second import gets the same address, and nothing orders its uses after those of the first.
    pub unsafe fn import(gpu: &'static Gpu, name: IpcName, bytes: usize) -> Result<Self> {
        let (handle, mut address) = (sys::CUipcMemHandle { reserved: bytemuck::cast(name) }, 0);
        let flags = sys::CUipcMem_flags::CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS as u32;
        // SAFETY: the caller's promise.
        unsafe { call!(gpu, cuIpcOpenMemHandle_v2(&raw mut address, handle, flags))? };
        Ok(Self::with_origin(gpu, address, bytes, Origin::Imported))
    }
}
