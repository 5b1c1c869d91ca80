//! Patterns. A test has no branches: what it reads of a variant or an element that is not there is zero.

use gpu_compiler::ir::{self, Operator, Value};

use super::expression::{Purpose, origin};
use super::place::Place;
use super::shape::TAG;
use super::{Leaves, Lowerer};
use crate::front::tree::{Binding, Expr, Pattern, PatternKind};
use crate::front::types::{Head, Operation, Scalar, Ty};
use crate::front::{Error, Result};

/// The most ways in which one pattern may bind its names.
const ALTERNATIVES_LIMIT: usize = 256;

/// A pattern inside another, with its place and the alternative that is chosen in it.
type Part<'p> = (&'p Pattern, Place, usize);

/// Whether the names that a pattern binds are new, or have been declared for its alternatives to share.
#[derive(Clone, Copy, PartialEq)]
enum Names {
    New,
    Declared,
}

impl Lowerer<'_> {
    /// The place that `patterns` are matched against.
    pub(super) fn subject(&mut self, subject: &Expr, patterns: &[&Pattern]) -> Result<Place> {
        let borrows = patterns.iter().flat_map(|pattern| bindings(pattern)).any(|(binding, _)| binding.by_reference);
        self.place(
            subject,
            if borrows && self.program.table.referent(&subject.ty).is_none() { Purpose::Mutate } else { Purpose::Read },
        )
    }

    pub(super) fn let_statement(&mut self, pattern: &Pattern, value: &Expr, otherwise: Option<&Expr>) -> Result<()> {
        if matches!(pattern.kind, PatternKind::Bind(Binding { by_reference: false, .. }, None)) {
            return self.value(value).and_then(|leaves| self.bind_value(pattern, leaves));
        }
        let subject = self.subject(value, &[pattern])?;
        if let Some(otherwise) = otherwise {
            let matches = self.test(pattern, subject, None)?;
            self.fork(matches, &mut |lowerer, matches| {
                if matches { Ok(()) } else { lowerer.value(otherwise).map(drop) }
            })?;
        }
        self.bind(pattern, subject)
    }

    /// Declares a pattern's names, as zeros, to be assigned later.
    pub(super) fn declare(&mut self, pattern: &Pattern) -> Result<()> {
        for (binding, node) in bindings(pattern) {
            let ty = if binding.by_reference { node.ty.clone().reference() } else { node.ty.clone() };
            let place = self.undefined(&ty).and_then(|leaves| self.keep(leaves, &ty, true, origin(node)))?;
            self.name(binding, place);
        }
        Ok(())
    }

    pub(super) fn bind_value(&mut self, pattern: &Pattern, leaves: Leaves) -> Result<()> {
        if let PatternKind::Bind(binding @ Binding { by_reference: false, .. }, None) = pattern.kind {
            return self
                .keep(leaves, &pattern.ty, binding.mutable, origin(pattern))
                .map(|place| self.name(binding, place));
        }
        let borrows = bindings(pattern).iter().any(|(binding, _)| binding.by_reference);
        let place = self.keep(leaves, &pattern.ty, borrows, origin(pattern) + 1)?;
        self.bind(pattern, place)
    }

    /// Binds a pattern that is known to match.
    pub(super) fn bind(&mut self, pattern: &Pattern, subject: Place) -> Result<()> {
        if alternatives(pattern) == 1 {
            return self.bind_alternative(pattern, subject, 0, Names::New);
        }
        self.scope(&mut |lowerer, end| lowerer.require_match(pattern, subject, None, end))
    }

    /// Runs `branch` with whether the pattern matches and the guard holds, and with its names bound if so.
    pub(super) fn try_arm(
        &mut self,
        pattern: &Pattern,
        subject: Place,
        guard: Option<&Expr>,
        branch: &mut dyn FnMut(&mut Self, bool) -> Result<()>,
    ) -> Result<()> {
        if guard.is_some() {
            return self
                .attempt(&mut |lowerer, failure| lowerer.require_match(pattern, subject, guard, failure), branch);
        }
        let matches = self.test(pattern, subject, None)?;
        self.fork(matches, &mut |lowerer, matches| {
            if matches {
                lowerer.bind(pattern, subject)?;
            }
            branch(lowerer, matches)
        })
    }

    /// Leaves by `failure` unless some alternative matches and passes the guard.
    pub(super) fn require_match(
        &mut self,
        pattern: &Pattern,
        subject: Place,
        guard: Option<&Expr>,
        failure: ir::Label,
    ) -> Result<()> {
        let count = alternatives(pattern);
        let try_one = |lowerer: &mut Self, choice: usize, failure| {
            let matches = lowerer.test(pattern, subject, Some(choice))?;
            lowerer.leave_unless(matches, failure);
            lowerer.bind_alternative(
                pattern,
                subject,
                choice,
                if count == 1 { Names::New } else { Names::Declared },
            )?;
            guard.map_or(Ok(()), |guard| lowerer.require(guard, failure))
        };
        if count == 1 {
            return try_one(self, 0, failure);
        } else if count > ALTERNATIVES_LIMIT {
            return Err(Error::refused(
                self.span(),
                format!("this pattern binds in more than {ALTERNATIVES_LIMIT} ways\nSplit it into several `match`es."),
            ));
        }
        self.declare(pattern)?;
        self.scope(&mut |lowerer, success| {
            for choice in 0..count {
                lowerer
                    .scope(&mut |lowerer, next| try_one(lowerer, choice, next).map(|()| lowerer.out.leave(success)))?;
            }
            lowerer.out.leave(failure);
            Ok(())
        })
    }

    fn name(&mut self, binding: Binding, place: Place) {
        let locals = &mut self.frame.locals;
        if locals.len() <= binding.local {
            locals.resize(binding.local + 1, None);
        }
        locals[binding.local] = Some(place);
    }

    /// Whether a pattern matches: in the way that `choice` numbers, or in any.
    fn test(&mut self, pattern: &Pattern, subject: Place, choice: Option<usize>) -> Result<Value> {
        if let (PatternKind::Or(cases), true) = (&pattern.kind, choice.is_none() || alternatives(pattern) == 1) {
            return cases.iter().try_fold(self.out.boolean(false), |any, case| {
                let matches = self.test(case, subject, None)?;
                Ok(self.out.binary(Operator::Or, any, matches))
            });
        }
        let (mut matches, parts) = self.open(pattern, subject, choice.unwrap_or(0))?;
        let mut conditions = Vec::new();
        match &pattern.kind {
            PatternKind::Equal(expected) => conditions.push(self.compare_with("eq", subject, expected)?),
            PatternKind::Range(start, end, inclusive) => {
                for (method, bound) in [("ge", start), (if *inclusive { "le" } else { "lt" }, end)] {
                    conditions
                        .extend(bound.as_ref().map(|bound| self.compare_with(method, subject, bound)).transpose()?);
                }
            }
            _ => {}
        }
        for (part, place, within) in parts {
            conditions.push(self.test(part, place, choice.and(Some(within)))?);
        }
        for condition in conditions {
            matches = self.out.binary(Operator::And, matches, condition);
        }
        Ok(matches)
    }

    fn compare_with(&mut self, method: &'static str, subject: Place, expected: &Expr) -> Result<Value> {
        if self.program.table.scalar(&expected.ty).is_some() {
            let (left, right) = (self.read_scalar(subject, &expected.ty)?, self.scalar(expected)?);
            return self.scalar_operation(method, left, right);
        }
        let sides = [subject, self.place(expected, Purpose::Borrow)?].map(|place| (place, expected.ty.clone()));
        let leaves = self.compare(Operation { trait_name: "PartialEq", method }, sides)?;
        Ok(self.materialize(leaves[0], ir::Type::Bool))
    }

    fn bind_alternative(&mut self, pattern: &Pattern, subject: Place, choice: usize, names: Names) -> Result<()> {
        if bindings(pattern).is_empty() {
            return Ok(());
        }
        if let PatternKind::Bind(binding, _) = pattern.kind {
            let (leaves, ty) = match binding.by_reference {
                true => (self.borrow(subject, &pattern.ty)?, pattern.ty.clone().reference()),
                false => (self.read(subject, &pattern.ty)?, pattern.ty.clone()),
            };
            match self.frame.locals.get(binding.local).copied().flatten().filter(|_| names == Names::Declared) {
                Some(place) => self.write(place, &ty, &leaves)?,
                None => {
                    self.keep(leaves, &ty, binding.mutable, origin(pattern)).map(|place| self.name(binding, place))?
                }
            }
        }
        let (_, parts) = self.open(pattern, subject, choice)?;
        parts.into_iter().try_for_each(|(part, place, choice)| self.bind_alternative(part, place, choice, names))
    }

    /// Whether the outermost layer of a pattern matches, and the patterns inside it, with their places and choices.
    fn open<'p>(&mut self, pattern: &'p Pattern, subject: Place, choice: usize) -> Result<(Value, Vec<Part<'p>>)> {
        let (mut matches, mut parts) = (self.out.boolean(true), Vec::new());
        match &pattern.kind {
            PatternKind::Wild | PatternKind::Equal(_) | PatternKind::Range(..) => {}
            PatternKind::Bind(_, inner) => parts.extend(inner.as_deref().map(|inner| (inner, subject))),
            PatternKind::Deref(inner) => {
                let reference = self.read(subject, &pattern.ty)?;
                parts.push((&**inner, self.dereference(&reference, &inner.ty)?));
            }
            PatternKind::Variant(variant, fields) => {
                let shape = self.shape(&pattern.ty)?;
                if shape.has_tag {
                    let tag = self.read_scalar(subject, &Ty::Scalar(Scalar::new(TAG)))?;
                    matches = self.out.with_constant(Operator::Equal, tag, *variant as u64);
                }
                parts.extend(
                    fields
                        .iter()
                        .map(|(position, field)| (field, self.member(subject, &shape.variants[*variant][*position]))),
                );
            }
            PatternKind::Or(cases) => {
                let mut rest = choice;
                let case =
                    cases.iter().find(|case| rest.checked_sub(alternatives(case)).map(|later| rest = later).is_none());
                return Ok((matches, Vec::from_iter(case.map(|case| (case, subject, rest)))));
            }
            PatternKind::Slice(before, rest, after) => {
                (matches, parts) = self.open_slice(&pattern.ty, subject, before, rest.as_deref(), after)?
            }
        }
        // The choice is a number with a digit for each part, of which the last changes fastest.
        let mut digits = choice;
        let with_digit = |(part, place): (&'p Pattern, Place)| {
            let count = if choice == 0 { 1 } else { alternatives(part) };
            let digit = digits % count;
            digits /= count;
            (part, place, digit)
        };
        let mut parts: Vec<_> = parts.into_iter().rev().map(with_digit).collect();
        parts.reverse();
        Ok((matches, parts))
    }

    fn open_slice<'p>(
        &mut self,
        ty: &Ty,
        subject: Place,
        before: &'p [Pattern],
        rest: Option<&'p Pattern>,
        after: &'p [Pattern],
    ) -> Result<(Value, Vec<(&'p Pattern, Place)>)> {
        let ((start, length), needed) = (self.elements(subject, ty)?, self.usize((before.len() + after.len()) as u64));
        let element = self.program.table.element(ty).ok_or_else(|| Error::needs_annotation(self.span()))?;
        let fits = if rest.is_some() {
            self.out.at_most(needed, length)
        } else {
            self.out.binary(Operator::Equal, needed, length)
        };
        let (spare, mut parts) = (self.out.binary(Operator::Subtract, length, needed), Vec::new());
        for (position, pattern) in before.iter().chain(after).enumerate() {
            let skipped = if position < before.len() { self.usize(0) } else { spare };
            let index = self.out.with_constant(Operator::Add, skipped, position as u64);
            parts.push((pattern, self.element(start, index, fits, &element)?));
        }
        if let Some(rest) = rest {
            let first = self.usize(before.len() as u64);
            let mut place = self.element(start, first, fits, &element)?;
            if let (Place::Memory(first, _), Some(_)) = (place, self.program.table.arguments(ty, Head::Slice)) {
                place = self.slice(first, spare);
            }
            parts.push((rest, place));
        }
        Ok((fits, parts))
    }
}

