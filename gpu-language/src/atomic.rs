//! Numbers that many threads update at once, in device memory or in shared memory.
//!
//! Operations are relaxed: indivisible, and ordering nothing else. To publish other data, use the `_ordered` forms or a
//! [`fence`], which hold for the whole device. Each `fetch_` method gives the value before its change.

pub use std::sync::atomic::Ordering;

use crate::primitives::{self, ADD, AND, COMPARE_EXCHANGE, LOAD, MAXIMUM, MINIMUM, OR, STORE, SWAP, XOR};

/// A number that any thread may change. A kernel takes `&[Atomic<T>]`, and is launched with a mutable buffer of `T`.
#[repr(transparent)]
pub struct Atomic<T> {
    value: T,
}

/// The numbers of 32 and 64 bits.
pub trait Word: Copy + sealed::Sealed {}

/// The integers among them.
pub trait Integral: Word + std::ops::Sub<Output = Self> {}

/// Orders the caller's accesses before and after it, as `std::sync::atomic::fence` does.
pub fn fence(ordering: Ordering) {
    primitives::fence(ordering);
}

impl<T: Word> Atomic<T> {
    /// Its value.
    pub fn load(&self) -> T {
        self.load_ordered(Ordering::Relaxed)
    }

    /// Replaces its value.
    pub fn store(&self, value: T) {
        self.store_ordered(value, Ordering::Relaxed);
    }

    /// Replaces its value, and gives the old one.
    pub fn swap(&self, value: T) -> T {
        self.apply(SWAP, value, Ordering::Relaxed)
    }

    /// Adds to it. Integers wrap. A GPU flushes subnormal `f32` to zero here.
    pub fn fetch_add(&self, value: T) -> T {
        self.apply(ADD, value, Ordering::Relaxed)
    }

    /// Stores `new` if it has the bits of `current`. It gives the old value, as `Ok` if it did.
    pub fn compare_exchange(&self, current: T, new: T) -> Result<T, T> {
        self.compare_exchange_ordered(current, new, Ordering::Relaxed)
    }

    /// Replaces its value by what `change` makes of it, as in `|old| old.max(x)`. That may run several times.
    pub fn fetch_update(&self, change: impl Fn(T) -> T) -> T {
        let mut old = self.load();
        while let Err(found) = self.compare_exchange(old, change(old)) {
            old = found;
        }
        old
    }

    /// [`Self::load`] with an ordering.
    pub fn load_ordered(&self, ordering: Ordering) -> T {
        self.apply(LOAD, primitives::zeroed(), ordering)
    }

    /// [`Self::store`] with an ordering.
    pub fn store_ordered(&self, value: T, ordering: Ordering) {
        self.apply(STORE, value, ordering);
    }

    /// [`Self::swap`] with an ordering.
    pub fn swap_ordered(&self, value: T, ordering: Ordering) -> T {
        self.apply(SWAP, value, ordering)
    }

    /// [`Self::fetch_add`] with an ordering.
    pub fn fetch_add_ordered(&self, value: T, ordering: Ordering) -> T {
        self.apply(ADD, value, ordering)
    }

    /// [`Self::compare_exchange`] with an ordering.
    pub fn compare_exchange_ordered(&self, current: T, new: T, ordering: Ordering) -> Result<T, T> {
        let old = primitives::atomic(COMPARE_EXCHANGE, &self.value, ordering, current, new);
        if primitives::same_bits(old, current) { Ok(old) } else { Err(old) }
    }

    fn apply(&self, operation: u32, value: T, ordering: Ordering) -> T {
        primitives::atomic(operation, &self.value, ordering, value, value)
    }
}

impl<T: Integral> Atomic<T> {
    /// Subtracts from it, wrapping.
    pub fn fetch_sub(&self, value: T) -> T {
        self.fetch_add(primitives::zeroed::<T>() - value)
    }

    /// Lowers it to `value`, unless it is lower.
    pub fn fetch_min(&self, value: T) -> T {
        self.apply(MINIMUM, value, Ordering::Relaxed)
    }

    /// Raises it to `value`, unless it is higher.
    pub fn fetch_max(&self, value: T) -> T {
        self.apply(MAXIMUM, value, Ordering::Relaxed)
    }

    /// Keeps only the bits of `value`.
    pub fn fetch_and(&self, value: T) -> T {
        self.apply(AND, value, Ordering::Relaxed)
    }

    /// Sets the bits of `value`.
    pub fn fetch_or(&self, value: T) -> T {
        self.apply(OR, value, Ordering::Relaxed)
    }

    /// Flips the bits of `value`.
    pub fn fetch_xor(&self, value: T) -> T {
        self.apply(XOR, value, Ordering::Relaxed)
    }
}

impl Word for u32 {}
impl Word for i32 {}
impl Word for u64 {}
impl Word for i64 {}
impl Word for usize {}
impl Word for isize {}
impl Word for f32 {}
impl Word for f64 {}

impl Integral for u32 {}
impl Integral for i32 {}
impl Integral for u64 {}
impl Integral for i64 {}
impl Integral for usize {}
impl Integral for isize {}

mod sealed {
    pub trait Sealed {}

    impl Sealed for u32 {}
    impl Sealed for i32 {}
    impl Sealed for u64 {}
    impl Sealed for i64 {}
    impl Sealed for usize {}
    impl Sealed for isize {}
    impl Sealed for f32 {}
    impl Sealed for f64 {}
}
