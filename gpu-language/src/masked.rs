//! Wide accesses at the edge of the data: what lies outside reads as zero, and is not written.

use crate::target::{Target, has};
use crate::{primitives, wide};

/// A slice as packets of `N` elements. An access is one instruction without a branch, so many can be in flight.
pub struct Packets<'a, T, const N: usize> {
    slice: &'a [T],
    count: u32,
}

/// As [`Packets`], to write.
pub struct PacketsMut<'a, T, const N: usize> {
    slice: &'a mut [T],
    count: u32,
}

/// Whether `slice` is a whole number of packets of `N` elements, and starts where a wide access can.
pub fn is_whole<const N: usize, T>(slice: &[T]) -> bool {
    wide::is_aligned::<N, T>(slice) & (slice.len() & (N - 1) == 0)
}

/// How many elements lie between `start` and the next place where a wide access of `N` can begin.
pub fn lead<const N: usize, T>(slice: &[T], start: usize) -> usize {
    (primitives::address(unchecked(slice, start)).wrapping_neg() & (wide::width::<N, T>() - 1)) as usize
        / size_of::<T>().max(1)
}

/// The `count` elements from `start`, as far as the slice and `N` go, and then zeros. Any alignment will do.
pub fn load<const N: usize, T: Copy>(slice: &[T], start: usize, count: usize) -> [T; N] {
    let count = count.min(slice.len().saturating_sub(start));
    if (count >= N) & wide::is_aligned::<N, T>(unchecked(slice, start)) {
        primitives::read_aligned(unchecked(slice, start), true)
    } else {
        std::array::from_fn(|index| read_one(slice, start + index, index < count))
    }
}

/// Writes the first `count` of `values` from `start`, as far as the slice goes. Any alignment will do.
pub fn store<const N: usize, T: Copy>(slice: &mut [T], start: usize, count: usize, values: [T; N]) {
    let count = count.min(slice.len().saturating_sub(start));
    if (count >= N) & wide::is_aligned::<N, T>(unchecked(slice, start)) {
        write(slice, start, true, values);
    } else {
        for (index, value) in values.into_iter().enumerate() {
            write_one(slice, start + index, index < count, value);
        }
    }
}

/// Asks for about the `count` elements from `start` to be brought to the L2 cache. It does nothing before `sm_90`.
///
/// At the start of a graph's kernel, this overlaps the kernels before it.
pub fn prefetch<T>(slice: &[T], start: usize, count: u32) {
    primitives::require_device_memory(slice);
    if has(Target::Sm90) {
        let bytes = (slice.len().saturating_sub(start).min(count as usize) * size_of::<T>()) as u32;
        let address = primitives::address(unchecked(slice, start));
        let skipped = (16 - address as u32 % 16) % 16;
        let template = ".reg .pred %any; setp.ne.u32 %any, {1}, 0; @%any cp.async.bulk.prefetch.L2.global [{0}], {1};";
        let operands = (address + skipped as u64, bytes.saturating_sub(skipped) & !15);
        primitives::assembly_in_place(template, (), operands, Target::Sm90 as u32);
    }
}

impl<'a, T: Copy, const N: usize> Packets<'a, T, N> {
    /// The `count` packets from the one with index `first`, as far as `slice` goes. That must be empty or [`is_whole`].
    pub fn new(slice: &'a [T], first: usize, count: u32) -> Self {
        Self { count: count_inside::<N, T>(slice, first, count), slice: unchecked(slice, first * N) }
    }

    /// The `count` packets from the element `start`, as far as they lie in `slice`. If any does, the [`lead`] is 0.
    pub fn at(slice: &'a [T], start: usize, count: u32) -> Self {
        Self { count: count_from::<N, T>(slice, start, count), slice: unchecked(slice, start) }
    }

    /// Whether there is a packet with this index.
    pub fn has(&self, index: u32) -> bool {
        index < self.count
    }

    /// The packet with this index, or zeros.
    pub fn get(&self, index: u32) -> [T; N] {
        read(self.slice, index as usize * N, self.has(index))
    }
}

impl<'a, T: Copy, const N: usize> PacketsMut<'a, T, N> {
    /// As [`Packets::new`].
    pub fn new(slice: &'a mut [T], first: usize, count: u32) -> Self {
        Self { count: count_inside::<N, T>(slice, first, count), slice: unchecked_mut(slice, first * N) }
    }

    /// As [`Packets::at`].
    pub fn at(slice: &'a mut [T], start: usize, count: u32) -> Self {
        Self { count: count_from::<N, T>(slice, start, count), slice: unchecked_mut(slice, start) }
    }

    /// As [`Packets::has`].
    pub fn has(&self, index: u32) -> bool {
        index < self.count
    }

    /// Replaces the packet with this index, if there is one.
    pub fn set(&mut self, index: u32, values: [T; N]) {
        write(self.slice, index as usize * N, self.has(index), values);
    }
}

fn count_inside<const N: usize, T>(slice: &[T], first: usize, count: u32) -> u32 {
    let is_usable = ((N == 1) & is_one_word::<T>()) | is_whole::<N, T>(slice) | slice.is_empty();
    assert!(is_usable, "the slice is not whole, aligned packets");
    if is_usable { (slice.len() / N).saturating_sub(first).min(count as usize) as u32 } else { 0 }
}

fn count_from<const N: usize, T>(slice: &[T], start: usize, count: u32) -> u32 {
    let count = (slice.len().saturating_sub(start) / N).min(count as usize) as u32;
    let is_aligned = ((N == 1) & is_one_word::<T>()) | wide::is_aligned::<N, T>(unchecked(slice, start));
    assert!(is_aligned | (count == 0), "the packets are not aligned");
    if is_aligned { count } else { 0 }
}

fn read<const N: usize, T>(slice: &[T], start: usize, is_inside: bool) -> [T; N] {
    primitives::read_aligned(unchecked(slice, start), is_inside)
}

fn write<const N: usize, T>(slice: &mut [T], start: usize, is_inside: bool, values: [T; N]) {
    primitives::write_aligned(unchecked_mut(slice, start), is_inside, values);
}

/// Whether an element is as aligned as an access of its size must be, as a number is and an array is not.
fn is_one_word<T>() -> bool {
    size_of::<T>() == align_of::<T>()
}

fn read_one<T: Copy>(slice: &[T], index: usize, is_inside: bool) -> T {
    if is_one_word::<T>() {
        read::<1, T>(slice, index, is_inside)[0]
    } else if is_inside {
        slice[index]
    } else {
        primitives::zeroed()
    }
}

fn write_one<T>(slice: &mut [T], index: usize, is_inside: bool, value: T) {
    if is_one_word::<T>() {
        write(slice, index, is_inside, [value]);
    } else if is_inside {
        slice[index] = value;
    }
}

/// The rest of the slice, where `start` may lie past its end.
pub(crate) fn unchecked<T>(slice: &[T], start: usize) -> &[T] {
    // Only kernels get past this, and there a slice is a mere address until an access, which the callers guard.
    primitives::address(slice);
    // SAFETY: see above.
    unsafe { slice.get_unchecked(start..) }
}

fn unchecked_mut<T>(slice: &mut [T], start: usize) -> &mut [T] {
    primitives::address(slice);
    // SAFETY: as in `unchecked`.
    unsafe { slice.get_unchecked_mut(start..) }
}
