//! `core::default`

use super::primitives;

pub trait Default {
    fn default() -> Self;
}

impl<T: Primitive> Default for T {
    fn default() -> T {
        primitives::zeroed()
    }
}

impl<T: Derived> Default for T {
    fn default() -> T {
        primitives::derived_default()
    }
}
