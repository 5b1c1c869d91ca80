//! Fetching input before its turn.
//!
//! A tile that waits for earlier ones waits for the slowest of their loads. From the L2 cache none is slow, and device
//! memory stays busy during the waits.

use gpu_runtime::prelude::*;

/// How many bytes ahead to fetch: more than is loaded while memory answers, and a small part of the cache.
pub fn distance(launcher: impl Launcher) -> usize {
    launcher.capabilities().multiprocessors * (48 << 10)
}

/// The block fetches the `len` elements that lie `distance` bytes after `start`.
#[device]
pub(crate) fn fetch_ahead<T>(x: &[T], start: usize, len: usize, distance: usize) {
    block::once(|| masked::prefetch(x, start + distance / size_of::<T>(), len as u32));
}
