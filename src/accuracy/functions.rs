//! The functions under test, each with its two references.

use gpu_language::math::{double, single};

use super::reference;
use super::wide::Wide;

/// A function of `math::single` and `math::double`.
#[derive(Debug)]
pub struct Function {
    /// Its name in those modules.
    pub name: &'static str,
    /// The error that it promises to stay within, in ulp.
    pub bound: f64,
    /// Whether it takes a second argument.
    pub binary: bool,
    pub(super) single: fn(f32, f32) -> f32,
    pub(super) double: fn(f64, f64) -> f64,
    /// The C library's version.
    pub(super) plain: fn(f64, f64) -> f64,
    /// A version of twice the precision, for finite nonzero arguments and results.
    pub(super) wide: fn(f64, f64) -> Wide,
}

macro_rules! function {
    ($name:ident($($argument:ident),+), $plain:path, $bound:literal) => {
        Function {
            name: stringify!($name),
            bound: $bound,
            binary: [$(stringify!($argument)),+].len() == 2,
            single: function!(@closure $($argument),+ => single::$name($($argument),+)),
            double: function!(@closure $($argument),+ => double::$name($($argument),+)),
            plain: function!(@closure $($argument),+ => $plain($($argument),+)),
            wide: function!(@closure $($argument),+ => reference::$name($($argument.into()),+)),
        }
    };
    (@closure $x:ident => $body:expr) => { |$x, _| $body };
    (@closure $x:ident, $y:ident => $body:expr) => { |$x, $y| $body };
}

/// Every function but `sin_cos`, which gives the very results of `sin` and `cos`.
pub const FUNCTIONS: [Function; 26] = [
    function!(exp(x), libm::exp, 2.0),
    function!(exp2(x), libm::exp2, 2.0),
    function!(exp_m1(x), libm::expm1, 2.0),
    function!(ln(x), libm::log, 2.0),
    function!(log2(x), libm::log2, 2.0),
    function!(log10(x), libm::log10, 2.0),
    function!(ln_1p(x), libm::log1p, 2.0),
    function!(powf(x, y), libm::pow, 4.0),
    function!(cbrt(x), libm::cbrt, 2.0),
    function!(hypot(x, y), libm::hypot, 2.0),
    function!(sin(x), libm::sin, 2.0),
    function!(cos(x), libm::cos, 2.0),
    function!(tan(x), libm::tan, 2.0),
    function!(asin(x), libm::asin, 2.0),
    function!(acos(x), libm::acos, 2.0),
    function!(atan(x), libm::atan, 2.0),
    function!(atan2(y, x), libm::atan2, 2.0),
    function!(sinh(x), libm::sinh, 2.0),
    function!(cosh(x), libm::cosh, 2.0),
    function!(tanh(x), libm::tanh, 2.0),
    function!(asinh(x), libm::asinh, 2.0),
    function!(acosh(x), acosh, 2.0),
    function!(atanh(x), libm::atanh, 2.0),
    function!(erf(x), libm::erf, 2.0),
    function!(erfc(x), libm::erfc, 2.0),
    function!(remainder(x, y), libm::fmod, 0.0),
];

/// `libm::acosh` gives a number for some negative arguments.
fn acosh(x: f64) -> f64 {
    if x < 1.0 { f64::NAN } else { libm::acosh(x) }
}
