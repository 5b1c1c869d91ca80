//! Picks cheap integer instructions for the GPU, which has 32-bit registers and no divider.

use crate::build::Builder;
use crate::ir::Operator::*;
use crate::ir::{Definition, Type, Value};

/// Computes `definition`, in 32 bits where ranges allow, and without dividing by a constant.
pub(crate) fn compute_cheaply(out: &mut Builder, definition: Definition) -> Value {
    let Definition { ty, operator, operands: [a, b, _] } = definition;
    if !matches!(operator, Divide | Remainder | Multiply) || !ty.is_integer() {
        return out.compute(definition);
    }
    match operator {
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
