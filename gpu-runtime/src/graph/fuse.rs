//! What the planner asks of the compiler: whether steps can be one kernel, and that kernel.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use gpu_compiler::dependent::Outline;
use gpu_compiler::fusion::{self, Facts, Group, Member};

use super::step::{Callee, Effect, Operand, Pin, Slice, Step, Work};
use crate::DeviceKind;
use crate::context::Context;
use crate::kernel::{Code, Kernel, Variant};
use crate::shape::{Geometry, Rules};

/// One or more kernels, compiled again as one. It holds for one graph's lengths, so that graph owns it.
pub(super) struct FusedKernel {
    pub name: String,
    pub code: fusion::Fused,
    pub members: Vec<&'static Kernel>,
    pub rules: Rules,
    outline: OnceLock<Option<Outline>>,
}

/// Remembers its answers, since large graphs repeat themselves.
pub(super) struct Fuser<'a> {
    context: &'static Context,
    pub pins: &'a [Pin],
    /// In each, a buffer's id is the index of its parameter.
    members: Vec<Result<Member, &'static str>>,
    /// Indices into `members`, by a kernel's address and what is known of its arguments, which decides its blocks.
    known_members: HashMap<(usize, Vec<Known>), usize>,
    kernels: HashMap<Recipe, Arc<FusedKernel>>,
}

#[derive(PartialEq, Eq, Hash)]
enum Known {
    Len(usize),
    Bytes(Box<[u8]>),
    Nothing,
}

/// All that a fused kernel depends on.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Recipe {
    /// Each with the id of the buffer for each of its slices.
    members: Vec<(usize, Vec<usize>)>,
    /// By id.
    facts: Vec<Facts>,
}

/// The ranges of pins that some steps use, by id.
struct Buffers(Vec<Slice>);

impl<'a> Fuser<'a> {
    pub fn new(context: &'static Context, pins: &'a [Pin]) -> Self {
        Self { context, pins, members: Vec::new(), known_members: HashMap::new(), kernels: HashMap::new() }
    }

    /// Whether `step` could be fused with anything. The reason is about "it".
    pub fn admit(&mut self, step: &Step) -> Result<(), &'static str> {
        self.member(step).map(drop)
    }

    /// Whether `steps`, each of which has been admitted, can be one kernel in this order.
    pub fn check(&mut self, steps: &[&Step]) -> Result<(), &'static str> {
        self.group(steps, &Buffers::of(steps)?).map(drop)
    }

    /// What `steps`, which have been checked, would be compiled from. `is_zero` tells whether a slice of the step at an index
    /// starts as zeros.
    pub fn recipe(&mut self, steps: &[&Step], is_zero: impl Fn(usize, &Slice) -> bool) -> Result<Recipe, &'static str> {
        let buffers = Buffers::of(steps)?;
        let mut is_blank = vec![None; buffers.0.len()];
        for (index, step) in steps.iter().enumerate() {
            step.slices()
                .for_each(|it| _ = is_blank[buffers.id(it)].get_or_insert_with(|| !it.reads() || is_zero(index, it)));
        }
        let facts = buffers.0.iter().zip(is_blank).map(|(slice, is_blank)| Facts {
            is_private: is_blank == Some(true) && !slice.is_read_later,
            is_aligned: !self.pins[slice.pin].is_argument() && slice.bytes.start.is_multiple_of(fusion::ALIGNED),
        });
        let facts = facts.collect();
        let member = |step: &&Step| Ok((self.member(step)?.0, step.slices().map(|it| buffers.id(it)).collect()));
        Ok(Recipe { members: steps.iter().map(member).collect::<Result<_, _>>()?, facts })
    }

    /// The one step for `steps`, whose recipe this is.
    pub fn fuse(&mut self, steps: &[&Step], recipe: Recipe) -> Result<Step, &'static str> {
        let buffers = Buffers::of(steps)?;
        let kernel = match self.kernels.get(&recipe) {
            Some(known) => known.clone(),
            None => {
                let code = self.group(steps, &buffers)?.compile(&|id| recipe.facts[id]);
                let kernel = Arc::new(FusedKernel::new(steps, code));
                self.kernels.insert(recipe, kernel.clone());
                kernel
            }
        };
        let last = steps[steps.len() - 1];
        let geometry = match (kernel.code.shape, &last.work) {
            (Some((blocks, threads)), _) => {
                Geometry { grid: [blocks, 1, 1], block: [threads, 1, 1], dynamic_shared_bytes: 0 }
            }
            (None, &Work::Launch(_, geometry)) => geometry,
            _ => unreachable!("each member is a launch"),
        };
        let operand = |&(member, argument): &(usize, usize)| match &steps[member].operands[argument] {
            Operand::Slice(slice) => Operand::Slice(buffers.0[buffers.id(slice)].clone()),
            scalar => scalar.clone(),
        };
        Ok(Step {
            origins: steps.iter().flat_map(|step| step.origins.iter().copied()).collect(),
            operands: kernel.code.arguments.iter().map(operand).collect(),
            work: Work::Launch(Callee::Fused(kernel), geometry),
            ..last.clone()
        })
    }

    fn group(&mut self, steps: &[&Step], buffers: &Buffers) -> Result<Group, &'static str> {
        let mut members = steps.iter().map(|step| {
            let id = |parameter: usize| step.operands[parameter].as_slice().map_or(0, |slice| buffers.id(slice));
            self.member(step).map(|(_, member)| member.with_ids(id))
        });
        let mut group = Group::new(members.next().expect("a group has a member")?);
        members.try_for_each(|member| group.add(member?))?;
        Ok(group)
    }

    fn member(&mut self, step: &Step) -> Result<(usize, &Member), &'static str> {
        let (kernel, blocks) = match step.work {
            _ if self.context.kind == DeviceKind::Cpu => Err("runs as native code on the CPU device"),
            Work::Launch(Callee::Described(kernel), geometry) if !kernel.embedded.is_empty() => match kernel.rules {
                _ if step.has_effects => Err("prints"),
                _ if step.is_hand_shaped => Err("has a shape set by hand"),
                Rules { cooperative: true, .. } | Rules { cluster: 2.., .. } => Err("needs its blocks to run together"),
                _ => Ok((kernel, geometry.grid[0])),
            },
            _ => Err("is hand-written"),
        }?;
        let known = |operand: &Operand| match operand {
            Operand::Slice(slice) => Known::Len(slice.len),
            Operand::Constant { bytes, .. } => Known::Bytes(bytes.clone()),
            Operand::Scalar { .. } => Known::Nothing,
        };
        let key = (std::ptr::from_ref(kernel).addr(), step.operands.iter().map(known).collect());
        let index = *self.known_members.entry(key).or_insert_with(|| {
            self.members.push(read_member(kernel, &step.operands, blocks, self.context.sm()));
            self.members.len() - 1
        });
        self.members[index].as_ref().map(|member| (index, member)).map_err(|reason| *reason)
    }
}

