//! Expressions of a given type. Each is one line, and can take a method call or an operator without parentheses.

use crate::Scalar::{self, Bool, F32, F64, U32, Usize};
use crate::types::{Type, convert};
use crate::writer::Writer;

/// For any type.
const CONTROL: &[&str] = &[
    "(if $b { $S } else { $s })",
    "(if $b { $S } else if $b { $s } else { $s })",
    "({ $B $S })",
    "(if let Some(e) = $O { $($e$S$) } else { $s })",
    "(match $O { Some(e) if $($e$!$b$) => e, Some(_) => $s, None => $s })",
    "(match ($b, $b) { (true, false) => $S, (_, true) => $s, _ => $s })",
    "($k: { $uif $b { break $' $S; } $B $S })",
    "({ let mut t = 0; $v: loop { t += 1; if t > $n { break $' $S; } $u$B } })",
    "(if $b { $X } else { $S })",
    "$O.unwrap_or($s)",
    "$O.map_or($s, |e| -> $T { $e$!$s })",
    "$O?",
    "$O?",
    "(|e: $T| $($e$!$S$))($!$s)",
    "[$S, $s, $s][$I as usize % 3]",
];

const OPTION: &[&str] = &[
    "$b.then_some($S)",
    "$b.then(|| $!$S)",
    "$O.map(|e| $e$!$S)",
    "$O.filter(|&e| $e$!$b)",
    "$O.and_then(|e| $e$!$O)",
    "$O.or($O)",
];

const SLICE_OPTION: &[&str] = &[
    "$!$L.get($x).copied()",
    "$!$L.first().copied()",
    "$!$L.last().copied()",
    "$!$L.iter().copied().find(|&e| $e$b)",
    "$!$L.iter().copied().reduce(|t, e| t + $e$s)",
];

const INTEGER_OPTION: &[&str] = &[
    "$S.checked_add($s)",
    "$S.checked_sub($s)",
    "$S.checked_mul($s)",
    "$S.checked_div($s)",
    "$S.checked_rem($s)",
    "$S.checked_neg()",
    "$S.checked_shl($w)",
    "$T::try_from($I).ok()",
    "$!$L.iter().copied().max()",
    "$!$L.iter().copied().min()",
];

const ARITHMETIC: &[&str] = &["($S + $s)", "($s + $S)", "($S - $s)", "($s - $S)", "($S * $s)", "($s * $S)"];

const INTEGER_OPERATORS: &[&str] = &[
    "($S / $d)",
    "($S % $d)",
    "($S & $s)",
    "($s | $S)",
    "($S ^ $s)",
    "($S << $I)",
    "($S >> $I)",
    "($S << $n)",
    "($S >> $n)",
    "(!$S)",
    "(match $S { $r => $S, e @ ($r) if $($e$!$b$) => e, $r => $s, _ => $s })",
];

const INTEGER_METHODS: &[&str] = &[
    "$S.wrapping_add($s)",
    "$S.wrapping_sub($s)",
    "$S.wrapping_mul($s)",
    "$S.wrapping_div($d)",
    "$S.wrapping_rem($d)",
    "$S.wrapping_neg()",
    "$S.wrapping_shl($w)",
    "$S.wrapping_shr($w)",
    "$S.saturating_add($s)",
    "$S.saturating_sub($s)",
    "$S.saturating_mul($s)",
    "$S.overflowing_add($s).0",
    "$S.div_euclid($d)",
    "$S.rem_euclid($d)",
    "$S.min($s)",
    "$S.max($s)",
    "$S.clamp($n, 100)",
    "$S.pow($n)",
    "$S.wrapping_pow($w % 70)",
    "$S.rotate_left($w)",
    "$S.rotate_right($w)",
    "$S.swap_bytes()",
    "$S.reverse_bits()",
    "$S.midpoint($s)",
    "($S.abs_diff($s) as $T)",
    "$T::from($b)",
    "$T::from_le_bytes($S.to_be_bytes())",
];

const SIGNED: &[&str] =
    &["(-$S)", "(-$S)", "$S.abs()", "$S.signum()", "$S.saturating_abs()", "($S.unsigned_abs() as $T)"];
const UNSIGNED: &[&str] = &["$S.div_ceil($d)", "($S >> 1).next_power_of_two()", "$S.isqrt()", "($S % $d)"];

const FLOAT_OPERATORS: &[&str] = &["($S / $s)", "($s / $S)", "($S % $s)", "(-$S)", "($S * $s + $s)"];

