//! Runs random kernels on every device, and compares them with rustc's results.
//!
//! Where rustc's code runs to its end, the outputs must have the same bits, NaN payloads aside, and the memory around
//! them must be untouched. Where it panics, the kernel must fail at the same line.

mod arguments;
mod oracle;
mod uploaded;

use std::io::{self, Write};
use std::ops::Range;
use std::panic::{self, AssertUnwindSafe};
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::time::Duration;
use std::{env, process, thread};

use fastrand::Rng;
use gpu_runtime::{Device, DeviceKind, Error, Result};

pub use arguments::{Arguments, Need, Slice};
use oracle::Expected;
pub use uploaded::{Element, Uploaded};

const PATIENCE: Duration = Duration::from_secs(60);

/// A kernel and its oracle, as [`case!`] describes them.
pub struct Case {
    /// What it was generated from.
    pub seed: u64,
    /// Its source file.
    pub file: &'static str,
    /// The first lines of the kernel and of the oracle that follows it.
    pub lines: Range<u32>,
    /// The most iterations to run.
    pub largest: usize,
    /// Whether the kernel takes its number of iterations from the length of `x`.
    pub sized_by_output: bool,
    /// What it needs of `a`, `b`, `x` and `y`.
    pub needs: [Need; 4],
    /// Runs some of the iterations as rustc compiled them.
    pub oracle: fn(Range<usize>, &mut Arguments),
    /// Launches the kernel with `n`, `k` and the slices.
    pub launch: fn(&Device, usize, u32, &mut [Uploaded; 4]) -> Result<()>,
}

/// Defines `CASE`, for the functions `compiled` and `oracle` beside it.
#[macro_export]
macro_rules! case {
    (
        seed: $seed:literal, lines: $lines:expr, largest: $largest:literal, sized_by_output: $sized:literal,
        slices: [$($element:ty: $stride:literal * n + $extra:literal),+]
    ) => {
        pub const CASE: $crate::Case = $crate::Case {
            seed: $seed,
            file: file!(),
            lines: $lines,
            largest: $largest,
            sized_by_output: $sized,
            needs: [$($crate::Need {
                element: <$element as $crate::Element>::SCALAR,
                stride: $stride,
                extra: $extra,
            }),+],
            oracle: |iterations, $crate::Arguments { n, k, slices: [a, b, x, y] }| {
                oracle(iterations, *n, *k, a.view(), b.view(), x.view(), y.view())
            },
            launch: |device, n, k, [a, b, x, y]| $crate::case!(@launch device, n, k, [a, b, x, y], $($element),+),
        };
    };
    (@launch $on:ident, $n:ident, $k:ident, [$a:ident, $b:ident, $x:ident, $y:ident], $A:ty, $B:ty, $X:ty, $Y:ty) => {
        if $k % 3 == 0 {
            let shaped = gpu_runtime::Launcher::with_shape($on, gpu_runtime::Shape::grid(1));
            compiled(shaped, $n, $k, $a.view::<$A>(), $b.view::<$B>(), $x.view_mut::<$X>(), $y.view_mut::<$Y>())
        } else {
            compiled($on, $n, $k, $a.view::<$A>(), $b.view::<$B>(), $x.view_mut::<$X>(), $y.view_mut::<$Y>())
        }
    };
}

