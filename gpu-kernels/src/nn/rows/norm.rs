//! Layer norm and RMS norm.

use device::Norm;
use gpu_runtime::Result;
use gpu_runtime::prelude::*;

use super::team::{BLOCK, CLUSTER, Plan, Rows, Team, WIDE_BLOCK};
use crate::nn::{Real, expect_len};

/// `(row - mean) / sqrt(variance + epsilon) * gain + shift` for each row of `x`, which is as long as `gain`.
pub fn layer_norm<T: Real>(
    launcher: impl Launcher,
    x: impl AsView<T>,
    gain: impl AsView<T>,
    shift: impl AsView<T>,
    epsilon: f32,
    mut out: impl AsViewMut<T>,
) -> Result<()> {
    expect_len("layer_norm", "shift", shift.as_view().len(), gain.as_view().len())?;
    normalize("layer_norm", launcher, x.as_view(), gain.as_view(), shift.as_view(), epsilon, out.as_view_mut())
}

/// `row / sqrt(mean(row * row) + epsilon) * gain` for each row of `x`, which is as long as `gain`.
pub fn rms_norm<T: Real>(
    launcher: impl Launcher,
    x: impl AsView<T>,
    gain: impl AsView<T>,
    epsilon: f32,
    mut out: impl AsViewMut<T>,
) -> Result<()> {
    let gain = gain.as_view();
    normalize("rms_norm", launcher, x.as_view(), gain, gain.slice(..0), epsilon, out.as_view_mut())
}

fn normalize<T: Real>(
    name: &str,
    launcher: impl Launcher,
    x: View<T>,
    gain: View<T>,
    shift: View<T>,
    epsilon: f32,
    mut out: ViewMut<T>,
) -> Result<()> {
    expect_len(name, "out", out.len(), x.len())?;
    let Plan { is_wide, stretches, is_staged, rows, shape } =
        Plan::new::<T>(name, x.len(), gain.len(), launcher.capabilities().sm >= 90)?;
    launcher.discard(&mut out)?;
    with_type!(T as U => {
        let kernel = match (is_wide, stretches) {
            _ if is_staged => normalize_odd_rows::<U>,
            (false, false) => normalize_rows::<U, false>,
            (false, true) => normalize_rows::<U, true>,
            (true, false) => normalize_wide_rows::<U, false>,
            (true, true) => normalize_wide_rows::<U, true>,
        };
        kernel(launcher.with_shape(shape), x.cast(), rows, gain.cast(), shift.cast(), epsilon, out.cast())
    })
}

#[kernel(block = BLOCK, resident = 4, for T in [f32, f16, bf16], for STRETCHES in [false, true])]
fn normalize_rows<T: Real, const STRETCHES: bool>(
    x: &[T],
    rows: Rows,
    gain: &[T],
    shift: &[T],
    epsilon: f32,
    out: &mut [T],
) {
    Team::<STRETCHES>::new(rows).run(Norm::new(gain, shift, epsilon), x, out);
}

#[kernel(block = BLOCK, resident = 4, for T in [f32, f16, bf16])]
fn normalize_odd_rows<T: Real>(x: &[T], rows: Rows, gain: &[T], shift: &[T], epsilon: f32, out: &mut [T]) {
    Team::<false>::new(rows).run_staged(Norm::new(gain, shift, epsilon), x, out);
}

#[kernel(
    block = WIDE_BLOCK, cluster = CLUSTER, resident = 2, for T in [f32, f16, bf16], for STRETCHES in [false, true]
)]
fn normalize_wide_rows<T: Real, const STRETCHES: bool>(
    x: &[T],
    rows: Rows,
    gain: &[T],
    shift: &[T],
    epsilon: f32,
    out: &mut [T],
) {
    Team::<STRETCHES>::new(rows).run(Norm::new(gain, shift, epsilon), x, out);
}

#[device]
mod device {
    use gpu_runtime::prelude::*;

    use crate::nn::Real;
    use crate::nn::rows::team::{HELD, PACKET, RowOperation};

    /// Layer norm, or RMS norm if `shift` is empty.
    pub struct Norm<'a, T> {
        gain: &'a [T],
        shift: &'a [T],
        epsilon: f32,
    }

    #[derive(Clone, Copy)]
    #[repr(C)]
    pub struct Moments {
        count: f32,
        mean: f32,
        /// The sum of the squared distances from the mean.
        spread: f32,
    }

    impl<'a, T> Norm<'a, T> {
        /// The first blocks ask for `gain` and `shift`, which would otherwise start from memory after the rows.
        pub fn new(gain: &'a [T], shift: &'a [T], epsilon: f32) -> Self {
            let start = block::position().x * 4096;
            if start < gain.len() && thread::index() == 0 {
                masked::prefetch(gain, start, 4096);
                masked::prefetch(shift, start, 4096);
            }
            Self { gain, shift, epsilon }
        }
    }

    impl<T: Real> RowOperation for Norm<'_, T> {
        type Summary = Moments;

        fn padding(first: f32) -> f32 {
            first
        }

        fn summarize(values: [f32; HELD], count: u32) -> Moments {
            // Distances from one of the values lose nothing to a large mean, as squares of the values would.
            let (count, mut sum, mut squares) = (count as f32, 0.0, 0.0);
            for distance in values.map(|value| value - values[0]) {
                (sum, squares) = (sum + distance, distance.mul_add(distance, squares));
            }
            let offset = sum * hardware::reciprocal(count.max(1.0));
            Moments { count, mean: values[0] + offset, spread: offset.mul_add(-sum, squares) }
        }

        fn merge(first: Moments, second: Moments) -> Moments {
            let (count, gap) = (first.count + second.count, second.mean - first.mean);
            let step = gap * second.count * hardware::reciprocal(count.max(1.0));
            let spread = (step * first.count).mul_add(gap, first.spread + second.spread);
            Moments { count, mean: first.mean + step, spread }
        }

        fn is_aligned(&self) -> bool {
            masked::is_whole::<PACKET, T>(self.gain) && masked::is_whole::<PACKET, T>(self.shift)
        }

        fn rewrite<const N: usize>(&self, of_row: Moments, packet: u32, values: [f32; N]) -> [f32; N] {
            let centre = if self.shift.is_empty() { 0.0 } else { of_row.mean };
            let (variance, offset) = (of_row.spread * hardware::reciprocal(of_row.count), of_row.mean - centre);
            let scale = hardware::reciprocal_sqrt(offset.mul_add(offset, variance) + self.epsilon);
            let gain = masked::Packets::<T, N>::new(self.gain, 0, u32::MAX).get(packet);
            let shift = masked::Packets::<T, N>::new(self.shift, 0, u32::MAX).get(packet);
            std::array::from_fn(|i| ((values[i] - centre) * scale).mul_add(gain[i].widen(), shift[i].widen()))
        }
    }
}
