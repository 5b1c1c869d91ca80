//! Short rows that are not whole packets. A block's rows pass through shared memory together.

pub(super) use device::run_staged;

#[gpu_runtime::device]
mod device {
    use gpu_runtime::prelude::*;

    use crate::nn::Real;
    use crate::nn::rows::operation::{Columns, Fit, Loaded, Relative, RowOperation};
    use crate::nn::rows::team::{BLOCK, HELD, LEAST_SKEWED, PACKET, Team};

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
        let team = Team { size: team.size.min(LEAST_SKEWED / 2), row, ..team };
        if team.columns < PACKET as u32 {
            rewrite::<PACKET, T, O>(Team { size: 1, ..team }, operation, staged);
        } else {
            rewrite::<HELD, T, O>(team, operation, staged);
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

    /// A thread takes packets element by element, so that one address serves all of them.
    fn rewrite<const COUNT: usize, T: Real, O: RowOperation>(team: Team, operation: O, staged: &mut [T]) {
        let column = |held: usize| team.place(held) * PACKET as u32;
        let start = |held: usize| (team.row as u32 * team.columns + column(held)) as usize;
        let count = |held: usize| team.columns.saturating_sub(column(held)).min(PACKET as u32);

        let mut loaded = Loaded { values: [0.0; COUNT], are_inside: [false; COUNT], count: 0 };
        #[unroll]
        for held in 0..COUNT / PACKET {
            let from = masked::Packets::<T, 1>::at(staged, start(held), count(held));
            for i in 0..PACKET {
                loaded.values[held * PACKET + i] = from.get(i as u32)[0].widen();
                loaded.are_inside[held * PACKET + i] = from.has(i as u32);
            }
            loaded.count += count(held);
        }
        let (own, Relative { origin, values }) = O::summarize(loaded);
        let of_row = team.reduce(own, O::merge);
        #[unroll]
        for held in 0..COUNT / PACKET {
            if count(held) > 0 {
                let part = Relative::<PACKET> { origin, values: std::array::from_fn(|i| values[held * PACKET + i]) };
                let results = operation.rewrite(of_row, Columns { packet: team.place(held), fit: Fit::Ragged }, part);
                let mut to = masked::PacketsMut::<T, 1>::at(staged, start(held), count(held));
                for (i, result) in results.into_iter().enumerate() {
                    to.set(i as u32, [T::round_from(result)]);
                }
            }
        }
    }
}
