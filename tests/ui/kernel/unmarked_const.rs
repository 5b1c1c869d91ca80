use gpu_runtime::prelude::*;

const GAIN: f32 = 2.0;

#[kernel]
fn amplify(out: &mut [f32]) {
    for i in grid(out.len()) {
        out[i] *= GAIN;
    }
}

fn main() {}
