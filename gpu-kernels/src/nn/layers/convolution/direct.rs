//! A convolution with few filters, straight from the images. Writing out its patches would cost more than its sums.

use gpu_runtime::prelude::*;

use super::Convolution;
use crate::nn::Real;

/// A thread computes this many filters at this many places.
#[device]
const FILTERS: usize = 8;
#[device]
const PLACES: usize = 4;

#[kernel(block = 128, resident = 4, for T in [f32, f16, bf16])]
pub(super) fn convolve<T: Real>(shape: Convolution, x: &[T], weights: &[T], bias: &[T], out: &mut [T]) {
    let (filters, places) = (bias.len(), out.len() / bias.len());
    let is_whole = shape.channels.is_multiple_of(4) & masked::is_whole::<4, T>(x) & masked::is_whole::<4, T>(weights);
    let threads = places.div_ceil(PLACES);
    for (thread, group) in grid((threads, filters.div_ceil(FILTERS))) {
        let (own, first) = (std::array::from_fn(|turn| thread + turn * threads), group * FILTERS);
        let sums = match is_whole {
            true => products::<T, 4>(shape, x, weights, own, first),
            false => products::<T, 1>(shape, x, weights, own, first),
        };
        let bias: [T; FILTERS] = masked::load(bias, first, FILTERS);
        #[unroll]
        for turn in 0..PLACES {
            let results: [T; FILTERS] = std::array::from_fn(|i| T::round_from(sums[turn][i] + bias[i].widen()));
            masked::store(out, own[turn] * filters + first, filters - first, results);
        }
    }
}

/// The filters from `first` on at `places`, in packets of `N` channels. What lies past a slice's end is zero.
#[device]
fn products<T: Real, const N: usize>(
    shape: Convolution,
    x: &[T],
    weights: &[T],
    places: [usize; PLACES],
    first: usize,
) -> [[f32; FILTERS]; PLACES] {
    let (corners, line_len) = (places.map(|place| shape.corner(place)), shape.side * shape.channels / N);
    let mut sums = [[0.0; FILTERS]; PLACES];
    for line in 0..shape.side {
        let rows = corners.map(|corner| shape.row::<T, N>(x, corner, line));
        let taps: [masked::Packets<T, N>; FILTERS] = std::array::from_fn(|filter| {
            masked::Packets::new(weights, ((first + filter) * shape.side + line) * line_len, line_len as u32)
        });
        for packet in 0..line_len as u32 {
            let pixels: [[T; N]; PLACES] =
                std::array::from_fn(|i| rows[i].get(packet.wrapping_add_signed(corners[i].start / N as i32)));
            #[unroll]
            for filter in 0..FILTERS {
                let weights = taps[filter].get(packet);
                #[unroll]
                for i in 0..PLACES * N {
                    let sum = &mut sums[i / N][filter];
                    *sum = pixels[i / N][i % N].widen().mul_add(weights[i % N].widen(), *sum);
                }
            }
        }
    }
    sums
}
