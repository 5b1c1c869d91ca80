//! Floating-point arithmetic.

use super::form::{Decoded, Form, Refusal};
use super::function::Decoder;
use crate::float::{Rounding, add, divide, multiply, multiply_add, narrow, square_root, widen};
use crate::program::{Mode, Operation};

/// `.sat`.
pub const TO_UNIT_RANGE: Operation =
    |mode, a, _, _| narrow(mode, Some(widen(mode, a)).filter(|&a| a > 0.0).map_or(0.0, |a| a.min(1.0)));

/// `.relu`.
pub const AT_LEAST_ZERO: Operation =
    |mode, a, _, _| narrow(mode, if widen(mode, a) <= 0.0 { 0.0 } else { widen(mode, a) });

/// Set in [`Mode::detail`] for `.NaN`.
const PROPAGATES_NAN: u8 = 1;

/// The classes of `testp`, each with a bit for NaN, infinity, zero, subnormal and normal numbers.
const CLASSES: [(&str, u8); 6] = [
    ("finite", 0b11100),
    ("infinite", 0b00010),
    ("number", 0b11110),
    ("notanumber", 0b00001),
    ("normal", 0b10100),
    ("subnormal", 0b01000),
];

impl<'a> Decoder<'a, '_> {
    pub fn float(&mut self, form: &mut Form<'a>) -> Decoded<()> {
        let flushes = form.take("ftz");
        let rounding = take_rounding(form, ["rn", "rz", "rm", "rp"]).unwrap_or(Rounding::NearestEven);
        let mut mode = Mode { rounding, flushes_operands: flushes, flushes_result: flushes, ..Mode::new(form.ty()?) };
        let (arity, operation) =
            operation(form, &mut mode).filter(|_| form.types.len() == 1).ok_or(Refusal::Lacking)?;
        match form.take_any(&["sat", "relu"]) {
            "sat" => self.apply(form, mode, arity, &[operation, TO_UNIT_RANGE]),
            "relu" => self.apply(form, mode, arity, &[operation, AT_LEAST_ZERO]),
            _ => self.apply(form, mode, arity, &[operation]),
        }
    }
}

/// Uses up one of the names for rounding to nearest, toward zero, down and up.
pub fn take_rounding(form: &mut Form, names: [&str; 4]) -> Option<Rounding> {
    let name = form.take_any(&names);
    let index = names.iter().position(|&other| other == name)?;
    Some([Rounding::NearestEven, Rounding::Zero, Rounding::Down, Rounding::Up][index])
}

/// The operation of an opcode that atomics have too.
pub fn combination(opcode: &str) -> Option<Operation> {
    Some(match opcode {
        "add" => |mode, a, b, _| add(mode, widen(mode, a), widen(mode, b)),
        "min" => |mode, a, b, _| extreme(mode, a, b, std::cmp::Ordering::Less),
        "max" => |mode, a, b, _| extreme(mode, a, b, std::cmp::Ordering::Greater),
        _ => return None,
    })
}

/// The number of operands, and the operation. An approximation gives the rounded `f64` result, which is in its bounds.
fn operation(form: &mut Form, mode: &mut Mode) -> Option<(usize, Operation)> {
    let precision = form.take_any(&["approx", "full"]);
    if matches!(form.opcode, "min" | "max") && form.take("NaN") {
        mode.detail = PROPAGATES_NAN;
    }
    // These look only at the high word of their operand, and give only a high word.
    let is_coarse = precision == "approx" && mode.flushes_result && mode.result.bits == 64;
    Some(match (form.opcode, precision) {
        ("sub", "") => (2, |mode, a, b, _| add(mode, widen(mode, a), -widen(mode, b))),
        ("mul", "") => (2, |mode, a, b, _| multiply(mode, widen(mode, a), widen(mode, b))),
        ("fma" | "mad", "") => (3, |mode, a, b, c| multiply_add(mode, widen(mode, a), widen(mode, b), widen(mode, c))),
        ("div", "approx") => (2, |mode, a, b, _| {
            let (a, b) = (widen(mode, a), widen(mode, b));
            if b.abs() > 2f64.powi(126) { narrow(mode, a * 0f64.copysign(b)) } else { divide(mode, a, b) }
        }),
        ("div", _) => (2, |mode, a, b, _| divide(mode, widen(mode, a), widen(mode, b))),
        ("rcp", _) if is_coarse => (1, |mode, a, _, _| narrow(mode, widen(mode, a >> 32 << 32).recip()) >> 32 << 32),
        ("rsqrt", _) if is_coarse => {
            (1, |mode, a, _, _| narrow(mode, widen(mode, a >> 32 << 32).sqrt().recip()) >> 32 << 32)
        }
        ("rcp", _) => (1, |mode, a, _, _| divide(mode, 1.0, widen(mode, a))),
        ("sqrt", _) => (1, |mode, a, _, _| square_root(mode, widen(mode, a))),
        ("rsqrt", "approx") => (1, |mode, a, _, _| narrow(mode, widen(mode, a).sqrt().recip())),
        ("ex2", "approx") => (1, |mode, a, _, _| narrow(mode, widen(mode, a).exp2())),
        ("lg2", "approx") => (1, |mode, a, _, _| narrow(mode, widen(mode, a).log2())),
        ("sin", "approx") => (1, |mode, a, _, _| narrow(mode, widen(mode, a).sin())),
        ("cos", "approx") => (1, |mode, a, _, _| narrow(mode, widen(mode, a).cos())),
        ("tanh", "approx") => (1, |mode, a, _, _| narrow(mode, widen(mode, a).tanh())),
        ("abs", "") => (1, |mode, a, _, _| narrow(mode, widen(mode, a).abs())),
        ("neg", "") => (1, |mode, a, _, _| narrow(mode, -widen(mode, a))),
        ("copysign", "") => (2, |mode, a, b, _| {
            let sign = 1 << (mode.operand.bits - 1);
            a & sign | b & !sign
        }),
        ("testp", "") => {
            mode.detail = CLASSES.iter().find(|(name, _)| form.take(name))?.1;
            (1, |mode, a, _, _| {
                let class = if mode.operand.bits == 32 {
                    f32::from_bits(a as u32).classify()
                } else {
                    f64::from_bits(a).classify()
                };
                (mode.detail >> class as u8).into()
            })
        }
        (opcode, "") => (2, combination(opcode)?),
        _ => return None,
    })
}

/// A number beats a NaN, and -0 is less than +0.
fn extreme(mode: &Mode, a: u64, b: u64, wanted: std::cmp::Ordering) -> u64 {
    let (a, b) = (widen(mode, a), widen(mode, b));
    let takes_first = match (a.is_nan(), b.is_nan()) {
        (false, false) => a.total_cmp(&b) == wanted,
        (is_nan, _) => is_nan == (mode.detail == PROPAGATES_NAN),
    };
    narrow(mode, if takes_first { a } else { b })
}
