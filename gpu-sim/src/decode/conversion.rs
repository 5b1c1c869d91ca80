//! Moves, conversions, comparisons and selections.

use gpu_compiler::syntax::{Class, Type};

use super::float::{AT_LEAST_ZERO, TO_UNIT_RANGE, take_rounding};
use super::form::{Decoded, Form, Refusal};
use super::function::Decoder;
use super::integer;
use super::operand::{PREDICATE, SINGLE};
use crate::float::{Rounding, from_integer, narrow, to_integral, widen};
use crate::program::{Mode, Operation, Slot, extend};

/// Each comparison, with a bit for each outcome in which it holds: less, equal, greater and unordered.
const COMPARISONS: [(&str, u8); 18] = [
    ("lt", 0b0001),
    ("lo", 0b0001),
    ("eq", 0b0010),
    ("le", 0b0011),
    ("ls", 0b0011),
    ("gt", 0b0100),
    ("hi", 0b0100),
    ("ne", 0b0101),
    ("ge", 0b0110),
    ("hs", 0b0110),
    ("num", 0b0111),
    ("nan", 0b1000),
    ("ltu", 0b1001),
    ("equ", 0b1010),
    ("leu", 0b1011),
    ("gtu", 0b1100),
    ("neu", 0b1101),
    ("geu", 0b1110),
];

const SELECT: Operation = |_, a, b, c| if c & 1 == 1 { a } else { b };

