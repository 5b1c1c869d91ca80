//! Places: where values are kept, and how they are read, written and borrowed.

use gpu_compiler::build::Field;
use gpu_compiler::ir::{Access, Memory, Operator, Type, Unroll, Value, Variable};

use super::shape::{Member, Part};
use super::{Leaf, Leaves, Lowerer, Origin};
use crate::front::types::{Head, Ty};
use crate::front::{Error, Result};

/// An array of more bytes is copied and filled by a loop.
const STRAIGHT_LINE_BYTES: u64 = 128;

#[derive(Clone, Copy, Debug)]
pub(super) enum Place {
    /// The cells from this one on, a leaf in each.
    Cells(usize),
    /// With its alignment.
    Memory(Access, u64),
    /// An address and a length.
    Slice(Value, Value),
}

#[derive(Clone, Copy)]
pub(super) enum Cell {
    Fixed(Leaf),
    Variable(Variable, Pointee),
}

/// What the pointers that a variable holds point at.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Pointee {
    Undecided,
    Memory,
    Cells(usize),
}

impl Lowerer<'_> {
    /// A place for a value that is yet to be written.
    pub(super) fn reserve(&mut self, ty: &Ty, origin: Origin) -> Result<Place> {
        if self.in_memory.contains(&origin) {
            return self.local_memory(ty).map(|(address, align)| self.at_address(address, align));
        }
        let first = self.cells.len();
        for (_, part) in &self.shape(ty)?.parts {
            let cell = match part {
                Part::Scalar(ty) => Cell::Variable(self.out.variable(*ty), Pointee::Undecided),
                Part::Array(array) => Cell::Fixed(Leaf::Array { address: self.local_memory(array)?.0, owned: true }),
                Part::Text => Cell::Fixed(Leaf::Undefined),
            };
            self.cells.push((cell, origin));
        }
        Ok(Place::Cells(first))
    }

    /// A place that holds `leaves`. It takes over their arrays.
    pub(super) fn keep(&mut self, leaves: Leaves, ty: &Ty, mutable: bool, origin: Origin) -> Result<Place> {
        let first = self.cells.len();
        if !mutable && !self.in_memory.contains(&origin) {
            self.cells.extend(leaves.into_iter().map(|leaf| (Cell::Fixed(leaf), origin)));
            return Ok(Place::Cells(first));
        }
        let place = self.reserve(ty, origin)?;
        if let Place::Cells(first) = place {
            for (leaf, (cell, _)) in leaves.iter().zip(&mut self.cells[first..]) {
                if matches!(leaf, Leaf::Array { owned: true, .. }) {
                    *cell = Cell::Fixed(*leaf);
                }
            }
        }
        self.write(place, ty, &leaves)?;
        Ok(place)
    }

    /// The value at a place. Its arrays are copied, unless the place is `abandoned`.
    pub(super) fn fetch(&mut self, place: Place, ty: &Ty, abandoned: bool) -> Result<Leaves> {
        if let (Place::Cells(first), Some(_)) = (place, self.program.table.scalar(ty)) {
            return Ok(vec![self.read_cell(first)]);
        }
        let shape = self.shape(ty)?;
        let mut scalars = match place {
            Place::Memory(from, align) => self.out.load_fields(from, align, &direct_scalars(&shape.parts)).into_iter(),
            _ => Vec::new().into_iter(),
        };
        let mut leaves = Vec::with_capacity(shape.parts.len());
        for (position, (offset, part)) in shape.parts.iter().enumerate() {
            leaves.push(match (place, part) {
                (Place::Cells(first), _) => match (self.read_cell(first + position), part) {
                    (Leaf::Array { owned: true, .. }, Part::Array(array)) if !abandoned => {
                        let from = self.array_memory(Place::Cells(first + position), array)?;
                        self.copy_of_array(from, array)?
                    }
                    (leaf, _) => leaf,
                },
                (_, Part::Array(array)) => {
                    let from = self.displace(place, *offset);
                    self.copy_of_array(from, array)?
                }
                _ => Leaf::Value(scalars.next().ok_or_else(|| self.text_is_not_data())?),
            });
        }
        Ok(leaves)
    }

    pub(super) fn read(&mut self, place: Place, ty: &Ty) -> Result<Leaves> {
        self.fetch(place, ty, false)
    }

    /// Leaves that are missing, as after a failure, are undefined.
    pub(super) fn write(&mut self, place: Place, ty: &Ty, leaves: &[Leaf]) -> Result<()> {
        if !self.out.is_reachable() {
            return Ok(());
        }
        let (shape, mut scalars) = (self.shape(ty)?, Vec::new());
        for (position, (offset, part)) in shape.parts.iter().enumerate() {
            let leaf = *leaves.get(position).unwrap_or(&Leaf::Undefined);
            match (place, part) {
                (Place::Cells(first), Part::Array(array)) => {
                    let to = self.array_memory(Place::Cells(first + position), array)?;
                    self.write_array(to, array, leaf)?;
                }
                (Place::Cells(first), _) => self.write_cell(first + position, leaf)?,
                (_, Part::Array(array)) => {
                    let to = self.displace(place, *offset);
                    self.write_array(to, array, leaf)?;
                }
                (_, Part::Scalar(ty)) => scalars.push(self.materialize(leaf, *ty)),
                (_, Part::Text) => return Err(self.text_is_not_data()),
            }
        }
        if let Place::Memory(to, align) = place {
            self.out.store_fields(to, align, &direct_scalars(&shape.parts), &scalars);
        }
        Ok(())
    }

    /// A leaf as an IR value. A reference to cells has none, so they move to memory in the next attempt.
    pub(super) fn materialize(&mut self, leaf: Leaf, ty: Type) -> Value {
        match leaf {
            Leaf::Value(value) => return value,
            Leaf::Cells(first) => _ = self.in_memory.insert(self.cells[first].1),
            _ => {}
        }
        self.out.constant(ty, 0)
    }

    pub(super) fn member(&mut self, place: Place, member: &Member) -> Place {
        match place {
            Place::Cells(first) => Place::Cells(first + member.first_leaf),
            _ => self.displace(place, member.offset),
        }
    }

    /// A reference to a place.
    pub(super) fn borrow(&mut self, place: Place, ty: &Ty) -> Result<Leaves> {
        let is_array = self.program.table.arguments(ty, Head::Array).is_some();
        Ok(match if is_array { self.array_memory(place, ty)? } else { place } {
            Place::Cells(_) if self.shape(ty)?.parts.is_empty() => vec![Leaf::Undefined; 2],
            Place::Cells(first) => vec![Leaf::Cells(first), Leaf::Value(self.out.boolean(true))],
            Place::Memory(Access { address, guard: second }, _) | Place::Slice(address, second) => {
                vec![Leaf::Value(address), Leaf::Value(second)]
            }
        })
    }

    /// What a reference to a `referent` points at.
    pub(super) fn dereference(&mut self, reference: &[Leaf], referent: &Ty) -> Result<Place> {
        if let Leaf::Cells(first) = reference[0] {
            return Ok(Place::Cells(first));
        }
        let address = self.materialize(reference[0], Type::Pointer);
        if self.program.table.arguments(referent, Head::Slice).is_some() {
            return Ok(Place::Slice(address, self.materialize(reference[1], Type::U64)));
        }
        Ok(Place::Memory(
            Access { address, guard: self.materialize(reference[1], Type::Bool) },
            self.shape(referent)?.layout.align,
        ))
    }

    /// The start of an array or a slice, and its length.
    pub(super) fn elements(&mut self, place: Place, ty: &Ty) -> Result<(Access, Value)> {
        if let Place::Slice(address, length) = place {
            return Ok((Access { address, guard: self.out.boolean(true) }, length));
        }
        let (Place::Memory(start, _), (_, length)) = (self.array_memory(place, ty)?, self.array_type(ty)?) else {
            unreachable!("an array is in memory")
        };
        Ok((start, self.usize(length)))
    }

    /// The element at `index` from `start`, which exists if `inside` holds.
    pub(super) fn element(&mut self, start: Access, index: Value, inside: Value, element: &Ty) -> Result<Place> {
        let layout = self.shape(element)?.layout;
        let address = self.out.element(start.address, index, layout.size);
        Ok(Place::Memory(Access { address, guard: self.out.binary(Operator::And, start.guard, inside) }, layout.align))
    }

    /// The slice of `length` elements from `start`, which is empty if that is invalid.
    pub(super) fn slice(&mut self, start: Access, length: Value) -> Place {
        let zero = self.usize(0);
        Place::Slice(start.address, self.out.select(start.guard, length, zero))
    }

    /// A new array, whose element at each index `element` writes.
    pub(super) fn fill_array(
        &mut self,
        to: Place,
        ty: &Ty,
        element: &mut dyn FnMut(&mut Self, Value, Place) -> Result<()>,
    ) -> Result<()> {
        let ((start, length), (element_ty, count), always) =
            (self.elements(to, ty)?, self.array_type(ty)?, self.out.boolean(true));
        let mut one = |lowerer: &mut Self, index| {
            let place = lowerer.element(start, index, always, &element_ty)?;
            element(lowerer, index, place)
        };
        if self.shape(ty)?.layout.size > STRAIGHT_LINE_BYTES || count > STRAIGHT_LINE_BYTES {
            let zero = self.usize(0);
            return self.count_up(zero, length, Unroll::Auto, &mut one);
        }
        (0..count).try_for_each(|index| {
            let index = self.usize(index);
            one(self, index)
        })
    }

    /// The address of new memory for a value, and its alignment.
    pub(super) fn local_memory(&mut self, ty: &Ty) -> Result<(Value, u64)> {
        let layout = self.shape(ty)?.layout;
        Ok((self.out.allocate(Memory::Local(layout)), layout.align))
    }

    pub(super) fn at_address(&self, address: Value, align: u64) -> Place {
        Place::Memory(Access { address, guard: self.out.boolean(true) }, align)
    }

    /// A value whose every scalar comes from `scalar`, in the order of [`Self::scalars`].
    pub(super) fn assemble(&mut self, ty: &Ty, scalar: &mut dyn FnMut(&mut Self, Field) -> Value) -> Result<Leaves> {
        let mut leaves = Vec::new();
        for (offset, part) in &self.shape(ty)?.parts {
            leaves.push(match part {
                Part::Scalar(ty) => Leaf::Value(scalar(self, (*offset as i64, *ty))),
                Part::Array(array) => {
                    let (fields, (address, align)) = (self.scalars(array)?, self.local_memory(array)?);
                    let values: Vec<Value> =
                        fields.iter().map(|(within, ty)| scalar(self, (*offset as i64 + within, *ty))).collect();
                    self.out.store_fields(Access { address, guard: self.out.boolean(true) }, align, &fields, &values);
                    Leaf::Array { address, owned: true }
                }
                Part::Text => return Err(self.text_is_not_data()),
            });
        }
        Ok(leaves)
    }

    /// Every scalar of a value, in the order of [`Self::scalars`].
    pub(super) fn disassemble(&mut self, leaves: &[Leaf], ty: &Ty) -> Result<Vec<Value>> {
        let mut values = Vec::new();
        for (leaf, (_, part)) in leaves.iter().zip(&self.shape(ty)?.parts) {
            match part {
                Part::Scalar(ty) => values.push(self.materialize(*leaf, *ty)),
                Part::Array(array) => {
                    let (fields, from) = (self.scalars(array)?, self.array_access(*leaf));
                    values.extend(self.out.load_fields(from, 1, &fields));
                }
                Part::Text => return Err(self.text_is_not_data()),
            }
        }
        Ok(values)
    }

    fn read_cell(&mut self, cell: usize) -> Leaf {
        match &mut self.cells[cell].0 {
            Cell::Fixed(leaf) => *leaf,
            Cell::Variable(_, Pointee::Cells(first)) => Leaf::Cells(*first),
            Cell::Variable(variable, pointee) => {
                *pointee = Pointee::Memory;
                Leaf::Value(self.out.get(*variable))
            }
        }
    }

    fn write_cell(&mut self, cell: usize, leaf: Leaf) -> Result<()> {
        let (variable, before) = match (self.cells[cell].0, leaf) {
            (Cell::Variable(variable, pointee), _) => (variable, pointee),
            (Cell::Fixed(Leaf::Undefined), _) | (Cell::Fixed(Leaf::Text(_)), Leaf::Undefined) => {
                if matches!(leaf, Leaf::Text(_)) {
                    self.cells[cell].0 = Cell::Fixed(leaf);
                }
                return Ok(());
            }
            (_, Leaf::Text(_)) => return Err(self.text_is_not_data()),
            _ => return Err(Error::doubtful(self.span(), "this is not mutable")),
        };
        let after = match leaf {
            Leaf::Cells(first) => Pointee::Cells(first),
            Leaf::Undefined => before,
            _ => Pointee::Memory,
        };
        if before != Pointee::Undecided && before != after {
            for pointee in [before, after] {
                if let Pointee::Cells(first) = pointee {
                    self.materialize(Leaf::Cells(first), Type::Pointer);
                }
            }
        } else {
            self.cells[cell].0 = Cell::Variable(variable, after);
        }
        if !matches!(leaf, Leaf::Cells(_)) {
            let value = self.materialize(leaf, self.out.kernel.variables[variable.0]);
            self.out.set(variable, value);
        }
        Ok(())
    }

    fn displace(&mut self, place: Place, offset: u64) -> Place {
        let Place::Memory(access, align) = place else { return place };
        let address = self.out.with_constant(Operator::Offset, access.address, offset);
        Place::Memory(Access { address, ..access }, align.min(1 << offset.trailing_zeros().min(32)))
    }

    fn array_access(&mut self, array: Leaf) -> Access {
        match array {
            Leaf::Array { address, .. } => Access { address, guard: self.out.boolean(true) },
            _ => Access { address: self.out.constant(Type::Pointer, 0), guard: self.out.boolean(false) },
        }
    }

    fn array_memory(&mut self, place: Place, ty: &Ty) -> Result<Place> {
        let Place::Cells(cell) = place else { return Ok(place) };
        let array = self.read_cell(cell);
        Ok(Place::Memory(self.array_access(array), self.shape(ty)?.layout.align))
    }

    fn copy_of_array(&mut self, from: Place, ty: &Ty) -> Result<Leaf> {
        if let Place::Memory(Access { address, guard }, _) = from
            && let Operator::Address(memory) = self.out.kernel.values[address.0].operator
            && matches!(self.out.kernel.memories[memory.0], Memory::Table(..))
            && guard == self.out.boolean(true)
        {
            return Ok(Leaf::Array { address, owned: false });
        }
        let (address, align) = self.local_memory(ty)?;
        self.copy_array(self.at_address(address, align), from, ty)?;
        Ok(Leaf::Array { address, owned: true })
    }

    fn write_array(&mut self, to: Place, ty: &Ty, array: Leaf) -> Result<()> {
        let from = self.array_access(array);
        if matches!(to, Place::Memory(to, _) if to.address == from.address) {
            return Ok(());
        }
        let align = self.shape(ty)?.layout.align;
        self.copy_array(to, Place::Memory(from, align), ty)
    }

    fn copy_array(&mut self, to: Place, from: Place, ty: &Ty) -> Result<()> {
        if let (Place::Memory(to, to_align), Place::Memory(from, from_align)) = (to, from)
            && self.shape(ty)?.layout.size <= STRAIGHT_LINE_BYTES
        {
            let fields = self.scalars(ty)?;
            let values = self.out.load_fields(from, from_align, &fields);
            self.out.store_fields(to, to_align, &fields, &values);
            return Ok(());
        }
        let ((start, _), (element, _), always) =
            (self.elements(from, ty)?, self.array_type(ty)?, self.out.boolean(true));
        self.fill_array(to, ty, &mut |lowerer, index, to| {
            let from = lowerer.element(start, index, always, &element)?;
            if lowerer.program.table.arguments(&element, Head::Array).is_some() {
                return lowerer.copy_array(to, from, &element);
            }
            let leaves = lowerer.read(from, &element)?;
            lowerer.write(to, &element, &leaves)
        })
    }
}

fn direct_scalars(parts: &[(u64, Part)]) -> Vec<Field> {
    parts
        .iter()
        .filter_map(|(offset, part)| if let Part::Scalar(ty) = part { Some((*offset as i64, *ty)) } else { None })
        .collect()
}
