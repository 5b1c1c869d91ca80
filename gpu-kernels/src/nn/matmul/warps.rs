//! The product on the tensor cores of `sm_80` and later.

use gpu_runtime::prelude::*;

use super::job::Job;
use super::output::{Epilogue, Output, Staging};
use crate::nn::Real;

/// A block computes 128 by 128 sums, and each warp 64 by 32 of them. It copies one step of the depth ahead.
#[kernel(block = 256, resident = 2, simulated_on_cpu)]
pub fn multiply<T: Real + tensor::Operand, E: Epilogue<T>>(
    job: Job,
    a: &[T],
    b: &[T],
    extra: &[T],
    partials: &mut [f32],
    out: &mut [T],
) {
    let (lefts, rights) = (shared::<[[tensor::Tile<T>; 2]; 2]>(), shared::<[[tensor::Tile<T>; 2]; 2]>());
    let (a, b) = (job.left.matrices(a, job.rows, job.depth), job.right.matrices(b, job.columns, job.depth));
    let part = job.part(block::index() as u32, [128, 128]);
    let steps = part.depth.div_ceil(tensor::Tile::<T>::COLUMNS);
    let (down, across) = (warp::index() / 4, warp::index() % 4);

    let mut sums = [[tensor::Sums::ZERO; 2]; 4];
    for step in 0..steps + 1 {
        tensor::wait_for_copies::<0>();
        block::sync();
        let (filling, ready) = (step as usize % 2, (step as usize + 1) % 2);
        if step < steps {
            let depth = part.first_depth + step * tensor::Tile::<T>::COLUMNS;
            #[unroll]
            for half in 0..2 {
                lefts[filling][half].start_copy(a, job.left.corner(part.batch, part.row + 64 * half as u32, depth));
                rights[filling][half]
                    .start_copy(b, job.right.corner(part.batch, part.column + 64 * half as u32, depth));
            }
            tensor::commit_copies();
        }
        if step == 0 {
            continue;
        }
        #[unroll(2)]
        for quarter in 0..4 {
            let (tile, along_depth) = (&rights[ready][across / 2], job.right.is_along_depth::<T>());
            let right =
                [0, 1].map(|index| tensor::Right::load(tile, along_depth, across as u32 % 2 * 2 + index, quarter));
            #[unroll]
            for row in 0..4 {
                let left = tensor::Left::load(&lefts[ready][down], job.left.is_along_depth::<T>(), row as u32, quarter);
                sums[row][0].add_product(left, right[0]);
                sums[row][1].add_product(left, right[1]);
            }
        }
    }

    let staging = &mut shared::<[Staging; 8]>()[warp::index()];
    let corner = |row| [64 * down as u32 + 16 * row, 32 * across as u32];
    Output { job, extra, partials, out }.store_pieces::<E>(part, staging, |row, half| sums[row][half], 4, corner);
}
