//! What the kernel compiler implements itself for this library. It reads only these signatures.

pub fn abs<T>(x: T) -> T {}

pub fn sqrt<T>(x: T) -> T {}

pub fn floor<T>(x: T) -> T {}

pub fn ceil<T>(x: T) -> T {}

pub fn trunc<T>(x: T) -> T {}

pub fn round_even<T>(x: T) -> T {}

pub fn copysign<T>(magnitude: T, sign: T) -> T {}

pub fn mul_add<T>(a: T, b: T, c: T) -> T {}

pub fn minimum<T>(a: T, b: T) -> T {}

pub fn maximum<T>(a: T, b: T) -> T {}

/// Of `u32` and `u64`, as are the next three.
pub fn count_ones<T>(x: T) -> u32 {}

pub fn leading_zeros<T>(x: T) -> u32 {}

pub fn reverse_bits<T>(x: T) -> T {}

/// By less than the width.
pub fn rotate_left<T>(x: T, count: u32) -> T {}

/// The upper half of the product of integers of 32 or 64 bits.
pub fn upper_product<T>(a: T, b: T) -> T {}

pub fn bitcast<A, B>(x: A) -> B {}

/// The first bytes of a plain value, as another.
pub fn transmute<A, B>(value: A) -> B {}

pub fn half_to_single(bits: u16) -> f32 {}

pub fn single_to_half(x: f32) -> u16 {}

/// From sm_80.
pub fn single_to_brain(x: f32) -> u16 {}

/// Whether the kernel has that option.
pub fn fast_math() -> bool {}

/// Whether no check of this thread has failed.
pub fn healthy() -> bool {}

pub fn fail(message: &str) -> ! {}

pub fn zeroed<T>() -> T {}

pub fn size_of<T>() -> usize {}

pub fn align_of<T>() -> usize {}

/// The first `PartialEq::difference` among the fields that is not zero.
pub fn derived_difference<T>(left: &T, right: &T) -> i32 {}

/// The first `PartialOrd::order` among the fields that is not zero.
pub fn derived_order<T>(left: &T, right: &T) -> i32 {}

pub fn derived_default<T>() -> T {}

/// Ends the `for` loop that is asking for an item.
pub fn exhausted() -> ! {}

/// Has that loop ask again.
pub fn skipped() -> ! {}

/// `iterator.pull()`, asked again until it does not skip.
pub fn pull_one<I: Iterator>(iterator: &mut I) -> I::Item {}

pub fn length<T>(slice: &[T]) -> usize {}

/// A reference that touches no memory unless `is_inside`.
pub fn element<T>(slice: &[T], index: usize, is_inside: bool) -> &T {}

pub fn part<T>(slice: &[T], start: usize, length: usize) -> &[T] {}

pub fn is_valid<T>(reference: &T) -> bool {}

/// The same address as another type, with its validity, or for a slice its length.
pub fn reinterpret<A, B, E>(reference: &A, extent: E) -> &B {}
