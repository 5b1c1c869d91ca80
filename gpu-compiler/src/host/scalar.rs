//! Operators as Rust expressions.

use crate::ir::Operator::*;
use crate::ir::{Approximation, Definition, Kernel, Type, Value};

/// A literal, or the name of a local.
pub(crate) fn operand(kernel: &Kernel, value: Value) -> String {
    match kernel.constant(value) {
        Some(bits) => literal(kernel.ty(value), bits),
        None => format!("v{}", value.0),
    }
}

pub(super) fn literal(ty: Type, bits: u64) -> String {
    match ty {
        Type::Bool => (bits != 0).to_string(),
        Type::F32 | Type::F64 => format!("{}::from_bits({bits})", ty.name()),
        Type::Pointer => format!("({bits}usize as *mut u8)"),
        _ if ty.is_signed() => format!("({}{})", ty.integer(bits), ty.name()),
        _ => format!("{bits}{}", ty.name()),
    }
}

/// What computes a value that is not a leaf. It never panics.
pub(crate) fn expression(kernel: &Kernel, value: Value) -> String {
    let Definition { ty, operator, operands } = kernel.values[value.0];
    let (a, from, to) = (operand(kernel, operands[0]), kernel.ty(operands[0]), ty.name());
    let b = if operator.arity() > 1 { operand(kernel, operands[1]) } else { String::new() };
    let method = |name: &str| format!("{a}.{name}({b})");
    let infix = |symbol: &str| format!("{a} {symbol} {b}");
    let arithmetic = |symbol: &str, name: &str| if ty.is_float() { infix(symbol) } else { method(name) };
    match operator {
        Constant(_) | Parameter(..) | Special(_) | Address(_) | Opaque => unreachable!("{operator:?} is not computed"),
        Not => format!("!{a}"),
        Negate if ty.is_float() => format!("-{a}"),
        Negate => method("wrapping_neg"),
        Abs => method("abs"),
        Sqrt => method("sqrt"),
        Floor => method("floor"),
        Ceil => method("ceil"),
        Trunc => method("trunc"),
        RoundEven => method("round_ties_even"),
        CountOnes => method("count_ones"),
        LeadingZeros => method("leading_zeros"),
        ReverseBits => method("reverse_bits"),
        Bitcast if from.is_float() => format!("{a}.to_bits() as {to}"),
        Bitcast if ty.is_float() => format!("{to}::from_bits({a} as _)"),
        Cast | Bitcast => format!("{a} as {to}"),
        HalfToSingle => format!("host::f16::from_bits({a}).to_f32()"),
        SingleToHalf => format!("host::f16::from_f32({a}).to_bits()"),
        SingleToBrain => format!("host::bf16::from_f32({a}).to_bits()"),
        Approximate(function) => {
            let name = match function {
                Approximation::Exp2 => "exp2",
                Approximation::Log2 => "log2",
                Approximation::Sin => "sin",
                Approximation::Cos => "cos",
                Approximation::Reciprocal => "reciprocal",
                Approximation::ReciprocalSqrt => "reciprocal_sqrt",
            };
            format!("host::hardware::{name}({a})")
        }
        Uniform(_) => a,
        Add => arithmetic("+", "wrapping_add"),
        Subtract => arithmetic("-", "wrapping_sub"),
        Multiply => arithmetic("*", "wrapping_mul"),
        MultiplyHigh => format!("(({a} as i128).wrapping_mul({b} as i128) >> {}) as {to}", ty.bits()),
        MultiplyWide => format!("{a} as u64 * {b} as u64"),
        Divide if ty.is_float() => infix("/"),
        Divide => method("checked_div") + ".unwrap_or(0)",
        Remainder => method("checked_rem") + ".unwrap_or(0)",
        And => infix("&"),
        Or => infix("|"),
        Xor => infix("^"),
        ShiftLeft => method("wrapping_shl"),
        ShiftRight => method("wrapping_shr"),
        RotateLeft => method("rotate_left"),
        Minimum => method("min"),
        Maximum => method("max"),
        CopySign => method("copysign"),
        Less => infix("<"),
        LessOrEqual => infix("<="),
        Equal => infix("=="),
        Offset => format!("{a}.wrapping_add({b} as usize)"),
        MultiplyAdd => format!("{a}.mul_add({b}, {})", operand(kernel, operands[2])),
        Select => format!("if {a} {{ {b} }} else {{ {} }}", operand(kernel, operands[2])),
    }
}
