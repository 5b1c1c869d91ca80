//! Chooses which kernels to fuse, and says why not the others.
//!
//! A group runs where its last member stood. So it can grow only until some other step depends on it.

use std::collections::HashMap;

use super::order::{self, Sources};
use crate::graph::Fuse;
use crate::graph::fuse::{Fuser, Recipe};
use crate::graph::step::{Slice, Step, Work};
use crate::graph::tree::Tree;

/// The most kernels in one. More would gain little, and take long to compile.
const MAX_MEMBERS: usize = 32;

/// A launch of so few blocks spends much of its time finding out its sizes. If one that stays alone comes `FREQUENT` times,
/// it is compiled for them, as a group of one. `MAX_FREQUENT` bounds what that adds to a build.
const SMALL_BLOCKS: u32 = 256;
const FREQUENT: usize = 8;
const MAX_FREQUENT: usize = 8;

struct Grouping<'a, 'pins> {
    steps: &'a [Step],
    tree: &'a Tree,
    fuser: &'a mut Fuser<'pins>,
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
pub(super) fn fuse(steps: &[Step], tree: &Tree, fuser: &mut Fuser<'_>) -> Vec<Step> {
    let pin_count = fuser.pins.len();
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
    let groups: Vec<_> = members.into_iter().filter(|members| !members.is_empty()).collect();
    let steps_of = |group: &[usize]| group.iter().map(|&member| &steps[member]).collect::<Vec<_>>();
    let recipe = |group: &Vec<usize>| {
        let is_wanted = group.len() > 1 || is_small(&steps[group[0]]) && may_fuse(tree, &steps[group[0]]);
        is_wanted.then(|| fuser.recipe(&steps_of(group), |index, slice| is_zero(group[index], slice)).ok()).flatten()
    };
    let recipes: Vec<_> = groups.iter().map(recipe).collect();
    let singles =
        groups.iter().zip(&recipes).filter_map(|(group, recipe)| recipe.as_ref().filter(|_| group.len() == 1));
    let frequent = most_frequent(&singles.collect::<Vec<_>>());
    let compile = |(group, recipe): (&Vec<usize>, Option<Recipe>)| {
        let step = match recipe.filter(|recipe| group.len() > 1 || frequent.contains(recipe)) {
            None if group.len() == 1 => Some(steps[group[0]].clone()),
            recipe => recipe.and_then(|recipe| fuser.fuse(&steps_of(group), recipe).ok()),
        };
        let unfused = group.iter().flat_map(|&member| std::mem::take(&mut unfused[member])).collect();
        Step { unfused, ..step.expect("the group has been checked") }
    };
    groups.iter().zip(recipes).map(compile).collect()
}

fn may_fuse(tree: &Tree, step: &Step) -> bool {
    tree.nodes[step.node].options.get() != Some(&Fuse(false))
}

fn is_small(step: &Step) -> bool {
    matches!(step.work, Work::Launch(_, geometry) if geometry.grid[0] <= SMALL_BLOCKS)
}

fn most_frequent(recipes: &[&Recipe]) -> Vec<Recipe> {
    let (mut firsts, mut counts) = (HashMap::new(), vec![0; recipes.len()]);
    for (position, &recipe) in recipes.iter().enumerate() {
        counts[*firsts.entry(recipe).or_insert(position)] += 1;
    }
    let mut ranked: Vec<(usize, usize)> = counts.into_iter().zip(0..).filter(|&(count, _)| count >= FREQUENT).collect();
    ranked.sort_unstable();
    ranked.iter().rev().take(MAX_FREQUENT).map(|&(_, first)| recipes[first].clone()).collect()
}

impl Grouping<'_, '_> {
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
            let allowed =
                if !may_fuse(self.tree, step) { Err("has the option `Fuse(false)`") } else { self.fuser.admit(step) };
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
