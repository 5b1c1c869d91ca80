//! `core::option`

use super::indexed::{Indexed, Repeated};
use super::{mem, primitives};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Option<T> {
    #[default]
    None,
    Some(T),
}

impl<T> Option<T> {
    pub fn is_some(&self) -> bool {
        matches!(self, Some(_))
    }

    pub fn is_none(&self) -> bool {
        matches!(self, None)
    }

    pub fn is_some_and(self, test: impl FnOnce(T) -> bool) -> bool {
        self.map_or(false, test)
    }

    pub fn is_none_or(self, test: impl FnOnce(T) -> bool) -> bool {
        self.map_or(true, test)
    }

    pub fn as_ref(&self) -> Option<&T> {
        if let Some(value) = self { Some(value) } else { None }
    }

    pub fn as_mut(&mut self) -> Option<&mut T> {
        self.as_ref()
    }

    pub fn as_slice(&self) -> &[T] {
        self.as_ref().map_or(Default::default(), super::slice::from_ref)
    }

    pub fn as_mut_slice(&mut self) -> &[T] {
        self.as_slice()
    }

    pub fn expect(self, message: &str) -> T {
        if let Some(value) = self { value } else { primitives::fail(message) }
    }

    pub fn unwrap(self) -> T {
        self.expect("called `Option::unwrap()` on a `None` value")
    }

    pub fn unwrap_unchecked(self) -> T {
        self.unwrap_or(primitives::zeroed())
    }

    pub fn unwrap_or(self, default: T) -> T {
        if let Some(value) = self { value } else { default }
    }

    pub fn unwrap_or_else(self, default: impl FnOnce() -> T) -> T {
        if let Some(value) = self { value } else { default() }
    }

    pub fn unwrap_or_default(self) -> T {
        if let Some(value) = self { value } else { Default::default() }
    }

    pub fn map<U, F: FnOnce(T) -> U>(self, change: F) -> Option<U> {
        if let Some(value) = self { Some(change(value)) } else { None }
    }

    pub fn map_or<U>(self, default: U, change: impl FnOnce(T) -> U) -> U {
        if let Some(value) = self { change(value) } else { default }
    }

    pub fn map_or_else<U>(self, default: impl FnOnce() -> U, change: impl FnOnce(T) -> U) -> U {
        if let Some(value) = self { change(value) } else { default() }
    }

    pub fn map_or_default<U>(self, change: impl FnOnce(T) -> U) -> U {
        self.map(change).unwrap_or_default()
    }

    pub fn inspect(self, look: impl FnOnce(&T)) -> Self {
        self.as_ref().map(look);
        self
    }

    pub fn ok_or<E>(self, error: E) -> Result<T, E> {
        if let Some(value) = self { Ok(value) } else { Err(error) }
    }

    pub fn ok_or_else<E>(self, error: impl FnOnce() -> E) -> Result<T, E> {
        if let Some(value) = self { Ok(value) } else { Err(error()) }
    }

    pub fn iter(&self) -> Indexed<Repeated<&T>> {
        self.as_ref().into_iter()
    }

    pub fn iter_mut(&mut self) -> Indexed<Repeated<&T>> {
        self.iter()
    }

    pub fn and<U>(self, other: Option<U>) -> Option<U> {
        if self.is_some() { other } else { None }
    }

    pub fn and_then<U>(self, next: impl FnOnce(T) -> Option<U>) -> Option<U> {
        self.map_or(None, next)
    }

    pub fn filter(self, keep: impl FnOnce(&T) -> bool) -> Self {
        if self.as_ref().is_some_and(keep) { self } else { None }
    }

    pub fn or(self, other: Self) -> Self {
        if self.is_some() { self } else { other }
    }

    pub fn or_else(self, other: impl FnOnce() -> Self) -> Self {
        if self.is_some() { self } else { other() }
    }

    pub fn xor(self, other: Self) -> Self {
        if self.is_some() & other.is_some() { None } else { self.or(other) }
    }

    pub fn insert(&mut self, value: T) -> &mut T {
        *self = Some(value);
        self.as_ref().unwrap_unchecked()
    }

    pub fn get_or_insert(&mut self, value: T) -> &mut T {
        self.insert((*self).unwrap_or(value))
    }

    pub fn get_or_insert_with(&mut self, value: impl FnOnce() -> T) -> &mut T {
        self.insert((*self).unwrap_or_else(value))
    }

    pub fn get_or_insert_default(&mut self) -> &mut T {
        self.insert((*self).unwrap_or_default())
    }

    pub fn take(&mut self) -> Self {
        mem::replace(self, None)
    }

    pub fn take_if(&mut self, test: impl FnOnce(&mut T) -> bool) -> Self {
        if self.as_ref().is_some_and(test) { self.take() } else { None }
    }

    pub fn replace(&mut self, value: T) -> Self {
        mem::replace(self, Some(value))
    }

    pub fn zip<U>(self, other: Option<U>) -> Option<(T, U)> {
        if let (Some(first), Some(second)) = (self, other) { Some((first, second)) } else { None }
    }
}

impl<A, B> Option<(A, B)> {
    pub fn unzip(self) -> (Option<A>, Option<B>) {
        if let Some((first, second)) = self { (Some(first), Some(second)) } else { (None, None) }
    }
}

impl<T> Option<&T> {
    pub fn copied(self) -> Option<T> {
        if let Some(value) = self { Some(*value) } else { None }
    }

    pub fn cloned(self) -> Option<T> {
        self.map(<T as Clone>::clone)
    }
}

impl<T> Option<Option<T>> {
    pub fn flatten(self) -> Option<T> {
        self.unwrap_or(None)
    }
}

impl<T, E> Option<Result<T, E>> {
    pub fn transpose(self) -> Result<Option<T>, E> {
        self.map_or(Ok(None), |result| result.map(Some))
    }
}

impl<T> From<T> for Option<T> {
    fn from(value: T) -> Self {
        Some(value)
    }
}

impl<T> IntoIterator for Option<T> {
    type Item = T;
    type IntoIter = Indexed<Repeated<T>>;

    fn into_iter(self) -> Indexed<Repeated<T>> {
        super::iter::repeat_n(self.unwrap_unchecked(), self.is_some() as usize)
    }
}
