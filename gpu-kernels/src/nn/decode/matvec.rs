//! A matrix times a vector, with the norm before it and the bias, activation and residual after it.

pub use device::Finish;
use device::{BLOCK, HELD, MOST_NORMALIZED, PACKET, Row, finish, normalize};
use gpu_runtime::prelude::*;
use gpu_runtime::{DeviceKind, Result};

use crate::nn::rows::layer_norm;
use crate::nn::{Real, expect_len, refusal};

/// `out = finish(weights * norm(x) + bias) + residual`, in one launch. All but `weights` can be left out.
#[derive(Clone, Copy, Debug)]
#[must_use = "call `apply`"]
pub struct Projection<'a, T> {
    weights: View<'a, T>,
    norm: Option<(View<'a, T>, View<'a, T>, f32)>,
    bias: Option<View<'a, T>>,
    finish: Finish,
    residual: Option<View<'a, T>>,
    upcoming: View<'a, T>,
}

/// `out = weights * x`, where `weights` has a row for each element of `out`.
pub fn matvec<T: Real>(
    launcher: impl Launcher,
    weights: impl AsView<T>,
    x: impl AsView<T>,
    out: impl AsViewMut<T>,
) -> Result<()> {
    Projection::new(weights.as_view()).apply(launcher, x, out)
}

impl<'a, T: Real> Projection<'a, T> {
    /// `weights` has a row for each output.
    pub fn new(weights: View<'a, T>) -> Self {
        Self { weights, norm: None, bias: None, finish: Finish::Nothing, residual: None, upcoming: weights.slice(..0) }
    }

    /// Puts a [`layer_norm`] first.
    pub fn after_layer_norm(self, gain: View<'a, T>, shift: View<'a, T>, epsilon: f32) -> Self {
        Self { norm: Some((gain, shift, epsilon)), ..self }
    }

    /// Adds `bias` to the product.
    pub fn bias(self, bias: View<'a, T>) -> Self {
        Self { bias: Some(bias), ..self }
    }

    /// Applies an activation after the bias.
    pub fn finish(self, finish: Finish) -> Self {
        Self { finish, ..self }
    }

    /// Adds `residual` last.
    pub fn residual(self, residual: View<'a, T>) -> Self {
        Self { residual: Some(residual), ..self }
    }

    /// Has it also bring weights that later kernels need to the L2 cache. That changes no result.
    pub fn prefetch(self, upcoming: View<'a, T>) -> Self {
        Self { upcoming, ..self }
    }

    /// Queues it.
    pub fn apply(self, launcher: impl Launcher, x: impl AsView<T>, mut out: impl AsViewMut<T>) -> Result<()> {
        let (x, mut out) = (x.as_view(), out.as_view_mut());
        let (rows, columns, none) = (out.len(), x.len(), x.slice(..0));
        expect_len("matvec", "weights", self.weights.len(), rows.checked_mul(columns))?;
        let (gain, shift) = (self.norm.map(|norm| norm.0), self.norm.map(|norm| norm.1));
        let parts = [
            ("gain", gain, columns),
            ("shift", shift, columns),
            ("bias", self.bias, rows),
            ("residual", self.residual, rows),
        ];
        for (name, part, len) in parts {
            part.map_or(Ok(()), |part| expect_len("matvec", name, part.len(), len))?;
        }
        if columns > 1 << 31 {
            return Err(refusal("matvec", "x", "has more than 2^31 elements"));
        }
        let is_cpu = launcher.capabilities().kind == DeviceKind::Cpu;
        // Each block repeats the norm, which pays only while there are few.
        let is_apart = is_cpu || columns > MOST_NORMALIZED || rows > 8192;
        if let Some((gain, shift, epsilon)) = self.norm.filter(|_| is_apart) {
            let mut normalized = launcher.scratch(columns)?;
            layer_norm(launcher, x, gain, shift, epsilon, &mut normalized)?;
            return Projection { norm: None, ..self }.apply(launcher, normalized, out);
        }

        // A row gets as many warps as can fetch it all at once.
        let team = columns.div_ceil(HELD * warp::SIZE).next_power_of_two().min(BLOCK / warp::SIZE);
        let blocks = rows.div_ceil(BLOCK / warp::SIZE / team);
        let share = self.upcoming.len().div_ceil(blocks.max(1)).next_multiple_of(64).min(1 << 16);
        let options = [team.ilog2(), self.finish as u32, share as u32];
        let (shaped, epsilon) = (launcher.with_shape(Shape::grid(blocks)), self.norm.map_or(0.0, |norm| norm.2));
        launcher.discard(&mut out)?;
        with_type!(T as U => {
            let [gain, shift, bias, residual] = parts.map(|(_, part, _)| part.unwrap_or(none).cast());
            let (weights, upcoming, x, out) = (self.weights.cast(), self.upcoming.cast(), x.cast(), out.cast());
            if is_cpu {
                return project_plainly::<U>(launcher, weights, x, bias, residual, self.finish as u32, out);
            }
            let kernel = if self.norm.is_some() { project::<U, true> } else { project::<U, false> };
            kernel(shaped, weights, upcoming, x, gain, shift, epsilon, bias, residual, options, out)
        })
    }
}

