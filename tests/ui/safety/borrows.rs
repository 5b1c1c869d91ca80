use gpu_runtime::prelude::*;
use gpu_runtime::{Argument, Result};

fn overlapping_views(gpu: &Device, mut data: Buffer<u8>) -> Result<()> {
    gpu.copy(data.slice(..2), data.slice_mut(1..3))
}

fn view_of_a_dropped_graph(graph: gpu_runtime::Graph) -> Result<Vec<u8>> {
    let state = graph.pin("state")?;
    drop(graph);
    state.to_vec()
}

fn pinned_memory_under_a_copy(gpu: &Device, data: Buffer<u8>) -> Result<u8> {
    let host = gpu.pinned(1)?;
    std::mem::forget(gpu.start_download(&data, host)?);
    Ok(host[0])
}

fn one_writable_argument_in_two_threads(argument: &Argument<'_>) {
    std::thread::scope(|scope| drop(scope.spawn(|| std::hint::black_box(argument))));
}

fn main() {}
