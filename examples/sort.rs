//! Sorts random floats on the best device and with `sort_unstable`, from 1,600 keys up.

use std::time::{Duration, Instant};

use gpu_kernels::{random, sort};
use gpu_runtime::prelude::*;
use gpu_runtime::{DeviceKind, Result};

/// The least time of a few runs. The first of them loads the kernels.
fn best_time(mut work: impl FnMut() -> Result<()>) -> Result<Duration> {
    let (begun, mut times) = (Instant::now(), Vec::new());
    while times.len() < 2 || times.len() < 20 && begun.elapsed() < Duration::from_millis(300) {
        let start = Instant::now();
        work()?;
        times.push(start.elapsed());
    }
    Ok(times.into_iter().min().unwrap_or_default())
}

fn main() -> Result<()> {
    let gpu = Device::best()?;
    // Without a GPU the same kernels run, far more slowly.
    let most = if matches!(gpu.kind(), DeviceKind::Cuda(_)) { 1 << 24 } else { 1 << 13 };
    println!("{gpu}\n{:>10} {:>14} {:>22} {:>22}", "keys", "sort_unstable", "on the device", "there and back");
    for len in [1600, 1 << 13, 1 << 16, 1 << 20, 1 << 24].into_iter().filter(|len| *len <= most) {
        let (mut keys, mut sorted) = (gpu.zeros(len)?, gpu.zeros(len)?);
        random::uniform(&gpu, 7, 0, &mut keys)?;
        let unsorted = keys.to_vec()?;
        let (mut expected, mut found) = (unsorted.clone(), unsorted.clone());

        let on_host = best_time(|| {
            expected.copy_from_slice(&unsorted);
            expected.sort_unstable_by(f32::total_cmp);
            Ok(())
        })?;
        let on_device = best_time(|| {
            sort(&gpu, &keys, &mut sorted)?;
            gpu.wait()
        })?;
        let with_copies = best_time(|| {
            keys.copy_from_slice(&unsorted)?;
            sort(&gpu, &keys, &mut sorted)?;
            sorted.copy_to_slice(&mut found)
        })?;
        assert_eq!(found, expected);

        let beside_host = |time: Duration| format!("{time:.1?} {:>7.1}x", on_host.div_duration_f64(time));
        println!("{len:>10} {on_host:>14.1?} {:>22} {:>22}", beside_host(on_device), beside_host(with_copies));
    }
    Ok(())
}
