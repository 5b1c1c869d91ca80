//! A matrix times a vector, with the norm before it and the bias, activation and residual after it.

pub use device::Finish;
use device::{BLOCK, HELD_BYTES, Row, finish};
use gpu_runtime::prelude::*;
use gpu_runtime::{DeviceKind, Result};

use super::norm::{MOST_NORMALIZED, Norm};
use super::{PACKET, dot_plainly};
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
        Self { weights, norm: None, bias: None, finish: Finish::Nothing, residual: None }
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
        let is_apart = is_cpu || columns > MOST_NORMALIZED;
        if let Some((gain, shift, epsilon)) = self.norm.filter(|_| is_apart) {
            let mut normalized = launcher.scratch(columns)?;
            layer_norm(launcher, x, gain, shift, epsilon, &mut normalized)?;
            return Projection { norm: None, ..self }.apply(launcher, normalized, out);
        }

        // A row gets as many threads as can fetch it all at once, and at least those that fill a line of memory.
        let team = (columns * size_of::<T>()).div_ceil(HELD_BYTES).next_power_of_two().clamp(8, BLOCK);
        let (shaped, options) =
            (launcher.with_shape(Shape::grid(rows.div_ceil(BLOCK / team))), [team.ilog2(), self.finish as u32]);
        let epsilon = self.norm.map_or(0.0, |norm| norm.2);
        launcher.discard(&mut out)?;
        with_type!(T as U => {
            let [gain, shift, bias, residual] = parts.map(|(_, part, _)| part.unwrap_or(none).cast());
            let (weights, x, out) = (self.weights.cast(), x.cast(), out.cast());
            if is_cpu {
                return project_plainly::<U>(launcher, weights, x, bias, residual, self.finish as u32, out);
            }
            let kernel = if self.norm.is_some() { project::<U, true> } else { project::<U, false> };
            kernel(shaped, weights, x, gain, shift, epsilon, bias, residual, options, out)
        })
    }
}

/// It reads `x` and `residual` last, so that in a graph all else comes while the kernels in front of it run.
#[kernel(block = BLOCK, resident = 3, simulated_on_cpu, for T in [f32, f16, bf16], for NORMALIZES in [false, true])]
fn project<T: Real, const NORMALIZES: bool>(
    weights: &[T],
    x: &[T],
    gain: &[T],
    shift: &[T],
    epsilon: f32,
    bias: &[T],
    residual: &[T],
    options: [u32; 2],
    out: &mut [T],
) {
    let [team, activation] = options;
    let (row, norm) = (Row::new(team, x.len()), NORMALIZES.then_some(Norm { gain, shift, epsilon }));
    let bias = row.element_of(bias);
    let is_whole = masked::is_whole::<PACKET, T>;
    let are_whole = is_whole(weights) & is_whole(x) & (!NORMALIZES | (is_whole(gain) & is_whole(shift)));
    let (own, residual) = match are_whole {
        true if size_of::<T>() == 2 => row.dot::<PACKET, { HELD_BYTES / 2 }, T>(weights, x, norm, residual),
        true => row.dot::<PACKET, { HELD_BYTES / 4 }, T>(weights, x, norm, residual),
        false => row.dot::<1, PACKET, T>(weights, x, norm, residual),
    };
    let sum = row.total(own);
    if row.rank == 0 && row.index < out.len() {
        out[row.index] = T::round_from(finish(activation, sum + bias.widen()) + residual.widen());
    }
}

/// For the CPU, where threads that wait for each other are costly.
#[kernel(for T in [f32, f16, bf16])]
fn project_plainly<T: Real>(weights: &[T], x: &[T], bias: &[T], residual: &[T], activation: u32, out: &mut [T]) {
    for row in grid(out.len()) {
        let sum = dot_plainly(&weights[row * x.len()..][..x.len()], x);
        let [bias, residual] = [bias, residual].map(|part| part.get(row).map_or(0.0, |it| it.widen()));
        out[row] = T::round_from(finish(activation, sum + bias) + residual);
    }
}

#[device]
mod device {
    use gpu_runtime::prelude::*;

    use crate::nn::Real;
    use crate::nn::activation::{Activation, Gelu, GeluTanh, Relu, Silu};
    use crate::nn::decode::norm::Norm;
    use crate::nn::decode::{PACKET, sum_among};

    pub const BLOCK: usize = 256;
    /// Of the weights that a thread has in flight.
    pub const HELD_BYTES: usize = 96;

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

    /// A row of the weights, and the team of threads that shares it.
    #[derive(Clone, Copy)]
    pub struct Row {
        pub index: usize,
        pub rank: u32,
        threads: u32,
        columns: u32,
    }

    impl Row {
        /// The team has `2^logarithm` threads.
        pub fn new(logarithm: u32, columns: usize) -> Self {
            let (me, threads) = (block::position().x * BLOCK + thread::index(), 1 << (logarithm % 16));
            Self { index: me >> (logarithm % 16), rank: me as u32 & (threads - 1), threads, columns: columns as u32 }
        }

        /// Or zero.
        pub fn element_of<T: Real>(self, slice: &[T]) -> T {
            masked::Packets::<T, 1>::new(slice, self.index, 1).get(0)[0]
        }

        /// The thread's part of the sum, and the row's residual, which is fetched together with `x`.
        pub fn dot<const N: usize, const COUNT: usize, T: Real>(
            self,
            weights: &[T],
            x: &[T],
            norm: Option<Norm<T>>,
            residual: &[T],
        ) -> (f32, T) {
            let packets = self.columns / N as u32;
            let weights = masked::Packets::<T, N>::new(weights, self.index * packets as usize, packets);
            let mut fetched = self.fetch::<N, COUNT, T>(&weights, 0);
            let input = masked::Packets::<T, N>::new(norm.map_or(x, |norm| norm.apply::<N>(x)), 0, packets);
            let (residual, mut sums, mut first) = (self.element_of(residual), tensor::Dot::ZERO, 0);
            loop {
                let x = self.fetch::<N, COUNT, T>(&input, first);
                #[unroll]
                for packet in 0..COUNT / PACKET {
                    let [left, right] = [&fetched, &x].map(|all| std::array::from_fn(|i| all[PACKET * packet + i]));
                    sums.add::<T>(left, right);
                }
                first += self.threads * (COUNT / N) as u32;
                if first >= packets {
                    return (sums.share::<T>(), residual);
                }
                fetched = self.fetch::<N, COUNT, T>(&weights, first);
            }
        }

        /// In the team's first thread, the sum of all its parts.
        pub fn total(self, own: f32) -> f32 {
            let [of_lanes] = sum_among([own], 1, self.threads);
            if self.threads <= 32 {
                return of_lanes;
            }
            let of_warps = shared::<[f32; 8]>();
            warp::once(|| of_warps[warp::index()] = of_lanes);
            block::sync();
            sum_among([of_warps[(warp::index() + warp::lane()) % 8]], 1, self.threads / 32)[0]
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
}
