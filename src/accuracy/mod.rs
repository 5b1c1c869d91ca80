//! Measures the error of the math functions, wherever they run.
//!
//! ```
//! use gpu_toolkit::accuracy::{FUNCTIONS, Float, measure};
//!
//! let exp = &FUNCTIONS[0];
//! let report = measure(exp, 100, |pairs: &[[f32; 2]]| pairs.iter().map(|&[x, _]| x.exp()).collect());
//! assert!(report.worst < exp.bound);
//! ```

mod functions;
mod reference;
mod wide;

use std::fmt::{Debug, Write};

pub use self::functions::{FUNCTIONS, Function};
use self::wide::Wide;

/// The largest error that [`measure`] found.
#[derive(Debug, Clone, Copy)]
pub struct Report<T> {
    /// The distance from the true value, in units in its last place. A wrong special value counts as infinite.
    pub worst: f64,
    /// The arguments that gave it.
    pub arguments: [T; 2],
    /// What the function returned there.
    pub result: T,
}

/// `f32` or `f64`.
pub trait Float: Copy + Debug + Into<f64> {
    /// The bits of the significand.
    const PRECISION: i32;
    /// The exponent of the largest finite number.
    const MAX_EXPONENT: i32;
    /// The nearest value.
    fn nearest(x: f64) -> Self;
    /// The value `steps` places further from zero.
    fn step(self, steps: i32) -> Self;
    /// The toolkit's `function`, on the CPU.
    fn on_host(function: &Function, arguments: &[[Self; 2]]) -> Vec<Self>;
}

/// Runs `evaluate` on the edge values and on `samples` seeded arguments. A function of one argument takes the first.
pub fn measure<T: Float>(function: &Function, samples: usize, evaluate: impl Fn(&[[T; 2]]) -> Vec<T>) -> Report<T> {
    let mut random = fastrand::Rng::with_seed(1);
    let edges = edges::<T>();
    let seconds = if function.binary { &edges[..] } else { &edges[..1] };
    let mut arguments: Vec<_> = edges.iter().flat_map(|&x| seconds.iter().map(move |&y| [x, y])).collect();
    arguments.extend((0..samples).map(|_| sample_pair::<T>(&mut random)));
    let results = evaluate(&arguments);
    assert_eq!(results.len(), arguments.len(), "`evaluate` must give one result for each pair of arguments");
    let reports = arguments.into_iter().zip(results).map(|(arguments, result)| Report {
        worst: error(function, arguments, result),
        arguments,
        result,
    });
    reports.max_by(|a, b| a.worst.total_cmp(&b.worst)).expect("there are edge values")
}

/// A Markdown table of each function's largest error in both widths.
pub fn table(single: impl Fn(&Function) -> Report<f32>, double: impl Fn(&Function) -> Report<f64>) -> String {
    let mut text = String::from("| Function | `f32` | `f64` |\n|---|---|---|\n");
    for function in &FUNCTIONS {
        let (single, double) = (single(function).worst, double(function).worst);
        writeln!(text, "| `{}` | {single:.2} | {double:.2} |", function.name).expect("a string takes any text");
    }
    text
}

fn error<T: Float>(function: &Function, arguments: [T; 2], result: T) -> f64 {
    let ([x, y], result) = (arguments.map(T::into), result.into());
    let plain = (function.plain)(x, y);
    let special = |value: f64| value == 0.0 || !value.is_finite();
    let exact = special(x) || (function.binary && special(y));
    if plain.is_nan() || result.is_nan() || plain.is_sign_negative() != result.is_sign_negative() {
        return if plain.is_nan() && result.is_nan() { 0.0 } else { f64::INFINITY };
    }
    if plain.is_infinite() || (exact && plain == plain.round()) {
        return if result == T::nearest(plain).into() { 0.0 } else { f64::INFINITY };
    }
    // The C library's `f64` is 29 bits finer than an `f32`, and right at the special arguments.
    let truth = if T::PRECISION < 53 || exact || plain == 0.0 { plain.into() } else { (function.wide)(x, y) };
    let beyond = Wide::from(1.0_f64.copysign(result)).scaled(T::MAX_EXPONENT + 1);
    if result.is_infinite() && truth.exponent() > T::MAX_EXPONENT {
        return 0.0;
    }
    let last_place = truth.exponent().max(1 - T::MAX_EXPONENT) + 1 - T::PRECISION;
    (if result.is_infinite() { beyond } else { result.into() } - truth).scaled(-last_place).rounded().abs()
}

