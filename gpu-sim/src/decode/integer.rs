//! Integer, bit and predicate arithmetic.

use gpu_compiler::syntax::{Class, OperandKind, Type};

use super::form::{Decoded, Form, Refusal};
use super::function::{Decoder, ZERO};
use super::operand::WORD;
use crate::program::{Mode, Operation, extend};

/// The key of the slot that holds the carry flag. No declaration has the id 0.
const CARRY: (usize, u64, u64) = (0, 0, 0);

impl<'a> Decoder<'a, '_> {
    pub fn integer(&mut self, form: &mut Form<'a>) -> Decoded<()> {
        let mut mode = Mode::new(form.ty()?);
        match form.opcode {
            "addc" | "subc" | "madc" => return self.with_carry(form, mode),
            "add" | "sub" | "mad" if form.modifiers.contains(&"cc") => return self.with_carry(form, mode),
            "bfi" => return self.insert_field(form, mode),
            "lop3" => {
                let OperandKind::Integer(table) = form.operand(4)?.kind else { return Err(Refusal::Lacking) };
                form.expect_operands(5)?;
                (mode.detail, form.operands) = (table as u8, &form.operands[..4]);
            }
            "dp4a" | "dp2a" => mode.result = *form.types.get(1).ok_or(Refusal::Lacking)?,
            "prmt" => {
                let choice = form.take_any(&PERMUTATIONS.map(|(name, _)| name));
                mode.detail =
                    PERMUTATIONS.iter().position(|(name, _)| *name == choice).map_or(0, |index| index as u8 + 1);
            }
            _ => {}
        }
        let (arity, operation) = operation(form, &mut mode).ok_or(Refusal::Lacking)?;
        let at_least_zero: Operation = |mode, a, _, _| mode.integer(a).max(0) as u64;
        let count = 1 + usize::from(matches!(form.opcode, "min" | "max") && form.take("relu"));
        self.apply(form, mode, arity, &[operation, at_least_zero][..count])
    }

    fn with_carry(&mut self, form: &mut Form<'a>, mode: Mode) -> Decoded<()> {
        let carry = self.register(CARRY);
        let mut operands =
            [self.value(form.operand(1)?, mode.operand)?, self.value(form.operand(2)?, mode.operand)?, ZERO];
        if form.opcode.ends_with('c') {
            operands[2] = carry;
        }
        if form.opcode.starts_with("mad") {
            let product = if form.take_any(&["lo", "hi"]) == "hi" { MULTIPLY_HIGH } else { MULTIPLY_LOW };
            operands[0] = self.compute(mode, &operands[..2], product);
            operands[1] = self.value(form.operand(3)?, mode.operand)?;
        }
        let [sum, carry_out]: [Operation; 2] = if form.opcode.starts_with("sub") {
            [
                |_, a, b, c| a.wrapping_sub(b).wrapping_sub(c & 1),
                |mode, a, b, c| (u128::from(mode.bits(a)) < u128::from(mode.bits(b)) + u128::from(c & 1)).into(),
            ]
        } else {
            [
                |_, a, b, c| a.wrapping_add(b).wrapping_add(c & 1),
                |mode, a, b, c| (u128::from(mode.bits(!a)) < u128::from(mode.bits(b)) + u128::from(c & 1)).into(),
            ]
        };
        let value = self.compute(mode, &operands, sum);
        if form.take("cc") {
            self.compute_into(carry, mode, &operands, carry_out);
        }
        let result = self.destination(form.operand(0)?)?;
        self.copy(result, value);
        Ok(())
    }

    fn insert_field(&mut self, form: &Form<'a>, mode: Mode) -> Decoded<()> {
        form.expect_operands(5)?;
        let [field, base] =
            [self.value(&form.operands[1], mode.operand)?, self.value(&form.operands[2], mode.operand)?];
        let [start, length] = [self.value(&form.operands[3], WORD)?, self.value(&form.operands[4], WORD)?];
        let mask = self.compute(mode, &[start, length], |_, a, b, _| ones(b & 0xff).unbounded_shl(a as u8 as u32));
        let field = self.compute(mode, &[field, start], |_, a, b, _| a.unbounded_shl(b as u8 as u32));
        let result = self.destination(&form.operands[0])?;
        self.compute_into(result, mode, &[field, base, mask], |_, a, b, c| a & c | b & !c);
        Ok(())
    }
}

const MULTIPLY_LOW: Operation = |_, a, b, _| a.wrapping_mul(b);
const MULTIPLY_HIGH: Operation = |mode, a, b, _| high_product(mode, a, b);

