//! Other libraries' streams, memory and calls, on every device that is present.

mod arrays;
mod external;
mod foreign;
mod libraries;
mod slices;
mod spans;
mod tensors;

use gpu_runtime::prelude::*;

#[kernel]
fn triad(a: &[f32], b: &[f32], scale: f32, out: &mut [f32]) {
    for i in grid(out.len()) {
        out[i] = a[i] + scale * b[i];
    }
}

#[kernel]
fn increment(values: &mut [f32]) {
    for i in grid(values.len()) {
        values[i] += 1.0;
    }
}

#[track_caller]
fn assert_refused<T>(outcome: gpu_runtime::Result<T>, reason: &str) {
    let message = outcome.err().expect("it is refused").to_string();
    assert!(message.contains(reason), "{message}");
}
