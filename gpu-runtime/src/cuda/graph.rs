//! CUDA graphs of explicit nodes.

use cudarc::driver::sys;

use super::{Gpu, Handle, Queue, node};
use crate::Result;
use crate::operation::Operation;

/// An instantiated graph. Its owner keeps the nodes' functions loaded.
pub(crate) struct Executable {
    gpu: &'static Gpu,
    /// Kept because its nodes name those of `instance`.
    graph: Handle<sys::CUgraph_st>,
    instance: Option<Handle<sys::CUgraphExec_st>>,
    nodes: Vec<Handle<sys::CUgraphNode_st>>,
}

impl Executable {
    /// Each node is an operation, its parameters, and the earlier nodes that it waits for.
    pub fn new<'a>(queue: &Queue, nodes: impl Iterator<Item = (&'a Operation, &'a [u8], &'a [usize])>) -> Result<Self> {
        let gpu = queue.gpu;
        // SAFETY: it writes the handle.
        let graph = Handle::create(|out| unsafe { call!(gpu, cuGraphCreate(out, 0)) })?;
        let mut executable = Self { gpu, graph, instance: None, nodes: Vec::new() };
        for (operation, parameters, dependencies) in nodes {
            executable.add(operation, parameters, dependencies)?;
        }
        // SAFETY: the graph is alive, and complete.
        let instance = Handle::create(|out| unsafe { call!(gpu, cuGraphInstantiateWithFlags(out, graph.0, 0)) })?;
        executable.instance = Some(instance);
        Ok(executable)
    }

    /// Gives a node new parameters, from the next launch on.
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

    pub(super) fn launch(&self, stream: Handle<sys::CUstream_st>) -> Result<()> {
        // SAFETY: the caller has ordered the launch against the other uses of its memory.
        unsafe { call!(self.gpu, cuGraphLaunch(self.instance(), stream.0)) }
    }

    fn instance(&self) -> sys::CUgraphExec {
        self.instance.expect("`new` instantiates the graph").0
    }

    fn add(&mut self, operation: &Operation, parameters: &[u8], dependencies: &[usize]) -> Result<()> {
        let (gpu, graph) = (self.gpu, self.graph.0);
        let dependencies: Vec<_> = dependencies.iter().map(|&index| self.nodes[index].0).collect();
        let (count, after) =
            (dependencies.len(), dependencies.first().map_or(std::ptr::null(), |_| dependencies.as_ptr()));
        // SAFETY: the dependencies are this graph's nodes. The driver copies the descriptions.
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
        self.nodes.push(handle);
        Ok(())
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
