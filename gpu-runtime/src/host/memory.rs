//! Accesses to memory that other cores may use too, for scalars of any type.

use std::mem::transmute_copy;
use std::sync::atomic::Ordering::{self, AcqRel, Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicPtr, AtomicU8, AtomicU16, AtomicU32};

/// Evaluates `$use` with `$cell` as the atomic of `T`'s size. That of 8 bytes is a pointer, to keep provenance.
macro_rules! as_atomic {
    ($place:ident, $cell:ident => $use:expr) => {
        as_atomic!($place, $cell, $use, 1 => AtomicU8, 2 => AtomicU16, 4 => AtomicU32, _ => AtomicPtr<u8>)
    };
    ($place:ident, $cell:ident, $use:expr, $($size:pat => $atomic:ty),*) => {
        match size_of::<T>() {
            $($size => {
                let $cell = &*$place.cast::<$atomic>();
                $use
            })*
        }
    };
}

/// Reads a value out of a parameter block.
///
/// # Safety
/// There must be a `T` at that offset.
#[inline(always)]
pub unsafe fn parameter<T: Copy>(block: *const u8, offset: usize) -> T {
    // SAFETY: the caller says so.
    unsafe { block.add(offset).cast::<T>().read_unaligned() }
}

/// A relaxed load.
///
/// # Safety
/// `place` must be valid and aligned, and `T` a number or a pointer. The same holds for all that follows.
#[inline(always)]
pub unsafe fn load<T: Copy>(place: *mut T) -> T {
    // SAFETY: the caller's conditions are the same.
    unsafe { load_ordered(place, Relaxed) }
}

/// A relaxed store.
///
/// # Safety
/// As for [`load`].
#[inline(always)]
pub unsafe fn store<T: Copy>(place: *mut T, value: T) {
    // SAFETY: the place is valid, and the atomic has its size and alignment.
    unsafe { as_atomic!(place, cell => cell.store(transmute_copy(&value), Relaxed)) }
}

/// A load with as much of `ordering` as applies to one.
///
/// # Safety
/// As for [`load`].
#[inline(always)]
pub unsafe fn load_ordered<T: Copy>(place: *mut T, ordering: Ordering) -> T {
    // SAFETY: the place is valid, the atomic has its size and alignment, and any bits are a `T`.
    unsafe { as_atomic!(place, cell => transmute_copy(&cell.load(for_loading(ordering)))) }
}

/// Replaces a value by what `change` makes of it, indivisibly, and gives the old one.
///
/// # Safety
/// As for [`load`].
#[inline(always)]
pub unsafe fn update<T: Copy>(place: *mut T, ordering: Ordering, change: impl Fn(T) -> T) -> T {
    // SAFETY: as in `load_ordered`.
    unsafe {
        as_atomic!(place, cell => {
            transmute_copy(&cell.update(ordering, for_loading(ordering), |old| transmute_copy(&change(transmute_copy(&old)))))
        })
    }
}

#[inline(always)]
fn for_loading(ordering: Ordering) -> Ordering {
    match ordering {
        Release => Relaxed,
        AcqRel => Acquire,
        other => other,
    }
}
