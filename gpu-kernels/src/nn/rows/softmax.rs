//! Softmax, and the cross-entropy that follows from it.

use device::{CrossEntropy, Softmax};
use gpu_runtime::Result;
use gpu_runtime::prelude::*;

use super::team::{BLOCK, CLUSTER, Plan, Rows, Team, WIDE_BLOCK};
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
    let Plan { is_wide, stretches, is_staged, rows, shape } =
        Plan::new::<T>("softmax", x.len(), columns, launcher.capabilities().sm >= 90)?;
    launcher.discard(&mut out)?;
    with_type!(T as U => {
        let kernel = match (is_wide, stretches) {
            _ if is_staged => softmax_odd_rows::<U>,
            (false, false) => softmax_rows::<U, false>,
            (false, true) => softmax_rows::<U, true>,
            (true, false) => softmax_wide_rows::<U, false>,
            (true, true) => softmax_wide_rows::<U, true>,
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
    let Plan { rows, shape, .. } = Plan::new::<T>("cross_entropy", logits.len(), classes, false)?;
    launcher.discard(&mut losses)?;
    launcher.discard(&mut gradient)?;
    with_type!(T as U => {
        cross_entropy_rows::<U>(launcher.with_shape(shape), logits.cast(), rows, labels, losses, gradient.cast())
    })
}

#[kernel(block = BLOCK, resident = 4, for T in [f32, f16, bf16], for STRETCHES in [false, true])]
fn softmax_rows<T: Real, const STRETCHES: bool>(x: &[T], rows: Rows, out: &mut [T]) {
    Team::<STRETCHES>::new(rows).run(Softmax, x, out);
}

#[kernel(block = BLOCK, resident = 4, for T in [f32, f16, bf16])]
fn softmax_odd_rows<T: Real>(x: &[T], rows: Rows, out: &mut [T]) {
    Team::<false>::new(rows).run_staged(Softmax, x, out);
}

#[kernel(
    block = WIDE_BLOCK, cluster = CLUSTER, resident = 2, for T in [f32, f16, bf16], for STRETCHES in [false, true]
)]
fn softmax_wide_rows<T: Real, const STRETCHES: bool>(x: &[T], rows: Rows, out: &mut [T]) {
    Team::<STRETCHES>::new(rows).run(Softmax, x, out);
}

#[kernel(block = BLOCK, resident = 3, for T in [f32, f16, bf16])]
fn cross_entropy_rows<T: Real>(logits: &[T], rows: Rows, labels: &[u32], losses: &mut [f32], gradient: &mut [T]) {
    let (team, classes) = (Team::<true>::new(rows), rows[0]);
    let label = labels.get(team.row).copied().unwrap_or(0);
    let powers = team.run(CrossEntropy { label, weight: 1.0 / labels.len() as f32 }, logits, gradient);
    if team.rank == 0 && team.row < labels.len() {
        assert!(label < classes, "a label is not below the number of classes");
        let chosen = logits[team.row * classes as usize + label as usize].widen();
        losses[team.row] = powers.largest - chosen + powers.sum.ln();
    }
}

#[device]
mod device {
    use std::f32::consts::LOG2_E;

    use gpu_runtime::prelude::*;

    use crate::nn::rows::team::{HELD, RowOperation};

    /// The sum of `exp(x - largest)` over some values.
    #[derive(Clone, Copy)]
    #[repr(C)]
    pub struct Powers {
        pub largest: f32,
        pub sum: f32,
    }

    pub struct Softmax;

    /// Gives the gradient of one row's loss, times `weight`.
    pub struct CrossEntropy {
        pub label: u32,
        pub weight: f32,
    }

    impl RowOperation for Softmax {
        type Summary = Powers;

        fn padding(_: f32) -> f32 {
            f32::NEG_INFINITY
        }

        fn summarize(values: [f32; HELD], _: u32) -> Powers {
            // From a finite start, `-inf` minus the largest is never NaN.
            let largest = values.into_iter().fold(f32::MIN, f32::max);
            Powers { largest, sum: values.into_iter().map(|x| power(x - largest)).sum() }
        }

        fn merge(first: Powers, second: Powers) -> Powers {
            let largest = first.largest.max(second.largest);
            let sum = first.sum.mul_add(power(first.largest - largest), second.sum * power(second.largest - largest));
            Powers { largest, sum }
        }

        fn rewrite<const N: usize>(&self, of_row: Powers, _: u32, values: [f32; N]) -> [f32; N] {
            let scale = hardware::reciprocal(of_row.sum);
            values.map(|x| power(x - of_row.largest) * scale)
        }
    }

    impl RowOperation for CrossEntropy {
        type Summary = Powers;

        fn padding(first: f32) -> f32 {
            Softmax::padding(first)
        }

        fn summarize(values: [f32; HELD], count: u32) -> Powers {
            Softmax::summarize(values, count)
        }

        fn merge(first: Powers, second: Powers) -> Powers {
            Softmax::merge(first, second)
        }

        fn rewrite<const N: usize>(&self, of_row: Powers, packet: u32, values: [f32; N]) -> [f32; N] {
            let shares = Softmax.rewrite(of_row, packet, values);
            let target = |i: usize| if packet * N as u32 + i as u32 == self.label { 1.0 } else { 0.0 };
            std::array::from_fn(|i| (shares[i] - target(i)) * self.weight)
        }
    }

    fn power(exponent: f32) -> f32 {
        hardware::exp2(exponent * LOG2_E)
    }
}
