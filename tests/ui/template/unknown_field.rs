use gpu_runtime::prelude::*;

#[derive(Layout)]
struct Layer {
    bias: [f32; 4],
}

ptx! {
    fragment load_bias(value, layer) { ld.global.f32 @(value), [@(layer) + offset_of(Layer, bais)]; }
}

fn main() {}
