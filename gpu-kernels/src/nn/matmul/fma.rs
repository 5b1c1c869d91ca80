//! The product by plain multiply-adds, for every device, and for `f32` with all its bits.

use device::{Feed, Panels, Seat};
use gpu_runtime::prelude::*;

use super::job::Job;
use super::output::{Epilogue, Output};
use crate::nn::Real;

/// A block computes `SIDE` by `SIDE` sums. While it multiplies one step of the depth, it fetches the next.
#[kernel(block = 256, resident = if SIDE == 64 { 3 } else { 2 }, simulated_on_cpu)]
pub fn multiply<T: Real, E: Epilogue<T>, const SIDE: usize>(
    job: Job,
    a: &[T],
    b: &[T],
    extra: &[T],
    partials: &mut [f32],
    out: &mut [T],
) {
    let (panels, seat) = (shared::<Panels<SIDE>>(), Seat::<SIDE>::new());
    let part = job.part(block::index() as u32, [SIDE as u32; 2]);
    let left = Feed::<T, SIDE>::new(a, job.left, [job.rows, job.depth], part, part.row);
    let right = Feed::<T, SIDE>::new(b, job.right, [job.columns, job.depth], part, part.column);

    let [row, column] = seat.position(0, 0);
    let (is_idle, mut sums) = ((part.row + row >= job.rows) | (part.column + column >= job.columns), [[0.0; 8]; 8]);
    let mut fetched = [left.fetch(0), right.fetch(0)];
    for step in 0..part.depth.div_ceil(Panels::<SIDE>::DEPTH as u32) {
        let first_panel = step as usize % 2 * 2;
        left.stash(fetched[0], panels, first_panel);
        right.stash(fetched[1], panels, first_panel + 1);
        block::sync();
        fetched = [left.fetch(step + 1), right.fetch(step + 1)];
        let depth = if is_idle { 0 } else { part.depth - step * Panels::<SIDE>::DEPTH as u32 };
        seat.add_products(panels, first_panel, depth, &mut sums);
    }

    let mut output = Output { job, extra, partials, out };
    if Seat::<SIDE>::SLICES > 1 {
        let (me, sum) = (thread::index() as u32, seat.add_slices(panels, sums));
        return output.store::<E, 1>(part, [me / 16, me % 16], [sum]);
    }
    // The loop stays rolled, so that the kernel holds the epilogue once. The rows move up through the registers.
    #[unroll(1)]
    for row in 0..Seat::<SIDE>::HELD {
        for half in 0..Seat::<SIDE>::HELD / 4 {
            let four = std::array::from_fn(|i| sums[0][4 * half + i]);
            output.store::<E, 4>(part, seat.position(row, 4 * half), four);
        }
        sums = std::array::from_fn(|row| sums[(row + 1).min(7)]);
    }
}

#[device]
mod device {
    use gpu_runtime::prelude::*;

    use crate::nn::Real;
    use crate::nn::matmul::job::{Factor, Part};

    #[derive(Clone, Copy)]
    #[repr(C, align(16))]
    struct Quad([f32; 4]);

    /// Both factors for two steps. A panel has a padded row of `SIDE` lines for each unit of depth.
    #[repr(C)]
    pub struct Panels<const SIDE: usize>([Quad; 2688]);

    impl<const SIDE: usize> Panels<SIDE> {
        /// Of a step, in which each thread fetches two quads of each factor.
        pub const DEPTH: usize = 2048 / SIDE;

        /// The gap after every eight rows gives each lane its own bank, when a warp writes across them.
        fn index(panel: usize, depth: usize, quad: usize) -> usize {
            let row = |depth: usize| depth * (SIDE / 4 + 1) + depth / 8 * 2;
            panel * row(Self::DEPTH) + row(depth) + quad
        }
    }

