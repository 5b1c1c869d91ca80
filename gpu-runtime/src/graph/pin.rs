//! The values that flow through a graph, and where its nodes' parameters refer to them.

use std::sync::Arc;

use super::node::Node;
use crate::argument::{Argument, ElementType, Value};
use crate::context::Context;
use crate::memory::{Access, Allocation};

pub(super) struct Pin {
    pub name: String,
    pub element: ElementType,
    pub len: usize,
    pub bytes: usize,
    pub role: Role,
    pub uses: Vec<Use>,
    /// The address or the scalar that the nodes hold; empty before the first binding.
    pub bound: Vec<u8>,
}

pub(super) enum Role {
    Scalar,
    Input,
    /// An output, or an input that is changed in place.
    Writable,
    Owned(Arc<Allocation>),
}

/// A place in a node's parameters that holds a pin's value, or its address plus `pin_offset`.
pub(super) struct Use {
    pub node: usize,
    pub parameter_offset: usize,
    pub pin_offset: usize,
}

impl Pin {
    /// Makes the nodes refer to `argument`, or says why it does not fit.
    pub fn bind(&mut self, argument: &Argument<'_>, context: &Context, nodes: &mut [Node]) -> Result<(), String> {
        let given = (argument.element)();
        if given.id != self.element.id {
            return Err(format!("must be of `{}`, not `{}`", self.element.name, given.name));
        }
        match (&self.role, argument.value) {
            (Role::Scalar, Value::Scalar { bytes, .. }) => {
                if self.rebind(bytes) {
                    self.uses.iter().for_each(|used| nodes[used.node].patch(used.parameter_offset, bytes));
                }
            }
            (Role::Scalar, _) => return Err("must be a scalar's value".into()),
            (Role::Writable, Value::Slice { writes: false, .. }) => {
                return Err("is written, so it must be mutable".into());
            }
            (_, Value::Slice { len, .. }) if len != self.len => {
                return Err(format!("has {len} elements, and the graph was built for {}", self.len));
            }
            (_, Value::Slice { region, writes, .. }) => {
                self.bind_address(region.access(context, writes)?.address, nodes)
            }
            _ => return Err("must be a buffer or a view".into()),
        }
        Ok(())
    }

    pub fn bind_address(&mut self, address: u64, nodes: &mut [Node]) {
        if self.rebind(&address.to_ne_bytes()) {
            for used in &self.uses {
                nodes[used.node].patch(used.parameter_offset, &(address + used.pin_offset as u64).to_ne_bytes());
            }
        }
    }

    pub fn own_memory(&self) -> Option<Access<'_>> {
        let Role::Owned(allocation) = &self.role else { return None };
        Some(Access { allocation, address: allocation.address(), bytes: self.bytes, writes: true })
    }

    /// Remembers `value`, and returns whether it is new.
    fn rebind(&mut self, value: &[u8]) -> bool {
        let is_new = self.bound != value;
        if is_new {
            value.clone_into(&mut self.bound);
        }
        is_new
    }
}
