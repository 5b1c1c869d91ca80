use gpu_runtime::prelude::*;

#[kernel]
fn peek(out: &mut [u32]) {
    out[thread::index()] = shared::<std::array::IntoIter<u32, 4>>().next().unwrap_or(0);
}

fn main() {}
