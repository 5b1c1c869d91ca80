use gpu_runtime::prelude::*;

#[kernel]
fn halve(x: &[f32], out: &mut [f32]) {
    for i in grid(out.len()) {
        out[i] = x[i] / 2.0;
    }
}

graph! {
    group Saved { hidden: [f32; n] }

    Bad(x: [f32; n]) -> (a: [f32; n], b: [f32; n], saved: Saved(n)) {
        halve(z) -> a;
        third(x) -> b;
        halve(x) -> saved.hiden;
    }
}

fn main() {}
