use gpu_runtime::prelude::*;

mod marked {
    #[gpu_runtime::device]
    pub fn scale(x: f32) -> f32 {
        2.0 * x
    }
}
#[allow(unused_imports)]
use marked::*;

fn scale(x: f32) -> f32 {
    3.0 * x
}

#[kernel]
fn shadowed(out: &mut [f32]) {
    for i in grid(out.len()) {
        out[i] = scale(out[i]);
    }
}

const PI: f32 = 3.0;

#[kernel]
fn own_pi(out: &mut [f32]) {
    for i in grid(out.len()) {
        out[i] *= PI;
    }
}

fn main() {}
