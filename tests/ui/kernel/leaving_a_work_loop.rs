use gpu_runtime::prelude::*;

#[kernel]
fn until_zero(x: &mut [u32]) {
    for i in grid(x.len()) {
        if x[i] == 0 {
            break;
        }
        x[i] -= 1;
    }
}

#[kernel]
fn nested(x: &mut [u32]) {
    for i in grid(x.len()) {
        for j in threads(i) {
            x[j] = 0;
        }
    }
}

fn main() {}
