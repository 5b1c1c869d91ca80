//! The product for the CPU, where threads that wait for each other are costly.

use gpu_runtime::prelude::*;

use super::job::Job;
use super::output::{Epilogue, Output};
use crate::nn::Real;

/// Each thread computes 4 by 8 sums alone.
#[kernel]
pub fn multiply<T: Real, E: Epilogue<T>>(job: Job, a: &[T], b: &[T], extra: &[T], partials: &mut [f32], out: &mut [T]) {
    for index in grid(job.parts as usize) {
        let part = job.part(index as u32, [4, 8]);
        let rows = [0, 1, 2, 3].map(|row| job.left.line(part, [job.rows, job.depth], part.row + row));
        let columns =
            [0, 1, 2, 3, 4, 5, 6, 7].map(|column| job.right.line(part, [job.columns, job.depth], part.column + column));
        let mut sums = [[0.0; 8]; 4];
        for k in 0..part.depth as usize {
            let right = columns.map(|(start, step)| b[start + k * step].widen());
            for (sums, (start, step)) in sums.iter_mut().zip(rows) {
                let left = a[start + k * step].widen();
                *sums = std::array::from_fn(|column| sums[column] + left * right[column]);
            }
        }
        #[unroll(1)]
        for (row, sums) in sums.into_iter().enumerate() {
            Output { job, extra, partials, out }.store::<E, 8>(part, [row as u32, 0], sums);
        }
    }
}
