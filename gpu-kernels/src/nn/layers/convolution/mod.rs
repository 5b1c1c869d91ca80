//! A convolution is a dense layer over the patches of its images, unless it has few filters.

mod direct;

pub use device::Convolution;
use gpu_runtime::Result;
use gpu_runtime::prelude::*;

use super::{dense, dense_backward};
use crate::nn::{Real, count_rows, expect_len, refusal};

/// Up to this many filters are applied directly, unless that leaves a few threads long sums.
const MOST_DIRECT_FILTERS: usize = 32;
const SHORT_PATCH: usize = 64;
const MANY_PLACES: usize = 1 << 15;

impl Convolution {
    /// For each element of `bias`, `weights` has a filter, which lies in memory as a `side` by `side` image does.
    pub fn forward<T: Real>(
        self,
        launcher: impl Launcher,
        x: impl AsView<T>,
        weights: impl AsView<T>,
        bias: impl AsView<T>,
        mut out: impl AsViewMut<T>,
    ) -> Result<()> {
        let (x, weights, bias, mut out) = (x.as_view(), weights.as_view(), bias.as_view(), out.as_view_mut());
        let (places, patch) = self.sizes(x.len(), weights.len(), bias.len())?;
        expect_len("convolution", "out", out.len(), places.checked_mul(bias.len()))?;
        if !(1..=MOST_DIRECT_FILTERS).contains(&bias.len()) || (patch > SHORT_PATCH && places < MANY_PLACES) {
            return dense(launcher, self.patches(launcher, x, places, patch)?, weights, bias, out);
        }
        launcher.discard(&mut out)?;
        with_type!(T as U => direct::convolve::<U>(launcher, self, x.cast(), weights.cast(), bias.cast(), out.cast()))
    }

    /// The backward pass of [`Self::forward`].
    #[expect(clippy::too_many_arguments, reason = "they are those of `dense_backward`")]
    pub fn backward<T: Real>(
        self,
        launcher: impl Launcher,
        x: impl AsView<T>,
        weights: impl AsView<T>,
        out_gradient: impl AsView<T>,
        mut x_gradient: impl AsViewMut<T>,
        weights_gradient: impl AsViewMut<T>,
        bias_gradient: impl AsViewMut<T>,
    ) -> Result<()> {
        let (x, x_gradient) = (x.as_view(), x_gradient.as_view_mut());
        if !x_gradient.is_empty() {
            expect_len("convolution", "x_gradient", x_gradient.len(), x.len())?;
        }
        let (places, patch) = self.sizes(x.len(), weights.as_view().len(), bias_gradient.as_view().len())?;
        let patches = self.patches(launcher, x, places, patch)?;
        let mut of_patches = launcher.scratch::<T>(if x_gradient.is_empty() { 0 } else { patches.len() })?;
        dense_backward(launcher, patches, weights, out_gradient, &mut of_patches, weights_gradient, bias_gradient)?;
        with_type!(T as U => fold::<U>(launcher, self, of_patches.as_view().cast(), x_gradient.cast()))
    }

    /// The places of the filter in all images, and the elements of a patch.
    fn sizes(self, x: usize, weights: usize, filters: usize) -> Result<(usize, usize)> {
        let Self { height, width, channels, side, stride, padding } = self;
        let are_modest = [height, width, channels, side, stride].iter().all(|size| (1..=1 << 20).contains(size));
        if !are_modest || padding >= side || side > height.min(width) + 2 * padding {
            let reason = "needs sizes from 1 to 2^20, padding below its side, and a side within the padded image";
            return Err(refusal("convolution", "self", reason));
        }
        if (width + 2 * padding) * channels > 1 << 30 {
            return Err(refusal("convolution", "self", "has more than 2^30 elements in a padded row"));
        }
        let (patch, [down, across]) = (side * side * channels, self.output_size());
        expect_len("convolution", "weights", weights, patch.checked_mul(filters))?;
        let images = count_rows("convolution", "x", x, height * width * channels)?;
        Ok((images.saturating_mul(down * across), patch))
    }

