//! Runs a grid.
//!
//! Clusters run one after another, which keeps memory small. Only when those that run cannot finish by themselves do
//! more start, up to what the GPU holds. In a round, each thread that can run goes on until it waits or has spun once.

mod access;
mod barrier;
mod call;
mod cluster;
mod print;
mod stall;
mod thread;

use crate::launch::{Plan, coordinates};
use crate::memory::{Memory, Region};
use crate::order::{History, Releases, ThreadId};
use crate::program::Program;
use crate::{Error, ErrorKind, Site};
use cluster::Cluster;
use stall::{Verdict, Watch};

pub fn run(
    program: &Program,
    plan: &Plan,
    memory: &mut Memory,
    variables: &mut Memory,
    parameters: &[u8],
) -> Result<(), Error> {
    let mut block = Region::allocate("the parameters".to_owned(), plan.entry.parameter_bytes as usize, 1);
    block.bytes().copy_from_slice(&parameters[..plan.entry.parameter_bytes as usize]);
    (block.address, block.is_writable) = (0, false);
    let mut workspace = 0;
    if plan.launch.cooperative {
        let region = Region::allocate("the grid's barrier".to_owned(), 8, 1);
        workspace = region.address;
        variables.insert(region);
    }
    let (parameters, releases) = (Memory::default(), Releases::default());
    let mut grid =
        Grid { program, plan, memory, variables, parameters, workspace, releases, changes: 0, polls: 0, clock: 0 };
    grid.parameters.insert(block);
    let result = grid.run();
    grid.variables.remove(workspace);
    for memory in [grid.variables, grid.memory] {
        memory.regions_mut().iter_mut().for_each(|region| region.history = History::default());
    }
    result.map_err(|fault| fault.into_error(program, plan))
}

/// What all threads of a launch share.
struct Grid<'a> {
    program: &'a Program,
    plan: &'a Plan<'a>,
    memory: &'a mut Memory,
    variables: &'a mut Memory,
    parameters: Memory,
    workspace: u64,
    releases: Releases,
    /// Counts what could end another thread's spin: writes that change shared or global memory, and exits.
    changes: u64,
    /// Counts what a spin is made of: strong reads and sleeps.
    polls: u64,
    clock: u64,
}

struct Fault {
    kind: ErrorKind,
    message: String,
    /// Threads, and the step of each.
    sites: Vec<(ThreadId, u32)>,
}

type Outcome<T> = Result<T, Box<Fault>>;

impl Grid<'_> {
    fn is_checked(&self) -> bool {
        self.plan.launch.strict
    }

    fn run(&mut self) -> Outcome<()> {
        let (mut running, mut spare): (Vec<Cluster>, Vec<Cluster>) = (Vec::new(), Vec::new());
        let (mut started, mut wanted) = (0, if self.plan.launch.cooperative { self.plan.clusters } else { 1 });
        let mut watch = Watch::default();
        loop {
            while started < self.plan.clusters && running.len() < wanted as usize {
                let mut cluster = spare.pop().unwrap_or_else(|| Cluster::new(self));
                cluster.start(self, started);
                running.push(cluster);
                started += 1;
                watch = Watch::default();
            }
            for cluster in &mut running {
                cluster.run_round(self)?;
            }
            spare.extend(running.extract_if(.., |cluster| cluster.is_done()));
            let can_start = started < self.plan.clusters && running.len() < self.plan.resident_clusters as usize;
            if running.is_empty() && !can_start {
                return Ok(());
            }
            match watch.judge(self, &running) {
                Verdict::Stuck | Verdict::Slow if can_start => {
                    wanted = (2 * wanted).min(self.plan.resident_clusters);
                }
                Verdict::Stuck => return Err(stall::deadlock(&running, self.plan.clusters - started)),
                Verdict::Slow | Verdict::Moving => {}
            }
        }
    }
}

impl Fault {
    fn new(kind: ErrorKind, message: String, sites: &[(ThreadId, u32)]) -> Box<Self> {
        Box::new(Self { kind, message, sites: sites.to_vec() })
    }

    fn into_error(self, program: &Program, plan: &Plan) -> Error {
        let site = |&(id, step): &(ThreadId, u32)| Site {
            thread: Some((plan.block_index(id.block), coordinates(id.thread.into(), plan.launch.block))),
            ..program.site(program.origins[step as usize])
        };
        Error { kind: self.kind, message: self.message, sites: self.sites.iter().map(site).collect() }
    }
}
