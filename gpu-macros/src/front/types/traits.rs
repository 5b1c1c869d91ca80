//! Finds the `impl` block for a type.

use gpu_compiler::ir::Type;
use proc_macro2::Span;

use super::generics::{Bounded, bounds};
use super::{Head, Ty};
use crate::front::items::{ItemId, Kind, Syntax};
use crate::front::{Error, Program, Result};

pub(crate) enum Selection<T> {
    Found(T),
    /// Too little is known yet.
    Ambiguous,
    None,
}

impl Program {
    /// The traits in sight that have a member of this name.
    pub fn traits_with(&mut self, name: &str) -> Vec<ItemId> {
        self.items.load_traits();
        let has_it = |id: &ItemId| self.items[*id].kind == Kind::Trait && self.items.member(*id, name).is_some();
        self.items.containers().iter().copied().filter(has_it).collect()
    }

    /// The members of this name that `subject`'s own `impl` blocks have.
    pub fn inherent_members(&mut self, subject: &Ty, name: &str) -> Result<Vec<ItemId>> {
        let mut members = Vec::new();
        for block in self.impls("", subject) {
            if let Some(member) = self.items.member(block, name)
                && self.may_apply(block, None, std::slice::from_ref(subject))?
            {
                members.push(member);
            }
        }
        Ok(members)
    }

    /// The `impl` of a trait for these arguments, of which `Self` is the first. It binds nothing.
    pub fn probe(&mut self, implemented: ItemId, arguments: &[Ty], span: Span) -> Result<Selection<ItemId>> {
        if self.table.is_open(&arguments[0]) {
            return Ok(Selection::Ambiguous);
        }
        self.descend(span)?;
        let mut found = Vec::new();
        for block in self.impls(&self.items[implemented].name.clone(), &arguments[0]) {
            if self.may_apply(block, Some(implemented), arguments)? {
                found.push(block);
            }
        }
        self.depth -= 1;
        // The library's blanket impls overlap others, and the most particular wins.
        let generality = |block: &ItemId| self.items.library_path(*block).map(|_| self.items[*block].subject.is_none());
        Ok(match found[..] {
            [] => Selection::None,
            [only] => Selection::Found(only),
            _ if arguments.iter().all(|ty| self.table.is_known(ty)) => {
                found.iter().copied().min_by_key(generality).map_or(Selection::None, Selection::Found)
            }
            _ => Selection::Ambiguous,
        })
    }

    /// Makes `arguments` those of an `impl` block, and gives the block's own.
    pub fn apply(&mut self, block: ItemId, arguments: &[Ty], span: Span) -> Result<Vec<Ty>> {
        let own = self.fresh_arguments(block)?;
        let scope = self.scope(block, &own)?;
        let (_, header) = self.header(block, &scope)?;
        self.table.unify_all(&header, arguments);
        self.require_bounds(block, &scope, span)?;
        Ok(own)
    }

    /// What a call of a function or a use of a constant comes to: for a trait's member, the one that `Self` has.
    pub fn implementation(&mut self, member: ItemId, arguments: &[Ty], span: Span) -> Result<(ItemId, Vec<Ty>)> {
        let Some(implemented) = self.items[member].parent.filter(|parent| self.items[*parent].kind == Kind::Trait)
        else {
            return Ok((member, arguments.to_vec()));
        };
        let (of_trait, of_member) = arguments.split_at(self.parameter_names(implemented)?.len());
        let block = match self.probe(implemented, of_trait, span)? {
            Selection::Found(block) => block,
            Selection::Ambiguous => return Err(Error::needs_annotation(span)),
            Selection::None => {
                let message = format!(
                    "the kernel compiler sees no `impl {}` for `{}`\n\
                     Put it in the `#[device] mod` of the type or the trait, or put `#[device]` above the `#[derive]`.",
                    self.items[implemented].name,
                    self.describe(&of_trait[0]),
                );
                return Err(Error::doubtful(span, message));
            }
        };
        let Some(own) = self.items.member(block, &self.items[member].name) else {
            return Ok((member, arguments.to_vec()));
        };
        let mut all = self.settled(span, &mut |program| program.apply(block, of_trait, span))?;
        all.extend_from_slice(of_member);
        Ok((own, all))
    }

