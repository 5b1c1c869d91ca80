//! How a type is laid out, in leaves and in bytes.
//!
//! Everything has C layout. An enum is a struct of a tag and the fields of all its variants, which in registers costs
//! nothing.

use std::rc::Rc;

use gpu_compiler::build::Field;
use gpu_compiler::ir::{Layout, Type};
use proc_macro2::Span;

use super::Lowerer;
use crate::front::types::{Head, Ty};
use crate::front::{Error, Program, Result};

/// The most bytes in one value, which is all the memory that a thread can have of its own.
const SIZE_LIMIT: u64 = 512 << 10;

pub(crate) struct Shape {
    pub(super) layout: Layout,
    /// Its leaves, at their byte offsets.
    pub(super) parts: Vec<(u64, Part)>,
    /// The fields of each variant.
    pub(super) variants: Vec<Vec<Member>>,
    pub(super) has_tag: bool,
    /// Whether rustc lays it out the same.
    pub(super) is_plain: bool,
    pub(super) has_reference: bool,
    /// Whether it holds an `Atomic` or a `Tile`, whose instructions do not work on a thread's own memory.
    pub(super) is_pinned: bool,
}

#[derive(Clone)]
pub(super) enum Part {
    Scalar(Type),
    Array(Ty),
    Text,
}

#[derive(Clone)]
pub(super) struct Member {
    pub ty: Ty,
    pub first_leaf: usize,
    pub offset: u64,
}

/// The type of an enum's tag, which is the position of its variant.
pub(super) const TAG: Type = Type::U32;

impl Shape {
    fn of_parts(parts: Vec<(u64, Part)>, size: u64, align: u64) -> Self {
        let layout = Layout { size, align };
        Self {
            layout,
            parts,
            variants: Vec::new(),
            has_tag: false,
            is_plain: false,
            has_reference: false,
            is_pinned: false,
        }
    }

    fn inherit(&mut self, inner: &Self) {
        self.is_plain &= inner.is_plain;
        self.has_reference |= inner.has_reference;
        self.is_pinned |= inner.is_pinned;
        self.layout.align = self.layout.align.max(inner.layout.align);
    }
}

impl Program {
    pub(super) fn shape(&mut self, ty: &Ty, span: Span) -> Result<Rc<Shape>> {
        let ty = self.table.resolve(ty);
        if let Some(shape) = self.shapes.get(&ty) {
            return Ok(shape.clone());
        }
        Self::refuse_if_vast(&ty, span)?;
        let shape = Rc::new(self.settled(span, &mut |program| program.lay_out(&ty, span))?);
        // Parts of no size count as a byte each.
        if shape.layout.size.max(shape.parts.len() as u64) > SIZE_LIMIT {
            let message = format!(
                "`{}` is larger than the {SIZE_LIMIT} bytes that a value can have\nUse a slice parameter.",
                self.describe(&ty)
            );
            return Err(Error::refused(span, message));
        }
        self.shapes.insert(ty, shape.clone());
        Ok(shape)
    }

    pub(super) fn length(&self, array: &[Ty], span: Span) -> Result<u64> {
        if let Ty::Number(length) = self.table.shallow(&array[1]) {
            Ok(length)
        } else {
            Err(Error::needs_annotation(span))
        }
    }

