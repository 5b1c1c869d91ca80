//! Seeded data, and comparisons that allow for each type's rounding.

use std::ops::Range;

pub use gpu_kernels::nn::Real;
pub use gpu_runtime::Result;
pub use gpu_runtime::prelude::*;

/// A test for each type that calls the generic `$test` with each device.
macro_rules! for_each_type {
    ($($test:ident),*) => {$(
        mod $test {
            use super::*;

            #[test]
            fn f32() {
                on_each_device($test::<f32>);
            }

            #[test]
            fn f16() {
                on_each_device($test::<f16>);
            }

            #[test]
            fn bf16() {
                on_each_device($test::<bf16>);
            }
        }
    )*};
}

pub fn on_each_device(test: impl Fn(&Device) -> Result<()>) {
    for device in gpu_toolkit::devices() {
        println!("on {device}");
        test(&device).unwrap();
    }
}

/// Numbers of type `T` on a device, and the same in `f64`.
pub struct Data<T> {
    buffer: Buffer<T>,
    offset: usize,
    pub exact: Vec<f64>,
}

impl<T: Real> Data<T> {
    /// The view starts `offset` elements into its buffer.
    pub fn new(device: &Device, offset: usize, values: impl IntoIterator<Item = f32>) -> Self {
        let all: Vec<T> = std::iter::repeat_n(f32::NAN, offset).chain(values).map(T::round_from).collect();
        Self { buffer: device.upload(&all).unwrap(), offset, exact: exact(&all[offset..]) }
    }

    pub fn random(device: &Device, len: usize, offset: usize, range: Range<f32>) -> Self {
        Self::new(device, offset, (0..len).map(|_| range.start + (range.end - range.start) * random()))
    }

    /// An output in which an element that is not written stands out.
    pub fn poisoned(device: &Device, len: usize, offset: usize) -> Self {
        Self::new(device, offset, std::iter::repeat_n(f32::NAN, len))
    }

    /// Asserts that each element is as expected, but for its rounding to `T` and an absolute error of `slack`.
    #[track_caller]
    pub fn assert_close(&self, expected: &[f64], slack: f64, case: impl std::fmt::Debug) {
        let found = exact(&self.as_view().to_vec().unwrap());
        assert_eq!(found.len(), expected.len(), "in {case:?}");
        for (index, (&found, &expected)) in found.iter().zip(expected).enumerate() {
            let rounding = |value: f64| f64::from(T::round_from(value as f32).widen());
            let allowed = slack + 2e-6 * expected.abs();
            let is_close = (rounding(expected - allowed)..=rounding(expected + allowed)).contains(&found);
            assert!(
                is_close || (found.is_nan() && expected.is_nan()),
                "[{index}] is {found}, not {expected}, in {case:?}"
            );
        }
    }
}

impl<T: Real> AsView<T> for Data<T> {
    fn as_view(&self) -> View<'_, T> {
        self.buffer.slice(self.offset..)
    }
}

impl<T: Real> AsViewMut<T> for Data<T> {
    fn as_view_mut(&mut self) -> ViewMut<'_, T> {
        self.buffer.slice_mut(self.offset..)
    }
}

pub fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

/// The text of the error that a call is refused with.
#[track_caller]
pub fn refusal(outcome: Result<()>) -> String {
    outcome.expect_err("the call is refused").to_string()
}

fn exact<T: Real>(values: &[T]) -> Vec<f64> {
    values.iter().map(|value| value.widen().into()).collect()
}

/// Each test has a thread, and so a sequence, of its own.
fn random() -> f32 {
    thread_local!(static SEQUENCE: std::cell::RefCell<fastrand::Rng> = fastrand::Rng::with_seed(7).into());
    SEQUENCE.with_borrow_mut(fastrand::Rng::f32)
}
