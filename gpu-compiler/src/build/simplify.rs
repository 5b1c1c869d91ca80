//! Rewrites of one operator at a time. Floats are only folded, and divided by powers of two, so their bits never change.
//!
//! Constants move right and then outward, so an address ends as `base + constant`, which one instruction encodes.

use super::Builder;
use crate::ir::Operator::*;
use crate::ir::{Definition, Type, Value, fold};
use crate::shared_memory::ALIGN;

impl Builder {
    /// The simplest value that equals `definition` here.
    pub fn compute(&mut self, mut definition: Definition) -> Value {
        let arity = definition.operator.arity();
        let (mut bits, mut constants, mut position) = ([0; 3], 0, 0);
        while position < arity {
            let operand = self.resolve(definition.operands[position]);
            definition.operands[position] = operand;
            if let Constant(known) = self.kernel.values[operand.0].operator {
                (bits[position], constants) = (known, constants | 1 << position);
            }
            position += 1;
        }
        let Definition { ty, operator, operands: [a, b, c] } = definition;
        if arity > 0
            && constants == (1 << arity) - 1
            && let Some(result) = fold(operator, self.ty(a), ty, bits)
        {
            return self.constant(ty, result);
        }
        let commutes = matches!(operator, Add | Multiply | And | Or | Xor | Equal | Minimum | Maximum);
        if commutes && (constants == 1 || (constants == 0 && a.0 > b.0)) {
            definition.operands = [b, a, c];
        }
        let simpler = match arity {
            1 => self.simplify_unary(definition),
            2 if self.ty(a).is_float() => self.simplify_float(definition),
            2 => self.simplify_binary(definition),
            3 if matches!(operator, Select) => self.simplify_select(a, b, c),
            _ => None,
        };
        let value = match simpler {
            Some(value) => value,
            None => self.intern(definition),
        };
        self.resolve(value)
    }

    /// `value`, or what the branches taken to get here make of it.
    pub fn resolve(&mut self, value: Value) -> Value {
        let Definition { ty, operator, operands } = self.kernel.values[value.0];
        if matches!(operator, Constant(_)) {
            return value;
        }
        let range = self.range(value);
        if range.low == range.high {
            return self.constant(ty, range.low as u64);
        }
        if matches!(operator, Select)
            && let Some(truth) = self.known(operands[0])
        {
            return self.resolve(operands[2 - truth as usize]);
        }
        value
    }

    fn simplify_unary(&mut self, Definition { ty, operator, operands: [a, ..] }: Definition) -> Option<Value> {
        let Definition { ty: from, operator: inner, operands: [x, ..] } = self.kernel.values[a.0];
        match (operator, inner) {
            (Cast | Bitcast, _) if from == ty => Some(a),
            (Not, Not) | (Negate, Negate) => Some(x),
            (Bitcast, Bitcast) => Some(self.convert(Bitcast, x, ty)),
            (Bitcast, _) if from.is_integer() && ty.is_integer() => Some(self.cast(a, ty)),
            // The inner cast kept the number, or all the bits that the outer one keeps.
            (Cast, Cast) if self.ty(x).is_integer() && from.is_integer() => {
                let keeps = self.range(x).fits(from) || (ty.is_integer() && ty.size() <= from.size());
                keeps.then(|| self.cast(x, ty))
            }
            // `(x + 1) as u64` is `x as u64 + 1` where the sum cannot wrap.
            (Cast, Add) if from.is_integer() && ty.is_integer() && ty.size() > from.size() => {
                let (base, addend) = self.kernel.displacement(a);
                let exact = addend != 0 && self.unwrapped_range(&self.kernel.values[a.0])?.fits(from);
                let base = exact.then(|| self.cast(base, ty))?;
                Some(self.with_constant(Add, base, addend as u64))
            }
            _ => None,
        }
    }

