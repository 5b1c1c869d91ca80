use gpu_runtime::prelude::*;

#[kernel]
fn gather(out: &mut [u32]) {
    for i in grid(out.len()) {
        let found: Vec<u32> = Vec::new();
        out[i] = found.len() as u32;
    }
}

#[kernel]
fn collect(out: &mut [u32]) {
    for i in grid(out.len()) {
        out[i] = vec![1, 2][i];
    }
}

fn main() {}
