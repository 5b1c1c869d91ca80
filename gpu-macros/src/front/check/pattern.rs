//! Patterns.

use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{Pat, Token, punctuated::Punctuated};

use super::Checker;
use super::expression::member_position;
use crate::front::items::Name;
use crate::front::tree::{Binding, Expr, Kind, Local, Pattern, PatternKind};
use crate::front::types::{Head, Ty};
use crate::front::{Error, Result};

/// Whether a name in a pattern binds, as opposed to naming a constant or a variant. Its case says which.
pub(crate) fn is_binding(pattern: &syn::PatIdent) -> bool {
    pattern.by_ref.is_some()
        || pattern.mutability.is_some()
        || pattern.subpat.is_some()
        || !Name::new(&pattern.ident).is_capitalized()
}

#[derive(Clone, Copy, Default)]
struct Mode {
    /// Whether a reference has been looked through, so that names bind by reference.
    by_reference: bool,
    /// Where the names start that an earlier alternative of a `|` has declared.
    redeclares_from: Option<usize>,
}

impl Checker<'_> {
    pub(super) fn pattern(&mut self, pattern: &Pat, ty: &Ty) -> Result<Pattern> {
        self.pattern_in(pattern, ty, Mode::default())
    }

    fn pattern_in(&mut self, pattern: &Pat, ty: &Ty, mode: Mode) -> Result<Pattern> {
        let kind = match pattern {
            Pat::Wild(_) | Pat::Rest(_) => PatternKind::Wild,
            Pat::Paren(it) => return self.pattern_in(&it.pat, ty, mode),
            Pat::Ident(it) if is_binding(it) => {
                let by_reference = it.by_ref.is_some() || (mode.by_reference && it.mutability.is_none());
                let local = self.bind(&it.ident, if by_reference { ty.clone().reference() } else { ty.clone() }, mode);
                let inner = it.subpat.as_ref().map(|(_, inner)| self.pattern_in(inner, ty, mode)).transpose()?;
                let mutable = it.mutability.is_some() && it.by_ref.is_none();
                PatternKind::Bind(Binding { local, mutable, by_reference }, inner.map(Box::new))
            }
            Pat::Type(it) => {
                let written = self.convert(&it.ty)?;
                self.program.equate(&written, ty, it.colon_token.span)?;
                return self.pattern_in(&it.pat, &written, mode);
            }
            Pat::Reference(it) => {
                let referent = self.fresh();
                self.program.equate(&referent.clone().reference(), ty, it.and_token.span)?;
                PatternKind::Deref(Box::new(self.pattern_in(
                    &it.pat,
                    &referent,
                    Mode { by_reference: false, ..mode },
                )?))
            }
            Pat::Or(it) => {
                let (mut cases, later) =
                    (Vec::new(), Mode { redeclares_from: mode.redeclares_from.or(Some(self.names.len())), ..mode });
                for case in &it.cases {
                    cases.push(self.pattern_in(case, ty, if cases.is_empty() { mode } else { later })?);
                }
                PatternKind::Or(cases)
            }
            _ => {
                self.program.solve()?;
                match self.program.table.referent(ty) {
                    Some(referent) => PatternKind::Deref(Box::new(self.pattern_in(
                        pattern,
                        &referent,
                        Mode { by_reference: true, ..mode },
                    )?)),
                    None => self.test(pattern, ty, mode)?,
                }
            }
        };
        Ok(Pattern { kind, ty: ty.clone() })
    }

    /// A pattern that looks at a value, which is not a reference.
    fn test(&mut self, pattern: &Pat, ty: &Ty, mode: Mode) -> Result<PatternKind> {
        Ok(match pattern {
            Pat::Lit(it) => {
                let value = self.literal(&it.lit)?;
                self.equal(value, ty)?
            }
            Pat::Ident(it) => {
                let value = self.path_value(None, &it.ident.clone().into())?;
                self.equal(value, ty)?
            }
            Pat::Path(it) => {
                let value = self.path_value(it.qself.as_ref(), &it.path)?;
                self.equal(value, ty)?
            }
            Pat::Range(it) => {
                let [start, end] =
                    [&it.start, &it.end].map(|end| end.as_ref().map(|end| self.check(end, ty)).transpose());
                PatternKind::Range(start?, end?, matches!(it.limits, syn::RangeLimits::Closed(_)))
            }
            Pat::Tuple(it) => {
                if !it.elems.iter().any(is_rest) {
                    let tuple = Ty::Of(Head::Tuple, it.elems.iter().map(|_| self.fresh()).collect());
                    self.program.equate(&tuple, ty, it.paren_token.span.join())?;
                }
                self.positional(&it.elems, ty, 0, mode)?
            }
            Pat::TupleStruct(it) => {
                let (named, variant) = self.variant_path(it.qself.as_ref(), &it.path)?;
                self.program.equate(&named, ty, it.paren_token.span.join())?;
                self.positional(&it.elems, ty, variant, mode)?
            }
            Pat::Struct(it) => {
                let (named, variant) = self.variant_path(it.qself.as_ref(), &it.path)?;
                self.program.equate(&named, ty, it.brace_token.span.join())?;
                let (declared, mut fields) = (self.variant_fields(ty, variant)?, Vec::new());
                for field in &it.fields {
                    let (position, _) = member_position(&declared, &field.member)?;
                    fields.push((position, self.pattern_in(&field.pat, &declared[position].1, mode)?));
                }
                PatternKind::Variant(variant, fields)
            }
            Pat::Slice(it) => self.slice_pattern(it, ty, mode)?,
            _ => return Err(Error::refused(pattern.span(), "kernels cannot have this pattern")),
        })
    }

    fn equal(&mut self, value: Expr, ty: &Ty) -> Result<PatternKind> {
        self.program.equate(&value.ty, ty, value.span)?;
        Ok(match value.kind {
            Kind::Construct(variant, ..) => PatternKind::Variant(variant, Vec::new()),
            _ => PatternKind::Equal(value),
        })
    }

    fn positional(
        &mut self,
        elements: &Punctuated<Pat, Token![,]>,
        ty: &Ty,
        variant: usize,
        mode: Mode,
    ) -> Result<PatternKind> {
        let (declared, rest) = (self.variant_fields(ty, variant)?, elements.iter().position(is_rest));
        let mut fields = Vec::new();
        for (written, element) in elements.iter().enumerate().filter(|(written, _)| Some(*written) != rest) {
            let position = if rest.is_some_and(|rest| written > rest) {
                (declared.len() + written).wrapping_sub(elements.len())
            } else {
                written
            };
            let field = declared.get(position).ok_or_else(|| Error::needs_annotation(element.span()))?;
            fields.push((position, self.pattern_in(element, &field.1, mode)?));
        }
        Ok(PatternKind::Variant(variant, fields))
    }

    fn slice_pattern(&mut self, slice: &syn::PatSlice, ty: &Ty, mode: Mode) -> Result<PatternKind> {
        let (span, rest) = (slice.bracket_token.span.join(), slice.elems.iter().position(is_rest));
        let table = &mut self.program.table;
        if rest.is_none() && table.arguments(ty, Head::Slice).is_none() {
            let array = Ty::of(
                Head::Array,
                [table.fresh(crate::front::types::Class::Any), Ty::Number(slice.elems.len() as u64)],
            );
            self.program.equate(&array, ty, span)?;
        }
        let element = self.program.table.element(ty).ok_or_else(|| Error::needs_annotation(span))?;
        let mut patterns = Vec::new();
        for (position, pattern) in slice.elems.iter().enumerate() {
            let part = match self.program.table.arguments(ty, Head::Array).map(|it| self.program.table.shallow(&it[1]))
            {
                _ if Some(position) != rest => element.clone(),
                Some(Ty::Number(length)) => Ty::of(
                    Head::Array,
                    [element.clone(), Ty::Number((length + 1).saturating_sub(slice.elems.len() as u64))],
                ),
                Some(_) => return Err(Error::needs_annotation(span)),
                None => ty.clone(),
            };
            patterns.push(self.pattern_in(pattern, &part, mode)?);
        }
        let after = patterns.split_off(rest.map_or(patterns.len(), |rest| rest + 1));
        let rest = rest.and_then(|_| patterns.pop()).map(Box::new);
        Ok(PatternKind::Slice(patterns, rest, after))
    }

    fn bind(&mut self, name: &proc_macro2::Ident, ty: Ty, mode: Mode) -> Local {
        let earlier = mode.redeclares_from.and_then(|first| {
            self.names.of(&name.unraw().to_string()).take_while(|it| it.0 >= first).last().map(|(_, &(_, local))| local)
        });
        earlier.unwrap_or_else(|| self.declare(name, ty))
    }
}

/// `..` or `name @ ..`
fn is_rest(pattern: &Pat) -> bool {
    match pattern {
        Pat::Ident(syn::PatIdent { subpat: Some((_, inner)), .. }) => is_rest(inner),
        _ => matches!(pattern, Pat::Rest(_)),
    }
}
