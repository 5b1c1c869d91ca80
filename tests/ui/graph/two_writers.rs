use gpu_runtime::prelude::*;

#[kernel]
fn halve(x: &[f32], out: &mut [f32]) {
    for i in grid(out.len()) {
        out[i] = x[i] / 2.0;
    }
}

graph! {
    Bad(x: [f32; n]) -> (out: [f32; n]) {
        halve(x) -> out;
        x -> out;
    }
}

fn main() {}
