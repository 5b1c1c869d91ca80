use gpu_runtime::prelude::*;
use gpu_runtime::{DeviceKind, Result, bytemuck};

pub fn on_each_device(test: impl Fn(&Device) -> Result<()>) {
    for device in gpu_toolkit::devices() {
        test(&device).unwrap_or_else(|error| panic!("on {device}: {error}"));
    }
}

/// `everywhere`, and on a GPU the larger sizes too.
pub fn sizes<T: Copy>(device: &Device, everywhere: &[T], on_gpu: &[T]) -> Vec<T> {
    [everywhere, if matches!(device.kind(), DeviceKind::Cuda(_)) { on_gpu } else { &[] }].concat()
}

pub fn random<T>(len: usize, mut draw: impl FnMut(&mut fastrand::Rng) -> T) -> Vec<T> {
    let mut rng = fastrand::Rng::with_seed(len as u64);
    (0..len).map(|_| draw(&mut rng)).collect()
}

/// Any bits, so NaNs and infinities too.
pub fn random_bits<T: Pod>(len: usize) -> Vec<T> {
    random(len, |rng| bytemuck::pod_read_unaligned(&rng.u64(..).to_le_bytes()[..size_of::<T>()]))
}

/// `values` after one more element, so that `slice(1..)` is not aligned.
pub fn upload_shifted<T: Pod>(device: &Device, values: &[T]) -> Result<Buffer<T>> {
    device.upload(&[&[T::zeroed()], values].concat())
}

/// Compares bits, and reports only the first difference.
#[track_caller]
pub fn assert_same<T: Pod + std::fmt::Debug>(found: &[T], expected: &[T], case: &str) {
    assert_eq!(found.len(), expected.len(), "{case}");
    if let Some(at) = (0..found.len()).find(|&i| bytemuck::bytes_of(&found[i]) != bytemuck::bytes_of(&expected[i])) {
        panic!("{case}: element {at} of {} is {:?}, not {:?}", found.len(), found[at], expected[at]);
    }
}

#[track_caller]
pub fn assert_refused(outcome: Result<()>, words: &str) {
    let message = outcome.expect_err("it should be refused").to_string();
    assert!(message.contains(words), "{message}");
}
