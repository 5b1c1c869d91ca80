//! The threads that share a row: part of a warp, some warps, or some blocks of a cluster.

pub(super) use device::*;

#[gpu_runtime::device]
mod device {
    use gpu_runtime::prelude::*;

    use crate::nn::Real;
    use crate::nn::rows::operation::{Columns, Fit, Loaded, Relative, RowOperation};

    pub const BLOCK: usize = 256;
    pub const WIDE_BLOCK: usize = 512;
    pub const CLUSTER: usize = 8;
    /// The adjacent elements that a thread moves at once.
    pub const PACKET: usize = 8;
    /// What it moves of rows that are whole packets only of half that size.
    pub const QUAD: usize = 4;
    /// The elements that it keeps in registers, if it moves packets and if it moves them one by one.
    pub const HELD: usize = 32;
    const FEW: usize = 8;
    /// What it keeps of the up to 22 elements around a skewed row's packets, and the least team that so holds them all.
    const EDGE: usize = 3;
    pub const LEAST_SKEWED: usize = 8;

    /// The columns of a row, the base 2 logarithm of its team's size, about how many elements a block takes, and how
    /// far ahead of those it prefetches.
    pub type Rows = [u32; 4];

    /// Room for any summary.
    pub type Words = [f32; 4];

    #[derive(Clone, Copy)]
    pub struct Team {
        pub size: usize,
        pub columns: u32,
        pub share: u32,
        pub ahead: u32,
        /// The caller's place in it.
        pub rank: u32,
        pub row: usize,
    }

    /// The packets of a row, which its team takes in stretches of `COUNT` elements a thread.
    #[derive(Clone, Copy)]
    struct Body<const N: usize, const COUNT: usize> {
        /// The elements before them, if the row does not start or end with a packet.
        skew: Option<u32>,
        packets: u32,
        /// Whether there can be several stretches. All but the last are then read a second time.
        stretches: bool,
    }

    impl Team {
        pub fn new([columns, logarithm, share, ahead]: Rows) -> Self {
            let logarithm = if block::size() == 1 { 0 } else { logarithm % 16 };
            let (me, size) = (block::position().x * block::size() + thread::index(), 1 << logarithm);
            Self { size, columns, share, ahead, rank: (me & (size - 1)) as u32, row: me >> logarithm }
        }

        /// Rewrites its row of `x` into `out`, which may be empty, and gives the row's summary.
        pub fn run<T: Real, O: RowOperation>(
            self,
            stretches: bool,
            operation: O,
            x: &[T],
            out: &mut [T],
        ) -> O::Summary {
            let lead = masked::lead::<PACKET, T>(x, 0);
            let are_alike = (out.is_empty() | (lead == masked::lead::<PACKET, T>(out, 0))) & operation.is_aligned();
            // Only the commonest kernel is given the code for them.
            let takes_quads = !stretches && cluster::size() == 1 && self.columns as usize <= self.size * HELD;
            if are_alike & (lead == 0) & self.columns.is_multiple_of(PACKET as u32) {
                let body = Body::<PACKET, HELD> { skew: None, packets: self.columns / PACKET as u32, stretches };
                self.run_on(body, operation, x, out)
            } else if takes_quads && are_alike & (lead == 0) & self.columns.is_multiple_of(QUAD as u32) {
                let body = Body::<QUAD, HELD> { skew: None, packets: self.columns / QUAD as u32, stretches };
                self.run_on(body, operation, x, out)
            } else if are_alike & (self.size >= LEAST_SKEWED) {
                let skew = masked::lead::<PACKET, T>(x, self.start()) as u32;
                let packets = self.columns.saturating_sub(skew + PACKET as u32) / PACKET as u32;
                self.run_on(Body::<PACKET, HELD> { skew: Some(skew), packets, stretches }, operation, x, out)
            } else {
                self.run_singly(operation, x, out)
            }
        }

        /// As `run`, element by element.
        pub fn run_singly<T: Real, O: RowOperation>(self, operation: O, x: &[T], out: &mut [T]) -> O::Summary {
            self.run_on(Body::<1, FEW> { skew: None, packets: self.columns, stretches: true }, operation, x, out)
        }

        /// A block loads, sums up and stores in turn. This keeps the memory busy all the while.
        pub fn prefetch<T>(self, x: &[T]) {
            if thread::index() == 0 {
                let start = block::position().x * self.share as usize + self.ahead as usize;
                masked::prefetch(x, start, self.share + PACKET as u32);
            }
        }

