//! Elementary functions for kernels, within 2 ulp (4 for `powf`) over the whole range.
//!
//! Subnormal numbers, infinities, NaN and signed zeros are treated as in C.
//!
//! ```
//! use gpu_language::math::{double, single};
//!
//! assert_eq!(single::log2(8.0), 3.0);
//! assert_eq!(double::cbrt(-27.0), -3.0);
//! ```

// The files of `common` are modules of both widths, where `format` and `coefficients` give their names a meaning.
#![allow(clippy::duplicate_mod, clippy::unnecessary_cast)]
// The kernel compiler inlines this code, so it keeps to the plainest constructs; and `clamp` would keep a NaN.
#![allow(clippy::needless_range_loop, clippy::manual_clamp)]

pub mod double;
pub mod single;

/// The module path and the text of each file, for the kernel compiler.
///
/// A file of `common` appears once for each width, and names its types by the aliases in that width's `format`.
#[doc(hidden)]
pub const SOURCES: &[(&str, &str)] = &[
    ("math::single", include_str!("single/mod.rs")),
    ("math::single::cbrt", include_str!("single/cbrt.rs")),
    ("math::single::coefficients", include_str!("single/coefficients.rs")),
    ("math::single::exponential", include_str!("single/exponential.rs")),
    ("math::single::format", include_str!("single/format.rs")),
    ("math::single::arithmetic", include_str!("common/arithmetic.rs")),
    ("math::single::erf", include_str!("common/erf.rs")),
    ("math::single::exp", include_str!("common/exp.rs")),
    ("math::single::hyperbolic", include_str!("common/hyperbolic.rs")),
    ("math::single::hypot", include_str!("common/hypot.rs")),
    ("math::single::inverse_hyperbolic", include_str!("common/inverse_hyperbolic.rs")),
    ("math::single::inverse_trigonometric", include_str!("common/inverse_trigonometric.rs")),
    ("math::single::large_angle", include_str!("common/large_angle.rs")),
    ("math::single::log", include_str!("common/log.rs")),
    ("math::single::power", include_str!("common/power.rs")),
    ("math::single::remainder", include_str!("common/remainder.rs")),
    ("math::single::trigonometric", include_str!("common/trigonometric.rs")),
    ("math::double", include_str!("double/mod.rs")),
    ("math::double::cbrt", include_str!("double/cbrt.rs")),
    ("math::double::coefficients", include_str!("double/coefficients.rs")),
    ("math::double::exponential", include_str!("double/exponential.rs")),
    ("math::double::format", include_str!("double/format.rs")),
    ("math::double::arithmetic", include_str!("common/arithmetic.rs")),
    ("math::double::erf", include_str!("common/erf.rs")),
    ("math::double::exp", include_str!("common/exp.rs")),
    ("math::double::hyperbolic", include_str!("common/hyperbolic.rs")),
    ("math::double::hypot", include_str!("common/hypot.rs")),
    ("math::double::inverse_hyperbolic", include_str!("common/inverse_hyperbolic.rs")),
    ("math::double::inverse_trigonometric", include_str!("common/inverse_trigonometric.rs")),
    ("math::double::large_angle", include_str!("common/large_angle.rs")),
    ("math::double::log", include_str!("common/log.rs")),
    ("math::double::power", include_str!("common/power.rs")),
    ("math::double::remainder", include_str!("common/remainder.rs")),
    ("math::double::trigonometric", include_str!("common/trigonometric.rs")),
];
