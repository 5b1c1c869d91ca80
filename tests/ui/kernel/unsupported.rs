use gpu_runtime::prelude::*;

#[kernel]
fn wide(out: &mut [u64]) {
    out[thread::index()] = (1u128 << 3) as u64;
}

#[kernel]
fn pointer(out: &mut [u32]) {
    let change: fn(u32) -> u32 = |x| x + 1;
    out[thread::index()] = change(1);
}

#[kernel]
fn unbounded(n: u32, out: &mut [u32]) {
    #[unroll]
    for step in 0..n {
        out[thread::index()] += step;
    }
}

#[kernel]
fn assembly(out: &mut [u32]) {
    // SAFETY: it never runs.
    out[thread::index()] = unsafe { inline_ptx(Target::Sm70, "ad.u32 {0}, {1}, 1;", 1u32, |x| x + 1) };
}

fn main() {}
