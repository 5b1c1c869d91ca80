//! The threads and blocks of a cluster, and their turns.

use std::collections::VecDeque;

use super::barrier::{BlockBarrier, ClusterBarrier};
use super::thread::{Pause, Running, Thread};
use super::{Grid, Outcome};
use crate::memory::{Memory, Region};
use crate::order::ThreadId;
use crate::program::{Lanes, lanes_of};

pub struct Cluster {
    pub blocks: Vec<Block>,
    /// Block by block. Lanes that the last warp of a block lacks count as exited.
    pub threads: Vec<Thread>,
    pub warps: Vec<Warp>,
    pub block_warps: usize,
    /// Indices into `threads`.
    pub ready: VecDeque<usize>,
    pub barrier: ClusterBarrier,
    pub live_threads: u32,
    /// Room for the operands of a collective.
    pub lanes: Box<Lanes>,
}

pub struct Block {
    pub index: [u32; 3],
    pub shared: Memory,
    pub time: u32,
    pub live_warps: u32,
    pub barriers: [BlockBarrier; 16],
}

#[derive(Clone, Copy, Default)]
pub struct Warp {
    /// The lanes that have not exited.
    pub live: u32,
    /// The lanes that wait for other lanes of the warp.
    pub gathering: u32,
}

impl Cluster {
    pub fn new(grid: &Grid) -> Self {
        let block = |_| {
            let mut shared = Memory::default();
            for variable in &grid.plan.shared {
                let mut region = Region::allocate(variable.name.clone(), variable.size as usize, 1);
                region.address = variable.address;
                shared.insert(region);
            }
            Block { index: [0; 3], shared, time: 0, live_warps: 0, barriers: Default::default() }
        };
        let block_warps = grid.plan.block_threads.div_ceil(32) as usize;
        let warps = block_warps * grid.plan.cluster_blocks as usize;
        Self {
            blocks: (0..grid.plan.cluster_blocks).map(block).collect(),
            threads: (0..warps * 32).map(|_| Thread::new(&grid.program.functions[grid.plan.entry.function])).collect(),
            warps: vec![Warp::default(); warps],
            block_warps,
            ready: VecDeque::new(),
            barrier: ClusterBarrier::default(),
            live_threads: 0,
            lanes: Box::new(Lanes { members: 0, operands: Default::default() }),
        }
    }

    /// Makes a new or finished cluster the one with `number`.
    pub fn start(&mut self, grid: &mut Grid, number: u32) {
        let (plan, entry) = (grid.plan, &grid.program.functions[grid.plan.entry.function]);
        self.live_threads = plan.cluster_blocks * plan.block_threads;
        self.barrier = ClusterBarrier::new(self.live_threads);
        for (rank, block) in self.blocks.iter_mut().enumerate() {
            let number = number * plan.cluster_blocks + rank as u32;
            (block.index, block.time, block.live_warps) = (plan.block_index(number), 0, self.block_warps as u32);
            block.barriers = Default::default();
            block.shared.regions_mut().iter_mut().for_each(Region::scramble);
            for thread in 0..plan.block_threads as u16 {
                let index = rank * self.block_warps * 32 + usize::from(thread);
                self.threads[index].start(entry, ThreadId { block: number, thread });
                self.warps[index / 32].live |= 1 << (index % 32);
                self.ready.push_back(index);
            }
        }
    }

    pub fn is_done(&self) -> bool {
        self.live_threads == 0
    }

    pub fn run_round(&mut self, grid: &mut Grid) -> Outcome<()> {
        for _ in 0..self.ready.len() {
            let Some(index) = self.ready.pop_front() else { break };
            let rank = self.rank_of(index / 32);
            match (Running { grid, blocks: &mut self.blocks, rank, thread: &mut self.threads[index] }).run()? {
                Pause::Yield => self.ready.push_back(index),
                Pause::Meet => self.meet(grid, index)?,
                Pause::Exit => self.exit(grid, index)?,
            }
        }
        Ok(())
    }

    pub fn rank_of(&self, warp: usize) -> usize {
        if warp < self.block_warps { 0 } else { warp / self.block_warps }
    }

    /// Lets a waiting thread go on after its step.
    pub fn wake(&mut self, index: usize) {
        self.threads[index].step += 1;
        self.ready.push_back(index);
    }

    /// An exited thread counts as arrived wherever others wait for it.
    fn exit(&mut self, grid: &mut Grid, index: usize) -> Outcome<()> {
        let (warp, rank) = (index / 32, self.rank_of(index / 32));
        grid.changes += 1;
        self.threads[index].has_exited = true;
        self.live_threads -= 1;
        self.warps[warp].live &= !(1 << (index % 32));
        for lane in lanes_of(self.warps[warp].gathering) {
            if self.warps[warp].gathering >> lane & 1 == 1 {
                self.try_gather(grid, warp * 32 + lane)?;
            }
        }
        if self.warps[warp].live == 0 {
            self.blocks[rank].live_warps -= 1;
            (0..16).for_each(|number| self.try_release(grid, rank, number));
        }
        self.arrive_at_cluster(index, grid.is_checked() && self.blocks.len() > 1);
        Ok(())
    }
}
