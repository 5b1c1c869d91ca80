//! CUDA graphs of explicit nodes.

use std::ptr::null;

use cudarc::driver::sys;

use super::{Gpu, Handle, Queue, node};
use crate::Result;
use crate::operation::Operation;

/// The first compute capability, and the first driver, with dependent launches in graphs.
const DEPENDENT_LAUNCH_SINCE: (u32, (u32, u32)) = (90, (12, 3));

/// An instantiated graph. Its owner keeps the nodes' functions loaded.
pub(crate) struct Executable {
    gpu: &'static Gpu,
    /// Kept because its nodes name those of `instance`.
    graph: Handle<sys::CUgraph_st>,
    instance: Option<Handle<sys::CUgraphExec_st>>,
    nodes: Vec<Handle<sys::CUgraphNode_st>>,
}

/// A graph that is being put together. Nodes are numbered as they are added.
pub(crate) struct Draft {
    unfinished: Executable,
    /// By node, what to wait for to come after it: the node, or the loop whose body it ends.
    ends: Vec<sys::CUgraphNode>,
    /// The loops that are open, each with its body.
    loops: Vec<(sys::CUgraphNode, sys::CUgraph)>,
}

impl Queue {
    /// Whether a kernel can be started early, to wait for its predecessor by `griddepcontrol.wait`.
    pub fn has_dependent_launch(&self) -> Result<bool> {
        Ok(self.gpu.sm >= DEPENDENT_LAUNCH_SINCE.0 && super::version()? >= DEPENDENT_LAUNCH_SINCE.1)
    }
}

impl Executable {
    /// Gives a node new parameters, from the next launch on. The driver may refuse to move a fill or a copy to memory
    /// from another allocator.
    pub fn update(&mut self, index: usize, operation: &Operation, parameters: &[u8]) -> Result<()> {
        let (gpu, instance, handle) = (self.gpu, self.instance(), self.nodes[index].0);
        // SAFETY: the node is this graph's, and of this operation's kind. The driver copies the descriptions.
        unsafe {
            match *operation {
                Operation::Launch(ref function, geometry) => {
                    node::with_kernel(function, geometry, parameters, |kernel| {
                        call!(gpu, cuGraphExecKernelNodeSetParams_v2(instance, handle, kernel))
                    })
                }
                Operation::Fill { pattern, width } => {
                    let fill = node::fill(pattern, width, parameters);
                    call!(gpu, cuGraphExecMemsetNodeSetParams(instance, handle, &fill, gpu.context.0))
                }
                Operation::Copy => {
                    call!(gpu, cuGraphExecMemcpyNodeSetParams(instance, handle, &node::copy(parameters), gpu.context.0))
                }
            }
        }
    }

    pub(super) fn launch(&mut self, stream: Handle<sys::CUstream_st>) -> Result<()> {
        // SAFETY: no other thread is using the graph, and the caller has ordered it against the other uses of its memory.
        unsafe { call!(self.gpu, cuGraphLaunch(self.instance(), stream.0)) }
    }

    fn instance(&self) -> sys::CUgraphExec {
        self.instance.expect("only a draft has no instance").0
    }
}

impl Draft {
    pub fn new(queue: &Queue) -> Result<Self> {
        let gpu = queue.gpu;
        // SAFETY: it writes the handle.
        let graph = Handle::create(|out| unsafe { call!(gpu, cuGraphCreate(out, 0)) })?;
        let unfinished = Executable { gpu, graph, instance: None, nodes: Vec::new() };
        Ok(Self { unfinished, ends: Vec::new(), loops: Vec::new() })
    }

