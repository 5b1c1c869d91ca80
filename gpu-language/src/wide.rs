//! Adjacent elements in accesses of up to 16 bytes, for code that a `grid` loop does not widen by itself.
//!
//! The elements must be inside the slice, as for any index. If they are not aligned, they are moved one by one.

use crate::primitives;

/// The `N` elements from `start`.
pub fn load<const N: usize, T: Copy>(slice: &[T], start: usize) -> [T; N] {
    let part = &slice[start..start + N];
    if is_aligned::<N, T>(part) {
        primitives::read_aligned(part, part.len() == N)
    } else {
        std::array::from_fn(|index| part[index])
    }
}

/// Writes `values` to the `N` elements from `start`.
pub fn store<const N: usize, T: Copy>(slice: &mut [T], start: usize, values: [T; N]) {
    let part = &mut slice[start..start + N];
    let is_long_enough = part.len() == N;
    if is_aligned::<N, T>(part) {
        primitives::write_aligned(part, is_long_enough, values)
    } else {
        part.copy_from_slice(&values)
    }
}

/// `ROWS` runs of `N` elements, the first from `start` and each `stride` after the last. Past the end they are `fill`.
///
/// One test serves all runs, so their loads are in flight together.
pub fn load_rows<const N: usize, const ROWS: usize, T: Copy>(
    slice: &[T],
    start: usize,
    stride: usize,
    fill: T,
) -> [[T; N]; ROWS] {
    let rest = &slice[start.min(slice.len())..];
    if holds_rows::<N, ROWS, T>(rest, stride) {
        // SAFETY: the last run ends inside `rest`.
        std::array::from_fn(|row| primitives::read_aligned(unsafe { rest.get_unchecked(row * stride..) }, true))
    } else {
        std::array::from_fn(|row| std::array::from_fn(|index| rest.get(row * stride + index).copied().unwrap_or(fill)))
    }
}

/// Writes the runs that [`load_rows`] reads, as far as the slice goes.
pub fn store_rows<const N: usize, const ROWS: usize, T: Copy>(
    slice: &mut [T],
    start: usize,
    stride: usize,
    rows: [[T; N]; ROWS],
) {
    let start = start.min(slice.len());
    let rest = &mut slice[start..];
    if holds_rows::<N, ROWS, T>(rest, stride) {
        for (row, values) in rows.into_iter().enumerate() {
            // SAFETY: the last run ends inside `rest`.
            primitives::write_aligned(unsafe { rest.get_unchecked_mut(row * stride..) }, true, values);
        }
    } else {
        for (row, values) in rows.into_iter().enumerate() {
            for (index, value) in values.into_iter().enumerate() {
                if let Some(element) = rest.get_mut(row * stride + index) {
                    *element = value;
                }
            }
        }
    }
}

fn holds_rows<const N: usize, const ROWS: usize, T>(part: &[T], stride: usize) -> bool {
    let end = stride.saturating_mul(ROWS - 1).saturating_add(N);
    (end <= part.len()) & stride.is_multiple_of(N) & is_aligned::<N, T>(part)
}

pub(crate) fn is_aligned<const N: usize, T>(part: &[T]) -> bool {
    primitives::address(part) & (width::<N, T>() - 1) == 0
}

/// The bytes of each access that moves `N` elements.
pub(crate) fn width<const N: usize, T>() -> u64 {
    1 << size_of::<[T; N]>().trailing_zeros().min(4)
}