    /// `x / 4.0` is `x * 0.25`.
    fn simplify_float(&mut self, Definition { ty, operator, operands: [a, b, _] }: Definition) -> Option<Value> {
        let bits = self.kernel.constant(b).filter(|_| matches!(operator, Divide))?;
        let (fraction_bits, bias) = if matches!(ty, Type::F32) { (23, 127) } else { (52, 1023) };
        let exponent = bits >> fraction_bits;
        let exact = bits.trailing_zeros() >= fraction_bits && (1..2 * bias).contains(&exponent);
        exact.then(|| self.with_constant(Multiply, a, (2 * bias - exponent) << fraction_bits))
    }

    fn simplify_binary(&mut self, definition: Definition) -> Option<Value> {
        let Definition { ty, operator, operands: [a, b, _] } = definition;
        if let Some(bits) = self.kernel.constant(b)
            && let Some(simpler) = self.simplify_with_constant(definition, bits)
        {
            return Some(simpler);
        }
        match operator {
            And | Or | Minimum | Maximum if a == b => Some(a),
            Subtract | Xor | Less if a == b => Some(self.constant(ty, 0)),
            Equal if a == b => Some(self.boolean(true)),
            Minimum | Maximum => {
                let (left, right) = (self.range(a), self.range(b));
                let sorted =
                    if left.high <= right.low { [a, b] } else { (right.high <= left.low).then_some([b, a])? };
                Some(sorted[matches!(operator, Maximum) as usize])
            }
            Less if matches!(self.ty(a), Type::Bool) => {
                let unset = self.unary(Not, a);
                Some(self.binary(And, unset, b))
            }
            // `x % m < m`
            Less => {
                let left = self.kernel.values[a.0];
                let below = matches!(left.operator, Remainder) && left.operands[1] == b && self.range(b).low > 0;
                below.then(|| self.boolean(true))
            }
            Or => self.reunite(a, b).or_else(|| self.reunite(b, a)),
            Remainder if self.range(a).low >= 0 && self.range(a).high < self.range(b).low => Some(a),
            Add | Subtract | Offset if self.kernel.constant(b).is_none() => self.simplify_sum(definition),
            _ => None,
        }
    }

    fn simplify_with_constant(&mut self, definition: Definition, bits: u64) -> Option<Value> {
        let Definition { ty, operator, operands: [a, b, _] } = definition;
        let Definition { ty: operand_ty, operator: inner, operands: [x, y, z] } = self.kernel.values[a.0];
        let range = self.range(a);
        Some(match (operator, bits) {
            (Add | Subtract | Or | Xor | ShiftLeft | ShiftRight | RotateLeft | Offset, 0) | (Multiply | Divide, 1) => a,
            (Multiply | MultiplyHigh | And, 0) | (Remainder, 1) => self.constant(ty, 0),
            (Or, _) if bits == ty.mask() => b,
            (Xor, _) if bits == ty.mask() => self.unary(Not, a),
            (And, _) if bits == ty.mask() => a,
            (And, _) if bits & (bits + 1) == 0 && range.low >= 0 && range.high <= ty.integer(bits) => a,
            // ptxas does not know where shared memory starts, and would test its alignment.
            (And, ..ALIGN) if let Some(residue) = self.shared_residue(a) => self.constant(ty, residue & bits),
            (Subtract, _) => self.with_constant(Add, a, bits.wrapping_neg()),
            (Add | Offset | Multiply | And | Or | Xor, _) if inner == operator && self.kernel.constant(y).is_some() => {
                let merged = self.binary(if matches!(operator, Offset) { Add } else { operator }, y, b);
                self.binary(operator, x, merged)
            }
            (Divide | Remainder, 2..) if let Some((quotient, remainder)) = self.divide_exactly(a, bits) => {
                if matches!(operator, Divide) { quotient } else { self.constant(ty, remainder) }
            }
            (ShiftLeft, _) if matches!(inner, ShiftRight) && y == b => self.with_constant(And, x, u64::MAX << bits),
            // `(x as u16 as u32) << 16` is `x << 16`: the lower `bf16` of a word.
            (ShiftLeft, _)
                if let Some((whole, kept)) = self.truncation(a)
                    && bits < u64::from(8 * ty.size())
                    && (!kept << bits) & ty.mask() == 0 =>
            {
                self.binary(ShiftLeft, whole, b)
            }
            // `(x + 1) * 4` is `x * 4 + 4`.
            (Multiply, _) if matches!(inner, Add) && self.kernel.constant(y).is_some() => {
                let (scaled, addend) = (self.binary(Multiply, x, b), self.binary(Multiply, y, b));
                self.binary(Add, scaled, addend)
            }
            (Equal, _) if matches!(operand_ty, Type::Bool) => self.with_constant(Xor, a, bits ^ 1),
            // A test of the tag of an enum that a condition chose is that condition.
            (Equal, _) if matches!(inner, Select) && self.kernel.constant(y).or(self.kernel.constant(z)).is_some() => {
                let (then, otherwise) = (self.binary(Equal, y, b), self.binary(Equal, z, b));
                self.select(x, then, otherwise)
            }
            (Equal, _) if matches!(inner, Cast) && matches!(self.ty(x), Type::Bool) && bits <= 1 => {
                self.with_constant(Equal, x, bits)
            }
            _ => return None,
        })
    }

