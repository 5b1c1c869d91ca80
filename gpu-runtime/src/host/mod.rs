//! Runs compiled host code on all cores.

#[cfg(target_arch = "x86_64")]
mod bypass;
mod cores;
mod memory;
mod report;
mod team;

use std::pin::Pin;
pub use std::sync::atomic::Ordering;

use cores::cores;
pub(crate) use cores::{in_order, near_home};
pub use gpu_language::hardware;
pub use half::{bf16, f16};
pub use memory::{load, load_ordered, parameter, store, update};
pub use report::{any_failure, grid_barrier, print, report};
pub use team::pause;

/// Up to this many blocks of a light kernel are done before another core would have woken.
const SMALL_GRID: u64 = 32;
/// More shares than cores, so that one slow core holds up little.
const SHARES_PER_CORE: u64 = 8;

/// A kernel as native code.
pub struct Code {
    /// What to call.
    pub entry: Entry,
    /// The shared memory that it needs, beyond what a launch asks for.
    pub static_shared_bytes: usize,
    /// Whether one iteration of its work loop can take long.
    pub has_nested_loops: bool,
    /// An output that can be written in another place first.
    pub overwritten: Option<Overwritten>,
}

/// A slice that a kernel never reads, and of which iteration `i` writes all of element `i` and no other.
#[derive(Clone, Copy)]
pub struct Overwritten {
    /// Its place in the parameter block.
    pub offset: usize,
    /// The size of an element.
    pub stride: u64,
    /// The size of the parameter block.
    pub parameter_bytes: usize,
}

/// The ways to run a kernel, from the fastest to the most general.
#[derive(Clone, Copy)]
pub enum Entry {
    /// Its iterations are independent. It runs a contiguous share of them, as block `share` of a grid of `shares`.
    Shares(unsafe fn(&Thread)),
    /// It runs one thread to its end.
    Threads(unsafe fn(&Thread)),
    /// It makes a task for one thread, which yields while it waits for others.
    Tasks(unsafe fn(&Thread) -> Task<'_>),
}

/// A thread that can wait.
pub type Task<'a> = Pin<Box<dyn Future<Output = ()> + 'a>>;

/// What one thread of a kernel knows.
#[derive(Clone, Copy)]
pub struct Thread {
    /// The parameter block.
    pub parameters: *const u8,
    /// Its place in its block.
    pub position: [u32; 3],
    /// Its block's place in the grid.
    pub block: [u32; 3],
    /// The threads of a block.
    pub block_shape: [u32; 3],
    /// The blocks of the grid.
    pub grid_shape: [u32; 3],
    /// Its block's shared memory.
    pub shared: *mut u8,
    /// The size of that.
    pub shared_bytes: u32,
    seat: team::Seat,
}

/// A launch, which every core takes its threads from.
struct Launch(Thread);

// SAFETY: the parameter block is only read, and the other pointers of this model thread are null.
unsafe impl Sync for Launch {}

/// Runs a launch to its end. `shared_bytes` is the dynamic shared memory, as a GPU would be given it.
///
/// # Safety
/// `parameters` must be the block that `code` expects, with addresses of host memory that it may use.
pub unsafe fn run(
    code: &Code,
    grid: [u32; 3],
    block: [u32; 3],
    shared_bytes: usize,
    cooperative: bool,
    cluster: u32,
    parameters: *const u8,
) {
    let launch = &Launch(Thread {
        parameters,
        position: [0; 3],
        block: [0; 3],
        block_shape: block,
        grid_shape: grid,
        shared: std::ptr::null_mut(),
        shared_bytes: (shared_bytes + code.static_shared_bytes) as u32,
        seat: team::Seat::NONE,
    });
    let (blocks, cluster) = (volume(grid), u64::from(cluster));
    match code.entry {
        Entry::Shares(run) => {
            #[cfg(target_arch = "x86_64")]
            // SAFETY: the caller vouches for the parameters, and the compiler for `output`.
            if code.overwritten.is_some_and(|output| unsafe { bypass::run(run, output, launch) }) {
                return;
            }
            let is_small = blocks <= SMALL_GRID && !code.has_nested_loops;
            let shares = if is_small { 1 } else { cores() * SHARES_PER_CORE };
            near_home(shares as usize, &|share| {
                // SAFETY: the caller vouches for the parameters, and the code needs no shared memory.
                unsafe { run(&Thread { block: [share as u32, 0, 0], grid_shape: [shares as u32, 1, 1], ..launch.0 }) };
            });
        }
        Entry::Threads(run) => in_order(blocks, &|next| {
            let mut shared = launch.shared_memory(1);
            while let Some(block) = next() {
                // SAFETY: as above, and the shared memory is of the size that the code is told.
                launch.threads(block, shared.as_mut_ptr().cast()).for_each(|thread| unsafe { run(&thread) });
            }
        }),
        // Every block must make progress, which a pool that is busy elsewhere does not promise.
        Entry::Tasks(start) if cooperative => std::thread::scope(|scope| {
            let each = (blocks / cluster).div_ceil(cores()) * cluster;
            for first in (0..blocks).step_by(each as usize) {
                // SAFETY: the caller vouches for the parameters.
                scope.spawn(move || unsafe {
                    team::Team::new(launch, each.min(blocks - first), cluster).run(start, first)
                });
            }
        }),
        Entry::Tasks(start) => in_order(blocks / cluster, &|next| {
            let mut team = team::Team::new(launch, cluster, cluster);
            while let Some(index) = next() {
                // SAFETY: the caller vouches for the parameters.
                unsafe { team.run(start, index * cluster) };
            }
        }),
    }
}

/// Runs `work` with fused multiply-add and AVX2, where the processor has them.
#[inline(always)]
pub fn with_fma(work: impl FnOnce()) {
    #[cfg(target_arch = "x86_64")]
    if std::is_x86_feature_detected!("avx2") && std::is_x86_feature_detected!("fma") {
        #[target_feature(enable = "avx2,fma")]
        fn enabled(work: impl FnOnce()) {
            work();
        }
        // SAFETY: the features have just been detected.
        return unsafe { enabled(work) };
    }
    work();
}

impl Launch {
    /// The threads of the block with this index.
    fn threads(&self, block: u64, shared: *mut u8) -> impl Iterator<Item = Thread> {
        let (model, [width, height, depth]) =
            (Thread { block: position(block, self.0.grid_shape), shared, ..self.0 }, self.0.block_shape);
        let rows = (0..depth).flat_map(move |z| (0..height).map(move |y| (y, z)));
        rows.flat_map(move |(y, z)| (0..width).map(move |x| Thread { position: [x, y, z], ..model }))
    }

    /// The units of 16 bytes in one block's shared memory.
    fn shared_units(&self) -> usize {
        (self.0.shared_bytes as usize).div_ceil(size_of::<u128>())
    }

    fn shared_memory(&self, blocks: usize) -> Vec<u128> {
        vec![0; self.shared_units() * blocks]
    }
}

fn volume(shape: [u32; 3]) -> u64 {
    shape.map(u64::from).iter().product()
}

fn position(index: u64, shape: [u32; 3]) -> [u32; 3] {
    let [width, height, _] = shape.map(u64::from);
    [index % width, index / width % height, index / width / height].map(|coordinate| coordinate as u32)
}
