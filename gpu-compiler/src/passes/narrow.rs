//! Picks cheap integer instructions for the GPU, which has 32-bit registers and no divider.

use super::rewrite::Rewriter;
use crate::build::{Builder, Range};
use crate::ir::Operator::*;
use crate::ir::{self, COMMON_LIMIT, Definition, Type, Value, address_unit};

/// Computes `definition`, in 32 bits where ranges allow, and without dividing by a constant.
pub(crate) fn compute_cheaply(out: &mut Builder, definition: Definition) -> Value {
    let Definition { ty, operator, operands: [a, b, _] } = definition;
    if matches!(operator, Less | Equal | Minimum | Maximum) && out.ty(a) == Type::U64 {
        return compare(out, definition);
    } else if !matches!(operator, Divide | Remainder | Multiply) || !ty.is_integer() {
        return out.compute(definition);
    }
    let Range { low, high } = out.infer_range(&definition);
    let result = match operator {
        Multiply => multiply(out, a, b),
        Divide => divide(out, a, b),
        _ => match out.known(b) {
            Some(divisor) if divisor.is_power_of_two() && out.range(a).low >= 0 && out.range(b).low > 0 => {
                out.with_constant(And, a, divisor - 1)
            }
            // The quotient is often wanted too.
            _ => in_32_bits_if_both_fit(out, a, b, |out, a, b| {
                let quotient = divide(out, a, b);
                let whole = multiply(out, quotient, b);
                out.binary(Subtract, a, whole)
            }),
        },
    };
    out.narrow(result, low, high);
    result
}

/// The bounds of a loop, as `u32` if counting in that cannot wrap.
pub(crate) fn counter(out: &mut Builder, bounds: [Value; 3]) -> [Value; 3] {
    let [start, end, step] = bounds.map(|bound| out.range(bound).high);
    let fits = out.ty(bounds[0]) == Type::U64 && start.max(end + step) <= u32::MAX.into();
    bounds.map(|bound| if fits { out.cast(bound, Type::U32) } else { bound })
}

/// The address of an access to a slice in the common form, from a 32-bit index. Whatever is accessed is in bounds, so
/// the rest of the index need not be computed.
pub(crate) fn address(rewriter: &mut Rewriter, address: Value) -> Option<Value> {
    let source = rewriter.source;
    let ((mut pointer, constant), mut terms) = (source.displacement(address), Vec::new());
    while let Definition { operator: Offset, operands: [base, bytes, _], .. } = source.values[pointer.0] {
        let Definition { operator, operands: [index, factor, _], .. } = source.values[bytes.0];
        terms.push(
            source.constant(factor).filter(|_| operator == Multiply).map_or((bytes, 1), |factor| (index, factor)),
        );
        pointer = base;
    }
    let Parameter(slice, _) = source.values[pointer.0].operator else { return None };
    let ir::Parameter::Slice { stride, .. } = source.interface.parameters[usize::from(slice)] else { return None };
    let unit = 1 << terms.iter().map(|term| term.1.trailing_zeros()).min()?.min(16);
    if !source.interface.is_common || unit < address_unit(stride) || constant.unsigned_abs() >= (1 << 31) - COMMON_LIMIT
    {
        return None;
    }
    let mut units = rewriter.out.constant(Type::U32, 0);
    for (index, factor) in terms.into_iter().rev() {
        let (index, out) = (rewriter.value(index), &mut rewriter.out);
        let index = out.cast(index, Type::U32);
        let scaled = out.with_constant(Multiply, index, factor / unit);
        units = out.binary(Add, units, scaled);
    }
    let (pointer, out) = (rewriter.value(pointer), &mut rewriter.out);
    let units = out.cast(units, Type::I32);
    let bytes = out.with_constant(MultiplyWide, units, unit);
    let address = out.binary(Offset, pointer, bytes);
    Some(out.with_constant(Offset, address, constant as u64))
}

/// Compares two `u64` by their low halves where those decide. A difference that has wrapped is huge in either width.
fn compare(out: &mut Builder, definition: Definition) -> Value {
    let Definition { ty, operator, operands: [a, b, _] } = definition;
    let decides = |small: Value, other: Value| {
        let range = if ty == Type::Bool { before_wrapping(out, other, 3) } else { out.range(other) };
        let may_wrap =
            out.range(small).fits(Type::I32) && range.low >= i32::MIN.into() && range.high <= u32::MAX.into();
        may_wrap || (out.range(small).fits(Type::U32) && range.fits(Type::U32))
    };
    if !decides(a, b) && !decides(b, a) {
        return out.compute(definition);
    }
    let (a, b) = (out.cast(a, Type::U32), out.cast(b, Type::U32));
    let result = out.binary(operator, a, b);
    if ty == Type::Bool { result } else { out.cast(result, ty) }
}

