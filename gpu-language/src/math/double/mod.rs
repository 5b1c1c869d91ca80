//! The elementary functions of `f64`.

mod cbrt;
mod coefficients;
mod exponential;
mod format;

#[path = "../common/arithmetic.rs"]
mod arithmetic;
#[path = "../common/erf.rs"]
mod erf;
#[path = "../common/exp.rs"]
mod exp;
#[path = "../common/hyperbolic.rs"]
mod hyperbolic;
#[path = "../common/hypot.rs"]
mod hypot;
#[path = "../common/inverse_hyperbolic.rs"]
mod inverse_hyperbolic;
#[path = "../common/inverse_trigonometric.rs"]
mod inverse_trigonometric;
#[path = "../common/large_angle.rs"]
mod large_angle;
#[path = "../common/log.rs"]
mod log;
#[path = "../common/power.rs"]
mod power;
#[path = "../common/remainder.rs"]
mod remainder;
#[path = "../common/trigonometric.rs"]
mod trigonometric;

pub use self::cbrt::cbrt;
pub use self::erf::{erf, erfc};
pub use self::exp::exp_m1;
pub use self::exponential::{exp, exp2};
pub use self::hyperbolic::{cosh, sinh, tanh};
pub use self::hypot::hypot;
pub use self::inverse_hyperbolic::{acosh, asinh, atanh};
pub use self::inverse_trigonometric::{acos, asin, atan, atan2};
pub use self::log::{ln, ln_1p, log2, log10};
pub use self::power::powf;
pub use self::remainder::remainder;
pub use self::trigonometric::{cos, sin, sin_cos, tan};
