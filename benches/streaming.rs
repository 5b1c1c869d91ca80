//! Vector add, STREAM and a large copy, as ordinary calls of plain kernels.

use gpu_runtime::prelude::*;
use gpu_runtime::{DeviceKind, Result};
use gpu_toolkit::measure::{Bench, Measure};

#[kernel]
fn add(a: &[f32], b: &[f32], out: &mut [f32]) {
    for i in grid(out.len()) {
        out[i] = a[i] + b[i];
    }
}

#[kernel]
fn triad(a: &[f32], b: &[f32], scale: f32, out: &mut [f32]) {
    for i in grid(out.len()) {
        out[i] = a[i] + scale * b[i];
    }
}

#[kernel]
fn scale(a: &[f32], factor: f32, out: &mut [f32]) {
    for i in grid(out.len()) {
        out[i] = factor * a[i];
    }
}

#[kernel]
fn copy(a: &[f32], out: &mut [f32]) {
    for i in grid(out.len()) {
        out[i] = a[i];
    }
}

#[kernel(block = 1024)]
fn copy_checked(a: &[f32], out: &mut [f32]) {
    for i in grid(out.len()) {
        out[i] = a[i];
    }
}

/// # Safety
/// `a` must be as long as `out`.
#[kernel(block = 1024)]
unsafe fn copy_unchecked(a: &[f32], out: &mut [f32]) {
    for i in grid(out.len()) {
        // SAFETY: the caller's promise.
        unsafe { *out.get_unchecked_mut(i) = *a.get_unchecked(i) };
    }
}

#[device]
fn pattern(i: usize, period: usize) -> f32 {
    (i % period) as f32
}

#[kernel]
fn fill_pattern(period: usize, out: &mut [f32]) {
    for i in grid(out.len()) {
        out[i] = pattern(i, period);
    }
}

const PERIODS: [usize; 2] = [1009, 1013];

type Launch<'a> = &'a dyn Fn(View<f32>, View<f32>, ViewMut<f32>) -> Result<()>;

struct Arrays<'a> {
    bench: &'a Bench,
    device: &'a Device,
    a: Buffer<f32>,
    b: Buffer<f32>,
    out: Buffer<f32>,
}

impl<'a> Arrays<'a> {
    fn new(bench: &'a Bench, device: &'a Device, len: usize) -> Result<Self> {
        let len = bench.size(len);
        let (mut a, mut b) = (device.zeros(len)?, device.zeros(len)?);
        fill_pattern(device, PERIODS[0], &mut a)?;
        fill_pattern(device, PERIODS[1], &mut b)?;
        Ok(Self { bench, device, a, b, out: device.zeros(len)? })
    }

    /// Times `launch` on the first `len` elements, and checks both ends against `of_a * a + of_b * b`.
    fn case(
        &mut self,
        name: (&str, &str),
        len: usize,
        measures: &[Measure],
        [of_a, of_b]: [f32; 2],
        launch: Launch,
    ) -> Result<()> {
        let len = self.bench.size(len);
        self.device.fill(self.out.slice_mut(..len), f32::NAN)?;
        self.bench.time(self.device, name, measures, || {
            launch(self.a.slice(..len), self.b.slice(..len), self.out.slice_mut(..len))
        })?;
        for part in [0..len.min(1 << 16), len.saturating_sub(1 << 16)..len] {
            let expected = part.clone().map(|i| of_a * pattern(i, PERIODS[0]) + of_b * pattern(i, PERIODS[1]));
            assert!(self.out.slice(part).to_vec()?.into_iter().eq(expected), "{name:?} is wrong");
        }
        Ok(())
    }
}

fn main() -> Result<()> {
    // SAFETY: no other thread has started.
    let bench = unsafe { Bench::start_uncached() };
    let device = bench.device()?;
    let is_gpu = matches!(device.kind(), DeviceKind::Cuda(_));
    if bench.wants("add") {
        vector_add(&bench, &device)?;
    }
    if bench.wants("stream") {
        stream(&bench, &device)?;
        if is_gpu {
            stream(&bench, &Device::cpu())?;
        }
    }
    if bench.wants("copy") && (is_gpu || !bench.is_timed()) {
        large_copy(&bench, &device)?;
    }
    Ok(())
}

fn vector_add(bench: &Bench, device: &Device) -> Result<()> {
    let (a, mut out) = (device.upload(&[1.5; 4096])?, device.zeros(4096)?);
    bench.time(device, ("add 4096", "ours"), &[Measure::First], || add(device, &a, &a, &mut out))?;
    assert_eq!(out.to_vec()?, [3.0; 4096]);

    let mut arrays = Arrays::new(bench, device, 1 << 27)?;
    for len in (12..=27).map(|power| 1 << power).chain([98_432]) {
        let measures = &[Measure::Device, Measure::Call, Measure::Trip][..if len <= 1 << 20 { 3 } else { 1 }];
        arrays.case((&format!("add {len}"), "ours"), len, measures, [1.0, 1.0], &|a, b, out| add(device, a, b, out))?;
    }
    Ok(())
}

fn stream(bench: &Bench, device: &Device) -> Result<()> {
    let mut arrays = Arrays::new(bench, device, 1 << 28)?;
    let mut case =
        |name, factors, launch: Launch| arrays.case((name, "ours"), 1 << 28, &[Measure::Device], factors, launch);
    case("copy 2^28", [1.0, 0.0], &|a, _, out| copy(device, a, out))?;
    case("scale 2^28", [5.0, 0.0], &|a, _, out| scale(device, a, 5.0, out))?;
    case("add 2^28", [1.0, 1.0], &|a, b, out| add(device, a, b, out))?;
    case("triad 2^28", [1.0, 5.0], &|a, b, out| triad(device, a, b, 5.0, out))
}

fn large_copy(bench: &Bench, device: &Device) -> Result<()> {
    let mut arrays = Arrays::new(bench, device, 1 << 30)?;
    let mut case =
        |name: (&str, &str), launch: Launch| arrays.case(name, 1 << 30, &[Measure::Device], [1.0, 0.0], launch);
    case(("copy 2^30", "ours"), &|a, _, out| copy(device, a, out))?;
    for blocks in (0..=11).map(|power| 1 << power) {
        let (name, shaped) = (format!("copy 2^30 on {blocks} blocks"), device.with_shape(Shape::grid(blocks)));
        case((&name, "ours"), &|a, _, out| copy_checked(shaped, a, out))?;
        // SAFETY: a case passes views of one length.
        case((&name, "ours, unchecked"), &|a, _, out| unsafe { copy_unchecked(shaped, a, out) })?;
    }
    Ok(())
}
