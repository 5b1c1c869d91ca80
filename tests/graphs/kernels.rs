//! The nodes that the tests are made of.

use gpu_runtime::prelude::*;

#[kernel]
pub fn triad(a: &[f32], b: &[f32], scale: f32, out: &mut [f32]) {
    for i in grid(out.len()) {
        out[i] = a[i] + scale * b[i];
    }
}

#[kernel]
pub fn squares(x: &[f32], out: &mut [f32]) {
    for i in grid(out.len()) {
        out[i] = x[i] * x[i];
    }
}

#[kernel]
pub fn offset(x: &[f32], amount: f32, out: &mut [f32]) {
    for i in grid(out.len()) {
        out[i] = x[i] + amount;
    }
}

#[kernel]
pub fn accumulate(x: &[f32], total: &mut [f32]) {
    for i in grid(total.len()) {
        total[i] += x[i];
    }
}

#[kernel]
pub fn iota(out: &mut [f32]) {
    for i in grid(out.len()) {
        out[i] = i as f32;
    }
}

#[kernel]
pub fn signs(x: &[f32], positive: &mut [f32], negative: &mut [f32]) {
    for i in grid(x.len()) {
        if x[i] > 0.0 {
            positive[i] = x[i];
        } else {
            negative[i] = x[i];
        }
    }
}

/// Each element comes from its neighbour, so it can't be fused with what feeds it.
#[kernel]
pub fn rotate(x: &[f32], out: &mut [f32]) {
    for i in grid(out.len()) {
        out[i] = x[if i + 1 == x.len() { 0 } else { i + 1 }];
    }
}

/// The line of the assertion in [`check`].
pub const CHECK_LINE: u32 = line!() + 5;

#[kernel]
pub fn check(x: &[f32], limit: f32, out: &mut [f32]) {
    for i in grid(out.len()) {
        assert!(x[i] < limit, "too large");
        out[i] = x[i];
    }
}

#[kernel]
pub fn is_below(x: &[f32], limit: f32, flag: &mut [u32]) {
    for i in grid(flag.len()) {
        flag[i] = (x[i] < limit) as u32;
    }
}

#[kernel(for T in [f32, f64, u16])]
pub fn double<T: Copy + std::ops::Add<Output = T>>(x: &[T], out: &mut [T]) {
    for i in grid(out.len()) {
        out[i] = x[i] + x[i];
    }
}
