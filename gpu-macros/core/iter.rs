//! `core::iter`
//!
//! A `for` loop asks for items with `pull`, which leaves by `exhausted` or `skipped` where `next` would build an `Option`
//! and have it tested. So a chain of adapters inlines to the loop that one would write by hand. Users implement `next`
//! and this library `pull`; each has a default in terms of the other.

use super::adapters::{
    Chain, Copied, Cycle, Enumerate, Filter, FilterMap, Flatten, Fuse, Inspect, Map, MapWhile, Peekable, Rev, Scan,
    Skip, SkipWhile, StepBy, Take, TakeWhile, Zip,
};
use super::cmp;
use super::indexed::{Indexed, Repeated, indexed};
use super::primitives::{self, exhausted};

pub trait Iterator {
    type Item;

    fn next(&mut self) -> Option<Self::Item> {
        for item in self {
            return Some(item);
        }
        None
    }

    fn pull(&mut self) -> Self::Item {
        if let Some(item) = self.next() { item } else { exhausted() }
    }

    /// Whether `jump` can pass over items without anyone noticing that they were never made.
    fn can_jump(&self) -> bool {
        false
    }

    fn jump(&mut self, count: usize) {}

    fn by_ref(&mut self) -> &mut Self {
        self
    }

    fn map<B, F: FnMut(Self::Item) -> B>(self, change: F) -> Map<Self, F, B> {
        Map { inner: self, change }
    }

    fn filter<F: FnMut(&Self::Item) -> bool>(self, keep: F) -> Filter<Self, F> {
        Filter { inner: self, keep }
    }

    fn filter_map<B, F: FnMut(Self::Item) -> Option<B>>(self, change: F) -> FilterMap<Self, F, B> {
        FilterMap { inner: self, change }
    }

    fn map_while<B, F: FnMut(Self::Item) -> Option<B>>(self, change: F) -> MapWhile<Self, F, B> {
        MapWhile { inner: self, change }
    }

    fn scan<S, B, F: FnMut(&mut S, Self::Item) -> Option<B>>(self, state: S, step: F) -> Scan<Self, S, F, B> {
        Scan { inner: self, state, step }
    }

    fn inspect<F: FnMut(&Self::Item)>(self, look: F) -> Inspect<Self, F> {
        Inspect { inner: self, look }
    }

    fn enumerate(self) -> Enumerate<Self> {
        Enumerate { inner: self, count: 0 }
    }

    fn zip<U: IntoIterator>(self, other: U) -> Zip<Self, U::IntoIter> {
        Zip { first: self, second: other.into_iter() }
    }

    fn chain<U: IntoIterator<Item = Self::Item>>(self, other: U) -> Chain<Self, U::IntoIter> {
        Chain { first: self, second: other.into_iter(), is_first_done: false }
    }

    fn take(self, limit: usize) -> Take<Self> {
        Take { inner: self, taken: 0, limit }
    }

    fn skip(mut self, count: usize) -> Skip<Self> {
        self.jump(count);
        Skip { pending: if self.can_jump() { 0 } else { count }, inner: self }
    }

    fn step_by(self, step: usize) -> StepBy<Self> {
        assert!(step != 0, "assertion failed: step != 0");
        StepBy { inner: self, pending: 0, gap: step.max(1) - 1 }
    }

    fn take_while<F: FnMut(&Self::Item) -> bool>(self, goes_on: F) -> TakeWhile<Self, F> {
        TakeWhile { inner: self, goes_on, is_done: false }
    }

    fn skip_while<F: FnMut(&Self::Item) -> bool>(self, skips: F) -> SkipWhile<Self, F> {
        SkipWhile { inner: self, skips, has_begun: false }
    }

    fn flatten(self) -> Flatten<Self, <Self::Item as IntoIterator>::IntoIter> {
        Flatten { outer: self, current: None }
    }

