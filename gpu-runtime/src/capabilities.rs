//! What an algorithm may know of the device when it chooses among its kernels.

use crate::context::Context;
use crate::{DeviceKind, cuda};

/// From [`Launcher::capabilities`](crate::Launcher::capabilities). The CPU and the simulator have the numbers of an
/// H100, so that they run the same kernels in the same shapes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Capabilities {
    /// Which device it is.
    pub kind: DeviceKind,
    /// The compute capability, such as 90 for `sm_90`.
    pub sm: u32,
    /// The streaming multiprocessors.
    pub multiprocessors: usize,
    /// The most shared memory that a block can have.
    pub shared_bytes: usize,
    /// Whether it is a Hopper GPU whose driver can run [`TensorMap`](crate::tensor::TensorMap).
    pub has_tensor_maps: bool,
}

impl Capabilities {
    pub(crate) fn of(context: &Context) -> Self {
        let (gpu, sm) = (context.gpu.as_ref(), context.sm());
        let multiprocessors = gpu.map_or(132, |gpu| gpu.multiprocessors as usize);
        let has_tensor_maps = gpu.is_some() && sm == 90 && cuda::version().is_ok_and(|version| version >= (12, 6));
        let shared_bytes = gpu.map_or(gpu_sim::MAX_SHARED_BYTES, |gpu| gpu.shared_bytes) as usize;
        Self { kind: context.kind, sm, multiprocessors, shared_bytes, has_tensor_maps }
    }
}
