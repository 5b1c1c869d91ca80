//! Keeps the largest of each window of an image.

pub use device::MaxPool;
use gpu_runtime::Result;
use gpu_runtime::prelude::*;

use crate::nn::{Real, count_rows, expect_len, refusal};

impl MaxPool {
    /// The largest of each window, for each channel. Of equal ones it takes the first, and a NaN beats any number.
    ///
    /// `choices` gets each one's place in its window, for [`Self::backward`], unless it is empty.
    pub fn forward<T: Real>(
        self,
        launcher: impl Launcher,
        x: impl AsView<T>,
        mut out: impl AsViewMut<T>,
        mut choices: impl AsViewMut<u8>,
    ) -> Result<()> {
        let (x, mut out, mut choices) = (x.as_view(), out.as_view_mut(), choices.as_view_mut());
        expect_len("max_pool", "out", out.len(), self.output_len(x.len())?)?;
        if !choices.is_empty() {
            expect_len("max_pool", "choices", choices.len(), out.len())?;
        }
        launcher.discard(&mut out)?;
        launcher.discard(&mut choices)?;
        with_type!(T as U => choose_largest::<U>(launcher, self, x.cast(), out.cast(), choices))
    }

    /// The backward pass of [`Self::forward`].
    pub fn backward<T: Real>(
        self,
        launcher: impl Launcher,
        choices: impl AsView<u8>,
        out_gradient: impl AsView<T>,
        mut x_gradient: impl AsViewMut<T>,
    ) -> Result<()> {
        let (out_gradient, x_gradient) = (out_gradient.as_view(), x_gradient.as_view_mut());
        expect_len("max_pool", "out_gradient", out_gradient.len(), self.output_len(x_gradient.len())?)?;
        expect_len("max_pool", "choices", choices.as_view().len(), out_gradient.len())?;
        with_type!(T as U => return_to_chosen::<U>(launcher, self, choices, out_gradient.cast(), x_gradient.cast()))
    }

    fn output_len(self, len: usize) -> Result<usize> {
        let Self { height, width, channels, side } = self;
        if ![height, width, channels].iter().all(|size| (1..=1 << 20).contains(size)) || !(1..=16).contains(&side) {
            return Err(refusal("max_pool", "self", "needs sizes from 1 to 2^20, and a side from 1 to 16"));
        }
        Ok(count_rows("max_pool", "x", len, height * width * channels)? * (height / side) * (width / side) * channels)
    }
}

#[kernel(for T in [f32, f16, bf16])]
fn choose_largest<T: Real>(shape: MaxPool, x: &[T], out: &mut [T], choices: &mut [u8]) {
    let MaxPool { height, width, channels, side } = shape;
    for i in grid(out.len()) {
        let (band, left) = (i / channels / (width / side), i / channels % (width / side) * side);
        let top = band / (height / side) * height + band % (height / side) * side;
        let at = |place: usize| x[((top + place / side) * width + left + place % side) * channels + i % channels];
        let (mut choice, mut largest) = (0, at(0));
        for place in 1..side * side {
            let value = at(place);
            if value.widen() > largest.widen() || value.widen().is_nan() {
                (choice, largest) = (place, value);
            }
        }
        out[i] = largest;
        if !choices.is_empty() {
            choices[i] = choice as u8;
        }
    }
}

#[kernel(for T in [f32, f16, bf16])]
fn return_to_chosen<T: Real>(shape: MaxPool, choices: &[u8], out_gradient: &[T], x_gradient: &mut [T]) {
    let MaxPool { height, width, channels, side } = shape;
    for i in grid(x_gradient.len()) {
        let (image, row, column) = (i / channels / width / height, i / channels / width % height, i / channels % width);
        let window =
            ((image * (height / side) + row / side) * (width / side) + column / side) * channels + i % channels;
        let has_window = row / side < height / side && column / side < width / side;
        let was_chosen = has_window && choices[window] as usize == row % side * side + column % side;
        x_gradient[i] = if was_chosen { out_gradient[window] } else { T::round_from(0.0) };
    }
}

#[device]
mod device {
    use gpu_runtime::prelude::*;

    /// The shape of a max-pooling over square windows that lie side by side. Pixels that fill no window are dropped.
    #[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
    #[bytemuck(crate = "gpu_runtime::bytemuck")]
    #[repr(C)]
    pub struct MaxPool {
        /// Of the images that it takes.
        pub height: usize,
        /// Of those images.
        pub width: usize,
        /// Of those images.
        pub channels: usize,
        /// Of a window, at most 16.
        pub side: usize,
    }
}
