use gpu_runtime::prelude::*;

ptx! {
    unsafe node example(x: &mut [f32; 4], #[ptr(align = 3)] data: &[f32]) {
        kernel run {
            ret;
        }
        launch { run<<<1, 4>>>; }
    }
}

fn main() {}