    fn flat_map<U: IntoIterator, F: FnMut(Self::Item) -> U>(self, change: F) -> Flatten<Map<Self, F, U>, U::IntoIter> {
        Flatten { outer: Map { inner: self, change }, current: None }
    }

    fn peekable(self) -> Peekable<Self, Self::Item> {
        Peekable { inner: self, peeked: None }
    }

    fn fuse(self) -> Fuse<Self> {
        Fuse { inner: self, is_done: false }
    }

    fn rev(self) -> Rev<Self> {
        Rev { inner: self }
    }

    fn cycle(self) -> Cycle<Self> {
        Cycle { whole: self, rest: self }
    }

    fn copied<T>(self) -> Copied<Self, T>
    where
        Self: Iterator<Item = &T>,
    {
        Copied { inner: self }
    }

    fn cloned<T>(self) -> Copied<Self, T>
    where
        Self: Iterator<Item = &T>,
    {
        Copied { inner: self }
    }

    fn for_each<F: FnMut(Self::Item)>(self, mut action: F) {
        for item in self {
            action(item);
        }
    }

    fn fold<B, F: FnMut(B, Self::Item) -> B>(self, mut total: B, mut combine: F) -> B {
        for item in self {
            total = combine(total, item);
        }
        total
    }

    fn try_fold<B, F: FnMut(B, Self::Item) -> Option<B>>(&mut self, mut total: B, mut combine: F) -> Option<B> {
        for item in self {
            total = combine(total, item)?;
        }
        Some(total)
    }

    fn try_for_each<F: FnMut(Self::Item) -> Option<()>>(&mut self, mut action: F) -> Option<()> {
        self.try_fold((), |(), item| action(item))
    }

    fn reduce<F: FnMut(Self::Item, Self::Item) -> Self::Item>(mut self, combine: F) -> Option<Self::Item> {
        let first = self.next()?;
        Some(self.fold(first, combine))
    }

    fn sum<S: Sum<Self::Item>>(self) -> S {
        <S as Sum<Self::Item>>::sum(self)
    }

    fn product<P: Product<Self::Item>>(self) -> P {
        <P as Product<Self::Item>>::product(self)
    }

    fn count(self) -> usize {
        self.fold(0, |count, _| count + 1)
    }

    fn last(self) -> Option<Self::Item> {
        self.fold(None, |_, item| Some(item))
    }

    fn nth(&mut self, index: usize) -> Option<Self::Item> {
        self.skip(index).next()
    }

    fn any<F: FnMut(Self::Item) -> bool>(&mut self, mut test: F) -> bool {
        for item in self {
            if test(item) {
                return true;
            }
        }
        false
    }

    fn all<F: FnMut(Self::Item) -> bool>(&mut self, mut test: F) -> bool {
        !self.any(|item| !test(item))
    }

    fn find<F: FnMut(&Self::Item) -> bool>(&mut self, test: F) -> Option<Self::Item> {
        self.filter(test).next()
    }

    fn find_map<B, F: FnMut(Self::Item) -> Option<B>>(&mut self, change: F) -> Option<B> {
        self.filter_map(change).next()
    }

    fn position<F: FnMut(Self::Item) -> bool>(&mut self, mut test: F) -> Option<usize> {
        self.enumerate().find_map(|(index, item)| test(item).then_some(index))
    }

    fn rposition<F: FnMut(Self::Item) -> bool>(&mut self, mut test: F) -> Option<usize> {
        self.enumerate().rev().find_map(|(index, item)| test(item).then_some(index))
    }

    fn max(self) -> Option<Self::Item> {
        self.reduce(cmp::max)
    }

    fn min(self) -> Option<Self::Item> {
        self.reduce(cmp::min)
    }

    fn max_by<F: FnMut(&Self::Item, &Self::Item) -> Ordering>(self, mut compare: F) -> Option<Self::Item> {
        self.reduce(|best, item| cmp::max_by(best, item, &mut compare))
    }

