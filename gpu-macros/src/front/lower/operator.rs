//! Operators and casts. On anything but scalars, an operator is a call of its trait.

use gpu_compiler::ir::{Operator, Type, Value};
use proc_macro2::Span;

use super::expression::Purpose;
use super::place::Place;
use super::shape::TAG;
use super::{Leaf, Leaves, Lowerer};
use crate::front::tree::Expr;
use crate::front::types::{Head, Operation, Scope, Ty};
use crate::front::{Error, Result};

impl Lowerer<'_> {
    pub(super) fn operate(&mut self, operation: Operation, operands: &[Expr], span: Span) -> Result<Leaves> {
        let (first, last) = (&operands[0], &operands[operands.len() - 1]);
        if self.is_scalar(&first.ty) && self.is_scalar(&last.ty) {
            let left = self.behind_references(first)?;
            let right = if operation.is_unary() { left } else { self.behind_references(last)? };
            if matches!(operation.method.as_bytes(), b"div" | b"rem") {
                self.at(span);
            }
            return Ok(vec![Leaf::Value(self.scalar_operation(operation.method, left, right)?)]);
        }
        if operation.compares() {
            let sides = [
                (self.place(first, Purpose::Borrow)?, first.ty.clone()),
                (self.place(last, Purpose::Borrow)?, last.ty.clone()),
            ];
            self.at(span);
            return self.compare(operation, sides);
        }
        let (arguments, types): (Vec<_>, Vec<_>) =
            operands.iter().map(|operand| self.operand(operand)).collect::<Result<_>>()?;
        self.at(span);
        self.call_trait(operation.module(), [operation.trait_name, operation.method], &types, arguments)
    }

    /// Calls a method of `PartialEq` or `PartialOrd`. References compare as what they point at, and arrays as slices.
    pub(super) fn compare(&mut self, operation: Operation, sides: [(Place, Ty); 2]) -> Result<Leaves> {
        let (mut types, mut arguments) = (Vec::new(), Vec::new());
        for (place, ty) in sides {
            let (mut place, mut ty) = self.peel(place, &ty)?;
            if self.program.table.arguments(&ty, Head::Array).is_some() {
                (place, ty) = self.unsize(place, &ty)?;
            }
            arguments.push(self.borrow(place, &ty)?);
            types.push(ty);
        }
        self.call_trait(operation.module(), [operation.trait_name, operation.method], &types, arguments)
    }

    /// `place += value` and its kin.
    pub(super) fn update(&mut self, operation: Operation, target: &Expr, value: &Expr, span: Span) -> Result<()> {
        if !(self.is_scalar(&target.ty) && self.is_scalar(&value.ty)) {
            let place = self.place(target, Purpose::Mutate)?;
            let (left, (right, right_ty)) = (self.borrow(place, &target.ty)?, self.operand(value)?);
            self.at(span);
            let (names, types) = ([operation.trait_name, operation.method], [target.ty.clone(), right_ty]);
            return self.call_trait(operation.module(), names, &types, vec![left, right]).map(drop);
        }
        let (right, place) = (self.behind_references(value)?, self.place(target, Purpose::Mutate)?);
        self.at(span);
        let left = self.read_scalar(place, &target.ty)?;
        let result =
            self.scalar_operation(&operation.method[..operation.method.len() - "_assign".len()], left, right)?;
        self.write(place, &target.ty, &[Leaf::Value(result)])
    }

    pub(super) fn short_circuit(&mut self, is_or: bool, left: &Expr, right: &Expr) -> Result<Leaves> {
        let (first, result) = (self.scalar(left)?, self.out.variable(Type::Bool));
        self.fork(first, &mut |lowerer, truth| {
            let value = if truth == is_or { lowerer.out.boolean(truth) } else { lowerer.scalar(right)? };
            lowerer.out.set(result, value);
            Ok(())
        })?;
        Ok(vec![Leaf::Value(self.out.get(result))])
    }

    pub(super) fn cast(&mut self, operand: &Expr, to: &Ty) -> Result<Leaves> {
        let (leaves, table) = (self.value(operand)?, &self.program.table);
        if table.resolve(&operand.ty) == table.resolve(to) {
            return Ok(leaves);
        }
        let (from, to) =
            (table.scalar(&operand.ty), table.scalar(to).ok_or_else(|| Error::needs_annotation(operand.span))?);
        let value = match from {
            Some(from) => self.materialize(leaves[0], from),
            None if self.shape(&operand.ty)?.has_tag => {
                let tag = self.materialize(leaves[0], TAG);
                self.discriminant(tag, &operand.ty)?
            }
            None => return Err(Error::doubtful(operand.span, "only numbers and enums can be cast")),
        };
        let value =
            if self.out.ty(value) == Type::Bool && to.is_float() { self.out.cast(value, Type::U8) } else { value };
        Ok(vec![Leaf::Value(self.out.cast(value, to))])
    }

    /// The `i64` that an enum's variant is declared to be.
    pub(super) fn discriminant(&mut self, tag: Value, ty: &Ty) -> Result<Value> {
        let position = self.out.cast(tag, Type::I64);
        let Ty::Of(Head::Adt(adt), _) = self.program.table.shallow(ty) else { return Ok(position) };
        let (syntax, scope) = (self.program.items.syntax(adt)?, Scope::new(self.program.items[adt].module));
        // Each written number starts a run of consecutive ones.
        let mut offset = self.out.constant(Type::I64, 0);
        for (first, (_, _, written)) in syntax.adt().variants.iter().enumerate() {
            if let Some(written) = written {
                let number = self.program.evaluate_number(written, &scope)?;
                let (later, before) = (
                    self.out.constant(Type::I64, number.wrapping_sub(first as u64)),
                    self.out.constant(TAG, first as u64),
                );
                let is_before = self.out.binary(Operator::Less, tag, before);
                offset = self.out.select(is_before, offset, later);
            }
        }
        Ok(self.out.binary(Operator::Add, position, offset))
    }

    pub(super) fn read_scalar(&mut self, place: Place, ty: &Ty) -> Result<Value> {
        let (leaves, ty) = (self.read(place, ty)?, self.scalar_type(ty)?);
        Ok(self.materialize(leaves[0], ty))
    }

    /// What is behind all the references at a place, and its type.
    pub(super) fn peel(&mut self, place: Place, ty: &Ty) -> Result<(Place, Ty)> {
        let Some(referent) = self.program.table.referent(ty) else { return Ok((place, ty.clone())) };
        let reference = self.read(place, ty)?;
        let place = self.dereference(&reference, &referent)?;
        self.peel(place, &referent)
    }

    /// An operand of a trait's operator, and its type. As with other numbers, a half may be behind a reference.
    fn operand(&mut self, operand: &Expr) -> Result<(Leaves, Ty)> {
        if !self.program.is_half(&self.program.table.peel(&operand.ty)) {
            return Ok((self.value(operand)?, operand.ty.clone()));
        }
        let place = self.place(operand, Purpose::Read)?;
        let (place, ty) = self.peel(place, &operand.ty)?;
        Ok((self.read(place, &ty)?, ty))
    }

    fn is_scalar(&self, ty: &Ty) -> bool {
        let table = &self.program.table;
        table.scalar(ty).or_else(|| table.scalar(&table.peel(ty))).is_some()
    }

    fn behind_references(&mut self, operand: &Expr) -> Result<Value> {
        if self.program.table.scalar(&operand.ty).is_some() {
            return self.scalar(operand);
        }
        let place = self.place(operand, Purpose::Read)?;
        let (place, ty) = self.peel(place, &operand.ty)?;
        self.read_scalar(place, &ty)
    }

    pub(super) fn scalar_operation(&mut self, method: &str, left: Value, right: Value) -> Result<Value> {
        let (ty, out) = (self.out.ty(left), &mut self.out);
        Ok(match method.as_bytes() {
            b"add" => out.binary(Operator::Add, left, right),
            b"sub" => out.binary(Operator::Subtract, left, right),
            b"mul" => out.binary(Operator::Multiply, left, right),
            b"div" if ty.is_float() => out.binary(Operator::Divide, left, right),
            b"rem" if ty.is_float() => {
                let module = if ty == Type::F32 { "math::single::remainder" } else { "math::double::remainder" };
                let function = Ty::of(Head::Item(self.program.items.library_item(module, "remainder")), []);
                let leaves = self.call_function(&function, vec![vec![Leaf::Value(left)], vec![Leaf::Value(right)]])?;
                self.materialize(leaves[0], ty)
            }
            b"div" => self.divide(Operator::Divide, left, right, ["divide by zero", "divide with overflow"]),
            b"rem" => {
                let failures =
                    ["calculate the remainder with a divisor of zero", "calculate the remainder with overflow"];
                self.divide(Operator::Remainder, left, right, failures)
            }
            b"bitand" => out.binary(Operator::And, left, right),
            b"bitor" => out.binary(Operator::Or, left, right),
            b"bitxor" => out.binary(Operator::Xor, left, right),
            b"shl" | b"shr" => {
                let count = out.cast(right, Type::U32);
                let count = out.with_constant(Operator::And, count, u64::from(ty.bits()) - 1);
                out.binary(if method == "shl" { Operator::ShiftLeft } else { Operator::ShiftRight }, left, count)
            }
            b"neg" => out.unary(Operator::Negate, left),
            b"not" => out.unary(Operator::Not, left),
            b"lt" => out.binary(Operator::Less, left, right),
            b"gt" => out.binary(Operator::Less, right, left),
            b"le" => out.at_most(left, right),
            b"ge" => out.at_most(right, left),
            _ => {
                let equal = out.binary(Operator::Equal, left, right);
                if method == "eq" { equal } else { out.unary(Operator::Not, equal) }
            }
        })
    }

    fn divide(&mut self, operator: Operator, dividend: Value, divisor: Value, [by_zero, overflow]: [&str; 2]) -> Value {
        let (ty, out) = (self.out.ty(dividend), &mut self.out);
        let is_zero = out.with_constant(Operator::Equal, divisor, 0);
        let is_nonzero = out.unary(Operator::Not, is_zero);
        self.check(is_nonzero, &format!("attempt to {by_zero}"));
        if ty.is_signed() {
            let out = &mut self.out;
            let is_least = out.with_constant(Operator::Equal, dividend, ty.minimum() as u64);
            let is_minus_one = out.with_constant(Operator::Equal, divisor, u64::MAX);
            let overflows = out.binary(Operator::And, is_least, is_minus_one);
            let fits = out.unary(Operator::Not, overflows);
            self.check(fits, &format!("attempt to {overflow}"));
        }
        self.out.binary(operator, dividend, divisor)
    }
}
