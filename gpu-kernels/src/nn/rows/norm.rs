//! Layer norm and RMS norm.

use device::Norm;
use gpu_runtime::Result;
use gpu_runtime::prelude::*;

use super::pieces::{Pieces, launch_twice, run_in_pieces};
use super::plan::{Choice, Plan, Teams};
use super::staged::run_staged;
use super::team::{BLOCK, CLUSTER, Rows, Team, WIDE_BLOCK, Words};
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
    let Plan { teams, rows, shape } = Plan::new::<T>(name, x.len(), gain.len(), launcher.capabilities(), Choice::All)?;
    launcher.discard(&mut out)?;
    with_type!(T as U => {
        let kernel = match teams {
            Teams::Alone => normalize_rows_alone::<U>,
            Teams::Short => normalize_short_rows::<U>,
            Teams::InBlock { stretches: false } => normalize_rows::<U, false>,
            Teams::InBlock { stretches: true } => normalize_rows::<U, true>,
            Teams::InCluster { stretches: false } => normalize_wide_rows::<U, false>,
            Teams::InCluster { stretches: true } => normalize_wide_rows::<U, true>,
            Teams::InPieces => {
                let (shaped, x, gain, shift) = (launcher.with_shape(shape), x.cast(), gain.cast(), shift.cast());
                return launch_twice(launcher, rows, out.cast(), |arrivals, summaries, out| {
                    normalize_pieces::<U>(shaped, x, rows, gain, shift, epsilon, arrivals, summaries, out)
                });
            }
        };
        kernel(launcher.with_shape(shape), x.cast(), rows, gain.cast(), shift.cast(), epsilon, out.cast())
    })
}

#[kernel(block = BLOCK, resident = 3, simulated_on_cpu, for T in [f32, f16, bf16], for STRETCHES in [false, true])]
fn normalize_rows<T: Real, const STRETCHES: bool>(
    x: &[T],
    rows: Rows,
    gain: &[T],
    shift: &[T],
    epsilon: f32,
    out: &mut [T],
) {
    Team::new(rows).run(STRETCHES, Norm::new(gain, shift, epsilon), x, out);
}

#[kernel(block = BLOCK, resident = 4, simulated_on_cpu, for T in [f32, f16, bf16])]
fn normalize_short_rows<T: Real>(x: &[T], rows: Rows, gain: &[T], shift: &[T], epsilon: f32, out: &mut [T]) {
    run_staged(Team::new(rows), Norm::staged(gain, shift, epsilon), x, out);
}

#[kernel(block = 1, for T in [f32, f16, bf16])]
fn normalize_rows_alone<T: Real>(x: &[T], rows: Rows, gain: &[T], shift: &[T], epsilon: f32, out: &mut [T]) {
    Team::new(rows).run_singly(Norm::new(gain, shift, epsilon), x, out);
}

#[kernel(
    block = WIDE_BLOCK, cluster = CLUSTER, resident = 2, simulated_on_cpu,
    for T in [f32, f16, bf16], for STRETCHES in [false, true]
)]
fn normalize_wide_rows<T: Real, const STRETCHES: bool>(
    x: &[T],
    rows: Rows,
    gain: &[T],
    shift: &[T],
    epsilon: f32,
    out: &mut [T],
) {
    Team::new(rows).run(STRETCHES, Norm::new(gain, shift, epsilon), x, out);
}

#[kernel(block = BLOCK, resident = 3, simulated_on_cpu, for T in [f32, f16, bf16])]
fn normalize_pieces<T: Real>(
    x: &[T],
    rows: Rows,
    gain: &[T],
    shift: &[T],
    epsilon: f32,
    arrivals: &[Atomic<u64>],
    summaries: &mut [Words],
    out: &mut [T],
) {
    run_in_pieces(rows, Pieces { arrivals, summaries }, Norm::new(gain, shift, epsilon), x, out);
}

#[device]
mod device {
    use gpu_runtime::prelude::*;

    use crate::nn::Real;
    use crate::nn::rows::operation::{Columns, Loaded, Relative, RowOperation};
    use crate::nn::rows::staged::padded;
    use crate::nn::rows::team::PACKET;

    /// Layer norm, or RMS norm if it is made with an empty `shift`.
    pub struct Norm<'a, T> {
        gain: &'a [T],
        shift: &'a [T],
        centres: bool,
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

    impl<'a, T: Real> Norm<'a, T> {
        /// The first blocks ask for `gain` and `shift`, which would otherwise start from memory after the rows.
        pub fn new(gain: &'a [T], shift: &'a [T], epsilon: f32) -> Self {
            let start = block::position().x * 4096;
            if start < gain.len() && thread::index() == 0 {
                masked::prefetch(gain, start, 4096);
                masked::prefetch(shift, start, 4096);
            }
            Self { gain, shift, centres: !shift.is_empty(), epsilon }
        }

        pub fn staged(gain: &'a [T], shift: &'a [T], epsilon: f32) -> Self {
            let (centres, [gain, shift]) = (!shift.is_empty(), padded([gain, shift]));
            Self { gain, shift, centres, epsilon }
        }
    }

    impl<T: Real> RowOperation for Norm<'_, T> {
        type Summary = Moments;

        fn summarize<const N: usize>(Loaded { values, are_inside, count }: Loaded<N>) -> (Moments, Relative<N>) {
            // Distances from one of the values lose nothing to a large mean, as squares of the values would.
            let (origin, count, mut sum, mut squares) = (values[0], count as f32, 0.0, 0.0);
            #[unroll]
            for i in 0..N {
                let distance = if are_inside[i] { values[i] - origin } else { 0.0 };
                (sum, squares) = (sum + distance, distance.mul_add(distance, squares));
            }
            let offset = sum * hardware::reciprocal(count.max(1.0));
            (
                Moments { count, mean: origin + offset, spread: offset.mul_add(-sum, squares) },
                Relative { origin: 0.0, values },
            )
        }

        fn merge(first: Moments, second: Moments) -> Moments {
            let (count, gap) = (first.count + second.count, second.mean - first.mean);
            let step = gap * second.count * hardware::reciprocal(count.max(1.0));
            let spread = (step * first.count).mul_add(gap, first.spread + second.spread);
            Moments { count, mean: first.mean + step, spread }
        }

        fn is_aligned(&self) -> bool {
            masked::lead::<PACKET, T>(self.gain, 0) | masked::lead::<PACKET, T>(self.shift, 0) == 0
        }

        fn rewrite<const N: usize>(&self, of_row: Moments, columns: Columns<N>, held: Relative<N>) -> [f32; N] {
            let centre = if self.centres { of_row.mean } else { 0.0 };
            let (variance, offset) = (of_row.spread * hardware::reciprocal(of_row.count), of_row.mean - centre);
            let scale = hardware::reciprocal_sqrt(offset.mul_add(offset, variance) + self.epsilon);
            let normalized = held.values.map(|value| (value - centre) * scale);
            let (gain, shift) = (columns.of(self.gain), columns.of(self.shift));
            std::array::from_fn(|i| normalized[i].mul_add(gain[i].widen(), shift[i].widen()))
        }
    }
}
