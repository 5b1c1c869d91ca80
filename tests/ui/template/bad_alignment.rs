use gpu_runtime::prelude::*;

ptx! {
    unsafe node example(x: &mut [f32; 4]) {
        kernel run {
            .shared .align 12 .b8 tile[48];
        }
        launch { run<<<1, 4>>>; }
    }
}

fn main() {}
