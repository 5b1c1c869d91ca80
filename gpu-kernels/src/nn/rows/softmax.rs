//! Softmax, and the cross-entropy that follows from it.

use device::{CrossEntropy, Softmax};
use gpu_runtime::Result;
use gpu_runtime::prelude::*;

use super::pieces::{Pieces, launch_twice, run_in_pieces};
use super::plan::{Choice, Plan, Teams};
use super::staged::run_staged;
use super::team::{BLOCK, CLUSTER, Rows, Team, WIDE_BLOCK, Words};
use crate::nn::{Real, count_rows, expect_len};

/// The softmax of each row of `x`.
///
/// An element of `-inf` gives 0. A row that has a NaN or `+inf`, or nothing but `-inf`, gives NaN throughout.
pub fn softmax<T: Real>(
    launcher: impl Launcher,
    x: impl AsView<T>,
    columns: usize,
    mut out: impl AsViewMut<T>,
) -> Result<()> {
    let (x, mut out) = (x.as_view(), out.as_view_mut());
    expect_len("softmax", "out", out.len(), x.len())?;
    let Plan { teams, rows, shape } =
        Plan::new::<T>("softmax", x.len(), columns, launcher.capabilities(), Choice::All)?;
    launcher.discard(&mut out)?;
    with_type!(T as U => {
        let kernel = match teams {
            Teams::Alone => softmax_rows_alone::<U>,
            Teams::Short => softmax_short_rows::<U>,
            Teams::InBlock { stretches: false } => softmax_rows::<U, false>,
            Teams::InBlock { stretches: true } => softmax_rows::<U, true>,
            Teams::InCluster { stretches: false } => softmax_wide_rows::<U, false>,
            Teams::InCluster { stretches: true } => softmax_wide_rows::<U, true>,
            Teams::InPieces => {
                return launch_twice(launcher, rows, out.cast(), |arrivals, summaries, out| {
                    softmax_pieces::<U>(launcher.with_shape(shape), x.cast(), rows, arrivals, summaries, out)
                });
            }
        };
        kernel(launcher.with_shape(shape), x.cast(), rows, out.cast())
    })
}

/// For each row of `logits`, the loss `-ln(softmax(row)[label])`.
///
/// `gradient` gets the gradient of the losses' mean, unless it is empty. A label outside its row fails the kernel.
pub fn cross_entropy<T: Real>(
    launcher: impl Launcher,
    logits: impl AsView<T>,
    labels: impl AsView<u32>,
    mut losses: impl AsViewMut<f32>,
    mut gradient: impl AsViewMut<T>,
) -> Result<()> {
    let (logits, mut gradient, rows) = (logits.as_view(), gradient.as_view_mut(), labels.as_view().len());
    let classes = count_rows("cross_entropy", "logits", logits.len(), rows)?;
    expect_len("cross_entropy", "losses", losses.as_view().len(), rows)?;
    if !gradient.is_empty() {
        expect_len("cross_entropy", "gradient", gradient.len(), logits.len())?;
    }
    let Plan { teams, rows, shape } =
        Plan::new::<T>("cross_entropy", logits.len(), classes, launcher.capabilities(), Choice::AloneOrInBlock)?;
    launcher.discard(&mut losses)?;
    launcher.discard(&mut gradient)?;
    with_type!(T as U => {
        let kernel = if teams == Teams::Alone { cross_entropy_alone::<U> } else { cross_entropy_rows::<U> };
        kernel(launcher.with_shape(shape), logits.cast(), rows, labels, losses, gradient.cast())
    })
}

#[kernel(block = BLOCK, resident = 3, simulated_on_cpu, for T in [f32, f16, bf16], for STRETCHES in [false, true])]
fn softmax_rows<T: Real, const STRETCHES: bool>(x: &[T], rows: Rows, out: &mut [T]) {
    Team::new(rows).run(STRETCHES, Softmax, x, out);
}

#[kernel(block = BLOCK, resident = 4, simulated_on_cpu, for T in [f32, f16, bf16])]
fn softmax_short_rows<T: Real>(x: &[T], rows: Rows, out: &mut [T]) {
    run_staged(Team::new(rows), Softmax, x, out);
}

#[kernel(block = 1, for T in [f32, f16, bf16])]
fn softmax_rows_alone<T: Real>(x: &[T], rows: Rows, out: &mut [T]) {
    Team::new(rows).run_singly(Softmax, x, out);
}

#[kernel(
    block = WIDE_BLOCK, cluster = CLUSTER, resident = 2, simulated_on_cpu,
    for T in [f32, f16, bf16], for STRETCHES in [false, true]
)]
fn softmax_wide_rows<T: Real, const STRETCHES: bool>(x: &[T], rows: Rows, out: &mut [T]) {
    Team::new(rows).run(STRETCHES, Softmax, x, out);
}

