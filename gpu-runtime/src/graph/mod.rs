//! Work that is recorded once and replayed: as one CUDA graph on a GPU, and node by node elsewhere.

mod builder;
mod node;
mod pin;

use std::fmt;

pub use builder::{GraphBuilder, ScalarPin};
use node::Node;
use pin::Pin;

use crate::argument::Argument;
use crate::stream::Queue;
use crate::{Error, Result, Stream, cuda};

/// Recorded work, from [`GraphBuilder::build`] or `graph!`. It owns its intermediates and keeps its kernels loaded.
pub struct Graph {
    name: String,
    stream: Stream,
    pins: Vec<Pin>,
    /// The pins that `run` takes, in order.
    parameters: Vec<usize>,
    /// Each comes after those that it depends on.
    nodes: Vec<Node>,
    /// Made by the first run, which is when all addresses are known.
    executable: Option<cuda::Executable>,
    /// Whether all the other nodes lead to the last, which can then announce the graph's end in the mailbox.
    has_one_end: bool,
}

impl Graph {
    /// Queues one run on the graph's stream. It takes an argument for each input, output and scalar, in the order in
    /// which they were declared. Only the nodes whose arguments differ from the last run's are updated.
    pub fn run(&mut self, arguments: &[Argument<'_>]) -> Result<()> {
        if arguments.len() != self.parameters.len() {
            let reason = format!("it takes {} arguments, not {}", self.parameters.len(), arguments.len());
            return Err(Error::bad_launch(&self.name, reason));
        }
        let context = self.stream.context();
        for (&index, argument) in self.parameters.iter().zip(arguments) {
            let pin = &mut self.pins[index];
            pin.bind(argument, context, &mut self.nodes)
                .map_err(|reason| Error::bad_argument(&self.name, &pin.name, reason))?;
        }
        let accesses = self.stream.accesses(arguments).chain(self.pins.iter().filter_map(Pin::own_memory));
        self.stream.accesses(arguments).for_each(|access| self.stream.track(access));
        match self.stream.queue() {
            Queue::Cuda(queue) => {
                let signals =
                    self.has_one_end && self.nodes.last_mut().is_some_and(|last| last.signal_if_awaited(queue));
                let executable = match &mut self.executable {
                    Some(executable) => executable,
                    empty => empty.insert(instantiate(queue, &mut self.nodes)?),
                };
                for (index, node) in self.nodes.iter_mut().enumerate().filter(|(_, node)| node.is_changed) {
                    executable.update(index, &node.operation, &node.parameters)?;
                    node.is_changed = false;
                }
                queue.replay(executable, signals, accesses)
            }
            Queue::Immediate(queue) => self.nodes.iter().try_for_each(|node| {
                node.with_aligned_parameters(|parameters| {
                    queue.run(context, &node.operation, parameters, accesses.clone())
                })
            }),
        }
    }

    /// The stream that it runs on.
    pub fn stream(&self) -> &Stream {
        &self.stream
    }

    /// The number of launches, fills and copies in one run.
    pub fn node_count(&self) -> usize {
        self.nodes.len()
    }

    /// Gives each kernel its hidden parameter.
    fn complete_nodes(&mut self) {
        let Queue::Cuda(queue) = self.stream.queue() else { return };
        let mut is_awaited = vec![false; self.nodes.len()];
        self.nodes.iter().flat_map(|node| &node.dependencies).for_each(|&index| is_awaited[index] = true);
        self.has_one_end = is_awaited.iter().filter(|&&is_awaited| !is_awaited).count() == 1;
        for node in &mut self.nodes {
            queue.complete(&node.operation, &mut node.parameters, false);
        }
    }
}

fn instantiate(queue: &cuda::Queue, nodes: &mut [Node]) -> Result<cuda::Executable> {
    let described = nodes.iter().map(|node| (&node.operation, &*node.parameters, &*node.dependencies));
    let executable = cuda::Executable::new(queue, described)?;
    nodes.iter_mut().for_each(|node| node.is_changed = false);
    Ok(executable)
}

impl fmt::Debug for Graph {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Graph `{}` of {} nodes on {}", self.name, self.nodes.len(), self.stream.context().kind)
    }
}

/// Evaluates the length of a pin in `graph!`.
pub fn pin_len(graph: &str, pin: &str, len: impl FnOnce() -> Option<usize>) -> Result<usize> {
    len().ok_or_else(|| Error::bad_argument(graph, pin, "has a length that overflows or divides by zero"))
}
