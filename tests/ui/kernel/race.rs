use gpu_runtime::prelude::*;

#[kernel]
fn total(x: &[f32], out: &mut [f32]) {
    for i in grid(x.len()) {
        out[0] += x[i];
    }
}

fn main() {}
