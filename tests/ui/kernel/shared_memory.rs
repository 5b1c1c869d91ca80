use gpu_runtime::prelude::*;

#[kernel]
fn tiles(out: &mut [f32]) {
    let small = shared::<[f32; 1024]>();
    let large = shared::<[[f32; 256]; 256]>();
    out[thread::index()] = small[0] + large[0][0];
}

fn main() {}
