//! Each module makes its inputs, hands its launch to a [`Runner`], and checks the result.

mod black_scholes;
mod matmul;
mod nbody;
mod sha256;
mod sparse;
mod stencil;

use gpu_runtime::{Device, Result};

/// Calls a launch, once or many times.
pub type Runner<'a> = &'a mut dyn FnMut(&mut dyn FnMut() -> Result<()>) -> Result<()>;

type Run = fn(&Device, usize, Runner) -> Result<()>;

/// Each with a size to try and a size to time.
pub const ALL: [(&str, Run, [usize; 2]); 6] = [
    ("nbody", nbody::run, [100, 1 << 16]),
    ("stencil", stencil::run, [70, 8192]),
    ("sparse", sparse::run, [300, 1 << 20]),
    ("sha256", sha256::run, [100, 1 << 23]),
    ("black_scholes", black_scholes::run, [1000, 1 << 24]),
    ("matmul", matmul::run, [48, 2048]),
];

/// A well-mixed number for each index, the same as in the benchmark's CUDA C.
fn scramble(index: usize) -> u32 {
    let mixed = (index as u64 + 1).wrapping_mul(0x9E37_79B9_7F4A_7C15);
    ((mixed ^ mixed >> 29).wrapping_mul(0xBF58_476D_1CE4_E5B9) >> 32) as u32
}

/// From 0 to 1.
fn uniform(index: usize) -> f32 {
    (scramble(index) >> 8) as f32 / (1 << 24) as f32
}

/// Checks some of `found`, evenly spread.
fn check(found: &[f32], tolerance: f64, expected: impl Fn(usize) -> f64) {
    for i in (0..found.len()).step_by(found.len() / 500 + 1) {
        let (found, expected) = (f64::from(found[i]), expected(i));
        assert!((found - expected).abs() <= tolerance * expected.abs().max(1.0), "{found} at {i} is not {expected}");
    }
}