    fn lay_out(&mut self, ty: &Ty, span: Span) -> Result<Shape> {
        let mut shape = Shape::of_parts(Vec::new(), 0, 1);
        let variants = match ty {
            Ty::Scalar(scalar) => {
                let size = scalar.ty.size().into();
                return Ok(Shape { is_plain: true, ..Shape::of_parts(vec![(0, Part::Scalar(scalar.ty))], size, size) });
            }
            Ty::Text => return Ok(Shape { has_reference: true, ..Shape::of_parts(vec![(0, Part::Text)], 0, 1) }),
            Ty::Of(Head::Reference, referent) => {
                let second = if matches!(referent[0], Ty::Of(Head::Slice, _)) { Type::U64 } else { Type::Bool };
                let parts = vec![(0, Part::Scalar(Type::Pointer)), (8, Part::Scalar(second))];
                return Ok(Shape { has_reference: true, ..Shape::of_parts(parts, 16, 8) });
            }
            Ty::Of(Head::Array, arguments) => {
                let element = self.shape(&arguments[0], span)?;
                let size = element.layout.size.saturating_mul(self.length(arguments, span)?);
                shape = Shape { is_plain: true, ..Shape::of_parts(vec![(0, Part::Array(ty.clone()))], size, 1) };
                shape.inherit(&element);
                return Ok(shape);
            }
            Ty::Of(Head::Slice, _) => return Err(Error::doubtful(span, "a slice can only be used by reference")),
            Ty::Of(Head::Tuple, fields) => vec![fields.to_vec()],
            Ty::Of(Head::Closure(closure), _) => {
                let closure = &self.closures[*closure];
                vec![
                    closure
                        .captures
                        .iter()
                        .map(|(_, ty)| if closure.moves { ty.clone() } else { ty.clone().reference() })
                        .collect(),
                ]
            }
            Ty::Of(Head::Adt(item), arguments) => {
                let syntax = self.items.syntax(*item)?;
                let adt = syntax.adt();
                (shape.has_tag, shape.is_plain, shape.layout.align) = (adt.is_enum, adt.has_c_layout, adt.align);
                shape.is_pinned = matches!(self.items.library_path(*item), Some("atomic" | "tensor::tile"));
                // An array's iterator trusts its counters as a reference does its address.
                shape.has_reference = self.items.library_path(*item) == Some("core::indexed");
                let mut of_variant =
                    |variant| Ok(self.fields(*item, arguments, variant)?.into_iter().map(|it| it.1).collect());
                (0..adt.variants.len()).map(&mut of_variant).collect::<Result<_>>()?
            }
            // What is still unknown was never given a value.
            Ty::Of(Head::Item(_) | Head::Constructor(..), _) | Ty::Never | Ty::Unknown(_) | Ty::Number(_) => Vec::new(),
        };
        self.solve()?;
        if shape.has_tag {
            shape.parts.push((0, Part::Scalar(TAG)));
            shape.layout = Layout { size: TAG.size().into(), align: shape.layout.align.max(TAG.size().into()) };
        }
        for fields in variants {
            let mut members = Vec::new();
            for ty in fields {
                let field = self.shape(&ty, span)?;
                let offset = shape.layout.size.next_multiple_of(field.layout.align);
                members.push(Member { ty: self.table.resolve(&ty), first_leaf: shape.parts.len(), offset });
                shape.parts.extend(field.parts.iter().map(|(within, part)| (offset + within, part.clone())));
                shape.layout.size = offset + field.layout.size;
                shape.inherit(&field);
            }
            shape.variants.push(members);
        }
        if shape.has_tag && shape.is_pinned {
            let message =
                "an enum cannot hold an `Atomic` or a `Tile`, which could then be moved\nHold a reference to it.";
            return Err(Error::refused(span, message));
        }
        shape.layout.size = shape.layout.size.next_multiple_of(shape.layout.align);
        Ok(shape)
    }
}

impl Lowerer<'_> {
    pub(super) fn shape(&mut self, ty: &Ty) -> Result<Rc<Shape>> {
        self.program.shape(ty, self.span())
    }

    /// The element and the length of an array type.
    pub(super) fn array_type(&self, ty: &Ty) -> Result<(Ty, u64)> {
        let arguments =
            self.program.table.arguments(ty, Head::Array).ok_or_else(|| Error::needs_annotation(self.span()))?;
        Ok((arguments[0].clone(), self.program.length(&arguments, self.span())?))
    }

    /// The machine type of a scalar.
    pub(super) fn scalar_type(&self, ty: &Ty) -> Result<Type> {
        self.program.table.scalar(ty).ok_or_else(|| Error::needs_annotation(self.span()))
    }

    /// Every scalar in a type, those of its arrays too.
    pub(super) fn scalars(&mut self, ty: &Ty) -> Result<Vec<Field>> {
        let mut fields = Vec::new();
        for (offset, part) in &self.shape(ty)?.parts {
            match part {
                Part::Scalar(ty) => fields.push((*offset as i64, *ty)),
                Part::Array(array) => {
                    let (element, length) = self.array_type(array)?;
                    let (stride, inner) = (self.shape(&element)?.layout.size, self.scalars(&element)?);
                    for start in
                        (0..if inner.is_empty() { 0 } else { length }).map(|index| (offset + index * stride) as i64)
                    {
                        fields.extend(inner.iter().map(|(within, ty)| (start + within, *ty)));
                    }
                }
                Part::Text => return Err(self.text_is_not_data()),
            }
        }
        Ok(fields)
    }

    /// The offset of each `usize` in a type.
    pub(super) fn sizes_in(&mut self, ty: &Ty) -> Result<Vec<u64>> {
        let fields: Vec<(u64, Ty)> = match self.program.table.shallow(ty) {
            Ty::Of(Head::Array, _) => {
                let (element, length) = self.array_type(ty)?;
                let stride = self.shape(&element)?.layout.size;
                (0..if stride < 8 { 0 } else { length }).map(|index| (index * stride, element.clone())).collect()
            }
            other if other == Ty::USIZE => return Ok(vec![0]),
            _ => self.shape(ty)?.variants.iter().flatten().map(|member| (member.offset, member.ty.clone())).collect(),
        };
        let mut offsets = Vec::new();
        for (start, field) in fields {
            offsets.extend(self.sizes_in(&field)?.into_iter().map(|within| start + within));
        }
        Ok(offsets)
    }

    pub(super) fn text_is_not_data(&self) -> Error {
        Error::refused(
            self.span(),
            "in a kernel, a string can only be passed along, as a message\nFor data, write `b\"..\"`.",
        )
    }
}
