//! Copies between the host and the device, and the cost of a temporary buffer, beside the driver's own.

use cudarc::driver::result as driver;
use gpu_runtime::prelude::*;
use gpu_runtime::{DeviceKind, Result};
use gpu_toolkit::measure::{Bench, Measure};

const UPLOAD: &str = "upload 512 MiB";
const DOWNLOAD: &str = "download 512 MiB";
const ALLOCATE: &str = "allocate and free 1 MiB";
const TEMPORARY_BYTES: usize = 1 << 20;

fn main() -> Result<()> {
    let bench = Bench::start();
    if !bench.wants("transfers") {
        return Ok(());
    }
    let device = bench.device()?;
    let values: Vec<u32> = (0..bench.size(128 << 20) as u32).map(|i| i.wrapping_mul(2_654_435_761)).collect();
    ordinary_memory(&bench, &device, &values)?;
    pinned_memory(&bench, &device, &values)?;
    bench.time(&device, (ALLOCATE, "ours"), &[Measure::Call], || device.scratch::<u8>(TEMPORARY_BYTES).map(drop))?;
    if matches!(device.kind(), DeviceKind::Cuda(_)) {
        the_driver(&bench, &device, &values)?;
    }
    Ok(())
}

fn ordinary_memory(bench: &Bench, device: &Device, values: &[u32]) -> Result<()> {
    let (mut buffer, mut back) = (device.zeros(values.len())?, vec![0; values.len()]);
    bench.time(device, (UPLOAD, "ours"), &[Measure::Trip], || buffer.copy_from_slice(values))?;
    bench.time(device, (DOWNLOAD, "ours"), &[Measure::Trip], || buffer.copy_to_slice(&mut back))?;
    assert!(back == values);
    bench.time(device, ("to_vec 512 MiB", "ours"), &[Measure::Trip], || buffer.to_vec().map(|new| back = new))?;
    assert!(back == values);
    Ok(())
}

fn pinned_memory(bench: &Bench, device: &Device, values: &[u32]) -> Result<()> {
    let (mut buffer, mut source) = (device.zeros(values.len())?, device.pinned(values.len())?);
    source.copy_from_slice(values);
    let (mut source, mut back) = (Some(source), Some(device.pinned(values.len())?));
    bench.time(device, ("pinned upload 512 MiB", "ours"), &[Measure::Trip], || {
        source = Some(device.start_upload(source.take().expect("it came back"), &mut buffer)?.wait()?);
        Ok(())
    })?;
    bench.time(device, ("pinned download 512 MiB", "ours"), &[Measure::Trip], || {
        back = Some(device.start_download(&buffer, back.take().expect("it came back"))?.wait()?);
        Ok(())
    })?;
    assert!(back.as_deref() == Some(values));
    Ok(())
}

/// `device` has left its context bound to this thread.
fn the_driver(bench: &Bench, device: &Device, values: &[u32]) -> Result<()> {
    let mut back = vec![0; values.len()];
    let stream = driver::stream::create(driver::stream::StreamKind::NonBlocking).unwrap();
    // SAFETY: the allocation is as large as both slices, and each copy is waited for.
    unsafe {
        let memory = driver::malloc_sync(size_of_val(values)).unwrap();
        bench.time(device, (UPLOAD, "pageable"), &[Measure::Trip], || {
            driver::memcpy_htod_async(memory, values, stream)
                .and_then(|()| driver::stream::synchronize(stream))
                .unwrap();
            Ok(())
        })?;
        bench.time(device, (DOWNLOAD, "pageable"), &[Measure::Trip], || {
            driver::memcpy_dtoh_async(&mut back, memory, stream)
                .and_then(|()| driver::stream::synchronize(stream))
                .unwrap();
            Ok(())
        })?;
        bench.time(device, (ALLOCATE, "cuMemAllocAsync"), &[Measure::Call], || {
            driver::malloc_async(stream, TEMPORARY_BYTES).and_then(|block| driver::free_async(block, stream)).unwrap();
            Ok(())
        })?;
        driver::free_sync(memory).and_then(|()| driver::stream::destroy(stream)).unwrap();
    }
    assert!(back == values);
    Ok(())
}
