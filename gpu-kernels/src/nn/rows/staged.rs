//! Rows that are very short, or short and not whole packets. A block's rows pass through shared memory together.

pub(super) use device::run_staged;

#[gpu_runtime::device]
mod device {
    use gpu_runtime::prelude::*;

    use crate::nn::Real;
    use crate::nn::rows::operation::{Columns, Fit, Loaded, Relative, RowOperation};
    use crate::nn::rows::team::{BLOCK, HELD, LEAST_SKEWED, PACKET, QUAD, Team};

    #[repr(C, align(16))]
    struct Staged<T>([T; BLOCK * HELD]);

    /// As [`Team::run`], for a team that holds its row and is too small to skew it.
    pub fn run_staged<T: Real, O: RowOperation>(team: Team, operation: O, x: &[T], out: &mut [T]) {
        let (staged, share) = (&mut shared::<Staged<T>>().0, team.share.min((BLOCK * HELD) as u32));
        let packet = |turn: usize| (turn * BLOCK + thread::index()) as u32;
        let start = |turn: usize| block::position().x * share as usize + packet(turn) as usize * PACKET;
        let is_in_share = |turn: usize| packet(turn) < share / PACKET as u32;

        let mut loaded = [[T::round_from(0.0); PACKET]; HELD / PACKET];
        #[unroll]
        for (turn, values) in loaded.iter_mut().enumerate() {
            if is_in_share(turn) {
                *values = masked::load(x, start(turn), PACKET);
            }
        }
        team.prefetch(x);
        for (turn, values) in loaded.into_iter().enumerate() {
            masked::PacketsMut::new(staged, 0, share / PACKET as u32).set(packet(turn), values);
        }
        block::sync();
        let row = thread::index() >> team.size.trailing_zeros();
        let (team, alone) =
            (Team { size: team.size.min(LEAST_SKEWED / 2), row, ..team }, Team { size: 1, rank: 0, row, ..team });
        match team.columns {
            0..=4 => rewrite_each::<4, T, O>(alone, operation, staged),
            5..=8 => rewrite_each::<8, T, O>(alone, operation, staged),
            9..=16 => rewrite_each::<16, T, O>(alone, operation, staged),
            17..=32 => rewrite::<QUAD, HELD, T, O>(alone, &operation, staged),
            _ => rewrite::<PACKET, HELD, T, O>(team, &operation, staged),
        }
        block::sync();
        #[unroll]
        for turn in 0..HELD / PACKET {
            if is_in_share(turn) {
                let values = masked::Packets::<T, PACKET>::new(staged, 0, u32::MAX).get(packet(turn));
                masked::store(out, start(turn), PACKET, values);
            }
        }
    }

    /// Where a block's share is more rows than it has threads.
    fn rewrite_each<const COUNT: usize, T: Real, O: RowOperation>(team: Team, operation: O, staged: &mut [T]) {
        #[unroll(1)]
        for turn in 0..HELD {
            if (turn * BLOCK) as u32 * team.columns >= team.share {
                break;
            }
            rewrite::<QUAD, COUNT, T, O>(Team { row: turn * BLOCK + team.row, ..team }, &operation, staged);
        }
    }

    /// A thread takes `N` adjacent elements one by one, so that one address serves all of them. Rows of whole quads
    /// would so crowd into few banks, and move as quads.
    fn rewrite<const N: usize, const COUNT: usize, T: Real, O: RowOperation>(
        team: Team,
        operation: &O,
        staged: &mut [T],
    ) {
        let column = |held: usize| team.place(held) * N as u32;
        let start = |held: usize| (team.row as u32 * team.columns + column(held)) as usize;
        let count = |held: usize| team.columns.saturating_sub(column(held)).min(N as u32);
        let is_inside = |held: usize, i: usize| {
            if N == QUAD { column(held) + (i as u32) < team.columns } else { (i as u32) < count(held) }
        };
        let packet = |held: usize| if is_inside(held, 0) { (start(0) / N + held) as u32 } else { u32::MAX };
        let are_whole = N == QUAD && team.columns.is_multiple_of(QUAD as u32);

        let mut loaded = Loaded { values: [0.0; COUNT], are_inside: [false; COUNT], count: 0 };
        #[unroll]
        for held in 0..COUNT / N {
            let values = if are_whole {
                masked::Packets::<T, N>::new(staged, 0, u32::MAX).get(packet(held))
            } else {
                let from = masked::Packets::<T, 1>::at(staged, start(held), count(held));
                std::array::from_fn(|i| from.get(i as u32)[0])
            };
            for (i, value) in values.into_iter().enumerate() {
                (loaded.values[held * N + i], loaded.are_inside[held * N + i]) = (value.widen(), is_inside(held, i));
            }
            loaded.count += count(held);
        }
        let (own, Relative { origin, values }) = O::summarize(loaded);
        let of_row = if N == QUAD { own } else { team.reduce(own, O::merge) };
        #[unroll]
        for held in 0..COUNT / N {
            if is_inside(held, 0) {
                let part = Relative::<N> { origin, values: std::array::from_fn(|i| values[held * N + i]) };
                let columns = Columns { packet: team.place(held), fit: Fit::Ragged };
                let results = operation.rewrite(of_row, columns, part).map(T::round_from);
                if are_whole {
                    masked::PacketsMut::<T, N>::new(staged, 0, u32::MAX).set(packet(held), results);
                } else {
                    let mut to = masked::PacketsMut::<T, 1>::at(staged, start(held), count(held));
                    results.into_iter().enumerate().for_each(|(i, result)| to.set(i as u32, [result]));
                }
            }
        }
    }
}
