//! What the simulator reports.

use std::fmt;

/// A fault in a kernel, or a module or launch that cannot run.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    /// The kind of fault.
    pub kind: ErrorKind,
    /// The cause, without its sites.
    pub message: String,
    /// The instructions at fault. A race has two: the later access, then the earlier.
    pub sites: Vec<Site>,
}

/// The kinds of [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    /// The text is not valid PTX.
    InvalidPtx,
    /// The kernel uses an instruction or a feature that the simulator lacks.
    Unsupported,
    /// No such entry exists, or a GPU would refuse the launch's shape or parameters.
    InvalidLaunch,
    /// Two accesses conflict, and nothing orders them.
    Race,
    /// A read of memory that nothing has written.
    Uninitialized,
    /// An access outside every allocation, a write to read-only memory, or a stack overflow.
    OutOfBounds,
    /// An address that is not a multiple of the access's size.
    Misaligned,
    /// Threads that must meet at one barrier or warp instruction do not.
    DivergentBarrier,
    /// No thread can ever finish.
    Deadlock,
    /// The kernel ran `trap`, or failed a C `assert`.
    Trap,
}

/// An instruction, and the thread that ran it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Site {
    /// The index of the block and of the thread in it, if the kernel was running.
    pub thread: Option<([u32; 3], [u32; 3])>,
    /// The instruction's text.
    pub instruction: String,
    /// Its line in the PTX, from 1.
    pub ptx_line: usize,
    /// Its source line from `.loc`, then each line into which that was inlined.
    pub source: Vec<SourceLine>,
}

/// A place in a source file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SourceLine {
    /// The path in `.file`.
    pub file: String,
    /// The line, from 1.
    pub line: u64,
    /// The column.
    pub column: u64,
}

impl Error {
    pub(crate) fn new(kind: ErrorKind, message: String) -> Self {
        Self { kind, message, sites: Vec::new() }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.message)?;
        self.sites.iter().try_for_each(|site| write!(formatter, "\n  {site}"))
    }
}

impl std::error::Error for Error {}

impl fmt::Display for Site {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (depth, SourceLine { file, line, column }) in self.source.iter().enumerate() {
            write!(formatter, "{} {file}:{line}:{column}, ", if depth == 0 { "at" } else { "inlined at" })?;
        }
        if let Some((block, thread)) = self.thread {
            write!(formatter, "in thread {thread:?} of block {block:?}, ")?;
        }
        write!(formatter, "PTX line {}: {}", self.ptx_line, self.instruction)
    }
}