    /// Adds a node to the innermost open loop, `after` others in there. If it `overlaps` them, they are kernels, and it is
    /// one that waits for them itself.
    pub fn add(
        &mut self,
        operation: &Operation,
        parameters: &[u8],
        after: impl Iterator<Item = usize>,
        overlaps: bool,
    ) -> Result<()> {
        let (gpu, graph) = (self.unfinished.gpu, self.innermost());
        let earlier: Vec<_> = after.map(|index| self.ends[index]).collect();
        let (after, count) =
            if overlaps || earlier.is_empty() { (null(), 0) } else { (earlier.as_ptr(), earlier.len()) };
        // SAFETY: the dependencies are distinct nodes of this graph. The driver copies the descriptions.
        let handle = Handle::create(|out| unsafe {
            match *operation {
                Operation::Launch(ref function, geometry) => {
                    node::with_kernel(function, geometry, parameters, |kernel| {
                        call!(gpu, cuGraphAddKernelNode_v2(out, graph, after, count, kernel))
                    })?;
                    let (attributes, count) = node::attributes(&function.rules);
                    attributes[..count].iter().try_for_each(|attribute| {
                        call!(gpu, cuGraphKernelNodeSetAttribute(*out, attribute.id, &attribute.value))
                    })
                }
                Operation::Fill { pattern, width } => {
                    let fill = node::fill(pattern, width, parameters);
                    call!(gpu, cuGraphAddMemsetNode(out, graph, after, count, &fill, gpu.context.0))
                }
                Operation::Copy => {
                    call!(gpu, cuGraphAddMemcpyNode(out, graph, after, count, &node::copy(parameters), gpu.context.0))
                }
            }
        })?;
        let edge = sys::CUgraphEdgeData {
            from_port: sys::CU_GRAPH_KERNEL_NODE_PORT_PROGRAMMATIC as u8,
            to_port: 0,
            type_: sys::CUgraphDependencyType::CU_GRAPH_DEPENDENCY_TYPE_PROGRAMMATIC as u8,
            reserved: [0; 5],
        };
        for from in earlier.iter().filter(|_| overlaps) {
            // SAFETY: both ends are kernel nodes of this graph.
            unsafe { call!(gpu, cuGraphAddDependencies_v2(graph, from, &raw const handle.0, &raw const edge, 1))? };
        }
        self.unfinished.nodes.push(handle);
        self.ends.push(handle.0);
        Ok(())
    }

    /// A name for a loop that is about to be opened, by which kernels say whether it has another turn.
    pub fn condition(&mut self) -> Result<u64> {
        let (gpu, mut condition) = (self.unfinished.gpu, 0);
        // SAFETY: it writes the handle.
        unsafe {
            call!(gpu, cuGraphConditionalHandleCreate(&raw mut condition, self.innermost(), gpu.context.0, 0, 0))?
        };
        Ok(condition)
    }

    /// Opens a loop after the last node, which sets `condition`.
    pub fn open_loop(&mut self, condition: u64) -> Result<()> {
        let (gpu, graph, test) = (self.unfinished.gpu, self.innermost(), self.ends[self.ends.len() - 1]);
        // SAFETY: zeros are what the driver wants in the fields that are not set. It gives an array of one body.
        let opened = unsafe {
            let mut node: sys::CUgraphNodeParams = std::mem::zeroed();
            node.type_ = sys::CUgraphNodeType::CU_GRAPH_NODE_TYPE_CONDITIONAL;
            node.__bindgen_anon_1.conditional.handle = condition;
            node.__bindgen_anon_1.conditional.type_ = sys::CUgraphConditionalNodeType::CU_GRAPH_COND_TYPE_WHILE;
            node.__bindgen_anon_1.conditional.size = 1;
            node.__bindgen_anon_1.conditional.ctx = gpu.context.0;
            let handle = Handle::create(|out| {
                call!(gpu, cuGraphAddNode_v2(out, graph, &raw const test, null(), 1, &raw mut node))
            })?;
            (handle.0, *node.__bindgen_anon_1.conditional.phGraph_out)
        };
        self.loops.push(opened);
        Ok(())
    }

    /// Closes the innermost loop. To come after the last node is now to come after the loop.
    pub fn close_loop(&mut self) {
        if let (Some((whole, _)), Some(last)) = (self.loops.pop(), self.ends.last_mut()) {
            *last = whole;
        }
    }

    pub fn instantiate(self) -> Result<Executable> {
        let mut executable = self.unfinished;
        let (gpu, graph) = (executable.gpu, executable.graph.0);
        // SAFETY: the graph is alive, and complete.
        executable.instance =
            Some(Handle::create(|out| unsafe { call!(gpu, cuGraphInstantiateWithFlags(out, graph, 0)) })?);
        Ok(executable)
    }

    fn innermost(&self) -> sys::CUgraph {
        self.loops.last().map_or(self.unfinished.graph.0, |&(_, body)| body)
    }
}

impl Drop for Executable {
    fn drop(&mut self) {
        // SAFETY: the driver frees a graph that is still running when it completes.
        unsafe {
            if let Some(instance) = self.instance {
                _ = call!(self.gpu, cuGraphExecDestroy(instance.0));
            }
            _ = call!(self.gpu, cuGraphDestroy(self.graph.0));
        }
    }
}