    fn min_by<F: FnMut(&Self::Item, &Self::Item) -> Ordering>(self, mut compare: F) -> Option<Self::Item> {
        self.reduce(|best, item| cmp::min_by(best, item, &mut compare))
    }

    fn max_by_key<K, F: FnMut(&Self::Item) -> K>(self, mut key: F) -> Option<Self::Item> {
        Some(self.map(|item| (key(&item), item)).reduce(|best, next| if next.0 < best.0 { best } else { next })?.1)
    }

    fn min_by_key<K, F: FnMut(&Self::Item) -> K>(self, mut key: F) -> Option<Self::Item> {
        Some(self.map(|item| (key(&item), item)).reduce(|best, next| if next.0 < best.0 { next } else { best })?.1)
    }

    fn eq<U: IntoIterator>(self, other: U) -> bool {
        let mut theirs = other.into_iter();
        for item in self {
            if theirs.next().is_none_or(|their_item| item != their_item) {
                return false;
            }
        }
        theirs.next().is_none()
    }

    fn ne<U: IntoIterator>(self, other: U) -> bool {
        !Iterator::eq(self, other)
    }

    fn partial_cmp<U: IntoIterator>(self, other: U) -> Option<Ordering> {
        let mut theirs = other.into_iter();
        for item in self {
            let Some(their_item) = theirs.next() else { return Some(Ordering::Greater) };
            let order = PartialOrd::partial_cmp(&item, &their_item)?;
            if order.is_ne() {
                return Some(order);
            }
        }
        Some(if theirs.next().is_some() { Ordering::Less } else { Ordering::Equal })
    }

    fn cmp<U: IntoIterator>(self, other: U) -> Ordering {
        Iterator::partial_cmp(self, other).unwrap_or(Ordering::Equal)
    }

    fn lt<U: IntoIterator>(self, other: U) -> bool {
        Iterator::partial_cmp(self, other).is_some_and(Ordering::is_lt)
    }

    fn le<U: IntoIterator>(self, other: U) -> bool {
        Iterator::partial_cmp(self, other).is_some_and(Ordering::is_le)
    }

    fn gt<U: IntoIterator>(self, other: U) -> bool {
        Iterator::partial_cmp(self, other).is_some_and(Ordering::is_gt)
    }

    fn ge<U: IntoIterator>(self, other: U) -> bool {
        Iterator::partial_cmp(self, other).is_some_and(Ordering::is_ge)
    }

    fn is_sorted(self) -> bool {
        self.is_sorted_by(|first, second| first <= second)
    }

    fn is_sorted_by<F: FnMut(&Self::Item, &Self::Item) -> bool>(mut self, mut in_order: F) -> bool {
        let Some(first) = self.next() else { return true };
        self.try_fold(first, |previous, item| in_order(&previous, &item).then_some(item)).is_some()
    }

    fn is_sorted_by_key<K, F: FnMut(Self::Item) -> K>(self, key: F) -> bool {
        self.map(key).is_sorted()
    }
}

pub trait DoubleEndedIterator: Iterator {
    fn next_back(&mut self) -> Option<Self::Item> {
        self.rev().next()
    }

    fn pull_back(&mut self) -> Self::Item {
        if let Some(item) = self.next_back() { item } else { exhausted() }
    }

    fn nth_back(&mut self, index: usize) -> Option<Self::Item> {
        self.rev().nth(index)
    }

    fn rfold<B, F: FnMut(B, Self::Item) -> B>(self, total: B, combine: F) -> B {
        self.rev().fold(total, combine)
    }

    fn try_rfold<B, F: FnMut(B, Self::Item) -> Option<B>>(&mut self, total: B, combine: F) -> Option<B> {
        self.rev().try_fold(total, combine)
    }

    fn rfind<F: FnMut(&Self::Item) -> bool>(&mut self, test: F) -> Option<Self::Item> {
        self.rev().find(test)
    }
}

pub trait ExactSizeIterator: Iterator {
    fn len(&self) -> usize;
}

