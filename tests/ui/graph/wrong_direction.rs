use gpu_runtime::prelude::*;

#[kernel]
fn halve(x: &[f32], out: &mut [f32]) {
    for i in grid(out.len()) {
        out[i] = x[i] / 2.0;
    }
}

graph! {
    ReadOnly(x: [f32; n], mut y: [f32; n]) {
        halve(x, y);
    }

    Input(x: [f32; n], mut y: [f32; n]) {
        halve(y) -> x;
        halve(y, &mut x);
    }
}

fn main() {}
