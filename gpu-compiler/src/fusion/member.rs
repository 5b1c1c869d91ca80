//! One launch, with its sizes filled in, and what it does to each buffer.

use std::collections::HashMap;
use std::rc::Rc;

use super::embed::{Embedded, grid_loop};
use crate::Line;
use crate::analysis::origins::{Origins, Root, Space};
use crate::ir::*;
use crate::passes::{self, Mapping, own_element_of};

/// What a launch is given for a parameter.
#[derive(Clone, Copy, Debug)]
pub enum Argument<'a> {
    /// Two arguments in a group must have one `id` if they are the same elements, and must not overlap otherwise unless
    /// nothing in the group writes them.
    Buffer {
        /// Any number.
        id: usize,
        /// Its elements.
        len: u64,
    },
    /// Its bytes, if they will never change.
    Scalar(Option<&'a [u8]>),
}

/// A launch that may be fused with others.
pub struct Member {
    pub(super) kernel: Rc<Kernel>,
    pub(super) mapping: Mapping,
    pub(super) target: Target,
    pub(super) lines: Rc<[Line]>,
    pub(super) statements: usize,
    pub(super) sites: u32,
    pub(super) iterations: u64,
    /// The id and the length of each argument that is a buffer.
    pub(super) buffers: Vec<Option<(usize, u64)>>,
    pub(super) uses: HashMap<usize, Use>,
}

/// How a buffer is touched.
#[derive(Clone, Copy, Debug)]
pub(super) struct Use {
    pub writes: bool,
    /// The size of its elements, if each iteration touches only its own.
    pub own_stride: Option<u64>,
    /// The size of each scalar, if moreover all are of one size and none is atomic, so that variables can stand in.
    pub fields: Option<u32>,
}

impl Use {
    pub fn add_to(self, uses: &mut HashMap<usize, Self>, buffer: usize) {
        uses.entry(buffer).and_modify(|old| *old = old.and(self)).or_insert(self);
    }

    pub fn and(self, other: Self) -> Self {
        let own_stride = self.own_stride.filter(|_| self.own_stride == other.own_stride);
        let fields = self.fields.filter(|_| self.fields == other.fields && own_stride.is_some());
        Self { writes: self.writes || other.writes, own_stride, fields }
    }
}

impl Member {
    /// From a variant's embedded IR, the launch's arguments and blocks, and the kernel's number of sites; or why it cannot be
    /// fused, as a sentence that lacks its subject.
    pub fn new(ir: &[u8], arguments: &[Argument<'_>], blocks: u32, sites: u32) -> Result<Self, &'static str> {
        let embedded = Embedded::read(ir).ok_or("is not one short `grid` loop")?;
        let (lines, Embedded { mut kernel, mapping, target, .. }) = (embedded.lines(), embedded);
        if kernel.interface.fast_math {
            return Err("has `fast_math`, so fusing it could change its rounding");
        }
        for Definition { ty, operator, .. } in &mut kernel.values {
            let Operator::Parameter(index, offset) = *operator else { continue };
            match arguments[usize::from(index)] {
                Argument::Buffer { len, .. } if offset == 8 => *operator = Operator::Constant(len),
                // A float decides no length, and as a parameter it lets like groups share their code.
                Argument::Scalar(Some(bytes)) if !ty.is_float() => {
                    *operator = Operator::Constant(little_endian(&bytes[offset as usize..][..ty.size() as usize]));
                }
                _ => {}
            }
        }
        // Only the last member can be more than independent iterations, and it then keeps its grid.
        kernel.interface.blocks = (!mapping.independent).then_some(blocks);
        let kernel = passes::simplify(&kernel);
        let the_loop = grid_loop(&kernel).ok_or("has an empty loop")?;
        let iterations = kernel.constant(the_loop.counter.end);
        let iterations = iterations.ok_or("has a loop whose length is not known when the graph is built")?;
        let buffer =
            |argument: &Argument| if let Argument::Buffer { id, len } = *argument { Some((id, len)) } else { None };
        let buffers = Vec::from_iter(arguments.iter().map(buffer));
        let uses = uses(&kernel, the_loop.statement, &buffers).ok_or("chooses among its buffers as it runs")?;
        let (statements, kernel, lines) = (size(&kernel.body), kernel.into(), lines.into());
        Ok(Self { kernel, mapping, target, lines, statements, sites, iterations, buffers, uses })
    }

    /// The same launch on other buffers of the same lengths. `id` gives the new id for an old one.
    pub fn with_ids(&self, id: impl Fn(usize) -> usize) -> Self {
        let buffers = self.buffers.iter().map(|buffer| buffer.map(|(old, len)| (id(old), len))).collect();
        let mut uses = HashMap::new();
        self.uses.iter().for_each(|(old, new)| new.add_to(&mut uses, id(*old)));
        Self { kernel: self.kernel.clone(), lines: self.lines.clone(), buffers, uses, ..*self }
    }

    /// With the most padding that they can need.
    pub(super) fn parameter_bytes(&self) -> u64 {
        self.kernel.interface.parameters.iter().map(|it| it.layout().size + it.layout().align).sum()
    }
}

fn uses(kernel: &Kernel, the_loop: &Loop, buffers: &[Option<(usize, u64)>]) -> Option<HashMap<usize, Use>> {
    let origins = Origins::new(kernel);
    let (mut uses, mut is_clear) = (HashMap::new(), true);
    let mut note = |slice: u16, new: Use| {
        let (id, _) = buffers[usize::from(slice)].expect("a slice is given a buffer");
        new.add_to(&mut uses, id);
    };
    walk(&kernel.body, &mut |Statement { action, .. }| {
        // A pointer that leaves the compiler's sight can be used for anything.
        let escaping: &[Value] = match action {
            Action::Store(_, values) | Action::Effect(_, Effect::Assembly { .. }, values) => values,
            Action::Let(value) if kernel.values[value.0].operator == Operator::Bitcast => {
                &kernel.values[value.0].operands[..1]
            }
            _ => &[],
        };
        let pointers =
            escaping.iter().filter(|value| kernel.ty(**value) == Type::Pointer).map(|pointer| (*pointer, None));
        for (pointer, writes) in pointers.chain(action.access().map(|(access, writes)| (access.address, Some(writes))))
        {
            let origin = origins.of(pointer);
            let Some(Root::Parameter(slice)) = origin.root else {
                is_clear &= origin.root.is_some() || !matches!(origin.space, Space::Global | Space::Generic);
                continue;
            };
            let Parameter::Slice { stride, .. } = kernel.interface.parameters[usize::from(slice)] else { continue };
            let (base, offset) = kernel.displacement(pointer);
            let is_own =
                writes.is_some() && own_element_of(kernel, the_loop, base, &[(offset, Type::U8)]) == Some(slice);
            let fields = match action {
                Action::Load(values, _) | Action::Store(_, values) if is_own => Some(kernel.ty(values[0]).size()),
                _ => None,
            };
            note(
                slice,
                Use { writes: writes.unwrap_or(!origin.read_only), own_stride: is_own.then_some(stride), fields },
            );
        }
    });
    is_clear.then_some(uses)
}