#[kernel(block = BLOCK, resident = 3, simulated_on_cpu, for T in [f32, f16, bf16])]
fn softmax_pieces<T: Real>(x: &[T], rows: Rows, arrivals: &[Atomic<u64>], summaries: &mut [Words], out: &mut [T]) {
    run_in_pieces(rows, Pieces { arrivals, summaries }, Softmax, x, out);
}

#[kernel(block = BLOCK, resident = 3, simulated_on_cpu, for T in [f32, f16, bf16])]
fn cross_entropy_rows<T: Real>(logits: &[T], rows: Rows, labels: &[u32], losses: &mut [f32], gradient: &mut [T]) {
    let (team, operation) = CrossEntropy::of_team(rows, labels);
    operation.store_loss(team, team.run(true, operation, logits, gradient), logits, rows[0], losses);
}

#[kernel(block = 1, for T in [f32, f16, bf16])]
fn cross_entropy_alone<T: Real>(logits: &[T], rows: Rows, labels: &[u32], losses: &mut [f32], gradient: &mut [T]) {
    let (team, operation) = CrossEntropy::of_team(rows, labels);
    operation.store_loss(team, team.run_singly(operation, logits, gradient), logits, rows[0], losses);
}

#[device]
mod device {
    use std::f32::consts::LOG2_E;

    use gpu_runtime::prelude::*;

    use crate::nn::Real;
    use crate::nn::rows::operation::{Columns, Loaded, Relative, RowOperation};
    use crate::nn::rows::team::{Rows, Team};

    /// The sum of `exp(x - largest)` over some values.
    #[derive(Clone, Copy)]
    #[repr(C)]
    pub struct Powers {
        largest: f32,
        sum: f32,
    }

    pub struct Softmax;

    /// Gives the gradient of one row's loss, times `weight`.
    #[derive(Clone, Copy)]
    pub struct CrossEntropy {
        label: u32,
        weight: f32,
    }

    impl CrossEntropy {
        pub fn of_team(rows: Rows, labels: &[u32]) -> (Team, Self) {
            let team = Team::new(rows);
            (team, Self { label: labels.get(team.row).copied().unwrap_or(0), weight: 1.0 / labels.len() as f32 })
        }

        pub fn store_loss<T: Real>(self, team: Team, of_row: Powers, logits: &[T], classes: u32, losses: &mut [f32]) {
            if team.rank == 0 && team.row < losses.len() {
                assert!(self.label < classes, "a label is not below the number of classes");
                let chosen = logits[team.row * classes as usize + self.label as usize].widen();
                losses[team.row] = of_row.largest - chosen + of_row.sum.ln();
            }
        }
    }

    impl RowOperation for Softmax {
        type Summary = Powers;

        fn summarize<const N: usize>(Loaded { values, are_inside, .. }: Loaded<N>) -> (Powers, Relative<N>) {
            let values: [f32; N] = std::array::from_fn(|i| if are_inside[i] { values[i] } else { f32::NEG_INFINITY });
            // From a finite start, `-inf` minus the largest is never NaN.
            let largest = values.into_iter().fold(f32::MIN, f32::max);
            let values = values.map(|x| power(x - largest));
            (Powers { largest, sum: values.into_iter().sum() }, Relative { origin: largest, values })
        }

        fn merge(first: Powers, second: Powers) -> Powers {
            let largest = first.largest.max(second.largest);
            let sum = first.sum.mul_add(power(first.largest - largest), second.sum * power(second.largest - largest));
            Powers { largest, sum }
        }

        fn rewrite<const N: usize>(&self, of_row: Powers, _: Columns<N>, held: Relative<N>) -> [f32; N] {
            let scale = power(held.origin - of_row.largest) * hardware::reciprocal(of_row.sum);
            held.values.map(|power| power * scale)
        }
    }

    impl RowOperation for CrossEntropy {
        type Summary = Powers;

        fn summarize<const N: usize>(loaded: Loaded<N>) -> (Powers, Relative<N>) {
            Softmax::summarize(loaded)
        }

        fn merge(first: Powers, second: Powers) -> Powers {
            Softmax::merge(first, second)
        }

        fn rewrite<const N: usize>(&self, of_row: Powers, columns: Columns<N>, held: Relative<N>) -> [f32; N] {
            let shares = Softmax.rewrite(of_row, columns, held);
            let target = |i: usize| if columns.first() + i as u32 == self.label { 1.0 } else { 0.0 };
            std::array::from_fn(|i| (shares[i] - target(i)) * self.weight)
        }
    }

    fn power(exponent: f32) -> f32 {
        hardware::exp2(exponent * LOG2_E)
    }
}