/// For each mode of `prmt`, the selector that each value of its last operand stands for.
const PERMUTATIONS: [(&str, [u16; 4]); 6] = [
    ("f4e", [0x3210, 0x4321, 0x5432, 0x6543]),
    ("b4e", [0x5670, 0x6701, 0x7012, 0x0123]),
    ("rc8", [0x0000, 0x1111, 0x2222, 0x3333]),
    ("ecl", [0x3210, 0x3211, 0x3222, 0x3333]),
    ("ecr", [0x0000, 0x1110, 0x2210, 0x3210]),
    ("rc16", [0x1010, 0x3232, 0x1010, 0x3232]),
];

/// The operation of an opcode that atomics and warp reductions have too.
pub fn combination(opcode: &str) -> Option<Operation> {
    Some(match opcode {
        "add" => |_, a, b, _| a.wrapping_add(b),
        "and" => |_, a, b, _| a & b,
        "or" => |_, a, b, _| a | b,
        "xor" => |_, a, b, _| a ^ b,
        "min" => |mode, a, b, _| if mode.integer(a) < mode.integer(b) { a } else { b },
        "max" => |mode, a, b, _| if mode.integer(a) > mode.integer(b) { a } else { b },
        _ => return None,
    })
}

/// The number of operands, and the operation.
fn operation(form: &mut Form, mode: &mut Mode) -> Option<(usize, Operation)> {
    let saturates = matches!(form.opcode, "add" | "sub" | "mad") && form.take("sat");
    let variant = form.take_any(&["lo", "hi", "wide", "l", "r", "shiftamt"]);
    if matches!(form.opcode, "shf" | "bmsk" | "szext") {
        mode.detail = (form.take_any(&["clamp", "wrap"]) == "clamp").into();
    }
    Some(match (form.opcode, variant, saturates) {
        ("add", "", true) => (2, |mode, a, b, _| mode.saturate(mode.integer(a) + mode.integer(b))),
        ("sub", "", true) => (2, |mode, a, b, _| mode.saturate(mode.integer(a) - mode.integer(b))),
        ("mad", "hi", true) => {
            (3, |mode, a, b, c| mode.saturate(mode.integer(high_product(mode, a, b)) + mode.integer(c)))
        }
        (.., true) => return None,
        ("sub", "", _) => (2, |_, a, b, _| a.wrapping_sub(b)),
        ("mul", "lo", _) => (2, MULTIPLY_LOW),
        ("mul", "hi", _) => (2, MULTIPLY_HIGH),
        ("mul", "wide", _) => (2, |mode, a, b, _| wide_product(mode, a, b)),
        ("mad", "lo", _) => (3, |_, a, b, c| a.wrapping_mul(b).wrapping_add(c)),
        ("mad", "hi", _) => (3, |mode, a, b, c| high_product(mode, a, b).wrapping_add(c)),
        ("mad", "wide", _) => (3, |mode, a, b, c| wide_product(mode, a, b).wrapping_add(c)),
        ("mul24" | "mad24", "lo" | "hi", _) => {
            (mode.operand.bits, mode.detail) = (24, if variant == "hi" { 16 } else { 0 });
            (2 + usize::from(form.opcode == "mad24"), |mode, a, b, c| {
                (wide_product(mode, a, b) >> mode.detail).wrapping_add(c)
            })
        }
        ("sad", "", _) => (3, |mode, a, b, c| c.wrapping_add(mode.integer(a).abs_diff(mode.integer(b)) as u64)),
        // Division by zero is unspecified. A GPU gives all ones.
        ("div", "", _) => (2, |mode, a, b, _| mode.integer(a).checked_div(mode.integer(b)).unwrap_or(-1) as u64),
        ("rem", "", _) => (2, |mode, a, b, _| mode.integer(a).checked_rem(mode.integer(b)).unwrap_or(-1) as u64),
        ("abs", "", _) => (1, |mode, a, _, _| mode.integer(a).unsigned_abs() as u64),
        ("neg", "", _) => (1, |_, a, _, _| a.wrapping_neg()),
        ("not", "", _) => (1, |_, a, _, _| !a),
        ("cnot", "", _) => (1, |mode, a, _, _| (mode.bits(a) == 0).into()),
        ("shl", "", _) => (2, |_, a, b, _| a.unbounded_shl(b as u32)),
        ("shr", "", _) => (2, |mode, a, b, _| (mode.integer(a) >> (b as u32).min(64)) as u64),
        ("shf", "l", _) => (3, |mode, a, b, c| (b << 32 | mode.bits(a)) << shift_count(mode, c) >> 32),
        ("shf", "r", _) => (3, |mode, a, b, c| (b << 32 | mode.bits(a)) >> shift_count(mode, c)),
        ("bmsk", "", _) => (2, |mode, a, b, _| ones(shift_count(mode, b)) << shift_count(mode, a)),
        ("szext", "", _) => (2, |mode, a, b, _| extract_field(mode, a, 0, shift_count(mode, b))),
        ("popc", "", _) => (1, |mode, a, _, _| mode.bits(a).count_ones().into()),
        ("clz", "", _) => {
            (1, |mode, a, _, _| (mode.bits(a).leading_zeros() + u32::from(mode.operand.bits) - 64).into())
        }
        ("brev", "", _) => (1, |mode, a, _, _| a.reverse_bits() >> (64 - mode.operand.bits)),
        ("bfind", "", _) => (1, |mode, a, _, _| top_bit(mode, a).unwrap_or(!0)),
        ("bfind", "shiftamt", _) => {
            (1, |mode, a, _, _| top_bit(mode, a).map_or(!0, |bit| u64::from(mode.operand.bits) - 1 - bit))
        }
        ("fns", "", _) => (3, find_nth_set),
        ("bfe", "", _) => (3, extract_field),
        ("prmt", "", _) => (3, permute),
        ("lop3", "", _) => (3, look_up),
        ("dp4a", "", _) => (3, |mode, a, b, c| dot_product(mode, 8, a, b, c)),
        ("dp2a", "lo", _) => (3, |mode, a, b, c| dot_product(mode, 16, a, b, c)),
        ("dp2a", "hi", _) => (3, |mode, a, b, c| dot_product(mode, 16, a, b >> 16, c)),
        (opcode, "", _) => (2, combination(opcode)?),
        _ => return None,
    })
}

