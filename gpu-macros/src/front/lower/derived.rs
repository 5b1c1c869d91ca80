//! What `#[derive]` generates, and `core` has for tuples: a trait's method applied field by field.

use gpu_compiler::ir::{Operator, Type, Value};

use super::place::Place;
use super::shape::TAG;
use super::{Leaves, Lowerer};
use crate::front::Result;
use crate::front::types::{Head, Operation, Scalar, Ty};

impl Lowerer<'_> {
    /// Compares fields in order, by a method that gives an `i32`, and gives the first result that is not zero.
    pub(super) fn first_difference(&mut self, operation: Operation, sides: [Place; 2], ty: &Ty) -> Result<Value> {
        let (shape, result, zero) = (self.shape(ty)?, self.out.variable(Type::I32), self.out.constant(Type::I32, 0));
        let mut tags = [self.out.constant(TAG, 0); 2];
        for (tag, side) in tags.iter_mut().zip(sides).filter(|_| shape.has_tag) {
            *tag = self.read_scalar(side, &Ty::Scalar(Scalar::new(TAG)))?;
        }
        let (left, right) = (self.discriminant(tags[0], ty)?, self.discriminant(tags[1], ty)?);
        let [less, greater] = [(left, right), (right, left)].map(|(a, b)| {
            let holds = self.out.binary(Operator::Less, a, b);
            self.out.cast(holds, Type::I32)
        });
        let by_variant = self.out.binary(Operator::Subtract, greater, less);
        self.out.set(result, by_variant);
        for (variant, members) in shape.variants.iter().enumerate() {
            for member in members {
                let (so_far, is_active) =
                    (self.out.get(result), self.out.with_constant(Operator::Equal, tags[0], variant as u64));
                let is_tied = self.out.binary(Operator::Equal, so_far, zero);
                let counts = self.out.binary(Operator::And, is_tied, is_active);
                self.fork(counts, &mut |lowerer, counts| {
                    if counts {
                        let fields = sides.map(|side| (lowerer.member(side, member), member.ty.clone()));
                        let difference = lowerer.compare(operation, fields)?[0];
                        let difference = lowerer.materialize(difference, Type::I32);
                        lowerer.out.set(result, difference);
                    }
                    Ok(())
                })?;
            }
        }
        Ok(self.out.get(result))
    }

    pub(super) fn derived_default(&mut self, ty: &Ty) -> Result<Leaves> {
        let variant = match self.program.table.shallow(ty) {
            Ty::Of(Head::Adt(adt), _) => self.program.items.syntax(adt)?.adt().default_variant,
            _ => 0,
        };
        let mut fields = Vec::new();
        for (position, member) in self.shape(ty)?.variants[variant].iter().enumerate() {
            fields.push((
                position,
                self.call_trait("core::default", ["Default", "default"], std::slice::from_ref(&member.ty), Vec::new())?,
            ));
        }
        self.variant(ty, variant, fields, None)
    }
}
