//! Literals and constant expressions, evaluated as they are parsed.

use super::lexer::{Kind, Token};
use super::parser::{Parser, Result};
use super::{Error, OperandKind};

#[derive(Clone, Copy)]
enum Value {
    Signed(i64),
    Unsigned(u64),
    Single(u32),
    Double(f64),
}

/// The binary operators, from the loosest to the tightest.
const PRECEDENCE: [&[&str]; 10] = [
    &["||"],
    &["&&"],
    &["|"],
    &["^"],
    &["&"],
    &["==", "!="],
    &["<", ">", "<=", ">="],
    &["<<", ">>"],
    &["+", "-"],
    &["*", "/", "%"],
];

impl<'a> Parser<'a> {
    pub(super) fn constant(&mut self) -> Result<OperandKind<'a>> {
        Ok(match self.conditional()? {
            Value::Signed(value) => OperandKind::Integer(value),
            Value::Unsigned(value) => OperandKind::Integer(value as i64),
            Value::Single(bits) => OperandKind::Single(bits),
            Value::Double(value) => OperandKind::Double(value),
        })
    }

    pub(super) fn integer(&mut self) -> Result<i64> {
        let first = self.peek().span;
        match self.constant()? {
            OperandKind::Integer(value) => Ok(value),
            _ => Err(Error::new(self.span_from(first), "expected an integer")),
        }
    }

    /// An integer with no operator after it.
    pub(super) fn count(&mut self) -> Result<u64> {
        let first = self.peek().span;
        match self.unary()? {
            Value::Signed(value @ 0..) => Ok(value as u64),
            Value::Unsigned(value) => Ok(value),
            _ => Err(Error::new(self.span_from(first), "expected an integer that is not negative")),
        }
    }

    fn conditional(&mut self) -> Result<Value> {
        let condition = self.binary(0)?;
        if !self.eat("?") {
            return Ok(condition);
        }
        let chosen = self.nested(Self::conditional)?;
        self.expect(":")?;
        let otherwise = self.nested(Self::conditional)?;
        Ok(if condition.as_double() != 0.0 { chosen } else { otherwise })
    }

    fn binary(&mut self, loosest: usize) -> Result<Value> {
        let mut left = self.unary()?;
        loop {
            let operator = self.peek();
            if matches!(operator.text, "," | ";" | "]") {
                return Ok(left);
            }
            match PRECEDENCE.iter().position(|level| level.contains(&operator.text)) {
                Some(level) if level >= loosest => {
                    self.advance();
                    let right = self.binary(level + 1)?;
                    left = apply(operator.text, left, right).map_err(|cause| Error::new(operator.span, cause))?;
                }
                _ => return Ok(left),
            }
        }
    }

    fn unary(&mut self) -> Result<Value> {
        let token = self.peek();
        if !matches!(token.text, "+" | "-" | "!" | "~" | "(") {
            let value = literal(token).ok_or_else(|| self.expected("a number"))?;
            self.advance();
            return Ok(value);
        }
        self.advance();
        let mut operator = token.text;
        if operator == "(" {
            if !matches!(self.peek().text, ".s64" | ".u64") {
                let inner = self.nested(Self::conditional)?;
                return self.expect(")").map(|()| inner);
            }
            operator = self.advance().text;
            self.expect(")")?;
        }
        let value = self.nested(Self::unary)?;
        Ok(match (operator, value, value.as_bits()) {
            ("+", ..) => value,
            ("-", Value::Signed(value), _) => Value::Signed(value.wrapping_neg()),
            ("-", Value::Unsigned(value), _) => Value::Unsigned(value.wrapping_neg()),
            ("-", Value::Single(bits), _) => Value::Single(bits ^ 1 << 31),
            ("-", Value::Double(value), _) => Value::Double(-value),
            ("!", _, Some(bits)) => Value::Signed(i64::from(bits == 0)),
            ("~", _, Some(bits)) => Value::Unsigned(!bits),
            (".s64", _, Some(bits)) => Value::Signed(bits as i64),
            (".u64", _, Some(bits)) => Value::Unsigned(bits),
            _ => return Err(Error::new(token.span, NEEDS_INTEGERS)),
        })
    }
}

const NEEDS_INTEGERS: &str = "this operator takes integers";

