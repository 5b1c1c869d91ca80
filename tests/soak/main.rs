//! Long and careless use of a device: many threads, many launches, no memory left, and kernels that fail.
//!
//! `SOAK_SECONDS` sets the length, and `GPU_DEVICE` keeps the tests to one device.

mod kernels;
mod leaks;
mod recovery;
mod threads;

use std::sync::{Mutex, MutexGuard, PoisonError};

use gpu_runtime::Device;

/// How long the threads work, which the other tests scale their counts by.
fn seconds() -> f64 {
    std::env::var("SOAK_SECONDS").map_or(2.0, |text| text.parse().expect("SOAK_SECONDS is a number"))
}

fn devices() -> Vec<Device> {
    match std::env::var_os("GPU_DEVICE") {
        Some(_) => vec![Device::best().expect("the device opens")],
        None => gpu_toolkit::devices(),
    }
}

/// Holds the other tests back, since each measures or uses up what the whole process has.
fn alone() -> MutexGuard<'static, ()> {
    static TURN: Mutex<()> = Mutex::new(());
    TURN.lock().unwrap_or_else(PoisonError::into_inner)
}
