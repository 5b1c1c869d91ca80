//! A convolution is a dense layer over the patches of its images.

pub use device::Convolution;
use gpu_runtime::Result;
use gpu_runtime::prelude::*;

use super::{dense, dense_backward};
use crate::nn::{Real, count_rows, expect_len, refusal};

impl Convolution {
    /// For each element of `bias`, `weights` has a filter, which lies in memory as a `side` by `side` image does.
    pub fn forward<T: Real>(
        self,
        launcher: impl Launcher,
        x: impl AsView<T>,
        weights: impl AsView<T>,
        bias: impl AsView<T>,
        out: impl AsViewMut<T>,
    ) -> Result<()> {
        let patches = self.patches(launcher, x.as_view(), weights.as_view().len(), bias.as_view().len())?;
        dense(launcher, patches, weights, bias, out)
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
        let patches = self.patches(launcher, x, weights.as_view().len(), bias_gradient.as_view().len())?;
        let mut of_patches = launcher.scratch::<T>(if x_gradient.is_empty() { 0 } else { patches.len() })?;
        dense_backward(launcher, patches, weights, out_gradient, &mut of_patches, weights_gradient, bias_gradient)?;
        with_type!(T as U => fold::<U>(launcher, self, of_patches.as_view().cast(), x_gradient.cast()))
    }

    fn patches<T: Real>(
        self,
        launcher: impl Launcher,
        x: View<T>,
        weights: usize,
        filters: usize,
    ) -> Result<Buffer<T>> {
        let Self { height, width, channels, side, stride, padding } = self;
        let are_modest = [height, width, channels, side, stride].iter().all(|size| (1..=1 << 20).contains(size));
        if !are_modest || padding >= side || side > height.min(width) + 2 * padding {
            let reason = "needs sizes from 1 to 2^20, padding below its side, and a side within the padded image";
            return Err(refusal("convolution", "self", reason));
        }
        if (width + padding) * channels > 1 << 31 {
            return Err(refusal("convolution", "self", "has more than 2^31 elements in a padded row"));
        }
        let (patch, [down, across]) = (side * side * channels, self.output_size());
        expect_len("convolution", "weights", weights, patch.checked_mul(filters))?;
        let images = count_rows("convolution", "x", x.len(), height * width * channels)?;
        let mut patches = launcher.scratch::<T>(images.saturating_mul(down * across).saturating_mul(patch))?;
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
    let (Convolution { height, width, channels, side, stride, padding }, [down, across]) = (shape, shape.output_size());
    let (line_len, row_len) = (side * channels, width * channels);
    for (line, run) in grid((patches.len() / line_len, line_len.div_ceil(RUN))) {
        let (place, first) = (line / side, run * RUN);
        let row = (place / across % down * stride + line % side).wrapping_sub(padding);
        let start = (place % across * stride * channels + first).wrapping_sub(padding * channels);
        let pixels = masked::Packets::<T, 1>::new(
            x,
            (place / across / down * height).wrapping_add(row).wrapping_mul(row_len),
            if row < height { row_len as u32 } else { 0 },
        );
        let values: [T; RUN] = std::array::from_fn(|i| pixels.get(start.wrapping_add(i) as u32)[0]);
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

    impl Convolution {
        /// The height and the width of the images that it gives.
        pub fn output_size(self) -> [usize; 2] {
            [self.height, self.width]
                .map(|size| (size + 2 * self.padding).saturating_sub(self.side) / self.stride.max(1) + 1)
        }
    }
}
