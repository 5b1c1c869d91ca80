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

fn is_aligned<const N: usize, T>(part: &[T]) -> bool {
    let width = 1 << size_of::<[T; N]>().trailing_zeros().min(4);
    primitives::address(part) & (width - 1) == 0
}