#[kernel(block = BLOCK, resident = 4, for T in [f32, f16, bf16], for NORMALIZES in [false, true])]
fn project<T: Real, const NORMALIZES: bool>(
    weights: &[T],
    upcoming: &[T],
    x: &[T],
    gain: &[T],
    shift: &[T],
    epsilon: f32,
    bias: &[T],
    residual: &[T],
    options: [u32; 3],
    out: &mut [T],
) {
    let [team, activation, share] = options;
    let row = Row::new(team, x.len());
    row.prefetch(weights);
    masked::prefetch(upcoming, block::position().x * share as usize, if thread::index() == 0 { share } else { 0 });
    let [bias, residual] = [bias, residual].map(|part| masked::Packets::<T, 1>::new(part, row.index, 1).get(0)[0]);
    let input = || if NORMALIZES { normalize(x, gain, shift, epsilon) } else { x };
    let own = match masked::is_whole::<PACKET, T>(weights) & masked::is_whole::<PACKET, T>(x) {
        true => row.dot::<PACKET, HELD, T>(weights, input),
        false => row.dot::<1, 8, T>(weights, input),
    };
    let sum = row.total(own);
    if row.rank == 0 && row.index < out.len() {
        out[row.index] = T::round_from(finish(activation, sum + bias.widen()) + residual.widen());
    }
}

/// For the CPU, where threads that wait for each other are costly. The eight sums fill its vector registers.
#[kernel(for T in [f32, f16, bf16])]
fn project_plainly<T: Real>(weights: &[T], x: &[T], bias: &[T], residual: &[T], activation: u32, out: &mut [T]) {
    for row in grid(out.len()) {
        let ((packets, rest), (inputs, last)) =
            (weights[row * x.len()..][..x.len()].as_chunks::<8>(), x.as_chunks::<8>());
        let mut sums = [0.0; 8];
        for (packet, input) in packets.iter().zip(inputs) {
            sums = std::array::from_fn(|i| sums[i] + packet[i].widen() * input[i].widen());
        }
        let sum: f32 = sums.into_iter().chain(rest.iter().zip(last).map(|(a, b)| a.widen() * b.widen())).sum();
        let [bias, residual] = [bias, residual].map(|part| part.get(row).map_or(0.0, |it| it.widen()));
        out[row] = T::round_from(finish(activation, sum + bias) + residual);
    }
}

#[device]
mod device {
    use gpu_runtime::prelude::*;

    use crate::nn::Real;
    use crate::nn::activation::{Activation, Gelu, GeluTanh, Relu, Silu};

    pub const BLOCK: usize = 256;
    /// The weights that a thread has in flight.
    pub const HELD: usize = 32;
    pub const PACKET: usize = 8;
    /// The most elements that each block normalizes for itself.
    pub const MOST_NORMALIZED: usize = 4 * BLOCK;

    /// The [activation](crate::nn::activation) of a [`Projection`](super::Projection).
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub enum Finish {
        /// None.
        Nothing,
        /// [`Relu`]
        Relu,
        /// [`Gelu`]
        Gelu,
        /// [`GeluTanh`]
        GeluTanh,
        /// [`Silu`]
        Silu,
    }

    pub fn finish(number: u32, x: f32) -> f32 {
        match number {
            _ if number == Finish::Nothing as u32 => x,
            _ if number == Finish::GeluTanh as u32 => GeluTanh::apply(x),
            _ if number == Finish::Relu as u32 => Relu::apply(x),
            _ if number == Finish::Silu as u32 => Silu::apply(x),
            _ => Gelu::apply(x),
        }
    }

    /// A row of the weights, and the team of whole warps that shares it.
    #[derive(Clone, Copy)]
    pub struct Row {
        pub index: usize,
        pub rank: u32,
        threads: u32,
        columns: u32,
    }

