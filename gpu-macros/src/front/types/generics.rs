//! Generic parameters, their arguments and their bounds.

use std::rc::Rc;

use proc_macro2::Span;
use syn::{FnArg, GenericArgument, GenericParam, PathArguments, ReturnType, Type, TypeParamBound, WherePredicate};

use super::{Class, Goal, Ty};
use crate::front::items::{ItemId, Kind, ModuleId, Name, Position, Resolved, Syntax};
use crate::front::{Error, Program, Result};

/// What the names in an item's syntax mean, for one set of generic arguments.
#[derive(Clone)]
pub(crate) struct Scope {
    pub module: ModuleId,
    /// The item, after the trait or `impl` block that it is in.
    pub owners: Vec<ItemId>,
    pub names: Vec<(String, Ty)>,
}

impl Scope {
    pub fn new(module: ModuleId) -> Self {
        Self { module, owners: Vec::new(), names: Vec::new() }
    }

    pub fn get(&self, name: &str) -> Option<&Ty> {
        self.names.iter().rev().find(|entry| entry.0 == name).map(|entry| &entry.1)
    }
}

/// The name of the parameter that an `impl Trait` argument stands for.
pub(super) fn anonymous_name(ty: &syn::TypeImplTrait) -> String {
    format!("{ty:p}")
}

/// The subject of a bound.
pub(super) enum Bounded<'a> {
    Named(String),
    Written(&'a Type),
}

/// Each bound that an item declares.
pub(super) fn bounds(syntax: &Syntax) -> Vec<(Bounded<'_>, &syn::Path)> {
    let mut lists = Vec::new();
    for parameter in syntax.generics().into_iter().flat_map(syn::Generics::type_params) {
        lists.push((Some(parameter.ident.to_string()), None, &parameter.bounds));
    }
    for predicate in syntax.generics().and_then(|it| it.where_clause.as_ref()).into_iter().flat_map(|it| &it.predicates)
    {
        match predicate {
            WherePredicate::Type(it) => {
                let name = if let Type::Path(ty) = &it.bounded_ty { ty.path.get_ident() } else { None };
                lists.push((name.map(ToString::to_string), Some(&it.bounded_ty), &it.bounds));
            }
            _ => continue,
        }
    }
    lists.extend(anonymous_parameters(syntax).into_iter().map(|it| (Some(anonymous_name(it)), None, &it.bounds)));
    if let Syntax::Trait { supertraits, .. } = syntax {
        lists.push((Some("Self".into()), None, supertraits));
    }
    let mut all = Vec::new();
    for (name, written, list) in lists {
        for bound in list {
            if let TypeParamBound::Trait(bound) = bound
                && let Some(subject) = name.clone().map(Bounded::Named).or(written.map(Bounded::Written))
            {
                all.push((subject, &bound.path));
            }
        }
    }
    all
}

fn anonymous_parameters(syntax: &Syntax) -> Vec<&syn::TypeImplTrait> {
    fn find<'a>(ty: &'a Type, found: &mut Vec<&'a syn::TypeImplTrait>) {
        match ty {
            Type::ImplTrait(anonymous) => found.push(anonymous),
            Type::Reference(syn::TypeReference { elem, .. })
            | Type::Slice(syn::TypeSlice { elem, .. })
            | Type::Array(syn::TypeArray { elem, .. })
            | Type::Paren(syn::TypeParen { elem, .. })
            | Type::Group(syn::TypeGroup { elem, .. }) => find(elem, found),
            Type::Tuple(tuple) => tuple.elems.iter().for_each(|ty| find(ty, found)),
            _ => {}
        }
    }
    let mut found = Vec::new();
    if let Syntax::Function { signature, .. } = syntax {
        for input in &signature.inputs {
            if let FnArg::Typed(typed) = input {
                find(&typed.ty, &mut found);
            }
        }
    }
    found
}

impl Program {
    /// The names of an item's own type and const parameters. A trait's start with `Self`.
    pub fn parameter_names(&mut self, item: ItemId) -> Result<Vec<String>> {
        let syntax = self.items.syntax(item)?;
        let mut names = Vec::from_iter((self.items[item].kind == Kind::Trait).then(|| "Self".to_owned()));
        for parameter in syntax.generics().into_iter().flat_map(|generics| &generics.params) {
            match parameter {
                GenericParam::Type(it) => names.push(it.ident.to_string()),
                GenericParam::Const(it) => names.push(it.ident.to_string()),
                GenericParam::Lifetime(_) => {}
            }
        }
        names.extend(anonymous_parameters(&syntax).into_iter().map(anonymous_name));
        Ok(names)
    }

    pub fn fresh_arguments(&mut self, item: ItemId) -> Result<Vec<Ty>> {
        Ok(self.parameter_names(item)?.iter().map(|_| self.table.fresh(Class::Any)).collect())
    }

    /// The scope of an item, given the arguments of its container and then its own.
    pub fn scope(&mut self, item: ItemId, arguments: &[Ty]) -> Result<Scope> {
        let mut scope = Scope::new(self.items[item].module);
        let mut arguments = arguments.iter().cloned();
        for owner in self.items[item].parent.into_iter().chain([item]) {
            scope.owners.push(owner);
            scope.names.extend(self.parameter_names(owner)?.into_iter().zip(&mut arguments));
            if let Syntax::Impl { subject, .. } = &*self.items.syntax(owner)? {
                let subject = self.convert(subject, &scope)?;
                scope.names.push(("Self".into(), subject));
            }
        }
        Ok(scope)
    }

