//! From operands to slots.

use gpu_compiler::syntax::{Class, Name, Operand, OperandKind, Space, Type};

use super::form::{Decoded, Form, Refusal};
use super::function::Decoder;
use super::{Symbol, special};
use crate::float;
use crate::memory::GARBAGE;
use crate::program::{Mode, Operation, Slot, Step, address};

pub const PREDICATE: Type = Type::new(Class::Predicate, 1);
pub const WORD: Type = Type::new(Class::Unsigned, 32);
pub const ADDRESS: Type = Type::new(Class::Unsigned, 64);
pub const SINGLE: Type = Type::new(Class::Float, 32);

/// A slot plus a constant.
pub struct Sum {
    pub base: Slot,
    pub offset: u64,
    /// The space of the variable whose address this is.
    pub space: Option<Space>,
}

/// The bits of a constant operand of type `ty`.
pub fn immediate(operand: &Operand, ty: Type) -> Option<u64> {
    let float = Mode::new(if ty.is_float() { ty } else { Type::new(Class::Float, ty.bits.clamp(32, 64)) });
    Some(match operand.kind {
        OperandKind::Integer(value) if ty == PREDICATE => (value != 0).into(),
        OperandKind::Integer(value) if ty.is_float() => float::from_integer(&float, value.into()),
        OperandKind::Integer(value) => value as u64,
        OperandKind::Single(bits) if !ty.is_float() || ty == SINGLE => bits.into(),
        OperandKind::Single(bits) => float::narrow(&float, f32::from_bits(bits).into()),
        OperandKind::Double(value) => float::narrow(&float, value),
        _ => return None,
    })
}

