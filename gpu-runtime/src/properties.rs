//! What a GPU says of itself.

use cudarc::driver::sys::CUdevice_attribute::*;

use crate::{Device, Error, Result, cuda};

/// The fixed attributes of a GPU, from [`Device::properties`].
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Properties {
    /// Major and minor, such as `(9, 0)` for an H100.
    pub compute_capability: (u32, u32),
    /// The streaming multiprocessors.
    pub multiprocessors: u32,
    /// The threads that a multiprocessor holds at once.
    pub threads_per_multiprocessor: u32,
    /// The 32-bit registers of a multiprocessor.
    pub registers_per_multiprocessor: u32,
    /// The shared memory of a multiprocessor.
    pub shared_bytes_per_multiprocessor: u32,
    /// The most shared memory that one block can have.
    pub shared_bytes_per_block: u32,
    /// The most threads in a block.
    pub threads_per_block: u32,
    /// The threads of a warp.
    pub warp_size: u32,
    /// The size of the L2 cache.
    pub l2_bytes: u32,
    /// The peak clock rate of the multiprocessors.
    pub clock_megahertz: u32,
    /// The memory's peak rate, from its clock and the width of its bus.
    pub memory_gigabytes_per_second: f64,
    /// The engines that copy while kernels run.
    pub copy_engines: u32,
    /// Whether it can launch cooperative kernels.
    pub cooperative_launch: bool,
    /// Whether it can launch clusters of blocks.
    pub cluster_launch: bool,
    /// Whether its memory corrects errors.
    pub ecc: bool,
    /// Whether it shares the host's memory.
    pub integrated: bool,
    /// Whether a watchdog ends long kernels, as on a GPU that drives a display.
    pub kernel_timeout: bool,
    /// Its PCI domain, bus and device.
    pub pci_address: (u32, u32, u32),
}

/// A GPU's memory at one moment, from [`Device::memory`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct MemoryInfo {
    /// What the driver can still give to any process.
    pub free_bytes: usize,
    /// What dropped buffers hold for reuse. It is not in `free_bytes`, yet this process can allocate it.
    pub pooled_bytes: usize,
    /// All of it.
    pub total_bytes: usize,
}

impl Device {
    /// The newest CUDA version that the NVIDIA driver supports, as major and minor.
    pub fn driver_version() -> Result<(u32, u32)> {
        cuda::version()
    }

    /// The attributes of a GPU. The other devices have none, and give an error.
    pub fn properties(&self) -> Result<Properties> {
        let gpu = self.require_gpu("properties")?;
        let get = |attribute| gpu.attribute(attribute);
        let transfers_per_second = 2e3 * f64::from(get(CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE)?);
        let bus_bytes = f64::from(get(CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH)? / 8);
        Ok(Properties {
            compute_capability: (gpu.sm / 10, gpu.sm % 10),
            multiprocessors: gpu.multiprocessors,
            threads_per_multiprocessor: get(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR)?,
            registers_per_multiprocessor: get(CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_MULTIPROCESSOR)?,
            shared_bytes_per_multiprocessor: get(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR)?,
            shared_bytes_per_block: get(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)?,
            threads_per_block: get(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK)?,
            warp_size: get(CU_DEVICE_ATTRIBUTE_WARP_SIZE)?,
            l2_bytes: get(CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE)?,
            clock_megahertz: get(CU_DEVICE_ATTRIBUTE_CLOCK_RATE)? / 1000,
            memory_gigabytes_per_second: transfers_per_second * bus_bytes / 1e9,
            copy_engines: get(CU_DEVICE_ATTRIBUTE_ASYNC_ENGINE_COUNT)?,
            cooperative_launch: get(CU_DEVICE_ATTRIBUTE_COOPERATIVE_LAUNCH)? != 0,
            cluster_launch: get(CU_DEVICE_ATTRIBUTE_CLUSTER_LAUNCH)? != 0,
            ecc: get(CU_DEVICE_ATTRIBUTE_ECC_ENABLED)? != 0,
            integrated: get(CU_DEVICE_ATTRIBUTE_INTEGRATED)? != 0,
            kernel_timeout: get(CU_DEVICE_ATTRIBUTE_KERNEL_EXEC_TIMEOUT)? != 0,
            pci_address: (
                get(CU_DEVICE_ATTRIBUTE_PCI_DOMAIN_ID)?,
                get(CU_DEVICE_ATTRIBUTE_PCI_BUS_ID)?,
                get(CU_DEVICE_ATTRIBUTE_PCI_DEVICE_ID)?,
            ),
        })
    }

    /// How much memory a GPU has. The other devices give an error.
    pub fn memory(&self) -> Result<MemoryInfo> {
        self.require_gpu("memory of its own")?.memory()
    }

    /// Waits for all the device's streams, and gives the memory of dropped buffers back to the driver.
    ///
    /// Allocations here do that when they need to; call it to make room for another library or process.
    pub fn release_pooled_memory(&self) -> Result<()> {
        self.context().gpu.as_ref().map_or(Ok(()), cuda::Gpu::release_freed_memory)
    }

    fn require_gpu(&self, what: &str) -> Result<&'static cuda::Gpu> {
        let not_gpu = || Error::unsupported(format!("the {} device is no GPU, and has no {what}", self.kind()));
        self.context().gpu.as_ref().ok_or_else(not_gpu)
    }
}