        fn run_on<const N: usize, const COUNT: usize, T: Real, O: RowOperation>(
            self,
            body: Body<N, COUNT>,
            operation: O,
            x: &[T],
            out: &mut [T],
        ) -> O::Summary {
            let start = self.start() + body.skew.unwrap_or(0) as usize;
            let (packets, stretch) =
                (masked::Packets::<T, N>::at(x, start, body.packets), (self.size * COUNT / N) as u32);
            let load = |first: u32| Self::load::<N, COUNT, T>(&packets, |held| first + self.place(held));
            // The edges are counted as if they were adjacent.
            let edge = |held: usize| match body.skew {
                Some(skew) if self.place(held) >= skew => self.place(held) + body.packets * N as u32,
                _ => self.place(held),
            };
            let columns = masked::Packets::<T, 1>::at(x, self.start(), self.columns);
            let edges = body.skew.map(|_| Self::load::<1, EDGE, T>(&columns, edge));
            let (loaded, mut first) = (load(0), 0);
            if !body.stretches {
                self.prefetch(x);
            }

            let (edges, (mut own, mut held)) = (edges.map(O::summarize), O::summarize(loaded));
            if body.stretches {
                // In groups of about the root of their number, the rounding errors of many merges stay small.
                let group = stretch << (((body.packets >> stretch.trailing_zeros()) | 1).ilog2() / 2);
                let mut earlier = None;
                while first + stretch < body.packets {
                    first += stretch;
                    let latest = O::summarize(load(first));
                    (earlier, own) = match first & (group - 1) {
                        0 => (Some(earlier.map_or(own, |earlier| O::merge(earlier, own))), latest.0),
                        _ => (earlier, O::merge(own, latest.0)),
                    };
                    held = latest.1;
                }
                own = earlier.map_or(own, |earlier| O::merge(earlier, own));
            }
            let of_row = self.reduce(edges.map_or(own, |edges| O::merge(own, edges.0)), O::merge);
            if !operation.rewrites() {
                return of_row;
            }

            if let Some((_, held)) = edges {
                let mut out = masked::PacketsMut::<T, 1>::at(out, self.start(), self.columns);
                write(&operation, of_row, held, |held| Columns { packet: edge(held), fit: Fit::Whole }, &mut out);
            }
            let mut out = masked::PacketsMut::<T, N>::at(out, start, body.packets);
            loop {
                let columns = |held: usize| Columns {
                    packet: first + self.place(held),
                    fit: body.skew.map_or(Fit::Whole, Fit::Skewed),
                };
                write(&operation, of_row, held, columns, &mut out);
                if !body.stretches || first == 0 {
                    return of_row;
                }
                first -= stretch;
                held = O::summarize(load(first)).1;
            }
        }

        fn start(self) -> usize {
            self.row * self.columns as usize
        }

        /// Of one of the thread's packets, in a stretch.
        pub fn place(self, held: usize) -> u32 {
            self.rank + (held * self.size) as u32
        }

        /// The packets at the thread's `place`s.
        fn load<const N: usize, const COUNT: usize, T: Real>(
            from: &masked::Packets<T, N>,
            place: impl Fn(usize) -> u32,
        ) -> Loaded<COUNT> {
            let (mut values, mut count) = ([0.0; COUNT], 0);
            #[unroll]
            for held in 0..COUNT / N {
                count = if from.has(place(held)) { (N * (held + 1)) as u32 } else { count };
                for (i, value) in from.get(place(held)).into_iter().enumerate() {
                    values[held * N + i] = value.widen();
                }
            }
            Loaded { values, are_inside: std::array::from_fn(|i| from.has(place(i / N))), count }
        }

        /// The values of all its threads merged, in each of them.
        pub fn reduce<S: Copy>(self, own: S, merge: impl Fn(S, S) -> S) -> S {
            if block::size() == 1 {
                return own;
            }
            let mut merged = among_lanes(self.size.min(warp::SIZE), own, &merge);
            if self.size > warp::SIZE {
                let (of_warps, count) = (shared::<[S; warp::SIZE]>(), self.size.min(block::size()) / warp::SIZE);
                warp::once(|| of_warps[warp::index()] = merged);
                block::sync();
                merged = among_lanes(count, of_warps[teammate(warp::index(), count) % warp::SIZE], &merge);
            }
            if cluster::size() > 1 && self.size > block::size() {
                let count = self.size / block::size();
                let of_teammate = tensor::exchange(to_words(merged), teammate(cluster::rank(), count));
                merged = among_lanes(count, from_words(of_teammate), &merge);
            }
            merged
        }
    }

    fn write<const N: usize, const COUNT: usize, T: Real, O: RowOperation>(
        operation: &O,
        of_row: O::Summary,
        Relative { origin, values }: Relative<COUNT>,
        columns: impl Fn(usize) -> Columns<N>,
        out: &mut masked::PacketsMut<T, N>,
    ) {
        #[unroll]
        for held in 0..COUNT / N {
            // A team is more than half full, so only this test is likely to save work.
            if held > 0 && 4 * held * N == 3 * COUNT && !out.has(columns(held).packet) {
                break;
            }
            let part = Relative { origin, values: std::array::from_fn(|i| values[held * N + i]) };
            out.set(columns(held).packet, operation.rewrite(of_row, columns(held), part).map(T::round_from));
        }
    }

    #[repr(C)]
    struct Padded<S>(S, Words);

    pub fn to_words<S>(summary: S) -> Words {
        // SAFETY: a summary is up to four `f32`, and the padding supplies the rest.
        unsafe { std::mem::transmute_copy(&Padded(summary, [0.0; 4])) }
    }

    pub fn from_words<S>(words: Words) -> S {
        // SAFETY: a summary is up to four `f32`.
        unsafe { std::mem::transmute_copy(&words) }
    }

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
