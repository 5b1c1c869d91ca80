use gpu_runtime::prelude::*;

#[kernel(block = 32)]
fn copy_from_shared_memory() {
    let source = tensor::Matrices::new(shared::<[f32; 64]>(), 1, [8, 8], 8);
    shared::<tensor::Tile<f32>>().start_copy(source, tensor::Corner { matrix: 0, row: 0, column: 0 });
}

#[kernel]
fn move_an_atomic() {
    if let Some(own) = shared::<Option<Atomic<u32>>>().take() {
        own.fetch_add(1);
    }
}

fn main() {}
