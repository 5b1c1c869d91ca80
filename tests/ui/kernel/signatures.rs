use gpu_runtime::prelude::*;

#[kernel]
fn returns(x: &[f32]) -> f32 {
    x[0]
}

#[kernel]
fn reference(_total: &mut f32) {}

#[kernel]
fn tuple(_pair: (u8, u32)) {}

#[kernel(block = 2048)]
fn large() {}

#[kernel(threads = 32)]
fn misspelt() {}

fn main() {}