/// Adding zero hides the sign of a zero, which `min` and `max` leave open, and makes a signalling NaN quiet.
const FLOAT_METHODS: &[&str] = &[
    "$S.abs()",
    "$S.sqrt()",
    "$S.floor()",
    "$S.ceil()",
    "$S.trunc()",
    "$S.round()",
    "$S.round_ties_even()",
    "$S.fract()",
    "$S.recip()",
    "$S.signum()",
    "$S.mul_add($s, $s)",
    "$S.copysign($I as $T)",
    "$S.clamp(-1.5, $n.0)",
    "($S.min($s) + 0.0)",
    "($S.max($s) + 0.0)",
    "($T::from_bits($I as _) + 0.0)",
];

const ITERATORS: &[&str] = &[
    "$!$L.iter().fold($S, |t, &e| t + $e$s)",
    "$!$L.iter().rev().take($x).fold($S, |t, &e| t * $c - $e$s)",
    "$!$L.iter().enumerate().skip($x).fold($S, |t, (j, &e)| $e$j$s - t)",
    "$!$L.iter().zip($L.iter().rev()).fold($S, |t, (&e, &u)| t + u * $e$s)",
    "$!$L.iter().chain($L.iter()).step_by($n).fold($S, |t, &e| e - t)",
    "$!$L.chunks_exact(2).fold($S, |t, c| t * c[0] + c[1])",
    "$!$L.chunks($n).fold($S, |t, c| c[c.len() - 1] - t)",
    "$!$L.windows(2).fold($S, |t, c| t + c[1] - c[0])",
];

/// Not for halves, whose `sum` keeps an `f32`.
const SUMS: &[&str] = &[
    "$!$L.iter().sum::<$T>()",
    "$!$L.iter().copied().filter(|&e| $($e$b$)).map(|e| $e$S).sum::<$T>()",
    "$!$L.iter().copied().take_while(|&e| $e$b).product::<$T>()",
    "$!(0..$x).map(|j: usize| $j$S).sum::<$T>()",
];

const COMPARISONS: &[&str] = &["($S == $s)", "($S != $s)", "($S < $s)", "($S <= $s)", "($s > $S)", "($S >= $s)"];
const LOGIC: &[&str] = &["($b && $b)", "($b || $b)", "($b && $b)", "(!$b)", "($b ^ $b)", "($b & $b)", "($b | $b)"];

/// Each of these tables has one result type, whatever the subject.
const INTEGER_TESTS: &[&str] = &[
    "matches!($S, ($r))",
    "$S.overflowing_add($s).1",
    "$S.overflowing_sub($s).1",
    "$S.overflowing_mul($s).1",
    "$!($S..$s).contains(&$s)",
    "$!$S.cmp(&$s).is_lt()",
];
const FLOAT_TESTS: &[&str] = &["$S.is_nan()", "$S.is_finite()", "$S.is_infinite()", "$!$S.partial_cmp(&$s).is_none()"];
const SLICE_TESTS: &[&str] =
    &["$!$L.iter().any(|&e| $e$b)", "$!$L.iter().all(|&e| $e$b)", "$!$L.contains(&$s)", "$!$O.is_some()"];
const BIT_COUNTS: &[&str] = &[
    "$S.count_ones()",
    "$S.count_zeros()",
    "$S.leading_zeros()",
    "$S.trailing_zeros()",
    "$S.leading_ones()",
    "$S.trailing_ones()",
    "$S.max(1).ilog2()",
];
const SLICE_COUNTS: &[&str] =
    &["$!$L.len()", "$!$L.iter().filter(|&&e| $e$b).count()", "$!$L.iter().position(|&e| $e$b).unwrap_or($n)"];

impl Writer {
    /// If the type is `inferred` from the context, the expression need not show it.
    pub fn expression(&mut self, wanted: &Type, inferred: bool, depth: u32) -> String {
        if depth == 0 || (*wanted != Bool.into() && self.chance(15)) {
            return self.leaf(wanted, inferred);
        }
        let depth = depth - 1;
        match wanted {
            _ if self.chance(10) => self.fill_any(CONTROL, wanted, depth),
            // Without variables, it is the compiler that computes.
            _ if self.chance(6) => self.scoped(|writer| {
                writer.scope.places.clear();
                writer.expression(wanted, inferred, depth + 1)
            }),
            &Type::Scalar(scalar) => self.special(scalar, depth).unwrap_or_else(|| self.operation(scalar, depth)),
            Type::Option(inner) => {
                let templates = match **inner {
                    Type::Scalar(scalar) if scalar.is_integer() => self.pick(&[OPTION, SLICE_OPTION, INTEGER_OPTION]),
                    Type::Scalar(scalar) if scalar != Bool => self.pick(&[OPTION, SLICE_OPTION]),
                    _ => OPTION,
                };
                self.fill_any(templates, inner, depth)
            }
            _ => self.construct(wanted, inferred, depth),
        }
    }

