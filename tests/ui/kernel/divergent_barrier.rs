use gpu_runtime::prelude::*;

#[kernel]
fn under_a_branch(x: &[f32]) {
    if x[thread::index()] > 0.0 {
        block::sync();
    }
}

#[kernel]
fn in_a_work_loop(x: &mut [f32]) {
    for i in grid(x.len()) {
        x[i] = warp::reduce(x[i], |a, b| a + b);
    }
}

fn main() {}