fn read_member(kernel: &Kernel, operands: &[Operand], blocks: u32, sm: u32) -> Result<Member, &'static str> {
    let Code::Variants(variants) = kernel.code else { unreachable!("a compiled kernel has variants") };
    let best = Variant::best(variants, sm).and_then(|best| variants.iter().position(|it| std::ptr::eq(it, best)));
    let arguments = operands.iter().enumerate().map(|(id, operand)| match operand {
        Operand::Slice(slice) => fusion::Argument::Buffer { id, len: slice.len as u64 },
        Operand::Constant { bytes, .. } => fusion::Argument::Scalar(Some(bytes)),
        Operand::Scalar { .. } => fusion::Argument::Scalar(None),
    });
    let ir = kernel.embedded[best.ok_or("has no code for this device")?];
    Member::new(ir, &arguments.collect::<Vec<_>>(), blocks, kernel.sites.len() as u32)
}

impl FusedKernel {
    pub fn outline(&self) -> Option<&Outline> {
        self.outline.get_or_init(|| Outline::new(&self.code.ptx)).as_ref()
    }

    fn new(steps: &[&Step], code: fusion::Fused) -> Self {
        let kernel =
            |step: &&Step| if let Work::Launch(Callee::Described(kernel), _) = step.work { Some(kernel) } else { None };
        let members: Vec<_> = steps.iter().filter_map(kernel).collect();
        let name = members.iter().map(|member| member.name).collect::<Vec<_>>().join(" + ");
        let rules = Rules { most_parameters: usize::MAX, ..members[members.len() - 1].rules };
        Self { name, code, rules, members, outline: OnceLock::new() }
    }
}

impl Buffers {
    /// Each has the effect of all the steps together.
    fn of(steps: &[&Step]) -> Result<Self, &'static str> {
        let mut buffers = Vec::<Slice>::new();
        for slice in steps.iter().flat_map(|step| step.slices()) {
            match buffers.iter_mut().find(|known| is_same(known, slice)) {
                None => buffers.push(slice.clone()),
                Some(known) => {
                    known.is_read_later = slice.is_read_later;
                    known.effect =
                        if known.effect == Effect::Read && slice.writes() { Effect::Change } else { known.effect };
                }
            }
        }
        let overlap = |a: &Range<usize>, b: &Range<usize>| a.start.max(b.start) < a.end.min(b.end);
        let clash = |a: &Slice, b: &Slice| a.pin == b.pin && (a.writes() || b.writes()) && overlap(&a.bytes, &b.bytes);
        match (1..buffers.len()).any(|index| buffers[..index].iter().any(|earlier| clash(earlier, &buffers[index]))) {
            true => Err("they use different parts of a pin that one of them writes"),
            false => Ok(Self(buffers)),
        }
    }

    fn id(&self, slice: &Slice) -> usize {
        self.0.iter().position(|known| is_same(known, slice)).expect("it is a slice of one of the steps")
    }
}

fn is_same(a: &Slice, b: &Slice) -> bool {
    (a.pin, &a.bytes, a.len) == (b.pin, &b.bytes, b.len)
}
