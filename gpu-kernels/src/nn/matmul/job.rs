//! What a kernel is told of a product, and how it finds its part.

pub use device::*;
use gpu_runtime::Result;

use super::{Plan, SIZE_LIMIT};
use crate::nn::refusal;

impl Job {
    pub(super) fn new(
        plan: Plan,
        [batches, rows, columns, depth]: [usize; 4],
        left: Factor,
        right: Factor,
    ) -> Result<Self> {
        let ([part_rows, part_columns], stretch) = (plan.method.part(columns), plan.stretch(depth));
        let (down, across, splits) =
            (rows.div_ceil(part_rows), columns.div_ceil(part_columns), depth.div_ceil(stretch).max(1));
        let parts = (batches * down * across).saturating_mul(splits);
        if parts > SIZE_LIMIT {
            return Err(refusal("matmul", "out", format!("has more than {SIZE_LIMIT} tiles: split the batch")));
        }
        let [batches, rows, columns, depth, stretch, splits, down, across, parts] =
            [batches, rows, columns, depth, stretch, splits, down, across, parts].map(|size| size as u32);
        let [of_matrix, of_band, last_band, by_splits] =
            [down * across, across.saturating_mul(BAND), down % BAND, splits].map(Divisor::new);
        let order = Order { of_matrix, of_band, full_bands: down / BAND, last_band, splits: by_splits };
        Ok(Self { batches, rows, columns, depth, stretch, splits, parts, order, left, right })
    }
}

impl Divisor {
    fn new(value: u32) -> Self {
        Self { value, reciprocal: u32::MAX / value.max(1) }
    }
}

#[gpu_runtime::device]
mod device {
    use gpu_runtime::prelude::*;

    /// Parts that run at the same time lie in a band of this height, so that they share factors in the L2 cache.
    pub const BAND: u32 = 8;

    #[derive(Clone, Copy, Debug, Pod, Zeroable)]
    #[bytemuck(crate = "gpu_runtime::bytemuck")]
    #[repr(C)]
    pub struct Job {
        pub batches: u32,
        pub rows: u32,
        pub columns: u32,
        pub depth: u32,
        /// The depth of each of the `splits`.
        pub stretch: u32,
        pub splits: u32,
        pub parts: u32,
        pub order: Order,
        pub left: Factor,
        pub right: Factor,
    }

    /// How parts are numbered.
    #[derive(Clone, Copy, Debug, Pod, Zeroable)]
    #[bytemuck(crate = "gpu_runtime::bytemuck")]
    #[repr(C)]
    pub struct Order {
        /// The parts of one matrix, and of a band.
        pub of_matrix: Divisor,
        pub of_band: Divisor,
        pub full_bands: u32,
        /// The height of the band after those.
        pub last_band: Divisor,
        pub splits: Divisor,
    }

    /// A product starts with four divisions in a row, which a small one would feel.
    #[derive(Clone, Copy, Debug, Pod, Zeroable)]
    #[bytemuck(crate = "gpu_runtime::bytemuck")]
    #[repr(C)]
    pub struct Divisor {
        pub value: u32,
        pub reciprocal: u32,
    }

    /// How a factor lies in memory. Its lines are the left one's rows, and the right one's columns.
    #[derive(Clone, Copy, Debug, Pod, Zeroable)]
    #[bytemuck(crate = "gpu_runtime::bytemuck")]
    #[repr(C)]
    pub struct Factor {
        /// 1, or the batches.
        pub count: u32,
        pub stride: u32,
        /// 1 if the elements of a line are adjacent.
        pub along_depth: u32,
    }

    /// A rectangle of one matrix of the output, over one stretch of the depth.
    #[derive(Clone, Copy)]
    pub struct Part {
        pub batch: u32,
        pub split: u32,
        pub row: u32,
        pub column: u32,
        pub first_depth: u32,
        pub depth: u32,
    }

    impl Job {
        pub fn part(&self, index: u32, [rows, columns]: [u32; 2]) -> Part {
            let (layer, within) = self.order.of_matrix.divide(index);
            let (batch, split) = self.order.splits.divide(layer);
            let (band, within) = self.order.of_band.divide(within);
            let (across, down) = if band < self.order.full_bands {
                (within / BAND, within % BAND)
            } else {
                self.order.last_band.divide(within)
            };
            let (row, first_depth) = ((band * BAND + down) * rows, split * self.stretch);
            Part {
                batch,
                split,
                row,
                column: across * columns,
                first_depth,
                depth: self.stretch.min(self.depth - first_depth),
            }
        }
    }

    impl Factor {
        /// A pair for the lines and the depth, in the order of its rows and columns in memory.
        pub fn stored(self, lines: u32, depth: u32) -> [u32; 2] {
            if self.along_depth == 1 { [lines, depth] } else { [depth, lines] }
        }

        pub fn corner(self, batch: u32, line: u32, depth: u32) -> tensor::Corner {
            let [row, column] = self.stored(line, depth);
            tensor::Corner { matrix: if self.count == 1 { 0 } else { batch }, row, column }
        }

        /// The index at which a part starts a line, or the last one, and the step along it.
        pub fn line(self, part: Part, [lines, depth]: [u32; 2], line: u32) -> (usize, usize) {
            let (corner, stride) =
                (self.corner(part.batch, line.min(lines - 1), part.first_depth), self.stride as usize);
            let row = corner.matrix as usize * self.stored(lines, depth)[0] as usize + corner.row as usize;
            (row * stride + corner.column as usize, if self.along_depth == 1 { 1 } else { stride })
        }

        pub fn matrices<T: tensor::Operand>(self, elements: &[T], lines: u32, depth: u32) -> tensor::Matrices<'_, T> {
            tensor::Matrices::new(elements, self.count, self.stored(lines, depth), self.stride)
        }

        /// Whether its tiles lie along the depth. Those of `f32` always do.
        pub fn is_along_depth<T>(self) -> bool {
            size_of::<T>() == 4 || self.along_depth == 1
        }
    }

    impl Divisor {
        /// The quotient and the remainder. The estimate is at most 1 too small.
        fn divide(self, dividend: u32) -> (u32, u32) {
            let quotient = ((u64::from(dividend) * u64::from(self.reciprocal)) >> 32) as u32;
            let rest = dividend - quotient * self.value;
            if rest < self.value { (quotient, rest) } else { (quotient + 1, rest - self.value) }
        }
    }
}
