//! A graph's nodes, as its author named and nested them.

use std::collections::{HashMap, HashSet};

use super::Options;

pub(super) const ROOT: usize = 0;

pub(super) struct Tree {
    /// Each comes after its parent.
    pub nodes: Vec<TreeNode>,
    node_paths: Paths,
    pin_paths: Paths,
}

pub(super) struct TreeNode {
    /// The names from the root down, joined by `/`. The root's is empty.
    pub path: String,
    pub parent: usize,
    pub kind: Kind,
    /// With those that it inherits.
    pub options: Options,
}

#[derive(Clone, PartialEq, Eq)]
pub(super) enum Kind {
    /// A call of the named function, whose launches are its own.
    Call(String),
    /// It holds nodes, and makes one of each launch that is recorded directly in it.
    Graph,
    /// The same, for the body of a loop.
    Loop,
}

/// Numbers a path that is already taken.
#[derive(Default)]
struct Paths {
    taken: HashSet<String>,
    repeats: HashMap<String, usize>,
}

impl Tree {
    pub fn new(options: Options) -> Self {
        let root = TreeNode { path: String::new(), parent: ROOT, kind: Kind::Graph, options };
        Self { nodes: vec![root], node_paths: Paths::default(), pin_paths: Paths::default() }
    }

    pub fn add(&mut self, parent: usize, name: &str, kind: Kind, options: &Options) -> usize {
        let TreeNode { path, options: inherited, .. } = &self.nodes[parent];
        let node = TreeNode { path: self.node_paths.claim(path, name), parent, kind, options: options.or(inherited) };
        self.nodes.push(node);
        self.nodes.len() - 1
    }

    pub fn pin_path(&mut self, node: usize, name: &str) -> String {
        self.pin_paths.claim(&self.nodes[node].path, name)
    }

    /// `node` and the nodes around it, without the root.
    pub fn ancestry(&self, node: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(node), |&node| Some(self.nodes[node].parent)).take_while(|&node| node != ROOT)
    }

    /// The last part of its path.
    pub fn name(&self, node: usize) -> &str {
        let TreeNode { path, parent, .. } = &self.nodes[node];
        if *parent == ROOT { path } else { &path[self.nodes[*parent].path.len() + 1..] }
    }
}

impl Paths {
    fn claim(&mut self, parent: &str, name: &str) -> String {
        let name = if name.is_empty() { "_" } else { name };
        let wanted = if parent.is_empty() { name.into() } else { format!("{parent}/{name}") };
        let mut path = wanted.clone();
        while !self.taken.insert(path.clone()) {
            let repeats = self.repeats.entry(wanted.clone()).or_insert(1);
            *repeats += 1;
            path = format!("{wanted}#{repeats}");
        }
        path
    }
}