/// Runs `cases` on the device that `GPU_DEVICE` names, or else on the CPU, the simulator and the GPU if there is one.
///
/// Prints a line for each case that differs, then a summary, and returns how many did.
pub fn run(cases: &[&Case]) -> Result<usize> {
    let best = Device::best()?;
    let named = env::var_os("GPU_DEVICE").is_some_and(|name| !name.is_empty());
    let mut devices = if named { Vec::new() } else { vec![Device::cpu(), Device::simulator()] };
    devices.extend((named || best.kind() != DeviceKind::Cpu).then_some(best));

    let (mut differing, mut compared, mut failing) = (0, 0, 0);
    let progress = watchdog();
    for case in cases {
        progress.send(case.seed).expect("the watchdog outlives its sender");
        let trials = trials(case);
        compared += trials.iter().filter(|(arguments, expected)| arguments.n > 0 && expected.is_ok()).count();
        failing += trials.iter().filter(|(_, expected)| expected.is_err()).count();
        let difference = devices.iter().find_map(|device| {
            let mut differences = trials.iter().filter_map(|(arguments, expected)| {
                let difference = compare(case, device, arguments, expected)?;
                Some(format!("on {}, with {arguments}: {difference}", device.kind()))
            });
            differences.next()
        });
        if let Some(difference) = difference {
            println!("seed {} ({}) differs {difference}", case.seed, case.file);
            differing += 1;
        }
    }
    let names: Vec<_> = devices.iter().map(|device| device.kind().to_string()).collect();
    let (count, names) = (cases.len(), names.join(", "));
    println!(
        "{differing} of {count} cases differ on {names}; {compared} launches must succeed and {failing} must fail"
    );
    Ok(differing)
}

/// Ends the process if a seed that is sent to it is not followed by another in time: wrong code may never end.
fn watchdog() -> Sender<u64> {
    let (sender, receiver) = mpsc::channel();
    thread::spawn(move || {
        let mut seed = 0;
        loop {
            match receiver.recv_timeout(PATIENCE) {
                Ok(next) => seed = next,
                Err(RecvTimeoutError::Disconnected) => return,
                Err(RecvTimeoutError::Timeout) => break,
            }
        }
        // Unlike `eprintln!`, this is not held back by the test harness.
        writeln!(io::stderr(), "seed {seed} has not ended after {PATIENCE:?}").expect("standard error is open");
        process::exit(2);
    });
    sender
}

/// Arguments for a case, with what they must give.
fn trials(case: &Case) -> Vec<(Arguments, Expected)> {
    let mut random = Rng::with_seed(case.seed);
    let mut trials = Vec::new();
    for round in 0..4 {
        let mut arguments = Arguments::random(case, round, &mut random);
        let mut outcome = oracle::run(case, &arguments);
        if let Err(failures) = &outcome {
            // Any failing iteration may be the first to report, so also stop at the first.
            let shortened = arguments.shortened(case, failures[0].iteration + 1);
            let expected = oracle::run(case, &shortened);
            trials.push((shortened, expected));
            if failures.len() > 1 && round % 2 == 0 {
                trials.push((arguments.clone(), outcome.clone()));
            }
        }
        // A failure hides the outputs, so look for inputs that avoid it.
        for attempt in 0..6 {
            let Err(failures) = &outcome else { break };
            if attempt < 5 {
                failures.iter().for_each(|failure| arguments.redraw(failure.iteration, &mut random));
            } else {
                arguments = arguments.shortened(case, failures[0].iteration);
            }
            outcome = oracle::run(case, &arguments);
        }
        trials.push((arguments, outcome));
    }
    trials
}

/// How the kernel departs from what is `expected`, if it does.
fn compare(case: &Case, device: &Device, arguments: &Arguments, expected: &Expected) -> Option<String> {
    let mut actual = arguments.clone();
    let Ok(result) = panic::catch_unwind(AssertUnwindSafe(|| actual.launch(case, device))) else {
        return Some("the launch panicked".into());
    };
    match (result, expected) {
        (Ok(()), Ok(expected)) => actual.difference(expected),
        (Ok(()), Err(failures)) => Some(format!("no error, but {}", failures[0])),
        (Err(error), Ok(_)) => Some(format!("rustc's code does not panic, but {error}")),
        (Err(error), Err(failures)) => {
            let agrees = failures.iter().any(|failure| match error {
                Error::KernelFailed { file, line, .. } => failure.line.is_none_or(|at| (case.file, at) == (file, line)),
                _ => false,
            });
            (!agrees).then(|| format!("{}, but {error}", failures[0]))
        }
    }
}
