//! One element from one or two. A graph fuses these with their neighbours.
//!
//! Each runs over `out`, and fails if an input is shorter. Integers wrap, and halves round after each operation.

use std::ops::{Add, Div, Mul, Sub};

use gpu_runtime::prelude::*;

use crate::convert::{Convert, Exact};

/// Sets every element to `value`.
#[kernel]
pub fn fill<T: Copy>(value: T, out: &mut [T]) {
    for i in grid(out.len()) {
        out[i] = value;
    }
}

/// Sets `out[i]` to `start + i * step`.
#[kernel]
pub fn iota<T: Convert + Add<Output = T> + Mul<Output = T>>(start: T, step: T, out: &mut [T]) {
    for i in grid(out.len()) {
        out[i] = start + T::from_exact(Exact::Unsigned(i as u64)) * step;
    }
}

/// Converts each element as `as` does. `docs/kernels.md` lists the compiled pairs, and `instantiate!` makes any other.
#[kernel]
pub fn cast<A: Convert, B: Convert>(x: &[A], out: &mut [B]) {
    for i in grid(out.len()) {
        out[i] = B::from_exact(x[i].exact());
    }
}

/// `a + b`.
#[kernel]
pub fn add<T: Copy + Add<Output = T>>(a: &[T], b: &[T], out: &mut [T]) {
    for i in grid(out.len()) {
        out[i] = a[i] + b[i];
    }
}

/// `a - b`.
#[kernel]
pub fn subtract<T: Copy + Sub<Output = T>>(a: &[T], b: &[T], out: &mut [T]) {
    for i in grid(out.len()) {
        out[i] = a[i] - b[i];
    }
}

/// `a * b`.
#[kernel]
pub fn multiply<T: Copy + Mul<Output = T>>(a: &[T], b: &[T], out: &mut [T]) {
    for i in grid(out.len()) {
        out[i] = a[i] * b[i];
    }
}

/// `a / b`. An integer's division by zero is the kernel's failure.
#[kernel]
pub fn divide<T: Copy + Div<Output = T>>(a: &[T], b: &[T], out: &mut [T]) {
    for i in grid(out.len()) {
        out[i] = a[i] / b[i];
    }
}

/// `factor * x`.
#[kernel]
pub fn scale<T: Copy + Mul<Output = T>>(factor: T, x: &[T], out: &mut [T]) {
    for i in grid(out.len()) {
        out[i] = factor * x[i];
    }
}

/// Adds `factor * x` to `y`.
#[kernel]
pub fn axpy<T: Copy + Add<Output = T> + Mul<Output = T>>(factor: T, x: &[T], y: &mut [T]) {
    for i in grid(y.len()) {
        y[i] = factor * x[i] + y[i];
    }
}

macro_rules! compile {
    ($number:ty, $accumulator:ty) => {
        instantiate!(fill::<$number>);
        instantiate!(iota::<$number>);
        instantiate!(add::<$number>);
        instantiate!(subtract::<$number>);
        instantiate!(multiply::<$number>);
        instantiate!(divide::<$number>);
        instantiate!(scale::<$number>);
        instantiate!(axpy::<$number>);
    };
}
each_number!(compile);

macro_rules! compile_casts {
    ($($a:ty, $b:ty;)*) => {$(
        instantiate!(cast::<$a, $b>);
        instantiate!(cast::<$b, $a>);
    )*};
}
compile_casts!(f32, i32; f32, u32; f32, u8; i32, u32;);
#[cfg(feature = "wide")]
compile_casts!(f32, f64; f64, i64; f64, u64; i32, i64; u32, u64;);
#[cfg(feature = "narrow")]
compile_casts!(f32, f16; f32, bf16;);
