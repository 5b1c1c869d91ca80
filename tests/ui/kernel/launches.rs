use gpu_runtime::prelude::*;

#[kernel(for T in [f32])]
fn copy<T: Copy>(x: &[T], out: &mut [T]) {
    for i in grid(out.len()) {
        out[i] = x[i];
    }
}

fn launch(gpu: &Device, floats: &Buffer<f32>, bytes: &Buffer<u8>, out: &mut Buffer<u8>) -> gpu_runtime::Result<()> {
    copy::<u8>(gpu, bytes, out)?;
    copy::<f32>(gpu, floats, floats)
}

fn main() {}
