//! `core::cmp`

use super::primitives;

/// A kernel cannot see which `Ordering` has been imported, so this one is that of `std::sync::atomic` too.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Ordering {
    Less = -1,
    Equal,
    Greater,
    Relaxed,
    Release,
    Acquire,
    AcqRel,
    SeqCst,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Reverse<T>(pub T);

pub trait PartialEq<R = Self> {
    fn eq(&self, other: &R) -> bool;

    fn ne(&self, other: &R) -> bool {
        !<Self as PartialEq<R>>::eq(self, other)
    }

    /// Zero if they are equal.
    fn difference(&self, other: &R) -> i32 {
        <Self as PartialEq<R>>::ne(self, other) as i32
    }
}

/// Users implement `partial_cmp`, and this library `order`.
pub trait PartialOrd<R = Self> {
    fn partial_cmp(&self, other: &R) -> Option<Ordering> {
        let order = <Self as PartialOrd<R>>::order(self, other);
        (order != 2).then_some(Ordering::of(order))
    }

    /// -1 for less, 0 for equal, 1 for greater and 2 for neither.
    fn order(&self, other: &R) -> i32 {
        <Self as PartialOrd<R>>::partial_cmp(self, other).map_or(2, |order| order.is_gt() as i32 - order.is_lt() as i32)
    }

    fn lt(&self, other: &R) -> bool {
        <Self as PartialOrd<R>>::order(self, other) < 0
    }

    fn le(&self, other: &R) -> bool {
        <Self as PartialOrd<R>>::order(self, other) <= 0
    }

    fn gt(&self, other: &R) -> bool {
        <Self as PartialOrd<R>>::order(self, other) == 1
    }

    fn ge(&self, other: &R) -> bool {
        <Self as PartialOrd<R>>::order(self, other) as u32 <= 1
    }
}

pub trait Ord {
    fn cmp(&self, other: &Self) -> Ordering {
        Ordering::of(<Self as PartialOrd>::order(self, other))
    }

    fn max(self, other: Self) -> Self {
        if other < self { self } else { other }
    }

    fn min(self, other: Self) -> Self {
        if other < self { other } else { self }
    }

    fn clamp(self, least: Self, most: Self) -> Self {
        assert!(least <= most, "min > max");
        min(max(least, self), most)
    }
}

pub fn max<T>(first: T, second: T) -> T {
    Ord::max(first, second)
}

pub fn min<T>(first: T, second: T) -> T {
    Ord::min(first, second)
}

pub fn max_by<T>(first: T, second: T, compare: impl FnOnce(&T, &T) -> Ordering) -> T {
    if compare(&first, &second).is_gt() { first } else { second }
}

pub fn min_by<T>(first: T, second: T, compare: impl FnOnce(&T, &T) -> Ordering) -> T {
    if compare(&first, &second).is_gt() { second } else { first }
}

pub fn max_by_key<T, K>(first: T, second: T, mut key: impl FnMut(&T) -> K) -> T {
    if key(&second) < key(&first) { first } else { second }
}

pub fn min_by_key<T, K>(first: T, second: T, mut key: impl FnMut(&T) -> K) -> T {
    if key(&second) < key(&first) { second } else { first }
}

impl Ordering {
    pub fn is_lt(self) -> bool {
        matches!(self, Self::Less)
    }

    pub fn is_eq(self) -> bool {
        matches!(self, Self::Equal)
    }

    pub fn is_gt(self) -> bool {
        matches!(self, Self::Greater)
    }

    pub fn is_ge(self) -> bool {
        !self.is_lt()
    }

    pub fn is_ne(self) -> bool {
        !self.is_eq()
    }

    pub fn is_le(self) -> bool {
        !self.is_gt()
    }

    pub fn reverse(self) -> Self {
        Self::of(self.is_lt() as i32 - self.is_gt() as i32)
    }

    pub fn then(self, other: Self) -> Self {
        if self.is_eq() { other } else { self }
    }

    pub fn then_with(self, other: impl FnOnce() -> Self) -> Self {
        if self.is_eq() { other() } else { self }
    }

    fn of(order: i32) -> Self {
        match order {
            ..0 => Self::Less,
            0 => Self::Equal,
            _ => Self::Greater,
        }
    }
}

impl<T: Primitive> PartialEq for T {
    fn eq(&self, other: &T) -> bool {
        *self == *other
    }
}

impl<T: Primitive> PartialOrd for T {
    fn order(&self, other: &T) -> i32 {
        let (left, right) = (*self, *other);
        if (left != left) | (right != right) { 2 } else { (left > right) as i32 - (left < right) as i32 }
    }
}

impl<T: Integer> Ord for T {
    fn cmp(&self, other: &T) -> Ordering {
        let unless_less = if *self == *other { Ordering::Equal } else { Ordering::Greater };
        if *self < *other { Ordering::Less } else { unless_less }
    }
}

impl Ord for bool {}

impl<T: Derived> PartialEq for T {
    fn eq(&self, other: &T) -> bool {
        primitives::derived_difference(self, other) == 0
    }
}

impl<T: Derived> PartialOrd for T {
    fn order(&self, other: &T) -> i32 {
        primitives::derived_order(self, other)
    }
}

impl<T: Derived> Ord for T {}

impl<A: PartialEq<B>, B> PartialEq<&B> for &A {
    fn eq(&self, other: &&B) -> bool {
        **self == **other
    }
}

impl<A: PartialOrd<B>, B> PartialOrd<&B> for &A {
    fn order(&self, other: &&B) -> i32 {
        <A as PartialOrd<B>>::order(*self, *other)
    }
}

impl<T: Ord> Ord for &T {
    fn cmp(&self, other: &&T) -> Ordering {
        <T as Ord>::cmp(*self, *other)
    }
}

impl<T> PartialOrd for Reverse<T> {
    fn order(&self, other: &Self) -> i32 {
        <T as PartialOrd>::order(&other.0, &self.0)
    }
}

impl<T> Ord for Reverse<T> {}
