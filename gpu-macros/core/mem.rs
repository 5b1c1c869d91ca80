//! `core::mem`

use super::primitives;

pub fn size_of<T>() -> usize {
    primitives::size_of::<T>()
}

pub fn size_of_val<T>(value: &T) -> usize {
    primitives::size_of::<T>()
}

pub fn align_of<T>() -> usize {
    primitives::align_of::<T>()
}

pub fn drop<T>(value: T) {}

pub fn forget<T>(value: T) {}

pub fn zeroed<T>() -> T {
    primitives::zeroed()
}

pub fn transmute<A, B>(value: A) -> B {
    primitives::transmute(value)
}

pub fn transmute_copy<A, B>(value: &A) -> B {
    primitives::transmute(*value)
}

pub fn replace<T>(place: &mut T, value: T) -> T {
    let old = *place;
    *place = value;
    old
}

pub fn swap<T>(first: &mut T, second: &mut T) {
    *second = replace(first, *second);
}

pub fn take<T>(place: &mut T) -> T {
    replace(place, Default::default())
}