pub trait IntoIterator {
    type Item;
    type IntoIter;

    fn into_iter(self) -> Self::IntoIter;
}

pub trait Sum<A = Self> {
    fn sum<I: Iterator<Item = A>>(items: I) -> Self;
}

pub trait Product<A = Self> {
    fn product<I: Iterator<Item = A>>(items: I) -> Self;
}

pub struct FromFn<F, T>(F);

pub struct RepeatWith<F, T>(F);

pub struct Successors<F, T>(F, Option<T>);

/// What a `for` loop calls first.
pub fn iterate<T: IntoIterator>(items: T) -> T::IntoIter {
    <T as IntoIterator>::into_iter(items)
}

pub fn zip<A: IntoIterator, B: IntoIterator>(first: A, second: B) -> Zip<A::IntoIter, B::IntoIter> {
    iterate(first).zip(second)
}

pub fn repeat_n<T>(item: T, count: usize) -> Indexed<Repeated<T>> {
    indexed(Repeated(item), count)
}

pub fn repeat<T>(item: T) -> Indexed<Repeated<T>> {
    repeat_n(item, usize::MAX)
}

pub fn once<T>(item: T) -> Indexed<Repeated<T>> {
    repeat_n(item, 1)
}

pub fn empty<T>() -> Indexed<Repeated<T>> {
    primitives::zeroed()
}

pub fn from_fn<T, F: FnMut() -> Option<T>>(next: F) -> FromFn<F, T> {
    FromFn(next)
}

pub fn repeat_with<T, F: FnMut() -> T>(next: F) -> RepeatWith<F, T> {
    RepeatWith(next)
}

pub fn successors<T, F: FnMut(&T) -> Option<T>>(first: Option<T>, next: F) -> Successors<F, T> {
    Successors(next, first)
}

impl<I: Iterator> IntoIterator for I {
    type Item = I::Item;
    type IntoIter = I;

    fn into_iter(self) -> I {
        self
    }
}

impl<I: Iterator> Iterator for &mut I {
    type Item = I::Item;

    fn pull(&mut self) -> I::Item {
        I::pull(*self)
    }

    fn can_jump(&self) -> bool {
        I::can_jump(*self)
    }

    fn jump(&mut self, count: usize) {
        I::jump(*self, count);
    }
}

impl<I: DoubleEndedIterator> DoubleEndedIterator for &mut I {
    fn pull_back(&mut self) -> Self::Item {
        I::pull_back(*self)
    }
}

impl<I: ExactSizeIterator> ExactSizeIterator for &mut I {
    fn len(&self) -> usize {
        I::len(*self)
    }
}

impl<F, T> Iterator for FromFn<F, T> {
    type Item = T;

    fn next(&mut self) -> Option<T> {
        (self.0)()
    }
}

impl<F, T> Iterator for RepeatWith<F, T> {
    type Item = T;

    fn pull(&mut self) -> T {
        (self.0)()
    }
}

impl<F, T> Iterator for Successors<F, T> {
    type Item = T;

    fn pull(&mut self) -> T {
        let Some(item) = self.1 else { exhausted() };
        self.1 = (self.0)(&item);
        item
    }
}

/// Floats start from negative zero, the one number that changes no other.
impl<T: Primitive> Sum for T {
    fn sum<I: Iterator<Item = T>>(items: I) -> T {
        items.fold(-0.0_f32 as T, |total, item| total + item)
    }
}

impl<T: Primitive> Sum<&T> for T {
    fn sum<I: Iterator<Item = &T>>(items: I) -> T {
        items.copied().sum()
    }
}

impl<T: Primitive> Product for T {
    fn product<I: Iterator<Item = T>>(items: I) -> T {
        items.fold(1_u8 as T, |total, item| total * item)
    }
}

impl<T: Primitive> Product<&T> for T {
    fn product<I: Iterator<Item = &T>>(items: I) -> T {
        items.copied().product()
    }
}
