//! The shape of a launch: what a caller asks for, what a kernel allows, and what comes of the two.

use crate::kernel::NoGrid;

const MAX_GRID: [u32; 3] = [i32::MAX as u32, 65_535, 65_535];
const MAX_BLOCK: [u32; 3] = [1024, 1024, 64];
const MAX_THREADS: u64 = 1024;
const WARP: u64 = 32;

/// A launch shape set by hand, for [`Launcher::with_shape`](crate::Launcher::with_shape).
///
/// ```
/// # use gpu_runtime::Shape;
/// let shape = Shape::grid((64, 64)).block((32, 8)).shared_bytes(4096);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shape {
    grid: Extent,
    block: Option<Extent>,
    shared_bytes: usize,
}

impl Shape {
    /// A grid of that many blocks, of the kernel's own block size. An empty grid launches nothing.
    pub fn grid(blocks: impl Into<Extent>) -> Self {
        Self { grid: blocks.into(), block: None, shared_bytes: 0 }
    }

    pub(crate) fn blocks_along_x(self) -> u64 {
        self.grid.0[0] as u64
    }

    /// Sets the threads of each block.
    #[must_use]
    pub fn block(self, threads: impl Into<Extent>) -> Self {
        Self { block: Some(threads.into()), ..self }
    }

    /// Gives each block dynamic shared memory, beyond what the kernel declares.
    #[must_use]
    pub fn shared_bytes(self, shared_bytes: usize) -> Self {
        Self { shared_bytes, ..self }
    }
}

/// A size in up to three dimensions, made from `x`, `(x, y)` or `(x, y, z)`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Extent([usize; 3]);

impl From<usize> for Extent {
    fn from(x: usize) -> Self {
        Self([x, 1, 1])
    }
}

impl From<(usize, usize)> for Extent {
    fn from((x, y): (usize, usize)) -> Self {
        Self([x, y, 1])
    }
}

impl From<(usize, usize, usize)> for Extent {
    fn from((x, y, z): (usize, usize, usize)) -> Self {
        Self([x, y, z])
    }
}

impl Extent {
    fn within(self, limit: [u32; 3], what: &str) -> Result<[u32; 3], String> {
        if self.0.iter().zip(limit).any(|(&size, limit)| size > limit as usize) {
            return Err(format!("a {what} of {:?} passes the limit of {limit:?}", self.0));
        }
        Ok(self.0.map(|size| size as u32))
    }
}

/// The shapes that a kernel can be launched in.
#[derive(Clone, Copy, Debug)]
pub struct Rules {
    /// The threads of a block, unless a shape says otherwise.
    pub block: [u32; 3],
    /// Whether the code depends on `block`.
    pub block_is_fixed: bool,
    /// Whether a block's threads must be a multiple of 32.
    pub whole_warps: bool,
    /// Whether it has work loops, which spread over the grid's first dimension alone.
    pub work_loops: bool,
    /// The shared memory that its PTX declares with a size.
    pub static_shared_bytes: u32,
    /// The dynamic shared memory that it needs. A shape's own is added to this.
    pub dynamic_shared_bytes: u32,
    /// Whether all its blocks must run at once.
    pub cooperative: bool,
    /// A bound on its entry's parameters. compute-sanitizer reports a question about one past the last.
    pub most_parameters: usize,
    /// The blocks of a cluster, along the first dimension; 1 for no clusters.
    pub cluster: u32,
}

/// A checked shape that is not empty.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Geometry {
    pub grid: [u32; 3],
    pub block: [u32; 3],
    pub dynamic_shared_bytes: u32,
}

impl Geometry {
    pub fn threads(self) -> u64 {
        self.grid.into_iter().chain(self.block).map(u64::from).fold(1, u64::saturating_mul)
    }
}

/// What a device allows one kernel.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Capacity {
    /// A block's shared memory, static and dynamic.
    pub shared_bytes: u32,
    /// The blocks of the default shape that can run at once. Only a cooperative kernel is held to it.
    pub resident_blocks: u32,
}

impl Capacity {
    /// What every device allows a kernel that is not cooperative.
    pub const LEAST: Self = Self { shared_bytes: 48 << 10, resident_blocks: 0 };
}

impl Rules {
    /// Any shape, in blocks of 256 threads unless it says otherwise.
    pub const DEFAULT: Self = Self {
        block: [256, 1, 1],
        block_is_fixed: false,
        whole_warps: false,
        work_loops: false,
        static_shared_bytes: 0,
        dynamic_shared_bytes: 0,
        cooperative: false,
        most_parameters: usize::MAX,
        cluster: 1,
    };

