use gpu_runtime::prelude::*;

#[kernel]
fn mixed(x: &[f32], out: &mut [f64]) {
    for i in grid(out.len()) {
        out[i] = x[i];
    }
}

#[kernel]
fn typo(out: &mut [f32]) {
    for i in grid(out.len()) {
        out[i] = scale;
    }
}

fn main() {}