impl<'a> Decoder<'a, '_> {
    pub fn move_value(&mut self, form: &mut Form<'a>) -> Decoded<()> {
        form.expect_operands(2)?;
        form.take_any(&["v2", "v4"]);
        let ty = form.ty()?;
        let (results, values) = (self.elements(&form.operands[0], None)?, self.elements(&form.operands[1], Some(ty))?);
        let (few, many) = (results.len().min(values.len()), results.len().max(values.len()));
        if few == 0 || many % few != 0 || many / few > usize::from(ty.bits / 8).max(1) {
            return Err(Refusal::Invalid("the operands of `mov` differ in size".to_owned()));
        }
        let (parts, bits) = (many / few, ty.bits.min(64) / (many / few) as u8);
        if many == 1 {
            self.copy(results[0], values[0]);
        } else if results.len() < values.len() {
            results.iter().zip(values.chunks(parts)).for_each(|(&result, values)| self.pack(result, values, bits));
        } else {
            let field = |index: usize| self.field(values[index / parts], (index % parts) as u8 * bits);
            let fields: Vec<Slot> = (0..many).map(field).collect();
            results.iter().zip(fields).for_each(|(&result, field)| self.copy(result, field));
        }
        Ok(())
    }

    pub fn conversion(&mut self, form: &mut Form<'a>) -> Decoded<()> {
        if form.types == [SINGLE] && form.take("tf32") && form.take("rna") {
            let to_ten_bits: Operation = |_, a, _, _| {
                if f32::from_bits(a as u32).is_nan() { 0x7fff_e000 } else { a.wrapping_add(0x1000) & !0x1fff }
            };
            return self.apply(form, Mode::new(SINGLE), 1, &[to_ten_bits]);
        }
        let [result, operand] = form.types[..] else { return Err(Refusal::Lacking) };
        let (flushes, saturates) = (form.take("ftz"), form.take("sat"));
        let integral = take_rounding(form, ["rni", "rzi", "rmi", "rpi"]);
        let rounding =
            integral.or_else(|| take_rounding(form, ["rn", "rz", "rm", "rp"])).unwrap_or(Rounding::NearestEven);
        // An H100 ignores `.ftz` on the way to `.f16`, which shows when a subnormal is rounded away from zero.
        let flushes = flushes && result != Type::new(Class::Float, 16);
        let (flushes_operands, flushes_result) = (flushes && operand == SINGLE, flushes && result == SINGLE);
        let mode = Mode { result, operand, rounding, flushes_operands, flushes_result, detail: 0 };
        let mut operations: Vec<Operation> = vec![match (operand.is_float(), result.is_float()) {
            (false, false) if saturates => |mode, a, _, _| mode.saturate(mode.integer(a)),
            (false, false) => |mode, a, _, _| extend(mode.result, extend(mode.operand, a)),
            (false, true) => |mode, a, _, _| from_integer(mode, mode.integer(a)),
            (true, false) => float_to_integer,
            (true, true) if integral.is_some() => {
                |mode, a, _, _| narrow(mode, to_integral(mode.rounding, widen(mode, a)))
            }
            (true, true) => |mode, a, _, _| narrow(mode, widen(mode, a)),
        }];
        if result.is_float() {
            operations.extend(saturates.then_some(TO_UNIT_RANGE));
            operations.extend(form.take("relu").then_some(AT_LEAST_ZERO));
            let to_finite: Operation = |mode, a, _, _| a - u64::from(widen(mode, a).is_infinite());
            operations.extend(form.take("satfinite").then_some(to_finite));
        }
        if result.lanes == operand.lanes {
            return self.apply(form, mode, 1, &operations);
        }
        form.expect_operands(3)?;
        let halves = [self.temporary(), self.temporary()];
        for (half, source) in halves.into_iter().zip([&form.operands[2], &form.operands[1]]) {
            let value = self.value(source, operand)?;
            self.chain(half, mode, &[value], &operations);
        }
        let packed = self.destination(&form.operands[0])?;
        self.pack(packed, &halves, 16);
        Ok(())
    }

    /// `setp` and `set`.
    pub fn comparison(&mut self, form: &mut Form<'a>) -> Decoded<()> {
        let ty = *form.types.last().ok_or(Refusal::Lacking)?;
        let detail = COMPARISONS.iter().find(|(name, _)| form.take(name)).ok_or(Refusal::Lacking)?.1;
        let mode = Mode { detail, flushes_operands: form.take("ftz"), ..Mode::new(ty) };
        let combination = integer::combination(form.take_any(&["and", "or", "xor"]));
        let operands = [self.value(form.operand(1)?, ty)?, self.value(form.operand(2)?, ty)?];
        let results = self.destinations(&form.operands[0])?;
        if form.opcode == "setp" && results.len() == 1 && combination.is_none() {
            self.compute_into(results[0], mode, &operands, compare);
            return Ok(());
        }
        let mut truths = [self.compute(mode, &operands, compare); 2];
        truths[1] = if ty.lanes == 2 {
            let high = operands.map(|slot| self.field(slot, 16));
            self.compute(mode, &high, compare)
        } else {
            self.compute(mode, &truths[..1], |_, a, _, _| !a)
        };
        if let Some(combination) = combination {
            let other = self.value(form.operand(3)?, PREDICATE)?;
            truths = truths.map(|truth| self.compute(mode, &[truth, other], combination));
        }
        if form.opcode == "setp" {
            results.iter().zip(truths).for_each(|(&result, truth)| self.copy(result, truth));
            return Ok(());
        }
        let one = if form.ty()?.is_float() { narrow(&Mode::new(form.ty()?), 1.0) } else { u64::MAX };
        let [one, zero] = [self.constant(one), self.constant(0)];
        let values = truths.map(|truth| self.compute(mode, &[one, zero, truth], SELECT));
        self.pack(results[0], &values[..ty.lanes.into()], 16);
        Ok(())
    }

    /// `selp` and `slct`.
    pub fn selection(&mut self, form: &mut Form<'a>) -> Decoded<()> {
        form.expect_operands(4)?;
        let (ty, condition_type) = (form.ty()?, form.types.get(1).copied().unwrap_or(PREDICATE));
        let mut condition = self.value(&form.operands[3], condition_type)?;
        if condition_type.class != Class::Predicate {
            let mode = Mode { detail: 0b0110, flushes_operands: form.take("ftz"), ..Mode::new(condition_type) };
            condition = self.compute(mode, &[condition], compare);
        }
        let operands = [self.value(&form.operands[1], ty)?, self.value(&form.operands[2], ty)?, condition];
        let result = self.destination(&form.operands[0])?;
        self.compute_into(result, Mode::new(ty), &operands, SELECT);
        Ok(())
    }
}

fn compare(mode: &Mode, a: u64, b: u64, _: u64) -> u64 {
    let order = if mode.operand.is_float() {
        widen(mode, a).partial_cmp(&widen(mode, b))
    } else {
        Some(mode.integer(a).cmp(&mode.integer(b)))
    };
    (mode.detail >> order.map_or(3, |order| order as i8 + 1)).into()
}

fn float_to_integer(mode: &Mode, a: u64, _: u64, _: u64) -> u64 {
    let value = widen(mode, a);
    if value.is_nan() && (mode.operand.bits == 64 || mode.result.bits == 64) {
        return extend(mode.result, 1 << (mode.result.bits - 1));
    }
    mode.saturate(to_integral(mode.rounding, value) as i128)
}
