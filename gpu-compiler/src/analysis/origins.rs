//! Where each pointer points.

use crate::ir::*;

/// A PTX state space.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Space {
    Global,
    Shared,
    Local,
    /// Any of the others, told apart at run time.
    Generic,
}

/// One allocation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Root {
    Parameter(u16),
    Memory(MemoryId),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Origin {
    pub space: Space,
    /// `None` if there are several.
    pub root: Option<Root>,
    /// Whether nothing writes there while the kernel runs.
    pub read_only: bool,
}

const ANYWHERE: Origin = Origin { space: Space::Generic, root: None, read_only: false };

/// `None` stands for the null pointer of an invalid reference, which agrees with any origin.
pub(crate) struct Origins {
    values: Vec<Option<Origin>>,
    variables: Vec<Option<Origin>>,
    /// Of any pointer that is read from memory.
    stored: Option<Origin>,
}

/// The label of the first of `pointers` that may point at local or shared memory.
pub fn first_outside_device_memory<'a, T>(kernel: &Kernel, pointers: &'a [(Value, T)]) -> Option<&'a T> {
    let origins = (!pointers.is_empty()).then(|| Origins::with_stored(kernel, None))?;
    let may_be_outside = |origin: Origin| origin.space != Space::Global;
    pointers.iter().find(|it| origins.values[it.0.0].is_some_and(may_be_outside)).map(|it| &it.1)
}

impl Origins {
    pub fn new(kernel: &Kernel) -> Self {
        Self::with_stored(kernel, Some(ANYWHERE))
    }

    /// No parameter holds pointers, so with `None` those that are read are those that the kernel writes.
    fn with_stored(kernel: &Kernel, stored: Option<Origin>) -> Self {
        let values = kernel.values.iter().map(|definition| leaf_origin(kernel, definition)).collect();
        let mut origins = Self { values, variables: vec![None; kernel.variables.len()], stored };
        while origins.propagate(kernel) {}
        origins
    }

    pub fn of(&self, pointer: Value) -> Origin {
        self.values[pointer.0].unwrap_or(ANYWHERE)
    }

    pub fn of_variable(&self, variable: Variable) -> Origin {
        self.variables[variable.0].unwrap_or(ANYWHERE)
    }

    /// Tells whether a variable or `stored` changed, which may affect statements before it.
    fn propagate(&mut self, kernel: &Kernel) -> bool {
        let mut changed = false;
        walk(&kernel.body, &mut |statement| match &statement.action {
            Action::Let(value) if matches!(kernel.ty(*value), Type::Pointer) => {
                let Definition { operator, operands: [a, b, c], .. } = kernel.values[value.0];
                self.values[value.0] = match operator {
                    Operator::Select => join(self.values[b.0], self.values[c.0]),
                    Operator::Offset | Operator::Uniform(_) => self.values[a.0],
                    _ => Some(ANYWHERE),
                };
            }
            Action::Get(value, variable) => self.values[value.0] = self.variables[variable.0],
            Action::Set(variable, value) if matches!(kernel.ty(*value), Type::Pointer) => {
                let joined = join(self.variables[variable.0], self.values[value.0]);
                changed |= std::mem::replace(&mut self.variables[variable.0], joined) != joined;
            }
            Action::Store(_, values) if matches!(kernel.ty(values[0]), Type::Pointer) => {
                let joined = values.iter().fold(self.stored, |all, value| join(all, self.values[value.0]));
                changed |= std::mem::replace(&mut self.stored, joined) != joined;
            }
            Action::Load(results, _) => results.iter().for_each(|result| self.values[result.0] = self.stored),
            Action::Effect(results, ..) => {
                results.iter().for_each(|result| self.values[result.0] = Some(ANYWHERE));
            }
            _ => {}
        });
        changed
    }
}

fn leaf_origin(kernel: &Kernel, definition: &Definition) -> Option<Origin> {
    let (root, space, read_only) = match definition.operator {
        Operator::Parameter(index, _) => match kernel.interface.parameters[index as usize] {
            Parameter::Slice { writable, .. } => (Root::Parameter(index), Space::Global, !writable),
            Parameter::Plain(_) => return None,
        },
        Operator::Address(memory) => match kernel.memories[memory.0] {
            Memory::Local(_) => (Root::Memory(memory), Space::Local, false),
            Memory::Shared(..) | Memory::DynamicShared => (Root::Memory(memory), Space::Shared, false),
            Memory::Table(..) => (Root::Memory(memory), Space::Global, true),
        },
        Operator::Special(Special::GridBarrier) => return Some(Origin { space: Space::Global, ..ANYWHERE }),
        _ => return None,
    };
    Some(Origin { space, root: Some(root), read_only })
}

fn join(first: Option<Origin>, second: Option<Origin>) -> Option<Origin> {
    let (Some(a), Some(b)) = (first, second) else { return first.or(second) };
    Some(Origin {
        space: if a.space == b.space { a.space } else { Space::Generic },
        root: a.root.filter(|_| a.root == b.root),
        read_only: a.read_only && b.read_only,
    })
}
