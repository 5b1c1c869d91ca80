//! The names that mean something in a kernel without a definition in sight.
//!
//! A macro cannot see the `use` lines around it, so it takes these for what nearly every program means by them.

use super::Position;

/// The path in the library that a path starting with `name` continues from.
pub(super) fn well_known(name: &str, position: Position, is_last: bool) -> Option<&'static [&'static str]> {
    macro_rules! table {
        ($($($name:literal)|+ => $module:literal),* $(,)?) => {
            match name { $($($name => return Some(&[$module, $name]),)+)* _ => {} }
        };
    }
    if is_last {
        table! {
            "grid" | "blocks" | "warps" | "threads" | "lanes" => "work",
            "shared" | "dynamic_shared" => "memory",
            "inline_ptx" => "target",
            "size_of" | "align_of" | "drop" => "core::mem",
        }
    } else {
        table! {
            "thread" | "warp" | "block" | "cluster" | "grid" | "target" | "math" | "hardware" | "wide" | "atomic" => "",
            "masked" | "tensor" => "",
            "array" | "cmp" | "convert" | "hint" | "iter" | "marker" | "mem" | "ops" | "slice" => "core",
        }
    }
    table! {
        "Option" => "core::option",
        "Result" => "core::result",
        "Ordering" | "PartialEq" | "PartialOrd" | "Ord" => "core::cmp",
        "Clone" => "core::clone",
        "Iterator" | "IntoIterator" | "DoubleEndedIterator" | "ExactSizeIterator" => "core::iter",
        "Range" | "RangeInclusive" => "core::range",
        "PhantomData" => "core::marker",
        "f16" | "bf16" => "core::half",
        "Atomic" => "atomic",
        "Target" => "target",
        "Default" => "core::default",
        "From" | "Into" | "TryFrom" | "TryInto" => "core::convert",
    }
    if position == Position::Trait {
        table! {
            "Add" | "Sub" | "Mul" | "Div" | "Rem" | "Neg" | "Not" | "BitAnd" | "BitOr" | "BitXor" | "Shl" | "Shr" | "Index"
            | "IndexMut" | "AddAssign" | "SubAssign" | "MulAssign" | "DivAssign" | "RemAssign" | "BitAndAssign"
            | "BitOrAssign" | "BitXorAssign" | "ShlAssign" | "ShrAssign" => "core::ops",
            "Sum" | "Product" => "core::iter",
            "Word" | "Integral" => "atomic",
        }
    }
    match name {
        "Some" => Some(&["core::option", "Option", "Some"]),
        "None" => Some(&["core::option", "Option", "None"]),
        "Ok" => Some(&["core::result", "Result", "Ok"]),
        "Err" => Some(&["core::result", "Result", "Err"]),
        "std" | "core" if !is_last => Some(&["core"]),
        "half" if !is_last => Some(&["core::half"]),
        _ => None,
    }
}

/// Whether a `#[device]` item with this name would be taken for the library's.
pub(crate) fn is_reserved(name: &str, position: Position) -> bool {
    well_known(name, position, true).is_some() || (position == Position::Trait && is_marker(name))
}

/// Traits that say nothing that a kernel's compilation needs, or that the compiler knows itself.
pub(super) fn is_marker(name: &str) -> bool {
    matches!(
        name,
        "Copy"
            | "Sized"
            | "Send"
            | "Sync"
            | "Eq"
            | "Debug"
            | "Display"
            | "Pod"
            | "Zeroable"
            | "NoUninit"
            | "Fn"
            | "FnMut"
            | "FnOnce"
    )
}

/// The constants of `f32::consts` and `f64::consts`, whose type a kernel infers like a literal's.
pub(super) fn float_constant(name: &str) -> Option<f64> {
    macro_rules! table {
        ($($name:ident)*) => { match name { $(stringify!($name) => Some(std::f64::consts::$name),)* _ => None } };
    }
    table!(PI TAU E SQRT_2 LN_2 LN_10 LOG2_E LOG2_10 LOG10_E LOG10_2 FRAC_PI_2 FRAC_PI_3 FRAC_PI_4 FRAC_PI_6 FRAC_PI_8
        FRAC_1_PI FRAC_2_PI FRAC_2_SQRT_PI FRAC_1_SQRT_2)
}

/// What to say of a name from `std` that kernels can never have.
pub(super) fn refusal(name: &str) -> Option<String> {
    Some(match name {
        "Vec" | "String" | "Box" | "Rc" | "Arc" | "HashMap" | "HashSet" | "BTreeMap" | "BTreeSet" | "VecDeque"
        | "BinaryHeap" => format!(
            "kernels have no heap, so they cannot use `{name}`\nUse an array, `shared` memory, or a slice parameter."
        ),
        "u128" | "i128" => {
            format!("kernels have no `{name}`\nUse two `u64`, and `hardware::multiply_high` for products.")
        }
        "char" => "kernels have no `char`\nUse `u8` or `u32`.".into(),
        "Drop" | "Deref" | "DerefMut" => format!("kernels do not call `{name}`\nWrite a method and call it."),
        _ => return None,
    })
}
