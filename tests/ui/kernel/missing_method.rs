use gpu_runtime::prelude::*;

#[kernel]
fn median(rows: &[[u32; 5]], out: &mut [u32]) {
    for i in grid(out.len()) {
        let mut row = rows[i];
        out[i] = *row.select_nth_unstable(2).1;
    }
}

fn main() {}
