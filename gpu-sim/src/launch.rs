//! The shape of a launch, checked against the entry and the limits of an H100.

use crate::program::{Entry, Program, SharedVariable, address};
use crate::{Error, ErrorKind};

/// The multiprocessors of the simulated GPU. Each holds up to 32 blocks, 2,048 threads and 228 KiB of shared memory.
pub const MULTIPROCESSORS: u32 = 132;

/// The shared memory that one block can have, fixed and dynamic together.
pub const MAX_SHARED_BYTES: u32 = 227 << 10;

/// The shape of a launch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Launch {
    /// The blocks of the grid.
    pub grid: [u32; 3],
    /// The threads of a block.
    pub block: [u32; 3],
    /// The blocks of a cluster. `[1, 1, 1]` gives way to the entry's `.reqnctapercluster`.
    pub cluster: [u32; 3],
    /// The size of `.extern .shared` arrays.
    pub shared_bytes: u32,
    /// Whether all blocks must run at once.
    pub cooperative: bool,
    /// Whether races and uninitialized reads are faults. All other faults always are.
    pub strict: bool,
}

impl Launch {
    /// A strict launch with no clusters and no dynamic shared memory.
    pub const fn new(grid: [u32; 3], block: [u32; 3]) -> Self {
        Self { grid, block, cluster: [1; 3], shared_bytes: 0, cooperative: false, strict: true }
    }
}

/// A launch that can run.
pub(crate) struct Plan<'a> {
    pub entry: &'a Entry,
    pub launch: Launch,
    /// The shared variables that the entry can reach, by address.
    pub shared: Vec<SharedVariable>,
    pub shared_bytes: u64,
    pub block_threads: u32,
    pub cluster_blocks: u32,
    pub clusters: u32,
    /// How many clusters the GPU holds at once.
    pub resident_clusters: u32,
}

impl<'a> Plan<'a> {
    pub fn new(program: &'a Program, name: &str, launch: &Launch, parameters: &[u8]) -> Result<Self, Error> {
        let refuse = |cause: &str| Error::new(ErrorKind::InvalidLaunch, format!("cannot launch `{name}`: {cause}"));
        let entry = program.entries.iter().find(|entry| entry.name == name);
        let entry = entry.ok_or_else(|| refuse("the module has no such entry"))?;
        let mut launch = *launch;
        if let (Some(required), [1, 1, 1]) = (entry.required_cluster, launch.cluster) {
            launch.cluster = required;
        }
        let mut shared = reachable_shared_variables(program, entry)?;
        let (name, size) = ("dynamic shared memory".to_owned(), launch.shared_bytes.into());
        shared.push(SharedVariable { name, address: address::DYNAMIC_SHARED, size });
        let shared_bytes = shared.iter().map(|variable| variable.size).sum();
        check(entry, &launch, shared_bytes, parameters).map_err(|cause| refuse(&cause))?;

        let (block_threads, cluster_blocks) = (volume(launch.block) as u32, volume(launch.cluster) as u32);
        let blocks = volume(launch.grid) as u32;
        let by_shared_memory = (MAX_SHARED_BYTES + 1024) / (shared_bytes as u32 + 1024);
        let resident_blocks = MULTIPROCESSORS * (64 / block_threads.div_ceil(32)).min(32).min(by_shared_memory);
        if launch.cooperative && blocks > resident_blocks {
            return Err(refuse(&format!("{blocks} blocks must run at once, and the GPU holds {resident_blocks}")));
        }
        let (clusters, resident_clusters) = (blocks / cluster_blocks, resident_blocks / cluster_blocks);
        Ok(Self { entry, launch, shared, shared_bytes, block_threads, cluster_blocks, clusters, resident_clusters })
    }

    /// The index in the grid of the block with a number. Blocks are numbered cluster by cluster.
    pub fn block_index(&self, number: u32) -> [u32; 3] {
        let Launch { grid, cluster, .. } = self.launch;
        let outer = coordinates(number / self.cluster_blocks, [0, 1, 2].map(|axis| grid[axis] / cluster[axis]));
        let inner = coordinates(number % self.cluster_blocks, cluster);
        [0, 1, 2].map(|axis| outer[axis] * cluster[axis] + inner[axis])
    }
}

/// The position of the item with a number in a box of `shape`, where x runs fastest.
pub(crate) fn coordinates(number: u32, shape: [u32; 3]) -> [u32; 3] {
    if number < shape[0] {
        return [number, 0, 0];
    }
    [number % shape[0], number / shape[0] % shape[1], number / shape[0] / shape[1]]
}

pub(crate) fn volume(shape: [u32; 3]) -> u128 {
    u128::from(shape[0]) * u128::from(shape[1]) * u128::from(shape[2])
}

fn check(entry: &Entry, launch: &Launch, shared_bytes: u64, parameters: &[u8]) -> Result<(), String> {
    let Launch { grid, block, cluster, .. } = *launch;
    let max_threads = entry.max_block.map_or(1024, volume).min(1024);
    let cause = if !(1..=max_threads).contains(&volume(block)) || block[2] > 64 {
        format!("a block has 1 to {max_threads} threads, at most 64 along z, not {block:?}")
    } else if let Some(required) = entry.required_block.filter(|&required| required != block) {
        format!("it requires blocks of {required:?} threads, not {block:?}")
    } else if !(1..1 << 31).contains(&volume(grid)) || grid[1].max(grid[2]) > 65535 {
        format!("a grid has 1 to 2^31 - 1 blocks, at most 65535 along y and z, not {grid:?}")
    } else if !(1..=16).contains(&volume(cluster)) || (0..3).any(|axis| grid[axis] % cluster[axis] != 0) {
        format!("a cluster has 1 to 16 blocks and divides the grid {grid:?}, unlike {cluster:?}")
    } else if let Some(required) = entry.required_cluster.filter(|&required| required != cluster) {
        format!("it requires clusters of {required:?} blocks, not {cluster:?}")
    } else if shared_bytes > MAX_SHARED_BYTES.into() {
        format!("a block has at most {MAX_SHARED_BYTES} bytes of shared memory, not {shared_bytes}")
    } else if (parameters.len() as u64) < entry.parameter_bytes {
        format!("its parameters take {} bytes, not {}", entry.parameter_bytes, parameters.len())
    } else {
        return Ok(());
    };
    Err(cause)
}

/// Walks the calls from `entry`, and fails at a function that holds something that the simulator lacks.
fn reachable_shared_variables(program: &Program, entry: &Entry) -> Result<Vec<SharedVariable>, Error> {
    let mut is_seen = vec![false; program.functions.len()];
    let mut is_used = vec![false; program.shared.len()];
    let mut pending = vec![entry.function];
    while let Some(index) = pending.pop() {
        if !std::mem::replace(&mut is_seen[index], true) {
            let function = &program.functions[index];
            if let Some(error) = &function.unsupported {
                return Err(error.clone());
            }
            pending.extend(&function.callees);
            function.shared.iter().for_each(|&variable| is_used[variable] = true);
        }
    }
    Ok(program.shared.iter().zip(is_used).filter(|(_, is_used)| *is_used).map(|(used, _)| used.clone()).collect())
}
