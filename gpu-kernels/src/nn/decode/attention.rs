//! One token's attention over the keys and values of the tokens before it.

pub use device::Heads;
use device::{BLOCK, Head, MOST_SIZE, Share};
use gpu_runtime::prelude::*;
use gpu_runtime::{DeviceKind, Result};

use super::dot_plainly;
use crate::nn::{Real, count_rows, expect_len, refusal};

/// One block reads this much of a head's cache in about the time that a second launch takes to merge several.
const UNSPLIT_BYTES: usize = 256 << 10;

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
    let device = launcher.capabilities();
    let wanted = (2 * capacity * size * size_of::<T>()).div_ceil(UNSPLIT_BYTES);
    let splits = if wanted > 2 { wanted.min(2 * device.multiprocessors / count.max(1)).max(1) } else { 1 };
    // Each lane holds 8 elements of a row.
    let sizes = [size as u32, capacity as u32, size.div_ceil(8).next_power_of_two().ilog2()];
    launcher.discard(&mut out)?;
    with_type!(T as U => {
        let (token, keys, values, mut out) = (token.cast(), keys.cast(), values.cast(), out.cast());
        if device.kind == DeviceKind::Cpu {
            return attend_plainly::<U>(launcher.with_shape(Shape::grid(count)), token, position, size, keys, values, out);
        }
        let shaped = launcher.with_shape(Shape::grid((count, splits)));
        if splits == 1 {
            return attend_by_head::<U>(shaped, token, position, sizes, keys, values, launcher.scratch(0)?, out);
        }
        let mut shares = launcher.scratch(splits * out.len())?;
        launcher.discard(&mut shares)?;
        attend_by_head::<U>(shaped, token, position, sizes, keys, values, &mut shares, out.slice_mut(..0))?;
        merge_splits::<U>(launcher, &shares, splits, out)
    })
}

/// The blocks along y take a head's rows in turn. If there are several, their results go to `shares`.
#[kernel(block = BLOCK, resident = 2, simulated_on_cpu, for T in [f32, f16, bf16])]
fn attend_by_head<T: Real>(
    token: &[T],
    position: &[u32],
    sizes: [u32; 3],
    keys: &mut [T],
    values: &mut [T],
    shares: &mut [Share],
    out: &mut [T],
) {
    let head = Head::new(sizes);
    let are_whole = masked::is_whole::<8, T>(token) & masked::is_whole::<8, T>(keys) & masked::is_whole::<8, T>(values);
    let own = match are_whole & head.size.is_multiple_of(8) {
        true if size_of::<T>() == 2 => head.attend::<8, 8, T>(token, position, keys, values),
        true => head.attend::<8, 4, T>(token, position, keys, values),
        false => head.attend::<1, 2, T>(token, position, keys, values),
    };
    if let Some(share) = head.merge_teams(own) {
        let at = block::position().x * head.size as usize + thread::index();
        match grid::shape().y {
            1 => out[at] = share.result(),
            splits => shares[at * splits + block::position().y] = share,
        }
    }
}

#[kernel(for T in [f32, f16, bf16])]
fn merge_splits<T: Real>(shares: &[Share], splits: usize, out: &mut [T]) {
    for i in warps(out.len()) {
        let mut own = Share::NONE;
        for split in lanes(splits) {
            own = Share::merged([own, shares[i * splits + split]]);
        }
        let whole = warp::reduce(own, |a, b| Share::merged([a, b]));
        warp::once(|| out[i] = whole.result());
    }
}

/// For the CPU, where threads that wait for each other are costly.
#[kernel(block = 1, for T in [f32, f16, bf16])]
fn attend_plainly<T: Real>(
    token: &[T],
    position: &[u32],
    size: usize,
    keys: &mut [T],
    values: &mut [T],
    out: &mut [T],
) {
    let (head, position, capacity) = (block::index(), position[0] as usize, keys.len() / out.len());
    if position >= capacity {
        return assert!(position < capacity, "the position is past the end of the cache");
    }
    let ([query, key, value], row) =
        ([0, 1, 2].map(|part| &token[part * out.len() + head * size..][..size]), |at: usize| {
            (head * capacity + at) * size
        });
    keys[row(position)..][..size].copy_from_slice(key);
    values[row(position)..][..size].copy_from_slice(value);
    let (mut largest, mut weight, mut sums) = (f32::MIN, 0.0, [0.0; MOST_SIZE]);
    for at in 0..=position {
        let score = dot_plainly(query, &keys[row(at)..][..size]) / (size as f32).sqrt();
        let [scale, power] = [largest, score].map(|exponent| (exponent - largest.max(score)).exp());
        (largest, weight) = (largest.max(score), weight * scale + power);
        for (sum, value) in sums.iter_mut().zip(&values[row(at)..][..size]) {
            *sum = *sum * scale + power * value.widen();
        }
    }
    for (result, sum) in out[head * size..][..size].iter_mut().zip(&sums) {
        *result = T::round_from(sum / weight);
    }
}

#[device]
mod device {
    use std::f32::consts::LOG2_E;

    use gpu_runtime::prelude::*;

    use crate::nn::Real;
    use crate::nn::decode::{merge_among, sum_among};

    pub const BLOCK: usize = 256;
    const WARPS: usize = BLOCK / 32;
    pub const MOST_SIZE: usize = 256;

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
        capacity: u32,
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

    /// The same for one element of the result.
    #[derive(Clone, Copy, Pod, Zeroable)]
    #[bytemuck(crate = "gpu_runtime::bytemuck")]
    #[repr(C)]
    pub struct Share {
        largest: f32,
        weight: f32,
        sum: f32,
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

