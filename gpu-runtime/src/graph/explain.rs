//! What a graph says of its own plan.

use std::fmt;
use std::time::Duration;

use super::step::{Effect, Pin, Role, Step, Work};
use super::tree::{Kind, ROOT};
use super::{Graph, Optimize, plan};
use crate::{Error, Result};

/// A graph's plan, from [`Graph::explain`] or [`Graph::profile`]. It prints as two tables.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Explanation {
    /// The graph's name.
    pub name: String,
    /// The setting that the plan follows. `Adaptive` has become one of the others.
    pub optimize: Optimize,
    /// What one run does, in an order in which it could be done.
    pub launches: Vec<LaunchReport>,
    /// The paths of the nodes that do not run, because nothing uses their results.
    pub dropped: Vec<String>,
    /// The pins, in the order of their declaration.
    pub pins: Vec<PinReport>,
    /// The memory that all the intermediates share.
    pub arena_bytes: usize,
    /// The memory of the state, and of the counters that nodes keep at zero.
    pub state_bytes: usize,
}

/// One kernel, fill, copy or host call of a plan, or one end of a loop.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct LaunchReport {
    /// A kernel's name, or `zero`, `fill`, `copy`, `host`, `repeat`, `while` or `end`.
    pub name: String,
    /// The paths of the nodes that it does the work of: several if they are fused.
    pub nodes: Vec<String>,
    /// The blocks and the threads in each, if it is a kernel.
    pub shape: Option<(u64, u32)>,
    /// The launches that it waits for, by index.
    pub after: Vec<usize>,
    /// Whether it starts early, and does that waiting on the GPU.
    pub overlaps: bool,
    /// Whether a GPU gets to it within one CUDA graph.
    pub is_replayed: bool,
    /// The number of loops around it.
    pub depth: usize,
    /// The bytes of its pins, counted twice where it may both read and write them.
    pub bytes: usize,
    /// Why it is not fused with each of the kernels that feed it.
    pub unfused: Vec<String>,
    /// How long it took, in a profile.
    pub timing: Option<Timing>,
}

/// The time of one launch in a profile.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Timing {
    /// The time of all its turns.
    pub total: Duration,
    /// How often it ran, which in a loop is not once.
    pub turns: u64,
}

/// One pin of a plan.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct PinReport {
    /// Its path.
    pub path: String,
    /// Its type, such as `[f32; 100]`.
    pub type_name: String,
    /// Its size.
    pub bytes: usize,
    /// Where it lies.
    pub storage: Storage,
}

/// Where a pin lies.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Storage {
    /// With the caller of `run`.
    Argument,
    /// At that offset in the arena.
    Arena(usize),
    /// At that offset in the state.
    State(usize),
    /// Nowhere: it stays in the registers of a fused kernel, or nothing needs it.
    Nowhere,
}

/// A node of a graph, from [`Graph::node`].
#[derive(Clone, Copy)]
pub struct Node<'a> {
    graph: &'a Graph,
    index: usize,
}

impl Graph {
    /// What was fused and why the rest was not, the launches, and where each pin lies.
    pub fn explain(&self) -> Explanation {
        self.explain_with(None)
    }