    /// The geometry of a launch, `None` if it is empty, or the reason that it is refused.
    pub(crate) fn geometry(
        &self,
        shape: Option<Shape>,
        blocks: Result<u64, NoGrid>,
        capacity: Capacity,
    ) -> Result<Option<Geometry>, String> {
        let (grid, block) = match shape {
            Some(shape) => (self.checked_grid(shape.grid)?, self.checked_block(shape.block)?),
            None => ([self.capped(blocks.map_err(NoGrid::reason)?, capacity), 1, 1], self.block),
        };
        let dynamic = shape.map_or(0, |shape| shape.shared_bytes).saturating_add(self.dynamic_shared_bytes as usize);
        let shared = dynamic.saturating_add(self.static_shared_bytes as usize);
        if shared > capacity.shared_bytes as usize {
            return Err(format!("it needs {shared} bytes of shared memory, and a block has {}", capacity.shared_bytes));
        }
        Ok((!grid.contains(&0)).then_some(Geometry { grid, block, dynamic_shared_bytes: dynamic as u32 }))
    }

    /// Work loops stride, so fewer blocks than were wanted do the same work.
    fn capped(&self, blocks: u64, capacity: Capacity) -> u32 {
        let limit = if self.cooperative { capacity.resident_blocks } else { MAX_GRID[0] };
        let clusters = blocks.div_ceil(self.cluster.into()).min((limit / self.cluster).max(1).into());
        clusters as u32 * self.cluster
    }

    fn checked_grid(&self, grid: Extent) -> Result<[u32; 3], String> {
        let grid = grid.within(MAX_GRID, "grid")?;
        if self.work_loops && (grid[1] > 1 || grid[2] > 1) {
            return Err(format!("it has work loops, so its grid has one dimension, not {grid:?}"));
        }
        if !grid[0].is_multiple_of(self.cluster) {
            return Err(format!("{} blocks are not whole clusters of {}", grid[0], self.cluster));
        }
        Ok(grid)
    }

    fn checked_block(&self, block: Option<Extent>) -> Result<[u32; 3], String> {
        let Some(block) = block else { return Ok(self.block) };
        let block = block.within(MAX_BLOCK, "block")?;
        let threads: u64 = block.map(u64::from).iter().product();
        if self.block_is_fixed && block != self.block {
            Err(format!("it was compiled for blocks of {:?} threads, not {block:?}", self.block))
        } else if !(1..=MAX_THREADS).contains(&threads) {
            Err(format!("a block has 1 to {MAX_THREADS} threads, not {threads}"))
        } else if self.whole_warps && !threads.is_multiple_of(WARP) {
            Err(format!("it works in warps, so a block's {threads} threads must be a multiple of {WARP}"))
        } else {
            Ok(block)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const CAPACITY: Capacity = Capacity { shared_bytes: 1000, resident_blocks: 9 };

    fn grid(rules: Rules, blocks: u64) -> Option<u32> {
        rules.geometry(None, Ok(blocks), CAPACITY).unwrap().map(|geometry| geometry.grid[0])
    }

    fn refusal(rules: Rules, shape: Shape) -> String {
        rules.geometry(Some(shape), Err(NoGrid::NeedsShape), CAPACITY).unwrap_err()
    }

    #[test]
    fn a_wanted_count_is_capped_and_rounded_to_clusters() {
        assert_eq!(grid(Rules::DEFAULT, 0), None);
        assert_eq!(grid(Rules::DEFAULT, u64::MAX), Some(2_147_483_647));
        assert_eq!(grid(Rules { cluster: 4, ..Rules::DEFAULT }, 5), Some(8));
        assert_eq!(grid(Rules { cluster: 4, ..Rules::DEFAULT }, u64::MAX), Some(2_147_483_644));
        assert_eq!(grid(Rules { cluster: 2, cooperative: true, ..Rules::DEFAULT }, 100), Some(8));
    }

    #[test]
    fn a_shape_is_held_to_the_rules() {
        let one = Shape::grid(1);
        assert!(refusal(Rules { block_is_fixed: true, ..Rules::DEFAULT }, one.block(128)).contains("[256, 1, 1]"));
        assert!(refusal(Rules { whole_warps: true, ..Rules::DEFAULT }, one.block(48)).contains("multiple of 32"));
        assert!(refusal(Rules { work_loops: true, ..Rules::DEFAULT }, Shape::grid((2, 2))).contains("one dimension"));
        assert!(refusal(Rules { cluster: 2, ..Rules::DEFAULT }, one).contains("clusters of 2"));
        assert!(refusal(Rules::DEFAULT, one.block((64, 32))).contains("not 2048"));
        assert!(refusal(Rules::DEFAULT, Shape::grid((1, 65_536))).contains("passes the limit"));
        let shared = Rules { static_shared_bytes: 500, dynamic_shared_bytes: 400, ..Rules::DEFAULT };
        assert!(refusal(shared, one.shared_bytes(101)).contains("1001 bytes"));
    }
}