impl<'a> Decoder<'a, '_> {
    pub fn constant(&mut self, value: u64) -> Slot {
        *self.constants.entry(value).or_insert_with(|| add_slot(&mut self.function.registers, value))
    }

    pub fn register(&mut self, key: (usize, u64, u64)) -> Slot {
        *self
            .slots
            .entry(key)
            .or_insert_with(|| add_slot(&mut self.function.registers, u64::from_le_bytes([GARBAGE; 8])))
    }

    pub fn temporary(&mut self) -> Slot {
        let (slots, used) = &mut self.temporaries;
        if *used == slots.len() {
            slots.push(add_slot(&mut self.function.registers, 0));
        }
        *used += 1;
        slots[*used - 1]
    }

    pub fn symbol(&self, name: Name<'a>) -> Decoded<(Symbol, u64)> {
        self.linker.scopes.find(name.text).ok_or_else(|| Refusal::Invalid(format!("`{}` is not declared", name.text)))
    }

    /// The slot from which to read an operand.
    pub fn value(&mut self, operand: &Operand<'a>, ty: Type) -> Decoded<Slot> {
        if let Some(bits) = immediate(operand, ty) {
            return Ok(self.constant(bits));
        }
        if let OperandKind::Negated(inner) = &operand.kind {
            let inner = self.value(inner, ty)?;
            return Ok(self.compute(Mode::new(ty), &[inner], |_, a, _, _| !a));
        }
        let Sum { base, offset, .. } = self.sum(operand)?;
        Ok(self.add_offset(base, offset))
    }

    pub fn special(&mut self, name: &str, axis: u8) -> Decoded<Slot> {
        let read = special::reader(name).filter(|_| axis < 3);
        let read = read.ok_or_else(|| Refusal::Unsupported(format!("the register `{name}`")))?;
        let result = self.temporary();
        self.emit(Step::Special { read, axis, result });
        Ok(result)
    }

    fn add_offset(&mut self, base: Slot, offset: u64) -> Slot {
        if offset == 0 {
            return base;
        }
        let offset = self.constant(offset);
        self.compute(Mode::new(ADDRESS), &[base, offset], |_, a, b, _| a.wrapping_add(b))
    }

    /// The slot to which to write an operand.
    pub fn destination(&mut self, operand: &Operand<'a>) -> Decoded<Slot> {
        match operand.kind {
            OperandKind::Symbol { name: Name { text: "_", .. }, .. } => return Ok(self.temporary()),
            OperandKind::Symbol { name, offset: 0, .. } => {
                if let (Symbol::Register { .. }, _) = self.symbol(name)? {
                    return Ok(self.sum(operand)?.base);
                }
            }
            _ => {}
        }
        Err(Refusal::Invalid("the destination is not a register".to_owned()))
    }

    /// The slots of `d` or `d|p`.
    pub fn destinations(&mut self, operand: &Operand<'a>) -> Decoded<Vec<Slot>> {
        match &operand.kind {
            OperandKind::Pair(pair) => Ok(vec![self.destination(&pair[0])?, self.destination(&pair[1])?]),
            _ => Ok(vec![self.destination(operand)?]),
        }
    }

    /// The slots of a vector or of one value, to read as `ty` or else to write. A `.b128` takes two.
    pub fn elements(&mut self, operand: &Operand<'a>, ty: Option<Type>) -> Decoded<Vec<Slot>> {
        let mut slots = Vec::new();
        let found = operand.as_name().and_then(|name| self.linker.scopes.find(name.text));
        if let OperandKind::Vector(items) = &operand.kind {
            for item in items {
                slots.extend(self.elements(item, ty)?);
            }
        } else if let Some((Symbol::Register { id, ty, vector }, number)) = found {
            slots.extend((0..vector * ty.size().div_ceil(8)).map(|component| self.register((id, number, component))));
        } else {
            slots.push(if let Some(ty) = ty { self.value(operand, ty)? } else { self.destination(operand)? });
        }
        Ok(slots)
    }

    /// The value of a register, or the address of a variable, plus an offset.
    pub fn sum(&mut self, operand: &Operand<'a>) -> Decoded<Sum> {
        let (name, component, offset, index) = match &operand.kind {
            OperandKind::Symbol { name, component, offset } => (*name, *component, *offset as u64, None),
            OperandKind::Element(name, index) => (*name, None, 0, Some(index)),
            OperandKind::Integer(value) => {
                return Ok(Sum { base: self.constant(*value as u64), offset: 0, space: None });
            }
            _ => return Err(Refusal::Unsupported("an operand of this form".to_owned())),
        };
        let axis = match component {
            None | Some("x" | "r") => 0,
            Some("y" | "g") => 1,
            Some("z" | "b") => 2,
            Some("w" | "a") => 3,
            Some(other) => return Err(Refusal::Unsupported(format!("the selector `.{other}`"))),
        };
        if self.linker.scopes.find(name.text).is_none() && gpu_compiler::syntax::is_special_register(name.text) {
            return Ok(Sum { base: self.special(name.text, axis)?, offset, space: None });
        }
        let (mut base, space, element_size) = match self.symbol(name)? {
            (Symbol::Register { id, .. }, number) => (self.register((id, number, axis.into())), None, 0),
            (Symbol::Fixed { space, address, element_size, shared }, _) => {
                self.function.shared.extend(shared);
                (self.constant(address), Some(space), element_size)
            }
            (Symbol::InFrame { offset, element_size, .. }, _) => {
                let result = self.temporary();
                self.emit(Step::FrameAddress { offset: offset as u32, result });
                (result, Some(Space::Local), element_size)
            }
            (Symbol::Function(index), _) => (self.constant(address::FUNCTIONS + index as u64), None, 0),
            (Symbol::Lacking, _) => return Err(Refusal::Unsupported(format!("`{}`", name.text))),
            _ => return Err(Refusal::undefined(name.text)),
        };
        if let Some(index) = index {
            let operands = [base, self.value(index, WORD)?, self.constant(element_size)];
            base = self
                .compute(Mode::new(WORD), &operands, |_, a, b, c| a.wrapping_add_signed(b as i32 as i64 * c as i64));
        }
        Ok(Sum { base, offset, space })
    }

    /// Emits `d = operation(a, ..)` with `arity` operands, lane by lane for a packed type.
    pub fn apply(&mut self, form: &Form<'a>, mode: Mode, arity: usize, operations: &[Operation]) -> Decoded<()> {
        form.expect_operands(arity + 1)?;
        let mut operands = Vec::new();
        for operand in &form.operands[1..] {
            operands.push(self.value(operand, mode.operand)?);
        }
        let result = self.destination(&form.operands[0])?;
        if mode.operand.lanes == 1 {
            self.chain(result, mode, &operands, operations);
            return Ok(());
        }
        let halves = [self.temporary(), self.temporary()];
        self.chain(halves[0], mode, &operands, operations);
        let high: Vec<Slot> = operands.iter().map(|&slot| self.field(slot, 16)).collect();
        self.chain(halves[1], mode, &high, operations);
        self.pack(result, &halves, 16);
        Ok(())
    }

    /// Applies the first operation to the operands, and each later one to the result so far.
    pub fn chain(&mut self, result: Slot, mode: Mode, operands: &[Slot], operations: &[Operation]) {
        self.compute_into(result, mode, operands, operations[0]);
        for &operation in &operations[1..] {
            self.compute_into(result, Mode { operand: mode.result, ..mode }, &[result], operation);
        }
    }

    /// The bits of `slot` from `start` on.
    pub fn field(&mut self, slot: Slot, start: u8) -> Slot {
        self.compute(Mode { detail: start, ..Mode::new(ADDRESS) }, &[slot], |mode, a, _, _| a >> mode.detail)
    }

    /// Joins parts of `bits` each, the lowest first.
    pub fn pack(&mut self, result: Slot, parts: &[Slot], bits: u8) {
        let mode = Mode::new(Type::new(Class::Bits, bits));
        let join = |high, &low| self.compute(mode, &[high, low], |mode, a, b, _| a << mode.operand.bits | mode.bits(b));
        let whole = parts[..parts.len() - 1].iter().rev().fold(parts[parts.len() - 1], join);
        self.copy(result, whole);
    }
}

fn add_slot(registers: &mut Vec<u64>, value: u64) -> Slot {
    registers.push(value);
    registers.len() as Slot - 1
}
