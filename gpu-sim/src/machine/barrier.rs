//! Where threads meet: warp collectives, block barriers and the cluster's barrier.
//!
//! As on a GPU, the lanes of a warp gather first, and then the warp arrives at a block barrier as a whole.

use super::cluster::Cluster;
use super::thread::Thread;
use super::{Fault, Grid, Outcome};
use crate::ErrorKind;
use crate::order::{Clock, ThreadId, publish};
use crate::program::{Barrier, Collective, Step, lanes_of};

#[derive(Default)]
pub struct BlockBarrier {
    arrived_warps: u32,
    /// `None` for all warps of the block.
    expected_warps: Option<u32>,
    /// The first thread to arrive, and its step.
    first: Option<(ThreadId, u32)>,
    /// Indices into the cluster's warps.
    waiting: Vec<usize>,
    predicates: u32,
    true_predicates: u32,
    clock: Clock,
}

#[derive(Default)]
pub struct ClusterBarrier {
    completed_phases: u32,
    /// The live threads that have not arrived in this phase.
    missing: u32,
    waiting: Vec<usize>,
    arriving: Clock,
    completed: Clock,
}

impl ClusterBarrier {
    pub fn new(threads: u32) -> Self {
        Self { missing: threads, ..Self::default() }
    }
}

/// What a gathering lane waits for. Lanes meet if theirs are equal.
#[derive(PartialEq, Eq)]
enum Meeting {
    Collective { form: usize, mask: u32 },
    Barrier { number: u32 },
}

impl Meeting {
    fn of(grid: &Grid, thread: &Thread) -> Option<Self> {
        match &grid.program.steps[thread.step as usize] {
            Step::Collective(step) => Some(Self::Collective { form: step.form, mask: thread.get(step.mask) as u32 }),
            Step::Barrier(step) => Some(Self::Barrier { number: thread.get(step.number) as u32 }),
            _ => None,
        }
    }
}

impl Cluster {
    pub fn meet(&mut self, grid: &mut Grid, index: usize) -> Outcome<()> {
        let thread = &self.threads[index];
        match (&grid.program.steps[thread.step as usize], Meeting::of(grid, thread)) {
            (Step::ClusterArrive { releases }, _) => {
                self.arrive_at_cluster(index, *releases && grid.is_checked());
                self.wake(index);
            }
            (Step::ClusterWait, _) if thread.cluster_arrivals > self.barrier.completed_phases => {
                self.barrier.waiting.push(index);
            }
            (Step::ClusterWait, _) => self.pass_cluster_barrier(index),
            (_, Some(Meeting::Collective { mask, .. })) if mask >> (index % 32) & 1 == 0 => {
                let message = format!("lane {} is not in its own member mask {mask:#010x}", index % 32);
                return Err(thread.fault(ErrorKind::DivergentBarrier, message));
            }
            (_, Some(Meeting::Barrier { number: number @ 16.. })) => {
                return Err(thread.fault(ErrorKind::OutOfBounds, format!("a block has barriers 0 to 15, not {number}")));
            }
            _ => {
                self.warps[index / 32].gathering |= 1 << (index % 32);
                self.try_gather(grid, index)?;
            }
        }
        Ok(())
    }

    /// Carries out the step of a gathering lane, if all lanes that it waits for have come.
    pub fn try_gather(&mut self, grid: &mut Grid, index: usize) -> Outcome<()> {
        let (warp, meeting) = (index / 32, Meeting::of(grid, &self.threads[index]));
        let members = match meeting {
            Some(Meeting::Collective { mask, .. }) => self.warps[warp].live & mask,
            _ => self.warps[warp].live,
        };
        if members & !self.warps[warp].gathering != 0
            || lanes_of(members).any(|lane| Meeting::of(grid, &self.threads[warp * 32 + lane]) != meeting)
        {
            return Ok(());
        }
        self.warps[warp].gathering &= !members;
        match &grid.program.steps[self.threads[index].step as usize] {
            Step::Collective(collective) => self.exchange(grid, collective, warp, members),
            Step::Barrier(barrier) => self.arrive_at_block(grid, barrier, index)?,
            _ => {}
        }
        Ok(())
    }

    /// Opens a block's barrier, if no warp that it waits for can still come.
    pub fn try_release(&mut self, grid: &Grid, rank: usize, number: usize) {
        let block = &mut self.blocks[rank];
        let barrier = &mut block.barriers[number];
        let Some((first, _)) = barrier.first else { return };
        let is_whole_block = barrier.waiting.len() as u32 == block.live_warps;
        let exited = if is_whole_block { self.block_warps as u32 - block.live_warps } else { 0 };
        if !barrier.expected_warps.map_or(is_whole_block, |expected| barrier.arrived_warps + exited >= expected) {
            return;
        }
        let mut barrier = std::mem::take(barrier);
        if is_whole_block && grid.is_checked() {
            publish(&mut barrier.clock, first.block_key(), &mut block.time);
        }
        for warp in barrier.waiting {
            for lane in lanes_of(self.warps[warp].live) {
                let thread = &mut self.threads[warp * 32 + lane];
                thread.knowledge.before = barrier.clock.clone();
                if let Step::Barrier(step) = &grid.program.steps[thread.step as usize]
                    && let Some(reduction) = &step.reduction
                {
                    thread.set(
                        reduction.result,
                        (reduction.operation)(barrier.true_predicates, barrier.predicates).into(),
                    );
                }
                self.wake(warp * 32 + lane);
            }
        }
    }

