//! The intermediate representation: one function, everything inlined, with structured control flow.
//!
//! A [`Value`] is computed once and is in scope lexically. Whatever crosses a join or a back edge lives in a
//! [`Variable`], so copying a list of statements never has to patch its neighbours; ptxas builds SSA from that.

mod fold;
mod scalar;
mod statement;

use nanoserde::{DeBin, SerBin};

pub use fold::{fold, little_endian};
pub use scalar::*;
pub use statement::*;

macro_rules! ids {
    ($($(#[$doc:meta])* $name:ident),*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(pub usize);

        impl SerBin for $name {
            fn ser_bin(&self, output: &mut Vec<u8>) {
                (self.0 as u32).ser_bin(output);
            }
        }

        impl DeBin for $name {
            fn de_bin(offset: &mut usize, bytes: &[u8]) -> Result<Self, nanoserde::DeBinErr> {
                Ok(Self(u32::de_bin(offset, bytes)? as usize))
            }
        }
    )*};
}

ids! {
    /// An index into [`Kernel::values`].
    Value,
    /// An index into [`Kernel::variables`].
    Variable,
    /// An index into [`Kernel::memories`].
    MemoryId,
    /// The name of a scope or a loop.
    Label,
    /// A place in the user's source, which the front end can point at.
    Location
}

/// A kernel, as one thread sees it.
#[derive(Clone, Debug, Default, SerBin, DeBin)]
pub struct Kernel {
    /// How it is launched.
    pub interface: Interface,
    /// The memory that it has besides its parameters.
    pub memories: Vec<Memory>,
    /// The type of each variable.
    pub variables: Vec<Type>,
    /// What each value is.
    pub values: Vec<Definition>,
    /// The number of labels.
    pub labels: usize,
    /// What it does.
    pub body: Vec<Statement>,
}

/// What a launch must know of a kernel.
#[derive(Clone, Debug, Default, SerBin, DeBin)]
pub struct Interface {
    /// The name of its entry in PTX.
    pub entry: String,
    /// Its parameters, but for [`Hidden`](crate::abi::Hidden).
    pub parameters: Vec<Parameter>,
    /// The shape of its blocks, where that is fixed.
    pub block: Option<[u32; 3]>,
    /// The blocks of its grid, all along x, which are known to a fused kernel.
    pub blocks: Option<u32>,
    /// The slices that a fused kernel knows to be aligned for the widest access.
    pub aligned: Vec<u16>,
    /// The blocks in a cluster, if it has clusters.
    pub cluster: Option<u32>,
    /// Whether floats may be contracted, and divisions and roots approximated.
    pub fast_math: bool,
    /// The blocks that must fit on a multiprocessor together, which caps their registers.
    pub resident: Option<u32>,
    /// The version of PTX that its inline PTX needs, times ten.
    pub assembly_version: u32,
    /// The parameter and the offset of each `usize` that is passed by value.
    pub sizes: Vec<(u16, u32)>,
    /// Whether this is the form for launches that are within [`Self::common_limit`].
    pub is_common: bool,
}

/// The most that a size is in the common form of a kernel. It leaves an `i32` room for a constant to be added.
pub const COMMON_LIMIT: u64 = (1 << 31) - (1 << 24);

impl Interface {
    /// The most that a word of a parameter is in the common form, if it is a size or a length.
    pub fn common_limit(&self, parameter: u16, offset: u32) -> Option<u64> {
        match self.parameters[usize::from(parameter)] {
            Parameter::Slice { stride, .. } => (offset == 8).then(|| COMMON_LIMIT * address_unit(stride) / stride),
            Parameter::Plain(_) => self.sizes.contains(&(parameter, offset)).then_some(COMMON_LIMIT),
        }
    }
}

/// The bytes that the common form counts in, to address a slice of such elements in 32 bits.
pub fn address_unit(stride: u64) -> u64 {
    1 << stride.trailing_zeros().min(2)
}

/// A parameter of a kernel.
#[derive(Clone, Copy, Debug, SerBin, DeBin)]
pub enum Parameter {
    /// A pointer at offset 0 and a `u64` length at offset 8. No other parameter overlaps a writable one.
    Slice {
        /// The bytes in an element.
        stride: u64,
        /// The alignment of an element.
        align: u64,
        /// Whether any thread may write it.
        writable: bool,
    },
    /// Plain bytes.
    Plain(Layout),
}

/// A size and an alignment, in bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, SerBin, DeBin)]
#[expect(missing_docs, reason = "as in `std::alloc::Layout`")]
pub struct Layout {
    pub size: u64,
    pub align: u64,
}

impl Parameter {
    /// The room that it takes among the parameters.
    pub fn layout(self) -> Layout {
        match self {
            Self::Slice { .. } => Layout { size: 16, align: 8 },
            Self::Plain(layout) => layout,
        }
    }
}

/// A block of memory that a kernel declares.
#[derive(Clone, Debug, SerBin, DeBin)]
pub enum Memory {
    /// One for each thread.
    Local(Layout),
    /// One for each block, and where it is declared.
    Shared(Layout, Location),
    /// One for each block, sized by the launch.
    DynamicShared,
    /// Constant bytes, and their alignment.
    Table(Vec<u8>, u64),
}

/// A type, an operator and its operands.
#[derive(Clone, Copy, Debug, SerBin, DeBin)]
pub struct Definition {
    /// The type of the result.
    pub ty: Type,
    /// What computes it.
    pub operator: Operator,
    /// Those past the operator's arity are `Value(0)`.
    pub operands: [Value; 3],
}

/// A group of threads, from the widest to a single one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, SerBin, DeBin)]
#[expect(missing_docs, reason = "named as in CUDA")]
pub enum Level {
    Grid,
    Cluster,
    Block,
    Warp,
    Thread,
}

/// A generation of GPU that code is compiled for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, SerBin, DeBin)]
pub struct Target {
    /// The compute capability, times ten.
    pub sm: u16,
    /// Whether it uses features that later GPUs lack, as `sm_90a` does.
    pub specific: bool,
}

impl Target {
    /// What every supported GPU runs.
    pub const PORTABLE: Self = Self { sm: 70, specific: false };
    /// The first with clusters.
    pub const CLUSTERS: Self = Self { sm: 90, specific: false };

    /// Whether code compiled for `self` may use what `other` offers.
    pub fn has(self, other: Self) -> bool {
        if other.specific { self == other } else { self.sm >= other.sm }
    }
}

impl Kernel {
    /// The type of a value.
    pub fn ty(&self, value: Value) -> Type {
        self.values[value.0].ty
    }

    /// The bits of a constant.
    pub fn constant(&self, value: Value) -> Option<u64> {
        match self.values[value.0].operator {
            Operator::Constant(bits) => Some(bits),
            _ => None,
        }
    }

    /// For a `u16` that is cut from a `u32`: that word, and 0 for its low half or 1 for its high one.
    pub(crate) fn half_of(&self, value: Value) -> Option<(Value, usize)> {
        let Definition { ty: Type::U16, operator: Operator::Cast, operands: [word, ..] } = self.values[value.0] else {
            return None;
        };
        match self.values[word.0] {
            Definition { ty: Type::U32, operator: Operator::ShiftRight, operands: [word, by, _] }
                if self.constant(by) == Some(16) =>
            {
                Some((word, 1))
            }
            Definition { ty, .. } => (ty == Type::U32).then_some((word, 0)),
        }
    }

    /// Splits an integer or a pointer into a value and a constant that was added to it.
    pub fn displacement(&self, value: Value) -> (Value, i64) {
        let Definition { ty, operator, operands: [base, addend, _] } = self.values[value.0];
        if matches!(operator, Operator::Add | Operator::Offset)
            && !ty.is_float()
            && let Some(bits) = self.constant(addend)
        {
            return (base, ty.sign_extend(bits));
        }
        (value, 0)
    }

    /// Visits the values that an action itself reads.
    pub fn operands(&self, action: &Action, visit: &mut dyn FnMut(Value)) {
        let mut all = |values: &[Value]| {
            for value in values {
                visit(*value);
            }
        };
        match action {
            Action::Let(value) => {
                let definition = &self.values[value.0];
                all(definition.operands.split_at(definition.operator.arity()).0);
            }
            Action::Set(_, value) | Action::Check(value, _) | Action::If(value, ..) => all(&[*value]),
            Action::Load(_, access) => all(&[access.address, access.guard]),
            Action::Store(access, values) => {
                all(&[access.address, access.guard]);
                all(values);
            }
            Action::Effect(_, _, arguments) => all(arguments),
            Action::Loop(Loop { counter: Some(counter), .. }) => all(&[counter.start, counter.end, counter.step]),
            Action::Get(..) | Action::Scope(..) | Action::Loop(_) | Action::Break(_) => {}
        }
    }

    /// Whether the body reads each value, and whether it names each variable.
    pub fn uses(&self) -> (Vec<bool>, Vec<bool>) {
        let (mut values, mut variables) = (vec![false; self.values.len()], vec![false; self.variables.len()]);
        walk(&self.body, &mut |statement| {
            self.operands(&statement.action, &mut |value| values[value.0] = true);
            if let Action::Get(_, variable) | Action::Set(variable, _) = statement.action {
                variables[variable.0] = true;
            }
        });
        (values, variables)
    }

    /// Whether any effect passes the test.
    pub fn has_effect(&self, test: &dyn Fn(&Effect) -> bool) -> bool {
        contains(&self.body, &|action| matches!(action, Action::Effect(_, effect, _) if test(effect)))
    }
}
