//! One token's attention over the keys and values of the tokens before it.

pub use device::Heads;
use device::{BLOCK, Head, MOST_SIZE};
use gpu_runtime::Result;
use gpu_runtime::prelude::*;

use crate::nn::{Real, count_rows, expect_len, refusal};

/// Puts a token's key and value into the cache at `position[0]`, and attends over the cache up to there.
///
/// `token` holds all heads' queries, then their keys, then their values, and `out` gets a result for each head. `keys`
/// and `values` hold, head after head, a row for each position. A position past them fails the kernel.
pub fn attend<T: Real>(
    launcher: impl Launcher,
    Heads { count, size }: Heads,
    token: impl AsView<T>,
    position: impl AsView<u32>,
    mut keys: impl AsViewMut<T>,
    mut values: impl AsViewMut<T>,
    mut out: impl AsViewMut<T>,
) -> Result<()> {
    let (token, keys, values, mut out) = (token.as_view(), keys.as_view_mut(), values.as_view_mut(), out.as_view_mut());
    if !(1..=MOST_SIZE).contains(&size) {
        return Err(refusal("attend", "heads", format!("have a size of {size}, which is not from 1 to {MOST_SIZE}")));
    }
    expect_len("attend", "out", out.len(), count.checked_mul(size))?;
    expect_len("attend", "token", token.len(), out.len().checked_mul(3))?;
    expect_len("attend", "position", position.as_view().len(), 1)?;
    expect_len("attend", "values", values.len(), keys.len())?;
    let capacity = count_rows("attend", "keys", keys.len(), out.len())?;
    if capacity > (1 << 30) / size {
        return Err(refusal("attend", "keys", "has more than 2^30 elements for each head"));
    }
    // Each lane holds 8 elements of a row.
    let sizes = [size as u32, capacity as u32, size.div_ceil(8).next_power_of_two().ilog2()];
    launcher.discard(&mut out)?;
    with_type!(T as U => {
        let launcher = launcher.with_shape(Shape::grid(count));
        attend_by_head::<U>(launcher, token.cast(), position, sizes, keys.cast(), values.cast(), out.cast())
    })
}

#[kernel(block = BLOCK, resident = 2, for T in [f32, f16, bf16])]
fn attend_by_head<T: Real>(
    token: &[T],
    position: &[u32],
    sizes: [u32; 3],
    keys: &mut [T],
    values: &mut [T],
    out: &mut [T],
) {
    let head = Head::new(sizes);
    head.prefetch(keys);
    head.prefetch(values);
    let position = position[0];
    let are_whole = masked::is_whole::<8, T>(token) & masked::is_whole::<8, T>(keys) & masked::is_whole::<8, T>(values);
    let own = match are_whole & head.size.is_multiple_of(8) {
        true => head.attend::<8, T>(token, position, keys, values),
        false => head.attend::<1, T>(token, position, keys, values),
    };
    head.store(own, out);
    assert!(position < head.capacity, "the position is past the end of the cache");
}

#[device]
mod device {
    use std::f32::consts::LOG2_E;

    use gpu_runtime::prelude::*;

    use crate::nn::Real;

    pub const BLOCK: usize = 256;
    const WARPS: usize = BLOCK / 32;
    pub const MOST_SIZE: usize = 256;
    /// The rows that a team has in flight.
    const HELD: usize = 4;

