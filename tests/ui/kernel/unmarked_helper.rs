use gpu_runtime::prelude::*;

fn square(x: f32) -> f32 {
    x * x
}

#[kernel]
fn squares(out: &mut [f32]) {
    for i in grid(out.len()) {
        out[i] = square(out[i]);
    }
}

fn main() {}
