//! Counting elements by bin.

use gpu_runtime::Result;
use gpu_runtime::prelude::*;

use crate::check;
use crate::operator::Function;
pub use bins::{Even, Indexed};

/// The elements that make a block's clearing and handing in of its counts worth while.
const LEAST_BY_BLOCK: usize = 1 << 13;

/// Counts `x` in `counts.len()` bins of equal width from `low` to below `high`. Other elements and NaNs are left out.
pub fn histogram<T: Pod>(
    launcher: impl Launcher,
    x: impl AsView<T>,
    low: f32,
    high: f32,
    counts: impl AsViewMut<u64>,
) -> Result<()>
where
    Even: Bins<T>,
{
    let bins = counts.as_view().len();
    let scale = bins as f32 / (high - low);
    if !(low < high && (high - low).is_finite() && scale.is_finite()) {
        return check::refuse("histogram", "high", format!("is {high}, so there are no bins from {low} up to it"));
    }
    if bins > 1 << f32::MANTISSA_DIGITS {
        return check::refuse("histogram", "counts", format!("has {bins} bins, and an `f32` tells only 2^24 apart"));
    }
    histogram_by(launcher, Even { low, high, scale, last: bins.saturating_sub(1) as u32 }, x, counts)
}

/// Sets `counts[i]` to the number of elements that equal `i`. Greater ones are left out.
pub fn bincount<T: Pod>(launcher: impl Launcher, x: impl AsView<T>, counts: impl AsViewMut<u64>) -> Result<()>
where
    Indexed: Bins<T>,
{
    histogram_by(launcher, Indexed, x, counts)
}

/// Sets `counts[i]` to the number of elements for which `bin` gives `i`. Those past the last bin are left out.
pub fn histogram_by<T, B: Bins<T>>(
    launcher: impl Launcher,
    bin: B,
    x: impl AsView<T>,
    mut counts: impl AsViewMut<u64>,
) -> Result<()> {
    let x = x.as_view();
    if counts.as_view().len() > u32::MAX as usize {
        return check::refuse("histogram", "counts", "has more bins than a `u32` can number".into());
    }
    launcher.fill(&mut counts, 0)?;
    // A block counts in its shared memory if that holds the bins, and one more for the elements that are left out.
    let (device, local_bytes) = (launcher.capabilities(), (counts.as_view().len() + 1) * size_of::<u32>());
    let local_bytes = if local_bytes <= device.shared_bytes { local_bytes } else { 0 };
    let resident = device.multiprocessors * if 2 * local_bytes < device.shared_bytes { 2 } else { 1 };
    // Its counts have 32 bits.
    let blocks = x.len().div_ceil(LEAST_BY_BLOCK).min(resident).max(x.len() >> 30);
    bin.count(launcher.with_shape(Shape::grid(blocks).shared_bytes(local_bytes)), x, counts.as_view_mut())
}

/// A function whose histograms of `T` have been compiled.
#[diagnostic::on_unimplemented(
    message = "a histogram of `{T}` by `{Self}` is not compiled",
    note = "add `gpu_kernels::compile_histogram!({Self}, {T});`"
)]
pub trait Bins<T> {
    #[doc(hidden)]
    fn count(self, launcher: impl Launcher, x: View<'_, T>, counts: ViewMut<'_, u64>) -> Result<()>;
}

/// Compiles [`histogram_by`] for a [`Function`] that gives a bin as `u32`: `compile_histogram!(Brightness, Pixel)`.
#[macro_export]
macro_rules! compile_histogram {
    ($function:ty, $element:ty) => {
        const _: () = {
            use $crate::runtime::{Launcher, Result, View, ViewMut, instantiate};

            instantiate!(histogram = $crate::histogram::count_bins::<$element, $function>);

            impl $crate::histogram::Bins<$element> for $function {
                fn count(self, launcher: impl Launcher, x: View<'_, $element>, counts: ViewMut<'_, u64>) -> Result<()> {
                    histogram(launcher, self, x, counts)
                }
            }
        };
    };
}

compile_histogram!(Even, f32);
compile_histogram!(Indexed, u8);
compile_histogram!(Indexed, u32);
#[cfg(feature = "narrow")]
compile_histogram!(Indexed, u16);
#[cfg(feature = "narrow")]
compile_histogram!(Even, f16);
#[cfg(feature = "narrow")]
compile_histogram!(Even, bf16);

// SAFETY: its fields are numbers of one size.
unsafe impl Zeroable for Even {}
// SAFETY: as above.
unsafe impl Pod for Even {}
// SAFETY: it has no bytes.
unsafe impl Zeroable for Indexed {}
// SAFETY: as above.
unsafe impl Pod for Indexed {}

#[device]
mod bins {
    use super::Function;

    /// The bins of [`histogram`](super::histogram).
    #[derive(Clone, Copy)]
    #[repr(C)]
    pub struct Even {
        pub(super) low: f32,
        pub(super) high: f32,
        pub(super) scale: f32,
        pub(super) last: u32,
    }

    /// The bins of [`bincount`](super::bincount).
    #[derive(Clone, Copy)]
    #[repr(C)]
    pub struct Indexed;

    impl<T: Into<f32>> Function<T> for Even {
        type Output = u32;

        fn call(self, element: T) -> u32 {
            let value: f32 = element.into();
            // Rounding can carry a value just below `high` past the last bin.
            let bin = (((value - self.low) * self.scale) as u32).min(self.last);
            if (self.low <= value) & (value < self.high) { bin } else { u32::MAX }
        }
    }

    impl<T: Into<u32>> Function<T> for Indexed {
        type Output = u32;

        fn call(self, element: T) -> u32 {
            element.into()
        }
    }
}

#[doc(hidden)]
#[kernel(block = 1024, resident = 2)]
pub fn count_bins<T: Copy, B: Function<T, Output = u32>>(bin: B, x: &[T], counts: &[Atomic<u64>]) {
    let (local, bins) = (dynamic_shared::<Atomic<u32>>(), counts.len());
    if local.len() <= bins {
        for i in grid(x.len()) {
            if let Some(count) = counts.get(bin.call(x[i]) as usize) {
                count.fetch_add(1);
            }
        }
        return;
    }
    for index in threads(bins + 1) {
        local[index].store(0);
    }
    block::sync();
    for i in grid(x.len()) {
        // SAFETY: `local` is longer than `bins`.
        unsafe { local.get_unchecked(bin.call(x[i]).min(bins as u32) as usize) }.fetch_add(1);
    }
    block::sync();
    for index in threads(bins) {
        let count = local[index].load();
        if count > 0 {
            counts[index].fetch_add(count.into());
        }
    }
}
