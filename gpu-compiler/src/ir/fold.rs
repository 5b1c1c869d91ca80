//! What each operator gives for constants.

use super::{Operator, Type};

/// The bits of `operator`'s result, or `None` where only a device can say. `from` is the first operand's type.
pub fn fold(operator: Operator, from: Type, to: Type, [a, b, c]: [u64; 3]) -> Option<u64> {
    let bits = match (operator, from) {
        (Operator::Select, _) => [c, b][a as usize],
        (Operator::Bitcast | Operator::Uniform(_), _) => a,
        (Operator::Cast, _) => cast(from, to, a),
        (_, Type::F32) => fold_f32(operator, [a, b, c].map(|bits| f32::from_bits(bits as u32)))?,
        (_, Type::F64) => fold_f64(operator, [a, b, c].map(f64::from_bits))?,
        _ => fold_integer(operator, from, a, b)?,
    };
    Some(bits & to.mask())
}

fn cast(from: Type, to: Type, bits: u64) -> u64 {
    let float = match from {
        Type::F32 => f64::from(f32::from_bits(bits as u32)),
        Type::F64 => f64::from_bits(bits),
        _ => {
            let integer = from.integer(bits);
            return match to {
                Type::F32 => (integer as f32).to_bits().into(),
                Type::F64 => (integer as f64).to_bits(),
                _ => integer as u64,
            };
        }
    };
    match to {
        Type::F32 => (float as f32).to_bits().into(),
        Type::F64 => float.to_bits(),
        _ => (float as i128).clamp(to.minimum(), to.maximum()) as u64,
    }
}

fn fold_integer(operator: Operator, ty: Type, a: u64, b: u64) -> Option<u64> {
    use Operator::*;
    let (left, right, width) = (ty.integer(a), ty.integer(b), ty.bits());
    Some(match operator {
        Not => !a,
        Negate => a.wrapping_neg(),
        CountOnes => a.count_ones().into(),
        LeadingZeros => (a.leading_zeros() - (64 - width)).into(),
        ReverseBits => a.reverse_bits() >> (64 - width),
        Add | Offset => a.wrapping_add(b),
        Subtract => a.wrapping_sub(b),
        Multiply => a.wrapping_mul(b),
        MultiplyWide => (left * right) as u64,
        MultiplyHigh => (left.wrapping_mul(right) >> width) as u64,
        Divide => left.checked_div(right).unwrap_or(0) as u64,
        Remainder => left.checked_rem(right).unwrap_or(0) as u64,
        And => a & b,
        Or => a | b,
        Xor => a ^ b,
        ShiftLeft => a.wrapping_shl(b as u32),
        ShiftRight => left.wrapping_shr(b as u32) as u64,
        RotateLeft => a.wrapping_shl(b as u32) | a.checked_shr(width.wrapping_sub(b as u32)).unwrap_or(0),
        Minimum => left.min(right) as u64,
        Maximum => left.max(right) as u64,
        Less => (left < right).into(),
        Equal => (a == b).into(),
        _ => return None,
    })
}

macro_rules! fold_float {
    ($name:ident, $float:ty) => {
        fn $name(operator: Operator, [a, b, c]: [$float; 3]) -> Option<u64> {
            use Operator::*;
            let result = match operator {
                Less => return Some((a < b).into()),
                LessOrEqual => return Some((a <= b).into()),
                Equal => return Some((a == b).into()),
                Negate => -a,
                Abs => a.abs(),
                Sqrt => a.sqrt(),
                Floor => a.floor(),
                Ceil => a.ceil(),
                Trunc => a.trunc(),
                RoundEven => a.round_ties_even(),
                Add => a + b,
                Subtract => a - b,
                Multiply => a * b,
                Divide => a / b,
                Minimum => a.min(b),
                Maximum => a.max(b),
                CopySign => a.copysign(b),
                MultiplyAdd => a.mul_add(b, c),
                _ => return None,
            };
            Some(result.to_bits().into())
        }
    };
}

fold_float!(fold_f32, f32);
fold_float!(fold_f64, f64);

/// The bits of a scalar that is stored as `bytes`.
pub fn little_endian(bytes: &[u8]) -> u64 {
    let mut all = [0; 8];
    all[..bytes.len()].copy_from_slice(bytes);
    u64::from_le_bytes(all)
}
