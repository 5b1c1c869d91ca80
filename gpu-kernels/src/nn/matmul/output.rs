//! The way from finished sums to memory.

pub use device::*;
use gpu_runtime::prelude::*;

use super::job::Job;
use crate::nn::Real;

/// Adds up the splits of a product in order, and applies the epilogue.
#[kernel(block = 128)]
pub fn finish<T: Real, E: Epilogue<T>>(job: Job, partials: &[f32], extra: &[T], out: &mut [T]) {
    let (rows, columns) = (job.rows as usize, job.columns as usize);
    for i in grid(out.len()) {
        let mut sum = 0.0;
        #[unroll(8)]
        for split in 0..job.splits as usize {
            sum += partials[split * out.len() + i];
        }
        let at = Position { batch: i / columns / rows, row: i / columns % rows, column: i % columns };
        out[i] = T::round_from(if E::is_identity(extra) { sum } else { E::apply(sum, at, extra) });
    }
}

#[device]
mod device {
    use std::mem::transmute_copy;

    use gpu_runtime::prelude::*;

    use crate::nn::Real;
    use crate::nn::matmul::job::{Job, Part};

    /// What a product does to each of its sums before it rounds and stores it.
    pub trait Epilogue<T> {
        /// The result for one element. `extra` is the slice that the product was called with.
        fn apply(sum: f32, at: Position, extra: &[T]) -> f32;

        /// Whether `apply` would change nothing, and can be skipped.
        fn is_identity(_extra: &[T]) -> bool {
            false
        }
    }

    /// An element of a product.
    #[derive(Clone, Copy)]
    pub struct Position {
        /// Its matrix.
        pub batch: usize,
        /// Its row.
        pub row: usize,
        /// Its column.
        pub column: usize,
    }

    /// Adds `extra[column]`, unless `extra` is empty.
    pub struct Bias;

    impl<T: Real> Epilogue<T> for Bias {
        fn apply(sum: f32, at: Position, extra: &[T]) -> f32 {
            sum + extra.get(at.column).map_or(0.0, |bias| bias.widen())
        }

        fn is_identity(extra: &[T]) -> bool {
            extra.is_empty()
        }
    }

