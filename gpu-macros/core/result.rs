//! `core::result`

use super::primitives;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Result<T, E> {
    Ok(T),
    Err(E),
}

impl<T, E> Result<T, E> {
    pub fn is_ok(&self) -> bool {
        matches!(self, Ok(_))
    }

    pub fn is_err(&self) -> bool {
        matches!(self, Err(_))
    }

    pub fn is_ok_and(self, test: impl FnOnce(T) -> bool) -> bool {
        self.ok().is_some_and(test)
    }

    pub fn is_err_and(self, test: impl FnOnce(E) -> bool) -> bool {
        self.err().is_some_and(test)
    }

    pub fn ok(self) -> Option<T> {
        if let Ok(value) = self { Some(value) } else { None }
    }

    pub fn err(self) -> Option<E> {
        if let Err(error) = self { Some(error) } else { None }
    }

    pub fn map<U>(self, change: impl FnOnce(T) -> U) -> Result<U, E> {
        match self {
            Ok(value) => Ok(change(value)),
            Err(error) => Err(error),
        }
    }

    pub fn map_err<F>(self, change: impl FnOnce(E) -> F) -> Result<T, F> {
        match self {
            Ok(value) => Ok(value),
            Err(error) => Err(change(error)),
        }
    }

    pub fn map_or<U>(self, default: U, change: impl FnOnce(T) -> U) -> U {
        self.ok().map_or(default, change)
    }

    pub fn map_or_default<U>(self, change: impl FnOnce(T) -> U) -> U {
        self.ok().map_or_default(change)
    }

    pub fn map_or_else<U>(self, default: impl FnOnce(E) -> U, change: impl FnOnce(T) -> U) -> U {
        match self {
            Ok(value) => change(value),
            Err(error) => default(error),
        }
    }

    pub fn and_then<U>(self, next: impl FnOnce(T) -> Result<U, E>) -> Result<U, E> {
        self.map_or_else(Err, next)
    }

    pub fn or_else<F>(self, other: impl FnOnce(E) -> Result<T, F>) -> Result<T, F> {
        self.map_or_else(other, Ok)
    }

    pub fn expect(self, message: &str) -> T {
        if let Ok(value) = self { value } else { primitives::fail(message) }
    }

    pub fn unwrap(self) -> T {
        self.expect("called `Result::unwrap()` on an `Err` value")
    }

    pub fn unwrap_err(self) -> E {
        self.err().expect("called `Result::unwrap_err()` on an `Ok` value")
    }

    pub fn unwrap_or(self, default: T) -> T {
        self.ok().unwrap_or(default)
    }

    pub fn unwrap_or_else(self, default: impl FnOnce(E) -> T) -> T {
        self.map_or_else(default, |value| value)
    }

    pub fn unwrap_or_default(self) -> T {
        self.ok().unwrap_or_default()
    }
}