fn ones(count: u64) -> u64 {
    !u64::MAX.unbounded_shl(count as u32)
}

fn shift_count(mode: &Mode, slot: u64) -> u64 {
    if mode.detail == 1 { (slot as u32).min(32).into() } else { slot % 32 }
}

fn wide_product(mode: &Mode, a: u64, b: u64) -> u64 {
    extend(mode.operand, a).wrapping_mul(extend(mode.operand, b))
}

fn high_product(mode: &Mode, a: u64, b: u64) -> u64 {
    (mode.integer(a).wrapping_mul(mode.integer(b)) >> mode.operand.bits) as u64
}

fn top_bit(mode: &Mode, slot: u64) -> Option<u64> {
    mode.bits(if mode.integer(slot) < 0 { !slot } else { slot }).checked_ilog2().map(u64::from)
}

fn extract_field(mode: &Mode, value: u64, start: u64, length: u64) -> u64 {
    let shifted = (mode.integer(value) >> (start & 0xff).min(64)) as u64;
    match length as u8 {
        0 => 0,
        length => extend(Type::new(mode.operand.class, length.min(64)), shifted),
    }
}

fn find_nth_set(_: &Mode, mask: u64, base: u64, offset: u64) -> u64 {
    let (base, offset) = (base as u32, offset as i32);
    let is_set = |bit: &u32| mask >> bit & 1 == 1;
    let skipped = offset.unsigned_abs().saturating_sub(1) as usize;
    let found = match offset {
        _ if base > 31 => None,
        0 => Some(base).filter(is_set),
        1.. => (base..32).filter(is_set).nth(skipped),
        _ => (0..=base).rev().filter(is_set).nth(skipped),
    };
    found.unwrap_or(!0).into()
}

fn permute(mode: &Mode, a: u64, b: u64, c: u64) -> u64 {
    let selector =
        usize::from(mode.detail).checked_sub(1).map_or(c, |index| PERMUTATIONS[index].1[c as usize % 4].into());
    let bytes = (b << 32 | mode.bits(a)).to_le_bytes();
    let pick = |shift: u32| {
        let byte = bytes[(selector >> shift) as usize & 7];
        if selector >> shift & 8 == 0 { byte } else { (byte as i8 >> 7) as u8 }
    };
    u32::from_le_bytes([pick(0), pick(4), pick(8), pick(12)]).into()
}

fn look_up(mode: &Mode, a: u64, b: u64, c: u64) -> u64 {
    let choose = |row: u8, bit: u8, value: u64| if row & bit == 0 { !value } else { value };
    let rows = (0..8).filter(|row| mode.detail >> row & 1 == 1);
    rows.fold(0, |result, row| result | choose(row, 4, a) & choose(row, 2, b) & choose(row, 1, c))
}

/// The parts of `a` have `bits` each and the operand's class. Those of `b` are bytes, and have the result's class.
fn dot_product(mode: &Mode, bits: u8, a: u64, b: u64, c: u64) -> u64 {
    let part = |class: Class, bits: u8, slot: u64, index: u8| extend(Type::new(class, bits), slot >> (index * bits));
    let product = |index| part(mode.operand.class, bits, a, index).wrapping_mul(part(mode.result.class, 8, b, index));
    (0..32 / bits).map(product).fold(c, u64::wrapping_add)
}