    pub fn arrive_at_cluster(&mut self, index: usize, releases: bool) {
        let rank = self.rank_of(index / 32);
        let (thread, barrier) = (&mut self.threads[index], &mut self.barrier);
        if thread.cluster_arrivals > barrier.completed_phases {
            return;
        }
        thread.cluster_arrivals = barrier.completed_phases + 1;
        if releases {
            barrier.arriving.join(&thread.knowledge.published(thread.id, &mut self.blocks[rank].time));
        }
        barrier.missing -= 1;
        if barrier.missing == 0 {
            (barrier.missing, barrier.completed) = (self.live_threads, std::mem::take(&mut barrier.arriving));
            barrier.completed_phases += 1;
            std::mem::take(&mut barrier.waiting).into_iter().for_each(|index| self.pass_cluster_barrier(index));
        }
    }

    fn pass_cluster_barrier(&mut self, index: usize) {
        self.threads[index].knowledge.before.join(&self.barrier.completed);
        self.wake(index);
    }

    fn exchange(&mut self, grid: &Grid, collective: &Collective, warp: usize, members: u32) {
        let own_step = |thread: &Thread| match &grid.program.steps[thread.step as usize] {
            Step::Collective(own) => &**own,
            _ => collective,
        };
        self.lanes.members = members;
        for lane in lanes_of(members) {
            let thread = &self.threads[warp * 32 + lane];
            for (value, &slot) in self.lanes.operands[lane].iter_mut().zip(&own_step(thread).operands) {
                *value = thread.get(slot);
            }
        }
        let orders_memory = collective.operation.is_none() && grid.is_checked();
        let clock = orders_memory.then(|| self.published_by(warp, members, true));
        for lane in lanes_of(members) {
            let thread = &mut self.threads[warp * 32 + lane];
            if let Some(operation) = collective.operation {
                for (value, &slot) in
                    operation(&collective.mode, &self.lanes, lane).iter().zip(&own_step(thread).results)
                {
                    thread.set(slot, *value);
                }
            } else if let Some(clock) = &clock {
                thread.knowledge.before = clock.clone();
            }
            self.wake(warp * 32 + lane);
        }
    }

    /// All that some lanes of a warp know, and with `includes_own`, all that they have done.
    fn published_by(&mut self, warp: usize, members: u32, includes_own: bool) -> Clock {
        let (rank, mut clock) = (self.rank_of(warp), Clock::default());
        let is_whole_warp = members == self.warps[warp].live;
        for lane in lanes_of(members) {
            let thread = &self.threads[warp * 32 + lane];
            clock.join(&thread.knowledge.before);
            if includes_own && !is_whole_warp {
                publish(&mut clock, thread.id.thread_key(), &mut self.blocks[rank].time);
            }
        }
        if includes_own && is_whole_warp {
            publish(&mut clock, self.threads[warp * 32].id.warp_key(), &mut self.blocks[rank].time);
        }
        clock
    }

    /// The warp of the thread at `index` has gathered at a block's barrier.
    fn arrive_at_block(&mut self, grid: &Grid, step: &Barrier, index: usize) -> Outcome<()> {
        let (warp, rank) = (index / 32, self.rank_of(index / 32));
        let members = self.warps[warp].live;
        let clock =
            if grid.is_checked() { self.published_by(warp, members, step.threads.is_some()) } else { Clock::default() };
        let leader = &self.threads[index];
        let (number, threads) =
            (leader.get(step.number) as u32 as usize, step.threads.map(|slot| leader.get(slot) as u32));
        let barrier = &mut self.blocks[rank].barriers[number];
        let diverge = |cause: &str, other| {
            Err(Fault::new(
                ErrorKind::DivergentBarrier,
                format!("barrier {number} is divergent: {cause}"),
                &[leader.site(), other],
            ))
        };
        let check_meeting = |other: (ThreadId, u32)| match &grid.program.steps[other.1 as usize] {
            Step::Barrier(theirs) if other.1 != leader.step && (step.is_aligned || theirs.is_aligned) => {
                diverge("threads wait at different instructions", other)
            }
            _ => Ok(()),
        };
        for lane in lanes_of(members) {
            let thread = &self.threads[warp * 32 + lane];
            check_meeting(thread.site())?;
            if let Step::Barrier(own) = &grid.program.steps[thread.step as usize]
                && let Some(reduction) = &own.reduction
            {
                barrier.predicates += 1;
                barrier.true_predicates += thread.get(reduction.predicate) as u32 & 1;
            }
        }
        if let Some(count) = threads.filter(|count| count % 32 != 0) {
            let message = format!("a barrier's count of threads is a multiple of 32, and {count} is not");
            return Err(leader.fault(ErrorKind::DivergentBarrier, message));
        }
        let expected_warps = threads.filter(|&count| count != 0).map(|count| count / 32);
        match barrier.first {
            None => (barrier.first, barrier.expected_warps) = (Some(leader.site()), expected_warps),
            Some(first) if barrier.expected_warps != expected_warps => diverge("the counts of threads differ", first)?,
            Some(first) if expected_warps.is_none() => check_meeting(first)?,
            Some(_) => {}
        }
        barrier.arrived_warps += 1;
        barrier.clock.join(&clock);
        if step.waits {
            barrier.waiting.push(warp);
        } else {
            lanes_of(members).for_each(|lane| self.wake(warp * 32 + lane));
        }
        self.try_release(grid, rank, number);
        Ok(())
    }
}