impl Value {
    fn as_bits(self) -> Option<u64> {
        match self {
            Self::Signed(value) => Some(value as u64),
            Self::Unsigned(value) => Some(value),
            Self::Single(_) | Self::Double(_) => None,
        }
    }

    fn as_double(self) -> f64 {
        match self {
            Self::Signed(value) => value as f64,
            Self::Unsigned(value) => value as f64,
            Self::Single(bits) => f32::from_bits(bits).into(),
            Self::Double(value) => value,
        }
    }
}

fn literal(token: Token) -> Option<Value> {
    let text = token.text;
    let (digits, radix) = match (token.kind, text.as_bytes()) {
        (Kind::Identifier, b"WARP_SZ") => return Some(Value::Signed(32)),
        (Kind::Directive, [_, b'0'..=b'9', ..]) => return text.parse().ok().map(Value::Double),
        (Kind::Number, [b'0', b'f' | b'F', rest @ ..]) if rest.len() == 8 => {
            return u32::from_str_radix(&text[2..], 16).ok().map(Value::Single);
        }
        (Kind::Number, [b'0', b'd' | b'D', rest @ ..]) if rest.len() == 16 => {
            return u64::from_str_radix(&text[2..], 16).ok().map(f64::from_bits).map(Value::Double);
        }
        (Kind::Number, [b'0', b'x' | b'X', ..]) => (&text[2..], 16),
        (Kind::Number, [b'0', b'b' | b'B', ..]) => (&text[2..], 2),
        (Kind::Number, _) if text.contains(['.', 'e', 'E']) => return text.parse().ok().map(Value::Double),
        (Kind::Number, [b'0', ..]) => (text, 8),
        (Kind::Number, _) => (text, 10),
        _ => return None,
    };
    let value = u64::from_str_radix(digits.strip_suffix('U').unwrap_or(digits), radix).ok()?;
    Some(if text.ends_with('U') || value >> 63 == 1 { Value::Unsigned(value) } else { Value::Signed(value as i64) })
}

fn apply(operator: &str, left: Value, right: Value) -> std::result::Result<Value, &'static str> {
    let truth = |holds: bool| Ok(Value::Signed(holds.into()));
    let compare = |order: Option<std::cmp::Ordering>| match operator {
        "==" => truth(order.is_some_and(|order| order.is_eq())),
        "!=" => truth(order.is_none_or(|order| order.is_ne())),
        "<" => truth(order.is_some_and(|order| order.is_lt())),
        ">" => truth(order.is_some_and(|order| order.is_gt())),
        "<=" => truth(order.is_some_and(|order| order.is_le())),
        ">=" => truth(order.is_some_and(|order| order.is_ge())),
        _ => Err(NEEDS_INTEGERS),
    };
    let (Some(a), Some(b)) = (left.as_bits(), right.as_bits()) else {
        let (a, b) = (left.as_double(), right.as_double());
        return Ok(Value::Double(match operator {
            "+" => a + b,
            "-" => a - b,
            "*" => a * b,
            "/" => a / b,
            _ => return compare(a.partial_cmp(&b)),
        }));
    };
    let is_shift = matches!(operator, "<<" | ">>");
    let signed = matches!(left, Value::Signed(_)) && (is_shift || matches!(right, Value::Signed(_)));
    let bits = match operator {
        "/" | "%" if b == 0 => return Err("this divides by zero"),
        "+" => a.wrapping_add(b),
        "-" => a.wrapping_sub(b),
        "*" => a.wrapping_mul(b),
        "/" if signed => (a as i64).wrapping_div(b as i64) as u64,
        "/" => a / b,
        "%" => a % b,
        "<<" => a.wrapping_shl(b as u32),
        ">>" if signed => (a as i64).wrapping_shr(b as u32) as u64,
        ">>" => a.wrapping_shr(b as u32),
        "&" => a & b,
        "|" => a | b,
        "^" => a ^ b,
        "&&" => return truth(a != 0 && b != 0),
        "||" => return truth(a != 0 || b != 0),
        _ => return compare(Some(if signed { (a as i64).cmp(&(b as i64)) } else { a.cmp(&b) })),
    };
    Ok(if signed { Value::Signed(bits as i64) } else { Value::Unsigned(bits) })
}
