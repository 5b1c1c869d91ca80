use gpu_runtime::prelude::*;

ptx! {
    unsafe node endless() {
        kernel run { @(for _ in 0..u64::MAX) { } }
        launch { run<<<1, 1>>>; }
    }
}

fn main() {}
