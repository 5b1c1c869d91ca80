use gpu_runtime::prelude::*;

ptx! {
    unsafe node four(x: &mut [f32; 4]) {
        kernel run { ret; }
        launch { run<<<1, 1>>>; }
    }
}

graph! {
    Pair(x: [f32; 2]) -> (out: [f32; 2]) { x -> out; }

    Bad(x: [f32; 3]) -> (a: [f32; 2], b: [f32; 5], c: [f32; 1]) {
        Pair(x) -> a;
        four() -> b;
        x -> c;
    }
}

fn main() {}