    pub fn constant(&mut self, scalar: Scalar, inferred: bool) -> String {
        scalar.literal(scalar.random_bits(&mut self.random), inferred)
    }

    /// The simplest condition that is seldom constant.
    pub fn comparison(&mut self) -> String {
        let number = self.number_type();
        self.fill_any(COMPARISONS, &number.into(), 0)
    }

    /// An index into `len` elements, which is now and then out of bounds.
    pub fn index(&mut self, len: &str) -> String {
        let forms = ["$I as usize % @", "$I as usize % @", "($I as usize).min(@ - 1)"];
        let form = if self.chance(8) { "$I as usize % (@ + 1)" } else { self.pick(&forms) };
        self.fill(&form.replace('@', len), &Usize.into(), 0)
    }

    /// A call of a helper, a method or a closure, and the type of its result.
    pub fn call(&mut self, depth: u32) -> Option<(String, Scalar)> {
        let function = self.random.choice(&self.scope.functions)?.clone();
        self.scoped(|writer| {
            let mut call = function.call;
            if let Some(borrowed) = function.borrowed {
                let place = writer.find_place(|place| place.mutable && place.value_type == borrowed)?;
                writer.hide(&place);
                call = call.replacen('#', &place.text, 1);
            }
            // A method borrows its receiver while the arguments are evaluated.
            if call.starts_with('#') {
                writer.freeze();
            }
            for parameter in &function.parameters {
                let shown = call.starts_with('#') || call.contains("generic") || call.contains("Score");
                call = call.replacen('#', &writer.expression(parameter, !shown, depth), 1);
            }
            Some((call, function.result))
        })
    }

    fn leaf(&mut self, wanted: &Type, inferred: bool) -> String {
        if self.chance(78) {
            if let Some(place) = self.find_place(|place| place.value_type == *wanted).filter(|_| self.chance(85)) {
                return place.text;
            }
            if let Type::Scalar(to) = *wanted
                && let Some(place) = self.find_place(|place| matches!(place.value_type, Type::Scalar(_)))
                && let Type::Scalar(from) = place.value_type
            {
                return convert(&place.text, from, to);
            }
        }
        self.construct(wanted, inferred, 0)
    }

    fn construct(&mut self, wanted: &Type, inferred: bool, depth: u32) -> String {
        let kind = self.random.u8(..4);
        let mut list = |types: &[Type]| {
            types.iter().map(|part| self.expression(part, inferred, depth)).collect::<Vec<_>>().join(", ")
        };
        match wanted {
            &Type::Scalar(scalar) => self.constant(scalar, inferred),
            Type::Tuple(fields) => format!("({})", list(fields)),
            Type::Array(element, len) if kind == 0 => format!("[{}; {len}]", list(&[(**element).clone()])),
            Type::Array(element, len) => format!("[{}]", list(&vec![(**element).clone(); *len])),
            Type::Option(inner) if kind > 1 => self.fill("$b.then_some($S)", inner, 0),
            Type::Option(_) if kind == 1 && inferred => "None".into(),
            Type::Option(inner) => format!("Some({})", list(&[(**inner).clone()])),
            &Type::Pair(first, second) => match kind {
                0 => format!("(Pair {{ second: {}, first: {} }})", list(&[second.into()]), list(&[first.into()])),
                1 => format!("(Pair {{ first: {}, ..{} }})", list(&[first.into()]), self.leaf(wanted, true)),
                _ => format!("Pair::new({})", list(&[first.into(), second.into()])),
            },
            &Type::Choice(left, right) => match kind {
                0 => "Choice::Empty".into(),
                1 => format!("Choice::One({})", list(&[left.into()])),
                _ => format!("(Choice::Two {{ left: {}, right: {} }})", list(&[left.into()]), list(&[right.into()])),
            },
        }
    }

