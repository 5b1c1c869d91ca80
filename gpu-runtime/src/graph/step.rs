//! What a builder records and the planner rewrites: a flat list of steps over pins.

use std::ops::Range;
use std::sync::Arc;

use super::fuse::FusedKernel;
use crate::argument::ElementType;
use crate::function::Function;
use crate::kernel::Kernel;
use crate::shape::{Geometry, Rules};

/// A value that flows through a graph.
#[derive(Clone)]
pub(super) struct Pin {
    pub path: String,
    pub element: ElementType,
    pub len: usize,
    pub bytes: usize,
    pub role: Role,
    /// The alignment that its nodes need of an argument.
    pub align: usize,
    /// Whether it stays readable after a run.
    pub is_kept: bool,
    /// The declared pin that it is, or that it stands in for in one turn of an unrolled loop.
    pub original: usize,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    Scalar,
    Input,
    InPlace,
    Output,
    Intermediate,
    State,
    /// Zero between runs, as the nodes that use it promise.
    Counters,
}

/// One launch, fill, copy or host call, or one end of a loop.
#[derive(Clone)]
pub(super) struct Step {
    /// The recorded steps that it does the work of.
    pub origins: Vec<usize>,
    /// The node of the last of them.
    pub node: usize,
    pub work: Work,
    pub operands: Vec<Operand>,
    /// Whether it acts on more than its operands, as by printing. Such steps always run, and in their order.
    pub has_effects: bool,
    pub is_hand_shaped: bool,
    /// Why it was not fused with the steps that feed it.
    pub unfused: Vec<String>,
}

#[derive(Clone)]
pub(super) enum Work {
    Launch(Callee, Geometry),
    /// The zeros that a pin starts with, which only exist if something reads them.
    Zero,
    /// Says that nothing needs what its slice holds. Liveness takes it out.
    Discard,
    Fill {
        pattern: u32,
        width: usize,
    },
    Copy,
    Host(HostWork),
    /// Both ends of a loop have its flag or its count as their first operand.
    Begin(Loop),
    End(Loop),
}

/// What the thread that runs the graph does between two CUDA graphs.
#[derive(Clone)]
pub(super) enum HostWork {
    /// Calls the host function of that index on copies of the operands.
    Function(usize),
    /// Has another library queue work on the operands where they lie.
    #[cfg(feature = "interop")]
    External(Arc<crate::interop::External>),
}

/// A kernel is loaded only once the plan is known to launch it, since fusion replaces most.
#[derive(Clone)]
pub(super) enum Callee {
    Described(&'static Kernel),
    Fused(Arc<FusedKernel>),
    Loaded(Arc<Function>),
}

#[derive(Clone)]
pub(super) struct Loop {
    pub is_counted: bool,
    /// The pins that are declared inside it, and so carry nothing from one turn to the next.
    pub locals: Range<usize>,
}

#[derive(Clone, PartialEq, Eq)]
pub(super) enum Operand {
    Slice(Slice),
    Constant { bytes: Box<[u8]>, align: usize },
    Scalar { pin: usize, size: usize, align: usize },
}

#[derive(Clone, PartialEq, Eq)]
pub(super) struct Slice {
    pub pin: usize,
    pub bytes: Range<usize>,
    pub len: usize,
    pub effect: Effect,
    pub passing: Passing,
    /// Whether something reads these bytes after this step, before they are overwritten. Liveness sets it.
    pub is_read_later: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Effect {
    Read,
    /// May read and write any of it.
    Change,
    /// Writes all of it, and reads none first.
    Overwrite,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Passing {
    AddressAndLen,
    Address,
    /// It is no parameter: the code finds it at a fixed offset from another.
    Implied,
}

/// As one plain iterator, its many uses compile to far less than a chain of adapters does.
#[derive(Clone)]
pub(super) struct Slices<'a> {
    operands: &'a [Operand],
    only_written: bool,
}

impl<'a> Iterator for Slices<'a> {
    type Item = &'a Slice;

    fn next(&mut self) -> Option<&'a Slice> {
        loop {
            if let Operand::Slice(slice) = self.operands.split_off_first()?
                && (!self.only_written || slice.writes() && !slice.bytes.is_empty())
            {
                return Some(slice);
            }
        }
    }
}

impl Pin {
    /// Whether `run` is given it.
    pub fn is_argument(&self) -> bool {
        !matches!(self.role, Role::Intermediate | Role::State | Role::Counters)
    }