fn children(pattern: &Pattern) -> Vec<&Pattern> {
    match &pattern.kind {
        PatternKind::Wild | PatternKind::Equal(_) | PatternKind::Range(..) => Vec::new(),
        PatternKind::Bind(_, inner) => Vec::from_iter(inner.as_deref()),
        PatternKind::Deref(inner) => vec![inner],
        PatternKind::Variant(_, fields) => fields.iter().map(|field| &field.1).collect(),
        PatternKind::Or(cases) => cases.iter().collect(),
        PatternKind::Slice(before, rest, after) => before.iter().chain(after).chain(rest.as_deref()).collect(),
    }
}

/// Each name that a pattern binds, with the pattern that first does.
fn bindings(pattern: &Pattern) -> Vec<(Binding, &Pattern)> {
    match &pattern.kind {
        PatternKind::Or(cases) => bindings(&cases[0]),
        kind => {
            let own = if let PatternKind::Bind(binding, _) = kind { Some((*binding, pattern)) } else { None };
            own.into_iter().chain(children(pattern).into_iter().flat_map(bindings)).collect()
        }
    }
}

/// The number of ways in which a pattern can bind its names.
fn alternatives(pattern: &Pattern) -> usize {
    let counts = children(pattern).into_iter().map(alternatives);
    match pattern.kind {
        PatternKind::Or(_) if bindings(pattern).is_empty() => 1,
        PatternKind::Or(_) => counts.fold(0, usize::saturating_add),
        _ => counts.fold(1, usize::saturating_mul),
    }
}
