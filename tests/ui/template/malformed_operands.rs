use gpu_runtime::prelude::*;

ptx! {
    unsafe node example(x: &mut [f32; 4]) {
        kernel run {
            .reg .b64 %r;
            add.u64 %r, %r;
            ld.param.u64 %r, pins;
            mov.u64 5, %r;
            sub %r, %r, 1;
        }
        launch { run<<<1, 4>>>; }
    }
}

fn main() {}
