//! Checks that IR is well typed and well scoped.

use crate::ir::Operator::*;
use crate::ir::*;

/// A kernel that has been checked. The printers take nothing else.
#[derive(Clone, Copy)]
pub(crate) struct Verified<'a>(&'a Kernel);

impl<'a> Verified<'a> {
    pub fn kernel(self) -> &'a Kernel {
        self.0
    }
}

/// Panics at the first fault, since no input should cause one.
pub(crate) fn verify(kernel: &Kernel) -> Verified<'_> {
    let in_scope = kernel.values.iter().map(|definition| definition.operator.is_leaf()).collect();
    Verifier { kernel, in_scope, open: Vec::new() }.list(&kernel.body);
    Verified(kernel)
}

struct Verifier<'a> {
    kernel: &'a Kernel,
    in_scope: Vec<bool>,
    open: Vec<Label>,
}

impl Verifier<'_> {
    fn list(&mut self, statements: &[Statement]) {
        for Statement { action, .. } in statements {
            self.kernel.operands(action, &mut |value| assert!(self.in_scope[value.0], "{value:?} is out of scope"));
            assert!(
                self.is_well_typed(action),
                "{action:?} is ill-typed: {:?}",
                self.kernel.values[action.results().first().map_or(0, |it| it.0)]
            );
            self.mark(action, true);
            match action {
                Action::If(_, then, otherwise) => {
                    self.list(then);
                    self.list(otherwise);
                }
                Action::Scope(label, body) | Action::Loop(Loop { label, body, .. }) => {
                    self.open.push(*label);
                    self.list(body);
                    self.open.pop();
                    self.mark(action, false);
                }
                Action::Break(label) => assert!(self.open.contains(label), "{label:?} is not open"),
                _ => {}
            }
        }
        for statement in statements {
            self.mark(&statement.action, false);
        }
    }

    fn mark(&mut self, action: &Action, in_scope: bool) {
        match action {
            Action::Let(value) => self.in_scope[value.0] = in_scope,
            _ => action.results().iter().for_each(|result| self.in_scope[result.0] = in_scope),
        }
    }

    fn is_well_typed(&self, action: &Action) -> bool {
        let ty = |value: &Value| self.kernel.ty(*value);
        let moves = |access: &Access, values: &[Value]| {
            (ty(&access.address), ty(&access.guard)) == (Type::Pointer, Type::Bool)
                && matches!(values.len(), 1 | 2 | 4)
                && values.iter().all(|value| ty(value) == ty(&values[0]) && ty(value) != Type::Bool)
        };
        match action {
            Action::Let(value) => self.computes(&self.kernel.values[value.0]),
            Action::Get(value, variable) | Action::Set(variable, value) => {
                ty(value) == self.kernel.variables[variable.0]
            }
            Action::Load(values, access) | Action::Store(access, values) => moves(access, values),
            Action::Check(condition, _) | Action::If(condition, ..) => ty(condition) == Type::Bool,
            Action::Loop(Loop { counter: Some(Counter { index, start, end, step, .. }), .. }) => {
                ty(index).is_integer() && [start, end, step].iter().all(|bound| ty(bound) == ty(index))
            }
            Action::Effect(..) | Action::Scope(..) | Action::Loop(_) | Action::Break(_) => true,
        }
    }

    fn computes(&self, &Definition { ty, operator, operands: [a, b, c] }: &Definition) -> bool {
        let (a, b, c) = (self.kernel.ty(a), self.kernel.ty(b), self.kernel.ty(c));
        let is_word = |ty| matches!(ty, Type::U32 | Type::U64);
        let is_number = ty.is_integer() || ty.is_float();
        match operator {
            Constant(_) | Parameter(..) | Special(_) | Address(_) | Opaque => false,
            Not => a == ty && (ty.is_integer() || ty == Type::Bool),
            Negate => a == ty && (ty.is_signed() || ty.is_float()),
            Abs | Sqrt | Floor | Ceil | Trunc | RoundEven => a == ty && ty.is_float(),
            CountOnes | LeadingZeros => is_word(a) && ty == Type::U32,
            ReverseBits => a == ty && is_word(ty),
            Cast => is_number && a != Type::Pointer && (a != Type::Bool || ty.is_integer()),
            Bitcast => a.bits() == ty.bits(),
            HalfToSingle => (a, ty) == (Type::U16, Type::F32),
            SingleToHalf | SingleToBrain => (a, ty) == (Type::F32, Type::U16),
            Approximate(_) => (a, ty) == (Type::F32, Type::F32),
            Uniform(_) => a == ty,
            Add | Subtract | Multiply | Divide | Minimum | Maximum => a == ty && b == ty && is_number,
            MultiplyHigh => a == ty && b == ty && ty.is_integer() && ty.size() >= 4,
            MultiplyWide => a == b && matches!(a, Type::U32 | Type::I32) && ty == Type::U64,
            Remainder => a == ty && b == ty && ty.is_integer(),
            And | Or | Xor => a == ty && b == ty && (ty.is_integer() || ty == Type::Bool),
            ShiftLeft | ShiftRight => a == ty && ty.is_integer() && b == Type::U32,
            RotateLeft => a == ty && is_word(ty) && b == Type::U32,
            CopySign => a == ty && b == ty && ty.is_float(),
            Less | Equal => a == b && a != Type::Pointer && ty == Type::Bool,
            LessOrEqual => a == b && a.is_float() && ty == Type::Bool,
            Offset => (a, b, ty) == (Type::Pointer, Type::U64, Type::Pointer),
            MultiplyAdd => a == ty && b == ty && c == ty && ty.is_float(),
            Select => a == Type::Bool && b == ty && c == ty,
        }
    }
}
