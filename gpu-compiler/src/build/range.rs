//! The least and greatest integer that each value can be.

use super::Builder;
use crate::ir::*;

/// No slice is longer: no machine addresses more bytes.
const LONGEST_SLICE: i128 = 1 << 57;

/// Inclusive bounds on an integer or a `bool`.
#[derive(Clone, Copy, Debug)]
pub struct Range {
    /// The least that it can be.
    pub low: i128,
    /// The most that it can be.
    pub high: i128,
}

impl Range {
    pub(super) fn full(ty: Type) -> Self {
        Self { low: ty.minimum(), high: ty.maximum() }
    }

    /// Whether `ty` holds all of it.
    pub fn fits(self, ty: Type) -> bool {
        ty.minimum() <= self.low && self.high <= ty.maximum()
    }
}

impl Builder {
    /// What `value` can be at this point.
    pub fn range(&self, value: Value) -> Range {
        self.knowledge.range(value)
    }

    /// Takes it that `condition` is `truth` until the current branch ends.
    pub fn assume(&mut self, condition: Value, truth: bool) {
        if self.known(condition).is_some() {
            return;
        }
        self.narrow(condition, truth as i128, truth as i128);
        let Definition { operator, operands: [a, b, _], .. } = self.kernel.values[condition.0];
        let (left, right) = (self.range(a), self.range(b));
        match (operator, truth) {
            (Operator::Not, _) => self.assume(a, !truth),
            (Operator::And, true) | (Operator::Or, false) => {
                self.assume(a, truth);
                self.assume(b, truth);
            }
            _ if !self.ty(a).is_integer() => {}
            (Operator::Less, true) => {
                self.narrow(a, left.low, right.high - 1);
                self.narrow(b, left.low + 1, right.high);
            }
            (Operator::Less, false) => {
                self.narrow(a, right.low, left.high);
                self.narrow(b, right.low, left.high);
            }
            (Operator::Equal, true) => {
                self.narrow(a, right.low, right.high);
                self.narrow(b, left.low, left.high);
            }
            (Operator::Equal, false) if right.low == right.high => {
                let (is_least, is_greatest) = (left.low == right.low, left.high == right.low);
                self.narrow(a, left.low + is_least as i128, left.high - is_greatest as i128);
            }
            _ => {}
        }
    }

    /// Takes it that `value` is within these bounds until the current branch ends.
    pub(crate) fn narrow(&mut self, value: Value, low: i128, high: i128) {
        let old = self.range(value);
        let range = Range { low: low.max(old.low), high: high.min(old.high) };
        // An empty range means that this code never runs, so any range will do.
        if self.reachable && range.low <= range.high && (range.low, range.high) != (old.low, old.high) {
            self.knowledge.set_range(value, range);
        }
    }

    pub(crate) fn infer_range(&self, definition: &Definition) -> Range {
        match self.unwrapped_range(definition) {
            Some(range) if range.fits(definition.ty) => range,
            _ => Range::full(definition.ty),
        }
    }

    /// The range of the result before it wraps to its type.
    pub(super) fn unwrapped_range(&self, definition: &Definition) -> Option<Range> {
        use Operator::*;
        let &Definition { ty, operator, operands: [first, second, third] } = definition;
        if matches!(ty, Type::F32 | Type::F64 | Type::Pointer) {
            return None;
        }
        if let Constant(bits) = operator {
            return Some(Range { low: ty.integer(bits), high: ty.integer(bits) });
        }
        let (a, b) = (self.range(first), self.range(second));
        let natural = a.low >= 0 && b.low >= 0;
        let (low, high) = match operator {
            Parameter(index, offset)
                if self.kernel.interface.is_common
                    && let Some(limit) = self.kernel.interface.common_limit(index, offset) =>
            {
                (0, limit.into())
            }
            Parameter(index, _) => match self.kernel.interface.parameters[index as usize] {
                crate::ir::Parameter::Slice { stride, .. } => (0, LONGEST_SLICE / stride.max(1) as i128),
                crate::ir::Parameter::Plain(_) => return None,
            },
            Special(special) => self.special_range(special)?,
            Select => (b.low.min(self.range(third).low), b.high.max(self.range(third).high)),
            _ if matches!(self.ty(first), Type::F32 | Type::F64 | Type::Pointer) => return None,
            Cast | Uniform(_) => (a.low, a.high),
            Not if matches!(ty, Type::Bool) => (1 - a.high, 1 - a.low),
            Negate => (-a.high, -a.low),
            CountOnes | LeadingZeros => (0, self.ty(first).bits() as i128),
            Add => match self.kernel.constant(second) {
                Some(bits) => (a.low + ty.sign_extend(bits) as i128, a.high + ty.sign_extend(bits) as i128),
                None => (a.low + b.low, a.high + b.high),
            },
            Subtract => (a.low - b.high, a.high - b.low),
            Multiply | MultiplyWide if natural => (a.low.checked_mul(b.low)?, a.high.checked_mul(b.high)?),
            Multiply => {
                let extreme = a.high.max(-a.low) * b.high.max(-b.low);
                (-extreme, extreme)
            }
            MultiplyHigh if natural => (0, a.high.checked_mul(b.high)? >> ty.bits()),
            // A zero divisor gives anything, and what follows a failed check must still be safe.
            Divide if natural && b.low > 0 => (a.low / b.high, a.high / b.low),
            Remainder if natural && b.low > 0 => (0, a.high.min(b.high - 1)),
            And if natural => (0, a.high.min(b.high)),
            And if b.low >= 0 => (0, b.high),
            Or | Xor if natural => (0, ((a.high | b.high) as u128 + 1).next_power_of_two() as i128 - 1),
            ShiftLeft if natural && b.high < 63 => (a.low << b.low, a.high << b.high),
            ShiftRight if b.high < 64 => {
                ((a.low >> b.high).min(a.low >> b.low), (a.high >> b.low).max(a.high >> b.high))
            }
            Minimum => (a.low.min(b.low), a.high.min(b.high)),
            Maximum => (a.low.max(b.low), a.high.max(b.high)),
            Less => ((a.high < b.low) as i128, (a.low < b.high) as i128),
            Equal => (0, (a.low <= b.high && b.low <= a.high) as i128),
            _ => return None,
        };
        Some(Range { low, high })
    }

    fn special_range(&self, special: Special) -> Option<(i128, i128)> {
        let threads = |axis: u8| match self.kernel.interface.block {
            Some(block) => (block[axis as usize] as i128, block[axis as usize] as i128),
            None => (1, [1024, 1024, 64][axis as usize]),
        };
        let blocks = |axis: u8| match self.kernel.interface.blocks {
            Some(blocks) => [(blocks.into(), blocks.into()), (1, 1), (1, 1)][axis as usize],
            None => (1, [i32::MAX as i128, 65535, 65535][axis as usize]),
        };
        Some(match special {
            Special::ThreadPosition(axis) => (0, threads(axis).1 - 1),
            Special::BlockShape(axis) => threads(axis),
            Special::BlockPosition(axis) => (0, blocks(axis).1 - 1),
            Special::GridShape(axis) => blocks(axis),
            Special::DynamicSharedBytes | Special::Has(_) | Special::GridBarrier => return None,
        })
    }
}
