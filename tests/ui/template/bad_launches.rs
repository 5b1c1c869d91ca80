use gpu_runtime::prelude::*;

ptx! {
    unsafe node misnamed() {
        kernel run { ret; }
        launch { rum<<<1, 1>>>; }
    }

    unsafe node short(data: &[f32]) {
        kernel run(data: &[f32], scale: f32) { ret; }
        launch { run<<<1, 1>>>(data); }
    }

    unsafe node mistyped(data: &[u32]) {
        kernel run(data: &[f32]) { ret; }
        launch { run<<<1, 1>>>(data); }
    }

    unsafe node bodiless() {
        kernel run;
        launch { run<<<1, 1>>>; }
    }
}

fn main() {}
