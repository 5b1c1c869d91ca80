//! Expressions: the dispatch, and those that make or take apart data.

use proc_macro2::Span;
use syn::spanned::Spanned;
use syn::{Expr as Syntax, Lit, Member};

use super::Checker;
use crate::front::tree::{Expr, Kind};
use crate::front::types::{Class, Head, Scalar, Ty};
use crate::front::{Error, Result};

impl Checker<'_> {
    /// The caller will coerce the result to `hint`, if there is one.
    pub(super) fn infer(&mut self, expression: &Syntax, hint: Option<&Ty>) -> Result<Expr> {
        self.program.depth += 1;
        if self.program.depth > crate::front::DEPTH_LIMIT {
            self.program.descend(start_of(expression))?;
        }
        let value = match expression {
            Syntax::Lit(it) => self.literal(&it.lit),
            Syntax::Path(it) => self.path_value(it.qself.as_ref(), &it.path),
            Syntax::Paren(syn::ExprParen { expr, .. }) | Syntax::Group(syn::ExprGroup { expr, .. }) => {
                self.infer(expr, hint)
            }
            Syntax::Unary(it) => self.unary(it),
            Syntax::Binary(it) => self.binary(it),
            Syntax::Cast(it) => self.cast(it),
            Syntax::Assign(it) => self.assign(it),
            Syntax::Reference(it) => self.infer(&it.expr, None).map(|place| place.borrow(it.mutability.is_some())),
            Syntax::Call(it) => self.call(it, hint),
            Syntax::MethodCall(it) => self.method_call(it, hint),
            Syntax::Closure(it) => self.closure(it, hint),
            Syntax::Field(it) => self.field(it),
            Syntax::Index(it) => self.index(it),
            Syntax::Tuple(it) => self.tuple(it, hint),
            Syntax::Array(it) => self.array(it, hint),
            Syntax::Repeat(it) => self.repeat(it, hint),
            Syntax::Struct(it) => self.structure(it, hint),
            Syntax::Range(it) => self.range(it),
            Syntax::Infer(it) => Ok(Expr::new(Kind::Discard, self.fresh(), it.underscore_token.span)),
            Syntax::Block(it) => self.labeled_block(it, hint),
            Syntax::Unsafe(syn::ExprUnsafe { block, .. }) | Syntax::Const(syn::ExprConst { block, .. }) => {
                self.block(block, hint)
            }
            Syntax::If(it) => self.conditional(it, hint),
            Syntax::Let(it) => self.let_test(it),
            Syntax::Match(it) => self.matching(it, hint),
            Syntax::Loop(it) => self.endless_loop(it, hint),
            Syntax::While(it) => self.while_loop(it),
            Syntax::ForLoop(it) => self.for_loop(it),
            Syntax::Break(it) => self.break_out(it),
            Syntax::Continue(it) => self.continue_loop(it),
            Syntax::Return(it) => self.return_from(it),
            Syntax::Try(it) => self.question_mark(it),
            Syntax::Macro(it) => self.macro_call(&it.mac),
            _ => Err(unsupported(expression)),
        };
        self.program.depth -= 1;
        value
    }

    pub(super) fn literal(&mut self, literal: &Lit) -> Result<Expr> {
        let span = literal.span();
        let mut typed = |suffix: &str, class| match Scalar::named(suffix) {
            Some(scalar) => Ok(Ty::Scalar(scalar)),
            None if suffix.is_empty() => Ok(self.program.table.fresh(class)),
            None => Err(Error::refused(
                span,
                format!("kernels have no `{suffix}` literals\nThe widest numbers have 64 bits."),
            )),
        };
        let (kind, ty) = match literal {
            Lit::Int(it) if it.suffix().starts_with('f') => {
                (Kind::Float(it.base10_digits().into()), typed(it.suffix(), Class::Float)?)
            }
            // In a pattern, it may be negative.
            Lit::Int(it) => (Kind::Integer(it.base10_parse::<i128>()? as u64), typed(it.suffix(), Class::Integer)?),
            Lit::Float(it) => (Kind::Float(it.base10_digits().into()), typed(it.suffix(), Class::Float)?),
            Lit::Bool(it) => (Kind::Integer(it.value.into()), Ty::BOOL),
            Lit::Byte(it) => (Kind::Integer(it.value().into()), typed("u8", Class::Integer)?),
            Lit::Str(it) => (Kind::Text(it.value()), Ty::Text),
            Lit::ByteStr(it) => {
                let (bytes, element) = (it.value(), typed("u8", Class::Integer)?);
                let elements =
                    bytes.iter().map(|byte| Expr::new(Kind::Integer((*byte).into()), element.clone(), span)).collect();
                let ty = Ty::of(Head::Array, [element, Ty::Number(bytes.len() as u64)]);
                return Ok(Expr::new(Kind::Array(elements), ty, span).borrow(false));
            }
            _ => {
                return Err(Error::refused(
                    span,
                    "kernels cannot have this literal\nFor a character, write a byte: `b'a'`.",
                ));
            }
        };
        Ok(Expr::new(kind, ty, span))
    }

    fn field(&mut self, field: &syn::ExprField) -> Result<Expr> {
        let base = self.infer(&field.base, None)?;
        let base = self.peel(base)?;
        let fields = self.variant_fields(&base.ty, 0)?;
        let (position, span) = member_position(&fields, &field.member)?;
        Ok(Expr::new(Kind::Field(Box::new(base), position), fields[position].1.clone(), span))
    }

    /// The fields of a tuple, a struct or a variant.
    pub(super) fn variant_fields(&mut self, ty: &Ty, variant: usize) -> Result<Vec<(Option<String>, Ty)>> {
        match self.program.table.shallow(ty) {
            Ty::Of(Head::Tuple, fields) => Ok(fields.iter().map(|ty| (None, ty.clone())).collect()),
            Ty::Of(Head::Adt(adt), arguments) => self.program.fields(adt, &arguments, variant),
            _ => Ok(Vec::new()),
        }
    }

    fn index(&mut self, index: &syn::ExprIndex) -> Result<Expr> {
        let (base, span) = (self.infer(&index.expr, None)?, start_of(&index.expr));
        let (base, position) = (self.peel(base)?, self.infer(&index.index, None)?);
        let Some(element) = self.program.table.element(&base.ty) else {
            let implemented = self.program.items.library_item("core::ops", "Index");
            let ty =
                self.program.project(implemented, [base.ty.clone(), position.ty.clone()].into(), "Output".into(), span);
            return Ok(Expr::new(Kind::OverloadedIndex(Box::new(base), Box::new(position)), ty, span));
        };
        self.program.solve()?;
        if let Ty::Of(Head::Adt(_), bounds) = self.program.table.shallow(&position.ty) {
            bounds.iter().try_for_each(|bound| self.program.equate(bound, &Ty::USIZE, position.span))?;
            return Ok(Expr::new(Kind::Part(Box::new(base), Box::new(position)), Ty::of(Head::Slice, [element]), span));
        }
        self.program.equate(&position.ty, &Ty::USIZE, position.span)?;
        let name =
            if let Syntax::Path(it) = &*index.expr { it.path.get_ident().filter(|_| !self.is_library) } else { None };
        let message = name.map_or("index out of bounds".into(), |name| format!("index out of bounds of `{name}`"));
        Ok(Expr::new(Kind::Index(Box::new(base), Box::new(position), message), element, span))
    }

    fn tuple(&mut self, tuple: &syn::ExprTuple, hint: Option<&Ty>) -> Result<Expr> {
        let hints = hint.and_then(|hint| self.program.table.arguments(hint, Head::Tuple));
        let mut fields = Vec::new();
        for (position, element) in tuple.elems.iter().enumerate() {
            let ty = hints.as_ref().and_then(|hints| hints.get(position).cloned()).unwrap_or_else(|| self.fresh());
            fields.push((position, self.check(element, &ty)?));
        }
        let ty = Ty::Of(Head::Tuple, fields.iter().map(|field| field.1.ty.clone()).collect());
        Ok(Expr::new(Kind::Construct(0, fields, None), ty, tuple.paren_token.span.join()))
    }

    fn element_hint(&mut self, hint: Option<&Ty>) -> Ty {
        hint.and_then(|hint| self.program.table.element(hint)).unwrap_or_else(|| self.fresh())
    }

    fn array(&mut self, array: &syn::ExprArray, hint: Option<&Ty>) -> Result<Expr> {
        let element = self.element_hint(hint);
        let elements = array.elems.iter().map(|it| self.check(it, &element)).collect::<Result<Vec<_>>>()?;
        let ty = Ty::of(Head::Array, [element, Ty::Number(elements.len() as u64)]);
        Ok(Expr::new(Kind::Array(elements), ty, array.bracket_token.span.join()))
    }

    fn repeat(&mut self, repeat: &syn::ExprRepeat, hint: Option<&Ty>) -> Result<Expr> {
        let element = self.element_hint(hint);
        let (value, length) = (self.check(&repeat.expr, &element)?, self.program.number(&repeat.len, &self.scope)?);
        Ok(Expr::new(
            Kind::Repeat(Box::new(value)),
            Ty::of(Head::Array, [element, length]),
            repeat.bracket_token.span.join(),
        ))
    }

    fn structure(&mut self, literal: &syn::ExprStruct, hint: Option<&Ty>) -> Result<Expr> {
        let (ty, variant) = self.variant_path(literal.qself.as_ref(), &literal.path)?;
        self.follow_hint(&ty, hint);
        let declared = self.variant_fields(&ty, variant)?;
        let mut fields = Vec::new();
        for field in &literal.fields {
            let (position, _) = member_position(&declared, &field.member)?;
            fields.push((position, self.check(&field.expr, &declared[position].1)?));
        }
        let rest = literal.rest.as_ref().map(|rest| self.check(rest, &ty)).transpose()?;
        Ok(Expr::new(Kind::Construct(variant, fields, rest.map(Box::new)), ty, literal.brace_token.span.join()))
    }

    /// Lets the type that a result is wanted as steer its parts. A reference might yet be coerced, so it cannot.
    pub(super) fn follow_hint(&mut self, result: &Ty, hint: Option<&Ty>) {
        let table = &mut self.program.table;
        if let Some(hint) =
            hint.filter(|hint| table.referent(hint).is_none() && !matches!(table.shallow(result), Ty::Never))
        {
            table.unify(result, hint);
        }
    }

    fn range(&mut self, range: &syn::ExprRange) -> Result<Expr> {
        let name = match (&range.start, &range.end, matches!(range.limits, syn::RangeLimits::Closed(_))) {
            (Some(_), Some(_), false) => "Range",
            (Some(_), Some(_), true) => "RangeInclusive",
            (Some(_), None, _) => "RangeFrom",
            (None, Some(_), false) => "RangeTo",
            (None, Some(_), true) => "RangeToInclusive",
            (None, None, _) => "RangeFull",
        };
        let bound = self.fresh();
        let ends =
            range.start.iter().chain(&range.end).map(|end| self.check(end, &bound)).collect::<Result<Vec<_>>>()?;
        let span = ends.first().map_or_else(|| range.span(), |first| first.span);
        let ty = self.program.library_type("core::range", name, Vec::from_iter(ends.first().map(|_| bound)));
        // A field that is left out, such as whether an inclusive range has ended, is zero.
        Ok(Expr::new(Kind::Construct(0, ends.into_iter().enumerate().collect(), None), ty, span))
    }
}

