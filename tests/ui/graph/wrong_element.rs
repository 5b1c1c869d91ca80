use gpu_runtime::prelude::*;

#[kernel]
fn halve(x: &[f32], out: &mut [f32]) {
    for i in grid(out.len()) {
        out[i] = x[i] / 2.0;
    }
}

graph! {
    Bad(x: [u32; n], y: [f32; n]) -> (out: [f32; n], count: [u8; n]) {
        halve(x) -> out;
        halve(y) -> count;
    }
}

graph! {
    BadFixed(x: [u32; 4], y: [f32; 4]) -> (out: [f32; 4], count: [u8; 4]) {
        halve(x) -> out;
        halve(y) -> count;
    }
}

fn main() {}