    fn patches<T: Real>(self, launcher: impl Launcher, x: View<T>, places: usize, patch: usize) -> Result<Buffer<T>> {
        let mut patches = launcher.scratch::<T>(places.saturating_mul(patch))?;
        with_type!(T as U => unfold::<U>(launcher, self, x.cast(), patches.as_view_mut().cast()))?;
        Ok(patches)
    }
}

/// The adjacent elements that a thread moves, which share its divisions.
#[device]
const RUN: usize = 8;

/// Copies out the patch under each place of the filter. A line of a patch is adjacent in its image.
#[kernel(for T in [f32, f16, bf16])]
fn unfold<T: Real>(shape: Convolution, x: &[T], patches: &mut [T]) {
    let line_len = shape.side * shape.channels;
    for (line, run) in grid((patches.len() / line_len, line_len.div_ceil(RUN))) {
        let (corner, first) = (shape.corner(line / shape.side), run * RUN);
        let row = shape.row::<T, 1>(x, corner, line % shape.side);
        let values: [T; RUN] =
            std::array::from_fn(|i| row.get(((first + i) as u32).wrapping_add_signed(corner.start))[0]);
        masked::store(patches, line * line_len + first, line_len - first, values);
    }
}

/// Adds up, for each element of the images, all its copies in the patches.
#[kernel(for T in [f32, f16, bf16])]
fn fold<T: Real>(shape: Convolution, patches: &[T], x: &mut [T]) {
    let (Convolution { height, width, channels, side, stride, padding }, [down, across]) = (shape, shape.output_size());
    let covering =
        |at: usize, places: usize| (at + 1).saturating_sub(side).div_ceil(stride)..places.min(at / stride + 1);
    for (pixel, run) in grid((x.len() / channels, channels.div_ceil(RUN))) {
        let (image, row, column) = (pixel / width / height, pixel / width % height + padding, pixel % width + padding);
        let (first, mut sums) = (run * RUN, [0.0; RUN]);
        for top in covering(row, down) {
            for left in covering(column, across) {
                let (place, tap) =
                    ((image * down + top) * across + left, (row - top * stride) * side + column - left * stride);
                let copies: [T; RUN] =
                    masked::load(patches, (place * side * side + tap) * channels + first, channels - first);
                (0..RUN).for_each(|i| sums[i] += copies[i].widen());
            }
        }
        masked::store(x, pixel * channels + first, channels - first, sums.map(T::round_from));
    }
}

#[device]
mod device {
    use gpu_runtime::prelude::*;

    /// The shape of a 2-D convolution with square filters.
    #[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
    #[bytemuck(crate = "gpu_runtime::bytemuck")]
    #[repr(C)]
    pub struct Convolution {
        /// Of the images that it takes.
        pub height: usize,
        /// Of those images.
        pub width: usize,
        /// Of those images.
        pub channels: usize,
        /// Of a filter.
        pub side: usize,
        /// From one place of the filter to the next.
        pub stride: usize,
        /// The zeros on each side of an image.
        pub padding: usize,
    }

    /// Where a patch starts. Padding lies at negative or too large positions.
    #[derive(Clone, Copy)]
    pub(super) struct Corner {
        image: usize,
        top: usize,
        /// In the elements of a row.
        pub start: i32,
    }

    impl Convolution {
        pub(super) fn corner(self, place: usize) -> Corner {
            let [down, across] = self.output_size();
            let top = (place / across % down * self.stride).wrapping_sub(self.padding);
            let left = (place % across * self.stride) as i32 - self.padding as i32;
            Corner { image: place / across / down, top, start: left * self.channels as i32 }
        }

        /// The row of `x` under this line of a patch, which is empty in the padding.
        pub(super) fn row<T: Copy, const N: usize>(
            self,
            x: &[T],
            at: Corner,
            line: usize,
        ) -> masked::Packets<'_, T, N> {
            let (row, packets) = (at.top.wrapping_add(line), self.width * self.channels / N);
            let first = (at.image * self.height + row.min(self.height)) * packets;
            masked::Packets::new(x, first, if row < self.height { packets as u32 } else { 0 })
        }

        /// The height and the width of the images that it gives.
        pub fn output_size(self) -> [usize; 2] {
            [self.height, self.width]
                .map(|size| (size + 2 * self.padding).saturating_sub(self.side) / self.stride.max(1) + 1)
        }
    }
}
