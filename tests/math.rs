//! The math functions, as rustc compiles them and in kernels, against independent references.

#[path = "../benches/accuracy/kernels.rs"]
mod kernels;

use gpu_language::math::{SOURCES, double, single};
use gpu_toolkit::accuracy::{FUNCTIONS, Float, measure};

fn assert_within_bounds<T: Float>(samples: usize) {
    let faults: Vec<_> = FUNCTIONS
        .iter()
        .map(|function| (function, measure(function, samples, |arguments| T::on_host(function, arguments))))
        .filter(|(function, report)| report.worst > function.bound)
        .map(|(function, report)| format!("{}: {report:?}", function.name))
        .collect();
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn single_precision_is_within_its_bounds() {
    assert_within_bounds::<f32>(20_000);
}

#[test]
fn double_precision_is_within_its_bounds() {
    assert_within_bounds::<f64>(1_500);
}

#[test]
fn kernels_are_within_the_bounds_on_every_device() {
    for device in gpu_toolkit::devices() {
        for function in &FUNCTIONS {
            let (single, double) =
                (kernels::of_single(&device, function, 300), kernels::of_double(&device, function, 100));
            assert!(
                single.worst.max(double.worst) <= function.bound,
                "{} on {device}: {single:?} {double:?}",
                function.name
            );
        }
    }
}

#[test]
fn the_measure_notices_wrong_results() {
    let worst = |wrong: fn(f64) -> f64| {
        measure(&FUNCTIONS[0], 50, |arguments| arguments.iter().map(|&[x, _]| wrong(x)).collect()).worst
    };
    assert!(worst(f64::exp) < 1.0);
    assert!((2.5..4.0).contains(&worst(|x| if (1.0..9.0).contains(&x) { x.exp().step(3) } else { x.exp() })));
    assert!(worst(|x| if x.exp().is_subnormal() { 0.0 } else { x.exp() }) > 2.0);
    assert_eq!(worst(|x| x.min(1e9).exp()), f64::INFINITY);
}

#[test]
fn sin_cos_gives_the_results_of_sin_and_cos() {
    for x in (-300..300).map(|n| f64::from(n).powi(9) * 1e-12) {
        assert_eq!(double::sin_cos(x), (double::sin(x), double::cos(x)));
        assert_eq!(single::sin_cos(x as f32), (single::sin(x as f32), single::cos(x as f32)));
    }
}

#[test]
fn round_cases_are_exact() {
    for n in -149..128 {
        let power = libm::scalbnf(1.0, n);
        assert_eq!((single::exp2(n as f32), single::log2(power)), (power, n as f32));
        assert_eq!(single::powf(2.0, n as f32), power);
    }
    for n in -1074..1024 {
        let power = libm::scalbn(1.0, n);
        assert_eq!((double::exp2(n.into()), double::log2(power)), (power, n.into()));
        assert_eq!(double::powf(2.0, n.into()), power);
    }
    for n in 0..=10 {
        assert_eq!(single::log10(10_u64.pow(n) as f32), n as f32);
        assert_eq!(double::log10(10_u64.pow(n) as f64), f64::from(n));
    }
    for n in -250_i16..250 {
        let (x, y) = (f32::from(n), f64::from(n));
        assert_eq!((single::cbrt(x * x * x), double::cbrt(y * y * y)), (x, y));
        assert_eq!((single::hypot(3.0 * x, 4.0 * x), double::hypot(3.0 * y, 4.0 * y)), (5.0 * x.abs(), 5.0 * y.abs()));
    }
}

#[test]
fn the_sources_hold_every_declared_module() {
    for (path, text) in SOURCES {
        for name in text.lines().filter_map(|line| line.strip_prefix("mod ")?.strip_suffix(';')) {
            assert!(SOURCES.iter().any(|(child, _)| *child == format!("{path}::{name}")), "{path}::{name} is missing");
        }
    }
}
