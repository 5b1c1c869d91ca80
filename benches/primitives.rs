//! `gpu-kernels`' reductions, scans and sorts. The groups are `passes`, `sorts`, `shapes` and `others`.

use gpu_kernels::sort::SortKey;
use gpu_kernels::{Between, Sort, histogram, inclusive_sum, select, sort, sort_pairs, sum, top_k, transpose};
use gpu_runtime::Result;
use gpu_runtime::prelude::*;
use gpu_toolkit::measure::{Bench, Measure};

const MOST: usize = 1 << 28;

/// Among them, those just past where we or CUB change algorithm.
const SIZES: [usize; 13] =
    [1600, 4096, 4864, 6001, 1 << 14, 1 << 16, (1 << 17) + 1, 1 << 18, 1 << 20, 1 << 22, 1 << 24, 1 << 26, MOST];

const SHAPES: [&str; 7] = ["uniform", "sorted", "reversed", "equal", "few", "normal", "heavy"];

/// The same numbers as `peers/primitives.cu` draws.
#[device]
fn scramble(index: usize) -> u64 {
    let z = (index as u64 + 1).wrapping_mul(0x9E37_79B9_7F4A_7C15);
    let z = (z ^ z >> 30).wrapping_mul(0xBF58_476D_1CE4_E5B9);
    let z = (z ^ z >> 27).wrapping_mul(0x94D0_49BB_1331_11EB);
    z ^ z >> 31
}

#[device]
fn unit(index: usize, bits: u32) -> f64 {
    (scramble(index) >> (64 - bits)) as f64 / (1u64 << bits) as f64
}

#[device]
fn key(shape: usize, i: usize, len: usize, bits: u32) -> f64 {
    match shape {
        0 => unit(i, bits),
        1 => i as f64 / len as f64,
        2 => (len - i) as f64 / len as f64,
        3 => 1.0,
        4 => unit(scramble(i) as usize % 16, bits),
        5 => (-2.0 * (1.0 - unit(i, 53)).ln()).sqrt() * (2.0 * std::f64::consts::PI * unit(len + i, 53)).cos(),
        _ => (std::f64::consts::PI * (unit(i, 53) - 0.5)).tan(),
    }
}

#[kernel]
fn draw_singles(shape: usize, keys: &mut [f32]) {
    for i in grid(keys.len()) {
        keys[i] = key(shape, i, keys.len(), f32::MANTISSA_DIGITS) as f32;
    }
}

#[kernel]
fn draw_doubles(shape: usize, keys: &mut [f64]) {
    for i in grid(keys.len()) {
        keys[i] = key(shape, i, keys.len(), f64::MANTISSA_DIGITS);
    }
}

#[kernel]
fn draw_bits(words: &mut [u64]) {
    for i in grid(words.len()) {
        words[i] = scramble(i);
    }
}

struct Cases<'a> {
    bench: &'a Bench,
    gpu: &'a Device,
    /// Uniform numbers, on the device and on the host.
    x: Buffer<f32>,
    host: Vec<f32>,
}

