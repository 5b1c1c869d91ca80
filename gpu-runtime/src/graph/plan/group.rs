//! Chooses which kernels to fuse, and says why not the others.
//!
//! A group runs where its last member stood. So it can grow only until some other step depends on it.

use super::order::{self, Sources};
use crate::graph::Fuse;
use crate::graph::fuse::Fuser;
use crate::graph::step::{Slice, Step, Work};
use crate::graph::tree::Tree;

/// The most kernels in one. More would gain little, and take long to compile.
const MAX_MEMBERS: usize = 32;

struct Grouping<'a> {
    steps: &'a [Step],
    tree: &'a Tree,
    fuser: &'a mut Fuser,
    /// By step, the last member of its group so far.
    leaders: Vec<usize>,
    /// By step, the members of the group that it leads, in an order in which they can run.
    members: Vec<Vec<usize>>,
    /// By leader.
    is_closed: Vec<bool>,
    /// By step.
    unfused: Vec<Vec<String>>,
}

/// Zeros must have been sunk to their first use.
pub(super) fn fuse(steps: &[Step], pin_count: usize, tree: &Tree, fuser: &mut Fuser) -> Vec<Step> {
    let (count, (sources, _)) = (steps.len(), order::sources(steps, pin_count));
    let (leaders, members) = ((0..count).collect(), (0..count).map(|index| vec![index]).collect());
    let (is_closed, unfused) = (vec![false; count], vec![Vec::new(); count]);
    let mut grouping = Grouping { steps, tree, fuser, leaders, members, is_closed, unfused };
    // By step, the last barrier before it.
    let (mut barriers, mut barrier) = (Vec::with_capacity(count), 0);
    for (index, conflicts) in order::conflicts(steps, pin_count).into_iter().enumerate() {
        if steps[index].is_barrier() {
            grouping.is_closed[barrier..index].fill(true);
            barrier = index;
        }
        barriers.push(barrier);
        grouping.join(index, &sources[index]);
        for leader in conflicts.into_iter().map(|earlier| grouping.leaders[earlier]).filter(|&leader| leader != index) {
            grouping.is_closed[leader] = true;
        }
    }

    // Zeros from before a loop are there in its first turn only.
    let is_zero = |step: usize, slice: &Slice| {
        let mut writers = sources[step].iter().filter(|(pin, _)| *pin == slice.pin).map(|(_, writer)| *writer);
        writers.all(|writer| {
            writer.is_some_and(|writer| writer >= barriers[step] && matches!(steps[writer].work, Work::Zero))
        })
    };
    let Grouping { fuser, members, mut unfused, .. } = grouping;
    let fuse_group = |members: Vec<usize>| {
        let step = match members.iter().map(|&member| &steps[member]).collect::<Vec<_>>()[..] {
            [only] => only.clone(),
            ref all => {
                fuser.fuse(all, |index, slice| is_zero(members[index], slice)).expect("the group has been checked")
            }
        };
        Step { unfused: members.iter().flat_map(|&member| std::mem::take(&mut unfused[member])).collect(), ..step }
    };
    members.into_iter().filter(|members| !members.is_empty()).map(fuse_group).collect()
}

impl Grouping<'_> {
    /// Makes `index` the leader of each group that feeds it and that it can be fused with.
    fn join(&mut self, index: usize, sources: &Sources) {
        let is_launch = |step: usize| matches!(self.steps[step].work, Work::Launch(..));
        let feeders =
            sources.iter().filter_map(|&(_, writer)| writer).filter(|&feeder| is_launch(feeder) && is_launch(index));
        let mut feeders: Vec<_> = feeders.map(|feeder| (self.leaders[feeder], feeder)).collect();
        feeders.sort_unstable();
        feeders.dedup_by_key(|(leader, _)| *leader);
        for (leader, feeder) in feeders {
            match self.joined(feeder, index) {
                Err(reason) => {
                    self.unfused[index].push(format!("`{}`: {reason}", self.tree.nodes[self.steps[feeder].node].path))
                }
                Ok(members) => {
                    std::mem::take(&mut self.members[leader])
                        .into_iter()
                        .for_each(|member| self.leaders[member] = index);
                    self.members[index] = members;
                }
            }
        }
    }

    /// The members of both steps' groups. Open groups do not depend on each other, so either can come first.
    fn joined(&mut self, feeder: usize, index: usize) -> Result<Vec<usize>, String> {
        for step in [&self.steps[index], &self.steps[feeder]] {
            let node = &self.tree.nodes[step.node];
            let allowed = if node.options.get() == Some(&Fuse(false)) {
                Err("has the option `Fuse(false)`")
            } else {
                self.fuser.admit(step)
            };
            allowed.map_err(|reason| format!("`{}` {reason}", node.path))?;
        }
        let leader = self.leaders[feeder];
        let members = [&self.members[leader][..], &self.members[index]].concat();
        if members.len() > MAX_MEMBERS {
            return Err(format!("one kernel does the work of {MAX_MEMBERS} at most"));
        }
        self.fuser.check(&members.iter().map(|&member| &self.steps[member]).collect::<Vec<_>>())?;
        if self.is_closed[leader] { Err("other work has to run between the two".into()) } else { Ok(members) }
    }
}
