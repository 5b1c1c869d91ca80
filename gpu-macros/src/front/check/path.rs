//! Paths as values: locals, constants, functions and constructors.

use gpu_compiler::ir::Type;
use proc_macro2::Span;
use syn::{Fields, GenericParam, Path, PathSegment, QSelf};

use super::Checker;
use crate::front::items::{ItemId, Kind as ItemKind, Name, Position, Resolved, Syntax};
use crate::front::tree::{Expr, Kind};
use crate::front::types::{Class, Head, Scalar, Selection, Ty, angle_arguments};
use crate::front::{Error, Result};

/// What a path comes to before it is taken as a value or a pattern.
enum Meaning {
    Value(Expr),
    Variant(Ty, usize),
}

impl Checker<'_> {
    pub(super) fn path_value(&mut self, qualified: Option<&QSelf>, path: &Path) -> Result<Expr> {
        let span = path.segments[path.segments.len() - 1].ident.span();
        let (ty, variant) = match self.meaning(qualified, path)? {
            Meaning::Value(value) => return Ok(value),
            Meaning::Variant(ty, variant) => (ty, variant),
        };
        let Ty::Of(Head::Adt(adt), arguments) = self.program.table.shallow(&ty) else { return Err(not_a_value(span)) };
        Ok(match self.program.items.syntax(adt)?.adt().variants[variant].1 {
            Fields::Unnamed(_) => Expr::new(Kind::Function, Ty::Of(Head::Constructor(adt, variant), arguments), span),
            _ => Expr::new(Kind::Construct(variant, Vec::new(), None), ty, span),
        })
    }

    /// The type and the variant that a struct literal or a pattern names.
    pub(super) fn variant_path(&mut self, qualified: Option<&QSelf>, path: &Path) -> Result<(Ty, usize)> {
        match self.meaning(qualified, path)? {
            Meaning::Variant(ty, variant) => Ok((ty, variant)),
            Meaning::Value(value) => Err(Error::doubtful(value.span, "this is not a struct or a variant")),
        }
    }

    fn meaning(&mut self, qualified: Option<&QSelf>, path: &Path) -> Result<Meaning> {
        let (count, last) = (path.segments.len(), &path.segments[path.segments.len() - 1]);
        let (first, span) = (path.segments[0].ident.to_string(), last.ident.span());
        if let Some(qualified) = qualified {
            let subject = self.program.convert(&qualified.ty, &self.scope)?;
            if let Some((implemented, arguments)) =
                self.program.qualifying_trait(qualified, path, subject, &self.scope)?
                && qualified.position + 1 == count
            {
                return self.trait_member(implemented, &arguments, last).map(Meaning::Value);
            }
        } else if count == 1
            && let Some(local) = self.local(&first, span)
        {
            return Ok(Meaning::Value(local));
        } else if count == 1
            && let Some(argument) = self.scope.get(&first).cloned()
        {
            return Ok(match self.const_parameter_type(&first)? {
                Some(ty) => Meaning::Value(Expr::new(Kind::Number(argument), ty, span)),
                None => Meaning::Variant(argument, 0),
            });
        } else if self.scope.get(&first).is_none() {
            return self.resolved_meaning(path);
        }
        let subject = self.program.convert_path(qualified, path, count - 1, false, &self.scope)?;
        self.associated(subject, &last.ident.to_string(), last)
    }

    fn resolved_meaning(&mut self, path: &Path) -> Result<Meaning> {
        let (count, last) = (path.segments.len(), &path.segments[path.segments.len() - 1]);
        let span = last.ident.span();
        let (resolved, rest) = self.program.items.resolve(self.scope.module, &Name::of_path(path), Position::Other)?;
        // For `None::<T>`, the arguments of the type are on the variant.
        let written = &path.segments[count.saturating_sub(rest.len() + 1)].arguments;
        let kind = if let Resolved::Item(item) = resolved { Some((item, self.program.items[item].kind)) } else { None };
        match (resolved, kind, &rest[..]) {
            (Resolved::FloatConstant(value, ty), ..) => {
                let ty = ty.map_or_else(|| self.program.float_of_unseen_type(span), Ty::Scalar);
                Ok(Meaning::Value(Expr::new(Kind::Float(format!("{value:e}")), ty, span)))
            }
            (_, Some((item, ItemKind::Function | ItemKind::Constant)), []) => {
                self.item_value(item, &[], last).map(Meaning::Value)
            }
            (_, Some((item, ItemKind::Trait)), [_]) => {
                let subject = Some(self.fresh());
                let arguments =
                    self.program.written_arguments(item, subject, angle_arguments(written), false, &self.scope)?;
                self.trait_member(item, &arguments, last).map(Meaning::Value)
            }
            (.., []) => Ok(Meaning::Variant(self.program.named_type(resolved, written, false, &self.scope, span)?, 0)),
            (.., [name]) => {
                let subject = self.program.named_type(resolved, written, false, &self.scope, span)?;
                self.associated(subject, &name.text, last)
            }
            _ => Err(not_a_value(span)),
        }
    }

    /// `subject::name`
    fn associated(&mut self, subject: Ty, name: &str, segment: &PathSegment) -> Result<Meaning> {
        let span = segment.ident.span();
        if let Ty::Of(Head::Adt(adt), _) = self.known(&subject, span)? {
            let syntax = self.program.items.syntax(adt)?;
            if let Some(variant) = syntax.adt().variants.iter().position(|it| syntax.adt().is_enum && it.0 == name) {
                return Ok(Meaning::Variant(subject, variant));
            }
        }
        if let Some((bits, ty)) = self.scalar_constant(&subject, name) {
            return Ok(Meaning::Value(Expr::new(Kind::Integer(bits), ty, span)));
        }
        match self.find_member(&[(subject.clone(), None)], name, span)? {
            Some((member, arguments)) => self.item_value(member, &arguments, segment).map(Meaning::Value),
            None => Err(self.no_such_member(&subject, name, span)),
        }
    }

    /// The constants of integers, which the library cannot state once for all of them.
    fn scalar_constant(&self, subject: &Ty, name: &str) -> Option<(u64, Ty)> {
        let ty = self
            .program
            .table
            .scalar(subject)
            .filter(|ty| ty.is_integer() && !self.program.table.is_parameter(subject))?;
        match name {
            "MIN" => Some((ty.minimum() as u64 & ty.mask(), subject.clone())),
            "MAX" => Some((ty.maximum() as u64, subject.clone())),
            "BITS" => Some((ty.bits().into(), Ty::Scalar(Scalar::new(Type::U32)))),
            _ => None,
        }
    }

    /// The member `name` of the first of `subjects` that has one, with the arguments of its `impl` block or its trait.
    /// Beside each subject stands whether a method must take `self` by reference.
    pub(super) fn find_member(
        &mut self,
        subjects: &[(Ty, Option<bool>)],
        name: &str,
        span: Span,
    ) -> Result<Option<(ItemId, Vec<Ty>)>> {
        let is_generic = subjects.iter().any(|subject| self.program.table.is_parameter(&subject.0));
        for of_trait in if is_generic { [true, false] } else { [false, true] } {
            for (subject, by_reference) in subjects {
                let found = match of_trait {
                    true => self.member_of_trait(subject, *by_reference, name, span)?,
                    false => self.inherent_member(subject, *by_reference, name, span)?,
                };
                if found.is_some() {
                    return Ok(found);
                }
            }
        }
        Ok(None)
    }

    fn inherent_member(
        &mut self,
        subject: &Ty,
        by_reference: Option<bool>,
        name: &str,
        span: Span,
    ) -> Result<Option<(ItemId, Vec<Ty>)>> {
        // As in rustc, a number of unknown type has no methods of its own.
        if !self.is_library && self.program.table.class(subject).is_some() {
            return Ok(None);
        }
        for member in self.program.inherent_members(subject, name)? {
            if let Some(block) = self.program.items[member].parent
                && self.takes_self(member, by_reference)?
            {
                return Ok(Some((member, self.program.apply(block, std::slice::from_ref(subject), span)?)));
            }
        }
        Ok(None)
    }

    fn member_of_trait(
        &mut self,
        subject: &Ty,
        by_reference: Option<bool>,
        name: &str,
        span: Span,
    ) -> Result<Option<(ItemId, Vec<Ty>)>> {
        let mut found = Vec::new();
        for implemented in self.program.traits_with(name) {
            let Some(member) = self.program.items.member(implemented, name) else { continue };
            let mut arguments = self.program.fresh_arguments(implemented)?;
            arguments[0] = subject.clone();
            if self.takes_self(member, by_reference)?
                && !matches!(self.program.probe(implemented, &arguments, span)?, Selection::None)
            {
                found.push((member, arguments));
            }
        }
        // Had both the user's trait and one of `std` been in sight of rustc, it would have refused.
        let is_library = |member: &ItemId| self.program.items.library_path(*member).is_some();
        if found.iter().any(|it| is_library(&it.0) == self.is_library) {
            found.retain(|it| is_library(&it.0) == self.is_library);
        }
        if found.len() > 1 {
            return Err(Error::doubtful(span, format!("several traits have `{name}`\nWrite `<T as Trait>::{name}`.")));
        }
        let Some((member, arguments)) = found.pop() else { return Ok(None) };
        self.require_trait(member, &arguments, span);
        Ok(Some((member, arguments)))
    }

    fn takes_self(&mut self, member: ItemId, by_reference: Option<bool>) -> Result<bool> {
        let Some(by_reference) = by_reference else { return Ok(true) };
        let Syntax::Function { signature, .. } = &*self.program.items.syntax(member)? else { return Ok(false) };
        Ok(signature.receiver().is_some_and(|receiver| match &receiver.kind {
            syn::ReceiverKind::Typed(_, ty) => by_reference == matches!(**ty, syn::Type::Reference(_)),
            kind => by_reference == matches!(kind, syn::ReceiverKind::Reference(..)),
        }))
    }

    fn trait_member(&mut self, implemented: ItemId, arguments: &[Ty], segment: &PathSegment) -> Result<Expr> {
        let (name, span) = (segment.ident.to_string(), segment.ident.span());
        let member = self
            .program
            .items
            .member(implemented, &name)
            .ok_or_else(|| self.no_such_member(&arguments[0], &name, span))?;
        self.require_trait(member, arguments, span);
        self.item_value(member, arguments, segment)
    }

    fn require_trait(&mut self, member: ItemId, arguments: &[Ty], span: Span) {
        if let Some(implemented) = self.program.items[member].parent.filter(|_| arguments.len() > 1) {
            let goal = crate::front::types::Goal::Implements {
                implemented,
                arguments: arguments.into(),
                associated: Vec::new(),
            };
            self.program.goals.push((goal, span));
        }
    }

    fn item_value(&mut self, item: ItemId, outer: &[Ty], segment: &PathSegment) -> Result<Expr> {
        self.instantiate(item, outer, angle_arguments(&segment.arguments), segment.ident.span())
    }

    /// A function or a constant, given the arguments of its container and those written for it.
    pub(super) fn instantiate<'a>(
        &mut self,
        item: ItemId,
        outer: &[Ty],
        written: impl Iterator<Item = &'a syn::GenericArgument>,
        span: Span,
    ) -> Result<Expr> {
        let arguments = [outer, &self.program.written_arguments(item, None, written, false, &self.scope)?].concat();
        let instance = Ty::of(Head::Item(item), &*arguments);
        Ok(match &*self.program.items.syntax(item)? {
            Syntax::Constant { ty, .. } => {
                let scope = self.program.scope(item, &arguments)?;
                Expr::new(Kind::Constant(instance), self.program.convert(ty, &scope)?, span)
            }
            _ => Expr::new(Kind::Function, instance, span),
        })
    }

    fn const_parameter_type(&mut self, name: &str) -> Result<Option<Ty>> {
        for owner in self.scope.owners.clone() {
            for parameter in self.program.items.syntax(owner)?.generics().into_iter().flat_map(|it| &it.params) {
                if let GenericParam::Const(parameter) = parameter
                    && parameter.ident == name
                {
                    return self.convert(&parameter.ty).map(Some);
                }
            }
        }
        Ok(None)
    }

    pub(super) fn no_such_member(&self, subject: &Ty, name: &str, span: Span) -> Error {
        if matches!(name, "collect" | "to_vec" | "to_owned" | "to_string") {
            return Error::refused(
                span,
                format!(
                    "kernels have no heap, so they cannot use `{name}`\nFill an array instead, as with `std::array::from_fn`."
                ),
            );
        }
        if self.program.table.class(subject).is_some_and(|class| class != Class::Any) {
            return Error::needs_annotation(span);
        }
        let message = format!(
            "in a kernel, `{}` has no `{name}`\n\
             If it is yours, put its `impl` in the `#[device] mod` of the type, or call it as `Trait::{name}`.",
            self.program.describe(subject)
        );
        Error::doubtful(span, message)
    }
}

fn not_a_value(span: Span) -> Error {
    Error::doubtful(span, "this is not a value")
}
