//! Types as they are written, to [`Ty`].

use proc_macro2::Span;
use syn::spanned::Spanned;
use syn::{Expr, PathArguments, Type};

use super::generics::{anonymous_name, bounds};
use super::{Class, Goal, Head, Scope, Selection, Ty, angle_arguments};
use crate::front::items::{ItemId, Kind, Name, Position, Resolved, Syntax};
use crate::front::{Error, Program, Result};

impl Program {
    pub fn convert(&mut self, ty: &Type, scope: &Scope) -> Result<Ty> {
        let refused = |message: &str| Err(Error::refused(ty.span(), message));
        Ok(match ty {
            Type::Path(it) => {
                return self.convert_path(it.qself.as_ref(), &it.path, it.path.segments.len(), true, scope);
            }
            Type::Reference(it) if matches!(&*it.elem, Type::Path(it) if it.path.is_ident("str")) => Ty::Text,
            Type::Reference(it) => self.convert(&it.elem, scope)?.reference(),
            Type::Slice(it) => Ty::of(Head::Slice, [self.convert(&it.elem, scope)?]),
            Type::Array(it) => Ty::of(Head::Array, [self.convert(&it.elem, scope)?, self.number(&it.len, scope)?]),
            Type::Tuple(it) => {
                Ty::Of(Head::Tuple, it.elems.iter().map(|ty| self.convert(ty, scope)).collect::<Result<_>>()?)
            }
            Type::Paren(syn::TypeParen { elem, .. }) | Type::Group(syn::TypeGroup { elem, .. }) => {
                self.convert(elem, scope)?
            }
            Type::ImplTrait(it) if let Some(argument) = scope.get(&anonymous_name(it)) => argument.clone(),
            Type::ImplTrait(_) | Type::Infer(_) => self.table.fresh(Class::Any),
            Type::Never(_) => Ty::Never,
            Type::Ptr(_) => {
                return refused(
                    "kernels have no raw pointers\nUse a reference or a slice, with `get_unchecked` if need be.",
                );
            }
            Type::FnPtr(_) | Type::TraitObject(_) => {
                return refused(
                    "kernels inline every call, so they have no `fn` pointers or `dyn`\nUse `impl Trait`, or `match` on an enum.",
                );
            }
            _ => return refused("kernels cannot have this type"),
        })
    }

    /// The type that the first `length` segments of a path name.
    pub fn convert_path(
        &mut self,
        qualified: Option<&syn::QSelf>,
        path: &syn::Path,
        length: usize,
        use_defaults: bool,
        scope: &Scope,
    ) -> Result<Ty> {
        let first = path.segments[0].ident.to_string();
        let span = path.segments[0].ident.span();
        let (mut ty, next) = if let Some(qualified) = qualified {
            let subject = self.convert(&qualified.ty, scope)?;
            match self.qualifying_trait(qualified, path, subject.clone(), scope)? {
                Some((implemented, arguments)) if length > qualified.position => {
                    let name = path.segments[qualified.position].ident.to_string();
                    (self.project(implemented, arguments, name, span), qualified.position + 1)
                }
                _ => (subject, qualified.position),
            }
        } else if let Some(ty) = scope.get(&first) {
            (ty.clone(), 1)
        } else {
            let mut names = Name::of_path(path);
            names.truncate(names.len() - (path.segments.len() - length));
            let (resolved, rest) = self.items.resolve(scope.module, &names, Position::Other)?;
            let next = length.saturating_sub(rest.len()).max(1);
            (self.named_type(resolved, &path.segments[next - 1].arguments, use_defaults, scope, span)?, next)
        };
        for position in next..length {
            let parameter = (position == 1).then_some(&*first);
            ty = self.associated_type(ty, parameter, &path.segments[position].ident, scope)?;
        }
        Ok(ty)
    }

    /// The `Trait` of `<T as Trait>::name`.
    pub fn qualifying_trait(
        &mut self,
        qualified: &syn::QSelf,
        path: &syn::Path,
        subject: Ty,
        scope: &Scope,
    ) -> Result<Option<(ItemId, std::rc::Rc<[Ty]>)>> {
        if qualified.position == 0 {
            return Ok(None);
        }
        let segments = path.segments.iter().take(qualified.position).cloned().collect();
        self.trait_reference(&syn::Path { leading_colon: path.leading_colon, segments }, subject, scope)
    }

