//! Operators as instructions.

use super::{Printer, bits, computed, stored};
use crate::ir::Operator::*;
use crate::ir::{Approximation, Definition, Type, Value};

impl Printer<'_> {
    pub(super) fn compute(&mut self, value: Value) {
        let Definition { ty, operator, operands } = self.kernel.values[value.0];
        let from = self.kernel.ty(operands[0]);
        let (number, raw) = (computed(from), bits(from));
        let fast = self.kernel.interface.fast_math;
        // Without a rounding mode, ptxas may fuse a product with a sum.
        let rounded = if from.is_float() && !fast { ".rn." } else { "." };
        let float_to_float = if matches!(ty, Type::F32) { "f32.f32" } else { "f64.f64" };
        let (opcode, modifier, suffix) = match operator {
            Constant(_) | Parameter(..) | Special(_) | Address(_) | Opaque => {
                unreachable!("{operator:?} is no instruction")
            }
            Cast | HalfToSingle | SingleToHalf | SingleToBrain | RotateLeft | Select | CopySign => {
                return self.compute_specially(value);
            }
            Divide | Remainder if ty.size() == 8 && ty.is_integer() => return self.divide_64(value),
            Equal if from == Type::Bool => return self.compute_specially(value),
            Not => ("not", ".", raw),
            Negate => ("neg", ".", number),
            Abs => ("abs", ".", number),
            Sqrt if ty == Type::F32 && !fast => return self.square_root(value),
            Sqrt => ("sqrt", if fast && ty == Type::F32 { ".approx." } else { ".rn." }, number),
            Floor => ("cvt", ".rmi.", float_to_float),
            Ceil => ("cvt", ".rpi.", float_to_float),
            Trunc => ("cvt", ".rzi.", float_to_float),
            RoundEven => ("cvt", ".rni.", float_to_float),
            CountOnes => ("popc", ".", raw),
            LeadingZeros => ("clz", ".", raw),
            ReverseBits => ("brev", ".", raw),
            Bitcast | Uniform(_) => ("mov", ".", number),
            Approximate(function) => {
                let opcode = match function {
                    Approximation::Exp2 => "ex2",
                    Approximation::Log2 => "lg2",
                    Approximation::Sin => "sin",
                    Approximation::Cos => "cos",
                    Approximation::Reciprocal => "rcp",
                    Approximation::ReciprocalSqrt => "rsqrt",
                };
                (opcode, ".approx.ftz.", number)
            }
            Add | Offset => ("add", rounded, number),
            Subtract => ("sub", rounded, number),
            Multiply => ("mul", if ty.is_float() { rounded } else { ".lo." }, number),
            MultiplyHigh => ("mul", ".hi.", number),
            MultiplyWide => ("mul", ".wide.", number),
            Divide if fast && ty == Type::F32 => ("div", ".full.", number),
            Divide if ty.is_float() && self.is_one(operands[0]) => return self.compute_specially(value),
            Divide => ("div", if ty.is_float() { ".rn." } else { "." }, number),
            Remainder => ("rem", ".", number),
            And => ("and", ".", raw),
            Or if let Some((kind, low, high)) = self
                .packed_halves(operands[0], operands[1])
                .or_else(|| self.packed_halves(operands[1], operands[0])) =>
            {
                let [to, low, high] = [value, low, high].map(|value| &self.values[value.0]);
                return emit!(self, "\tcvt.rn.{kind}x2.f32 {to}, {high}, {low};");
            }
            Or => ("or", ".", raw),
            Xor => ("xor", ".", raw),
            ShiftLeft => ("shl", ".", raw),
            ShiftRight => ("shr", ".", number),
            Minimum => ("min", ".", number),
            Maximum => ("max", ".", number),
            Less => ("setp", ".lt.", number),
            LessOrEqual => ("setp", ".le.", number),
            Equal => ("setp", ".eq.", number),
            MultiplyAdd => ("fma", ".rn.", number),
        };
        // This runs for most instructions, unoptimized, and `format!` would take longer.
        for part in &["\t", opcode, modifier, suffix, " ", &self.values[value.0]] {
            self.text.push_str(part);
        }
        for operand in operands.split_at(operator.arity()).0 {
            self.text.push_str(", ");
            self.text.push_str(&self.values[operand.0]);
        }
        self.text.push_str(";\n");
        if ty.size() < 4
            && ty.is_integer()
            && matches!(operator, Not | Negate | Add | Subtract | Multiply | Divide | ShiftLeft)
        {
            emit!(self, "\tcvt.{0}.{1} {2}, {2};", computed(ty), stored(ty), self.values[value.0]);
        }
    }

    /// The kind and the sources of two floats that are rounded to 16 bits each, if these are their places in a word.
    fn packed_halves(&self, low: Value, high: Value) -> Option<(&'static str, Value, Value)> {
        let Definition { ty: Type::U32, operator: ShiftLeft, operands: [high, shift, _] } = self.kernel.values[high.0]
        else {
            return None;
        };
        let rounded = |widened: Value| {
            let Definition { operator: Cast, operands: [half, ..], .. } = self.kernel.values[widened.0] else {
                return None;
            };
            let Definition { operator, operands: [single, ..], .. } = self.kernel.values[half.0];
            matches!(operator, SingleToHalf | SingleToBrain).then_some((operator, single))
        };
        let ((kind, low), (other_kind, high)) = rounded(low).zip(rounded(high))?;
        let fits = self.target.sm >= 80 && kind == other_kind && self.kernel.constant(shift) == Some(16);
        fits.then_some((if kind == SingleToHalf { "f16" } else { "bf16" }, low, high))
    }

    fn is_one(&self, value: Value) -> bool {
        let one = if self.kernel.ty(value) == Type::F32 { 1f32.to_bits().into() } else { 1f64.to_bits() };
        self.kernel.constant(value) == Some(one)
    }

    fn compute_specially(&mut self, value: Value) {
        let Definition { ty, operator, operands } = self.kernel.values[value.0];
        let [to, a, b] = [value, operands[0], operands[1]].map(|value| self.values[value.0].clone());
        match operator {
            Cast => self.cast(&to, ty, &a, self.kernel.ty(operands[0])),
            HalfToSingle => emit!(self, "\t{{ .reg .b16 %half; cvt.u16.u32 %half, {a}; cvt.f32.f16 {to}, %half; }}"),
            SingleToHalf => emit!(self, "\t{{ .reg .b16 %half; cvt.rn.f16.f32 %half, {a}; cvt.u32.u16 {to}, %half; }}"),
            SingleToBrain => {
                emit!(self, "\t{{ .reg .b16 %half; cvt.rn.bf16.f32 %half, {a}; cvt.u32.u16 {to}, %half; }}")
            }
            RotateLeft if ty == Type::U32 => emit!(self, "\tshf.l.wrap.b32 {to}, {a}, {a}, {b};"),
            RotateLeft => {
                let (back, wrapped) = (self.register(Type::U32), self.register(ty));
                emit!(self, "\tsub.u32 {back}, 64, {b};\n\tshr.u64 {wrapped}, {a}, {back};");
                emit!(self, "\tshl.b64 {to}, {a}, {b};\n\tor.b64 {to}, {to}, {wrapped};");
            }
            Select => {
                let space = self.origins.of(value).space;
                let (then, otherwise) = (self.in_space(operands[1], space), self.in_space(operands[2], space));
                emit!(self, "\tselp.{} {to}, {then}, {otherwise}, {a};", computed(ty));
            }
            CopySign => emit!(self, "\tcopysign.{} {to}, {b}, {a};", computed(ty)),
            Divide => emit!(self, "\trcp.rn.{} {to}, {b};", computed(ty)),
            _ => emit!(self, "\txor.pred {to}, {a}, {b};\n\tnot.pred {to}, {to};"),
        }
    }

    fn cast(&mut self, to: &str, ty: Type, operand: &str, from: Type) {
        let (wide, source) = (computed(ty), computed(from));
        if from == Type::Bool {
            emit!(self, "\tselp.{wide} {to}, 1, 0, {operand};");
        } else if ty.is_float() {
            let rounding = if from == Type::F32 { "" } else { ".rn" };
            emit!(self, "\tcvt{rounding}.{wide}.{source} {to}, {operand};");
        } else if from.is_float() {
            emit!(self, "\tcvt.rzi.{wide}.{source} {to}, {operand};");
            if ty.size() < 4 {
                emit!(self, "\tmin.{wide} {to}, {to}, {};\n\tmax.{wide} {to}, {to}, {};", ty.maximum(), ty.minimum());
            }
            // Only from `f32` to 32 bits does NaN give 0, as it does in Rust.
            if from == Type::F64 || ty.size() == 8 {
                let is_nan = self.register(Type::Bool);
                emit!(
                    self,
                    "\tsetp.nan.{source} {is_nan}, {operand}, {operand};\n\tselp.{wide} {to}, 0, {to}, {is_nan};"
                );
            }
        } else {
            // Both sides have one signedness: ptxas 13 takes `cvt.s64.u32` and a shift for a sign extension.
            let opcode = match (ty.size() == 8, from.size() == 8) {
                (true, false) if from.is_signed() => "cvt.s64.s32",
                (true, false) => "cvt.u64.u32",
                (false, true) => "cvt.u32.u64",
                (true, true) => "mov.b64",
                (false, false) => "mov.b32",
            };
            emit!(self, "\t{opcode} {to}, {operand};");
            if ty.size() < 4 {
                emit!(self, "\tcvt.{wide}.{} {to}, {to};", stored(ty));
            }
        }
    }

    /// The steps that ptxas makes of `sqrt.rn.f32`, without its call for tiny numbers, past which it moves no load.
    fn square_root(&mut self, value: Value) {
        let [to, a] = [value, self.kernel.values[value.0].operands[0]].map(|value| self.values[value.0].clone());
        let [x, seed, root, error] = [Type::F32; 4].map(|ty| self.register(ty));
        let [is_tiny, is_own_root] = [Type::Bool; 2].map(|ty| self.register(ty));
        let [tiny, up, down, half, infinity] = [2f32.powi(-100), 2f32.powi(64), 2f32.powi(-32), 0.5, f32::INFINITY]
            .map(|it| format!("0f{:08X}", it.to_bits()));
        emit!(
            self,
            "\tmov.f32 {x}, {a};\n\tsetp.lt.f32 {is_tiny}, {x}, {tiny};\n\t@{is_tiny} mul.rn.f32 {x}, {x}, {up};"
        );
        emit!(self, "\trsqrt.approx.ftz.f32 {seed}, {x};\n\tmul.rn.f32 {root}, {x}, {seed};");
        emit!(self, "\tmul.rn.f32 {seed}, {seed}, {half};\n\tneg.f32 {error}, {root};");
        emit!(self, "\tfma.rn.f32 {error}, {error}, {root}, {x};\n\tfma.rn.f32 {root}, {error}, {seed}, {root};");
        emit!(self, "\t@{is_tiny} mul.rn.f32 {root}, {root}, {down};\n\tsetp.eq.f32 {is_own_root}, {x}, {infinity};");
        emit!(self, "\tsetp.eq.or.f32 {is_own_root}, {x}, 0f00000000, {is_own_root};");
        emit!(self, "\tselp.f32 {to}, {x}, {root}, {is_own_root};");
    }

    /// A 64-bit division is a long subroutine, and most have operands that 32 bits hold.
    fn divide_64(&mut self, value: Value) {
        let Definition { ty, operator, operands } = self.kernel.values[value.0];
        let [to, a, b] = [value, operands[0], operands[1]].map(|value| self.values[value.0].clone());
        let [both, is_wide, left, right] = [Type::U64, Type::Bool, Type::U32, Type::U32].map(|ty| self.register(ty));
        let (opcode, branch) = (if operator == Divide { "div" } else { "rem" }, self.branch_number());
        emit!(self, "\tor.b64 {both}, {a}, {b};\n\tshr.u64 {both}, {both}, 32;\n\tsetp.ne.u64 {is_wide}, {both}, 0;");
        emit!(self, "\t@{is_wide} bra $else{branch};\n\tcvt.u32.u64 {left}, {a};\n\tcvt.u32.u64 {right}, {b};");
        emit!(self, "\t{opcode}.u32 {left}, {left}, {right};\n\tcvt.u64.u32 {to}, {left};\n\tbra $join{branch};");
        emit!(self, "$else{branch}:\n\t{opcode}.{} {to}, {a}, {b};\n$join{branch}:", computed(ty));
    }
}
