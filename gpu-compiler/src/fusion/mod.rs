//! Joins kernels into one, when a graph is built.
//!
//! Each member is one `grid` loop of the same length, and any buffer that two of them share is touched only at the
//! loop's own element. Then running their bodies in turn for each index means the same as running them one after another.
//! The last member may also carry values, as a reduction does; it keeps its own mapping, and so its rounding.

mod embed;
mod member;
mod splice;

use std::collections::HashMap;

pub(crate) use embed::embed;
pub use member::{Argument, Member};

use crate::ir::*;
use crate::passes::{self, Mapping};
use crate::shared_memory::SharedMemory;
use crate::verify::verify;
use crate::{Line, abi, ptx};
use member::Use;

/// Past this many statements, registers spill and the driver compiles for long.
const SIZE_LIMIT: usize = 4000;

/// The alignment that spares a kernel its test for wide accesses.
pub const ALIGNED: usize = passes::VECTOR_BYTES as usize;

/// Launches that can run as one, in order.
pub struct Group {
    members: Vec<Member>,
    /// How all members so far use each buffer.
    uses: HashMap<usize, Use>,
    statements: usize,
    parameter_bytes: u64,
}

/// A group as one kernel. Its sites are those of its members, one after another.
#[derive(Debug)]
pub struct Fused {
    /// The name of its entry.
    pub entry: String,
    /// Its code, which holds for the lengths that the members were given.
    pub ptx: String,
    /// For each of its parameters: the member, and the argument of that member to pass.
    pub arguments: Vec<(usize, usize)>,
    /// Its blocks and their threads. `None` if it is launched as its last member was, under that one's rules.
    pub shape: Option<(u32, u32)>,
}

/// What is known of a buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Facts {
    /// It starts as zeros, and nothing reads it afterwards. If the group [can absorb](Group::can_absorb) it, it is not among
    /// the kernel's arguments.
    pub is_private: bool,
    /// It starts at a multiple of [`ALIGNED`].
    pub is_aligned: bool,
}

impl Group {
    /// A group of one.
    pub fn new(first: Member) -> Self {
        let (uses, statements, parameter_bytes) = (first.uses.clone(), first.statements, first.parameter_bytes());
        Self { members: vec![first], uses, statements, parameter_bytes }
    }

    /// Adds a launch that comes after all members, or gives the reason that it must run on its own.
    pub fn add(&mut self, member: Member) -> Result<(), &'static str> {
        if let Some(reason) = self.obstacle(&member) {
            return Err(reason);
        }
        member.uses.iter().for_each(|(buffer, new)| new.add_to(&mut self.uses, *buffer));
        self.statements += member.statements;
        self.parameter_bytes += member.parameter_bytes();
        self.members.push(member);
        Ok(())
    }

    /// Whether the kernel would keep this buffer in registers, if nothing else needed it.
    pub fn can_absorb(&self, buffer: usize) -> bool {
        self.uses.get(&buffer).is_some_and(|it| it.writes && it.fields.is_some())
    }

    /// Compiles the group. `facts` tells of each buffer.
    pub fn compile(&self, facts: &dyn Fn(usize) -> Facts) -> Fused {
        let last = &self.members[self.members.len() - 1];
        let absorbed = |buffer: usize| self.can_absorb(buffer) && facts(buffer).is_private;
        let (mut kernel, arguments, lines): (Kernel, _, Vec<Line>) = splice::splice(&self.members, &absorbed);
        let mapping = if last.mapping.independent {
            Mapping::choose(&kernel, std::slice::from_ref(&kernel))
        } else {
            last.mapping
        };
        let per_block = mapping.per_block(Work::Grid, &kernel.interface).expect("a `grid` loop fixes the block");
        let blocks = last.iterations.div_ceil(per_block).min(i32::MAX as u64) as u32;
        let shape = last.mapping.independent.then(|| (blocks, (per_block / mapping.width) as u32));
        let blocks = *kernel.interface.blocks.get_or_insert(blocks);

        let buffer = |parameter: u16| {
            let (member, argument): (usize, usize) = arguments[usize::from(parameter)];
            self.members[member].buffers[argument]
        };
        let is_aligned = |parameter: &u16| buffer(*parameter).is_some_and(|(id, _)| facts(id).is_aligned);
        kernel.interface.aligned = (0..arguments.len() as u16).filter(is_aligned).collect();
        let (common, presumption) = passes::presume(&kernel, mapping);
        let length = |parameter: u16| buffer(parameter).map(|(_, len)| len);
        let form = if presumption.holds_for(blocks, &length) { &common } else { &kernel };
        let shared = SharedMemory::new(form).expect("only the last member has shared memory");
        let ptx = ptx::print(verify(&passes::lower_for_gpu(form, mapping)), self.target(), &shared, &lines);
        Fused { entry: kernel.interface.entry, ptx, arguments, shape }
    }

    /// The least compute capability that the kernel needs.
    pub fn target(&self) -> Target {
        self.members.iter().map(|member| member.target).max().unwrap_or(Target::PORTABLE)
    }

    fn obstacle(&self, next: &Member) -> Option<&'static str> {
        let previous = &self.members[self.members.len() - 1];
        let conflicts = |(buffer, new): (&usize, &Use)| {
            self.uses.get(buffer).map(|old| old.and(*new)).is_some_and(|both| both.writes && both.own_stride.is_none())
        };
        Some(if !previous.mapping.independent {
            "the earlier one is more than independent iterations, so it must end first"
        } else if previous.iterations != next.iterations {
            "their loops differ in length"
        } else if next.uses.iter().any(conflicts) {
            "an iteration may touch an element that another iteration writes"
        } else if self.statements + next.statements > SIZE_LIMIT {
            "the fused kernel would be too large"
        } else if self.parameter_bytes + next.parameter_bytes() + size_of::<abi::Hidden>() as u64 > 4096 {
            "the fused kernel would have too many parameters"
        } else {
            return None;
        })
    }
}