pub(super) fn member_position(fields: &[(Option<String>, Ty)], member: &Member) -> Result<(usize, Span)> {
    let (position, span) = match member {
        Member::Named(name) => {
            let text = Some(name.to_string());
            (fields.iter().position(|field| field.0 == text), name.span())
        }
        Member::Unnamed(index) => (Some(index.index as usize).filter(|position| *position < fields.len()), index.span),
    };
    Ok((position.ok_or_else(|| Error::doubtful(span, "there is no such field"))?, span))
}

/// The first token of an expression, whose line a panic would report. `Spanned` would print all of it to find that.
pub(super) fn start_of(mut expression: &Syntax) -> Span {
    loop {
        expression = match expression {
            Syntax::Binary(it) => &it.left,
            Syntax::MethodCall(it) => &it.receiver,
            Syntax::Call(it) => &it.func,
            Syntax::Field(it) => &it.base,
            Syntax::Index(syn::ExprIndex { expr, .. }) | Syntax::Cast(syn::ExprCast { expr, .. }) => expr,
            Syntax::Path(it) => return it.path.segments[0].ident.span(),
            Syntax::Lit(it) => return it.lit.span(),
            Syntax::Paren(it) => return it.paren_token.span.open(),
            _ => return expression.span(),
        };
    }
}

fn unsupported(expression: &Syntax) -> Error {
    let message = match expression {
        Syntax::Async(_) | Syntax::Await(_) => {
            "kernels cannot be `async`\nTo wait for other threads, use `block::sync()`."
        }
        Syntax::RawAddr(_) => "kernels have no raw pointers\nUse a reference.",
        _ => "kernels cannot have this expression",
    };
    Error::refused(expression.span(), message)
}
