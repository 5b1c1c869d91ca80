//! The benchmarks' harness. It prints rows of case, peer, measure and microseconds, as `benches/peers` do.

use std::time::{Duration, Instant};

use gpu_runtime::prelude::*;
use gpu_runtime::{DeviceKind, Result};

/// More than any GPU's L2 cache.
const FLUSH_BYTES: usize = 256 << 20;

/// A slow case stops sampling after this long, once it has `MIN_SAMPLES`.
const PATIENCE: Duration = Duration::from_millis(500);
const MIN_SAMPLES: usize = 3;

/// What is timed. All but `First` are medians, after a call to warm up.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Measure {
    /// The device's time for one call, between events, with the L2 cache flushed first.
    Device,
    /// Wall time for each of 200 calls that are issued back to back, with one wait at the end.
    Call,
    /// Wall time of one call and the wait for it.
    Trip,
    /// Wall time of the process's first call and the wait for it, with the driver's compiler and without its cache.
    First,
}

/// One benchmark program.
///
/// With `--bench`, as `cargo bench` gives it, cases are timed. Without, as under `cargo test`, each runs once at a
/// small size, so that its check runs. Other arguments name the groups to run.
pub struct Bench {
    is_timed: bool,
    groups: Vec<String>,
}

impl Bench {
    /// As [`Self::start`], with the driver's cache of compiled PTX turned off for [`Measure::First`].
    ///
    /// # Safety
    /// It sets an environment variable, so no other thread may be running.
    pub unsafe fn start_uncached() -> Self {
        // SAFETY: the caller's promise.
        unsafe { std::env::set_var("CUDA_CACHE_DISABLE", "1") };
        Self::start()
    }

    /// Reads the command line.
    pub fn start() -> Self {
        let (flags, groups): (Vec<_>, _) = std::env::args().skip(1).partition(|argument| argument.starts_with('-'));
        Self { is_timed: flags.iter().any(|flag| flag == "--bench"), groups }
    }

    /// The best device, named in a comment row.
    pub fn device(&self) -> Result<Device> {
        let device = Device::best()?;
        if self.is_timed {
            println!("# {device}");
        }
        Ok(device)
    }

    /// Whether cases are timed, and not only checked.
    pub fn is_timed(&self) -> bool {
        self.is_timed
    }

    /// Whether the command line asks for `group`.
    pub fn wants(&self, group: &str) -> bool {
        self.groups.is_empty() || self.groups.iter().any(|wanted| wanted == group)
    }

    /// `len`, or something small if this run only checks.
    pub fn size(&self, len: usize) -> usize {
        if self.is_timed { len } else { len.min(5000) }
    }

    /// Times `work`, which queues on `device`. A case that is not on a GPU gets its device's name in front.
    pub fn time(
        &self,
        device: &Device,
        (case, peer): (&str, &str),
        measures: &[Measure],
        mut work: impl FnMut() -> Result<()>,
    ) -> Result<()> {
        if !self.is_timed {
            return work();
        }
        let prefix = match device.kind() {
            DeviceKind::Cuda(_) => String::new(),
            kind => format!("{kind} "),
        };
        for &measure in measures {
            let microseconds = measure.take(device, &mut work)?.as_secs_f64() * 1e6;
            println!("{prefix}{case}\t{peer}\t{}\t{microseconds:.2}", format!("{measure:?}").to_lowercase());
        }
        Ok(())
    }
}

impl Measure {
    /// Times `work`, which queues on `stream`.
    pub fn take(self, stream: &Stream, work: &mut dyn FnMut() -> Result<()>) -> Result<Duration> {
        if self != Self::First {
            work()?;
        }
        stream.wait()?;
        match self {
            Self::First => wall(stream, work, 1),
            Self::Trip => median(101, || wall(stream, work, 1)),
            Self::Call => median(7, || wall(stream, work, 200)),
            Self::Device => {
                let mut flushed = stream.zeros::<u8>(FLUSH_BYTES)?;
                median(21, || {
                    stream.fill(&mut flushed, 0)?;
                    let start = stream.record()?;
                    work()?;
                    let end = stream.record()?;
                    stream.wait()?;
                    end.elapsed_since(&start)
                })
            }
        }
    }
}

fn wall(stream: &Stream, work: &mut dyn FnMut() -> Result<()>, calls: u32) -> Result<Duration> {
    let start = Instant::now();
    (0..calls).try_for_each(|_| work())?;
    stream.wait()?;
    Ok(start.elapsed() / calls)
}

fn median(wanted: usize, mut sample: impl FnMut() -> Result<Duration>) -> Result<Duration> {
    let (start, mut samples) = (Instant::now(), Vec::with_capacity(wanted));
    while samples.len() < wanted && (samples.len() < MIN_SAMPLES || start.elapsed() < PATIENCE) {
        samples.push(sample()?);
    }
    samples.sort();
    Ok(samples[samples.len() / 2])
}
