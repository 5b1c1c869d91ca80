//! The threads that share a row: part of a warp, some warps, or some blocks of a cluster.

pub(super) use device::*;
use gpu_runtime::Result;
use gpu_runtime::prelude::*;

use crate::nn::{count_rows, refusal};

/// Positions in a row are counted in 32 bits.
const MOST_COLUMNS: usize = 1 << 31;

/// How a launch deals out rows.
pub(super) struct Plan {
    /// Whether it is for a kernel with [`WIDE_BLOCK`] and [`CLUSTER`].
    pub is_wide: bool,
    /// Whether a row is more than its team holds.
    pub stretches: bool,
    /// Whether it is for [`Team::run_staged`].
    pub is_staged: bool,
    pub rows: Rows,
    pub shape: Shape,
}

impl Plan {
    /// For the `len` elements of the parameter `x` of `callee`.
    pub fn new<T>(callee: &str, len: usize, columns: usize, has_clusters: bool) -> Result<Self> {
        let count = count_rows(callee, "x", len, columns)?;
        if columns > MOST_COLUMNS {
            return Err(refusal(callee, "x", format!("has rows of more than {MOST_COLUMNS} columns")));
        }
        // Two neighbours fill a sector of memory, so even a short row gets both.
        let wanted = columns.div_ceil(HELD).max(columns.div_ceil(PACKET).min(2)).next_power_of_two();
        let is_wide = has_clusters && wanted > BLOCK;
        let (block, cluster) = if is_wide { (WIDE_BLOCK, CLUSTER) } else { (BLOCK, 1) };
        let team = wanted.min(block * cluster);
        let shape = Shape::grid((count * team).div_ceil(block).next_multiple_of(cluster));
        // Element by element, such a team would use half a sector of memory at a time, or less.
        let is_staged = team > 1 && team * size_of::<T>() <= 16 && !columns.is_multiple_of(PACKET);
        Ok(Self { is_wide, stretches: team < wanted, is_staged, rows: [columns as u32, team.ilog2()], shape })
    }
}

#[device]
mod device {
    use gpu_runtime::prelude::*;

    use crate::nn::Real;

    pub const BLOCK: usize = 256;
    pub const WIDE_BLOCK: usize = 512;
    pub const CLUSTER: usize = 8;
    /// The elements that a thread keeps in registers.
    pub const HELD: usize = 32;
    /// The adjacent elements that it moves at once, where rows are aligned.
    pub const PACKET: usize = 8;

    /// The columns of a row, and the base 2 logarithm of its team's size.
    pub type Rows = [u32; 2];

    /// What is done to each row.
    pub trait RowOperation {
        /// Up to four `f32`, in `repr(C)`.
        type Summary: Copy;

        /// What stands in for the values past the row's end, given the thread's first.
        fn padding(first: f32) -> f32;

        /// Sums up the first `count` values. The others are padding.
        fn summarize(values: [f32; HELD], count: u32) -> Self::Summary;

        /// Only if `second` is of no values can `first` be so too.
        fn merge(first: Self::Summary, second: Self::Summary) -> Self::Summary;

        /// Whether the slices that `rewrite` reads are whole packets.
        fn is_aligned(&self) -> bool {
            true
        }

        /// The results for the row's packet with this index.
        fn rewrite<const N: usize>(&self, of_row: Self::Summary, packet: u32, values: [f32; N]) -> [f32; N];
    }

    /// With `STRETCHES`, a row that it can't hold is taken in stretches, and all but the last are read a second time.
    #[derive(Clone, Copy)]
    pub struct Team<const STRETCHES: bool> {
        size: usize,
        columns: u32,
        /// The caller's place in it.
        pub rank: u32,
        pub row: usize,
    }

    impl<const STRETCHES: bool> Team<STRETCHES> {
        pub fn new([columns, logarithm]: Rows) -> Self {
            let (me, size) = (block::position().x * block::size() + thread::index(), 1 << (logarithm % 16));
            Self { size, columns, rank: (me & (size - 1)) as u32, row: me >> logarithm }
        }

        /// Rewrites its row of `x` into `out`, which may be empty, and gives the row's summary.
        pub fn run<T: Real, O: RowOperation>(self, operation: O, x: &[T], out: &mut [T]) -> O::Summary {
            let are_whole = masked::is_whole::<PACKET, T>(x) & masked::is_whole::<PACKET, T>(out);
            if are_whole & self.columns.is_multiple_of(PACKET as u32) & operation.is_aligned() {
                self.run_in::<PACKET, T, O>(operation, x, out)
            } else {
                self.run_in::<1, T, O>(operation, x, out)
            }
        }

        /// As `run`, for short rows that are not whole packets. A block's rows pass through shared memory together.
        pub fn run_staged<T: Real, O: RowOperation>(self, operation: O, x: &[T], out: &mut [T]) {
            let staged = &mut shared::<Staged<T>>().0;
            let (rows, columns) = (BLOCK >> self.size.trailing_zeros(), self.columns as usize);
            let (start, packets) = (block::position().x * rows * columns, rows * columns / PACKET);
            let packet =
                |turn: usize| (turn * BLOCK + thread::index(), start + (turn * BLOCK + thread::index()) * PACKET);
            let count = |index: usize| if index < packets { PACKET } else { 0 };
            let loaded: [[T; PACKET]; HELD / PACKET] =
                std::array::from_fn(|turn| masked::load(x, packet(turn).1, count(packet(turn).0)));
            for (turn, values) in loaded.into_iter().enumerate() {
                wide::store(staged, packet(turn).0 * PACKET, values);
            }
            block::sync();
            let first = (thread::index() >> self.size.trailing_zeros()) * columns;
            let (values, _, of_row) = self.summarize::<1, T, O>(&masked::Packets::new(staged, first, self.columns));
            let again = Self { rank: warp::shuffle_xor(self.rank, 0), ..self };
            again.write(
                &operation,
                of_row,
                0,
                values,
                &mut masked::PacketsMut::<T, 1>::new(staged, first, self.columns),
            );
            block::sync();
            for (index, at) in (0..HELD / PACKET).map(packet) {
                masked::store::<PACKET, T>(out, at, count(index), wide::load(staged, index * PACKET));
            }
        }