    fn impls(&mut self, trait_name: &str, subject: &Ty) -> Vec<ItemId> {
        let peeled = self.table.peel(subject);
        let modules: &[&str] = match (self.table.shallow(&peeled), self.table.scalar(&peeled)) {
            (_, Some(ty)) if ty.is_float() => &["core::float"],
            (_, Some(_)) => &["core::integer", "core::overflow", "core::width"],
            (Ty::Of(Head::Slice, _), _) => &["core::slice", "core::sort"],
            (Ty::Of(Head::Array, _), _) => &["core::slice", "core::array"],
            _ => &[],
        };
        modules.iter().for_each(|module| _ = self.items.library_module(module));
        let name = match self.table.shallow(subject) {
            Ty::Scalar(scalar) => Some(scalar.name()),
            Ty::Of(Head::Adt(adt), _) => Some(&*self.items[adt].name),
            Ty::Unknown(_) => None,
            _ => Some(""),
        };
        let mut found = Vec::new();
        for &id in self.items.containers() {
            let item = &self.items[id];
            if matches!(item.kind, Kind::Impl)
                && item.name == trait_name
                && item.subject.zip(name).is_none_or(|it| it.0 == it.1)
            {
                found.push(id);
            }
        }
        found
    }

    /// The trait of an `impl` block, and `Self` followed by the trait's arguments.
    fn header(&mut self, block: ItemId, scope: &super::Scope) -> Result<(Option<ItemId>, std::rc::Rc<[Ty]>)> {
        let subject = scope.get("Self").cloned().expect("an impl block has a `Self`");
        if let Syntax::Impl { implemented: Some(path), .. } = &*self.items.syntax(block)?
            && let Some((implemented, arguments)) = self.trait_reference(path, subject.clone(), scope)?
        {
            return Ok((Some(implemented), arguments));
        }
        Ok((None, [subject].into()))
    }

    fn may_apply(&mut self, block: ItemId, implemented: Option<ItemId>, arguments: &[Ty]) -> Result<bool> {
        // Reading the header may evaluate constants, whose bindings must last.
        let goals = self.goals.len();
        let own = self.fresh_arguments(block)?;
        let scope = self.scope(block, &own)?;
        let (its_trait, header) = self.header(block, &scope)?;
        let is_blanket = self.table.is_open(&self.table.peel(&header[0]));
        let mark = self.table.mark();
        let mut applies = its_trait == implemented && self.table.unify_all(&header, arguments);
        let (syntax, is_library) = (self.items.syntax(block)?, self.items.library_path(block).is_some());
        for (bounded, path) in if applies { bounds(&syntax) } else { Vec::new() } {
            let (Bounded::Named(name), Some(last)) = (&bounded, path.segments.last()) else { continue };
            let Some(subject) = scope.get(name).filter(|_| applies) else { continue };
            let class = is_library.then(|| self.is_in_class(subject, &last.ident.to_string(), implemented)).flatten();
            if let Some(holds) = class {
                applies = holds;
            } else if is_blanket
                && let Some((required, arguments)) = self.trait_reference(path, subject.clone(), &scope)?
            {
                applies = !matches!(self.probe(required, &arguments, last.ident.span())?, Selection::None);
            }
        }
        self.table.roll_back(mark);
        self.goals.truncate(goals);
        Ok(applies)
    }

    /// Whether a type may be in one of the classes that the library's `impl` blocks are written for, if `class` is one.
    fn is_in_class(&mut self, ty: &Ty, class: &str, implemented: Option<ItemId>) -> Option<bool> {
        let (scalar, is_literal) = (self.table.scalar(ty), self.table.class(ty).is_some());
        let holds = match class {
            "Integer" => scalar.is_some_and(Type::is_integer),
            "Signed" => scalar.is_some_and(Type::is_signed),
            "Unsigned" => scalar.is_some_and(|ty| ty.is_integer() && (is_literal || !ty.is_signed())),
            "Float" => scalar.is_some_and(Type::is_float),
            "Primitive" => scalar.is_some(),
            "Half" => self.is_half(ty),
            // What `#[derive]` would make of the trait is right for it.
            "Derived" => match self.table.shallow(ty) {
                Ty::Of(Head::Adt(adt), _) => {
                    let syntax = self.items.syntax(adt).ok()?;
                    implemented.is_some_and(|it| syntax.adt().derives.contains(&self.items[it].name))
                }
                Ty::Of(head, _) => matches!(head, Head::Tuple | Head::Closure(_) | Head::Item(_)),
                _ => false,
            },
            _ => return None,
        };
        Some(holds || self.table.is_open(ty))
    }
}
