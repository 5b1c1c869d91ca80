//! Which kernel multiplies, and in how many stretches of the depth.

use gpu_runtime::{Capabilities, DeviceKind};

use super::Kernels;

/// A kernel, with the rows and columns that a block computes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Method {
    /// Threads that share nothing, for the CPU.
    Plain,
    /// Multiply-adds, 16 by 16.
    Fma16,
    /// Multiply-adds, 64 by 64.
    Fma64,
    /// Multiply-adds, 128 by 128.
    Fma128,
    /// `mma.sync`, 128 by 128.
    Warps,
    /// `wgmma` and TMA, 128 by 64. It needs `sm_90`.
    Groups64,
    /// `wgmma` and TMA, 128 by 192. It needs `sm_90`.
    Groups192,
    /// `wgmma` and TMA, 128 by 256. It needs `sm_90`.
    Groups256,
}

/// How a product is computed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Plan {
    /// One of the [`Kernels::METHODS`].
    pub method: Method,
    /// Into how many stretches the depth is cut at most, to give a small output more blocks. A second kernel adds them
    /// up.
    pub splits: usize,
}

/// The cycles of a second launch, and the bytes of partial sums that pass in a cycle.
const FINISH_CYCLES: f64 = 4500.0;
const BYTES_PER_CYCLE: f64 = 2000.0;

/// What device memory delivers of the factors in a cycle.
const MEMORY_BYTES_PER_CYCLE: f64 = 1500.0;

impl Plan {
    /// The plan that should take the least time, for these batches, rows, columns and depth.
    pub fn fastest<K: Kernels>(device: Capabilities, sizes: [usize; 4]) -> Self {
        let methods = K::METHODS.iter().filter(|method| method.suits(device));
        let plans =
            methods.flat_map(|&method| [1, 2, 3, 4, 6, 8, 16, 32, 64, 128].map(|splits| Self { method, splits }));
        let cycles = |plan: &Self| plan.cycles(device, size_of::<K::Element>(), sizes) as u64;
        plans.min_by_key(cycles).expect("a method suits every device")
    }

    /// The depth of a stretch, a multiple of the kernel's step.
    pub(super) fn stretch(self, depth: usize) -> usize {
        let step = match self.method {
            Method::Fma16 => 128,
            Method::Fma64 | Method::Fma128 => 32,
            _ => 64,
        };
        depth.div_ceil(self.splits.max(1)).div_ceil(step).max(1).saturating_mul(step)
    }

    fn cycles(self, device: Capabilities, element_bytes: usize, [batches, rows, columns, depth]: [usize; 4]) -> f64 {
        // Cycles for each unit of depth and for the rest of a part, on an H100.
        let (per_depth, fixed) = match self.method {
            Method::Plain => (0.0, 0.0),
            Method::Fma16 => (7.0, 700.0),
            Method::Fma64 => (50.0, 1500.0),
            Method::Fma128 => (170.0, 4000.0),
            Method::Warps => (14.0 * element_bytes as f64, 4000.0),
            Method::Groups64 => (3.5 * element_bytes as f64, 1200.0),
            Method::Groups192 => (6.2 * element_bytes as f64, 2600.0),
            Method::Groups256 => (8.0 * element_bytes as f64, 3000.0),
        };
        let ([down, across], stretch) = (self.method.part(columns), self.stretch(depth));
        let splits = depth.div_ceil(stretch).max(1) as f64;
        let parts = batches as f64 * rows.div_ceil(down) as f64 * columns.div_ceil(across) as f64 * splits;
        let waves = parts * self.method.blocks_of_part(columns) as f64 / device.multiprocessors as f64;
        let partial_bytes = 8.0 * splits * batches as f64 * rows as f64 * columns as f64;
        let finish = if splits > 1.0 { FINISH_CYCLES + partial_bytes / BYTES_PER_CYCLE } else { 0.0 };
        // Tensor cores store partial sums through shared memory.
        let fixed = if splits > 1.0 && self.method.uses_tensor_cores() { 4.0 * fixed } else { fixed };
        let factor_bytes = (rows as f64 + columns as f64) * depth as f64 * element_bytes as f64;
        let (computing, fetching) = (per_depth * stretch.min(depth) as f64, factor_bytes / MEMORY_BYTES_PER_CYCLE);
        let wave =
            |fullness: f64| if fullness > 0.0 { fixed + computing.max(fetching * fullness / waves) } else { 0.0 };
        waves.floor() * wave(1.0) + wave(waves.fract()) + finish
    }
}

impl Method {
    pub(super) fn uses_tensor_cores(self) -> bool {
        self == Self::Warps || self.uses_warpgroups()
    }

    /// The rows and columns that a block computes, or a cluster, of a product of so many `columns`.
    pub(super) fn part(self, columns: usize) -> [usize; 2] {
        match self {
            Self::Plain => [4, 8],
            Self::Fma16 => [16, 16],
            Self::Fma64 => [64, 64],
            Self::Groups64 if columns <= 64 => [128, 64],
            Self::Fma128 | Self::Warps | Self::Groups64 => [128, 128],
            Self::Groups192 => [256, 192],
            Self::Groups256 => [256, 256],
        }
    }

    /// A cluster stays and takes part after part, so that it fetches one while it stores the last.
    pub(super) fn blocks(self, device: Capabilities, parts: usize, columns: usize) -> usize {
        // A block that has looped 1,024 times leaves if a check has failed, and one of a pair must not.
        let clusters = (device.multiprocessors / 2).max(parts.div_ceil(1000));
        match self {
            Self::Plain => parts.div_ceil(256),
            _ if self.uses_warpgroups() => 2 * (parts * self.blocks_of_part(columns)).div_ceil(2).min(clusters),
            _ => parts,
        }
    }

    fn uses_warpgroups(self) -> bool {
        matches!(self, Self::Groups64 | Self::Groups192 | Self::Groups256)
    }

    fn blocks_of_part(self, columns: usize) -> usize {
        if self.uses_warpgroups() && !(self == Self::Groups64 && columns <= 64) { 2 } else { 1 }
    }

    fn suits(self, device: Capabilities) -> bool {
        match self {
            Self::Plain => device.kind == DeviceKind::Cpu,
            Self::Fma16 | Self::Fma64 | Self::Fma128 => true,
            Self::Warps => device.sm >= 80,
            Self::Groups64 | Self::Groups192 | Self::Groups256 => device.has_tensor_maps,
        }
    }
}
