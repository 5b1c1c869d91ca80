//! Short rows that would fill a team's packets badly. A block's rows pass through shared memory together.

pub(super) use device::{MOST_STAGED, STAGED_BYTES, padded, run_staged};

#[gpu_runtime::device]
mod device {
    use gpu_runtime::prelude::*;

    use crate::nn::Real;
    use crate::nn::rows::operation::{Columns, Fit, Loaded, Relative, RowOperation};
    use crate::nn::rows::team::{BLOCK, HELD, PACKET, QUAD, Team};

    /// The columns that a warp holds. A block then has 8 rows, so its share is whole packets.
    pub const MOST_STAGED: usize = warp::SIZE * HELD;

    /// What a block stages for each of its threads.
    pub const STAGED_BYTES: usize = 128;

    #[repr(C, align(16))]
    struct Aligned<T, const N: usize>([T; N]);

    /// As [`Team::run`], for the least team that holds its row. The operation's slices are [`padded`].
    pub fn run_staged<T: Real, O: RowOperation>(team: Team, operation: O, x: &[T], out: &mut [T]) {
        let staged: &mut [T] = if size_of::<T>() == 2 {
            &mut shared::<Aligned<T, { BLOCK * STAGED_BYTES / 2 }>>().0
        } else {
            &mut shared::<Aligned<T, { BLOCK * STAGED_BYTES / 4 }>>().0
        };
        let (start, share) = (block::position().x * team.share as usize, team.share);
        let is_inside = start + share as usize <= x.len();
        team.prefetch(x);
        copy((x, start), (staged, 0), share, is_inside & (masked::lead::<PACKET, T>(x, start) == 0));
        block::sync();
        let logarithm = (team.size as u32).trailing_zeros() % 8;
        let (size, rank) = (team.size.min(warp::SIZE), team.rank % warp::SIZE as u32);
        let team = Team { size, rank, row: thread::index() >> logarithm, ..team };
        let (alone, rows) = (Team { size: 1, rank: 0, ..team }, BLOCK >> logarithm);
        match (team.columns.wrapping_sub(1) / QUAD as u32) >> logarithm {
            0 => rewrite_each::<4, T, O>(alone, rows, &operation, staged),
            1 => rewrite_each::<8, T, O>(alone, rows, &operation, staged),
            2 => rewrite_each::<12, T, O>(alone, rows, &operation, staged),
            3 => rewrite_each::<16, T, O>(alone, rows, &operation, staged),
            4 => rewrite_each::<20, T, O>(team, rows, &operation, staged),
            5 => rewrite_each::<24, T, O>(team, rows, &operation, staged),
            6 => rewrite_each::<28, T, O>(team, rows, &operation, staged),
            _ => rewrite_each::<32, T, O>(team, rows, &operation, staged),
        }
        block::sync();
        let are_packets = is_inside & (masked::lead::<PACKET, T>(out, start) == 0);
        copy((staged, 0), (out, start), share, are_packets);
    }

    /// Copies of two slices that have at most an element for each column, with zeros after them.
    pub fn padded<T: Real>(slices: [&[T]; 2]) -> [&[T]; 2] {
        let (copies, start) = (shared::<[Aligned<T, MOST_STAGED>; 2]>(), thread::index() * QUAD);
        let mut quads = [[T::round_from(0.0); QUAD]; 2];
        if slices.iter().any(|slice| start < slice.len()) {
            quads = slices.map(|slice| masked::load(slice, start, QUAD));
        }
        #[unroll]
        for i in 0..2 {
            masked::PacketsMut::new(&mut copies[i].0, 0, u32::MAX).set(thread::index() as u32, quads[i]);
        }
        [&copies[0].0, &copies[1].0]
    }

    /// The block copies `count` elements. Those that `from` lacks are zeros.
    fn copy<T: Real>((from, first): (&[T], usize), (to, start): (&mut [T], usize), count: u32, are_packets: bool) {
        let place = |turn: usize| (turn * BLOCK + thread::index()) as u32;
        if are_packets {
            let from = masked::Packets::<T, PACKET>::at(from, first, count / PACKET as u32);
            let mut to = masked::PacketsMut::at(to, start, count / PACKET as u32);
            let packets: [_; STAGED_BYTES / 2 / PACKET] = std::array::from_fn(|turn| from.get(place(turn)));
            #[unroll]
            for (turn, values) in packets.into_iter().enumerate() {
                if turn * PACKET * size_of::<T>() < STAGED_BYTES {
                    to.set(place(turn), values);
                }
            }
        } else {
            let from = masked::Packets::<T, 1>::at(from, first, count);
            let mut to = masked::PacketsMut::at(to, start, count);
            #[unroll(16)]
            for turn in 0..STAGED_BYTES / size_of::<T>() {
                to.set(place(turn), from.get(place(turn)));
            }
        }
    }

