use gpu_runtime::prelude::*;

fn takes_doubles(_: &[f64]) {}

fn returns_a_value(x: &[f32]) -> f32 {
    x[0]
}

graph! {
    Bad(x: [f32; n]) {
        host takes_doubles(x);
        host returns_a_value(x);
    }
}

fn main() {}