    /// The heads of an attention layer.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Heads {
        /// How many there are.
        pub count: usize,
        /// The elements of each one's query, at most 256.
        pub size: usize,
    }

    /// A block's head. A team of lanes shares each of its rows.
    #[derive(Clone, Copy)]
    pub struct Head {
        pub size: u32,
        pub capacity: u32,
        lanes: u32,
        /// The caller's place in its team, its team's in the block, and the block's teams.
        rank: u32,
        team: u32,
        teams: u32,
    }

    /// Over some positions: the largest score, the sum of `2^(score - largest)`, and the values weighted by those
    /// powers.
    #[derive(Clone, Copy)]
    pub struct Weighted {
        largest: f32,
        weight: f32,
        sums: [f32; 8],
    }

    impl Head {
        pub fn new([size, capacity, logarithm]: [u32; 3]) -> Self {
            let (me, logarithm) = (thread::index() as u32, logarithm.min(5));
            let lanes = 1 << logarithm;
            Self {
                size,
                capacity,
                lanes,
                rank: me & (lanes - 1),
                team: me >> logarithm,
                teams: BLOCK as u32 >> logarithm,
            }
        }

        /// The position can't be read yet, so this asks for the rows of the block's first two rounds.
        pub fn prefetch<T>(self, cache: &[T]) {
            let (rows, start) =
                (2 * self.teams * HELD as u32 / WARPS as u32, block::position().x * self.capacity as usize);
            let count = if warp::lane() == 0 { rows * self.size } else { 0 };
            masked::prefetch(cache, (start + warp::index() * rows as usize) * self.size as usize, count);
        }

        pub fn attend<const N: usize, T: Real>(
            self,
            token: &[T],
            position: u32,
            keys: &mut [T],
            values: &mut [T],
        ) -> Weighted {
            let packets = self.size / N as u32;
            let token = masked::Packets::<T, N>::new(token, block::position().x * packets as usize, u32::MAX);
            let [query, key, value] = [0, 1, 2].map(|part| self.read(&token, part * block::count() as u32));
            let query = query.map(|x| x.widen() * (LOG2_E * hardware::reciprocal_sqrt(self.size as f32)));
            let (start, count) = (block::position().x * (self.capacity * packets) as usize, self.capacity * packets);

            let mut own = Weighted { largest: f32::MIN, weight: 0.0, sums: [0.0; 8] };
            let mut first = 0;
            loop {
                let rows: [u32; HELD] = std::array::from_fn(|held| first + held as u32 * self.teams + self.team);
                let [mut old_keys, mut old_values] = [&*keys, &*values].map(|cache| {
                    let cache = masked::Packets::<T, N>::new(cache, start, count);
                    rows.map(|row| self.read(&cache, row))
                });
                let mut scores = [0.0; HELD];
                #[unroll]
                for held in 0..HELD {
                    if rows[held] == position {
                        (old_keys[held], old_values[held]) = (key, value);
                    }
                    scores[held] = (0..8).fold(0.0, |sum, i| query[i].mul_add(old_keys[held][i].widen(), sum));
                }
                own.add(sum_among(scores, 1, self.lanes), rows.map(|row| row <= position), old_values);
                first += HELD as u32 * self.teams;
                if first > position.min(self.capacity) {
                    break;
                }
            }
            // The team that has read the old row replaces it.
            if self.team == position & (self.teams - 1) {
                self.write(masked::PacketsMut::<T, N>::new(keys, start, count), position.min(self.capacity), key);
                self.write(masked::PacketsMut::<T, N>::new(values, start, count), position.min(self.capacity), value);
            }
            own
        }

        /// Merges all teams, and stores the head's result.
        pub fn store<T: Real>(self, own: Weighted, out: &mut [T]) {
            let (scales, sums) = (shared::<[[f32; 2]; WARPS]>(), shared::<[[[f32; 8]; 32]; WARPS]>());
            let largest = warp::reduce(own.largest, f32::max);
            let scale = hardware::exp2(own.largest - largest);
            let scaled: [f32; 9] = std::array::from_fn(|i| scale * if i < 8 { own.sums[i % 8] } else { own.weight });
            let [of_warp @ .., weight] = sum_among(scaled, self.lanes, 32);
            warp::once(|| scales[warp::index()] = [largest, weight]);
            if warp::lane() < self.lanes as usize {
                sums[warp::index()][warp::lane()] = of_warp;
            }
            block::sync();
            let me = thread::index();
            if me < self.size as usize {
                let largest = scales.iter().fold(f32::MIN, |largest, of_warp| largest.max(of_warp[0]));
                let (mut sum, mut weight) = (0.0, 0.0);
                #[unroll]
                for warp in 0..WARPS {
                    let scale = hardware::exp2(scales[warp][0] - largest);
                    (sum, weight) =
                        (scale.mul_add(sums[warp][me / 8 % 32][me % 8], sum), scale.mul_add(scales[warp][1], weight));
                }
                out[block::position().x * self.size as usize + me] = T::round_from(sum * hardware::reciprocal(weight));
            }
        }

        /// The index of one of the lane's packets of a row, or one that nothing has.
        fn packet<const N: usize>(self, row: u32, packet: usize) -> u32 {
            let (packets, within) = (self.size / N as u32, self.rank * (8 / N) as u32 + packet as u32);
            if within < packets { row * packets + within } else { u32::MAX }
        }

        fn read<const N: usize, T: Real>(self, from: &masked::Packets<T, N>, row: u32) -> [T; 8] {
            let mut elements = [from.get(u32::MAX)[0]; 8];
            for packet in 0..8 / N {
                for (i, element) in from.get(self.packet::<N>(row, packet)).into_iter().enumerate() {
                    elements[packet * N + i] = element;
                }
            }
            elements
        }

        fn write<const N: usize, T: Real>(self, mut to: masked::PacketsMut<T, N>, row: u32, elements: [T; 8]) {
            for packet in 0..8 / N {
                to.set(self.packet::<N>(row, packet), std::array::from_fn(|i| elements[packet * N + i]));
            }
        }
    }

    impl Weighted {
        /// What lies past the position may be anything, even NaN.
        fn add<T: Real>(&mut self, scores: [f32; HELD], is_seen: [bool; HELD], values: [[T; 8]; HELD]) {
            let largest =
                (0..HELD).fold(self.largest, |largest, i| if is_seen[i] { largest.max(scores[i]) } else { largest });
            let scale = hardware::exp2(self.largest - largest);
            *self = Self { largest, weight: self.weight * scale, sums: self.sums.map(|sum| sum * scale) };
            #[unroll]
            for held in 0..HELD {
                if is_seen[held] {
                    let power = hardware::exp2(scores[held] - largest);
                    self.weight += power;
                    self.sums = std::array::from_fn(|i| power.mul_add(values[held][i].widen(), self.sums[i]));
                }
            }
        }
    }

    /// Adds up the lanes whose indices differ only in the bits from `low` to below `high`.
    fn sum_among<const N: usize>(mut values: [f32; N], low: u32, high: u32) -> [f32; N] {
        #[unroll]
        for step in 0..5 {
            if (low..high).contains(&(1 << step)) {
                let others = warp::shuffle_xor(values, 1 << step);
                values = std::array::from_fn(|i| values[i] + others[i]);
            }
        }
        values
    }
}