    /// The block takes its share in turns of so many `rows`.
    fn rewrite_each<const COUNT: usize, T: Real, O: RowOperation>(
        team: Team,
        rows: usize,
        operation: &O,
        staged: &mut [T],
    ) {
        #[unroll(1)]
        for turn in 0..STAGED_BYTES / 2 {
            if (turn * rows) as u32 * team.columns >= team.share {
                break;
            }
            rewrite::<COUNT, T, O>(Team { row: turn * rows + team.row, ..team }, operation, staged);
        }
    }

    /// Each thread takes `COUNT` elements in quads, of which only the last can reach past the row.
    fn rewrite<const COUNT: usize, T: Real, O: RowOperation>(team: Team, operation: &O, staged: &mut [T]) {
        let in_last = team.columns.saturating_sub(team.place(COUNT / QUAD - 1) * QUAD as u32).min(QUAD as u32);
        let is_inside = |i: usize| i + QUAD < COUNT || ((i % QUAD) as u32) < in_last;
        let first = team.row as u32 * team.columns + team.rank * QUAD as u32;
        let index = |i: usize| (first + (i / QUAD * QUAD * team.size) as u32) as usize + i % QUAD;
        // Rows of whole quads would crowd into few banks, unless they moved as such.
        let are_whole = team.columns.is_multiple_of(QUAD as u32);
        // The remainder changes nothing, but spares the tests of bounds.
        let quads = (BLOCK * STAGED_BYTES / size_of::<T>() / QUAD) as u32;
        let quad = |i: usize| {
            if is_inside(i) { (first / QUAD as u32 + (i / QUAD * team.size) as u32) % quads } else { u32::MAX }
        };

        let mut values = [0.0; COUNT];
        if are_whole {
            let quads = masked::Packets::<T, QUAD>::new(staged, 0, u32::MAX);
            #[unroll]
            for held in 0..COUNT / QUAD {
                values[held * QUAD..][..QUAD].copy_from_slice(&quads.get(quad(held * QUAD)).map(T::widen));
            }
        } else {
            let last = masked::Packets::<T, 1>::at(staged, index(COUNT - QUAD), in_last);
            values = std::array::from_fn(|i| match i.checked_sub(COUNT - QUAD) {
                // SAFETY: it is inside its row, and the plan makes a share no more rows than `staged` holds.
                None => unsafe { staged.get_unchecked(index(i)).widen() },
                Some(i) => last.get(i as u32)[0].widen(),
            });
        }
        let (are_inside, count) = (std::array::from_fn(is_inside), (COUNT - QUAD) as u32 + in_last);
        let (own, Relative { origin, mut values }) = O::summarize(Loaded { values, are_inside, count });
        let of_row = if 2 * COUNT <= HELD { own } else { team.reduce(own, O::merge) };
        #[unroll]
        for held in 0..COUNT / QUAD {
            let part = Relative::<QUAD> { origin, values: std::array::from_fn(|i| values[held * QUAD + i]) };
            let results = operation.rewrite(of_row, Columns { packet: team.place(held), fit: Fit::Whole }, part);
            values[held * QUAD..][..QUAD].copy_from_slice(&results);
        }
        if are_whole {
            let mut quads = masked::PacketsMut::<T, QUAD>::new(staged, 0, u32::MAX);
            #[unroll]
            for held in 0..COUNT / QUAD {
                quads.set(quad(held * QUAD), std::array::from_fn(|i| T::round_from(values[held * QUAD + i])));
            }
        } else {
            #[unroll]
            for (i, value) in values.into_iter().enumerate() {
                match i.checked_sub(COUNT - QUAD) {
                    // SAFETY: as for the load.
                    None => unsafe { *staged.get_unchecked_mut(index(i)) = T::round_from(value) },
                    Some(i) => masked::PacketsMut::at(staged, index(COUNT - QUAD), in_last)
                        .set(i as u32, [T::round_from(value)]),
                }
            }
        }
    }
}
