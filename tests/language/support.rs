//! Runs a function as a kernel and on the host, and compares.

use std::fmt::Debug;

use gpu_runtime::prelude::*;
use gpu_runtime::{Error, Result};

/// A test that a function of one number or array gives the same on every device as it does on the host.
macro_rules! agree {
    ($name:ident, $inputs:expr, |$x:ident: $input:ty| -> $output:ty $body:block) => {
        #[test]
        fn $name() {
            use gpu_runtime::prelude::*;

            #[device]
            fn function($x: $input) -> $output $body

            #[kernel]
            fn apply(inputs: &[$input], outputs: &mut [$output]) {
                for i in grid(outputs.len()) {
                    outputs[i] = function(inputs[i]);
                }
            }

            let inputs: Vec<$input> = $inputs.into_iter().collect();
            crate::support::compare(&inputs, function, |device, inputs, outputs| apply(device, inputs, outputs));
        }
    };
}

pub fn compare<I: Pod + Debug, O: Pod + Debug>(
    inputs: &[I],
    reference: fn(I) -> O,
    launch: fn(&Device, &Buffer<I>, &mut Buffer<O>) -> Result<()>,
) {
    assert!(!inputs.is_empty());
    for device in gpu_toolkit::devices() {
        let mut outputs = device.zeros(inputs.len()).unwrap();
        launch(&device, &device.upload(inputs).unwrap(), &mut outputs).unwrap();
        for (input, found) in inputs.iter().zip(outputs.to_vec().unwrap()) {
            // As text, any NaN equals any other, and the two zeros differ.
            assert_eq!(format!("{found:?}"), format!("{:?}", reference(*input)), "for {input:?} on {device}");
        }
    }
}

/// Runs `test` on every device, and says which one failed.
pub fn on_each_device(test: impl Fn(&Device) -> Result<()>) {
    for device in gpu_toolkit::devices() {
        println!("on {device}");
        test(&device).unwrap();
    }
}

/// The failure that the device's queued work ends in, as text.
pub fn failure(device: &Device) -> String {
    let error: Error = device.wait().expect_err("the kernel fails");
    error.to_string()
}

pub fn pairs<T: Copy>(values: &[T]) -> Vec<[T; 2]> {
    values.iter().flat_map(|first| values.iter().map(|second| [*first, *second])).collect()
}

/// Seeded arrays of small numbers, so that some are equal.
pub fn arrays<const N: usize>() -> Vec<[i32; N]> {
    let mut random = fastrand::Rng::with_seed(N as u64);
    (0..40).map(|_| std::array::from_fn(|_| random.i32(-6..10))).collect()
}