impl Cases<'_> {
    fn time(&self, name: &str, len: usize, work: impl FnMut() -> Result<()>) -> Result<()> {
        let measure = if len <= 1 << 20 { Measure::Call } else { Measure::Device };
        self.bench.time(self.gpu, (name, "ours"), &[measure], work)
    }

    fn sizes(&self) -> impl Iterator<Item = usize> {
        SIZES.into_iter().filter(|len| *len <= self.x.len())
    }

    fn passes(&self) -> Result<()> {
        let gpu = self.gpu;
        for len in self.sizes() {
            let (x, host, mut out) = (self.x.slice(..len), &self.host[..len], gpu.zeros(len)?);
            let size = if len == MOST { "2^28".into() } else { len.to_string() };
            let total: f64 = host.iter().copied().map(f64::from).sum();
            let is_total = |found: Vec<f32>| (f64::from(found[0]) / total - 1.0).abs() < 1e-5;
            self.time(&format!("sum {size}"), len, || sum(gpu, x, out.slice_mut(..1)))?;
            assert!(is_total(out.slice(..1).to_vec()?));
            self.time(&format!("scan {size}"), len, || inclusive_sum(gpu, x, &mut out))?;
            assert!(is_total(out.slice(len - 1..).to_vec()?));

            let (mut count, below_half) = (gpu.zeros(1)?, host.iter().filter(|it| **it < 0.5).count() as u64);
            let half = Between { low: 0.0, high: 0.5 };
            self.time(&format!("select half {size}"), len, || select(gpu, half, x, &mut out, &mut count))?;
            assert_eq!(count.to_vec()?, [below_half]);
            for bins in [256, 4096] {
                let mut counts = gpu.zeros(bins)?;
                self.time(&format!("histogram{bins} {size}"), len, || histogram(gpu, x, 0.0, 1.0, &mut counts))?;
                assert_eq!(counts.slice(..bins / 2).to_vec()?.iter().sum::<u64>(), below_half);
            }
        }
        Ok(())
    }

    fn sorts(&self) -> Result<()> {
        for len in self.sizes() {
            let keys = self.x.slice(..len);
            self.sort(&format!("sort {len}"), keys)?;
            let (mut sorted, mut moved) = (self.gpu.zeros(len)?, self.gpu.zeros(len)?);
            self.time(&format!("sort_pairs {len}"), len, || sort_pairs(self.gpu, keys, keys, &mut sorted, &mut moved))?;
            let moved = moved.to_vec()?;
            assert!(moved.is_sorted() && checksum(&moved) == checksum(&self.host[..len]));
        }
        Ok(())
    }

    fn shapes(&self) -> Result<()> {
        for (shape, name) in SHAPES.iter().enumerate() {
            for len in [1 << 16, 1 << 20, 1 << 24].map(|len| self.bench.size(len)) {
                let (mut singles, mut doubles) = (self.gpu.zeros(len)?, self.gpu.zeros(len)?);
                draw_singles(self.gpu, shape, &mut singles)?;
                draw_doubles(self.gpu, shape, &mut doubles)?;
                self.sort(&format!("sort f32 {name} {len}"), singles.as_view())?;
                self.sort(&format!("sort f64 {name} {len}"), doubles.as_view())?;
            }
        }
        let mut words = self.gpu.zeros(self.bench.size(1 << 26))?;
        draw_bits(self.gpu, &mut words)?;
        self.sort("sort u32 2^26", words.as_view().cast::<u32>().slice(..words.len()))?;
        self.sort("sort u64 2^26", words.as_view())
    }

    fn others(&self) -> Result<()> {
        let (gpu, len) = (self.gpu, self.bench.size(1 << 24));
        let (x, host) = (self.x.slice(..len), &self.host[..len]);
        let (mut best, mut positions) = (gpu.zeros(100)?, gpu.zeros(100)?);
        self.time("top100 2^24", len, || top_k(gpu, x, &mut best, &mut positions))?;
        let hundredth = best.to_vec()?[99];
        assert!(host.iter().filter(|it| **it > hundredth).count() < 100);
        assert_eq!(host[positions.to_vec()?[99] as usize], hundredth);

        let side = self.x.len().isqrt();
        let mut out = gpu.zeros(side * side)?;
        self.time("transpose 16384^2", MOST, || transpose(gpu, self.x.slice(..side * side), side, &mut out))?;
        assert!(out.slice(side..2 * side).to_vec()?.iter().eq(self.host[1..].iter().step_by(side).take(side)));

        for cols in [64, 1024, 1 << 14].into_iter().filter(|cols| *cols <= len) {
            let (x, mut totals) = (x.slice(..len / cols * cols), gpu.zeros(len / cols)?);
            let mut sorted = gpu.zeros(x.len())?;
            self.time(&format!("sort rows of {cols}"), len, || Sort::ASCENDING.rows(cols).keys(gpu, x, &mut sorted))?;
            assert!(sorted.to_vec()?.chunks(cols).all(<[f32]>::is_sorted));
            self.time(&format!("sum rows of {cols}"), len, || sum(gpu, x, &mut totals))?;
            assert!((totals.to_vec()?[0] / host[..cols].iter().sum::<f32>() - 1.0).abs() < 1e-4);
        }
        Ok(())
    }

    fn sort<K: SortKey + PartialOrd>(&self, name: &str, keys: View<K>) -> Result<()> {
        let mut sorted = self.gpu.zeros(keys.len())?;
        self.time(name, keys.len(), || sort(self.gpu, keys, &mut sorted))?;
        let sorted = sorted.to_vec()?;
        assert!(sorted.is_sorted() && checksum(&sorted) == checksum(&keys.to_vec()?), "{name} is wrong");
        Ok(())
    }
}

/// The same for any order of the same keys.
fn checksum<K: Pod>(keys: &[K]) -> u64 {
    let words: &[u32] = gpu_runtime::bytemuck::cast_slice(keys);
    words.iter().map(|word| u64::from(*word).pow(2)).fold(0, u64::wrapping_add)
}

fn main() -> Result<()> {
    let bench = &Bench::start();
    let gpu = &bench.device()?;
    let mut x = gpu.zeros(bench.size(MOST))?;
    draw_singles(gpu, 0, &mut x)?;
    let cases = Cases { bench, gpu, host: x.to_vec()?, x };
    let groups = [Cases::passes, Cases::sorts, Cases::shapes, Cases::others];
    let named = ["passes", "sorts", "shapes", "others"].into_iter().zip(groups);
    named.filter(|(name, _)| bench.wants(name)).try_for_each(|(_, group)| group(&cases))
}