    /// The node at `path`, such as `encoder/dense#2/relu`. The empty path is the whole graph.
    pub fn node(&self, path: &str) -> Result<Node<'_>> {
        let paths = self.recording.tree.nodes.iter().map(|node| &*node.path);
        match paths.clone().position(|known| known == path) {
            Some(index) => Ok(Node { graph: self, index }),
            None => Err(Error::bad_argument(
                &self.name,
                path,
                format!("is no node{}", near(path, &paths.collect::<Vec<_>>()[1..])),
            )),
        }
    }

    pub(super) fn explain_with(&self, timings: Option<&[Timing]>) -> Explanation {
        let (plan, nodes) = (&self.plan, &self.recording.tree.nodes);
        let mut depth = 0;
        let launch = |(index, step): (usize, &Step)| {
            let before = depth;
            depth += plan::depth_change(step);
            let mut paths: Vec<_> = self.nodes_of(step).map(|node| nodes[node].path.clone()).collect();
            paths.dedup();
            LaunchReport {
                name: step.name().into(),
                nodes: if let Work::Zero = step.work { Vec::new() } else { paths },
                shape: match step.work {
                    Work::Launch(_, it) => Some((it.grid.map(u64::from).iter().product(), it.block.iter().product())),
                    _ => None,
                },
                after: plan.slots[index].after.clone(),
                overlaps: self.runner.overlaps(index),
                is_replayed: self.runner.is_batched(index),
                depth: before.min(depth) as usize,
                bytes: step
                    .slices()
                    .map(|slice| slice.bytes.len() << usize::from(slice.effect == Effect::Change))
                    .sum(),
                unfused: step.unfused.clone(),
                timing: timings.map(|timings| timings[index]).filter(|timing| timing.turns > 0),
            }
        };
        let pin = |(pin, offset): (&Pin, &Option<usize>)| PinReport {
            path: pin.path.clone(),
            type_name: pin.type_name(),
            bytes: pin.bytes,
            storage: match (pin.role, *offset) {
                _ if pin.is_argument() => Storage::Argument,
                (Role::State | Role::Counters, Some(offset)) => Storage::State(offset - plan.arena.state.start),
                (_, Some(offset)) if pin.bytes > 0 => Storage::Arena(offset),
                _ => Storage::Nowhere,
            },
        };
        let mut is_dropped = vec![false; nodes.len()];
        for (steps, value) in [(&self.recording.steps, true), (&plan.steps, false)] {
            for step in steps.iter().filter(|step| !step.is_implicit()) {
                self.nodes_of(step)
                    .for_each(|node| is_dropped[node] = value && matches!(nodes[node].kind, Kind::Call(_)));
            }
        }
        Explanation {
            name: self.name.clone(),
            optimize: plan.optimize,
            launches: plan.steps.iter().enumerate().map(launch).collect(),
            dropped: nodes.iter().zip(is_dropped).filter(|it| it.1).map(|(node, _)| node.path.clone()).collect(),
            pins: plan.pins[..self.recording.pins.len()].iter().zip(&plan.arena.offsets).map(pin).collect(),
            arena_bytes: plan.arena.bytes,
            state_bytes: plan.arena.counters.end - plan.arena.bytes,
        }
    }

    fn nodes_of(&self, step: &Step) -> impl Iterator<Item = usize> {
        step.origins.iter().map(|&origin| self.recording.steps[origin].node)
    }
}

impl<'a> Node<'a> {
    /// The names from the graph down to it, joined by `/`.
    pub fn path(self) -> &'a str {
        &self.graph.recording.tree.nodes[self.index].path
    }

    /// Its option of that type, its own or inherited.
    pub fn option<T: 'static>(self) -> Option<&'a T> {
        self.graph.recording.tree.nodes[self.index].options.get()
    }

    /// The nodes directly inside it.
    pub fn children(self) -> impl Iterator<Item = Node<'a>> {
        let nodes = self.graph.recording.tree.nodes.iter().enumerate().skip(self.index + 1);
        nodes.filter(move |(_, node)| node.parent == self.index).map(move |(index, _)| Node { index, ..self })
    }

    /// The indices in [`Explanation::launches`] of those that do its work, or the work of a node inside it.
    pub fn launches(self) -> Vec<usize> {
        let Self { graph, index } = self;
        let is_inside = |node| index == ROOT || graph.recording.tree.ancestry(node).any(|outer| outer == index);
        (0..graph.plan.steps.len()).filter(|&step| graph.nodes_of(&graph.plan.steps[step]).any(is_inside)).collect()
    }
}

impl Explanation {
    /// The launches that are kernels.
    pub fn kernels(&self) -> impl Iterator<Item = &LaunchReport> {
        self.launches.iter().filter(|launch| launch.shape.is_some())
    }
}

impl LaunchReport {
    /// Its bytes over its time, in a profile.
    pub fn gigabytes_per_second(&self) -> Option<f64> {
        let Timing { total, turns } = self.timing.filter(|timing| !timing.total.is_zero())?;
        Some(self.bytes as f64 * turns as f64 / total.as_secs_f64() / 1e9)
    }

