//! Decoded PTX. An instruction becomes one or more steps over the slots of a function's registers.
//!
//! A slot has 64 bits, and whoever reads it keeps only the bits of its type. Constants have slots too.

use gpu_compiler::syntax::{Class, Position, Span, Type};

use crate::float::Rounding;
use crate::launch::Plan;
use crate::order::Scope;
use crate::{Error, Site, SourceLine};

pub type Slot = u32;

/// The layout of the address spaces that are not the host's.
pub mod address {
    /// A generic address in a window is its base plus the address in its space. No host address is this high, and the
    /// low half is not zero, so that a missing `cvta` is a fault.
    pub const SHARED_WINDOW: u64 = 0xe000_0000_8000_0000;
    pub const LOCAL_WINDOW: u64 = 0xe100_0000_8000_0000;
    pub const PARAMETER_WINDOW: u64 = 0xe200_0000_8000_0000;
    pub const WINDOW_BYTES: u64 = 1 << 32;
    /// The address of a function is this plus its index.
    pub const FUNCTIONS: u64 = 0xe300_0000_8000_0000;
    /// Shared variables have gaps between them, so that an overrun of one does not land in the next.
    pub const SHARED_GAP: u64 = 8 << 10;
    /// Variables that any entry can reach lie below this, and each entry's own lie from here on.
    pub const ENTRY_SHARED: u64 = 8 << 20;
    pub const DYNAMIC_SHARED: u64 = 15 << 20;
    /// From this bit on, a shared address holds 0 for the thread's own block, or 1 plus a block's rank.
    pub const RANK_SHIFT: u64 = 24;
}

#[derive(Default)]
pub struct Program {
    pub steps: Vec<Step>,
    /// Where each step is from.
    pub origins: Vec<Origin>,
    /// Each `.loc`, with the index of the one into which it was inlined.
    pub locations: Vec<(Position, Option<u32>)>,
    pub sources: Vec<Source>,
    pub functions: Vec<Function>,
    pub entries: Vec<Entry>,
    pub shared: Vec<SharedVariable>,
}

pub struct Source {
    pub text: String,
    pub files: Vec<(u64, String)>,
}

#[derive(Clone, Copy, Default)]
pub struct Origin {
    pub source: usize,
    pub span: Span,
    pub location: Option<u32>,
}

pub struct Entry {
    pub name: String,
    pub function: usize,
    pub parameter_bytes: u64,
    pub max_block: Option<[u32; 3]>,
    pub required_block: Option<[u32; 3]>,
    pub required_cluster: Option<[u32; 3]>,
}

#[derive(Clone)]
pub struct SharedVariable {
    pub name: String,
    pub address: u64,
    pub size: u64,
}

