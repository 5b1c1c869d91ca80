//! The loops that say who shares the work, so that the compiler owns the mapping to threads.
//!
//! Each takes a count, or `(rows, columns)` and then gives `(row, column)`. All who share a loop must reach it, with the
//! same bound. It implies no barrier, and `continue` is the only way out of an iteration.

/// What a `for` loop runs over to share its iterations. `WHO` numbers the functions below.
#[must_use = "write `for i in ..`"]
pub struct Work<Extent, const WHO: u8>(pub(crate) Extent);

/// Shares the iterations among all threads. The launch is sized to fit.
pub fn grid<Extent>(extent: Extent) -> Work<Extent, 0> {
    Work(extent)
}

/// Shares the iterations among all blocks: all threads of a block run each one together. The launch is sized to fit.
pub fn blocks<Extent>(extent: Extent) -> Work<Extent, 1> {
    Work(extent)
}

/// Shares the iterations among all warps: all lanes of a warp run each one together. The launch is sized to fit.
pub fn warps<Extent>(extent: Extent) -> Work<Extent, 2> {
    Work(extent)
}

/// Shares the iterations among the threads of a block. Thread `i % block::size()` runs iteration `i`.
pub fn threads<Extent>(extent: Extent) -> Work<Extent, 3> {
    Work(extent)
}

/// Shares the iterations among the threads of a warp. Lane `i % 32` runs iteration `i`.
pub fn lanes<Extent>(extent: Extent) -> Work<Extent, 4> {
    Work(extent)
}