/// The integers that a sum of `u64` can be if it may be negative.
fn before_wrapping(out: &Builder, value: Value, depth: u32) -> Range {
    let (Definition { operator, operands: [a, b, _], .. }, range) = (out.kernel.values[value.0], out.range(value));
    match operator {
        Constant(bits) => Range { low: (bits as i64).into(), high: (bits as i64).into() },
        Add | Subtract if depth > 0 && !range.fits(Type::U32) => {
            let (a, b) = (before_wrapping(out, a, depth - 1), before_wrapping(out, b, depth - 1));
            if operator == Add {
                Range { low: a.low + b.low, high: a.high + b.high }
            } else {
                Range { low: a.low - b.high, high: a.high - b.low }
            }
        }
        _ => range,
    }
}

fn in_32_bits_if_both_fit(
    out: &mut Builder,
    a: Value,
    b: Value,
    compute: fn(&mut Builder, Value, Value) -> Value,
) -> Value {
    let ty = out.ty(a);
    let narrow = match ty {
        _ if out.range(a).fits(Type::U32) && out.range(b).fits(Type::U32) => Type::U32,
        Type::I8 | Type::I16 => Type::I32,
        _ => ty,
    };
    let (a, b) = (out.cast(a, narrow), out.cast(b, narrow));
    let result = compute(out, a, b);
    out.cast(result, ty)
}

fn multiply(out: &mut Builder, a: Value, b: Value) -> Value {
    let ty = out.ty(a);
    if ty.size() < 8 || !out.range(a).fits(Type::U32) || !out.range(b).fits(Type::U32) {
        return out.binary(Multiply, a, b);
    }
    let (a, b) = (out.cast(a, Type::U32), out.cast(b, Type::U32));
    let product = out.binary(MultiplyWide, a, b);
    out.cast(product, ty)
}

fn divide(out: &mut Builder, dividend: Value, divisor: Value) -> Value {
    in_32_bits_if_both_fit(out, dividend, divisor, |out, dividend, divisor| {
        let ty = out.ty(dividend);
        let Some(constant) = out.known(divisor).filter(|bits| *bits != 0).map(|bits| ty.integer(bits)) else {
            return out.binary(Divide, dividend, divisor);
        };
        if !ty.is_signed() {
            return divide_by_constant(out, dividend, constant as u64);
        }
        let (zero, negated) = (out.constant(ty, 0), out.unary(Negate, dividend));
        let is_negative = out.binary(Less, dividend, zero);
        let magnitude = out.select(is_negative, negated, dividend);
        let magnitude = out.cast(magnitude, Type::unsigned(ty.size()));
        let quotient = divide_by_constant(out, magnitude, constant.unsigned_abs() as u64);
        let quotient = out.cast(quotient, ty);
        let (flips, flipped) =
            (out.with_constant(Xor, is_negative, (constant < 0).into()), out.unary(Negate, quotient));
        out.select(flips, flipped, quotient)
    })
}

/// Multiplies an unsigned `dividend` by a reciprocal that is rounded up, and close enough never to change a quotient.
fn divide_by_constant(out: &mut Builder, dividend: Value, divisor: u64) -> Value {
    if divisor.is_power_of_two() {
        return out.with_constant(ShiftRight, dividend, divisor.ilog2().into());
    }
    let (width, largest, divisor) = (out.ty(dividend).bits(), out.range(dividend).high as u128, u128::from(divisor));
    let most_shift = divisor.ilog2();
    for shift in 0..=most_shift {
        let scale = 1u128 << (width + shift);
        let reciprocal = scale.div_ceil(divisor);
        if (reciprocal * divisor - scale) * largest < scale {
            let high = out.with_constant(MultiplyHigh, dividend, reciprocal as u64);
            return out.with_constant(ShiftRight, high, shift.into());
        }
    }
    // The reciprocal needs one more bit than fits. That bit stands for adding the dividend, done without overflow.
    let low_bits = (((2 << most_shift) - divisor) << width) / divisor + 1;
    let high = out.with_constant(MultiplyHigh, dividend, low_bits as u64);
    let gap = out.binary(Subtract, dividend, high);
    let half = out.with_constant(ShiftRight, gap, 1);
    let sum = out.binary(Add, half, high);
    out.with_constant(ShiftRight, sum, most_shift.into())
}
