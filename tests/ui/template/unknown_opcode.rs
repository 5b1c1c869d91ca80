use gpu_runtime::prelude::*;

ptx! {
    unsafe node example(x: &mut [f32; 4]) {
        kernel run {
            .reg .b32 %r;
            addd.u32 %r, %r, 1;
            @(if false) { ld.glboal.u32 %r, [pins]; }
        }
        launch { run<<<1, 4>>>; }
    }
}

fn main() {}