    fn row(&self, index: usize) -> Vec<String> {
        let indent = "  ".repeat(self.depth);
        let is_named_by_nodes = self.nodes.len() > 1
            || self
                .nodes
                .iter()
                .any(|path| path.rsplit('/').flat_map(|name| name.split('#')).next() == Some(&self.name));
        let work = match self.nodes.join(" + ") {
            nodes if nodes.is_empty() => self.name.clone(),
            nodes if is_named_by_nodes => nodes,
            nodes => format!("{nodes}: {}", self.name),
        };
        let after: Vec<_> = self.after.iter().map(usize::to_string).collect();
        let time = |Timing { total, turns }| {
            let times = if turns > 1 { format!("{turns} x ") } else { String::new() };
            format!("{times}{:.1}", total.as_secs_f64() * 1e6 / turns as f64)
        };
        vec![
            index.to_string(),
            indent + &work,
            self.shape.map(|(blocks, threads)| format!("{blocks} x {threads}")).unwrap_or_default(),
            after.join(" ") + if self.overlaps { " (overlapped)" } else { "" },
            self.bytes.to_string(),
            self.timing.map(time).unwrap_or_default(),
            self.gigabytes_per_second().map(|rate| format!("{rate:.1}")).unwrap_or_default(),
        ]
    }
}

impl Timing {
    pub(super) fn add(&mut self, time: Duration) {
        (self.total, self.turns) = (self.total + time, self.turns + 1);
    }
}

impl fmt::Display for Explanation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { name, optimize, arena_bytes, state_bytes, .. } = self;
        writeln!(f, "{name} (optimize = {optimize}): {arena_bytes} bytes of arena, {state_bytes} of state\n")?;
        let heading = ["", "launch", "threads", "after", "bytes", "us", "GB/s"];
        let columns = if self.launches.iter().any(|launch| launch.timing.is_some()) { 7 } else { 5 };
        table(
            f,
            &heading[..columns],
            self.launches.iter().enumerate().map(|(index, launch)| launch.row(index)).collect(),
        )?;
        for (index, launch) in self.launches.iter().enumerate() {
            launch.unfused.iter().try_for_each(|reason| writeln!(f, "{index} is not fused with {reason}"))?;
        }
        if !self.dropped.is_empty() {
            writeln!(f, "dropped as unused: {}", self.dropped.join(", "))?;
        }
        writeln!(f)?;
        let row = |PinReport { path, type_name, bytes, storage }: &PinReport| {
            let storage = match storage {
                Storage::Argument => "argument".into(),
                Storage::Arena(offset) => format!("arena + {offset}"),
                Storage::State(offset) => format!("state + {offset}"),
                Storage::Nowhere => "no memory".into(),
            };
            vec![path.clone(), type_name.clone(), bytes.to_string(), storage]
        };
        table(f, &["pin", "type", "bytes", "place"], self.pins.iter().map(row).collect())
    }
}

impl fmt::Debug for Node<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Node `{}` of `{}`", self.path(), self.graph.name)
    }
}

/// Has a column for each heading.
fn table(f: &mut fmt::Formatter<'_>, headings: &[&str], mut rows: Vec<Vec<String>>) -> fmt::Result {
    /// One long cell, such as a fusion of many nodes, does not widen every row.
    const MAX_WIDTH: usize = 60;
    rows.insert(0, headings.iter().map(|&heading| heading.into()).collect());
    let width =
        |column: usize| rows.iter().map(|row| row[column].chars().count()).filter(|&width| width <= MAX_WIDTH).max();
    let widths: Vec<_> = (0..headings.len()).map(|column| width(column).unwrap_or(0)).collect();
    rows.iter().try_for_each(|row| {
        let line: String = row.iter().zip(&widths).map(|(cell, width)| format!("{cell:width$}  ")).collect();
        writeln!(f, "{}", line.trim_end())
    })
}

/// The end of a sentence, which lists the `known` paths that start most like `wanted`.
pub(super) fn near(wanted: &str, known: &[&str]) -> String {
    const LISTED: usize = 6;
    let unlike = |path: &str| wanted.len() - path.bytes().zip(wanted.bytes()).take_while(|(a, b)| a == b).count();
    let mut ranked: Vec<(usize, usize)> = known.iter().map(|path| unlike(path)).zip(0..).collect();
    ranked.sort_unstable();
    let listed: Vec<_> = ranked.iter().take(LISTED).map(|&(_, index)| format!("`{}`", known[index])).collect();
    match known.len() {
        0 => String::new(),
        1..=LISTED => format!("; it has {}", listed.join(", ")),
        all => format!("; it has {}, and {} more", listed.join(", "), all - LISTED),
    }
}