    /// For `x as u16 as u32` and its like: `x`, and the bits of it that are kept.
    fn truncation(&self, widened: Value) -> Option<(Value, u64)> {
        let Definition { ty, operator: Cast, operands: [narrow, ..] } = self.kernel.values[widened.0] else {
            return None;
        };
        let Definition { ty: kept, operator: Cast, operands: [whole, ..] } = self.kernel.values[narrow.0] else {
            return None;
        };
        (matches!(kept, Type::U8 | Type::U16 | Type::U32) && self.ty(whole) == ty && ty.is_integer())
            .then_some((whole, kept.mask()))
    }

    /// `x as u16 as u32 | x & 0xFFFF0000` is `x`: two halves that go on as the word that they came in.
    fn reunite(&self, low: Value, high: Value) -> Option<Value> {
        let ((whole, kept), Definition { ty, operator, operands: [x, mask, _] }) =
            (self.truncation(low)?, self.kernel.values[high.0]);
        (operator == And && x == whole && (self.kernel.constant(mask)? | kept) & ty.mask() == ty.mask())
            .then_some(whole)
    }

    /// `(x * 8 + 5) / 4` is `x * 2 + 1`, with a remainder of 1: the index of a widened loop.
    fn divide_exactly(&mut self, dividend: Value, divisor: u64) -> Option<(Value, u64)> {
        let (product, addend) = self.kernel.displacement(dividend);
        let Definition { ty, operator: Multiply, operands: [x, factor, _] } = self.kernel.values[product.0] else {
            return None;
        };
        let (factor, addend) = (self.kernel.constant(factor)?, u64::try_from(addend).ok()?);
        let largest = self.range(x).high.checked_mul(factor.into())?.checked_add(addend.into())?;
        if ty.is_signed() || !factor.is_multiple_of(divisor) || largest > ty.maximum() {
            return None;
        }
        let scaled = self.with_constant(Multiply, x, factor / divisor);
        Some((self.with_constant(Add, scaled, addend / divisor), addend % divisor))
    }

    fn simplify_sum(&mut self, Definition { operator, operands: [a, b, _], .. }: Definition) -> Option<Value> {
        let ((left, left_addend), (right, right_addend)) = (self.kernel.displacement(a), self.kernel.displacement(b));
        if left_addend != 0 || right_addend != 0 {
            let (outer, addend) = match operator {
                Subtract => (Add, left_addend.wrapping_sub(right_addend)),
                _ => (operator, left_addend.wrapping_add(right_addend)),
            };
            let sum = self.binary(operator, left, right);
            return Some(self.with_constant(outer, sum, addend as u64));
        }
        match operator {
            Subtract => self.cancel(a, b),
            Add => self.rejoin(a, b).or_else(|| self.rejoin(b, a)),
            _ => None,
        }
    }

