use gpu_runtime::prelude::*;

#[kernel]
fn fields(rows: &[[u32; 5]], out: &mut [u32]) {
    for i in grid(out.len()) {
        out[i] = rows[i].rsplit(|x| *x == 0).count() as u32;
    }
}

fn main() {}