    /// A thread's share in bringing one factor to the panels: two quads in each step.
    pub struct Feed<'a, T, const SIDE: usize> {
        /// From the part's first line and depth on.
        elements: &'a [T],
        /// The same as quads, if they `are_aligned`. Distances in memory are then counted in those.
        quads: masked::Packets<'a, T, 4>,
        are_aligned: bool,
        along_depth: bool,
        /// Where its first quad starts, how much later the second, and how far both move in a step.
        start: usize,
        gap: usize,
        advance: usize,
        /// The lines from its first quad on, and the depth from each quad on, or none if its line is outside.
        lines: u32,
        depths: [u32; 2],
        /// Of its first element in a panel.
        slot: usize,
    }

    impl<'a, T: Real, const SIDE: usize> Feed<'a, T, SIDE> {
        pub fn new(all: &'a [T], factor: Factor, [lines, depth]: [u32; 2], part: Part, first_line: u32) -> Self {
            let elements = all.get(factor.line(part, [lines, depth], first_line).0..).unwrap_or(&all[..0]);
            let are_aligned =
                masked::is_whole::<4, T>(elements) & factor.stride.is_multiple_of(4) & (elements.len() < 1 << 33);
            let (along_depth, lines) = (factor.along_depth == 1, lines.saturating_sub(first_line));
            let distance = |(line, k): (usize, usize)| {
                let [row, column] = factor.stored(line as u32, k as u32);
                (row as usize * factor.stride as usize + column as usize) >> if are_aligned { 2 } else { 0 }
            };
            let places = [0, 256].map(|offset| Self::place(along_depth, thread::index() + offset));
            Self {
                elements,
                quads: masked::Packets::new(if are_aligned { elements } else { &all[..0] }, 0, u32::MAX),
                are_aligned,
                along_depth,
                start: distance(places[0]),
                gap: distance(Self::place(along_depth, 256)),
                advance: distance((0, Panels::<SIDE>::DEPTH)),
                lines: lines.saturating_sub(places[0].0 as u32),
                depths: places
                    .map(|(line, k)| if (line as u32) < lines { part.depth.saturating_sub(k as u32) } else { 0 }),
                slot: 4 * Panels::<SIDE>::index(0, places[0].1, 0) + places[0].0,
            }
        }

        /// What lies past the lines or the depth is zeros.
        pub fn fetch(&self, step: u32) -> [[T; 4]; 2] {
            let start = |quad: usize| self.start + step as usize * self.advance + quad * self.gap;
            let done = step * Panels::<SIDE>::DEPTH as u32;
            if self.are_aligned {
                return [0, 1]
                    .map(|quad| self.quads.get(if done < self.depths[quad] { start(quad) as u32 } else { u32::MAX }));
            }
            [0, 1].map(|quad| {
                let depth = self.depths[quad].saturating_sub(done);
                let count = if self.along_depth | (depth == 0) { depth } else { self.lines };
                let from = masked::Packets::<T, 1>::at(self.elements, start(quad), count);
                std::array::from_fn(|i| from.get(i as u32)[0])
            })
        }

        pub fn stash(&self, fetched: [[T; 4]; 2], panels: &mut Panels<SIDE>, panel: usize) {
            let index = |along_depth: bool, quad: usize, deeper: usize| {
                let (line, k) = Self::place(along_depth, 256 * quad);
                self.slot / 4 + Panels::<SIDE>::index(panel, k + deeper, line / 4)
            };
            if self.along_depth {
                #[unroll]
                for i in 0..8 {
                    panels.0[index(true, i / 4, i % 4)].0[self.slot % 4] = fetched[i / 4][i % 4].widen();
                }
            } else {
                for (quad, values) in fetched.into_iter().enumerate() {
                    panels.0[index(false, quad, 0)] = Quad(values.map(T::widen));
                }
            }
        }

        /// The line and the depth at which one of a step's quads starts. Neighbours read adjacent memory.
        fn place(along_depth: bool, index: usize) -> (usize, usize) {
            match along_depth {
                true => (index / 4 % SIDE, index / 4 / SIDE * 16 + index % 4 * 4),
                false => (index % (SIDE / 4) * 4, index / (SIDE / 4)),
            }
        }
    }

    /// Which sums a thread computes: its quads of rows and of columns, and its slice of the depth.
    #[derive(Clone, Copy)]
    pub struct Seat<const SIDE: usize> {
        down: usize,
        across: usize,
        slice: usize,
    }

    impl<const SIDE: usize> Seat<SIDE> {
        /// Its rows, and its columns.
        pub const HELD: usize = if SIDE == 128 { 8 } else { 4 };
        /// The smallest part has more threads than seats, so they share the depth.
        pub const SLICES: usize = if SIDE == 16 { 16 } else { 1 };

        pub fn new() -> Self {
            let me = thread::index();
            if Self::SLICES > 1 {
                return Self { down: me / 4 % 4, across: me % 4, slice: me / 16 };
            }
            // A warp is 4 seats by 8. Shared memory serves it twice as fast if each four lanes are 2 by 2.
            Self { down: me / 64 * 4 + me / 16 % 2 * 2 + me % 2, across: me / 32 % 2 * 8 + me / 2 % 8, slice: 0 }
        }

        pub fn position(self, row: usize, column: usize) -> [u32; 2] {
            [(row / 4 * 64 + self.down * 4 + row % 4) as u32, (column / 4 * 64 + self.across * 4 + column % 4) as u32]
        }

        /// Adds at least the first `depth` units of a step.
        pub fn add_products(self, panels: &Panels<SIDE>, first_panel: usize, depth: u32, sums: &mut [[f32; 8]; 8]) {
            #[unroll]
            for turn in 0..Panels::<SIDE>::DEPTH / Self::SLICES {
                // Only the middle size takes the narrow and shallow products for which this test pays.
                if SIDE == 64 && turn % 8 == 0 && depth <= turn as u32 {
                    break;
                }
                let k = turn * Self::SLICES + self.slice;
                let read = |panel: usize, seat: usize| {
                    let first = Panels::<SIDE>::index(panel, k, seat);
                    [panels.0[first].0, panels.0[first + Self::HELD / 8 * 16].0]
                };
                let (left, right) = (read(first_panel, self.down), read(first_panel + 1, self.across));
                #[unroll]
                for row in 0..Self::HELD {
                    #[unroll]
                    for column in 0..Self::HELD {
                        let (a, b) = (left[row / 4][row % 4], right[column / 4][column % 4]);
                        sums[row][column] = a.mul_add(b, sums[row][column]);
                    }
                }
            }
        }

        /// Gives thread `i` the whole sum for element `i` of a part of 16 by 16.
        pub fn add_slices(self, panels: &mut Panels<SIDE>, sums: [[f32; 8]; 8]) -> f32 {
            block::sync();
            for row in 0..4 {
                let [a, b, c, d, ..] = sums[row];
                panels.0[self.slice * 64 + (self.down * 4 + row) * 4 + self.across] = Quad([a, b, c, d]);
            }
            block::sync();
            (0..Self::SLICES).map(|slice| panels.0[slice * 64 + thread::index() / 4].0[thread::index() % 4]).sum()
        }
    }
}
