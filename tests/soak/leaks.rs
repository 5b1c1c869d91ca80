//! Work that is repeated many times must leave the host's and the device's memory as it found them.

use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::atomic::{AtomicI64, Ordering::Relaxed};

use gpu_runtime::Result;
use gpu_runtime::prelude::*;

use crate::kernels::{Stirring, stir, stir_on_host, stirring_on_host};
use crate::{alone, devices, seconds};

/// A leak grows in every round. A cache that fills does so only in some.
const ROUNDS: usize = 5;

/// The length of a soak that runs the counts in full.
const FULL_SECONDS: f64 = 120.0;

/// What is measured, and the bytes by which it may grow in a round. Resident memory has the driver's heap too.
const GAUGES: [(&str, i64); 3] = [("the heap", 0), ("resident memory", 64 << 10), ("device memory", 0)];

static HEAP_BYTES: AtomicI64 = AtomicI64::new(0);

struct Measuring;

#[global_allocator]
static ALLOCATOR: Measuring = Measuring;

// SAFETY: the system's allocator does the work.
unsafe impl GlobalAlloc for Measuring {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        HEAP_BYTES.fetch_add(layout.size() as i64, Relaxed);
        // SAFETY: the caller's promise.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, memory: *mut u8, layout: Layout) {
        HEAP_BYTES.fetch_sub(layout.size() as i64, Relaxed);
        // SAFETY: the caller's promise.
        unsafe { System.dealloc(memory, layout) }
    }
}

#[test]
fn a_million_launches_leak_nothing() -> Result<()> {
    let _turn = alone();
    for device in devices() {
        let (mut x, mut out, mut expected) = (device.zeros(4)?, device.zeros(4)?, [0; 4]);
        repeat_without_growth(&device, "launches", 1_000_000, |turn| {
            if turn % 16 == 0 {
                x = device.zeros(4)?;
            }
            stir_on_host(&[0; 4], turn, &mut expected);
            stir(device.with_shape(Shape::grid(1)), &x, turn, &mut out)
        })?;
        assert_eq!(out.to_vec()?, expected, "on {device}");
    }
    Ok(())
}

#[test]
fn ten_thousand_graph_builds_leak_nothing() -> Result<()> {
    let _turn = alone();
    for device in devices() {
        let (x, mut out, mut expected) = (device.upload(&[1, 2, 3, 4])?, device.zeros(4)?, [0; 4]);
        repeat_without_growth(&device, "graph builds", 10_000, |turn| {
            stirring_on_host(&[1, 2, 3, 4], turn, 1, &mut expected);
            // Compiling and loading a fused kernel takes far longer than all the rest.
            let options = Options::new().with(Fuse(turn % 10 == 0));
            Stirring::build_with(&device, options, 4)?.run(&x, turn, 1, &mut out)
        })?;
        assert_eq!(out.to_vec()?, expected, "on {device}");
    }
    Ok(())
}

fn repeat_without_growth(
    device: &Device,
    what: &str,
    full_count: u32,
    mut work: impl FnMut(u32) -> Result<()>,
) -> Result<()> {
    let per_round = (f64::from(full_count) * seconds() / FULL_SECONDS / ROUNDS as f64).ceil() as u32;
    // The first use loads kernels and fills caches.
    (0..per_round.min(100)).try_for_each(&mut work)?;
    let mut readings = [read_gauges(device)?; ROUNDS + 1];
    for reading in &mut readings[1..] {
        (0..per_round).try_for_each(&mut work)?;
        *reading = read_gauges(device)?;
    }
    for (gauge, (name, allowed)) in GAUGES.into_iter().enumerate() {
        let growth: Vec<_> = readings.array_windows().map(|[before, after]| after[gauge] - before[gauge]).collect();
        let finding = format!("{device}: in rounds of {per_round} {what}, {name} grew by {growth:?} bytes");
        println!("{finding}");
        assert!(growth.iter().any(|&bytes| bytes <= allowed), "{finding}");
    }
    Ok(())
}

/// In the order of [`GAUGES`]. One that this device or system lacks reads 0.
fn read_gauges(device: &Device) -> Result<[i64; 3]> {
    device.wait()?;
    let resident_kibibytes = || {
        let status = std::fs::read_to_string("/proc/self/status").ok()?;
        status.split_whitespace().skip_while(|&word| word != "VmRSS:").nth(1)?.parse::<i64>().ok()
    };
    let on_device = device.memory().map_or(0, |memory| memory.total_bytes - memory.free_bytes);
    Ok([HEAP_BYTES.load(Relaxed), resident_kibibytes().unwrap_or(0) << 10, on_device as i64])
}
