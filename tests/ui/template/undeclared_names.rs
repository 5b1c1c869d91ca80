use gpu_runtime::prelude::*;

ptx! {
    unsafe node example(x: &mut [f32; 4]) {
        kernel run {
            .reg .b32 %r<2>;
            { .reg .b32 %inner; }
            add.u32 %r2, %r1, %inner;
            bra nowhere;
        }
        launch { run<<<1, 4>>>; }
    }
}

fn main() {}
