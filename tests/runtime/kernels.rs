//! The kernels that the runtime's tests launch.

use gpu_runtime::prelude::*;

#[kernel]
pub fn triad(a: &[f32], b: &[f32], scale: f32, out: &mut [f32]) {
    for i in grid(out.len()) {
        out[i] = a[i] + scale * b[i];
    }
}
