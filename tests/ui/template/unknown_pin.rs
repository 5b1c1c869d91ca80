use gpu_runtime::prelude::*;

ptx! {
    unsafe node example(x: &mut [f32; 4], data: &[f32]) {
        kernel run {
            .reg .b64 %pins;
            st.global.f32 [%pins + pin_offset(y)], 0.0;
            st.global.f32 [%pins + @(pin_offset(data) + 4)], 0.0;
        }
        launch { run<<<1, 4>>>; }
    }
}

fn main() {}
