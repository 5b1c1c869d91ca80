//! Runs a case as rustc compiled it, and notes where it panics.

use std::cell::Cell;
use std::fmt;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;

use crate::{Arguments, Case};

/// The arguments after the last iteration, or else every iteration that panics, in order.
pub type Expected = Result<Arguments, Vec<Failure>>;

#[derive(Clone)]
pub struct Failure {
    pub iteration: usize,
    /// The line that the kernel must name. There is none where `core` blames a line of its own.
    pub line: Option<u32>,
}

thread_local! {
    /// The file of the case whose oracle this thread is running.
    static RUNNING: Cell<Option<&'static str>> = const { Cell::new(None) };
    static PANIC_LINE: Cell<Option<u32>> = const { Cell::new(None) };
}

pub fn run(case: &Case, arguments: &Arguments) -> Expected {
    static HOOK: Once = Once::new();
    HOOK.call_once(catch_panic_lines);
    let mut results = arguments.clone();
    RUNNING.set(Some(case.file));
    let failures: Vec<_> = (0..arguments.n)
        .filter_map(|iteration| {
            panic::catch_unwind(AssertUnwindSafe(|| (case.oracle)(iteration..iteration + 1, &mut results))).err()?;
            let in_kernel = |line| if line >= case.lines.end { line - case.lines.len() as u32 } else { line };
            Some(Failure { iteration, line: PANIC_LINE.take().map(in_kernel) })
        })
        .collect();
    RUNNING.set(None);
    if failures.is_empty() { Ok(results) } else { Err(failures) }
}

fn catch_panic_lines() {
    let report = panic::take_hook();
    panic::set_hook(Box::new(move |panic| match RUNNING.get() {
        Some(file) => PANIC_LINE.set(panic.location().filter(|place| place.file() == file).map(|place| place.line())),
        None => report(panic),
    }));
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "rustc's code panics in iteration {}", self.iteration)?;
        self.line.map_or(Ok(()), |line| write!(f, " at line {line}"))
    }
}