    /// Whether its contents matter once a run is over.
    pub fn outlives_run(&self) -> bool {
        !self.is_internal() || self.is_kept
    }

    /// Whether only the nodes of one run see it.
    pub fn is_internal(&self) -> bool {
        matches!(self.role, Role::Intermediate | Role::Counters)
    }

    pub fn check_element(&self, given: ElementType) -> Result<(), String> {
        let refuse = || Err(format!("must be of `{}`, not `{}`", self.element.name, given.name));
        if given.id == self.element.id { Ok(()) } else { refuse() }
    }

    /// Whether an argument of `len` elements fits it.
    pub fn check_slice(&self, len: usize, is_mutable: bool) -> Result<(), String> {
        match self.role {
            Role::Scalar => Err("must be a scalar's value".into()),
            Role::InPlace | Role::Output if !is_mutable => Err("is written, so it must be mutable".into()),
            _ if len != self.len => Err(format!("has {len} elements, and the graph was built for {}", self.len)),
            _ => Ok(()),
        }
    }

    pub fn type_name(&self) -> String {
        let element = self.element.name;
        // `half::bfloat::bf16` is `bf16` to its users.
        let element =
            if element.contains(['<', '[']) { element } else { element.rsplit("::").next().unwrap_or(element) };
        if self.role == Role::Scalar { element.into() } else { format!("[{element}; {}]", self.len) }
    }
}

impl Step {
    pub fn slices(&self) -> Slices<'_> {
        Slices { operands: &self.operands, only_written: false }
    }

    pub fn slices_mut(&mut self) -> impl Iterator<Item = &mut Slice> {
        self.operands
            .iter_mut()
            .filter_map(|operand| if let Operand::Slice(slice) = operand { Some(slice) } else { None })
    }

    pub fn scalar_pins(&self) -> impl Iterator<Item = usize> {
        self.operands
            .iter()
            .filter_map(|operand| if let Operand::Scalar { pin, .. } = operand { Some(*pin) } else { None })
    }

    /// The slices that it writes a byte of.
    pub fn written(&self) -> Slices<'_> {
        Slices { operands: &self.operands, only_written: true }
    }

    /// Whether all earlier steps end before it starts, and all later ones start after it ends.
    pub fn is_barrier(&self) -> bool {
        matches!(self.work, Work::Host(_) | Work::Begin(_) | Work::End(_))
    }

    /// Whether it only says how a pin starts, and is no work that a node asked for.
    pub fn is_implicit(&self) -> bool {
        matches!(self.work, Work::Zero | Work::Discard)
    }

    pub fn is_cooperative(&self) -> bool {
        matches!(&self.work, Work::Launch(callee, _) if callee.rules().cooperative)
    }

    /// What it does, in a word.
    pub fn name(&self) -> &str {
        match &self.work {
            Work::Launch(callee, _) => callee.name(),
            Work::Zero => "zero",
            Work::Discard => "discard",
            Work::Fill { .. } => "fill",
            Work::Copy => "copy",
            Work::Host(HostWork::Function(_)) => "host",
            #[cfg(feature = "interop")]
            Work::Host(HostWork::External(external)) => &external.name,
            Work::Begin(Loop { is_counted: true, .. }) => "repeat",
            Work::Begin(_) => "while",
            Work::End(_) => "end",
        }
    }
}

impl Callee {
    pub fn name(&self) -> &str {
        match self {
            Self::Described(kernel) => kernel.name,
            Self::Fused(kernel) => &kernel.name,
            Self::Loaded(function) => &function.name,
        }
    }

    pub fn rules(&self) -> &Rules {
        match self {
            Self::Described(kernel) => &kernel.rules,
            Self::Fused(kernel) => &kernel.rules,
            Self::Loaded(function) => &function.rules,
        }
    }
}

impl Operand {
    pub fn as_slice(&self) -> Option<&Slice> {
        if let Self::Slice(slice) = self { Some(slice) } else { None }
    }
}

impl Slice {
    pub fn new(pin: usize, bytes: Range<usize>, len: usize, effect: Effect) -> Self {
        Self { pin, bytes, len, effect, passing: Passing::AddressAndLen, is_read_later: true }
    }

    pub fn writes(&self) -> bool {
        self.effect != Effect::Read
    }

    pub fn reads(&self) -> bool {
        self.effect != Effect::Overwrite
    }
}