    /// Sums go to `partials` as they are if the depth is split, and otherwise through the epilogue to `out`.
    pub struct Output<'a, T> {
        pub job: Job,
        pub extra: &'a [T],
        pub partials: &'a mut [f32],
        pub out: &'a mut [T],
    }

    /// Where a warp turns 16 by 32 sums from the tensor cores' order into rows. The padding spreads them over the
    /// banks.
    #[repr(C, align(16))]
    pub struct Staging([[Pair; 20]; 16]);

    #[repr(C, align(8))]
    struct Pair([f32; 2]);

    impl<T: Real> Output<'_, T> {
        /// Stores adjacent sums from this row and column of a part, as far as the matrix goes.
        pub fn store<E: Epilogue<T>, const N: usize>(
            &mut self,
            part: Part,
            [row, column]: [u32; 2],
            mut sums: [f32; N],
        ) {
            let (job, row, column) = (self.job, part.row + row, part.column + column);
            if row >= job.rows || column >= job.columns {
                return;
            }
            let (layer, count) = (part.split * job.batches + part.batch, (job.columns - column) as usize);
            let start = (layer as usize * job.rows as usize + row as usize) * job.columns as usize + column as usize;
            if job.splits > 1 {
                return masked::store(self.partials, start, count, sums);
            }
            if !E::is_identity(self.extra) {
                #[unroll]
                for i in 0..N {
                    if i < count {
                        let at =
                            Position { batch: part.batch as usize, row: row as usize, column: column as usize + i };
                        sums[i] = E::apply(sums[i], at, self.extra);
                    }
                }
            }
            masked::store(self.out, start, count, sums.map(T::round_from));
        }

        /// Stores a warp's `count` pieces of 16 by 32 sums, each at its `corner` in the part.
        pub fn store_pieces<E: Epilogue<T>>(
            &mut self,
            part: Part,
            staging: &mut Staging,
            sums: impl Fn(usize, usize) -> tensor::Sums,
            count: usize,
            corner: impl Fn(u32) -> [u32; 2],
        ) {
            let (row, column) = (warp::lane() as u32 / 4, warp::lane() as u32 % 4 * 8);
            let (packets, size) = (self.job.columns / 8, self.job.rows as usize * self.job.columns as usize / 8);
            let is_aligned = self.job.columns.is_multiple_of(8) & masked::is_whole::<8, T>(self.out) & (size < 1 << 31);
            if is_aligned & (self.job.splits == 1) & E::is_identity(self.extra) {
                let mut out = masked::PacketsMut::<T, 8>::new(self.out, part.batch as usize * size, size as u32);
                #[unroll]
                for piece in 0..count {
                    let (halves, [top, left]) = ([sums(piece, 0), sums(piece, 1)], corner(piece as u32));
                    #[unroll]
                    for lower in 0..2 {
                        let pairs = std::array::from_fn(|pair| {
                            [0, 1].map(|i| T::round_from(halves[pair / 2].0[pair % 2 * 4 + 2 * lower + i]))
                        });
                        let (down, across) =
                            (part.row + top + row + 8 * lower as u32, (part.column + left + column) / 8);
                        let index = if (down < self.job.rows) & (across < packets) {
                            down * packets + across
                        } else {
                            u32::MAX
                        };
                        out.set(index, adjacent(pairs));
                    }
                }
                return;
            }
            // This loop stays rolled, so that a kernel holds the epilogue once. Only the choice of registers is not.
            #[unroll(1)]
            for turn in 0..2 * count as u32 {
                if turn % 2 == 0 {
                    #[unroll]
                    for piece in 0..count {
                        if turn == 2 * piece as u32 {
                            staging.replace([sums(piece, 0), sums(piece, 1)]);
                        }
                    }
                }
                let ([top, left], row) = (corner(turn / 2), turn % 2 * 8 + row);
                self.store::<E, 8>(part, [top + row, left + column], staging.read(row, column));
            }
        }
    }

    /// Four lanes hold a row, each a pair of every 8 elements. This gives each 8 adjacent ones.
    fn adjacent<T: Real>(pairs: [[T; 2]; 4]) -> [T; 8] {
        // SAFETY: they are numbers, and each result has the size of its source.
        unsafe {
            if size_of::<T>() == 2 {
                transmute_copy(&transposed::<u32>(transmute_copy(&pairs)))
            } else {
                transmute_copy(&transposed(pairs))
            }
        }
    }

    /// Exchanges the place in the array with the place among four lanes.
    fn transposed<V: Copy>(mut held: [V; 4]) -> [V; 4] {
        #[unroll]
        for (bit, low) in [(1, 0), (1, 2), (2, 0), (2, 1)] {
            let (is_high, first, second) = (warp::lane() & bit != 0, held[low], held[low + bit]);
            let theirs = warp::shuffle_xor(if is_high { first } else { second }, bit);
            (held[low], held[low + bit]) = if is_high { (theirs, second) } else { (first, theirs) };
        }
        held
    }

    impl Staging {
        fn replace(&mut self, halves: [tensor::Sums; 2]) {
            warp::sync();
            #[unroll]
            for pair in 0..8 {
                let (sums, (row, column)) = (halves[pair / 4].0, tensor::Sums::position(pair % 4 * 2));
                self.0[row][pair / 4 * 8 + column / 2] = Pair([sums[pair % 4 * 2], sums[pair % 4 * 2 + 1]]);
            }
            warp::sync();
        }

        fn read(&self, row: u32, column: u32) -> [f32; 8] {
            let pairs = [0, 1, 2, 3].map(|pair| self.0[row as usize][column as usize / 2 + pair].0);
            std::array::from_fn(|i| pairs[i / 2][i % 2])
        }
    }
}
