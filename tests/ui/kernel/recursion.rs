use gpu_runtime::prelude::*;

#[device]
fn factorial(n: u32) -> u32 {
    if n == 0 { 1 } else { n * factorial(n - 1) }
}

#[kernel]
fn table(out: &mut [u32]) {
    for i in grid(out.len()) {
        out[i] = factorial(i as u32);
    }
}

fn main() {}
