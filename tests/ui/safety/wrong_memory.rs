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

#[kernel(block = 32)]
fn choose_between_memories(x: &[f32], is_cached: u32) {
    let elements: &[f32] = if is_cached == 1 { shared::<[f32; 64]>() } else { x };
    let _ = tensor::Matrices::new(elements, 1, [8, 8], 8);
}

#[kernel(block = 32)]
fn pick_from_a_list(x: &[f32], index: usize) {
    let choices: [&[f32]; 2] = [x, shared::<[f32; 64]>()];
    let _ = tensor::Matrices::new(choices[index], 1, [8, 8], 8);
}

fn main() {}