    /// An expression that has a type of its own, converted to the one that is wanted.
    fn special(&mut self, wanted: Scalar, depth: u32) -> Option<String> {
        let (number, integer) = (self.number_type(), self.integer_type());
        let (text, found) = match self.random.u8(..40) {
            0..=3 => (self.expression(&number.into(), false, depth), number),
            4..=10 => self.call(depth)?,
            11 => (self.fill_any(BIT_COUNTS, &integer.into(), depth), U32),
            12 => (self.fill_any(SLICE_COUNTS, &number.into(), depth), Usize),
            13..=15 => self.element()?,
            16 | 17 => self.side_effect(depth)?,
            18..=20 => (self.match_choice(wanted, depth)?, wanted),
            21 if self.chance(40) => (self.fill("$O.unwrap()", &number.into(), depth), number),
            // A literal that nothing constrains is an `i32` or an `f64`.
            22 if wanted != Bool && !wanted.is_half() => {
                (self.fill_any(&["((0x7fff_fff0 + $n * 9) as $T)", "((0.1 * $n.3) as $T)"], &wanted.into(), 0), wanted)
            }
            _ => return None,
        };
        Some(convert(&text, found, wanted))
    }

    fn operation(&mut self, scalar: Scalar, depth: u32) -> String {
        let tables: &[&[&str]] = match scalar {
            Bool => return self.condition(depth),
            _ if self.chance(4) => &[ITERATORS],
            _ if scalar.is_half() => &[ARITHMETIC, ARITHMETIC, FLOAT_OPERATORS],
            _ if self.chance(2) => &[SUMS],
            F32 | F64 => &[ARITHMETIC, FLOAT_OPERATORS, FLOAT_METHODS],
            _ if self.chance(10) => &[if scalar.is_signed() { SIGNED } else { UNSIGNED }],
            _ => &[ARITHMETIC, INTEGER_OPERATORS, INTEGER_METHODS],
        };
        let templates = self.pick(tables);
        self.fill_any(templates, &scalar.into(), depth)
    }

    fn condition(&mut self, depth: u32) -> String {
        let number = self.number_type();
        let templates = match self.random.u8(..20) {
            0..=3 => LOGIC,
            4 | 5 if number.is_integer() => INTEGER_TESTS,
            4 | 5 => FLOAT_TESTS,
            6 => SLICE_TESTS,
            7 => {
                let compared = self.any_type(1);
                return self.fill_any(&["$!($S == $s)", "$!($S != $s)"], &compared, 0);
            }
            // An overloaded comparison borrows its left operand while the right one is evaluated.
            _ if number.is_half() => {
                let template = self.pick(COMPARISONS);
                return self.fill(&format!("$!{template}"), &number.into(), depth);
            }
            _ => COMPARISONS,
        };
        self.fill_any(templates, &number.into(), depth)
    }

    /// An element of an array or a slice, at a run-time index.
    fn element(&mut self) -> Option<(String, Scalar)> {
        if let Some(array) = self.find_place(|place| matches!(place.value_type, Type::Array(..)))
            && let Type::Array(element, len) = array.value_type
            && let Type::Scalar(scalar) = *element
        {
            return Some((format!("{}[{}]", array.text, self.index(&len.to_string())), scalar));
        }
        let (name, scalar) = self.random.choice(&self.scope.slices)?.clone();
        Some((format!("{name}[{}]", self.index(&format!("{name}.len()"))), scalar))
    }

    /// An assignment within an expression, which shows the order of evaluation.
    fn side_effect(&mut self, depth: u32) -> Option<(String, Scalar)> {
        let integer = self.integer_type();
        let place = self.find_place(|place| place.mutable && place.value_type == integer.into())?;
        let templates = ["({ @ += $s; @ })", "(@ - { @ ^= $s; @ })", "(($b && { @ += 1; $b }) as $T)"];
        let template = self.pick(&templates).replace('@', &place.text);
        Some((self.fill(&template, &integer.into(), depth), integer))
    }

    fn match_choice(&mut self, wanted: Scalar, depth: u32) -> Option<String> {
        let choice = self.declared_types.iter().find(|declared| matches!(declared, Type::Choice(..)))?.clone();
        let Type::Choice(left, right) = choice else { return None };
        let scrutinee = self.expression(&choice, false, depth);
        let arms = [
            ("Choice::One(e) if $($!$b$) => $S", left),
            ("Choice::Two { right: e, .. } if $($!$b$) => $s", right),
            ("Choice::One(e) | Choice::Two { left: e, .. } => $s", left),
        ];
        let arms = arms.map(|(arm, bound)| {
            self.scoped(|writer| {
                writer.declare("e", bound, false);
                writer.fill(arm, &wanted.into(), depth)
            })
        });
        Some(format!(
            "(match {scrutinee} {{ {}, Choice::Empty => {} }})",
            arms.join(", "),
            self.leaf(&wanted.into(), true)
        ))
    }
}
