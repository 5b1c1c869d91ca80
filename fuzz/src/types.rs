//! The types of generated values.

use std::fmt;

use crate::Scalar;

#[derive(Clone, Debug, PartialEq)]
pub enum Type {
    Scalar(Scalar),
    Tuple(Vec<Type>),
    Array(Box<Type>, usize),
    Option(Box<Type>),
    /// `struct Pair { first, second }`, with the types of its fields.
    Pair(Scalar, Scalar),
    /// `enum Choice { Empty, One(_), Two { left, right } }`, with the types of `One` and `left`, and of `right`.
    Choice(Scalar, Scalar),
}

impl Type {
    /// The parts that can be named without a pattern: what follows the value's name, and the type.
    pub fn parts(&self) -> Vec<(String, Type)> {
        match self {
            Self::Tuple(fields) => {
                fields.iter().enumerate().map(|(i, field)| (format!(".{i}"), field.clone())).collect()
            }
            Self::Array(element, len) => (0..*len).map(|i| (format!("[{i}]"), (**element).clone())).collect(),
            &Self::Pair(first, second) => vec![(".first".into(), first.into()), (".second".into(), second.into())],
            _ => Vec::new(),
        }
    }

    /// A `u64` that changes with any part of `value`, a place of this type. All NaNs give the same.
    pub fn digest(&self, value: &str) -> String {
        let scalar = |scalar: Scalar, name| Self::from(scalar).digest(name);
        match self {
            &Self::Scalar(scalar) if scalar.is_integer() || scalar == Scalar::Bool => format!("({value} as u64)"),
            Self::Scalar(_) => format!("(if {value}.is_nan() {{ 1 }} else {{ {value}.to_bits() as u64 }})"),
            Self::Option(inner) => format!("(match {value} {{ Some(d) => {}, None => 77 }})", inner.digest("d")),
            &Self::Choice(left, right) => format!(
                "(match {value} {{ Choice::Empty => 5, Choice::One(d) => !{0}, \
                 Choice::Two {{ left: d, right }} => {0} * 3 + {1} }})",
                scalar(left, "d"),
                scalar(right, "right"),
            ),
            _ => mix(self.parts().iter().map(|(path, part)| part.digest(&format!("{value}{path}")))),
        }
    }
}

/// One digest from several. Odd factors lose no bit.
pub fn mix(digests: impl Iterator<Item = String>) -> String {
    digests.reduce(|all, next| format!("({all} * 31 + {next})")).unwrap_or_else(|| "0".into())
}

/// `value` as another scalar type.
pub fn convert(value: &str, from: Scalar, to: Scalar) -> String {
    match (from, to) {
        _ if from == to => value.into(),
        // `half` has no single rounding from `f64` that holds on every CPU, so halves are made from `f32` alone.
        _ if to.is_half() => format!("{to}::from_f32({})", convert(value, from, Scalar::F32)),
        (_, Scalar::F64) if from.is_half() => format!("{value}.to_f64()"),
        _ if from.is_half() => convert(&format!("{value}.to_f32()"), Scalar::F32, to),
        (Scalar::F32 | Scalar::F64, Scalar::Bool) => format!("({value} > 1.0)"),
        (_, Scalar::Bool) => format!("({value} & 1 == 0)"),
        (Scalar::Bool, Scalar::F32 | Scalar::F64) => format!("({value} as u8 as {to})"),
        _ => format!("({value} as {to})"),
    }
}

impl From<Scalar> for Type {
    fn from(scalar: Scalar) -> Self {
        Self::Scalar(scalar)
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Scalar(scalar) => scalar.fmt(f),
            Self::Tuple(fields) => write!(f, "({})", fields.iter().map(Self::to_string).collect::<Vec<_>>().join(", ")),
            Self::Array(element, len) => write!(f, "[{element}; {len}]"),
            Self::Option(inner) => write!(f, "Option<{inner}>"),
            Self::Pair(..) => f.write_str("Pair"),
            Self::Choice(..) => f.write_str("Choice"),
        }
    }
}