    /// An item's own arguments: `leading`, then those written, then defaults if `use_defaults`, and else unknowns.
    pub fn written_arguments<'a>(
        &mut self,
        item: ItemId,
        leading: Option<Ty>,
        written: impl Iterator<Item = &'a GenericArgument>,
        use_defaults: bool,
        scope: &Scope,
    ) -> Result<Vec<Ty>> {
        let (syntax, names) = (self.items.syntax(item)?, self.parameter_names(item)?);
        let mut arguments = Vec::from_iter(leading);
        let mut written = written.filter(|it| matches!(it, GenericArgument::Type(_) | GenericArgument::Const(_)));
        let declared = syntax.generics().into_iter().flat_map(|generics| &generics.params);
        for parameter in declared.filter(|it| !matches!(it, GenericParam::Lifetime(_))) {
            let own_scope = |program: &Self| {
                let names = names.iter().cloned().zip(arguments.iter().cloned()).collect();
                Scope { names, ..Scope::new(program.items[item].module) }
            };
            let argument = match (written.next(), parameter) {
                (Some(GenericArgument::Const(value)), _) => self.number(value, scope)?,
                (Some(GenericArgument::Type(Type::Path(it))), GenericParam::Const(_)) => {
                    let path = syn::ExprPath { attrs: Vec::new(), qself: it.qself.clone(), path: it.path.clone() };
                    self.number(&syn::Expr::Path(path), scope)?
                }
                (Some(GenericArgument::Type(ty)), _) => self.convert(ty, scope)?,
                (_, GenericParam::Type(syn::TypeParam { default: Some((_, ty)), .. })) if use_defaults => {
                    self.convert(ty, &own_scope(self))?
                }
                (_, GenericParam::Const(syn::ConstParam { default: Some((_, value)), .. })) if use_defaults => {
                    self.number(value, &own_scope(self))?
                }
                _ => self.table.fresh(Class::Any),
            };
            arguments.push(argument);
        }
        arguments.resize_with(names.len(), || self.table.fresh(Class::Any));
        Ok(arguments)
    }

    /// Adds the bounds of an item as goals, where they may teach something.
    pub fn require_bounds(&mut self, item: ItemId, scope: &Scope, span: Span) -> Result<()> {
        let syntax = self.items.syntax(item)?;
        for (subject, path) in bounds(&syntax) {
            let last = &path.segments[path.segments.len() - 1];
            if last.arguments.is_none() {
                continue;
            }
            let subject = self.bounded(&subject, scope)?;
            if let PathArguments::Parenthesized(signature) = &last.arguments {
                let parameters =
                    signature.inputs.iter().map(|it| self.convert(&it.ty, scope)).collect::<Result<_>>()?;
                let result = self.convert_result(&signature.output, scope)?;
                self.goals.push((Goal::Callable { callee: subject, parameters, result }, span));
            } else if let Some((implemented, arguments)) = self.trait_reference(path, subject, scope)? {
                let mut associated = Vec::new();
                for argument in angle_arguments(&last.arguments) {
                    if let GenericArgument::AssocType(binding) = argument {
                        associated.push((binding.ident.to_string(), self.convert(&binding.ty, scope)?));
                    }
                }
                self.goals.push((Goal::Implements { implemented, arguments, associated }, span));
            }
        }
        Ok(())
    }

    pub(super) fn bounded(&mut self, subject: &Bounded, scope: &Scope) -> Result<Ty> {
        match subject {
            Bounded::Named(name) => Ok(scope.get(name).cloned().unwrap_or_else(|| self.table.fresh(Class::Any))),
            Bounded::Written(ty) => self.convert(ty, scope),
        }
    }

    /// The trait that `path` names and its arguments, or `None` for a marker.
    pub fn trait_reference(
        &mut self,
        path: &syn::Path,
        subject: Ty,
        scope: &Scope,
    ) -> Result<Option<(ItemId, Rc<[Ty]>)>> {
        let last = &path.segments[path.segments.len() - 1];
        match self.items.resolve(scope.module, &Name::of_path(path), Position::Trait)?.0 {
            Resolved::Item(item) if self.items[item].kind == Kind::Trait => {
                let arguments =
                    self.written_arguments(item, Some(subject), angle_arguments(&last.arguments), true, scope)?;
                Ok(Some((item, arguments.into())))
            }
            Resolved::Marker => Ok(None),
            _ => Err(Error::doubtful(last.ident.span(), "this is not a trait")),
        }
    }

    pub fn convert_result(&mut self, result: &ReturnType, scope: &Scope) -> Result<Ty> {
        match result {
            ReturnType::Default => Ok(Ty::unit()),
            ReturnType::Type(_, ty) => self.convert(ty, scope),
        }
    }
}

pub(crate) fn angle_arguments(arguments: &PathArguments) -> impl Iterator<Item = &GenericArgument> {
    if let PathArguments::AngleBracketed(list) = arguments { Some(&list.args) } else { None }.into_iter().flatten()
}