#[derive(Default)]
pub struct Function {
    pub first_step: u32,
    /// What the slots hold on entry.
    pub registers: Vec<u64>,
    /// The state on entry of each byte of local memory, which also holds the parameters of calls.
    pub frame: Vec<LocalByte>,
    pub frame_alignment: usize,
    pub parameters: Vec<Place>,
    pub results: Vec<Place>,
    pub callees: Vec<usize>,
    /// Indices into [`Program::shared`].
    pub shared: Vec<usize>,
    /// The first thing in it that the simulator lacks.
    pub unsupported: Option<Error>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum LocalByte {
    Outside,
    Unwritten,
    Written,
}

/// Where an argument or a result of a call lies.
#[derive(Clone, Copy)]
pub enum Place {
    Register(Slot),
    Frame { offset: usize, size: usize },
}

pub type Operation = fn(&Mode, u64, u64, u64) -> u64;

pub enum Step {
    Compute {
        operation: Operation,
        mode: Mode,
        result: Slot,
        operands: [Slot; 3],
    },
    Special {
        read: fn(&Whereabouts, usize) -> u64,
        axis: u8,
        result: Slot,
    },
    FrameAddress {
        offset: u32,
        result: Slot,
    },
    /// Jumps if the predicate in `condition` is `when`.
    Branch {
        condition: Slot,
        when: bool,
        target: u32,
    },
    Load(Box<(Access, Vec<Slot>)>),
    Store(Box<(Access, Vec<Slot>)>),
    Atomic(Box<Atomic>),
    Fence {
        scope: Scope,
        acquires: bool,
        releases: bool,
    },
    Barrier(Box<Barrier>),
    Collective(Box<Collective>),
    ClusterArrive {
        releases: bool,
    },
    ClusterWait,
    Call(Box<Call>),
    Sleep,
    Return,
    Exit,
    Trap,
}

/// The modifiers that an [`Operation`] reads.
#[derive(Clone, Copy)]
pub struct Mode {
    /// The type of the result.
    pub result: Type,
    /// The type of the operands.
    pub operand: Type,
    pub rounding: Rounding,
    pub flushes_operands: bool,
    pub flushes_result: bool,
    /// What only one operation needs, such as the table of `lop3`.
    pub detail: u8,
}

/// What special registers are made from.
pub struct Whereabouts<'a> {
    pub plan: &'a Plan<'a>,
    pub block_number: u32,
    pub block_index: [u32; 3],
    pub thread: u32,
    pub clock: u64,
    /// The address of the words behind a cooperative launch's barrier, or 0.
    pub workspace: u64,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Space {
    Generic,
    Global,
    Shared,
    SharedCluster,
    Local,
    Parameter,
}

#[derive(Clone, Copy)]
pub struct Access {
    pub space: Space,
    pub base: Slot,
    pub offset: u64,
    /// The type of an element.
    pub ty: Type,
    /// The bytes of all elements.
    pub size: usize,
    /// `None` for a weak access.
    pub scope: Option<Scope>,
    pub acquires: bool,
    pub releases: bool,
    /// `.nc`.
    pub is_noncoherent: bool,
}

pub struct Atomic {
    pub access: Access,
    /// From the old value and the operands to the new value.
    pub operation: Operation,
    pub mode: Mode,
    pub operands: [Slot; 2],
    pub result: Slot,
}

pub struct Barrier {
    pub number: Slot,
    pub threads: Option<Slot>,
    pub is_aligned: bool,
    /// False for `bar.arrive`.
    pub waits: bool,
    pub reduction: Option<Reduction>,
}

pub struct Reduction {
    /// From the counts of true predicates and of all predicates to the result.
    pub operation: fn(u32, u32) -> u32,
    pub predicate: Slot,
    pub result: Slot,
}

/// An instruction for which lanes of a warp meet.
pub struct Collective {
    /// Equal for instructions with the same opcode and modifiers.
    pub form: usize,
    pub mask: Slot,
    pub operands: Vec<Slot>,
    pub results: Vec<Slot>,
    pub mode: Mode,
    /// The results of one lane. It is `None` for `bar.warp.sync`, which orders memory instead.
    pub operation: Option<LaneOperation>,
}

pub type LaneOperation = fn(&Mode, &Lanes, usize) -> [u64; 4];

/// The operands of the lanes that met.
pub struct Lanes {
    pub members: u32,
    pub operands: [[u64; 10]; 32],
}

pub struct Call {
    pub callee: Callee,
    pub arguments: Vec<Place>,
    pub results: Vec<Place>,
}

#[derive(Clone, Copy)]
pub enum Callee {
    /// The slot that holds the function's address.
    Address(Slot),
    Print,
    FailAssertion,
}

impl Program {
    pub fn site(&self, origin: Origin) -> Site {
        let Source { text, files } = &self.sources[origin.source];
        let mut source = Vec::new();
        let mut next = origin.location;
        while let Some(index) = next {
            let (Position { file, line, column }, inlined_at) = self.locations[index as usize];
            if let Some((_, file)) = files.iter().find(|(number, _)| *number == file && line != 0) {
                source.push(SourceLine { file: file.clone(), line, column });
            }
            next = inlined_at;
        }
        let words: Vec<&str> = text[origin.span.start..origin.span.end].split_whitespace().collect();
        Site { thread: None, instruction: words.join(" "), ptx_line: origin.span.line(text), source }
    }
}

impl Access {
    /// A weak access of one element at the address in slot 0.
    pub fn weak(space: Space, ty: Type) -> Self {
        let size = ty.size() as usize;
        Self {
            space,
            base: 0,
            offset: 0,
            ty,
            size,
            scope: None,
            acquires: false,
            releases: false,
            is_noncoherent: false,
        }
    }
}

impl Mode {
    pub const fn new(ty: Type) -> Self {
        let rounding = Rounding::NearestEven;
        Self { result: ty, operand: ty, rounding, flushes_operands: false, flushes_result: false, detail: 0 }
    }

    /// The value of an integer operand.
    pub fn integer(&self, slot: u64) -> i128 {
        if self.operand.class == Class::Signed {
            (extend(self.operand, slot) as i64).into()
        } else {
            self.bits(slot).into()
        }
    }

    /// The bits of an operand, with zeros above them.
    pub fn bits(&self, slot: u64) -> u64 {
        slot & u64::MAX >> (64 - self.operand.bits)
    }

    /// The integer of the result's type that is nearest to `value`.
    pub fn saturate(&self, value: i128) -> u64 {
        let low = if self.result.class == Class::Signed { -1 << (self.result.bits - 1) } else { 0 };
        value.clamp(low, low + (1 << self.result.bits) - 1) as u64
    }
}

/// Keeps the bits of `ty`, and fills the rest with its sign or with zeros.
pub fn extend(ty: Type, slot: u64) -> u64 {
    let unused = 64 - ty.bits;
    if ty.class == Class::Signed { ((slot << unused) as i64 >> unused) as u64 } else { slot << unused >> unused }
}

/// The numbers of the bits that are set in `mask`.
pub fn lanes_of(mut mask: u32) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = (mask != 0).then_some(mask.trailing_zeros() as usize);
        mask &= mask.wrapping_sub(1);
        lane
    })
}
