//! What the generator promises of its text.

use gpu_fuzz::{Scalar, source};

#[test]
fn a_seed_gives_one_case() {
    assert_eq!(source(7), source(7));
    assert_ne!(source(7), source(8));
}

#[test]
fn the_oracle_repeats_the_kernel_at_the_stated_lines() {
    for text in (0..300).map(source) {
        let lines: Vec<_> = text.lines().collect();
        let find = |start| lines.iter().position(|line| line.starts_with(start)).unwrap() + 1;
        let (kernel, oracle) = (find("#[kernel("), find("fn oracle"));
        assert!(text.contains(&format!("lines: {kernel}..{oracle},")), "{text}");
        assert_eq!(lines[kernel..oracle - 1], lines[oracle..lines.len() - 1]);
    }
}

#[test]
fn nan_is_told_from_infinity_and_from_integers() {
    let mut random = fastrand::Rng::with_seed(0);
    for _ in 0..1000 {
        let (single, double) = (Scalar::F32.random_bits(&mut random), Scalar::F64.random_bits(&mut random));
        assert_eq!(Scalar::F32.is_nan(single), f32::from_bits(single.try_into().unwrap()).is_nan());
        assert_eq!(Scalar::F64.is_nan(double), f64::from_bits(double).is_nan());
        assert!(!Scalar::U64.is_nan(double));
    }
}