    /// `(x + y) - x` is `y`, and `(x + 1) * k - x * k` is `k`: the lengths of sub-slices.
    fn cancel(&mut self, minuend: Value, subtrahend: Value) -> Option<Value> {
        let (left, right) = (self.kernel.values[minuend.0], self.kernel.values[subtrahend.0]);
        for (mine, theirs) in [(0, 0), (0, 1), (1, 0), (1, 1)] {
            let (common, rest) = (left.operands[mine], left.operands[1 - mine]);
            match (left.operator, right.operator) {
                (Add, _) if common == subtrahend => return Some(rest),
                (Multiply, Multiply) if common == right.operands[theirs] => {
                    let difference = self.binary(Subtract, rest, right.operands[1 - theirs]);
                    return Some(self.binary(Multiply, difference, common));
                }
                _ => {}
            }
        }
        None
    }

    /// `x + (y - x)` is `y`, and `(i / m + d) * m + i % m` is `i + d * m`: the flat index of a two-dimensional loop.
    fn rejoin(&mut self, first: Value, second: Value) -> Option<Value> {
        let (product, rest) = (self.kernel.values[first.0], self.kernel.values[second.0]);
        let [whole, divisor, _] = rest.operands;
        match (product.operator, rest.operator) {
            (_, Subtract) if divisor == first => Some(whole),
            (Multiply, Remainder) if self.range(divisor).low > 0 => {
                let side = product.operands[..2].iter().position(|factor| *factor == divisor)?;
                let (quotient, rows) = self.kernel.displacement(product.operands[1 - side]);
                let quotient = self.kernel.values[quotient.0];
                let skipped = (matches!(quotient.operator, Divide) && quotient.operands == rest.operands)
                    .then(|| self.with_constant(Multiply, divisor, rows.unsigned_abs()))?;
                Some(self.binary(if rows < 0 { Subtract } else { Add }, whole, skipped))
            }
            _ => None,
        }
    }

    fn simplify_select(&mut self, condition: Value, then: Value, otherwise: Value) -> Option<Value> {
        if let Some(truth) = self.known(condition) {
            return Some([otherwise, then][truth as usize]);
        }
        let Definition { operator: test, operands: [x, y, _], .. } = self.kernel.values[condition.0];
        let ty = self.ty(then);
        Some(match test {
            _ if then == otherwise => then,
            Not => self.select(x, otherwise, then),
            _ if matches!(ty, Type::Bool) => {
                let unmet = self.unary(Not, condition);
                match (self.known(then), self.known(otherwise)) {
                    (Some(1), _) => self.binary(Or, condition, otherwise),
                    (_, Some(0)) => self.binary(And, condition, then),
                    (Some(_), _) => self.binary(And, unmet, otherwise),
                    (_, Some(_)) => self.binary(Or, unmet, then),
                    (None, None) => {
                        let (first, second) = (self.binary(And, condition, then), self.binary(And, unmet, otherwise));
                        self.binary(Or, first, second)
                    }
                }
            }
            // Both halves of a word then share one choice.
            _ if let [Some((first, side)), Some((second, same))] =
                [then, otherwise].map(|arm| self.kernel.half_of(arm))
                && side == same =>
            {
                let word = self.select(condition, first, second);
                self.half(word, side)
            }
            Less if ty.is_integer() && (x, y) == (then, otherwise) => self.binary(Minimum, x, y),
            Less if ty.is_integer() && (y, x) == (then, otherwise) => self.binary(Maximum, x, y),
            _ => return None,
        })
    }
}
