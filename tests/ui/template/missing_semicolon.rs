use gpu_runtime::prelude::*;

ptx! {
    unsafe node example(x: &mut [f32; 4]) {
        kernel run {
            .reg .b32 %r;
            mov.u32 %r, 1
            ret;
        }
        launch { run<<<1, 4>>>; }
    }
}

fn main() {}