    impl Row {
        /// The team has `2^logarithm` warps.
        pub fn new(logarithm: u32, columns: usize) -> Self {
            let (me, shift) = (block::position().x * BLOCK + thread::index(), 5 + logarithm % 4);
            Self {
                index: me >> shift,
                rank: me as u32 & ((1 << shift) - 1),
                threads: 1 << shift,
                columns: columns as u32,
            }
        }

        pub fn prefetch<T>(self, weights: &[T]) {
            let count = if self.rank == 0 { self.columns.min(8192) } else { 0 };
            masked::prefetch(weights, self.index * self.columns as usize, count);
        }

        /// The thread's part of the sum. Its first `COUNT` weights are on their way while the block makes the `input`.
        pub fn dot<'a, const N: usize, const COUNT: usize, T: Real>(
            self,
            weights: &[T],
            input: impl Fn() -> &'a [T],
        ) -> f32 {
            let packets = self.columns / N as u32;
            let weights = masked::Packets::<T, N>::new(weights, self.index * packets as usize, packets);
            let mut fetched = self.fetch::<N, COUNT, T>(&weights, 0);
            let input = masked::Packets::<T, N>::new(input(), 0, packets);
            let (mut sums, mut first) = ([0.0; 4], 0);
            loop {
                let x = self.fetch::<N, COUNT, T>(&input, first);
                for i in 0..COUNT {
                    sums[i % 4] = fetched[i].widen().mul_add(x[i].widen(), sums[i % 4]);
                }
                first += self.threads * (COUNT / N) as u32;
                if first >= packets {
                    return (sums[0] + sums[1]) + (sums[2] + sums[3]);
                }
                fetched = self.fetch::<N, COUNT, T>(&weights, first);
            }
        }

        /// In the team's first thread, the sum of all its parts.
        pub fn total(self, own: f32) -> f32 {
            let of_warp = warp::reduce(own, |a, b| a + b);
            if self.threads == 32 {
                return of_warp;
            }
            let of_warps = shared::<[f32; 8]>();
            warp::once(|| of_warps[warp::index()] = of_warp);
            block::sync();
            (0..8).map(|i| if i < self.threads as usize / 32 { of_warps[(warp::index() + i) % 8] } else { 0.0 }).sum()
        }

        fn fetch<const N: usize, const COUNT: usize, T: Real>(
            self,
            from: &masked::Packets<T, N>,
            first: u32,
        ) -> [T; COUNT] {
            let mut values = [from.get(u32::MAX)[0]; COUNT];
            #[unroll]
            for held in 0..COUNT / N {
                for (i, value) in from.get(first + self.rank + held as u32 * self.threads).into_iter().enumerate() {
                    values[held * N + i] = value;
                }
            }
            values
        }
    }

    /// The layer norm of `x`, in shared memory.
    pub fn normalize<'a, T: Real>(x: &[T], gain: &[T], shift: &[T], epsilon: f32) -> &'a [T] {
        let (normalized, of_warps) = (shared::<[T; MOST_NORMALIZED]>(), shared::<[[f32; 2]; 8]>());
        let columns = [0, 1, 2, 3].map(|turn| turn * BLOCK + thread::index());
        let read =
            |slice: &[T], column: usize| masked::Packets::<T, 1>::new(slice, 0, u32::MAX).get(column as u32)[0].widen();
        let [values, gain, shift] = [x, gain, shift].map(|slice| columns.map(|column| read(slice, column)));
        // Distances from one of the values lose nothing to a large mean, as squares of the values would.
        let origin = read(x, 0);
        let distances: [f32; 4] = std::array::from_fn(|i| if columns[i] < x.len() { values[i] - origin } else { 0.0 });
        let add = |a: [f32; 2], b: [f32; 2]| [a[0] + b[0], a[1] + b[1]];
        let of_warp = warp::reduce(
            distances.map(|distance| [distance, distance * distance]).into_iter().fold([0.0; 2], add),
            add,
        );
        warp::once(|| of_warps[warp::index()] = of_warp);
        block::sync();
        let [mean, mean_square] =
            of_warps.iter().copied().fold([0.0; 2], add).map(|sum| sum * hardware::reciprocal(x.len() as f32));
        let scale = hardware::reciprocal_sqrt(mean.mul_add(-mean, mean_square).max(0.0) + epsilon);
        for i in 0..4 {
            normalized[columns[i]] = T::round_from(((distances[i] - mean) * scale).mul_add(gain[i], shift[i]));
        }
        block::sync();
        normalized
    }
}