/// Special values, the ends of the range, and where exponentials overflow and underflow.
fn edges<T: Float>() -> Vec<T> {
    let (top, bottom) = (f64::from(T::MAX_EXPONENT + 1), f64::from(2 - T::MAX_EXPONENT - T::PRECISION));
    let ln_2 = std::f64::consts::LN_2;
    let mut centers = vec![0.5, 1.0, 2.0, 3.0, f64::from(1 - T::MAX_EXPONENT).exp2(), f64::from(T::PRECISION).exp2()];
    centers.extend([top, top * ln_2, (top + 1.0) * ln_2, -bottom, -bottom * ln_2, (-bottom * ln_2).sqrt()]);
    // The floats of each width that lie nearest to a multiple of pi / 2.
    centers.extend([16_367_173.0 * 72.0_f64.exp2(), 6_381_956_970_095_103.0 * 797.0_f64.exp2()]);
    let mut values = vec![0.0, f64::INFINITY, f64::NAN, bottom.exp2(), T::nearest(f64::INFINITY).step(-1).into()];
    values.extend(centers.into_iter().flat_map(|center| (-1..=1).map(move |n| T::nearest(center).step(n).into())));
    values.into_iter().flat_map(|value| [T::nearest(value), T::nearest(-value)]).collect()
}

fn sample_pair<T: Float>(random: &mut fastrand::Rng) -> [T; 2] {
    let x = sample::<T>(random);
    let y = match random.u8(..4) {
        // Near the first argument's size; then whatever keeps a power in range.
        0 => T::nearest(x.into() * (4.0 * random.f64() - 2.0)),
        1 => T::nearest((2.2 * random.f64() - 1.2) * f64::from(T::MAX_EXPONENT) / x.into().abs().log2()),
        2 => T::nearest(random.i8(..).into()),
        _ => sample(random),
    };
    [x, y]
}

fn sample<T: Float>(random: &mut fastrand::Rng) -> T {
    let kind = random.u8(..10);
    let mut with_exponent = |low: i32, high: i32| libm::scalbn(1.0 + random.f64(), random.i32(low..=high));
    let magnitude = match kind {
        0 | 1 => with_exponent(2 - T::MAX_EXPONENT - T::PRECISION, T::MAX_EXPONENT),
        2 => with_exponent(-T::PRECISION, T::PRECISION),
        3 => 1.0 + with_exponent(-T::PRECISION, -2) * if random.bool() { 1.0 } else { -1.0 },
        4 => with_exponent(0, 36).round() * std::f64::consts::FRAC_PI_2,
        5 => with_exponent(0, T::MAX_EXPONENT.ilog2() as i32 + 1),
        _ => with_exponent(-3, 1),
    };
    T::nearest(if random.bool() { magnitude } else { -magnitude })
}

impl Float for f32 {
    const PRECISION: i32 = 24;
    const MAX_EXPONENT: i32 = 127;

    fn nearest(x: f64) -> Self {
        x as f32
    }

    fn step(self, steps: i32) -> Self {
        Self::from_bits(self.to_bits().wrapping_add_signed(steps))
    }

    fn on_host(function: &Function, arguments: &[[Self; 2]]) -> Vec<Self> {
        arguments.iter().map(|&[x, y]| (function.single)(x, y)).collect()
    }
}

impl Float for f64 {
    const PRECISION: i32 = 53;
    const MAX_EXPONENT: i32 = 1023;

    fn nearest(x: f64) -> Self {
        x
    }

    fn step(self, steps: i32) -> Self {
        Self::from_bits(self.to_bits().wrapping_add_signed(steps.into()))
    }

    fn on_host(function: &Function, arguments: &[[Self; 2]]) -> Vec<Self> {
        arguments.iter().map(|&[x, y]| (function.double)(x, y)).collect()
    }
}