        fn run_in<const N: usize, T: Real, O: RowOperation>(self, operation: O, x: &[T], out: &mut [T]) -> O::Summary {
            let packets = self.columns / N as u32;
            let x = masked::Packets::<T, N>::new(x, self.row * packets as usize, packets);
            let mut out = masked::PacketsMut::<T, N>::new(out, self.row * packets as usize, packets);
            let (mut values, mut first, of_row) = self.summarize::<N, T, O>(&x);
            // To ptxas this is another rank, so it computes each place again. Keeping all would spill registers.
            let again = Self { rank: if N == 1 { warp::shuffle_xor(self.rank, 0) } else { self.rank }, ..self };
            loop {
                again.write(&operation, of_row, first, values, &mut out);
                if !STRETCHES || first == 0 {
                    return of_row;
                }
                first -= self.stretch::<N>();
                values = self.load::<N, T, O>(&x, first);
            }
        }

        /// The thread's values of the last stretch, the packet at which that starts, and the whole row's summary.
        fn summarize<const N: usize, T: Real, O: RowOperation>(
            self,
            x: &masked::Packets<T, N>,
        ) -> ([f32; HELD], u32, O::Summary) {
            let (mut first, mut earlier) = (0, None);
            loop {
                let values = self.load::<N, T, O>(x, first);
                let latest = O::summarize(values, self.count::<N>(first));
                let own = earlier.map_or(latest, |earlier| O::merge(earlier, latest));
                if !STRETCHES || first + self.stretch::<N>() >= self.columns / N as u32 {
                    return (values, first, self.reduce(own, O::merge));
                }
                (first, earlier) = (first + self.stretch::<N>(), Some(own));
            }
        }

        fn write<const N: usize, T: Real, O: RowOperation>(
            self,
            operation: &O,
            of_row: O::Summary,
            first: u32,
            values: [f32; HELD],
            out: &mut masked::PacketsMut<T, N>,
        ) {
            #[unroll]
            for held in 0..HELD / N {
                let packet = self.packet(first, held);
                let results = operation.rewrite::<N>(of_row, packet, std::array::from_fn(|i| values[held * N + i]));
                out.set(packet, results.map(T::round_from));
            }
        }

        /// The packets that the team holds.
        fn stretch<const N: usize>(self) -> u32 {
            (self.size * (HELD / N)) as u32
        }

        /// How many of the thread's values are inside the row.
        fn count<const N: usize>(self, first: u32) -> u32 {
            let ahead = (self.columns / N as u32 + self.size as u32 - 1).saturating_sub(first + self.rank);
            (ahead >> self.size.trailing_zeros()).min((HELD / N) as u32) * N as u32
        }

        fn packet(self, first: u32, held: usize) -> u32 {
            first + self.rank + held as u32 * self.size as u32
        }

        fn load<const N: usize, T: Real, O: RowOperation>(self, x: &masked::Packets<T, N>, first: u32) -> [f32; HELD] {
            let mut values = [0.0; HELD];
            #[unroll]
            for held in 0..HELD / N {
                for (i, value) in x.get(self.packet(first, held)).into_iter().enumerate() {
                    values[held * N + i] = value.widen();
                }
            }
            std::array::from_fn(|i| {
                if ((i / N * N) as u32) < self.count::<N>(first) { values[i] } else { O::padding(values[0]) }
            })
        }

        /// The values of all its threads merged, in each of them.
        fn reduce<S: Copy>(self, own: S, merge: impl Fn(S, S) -> S) -> S {
            let mut merged = among_lanes(self.size.min(warp::SIZE), own, &merge);
            if self.size > warp::SIZE {
                let (of_warps, count) = (shared::<[S; warp::SIZE]>(), self.size.min(block::size()) / warp::SIZE);
                warp::once(|| of_warps[warp::index()] = merged);
                block::sync();
                merged = among_lanes(count, of_warps[teammate(warp::index(), count) % warp::SIZE], &merge);
            }
            if cluster::size() > 1 && self.size > block::size() {
                let count = self.size / block::size();
                // SAFETY: a summary is no more than four `f32`.
                let of_teammate = unsafe {
                    let own = std::mem::transmute_copy::<Padded<S>, [f32; 4]>(&Padded(merged, [0.0; 4]));
                    std::mem::transmute_copy::<[f32; 4], S>(&tensor::exchange(own, teammate(cluster::rank(), count)))
                };
                merged = among_lanes(count, of_teammate, &merge);
            }
            merged
        }
    }

    #[repr(C, align(16))]
    struct Staged<T>([T; BLOCK * HELD]);

    #[repr(C)]
    struct Padded<S>(S, [f32; 4]);

    /// Of the group of `count` that holds `member`, the one that the caller's lane stands for.
    fn teammate(member: usize, count: usize) -> usize {
        (member & !(count - 1)) | (warp::lane() & (count - 1))
    }

    /// Merges within each group of `count` lanes.
    fn among_lanes<S: Copy>(count: usize, mut value: S, merge: impl Fn(S, S) -> S) -> S {
        #[unroll]
        for step in 0..5 {
            if 1 << step < count {
                value = merge(value, warp::shuffle_down(value, 1 << step));
            }
        }
        warp::shuffle(value, warp::lane() & !(count - 1))
    }
}