        /// A team has `HELD` rows in flight, in packets of `N`.
        pub fn attend<const N: usize, const HELD: usize, T: Real>(
            self,
            token: &[T],
            position: &[u32],
            keys: &mut [T],
            values: &mut [T],
        ) -> Weighted {
            let (packets, round) = (self.size / N as u32, HELD as u32 * self.teams);
            let (start, count) = (block::position().x * (self.capacity * packets) as usize, self.capacity * packets);
            let row = |first: u32, held: usize| first + held as u32 * self.teams + self.team;
            let fetch = |cache: &[T], first: u32| {
                let cache = masked::Packets::<T, N>::new(cache, start, count);
                let mut rows = [[T::round_from(0.0); 8]; HELD];
                #[unroll]
                for (held, elements) in rows.iter_mut().enumerate() {
                    *elements = self.read(&cache, row(first, held));
                }
                rows
            };
            // The first rows don't depend on the position, so in a graph they come while the kernels in front run.
            let (mut first, step) = (block::position().y as u32 * round, grid::shape().y as u32 * round);
            let (mut old_keys, mut old_values) = (fetch(keys, first), fetch(values, first));

            let token = masked::Packets::<T, N>::new(token, block::position().x * packets as usize, u32::MAX);
            let [query, key, value] = [0, 1, 2].map(|part| self.read(&token, part * grid::shape().x as u32));
            let query = query.map(|x| x.widen() * (LOG2_E * hardware::reciprocal_sqrt(self.size as f32)));
            assert!(position[0] < self.capacity, "the position is past the end of the cache");
            let position = position[0].min(self.capacity);
            let mut own = Weighted { largest: f32::MIN, weight: 0.0, sums: [0.0; 8] };
            loop {
                if thread::index() == 0 && first + step <= position {
                    let next = start * N + ((first + step) * self.size) as usize;
                    masked::prefetch(keys, next, round * self.size);
                    masked::prefetch(values, next, round * self.size);
                }
                let (mut scores, mut are_seen) = ([0.0; HELD], [false; HELD]);
                #[unroll]
                for held in 0..HELD {
                    // What lies past the position may be anything, even NaN.
                    let choose = |old: [T; 8], new: [T; 8]| -> [T; 8] {
                        std::array::from_fn(|i| if row(first, held) < position { old[i] } else { new[i] })
                    };
                    let key = choose(old_keys[held], key);
                    old_values[held] = choose(old_values[held], value);
                    scores[held] = (0..8).fold(0.0, |sum, i| query[i].mul_add(key[i].widen(), sum));
                    are_seen[held] = row(first, held) <= position;
                }
                own.add(sum_among(scores, 1, self.lanes), are_seen, old_values);
                if first + step > position {
                    break;
                }
                first += step;
                (old_keys, old_values) = (fetch(keys, first), fetch(values, first));
            }
            // The team that has read the old row replaces it.
            if (first..first + round).contains(&position) && self.team == position & (self.teams - 1) {
                self.write(masked::PacketsMut::<T, N>::new(keys, start, count), position, key);
                self.write(masked::PacketsMut::<T, N>::new(values, start, count), position, value);
            }
            own
        }

        /// In a thread for each element of the head, the share of all the block's teams.
        pub fn merge_teams(self, own: Weighted) -> Option<Share> {
            let (scales, sums) = (shared::<[[f32; 2]; WARPS]>(), shared::<[[[f32; 8]; 32]; WARPS]>());
            let largest = merge_among(own.largest, self.lanes, 32, f32::max);
            let scale = hardware::exp2(own.largest - largest);
            let scaled: [f32; 9] = std::array::from_fn(|i| scale * if i < 8 { own.sums[i % 8] } else { own.weight });
            let [of_warp @ .., weight] = sum_among(scaled, self.lanes, 32);
            warp::once(|| scales[warp::index()] = [largest, weight]);
            if warp::lane() < self.lanes as usize {
                sums[warp::index()][warp::lane()] = of_warp;
            }
            block::sync();
            let me = thread::index();
            let of_warp = |warp: usize| Share {
                largest: scales[warp][0],
                weight: scales[warp][1],
                sum: sums[warp][me / 8 % 32][me % 8],
            };
            (me < self.size as usize).then(|| Share::merged::<WARPS>(std::array::from_fn(of_warp)))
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
        fn add<const HELD: usize, T: Real>(
            &mut self,
            scores: [f32; HELD],
            is_seen: [bool; HELD],
            values: [[T; 8]; HELD],
        ) {
            let largest =
                (0..HELD).fold(self.largest, |largest, i| largest.max(if is_seen[i] { scores[i] } else { f32::MIN }));
            let scale = hardware::exp2(self.largest - largest);
            *self = Self { largest, weight: self.weight * scale, sums: self.sums.map(|sum| sum * scale) };
            #[unroll]
            for held in 0..HELD {
                let power = if is_seen[held] { hardware::exp2(scores[held] - largest) } else { 0.0 };
                self.weight += power;
                self.sums = std::array::from_fn(|i| power.mul_add(values[held][i].widen(), self.sums[i]));
            }
        }
    }

    impl Share {
        pub const NONE: Self = Self { largest: f32::MIN, weight: 0.0, sum: 0.0 };

        pub fn merged<const N: usize>(all: [Self; N]) -> Self {
            let largest = all.iter().fold(f32::MIN, |largest, share| largest.max(share.largest));
            let mut whole = Self { largest, ..Self::NONE };
            #[unroll]
            for share in all {
                let scale = hardware::exp2(share.largest - largest);
                (whole.sum, whole.weight) =
                    (scale.mul_add(share.sum, whole.sum), scale.mul_add(share.weight, whole.weight));
            }
            whole
        }

        pub fn result<T: Real>(self) -> T {
            T::round_from(self.sum * hardware::reciprocal(self.weight))
        }
    }
}
