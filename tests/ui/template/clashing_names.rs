use gpu_runtime::prelude::*;

ptx! {
    unsafe node length(data: &[f32], data_len: u32) {
        kernel run { ret; }
        launch { run<<<1, 1>>>; }
    }
}

ptx! {
    unsafe node reserved(require: u32) {
        kernel run { ret; }
        launch { run<<<1, 1>>>; }
    }
}

fn main() {}
