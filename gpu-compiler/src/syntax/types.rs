//! PTX's types and state spaces.

/// A type such as `.u32` or `.f16x2`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Type {
    /// How the bits are read.
    pub class: Class,
    /// The width of one lane.
    pub bits: u8,
    /// 2 for a packed type such as `.f16x2`, otherwise 1.
    pub lanes: u8,
}

/// The family of a [`Type`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    /// `.b8` to `.b128`.
    Bits,
    /// `.u8` to `.u64`.
    Unsigned,
    /// `.s8` to `.s64`.
    Signed,
    /// `.f16`, `.f32` and `.f64`.
    Float,
    /// `.bf16`.
    BrainFloat,
    /// `.pred`.
    Predicate,
    /// A handle: `.texref`, `.samplerref` or `.surfref`.
    Opaque,
}

/// A state space.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Space {
    /// `.reg`.
    Register,
    /// `.param`.
    Parameter,
    /// `.local`.
    Local,
    /// `.shared`.
    Shared,
    /// `.global`.
    Global,
    /// `.const`.
    Constant,
    /// `.tex`.
    Texture,
}

impl Type {
    /// A type of one lane.
    pub const fn new(class: Class, bits: u8) -> Self {
        Self { class, bits, lanes: 1 }
    }

    /// The type called `name`, without its dot.
    pub fn from_name(name: &str) -> Option<Self> {
        let (lane, lanes) = match name {
            "pred" => return Some(Self::new(Class::Predicate, 1)),
            "texref" | "samplerref" | "surfref" => return Some(Self::new(Class::Opaque, 64)),
            "f16x2" | "bf16x2" | "u16x2" | "s16x2" => (&name[..name.len() - 2], 2),
            _ => (name, 1),
        };
        let class = match lane {
            "b8" | "b16" | "b32" | "b64" | "b128" => Class::Bits,
            "u8" | "u16" | "u32" | "u64" => Class::Unsigned,
            "s8" | "s16" | "s32" | "s64" => Class::Signed,
            "f16" | "f32" | "f64" => Class::Float,
            "bf16" => Class::BrainFloat,
            _ => return None,
        };
        Some(Self { class, bits: lane.trim_start_matches(char::is_alphabetic).parse().ok()?, lanes })
    }

    /// The size in bytes.
    pub fn size(self) -> u64 {
        u64::from(self.bits.div_ceil(8) * self.lanes)
    }

    /// Whether the lanes are floating-point numbers.
    pub fn is_float(self) -> bool {
        matches!(self.class, Class::Float | Class::BrainFloat)
    }
}

impl Space {
    /// The state space called `name`, without its dot.
    pub fn from_name(name: &str) -> Option<Self> {
        Some(match name {
            "reg" => Self::Register,
            "param" => Self::Parameter,
            "local" => Self::Local,
            "shared" => Self::Shared,
            "global" => Self::Global,
            "const" => Self::Constant,
            "tex" => Self::Texture,
            _ => return None,
        })
    }
}