    pub fn named_type(
        &mut self,
        resolved: Resolved,
        written: &PathArguments,
        use_defaults: bool,
        scope: &Scope,
        span: Span,
    ) -> Result<Ty> {
        let item = match resolved {
            Resolved::Scalar(scalar) => return Ok(Ty::Scalar(scalar)),
            Resolved::Item(item) if matches!(self.items[item].kind, Kind::Adt | Kind::Alias) => item,
            _ => return Err(Error::doubtful(span, "this is not a type")),
        };
        let arguments = self.written_arguments(item, None, angle_arguments(written), use_defaults, scope)?;
        if self.items[item].kind == Kind::Adt {
            return Ok(Ty::of(Head::Adt(item), arguments));
        }
        self.alias(item, &arguments, span)
    }

    /// What a type alias or an associated type stands for.
    pub(super) fn alias(&mut self, item: ItemId, arguments: &[Ty], span: Span) -> Result<Ty> {
        let Syntax::Alias { ty: Some(ty), .. } = &*self.items.syntax(item)? else {
            return Err(Error::needs_annotation(span));
        };
        self.descend(span)?;
        let scope = self.scope(item, arguments)?;
        let ty = self.convert(ty, &scope)?;
        self.depth -= 1;
        Ok(ty)
    }

    /// A const generic argument, or the length of an array.
    pub fn number(&mut self, value: &Expr, scope: &Scope) -> Result<Ty> {
        match value {
            Expr::Lit(syn::ExprLit { lit: syn::Lit::Int(literal), .. }) => Ok(Ty::Number(literal.base10_parse()?)),
            Expr::Path(it)
                if let Some(argument) = it.path.get_ident().and_then(|name| scope.get(&name.to_string())) =>
            {
                Ok(argument.clone())
            }
            Expr::Infer(_) => Ok(self.table.fresh(Class::Any)),
            _ => self.evaluate_number(value, scope).map(Ty::Number),
        }
    }

    /// The types of a variant's fields, with their names.
    pub fn fields(&mut self, adt: ItemId, arguments: &[Ty], variant: usize) -> Result<Vec<(Option<String>, Ty)>> {
        let (syntax, mut scope) = (self.items.syntax(adt)?, self.scope(adt, arguments)?);
        scope.names.push(("Self".into(), Ty::of(Head::Adt(adt), arguments)));
        let field =
            |field: &syn::Field| Ok((field.ident.as_ref().map(ToString::to_string), self.convert(&field.ty, &scope)?));
        syntax.adt().variants[variant].1.iter().map(field).collect()
    }

    /// `<arguments[0] as implemented<arguments[1..]>>::name`, once that is known.
    pub fn project(&mut self, implemented: ItemId, arguments: std::rc::Rc<[Ty]>, name: String, span: Span) -> Ty {
        let mut result = self.table.fresh(Class::Any);
        if self.table.is_parameter(&arguments[0]) {
            result = self.table.parameter(result);
        }
        self.goals.push((Goal::Implements { implemented, arguments, associated: vec![(name, result.clone())] }, span));
        result
    }

    /// `subject::name`, where the trait is left unsaid. `parameter` is how the subject was written, if by one name.
    fn associated_type(
        &mut self,
        subject: Ty,
        parameter: Option<&str>,
        name: &proc_macro2::Ident,
        scope: &Scope,
    ) -> Result<Ty> {
        let (text, span) = (name.to_string(), name.span());
        for &owner in &scope.owners {
            if parameter == Some("Self")
                && let Some(member) = self.items.member(owner, &text)
            {
                let names = self.parameter_names(owner)?;
                let arguments: Vec<Ty> = names.iter().filter_map(|name| scope.get(name).cloned()).collect();
                return match self.items[owner].kind {
                    Kind::Trait => Ok(self.project(owner, arguments.into(), text, span)),
                    _ => self.alias(member, &arguments, span),
                };
            }
            let syntax = self.items.syntax(owner)?;
            for (bounded, path) in bounds(&syntax) {
                if matches!(&bounded, super::generics::Bounded::Named(it) if Some(&**it) == parameter)
                    && let Ok((Resolved::Item(item), _)) =
                        self.items.resolve(scope.module, &Name::of_path(path), Position::Trait)
                    && self.items.member(item, &text).is_some()
                    && let Some((implemented, arguments)) = self.trait_reference(path, subject.clone(), scope)?
                {
                    return Ok(self.project(implemented, arguments, text, span));
                }
            }
        }
        // It is of a supertrait.
        for implemented in self.traits_with(&text) {
            let arguments =
                self.written_arguments(implemented, Some(subject.clone()), std::iter::empty(), true, scope)?;
            if !matches!(self.probe(implemented, &arguments, span)?, Selection::None) {
                return Ok(self.project(implemented, arguments.into(), text, span));
            }
        }
        Err(Error::doubtful(span, format!("cannot tell whose `{text}` this is\nWrite `<T as Trait>::{text}`.")))
    }
}
