//! Expressions, as values and as places, in Rust's order of evaluation.

use gpu_compiler::VALUE_LIMIT;
use gpu_compiler::ir::{Memory, Operator, Type, Value};

use super::place::Place;
use super::shape::TAG;
use super::{Leaf, Leaves, Lowerer, Origin};
use crate::front::tree::{Expr, Kind};
use crate::front::types::{Head, Ty};
use crate::front::{DEPTH_LIMIT, Error, Result};

/// What a place is wanted for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Purpose {
    Read,
    Borrow,
    Mutate,
}

pub(super) fn origin<T>(node: &T) -> Origin {
    std::ptr::from_ref(node).addr()
}

impl Lowerer<'_> {
    pub(super) fn value(&mut self, expression: &Expr) -> Result<Leaves> {
        if !self.out.is_reachable() {
            return self.undefined(&expression.ty);
        }
        self.program.depth += 1;
        if self.program.depth > DEPTH_LIMIT {
            self.program.descend(self.span())?;
        }
        let leaves = self.evaluate(expression);
        self.program.depth -= 1;
        leaves
    }

    /// The value of an expression whose type is a scalar.
    pub(super) fn scalar(&mut self, expression: &Expr) -> Result<Value> {
        let (leaves, ty) = (self.value(expression)?, self.scalar_type(&expression.ty)?);
        Ok(self.materialize(leaves[0], ty))
    }

    pub(super) fn undefined(&mut self, ty: &Ty) -> Result<Leaves> {
        Ok(vec![Leaf::Undefined; self.shape(ty)?.parts.len()])
    }

    fn evaluate(&mut self, expression: &Expr) -> Result<Leaves> {
        let Expr { kind, ty, span } = expression;
        match kind {
            Kind::Integer(_) | Kind::Float(_) | Kind::Number(_) => Ok(vec![Leaf::Value(self.literal(expression)?)]),
            Kind::Text(text) => {
                self.texts.push(text.clone());
                Ok(vec![Leaf::Text(self.texts.len() - 1)])
            }
            Kind::Function => Ok(Vec::new()),
            Kind::Constant(constant) => self.constant(constant, ty, *span),
            Kind::Closure(closure) => self.capture(*closure),
            Kind::Construct(variant, fields, rest) => self.construct(ty, *variant, fields, rest.as_deref()),
            Kind::Array(elements) => self.array(ty, elements),
            Kind::Repeat(element) => self.repeat(ty, element),
            Kind::Local(_)
            | Kind::Field(..)
            | Kind::Index(..)
            | Kind::Part(..)
            | Kind::OverloadedIndex(..)
            | Kind::Deref(_) => {
                let place = self.place(expression, Purpose::Read)?;
                self.read(place, ty)
            }
            Kind::Reference(referent, mutable) => {
                let place = self.place(referent, if *mutable { Purpose::Mutate } else { Purpose::Borrow })?;
                self.borrow(place, &referent.ty)
            }
            Kind::Unsize(reference) => {
                let (leaves, array) = (self.value(reference)?, self.program.table.peel(&reference.ty));
                let place = self.dereference(&leaves, &array)?;
                let slice = self.unsize(place, &array)?;
                self.borrow(slice.0, &slice.1)
            }
            Kind::Absurd(inner) => self.value(inner).and_then(|_| self.undefined(ty)),
            Kind::Call(callee, arguments) => self.call(callee, arguments, ty),
            Kind::Operate(operation, operands) => self.operate(*operation, operands, *span),
            Kind::ShortCircuit(is_or, left, right) => self.short_circuit(*is_or, left, right),
            Kind::Cast(operand) => self.cast(operand, ty),
            Kind::Assign(place, value) => {
                self.value(value).and_then(|leaves| self.assign(place, &leaves)).map(|()| Vec::new())
            }
            Kind::Update(operation, place, value) => self.update(*operation, place, value, *span).map(|()| Vec::new()),
            Kind::Block(statements, tail) => self.block(statements, tail.as_deref()),
            Kind::Labeled(label, body) => self.labeled(*label, body, expression),
            Kind::Break(label, value) => self.break_out(*label, value.as_deref()).and_then(|()| self.undefined(ty)),
            Kind::If(condition, then, otherwise) => self.conditional(condition, then, otherwise.as_deref(), expression),
            Kind::Match(subject, arms) => self.matching(subject, arms, expression),
            Kind::Loop(unroll, body) => self.endless_loop(*unroll, body, *span).map(|()| Vec::new()),
            Kind::For(unroll, pattern, source, body) => {
                self.for_loop(*unroll, pattern, source, body, *span).map(|()| Vec::new())
            }
            Kind::Assert(condition, message) => self.assert(condition.as_deref(), message, *span).map(|()| Vec::new()),
            Kind::Print(message) => self.print(message, *span).map(|()| Vec::new()),
            Kind::Let(..) | Kind::Discard => Err(Error::doubtful(*span, "this cannot stand here")),
        }
    }

    pub(super) fn place(&mut self, expression: &Expr, purpose: Purpose) -> Result<Place> {
        let Expr { kind, ty, span } = expression;
        match kind {
            Kind::Local(local) => self
                .frame
                .locals
                .get(*local)
                .copied()
                .flatten()
                .ok_or_else(|| Error::doubtful(*span, "this has no value here")),
            Kind::Field(base, position) => {
                let (place, shape) = (self.place(base, purpose)?, self.shape(&base.ty)?);
                Ok(self.member(place, &shape.variants[0][*position]))
            }
            Kind::Deref(reference) => {
                let leaves = self.value(reference)?;
                self.dereference(&leaves, ty)
            }
            Kind::Index(base, index, message) => {
                let place = self.place(base, purpose)?;
                let ((start, length), index) = (self.elements(place, &base.ty)?, self.scalar(index)?);
                self.at(*span);
                let inside = self.out.binary(Operator::Less, index, length);
                self.check(inside, message);
                self.element(start, index, inside, ty)
            }
            Kind::Part(base, range) => {
                let mut place = self.place(base, if purpose == Purpose::Read { Purpose::Borrow } else { purpose })?;
                if self.program.table.arguments(&base.ty, Head::Array).is_some() {
                    place = self.unsize(place, &base.ty)?.0;
                }
                let arguments = vec![self.borrow(place, ty)?, self.value(range)?];
                let element = self.program.table.element(ty).expect("a part is a slice");
                let function = Head::Item(self.program.items.library_item("core::slice", "part"));
                self.at(*span);
                let reference = self.call_function(&Ty::of(function, [element, range.ty.clone()]), arguments)?;
                self.dereference(&reference, ty)
            }
            Kind::OverloadedIndex(base, index) => {
                let place = self.place(base, if purpose == Purpose::Read { Purpose::Borrow } else { purpose })?;
                let arguments = vec![self.borrow(place, &base.ty)?, self.value(index)?];
                let names = if purpose == Purpose::Mutate { ["IndexMut", "index_mut"] } else { ["Index", "index"] };
                self.at(*span);
                let reference = self.call_trait("core::ops", names, &[base.ty.clone(), index.ty.clone()], arguments)?;
                self.dereference(&reference, ty)
            }
            Kind::Constant(constant) if purpose != Purpose::Mutate && !self.shape(ty)?.has_reference => {
                self.table(constant, ty, *span)
            }
            // What is borrowed may be read where this value is out of scope, but a variable never is.
            _ => self
                .value(expression)
                .and_then(|leaves| self.keep(leaves, ty, purpose != Purpose::Read, origin(expression))),
        }
    }

    /// An array as a slice, and the type of that.
    pub(super) fn unsize(&mut self, place: Place, array: &Ty) -> Result<(Place, Ty)> {
        let ((start, length), (element, _)) = (self.elements(place, array)?, self.array_type(array)?);
        Ok((self.slice(start, length), Ty::of(Head::Slice, [element])))
    }

    fn literal(&mut self, Expr { kind, ty, span }: &Expr) -> Result<Value> {
        let needs_annotation = || Error::needs_annotation(*span);
        let ty = self.program.table.scalar(ty).ok_or_else(needs_annotation)?;
        let bits = match (kind, ty) {
            (Kind::Float(digits), Type::F32) => digits.parse().ok().map(|number: f32| number.to_bits().into()),
            (Kind::Float(digits), Type::F64) => digits.parse().ok().map(f64::to_bits),
            (Kind::Integer(bits), _) => Some(*bits),
            (Kind::Number(number), _) if let Ty::Number(bits) = self.program.table.shallow(number) => Some(bits),
            _ => None,
        };
        Ok(self.out.constant(ty, bits.ok_or_else(needs_annotation)?))
    }

    fn construct(&mut self, ty: &Ty, variant: usize, fields: &[(usize, Expr)], rest: Option<&Expr>) -> Result<Leaves> {
        let values =
            fields.iter().map(|(position, field)| Ok((*position, self.value(field)?))).collect::<Result<_>>()?;
        let base = rest.map(|rest| self.value(rest)).transpose()?;
        self.variant(ty, variant, values, base)
    }

    /// A variant with these fields, and the others as in `base`.
    pub(super) fn variant(
        &mut self,
        ty: &Ty,
        variant: usize,
        fields: Vec<(usize, Leaves)>,
        base: Option<Leaves>,
    ) -> Result<Leaves> {
        let shape = self.shape(ty)?;
        let mut leaves = base.unwrap_or_else(|| vec![Leaf::Undefined; shape.parts.len()]);
        if shape.has_tag {
            leaves[0] = Leaf::Value(self.out.constant(TAG, variant as u64));
        }
        for (position, field) in fields {
            let first = shape.variants[variant][position].first_leaf;
            leaves[first..first + field.len()].copy_from_slice(&field);
        }
        Ok(leaves)
    }

    fn array(&mut self, ty: &Ty, elements: &[Expr]) -> Result<Leaves> {
        let values = elements.iter().map(|element| self.value(element)).collect::<Result<Vec<_>>>()?;
        if let Some(table) = self.constant_array(ty, &values)? {
            return Ok(vec![table]);
        }
        let ((address, align), always) = (self.local_memory(ty)?, self.out.boolean(true));
        let (start, _) = self.elements(self.at_address(address, align), ty)?;
        for (index, (element, leaves)) in elements.iter().zip(values).enumerate() {
            let index = self.usize(index as u64);
            let place = self.element(start, index, always, &element.ty)?;
            self.write(place, &element.ty, &leaves)?;
        }
        Ok(vec![Leaf::Array { address, owned: true }])
    }

    /// An array of constant numbers is a table, which all threads share and none has to fill.
    fn constant_array(&mut self, ty: &Ty, elements: &[Leaves]) -> Result<Option<Leaf>> {
        let Some(element) = self.program.table.scalar(&self.array_type(ty)?.0) else { return Ok(None) };
        let mut bytes = Vec::new();
        for leaves in elements {
            let Some(bits) = (if let Leaf::Value(value) = leaves[0] { self.out.kernel.constant(value) } else { None })
            else {
                return Ok(None);
            };
            bytes.extend_from_slice(&bits.to_le_bytes()[..element.size() as usize]);
        }
        Ok(Some(Leaf::Array { address: self.out.allocate(Memory::Table(bytes, element.size().into())), owned: false }))
    }

    fn repeat(&mut self, ty: &Ty, element: &Expr) -> Result<Leaves> {
        let (leaves, (address, align)) = (self.value(element)?, self.local_memory(ty)?);
        self.fill_array(self.at_address(address, align), ty, &mut |lowerer, _, place| {
            lowerer.write(place, &element.ty, &leaves)
        })?;
        Ok(vec![Leaf::Array { address, owned: true }])
    }

    /// Assigns to a place, or to each place in a tuple, a struct or an array of them.
    fn assign(&mut self, target: &Expr, leaves: &[Leaf]) -> Result<()> {
        let fields: Vec<(usize, &Expr)> = match &target.kind {
            Kind::Discard => return Ok(()),
            Kind::Construct(_, fields, _) => fields.iter().map(|(position, field)| (*position, field)).collect(),
            Kind::Call(_, fields) | Kind::Array(fields) => fields.iter().enumerate().collect(),
            _ => {
                let place = self.place(target, Purpose::Mutate)?;
                self.at(target.span);
                return self.write(place, &target.ty, leaves);
            }
        };
        let (whole, shape) = (self.keep(leaves.to_vec(), &target.ty, false, origin(target))?, self.shape(&target.ty)?);
        for (position, field) in fields {
            let part = match shape.variants.first() {
                Some(members) => self.member(whole, &members[position]),
                None => {
                    let ((start, _), index) = (self.elements(whole, &target.ty)?, self.usize(position as u64));
                    self.element(start, index, start.guard, &field.ty)?
                }
            };
            let leaves = self.fetch(part, &field.ty, true)?;
            self.assign(field, &leaves)?;
        }
        Ok(())
    }

    pub(super) fn refuse_if_too_large(&self) -> Result<()> {
        if self.out.kernel.values.len() + self.cells.len() + self.spans.len() > VALUE_LIMIT {
            let message = format!(
                "with its calls inlined, this kernel has more than {VALUE_LIMIT} operations\nSplit it, or call large functions from a loop."
            );
            return Err(Error::refused(self.spans[0], message));
        }
        Ok(())
    }
}
