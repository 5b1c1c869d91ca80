use gpu_runtime::prelude::*;

#[kernel]
fn halve(x: &[f32], out: &mut [f32]) {
    for i in grid(out.len()) {
        out[i] = x[i] / 2.0;
    }
}

graph! {
    Pin(x: [f32; n]) {
        halve(x) -> half: [f32; n];
        halve(half) -> half: [f32; n];
    }

    Parameter(x: [f32; n], x: f32) {}
}

fn main() {}
