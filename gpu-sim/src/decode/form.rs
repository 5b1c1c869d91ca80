//! An instruction's modifiers, which decoding uses up one by one. If one is left, the simulator lacks the instruction.

use gpu_compiler::syntax::{Instruction, Operand, Type};

use crate::order::Scope;
use crate::program::Space;
use crate::{Error, ErrorKind, Site};

pub type Decoded<T> = Result<T, Refusal>;

pub enum Refusal {
    /// The simulator lacks the instruction in hand.
    Lacking,
    /// It lacks the thing named.
    Unsupported(String),
    Invalid(String),
}

impl Refusal {
    pub fn undefined(name: &str) -> Self {
        Self::Invalid(format!("no source defines `{name}`"))
    }

    pub fn defined_twice(name: &str) -> Self {
        Self::Invalid(format!("`{name}` is defined twice"))
    }

    pub fn into_error(self, site: Site) -> Error {
        let (kind, message) = match self {
            Self::Lacking => {
                let name = site.instruction.split(' ').find(|word| !word.starts_with('@')).unwrap_or_default();
                (ErrorKind::Unsupported, format!("the simulator lacks the instruction `{name}`"))
            }
            Self::Unsupported(what) => (ErrorKind::Unsupported, format!("the simulator lacks {what}")),
            Self::Invalid(cause) => (ErrorKind::InvalidPtx, format!("invalid PTX: {cause}")),
        };
        Error { kind, message, sites: vec![site] }
    }
}

pub struct Form<'a> {
    pub opcode: &'a str,
    pub operands: &'a [Operand<'a>],
    /// The modifiers that are types, in order.
    pub types: Vec<Type>,
    /// The other modifiers that are not used up.
    pub modifiers: Vec<&'a str>,
}

impl<'a> Form<'a> {
    pub fn new(instruction: &'a Instruction<'a>) -> Self {
        let (mut types, mut modifiers) = (Vec::new(), Vec::new());
        for modifier in &instruction.modifiers {
            match Type::from_name(modifier.text) {
                Some(ty) => types.push(ty),
                None => modifiers.push(modifier.text),
            }
        }
        Self { opcode: instruction.opcode.text, operands: &instruction.operands, types, modifiers }
    }

    pub fn take(&mut self, name: &str) -> bool {
        !self.take_any(&[name]).is_empty()
    }

    /// Uses up the first modifier that is one of `names`, and returns it or `""`.
    pub fn take_any(&mut self, names: &[&str]) -> &'a str {
        self.modifiers
            .iter()
            .position(|modifier| names.contains(modifier))
            .map_or("", |index| self.modifiers.remove(index))
    }

    pub fn take_scope(&mut self) -> Option<Scope> {
        match self.take_any(&["cta", "cluster", "gpu", "gl", "sys"]) {
            "" => None,
            "cta" => Some(Scope::Block),
            "cluster" => Some(Scope::Cluster),
            _ => Some(Scope::Device),
        }
    }

    pub fn take_space(&mut self) -> Space {
        let names = [
            "global",
            "const",
            "shared",
            "shared::cta",
            "shared::cluster",
            "local",
            "param",
            "param::entry",
            "param::func",
        ];
        match self.take_any(&names) {
            "" => Space::Generic,
            "global" | "const" => Space::Global,
            "shared" | "shared::cta" => Space::Shared,
            "shared::cluster" => Space::SharedCluster,
            "local" => Space::Local,
            _ => Space::Parameter,
        }
    }

    /// The first type.
    pub fn ty(&self) -> Decoded<Type> {
        self.types.first().copied().ok_or(Refusal::Lacking)
    }

    pub fn operand(&self, index: usize) -> Decoded<&'a Operand<'a>> {
        self.operands.get(index).ok_or_else(|| Refusal::Invalid(format!("`{}` needs more operands", self.opcode)))
    }

    pub fn expect_operands(&self, count: usize) -> Decoded<()> {
        match self.operands.len().cmp(&count) {
            std::cmp::Ordering::Greater => {
                Err(Refusal::Unsupported(format!("`{}` with over {count} operands", self.opcode)))
            }
            _ => self.operand(count - 1).map(drop),
        }
    }
}
