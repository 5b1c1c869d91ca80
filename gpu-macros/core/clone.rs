//! `core::clone`

pub trait Clone {
    fn clone(&self) -> Self;

    fn clone_from(&mut self, source: &Self) {
        *self = Clone::clone(source);
    }
}

impl<T> Clone for T {
    fn clone(&self) -> T {
        *self
    }
}
