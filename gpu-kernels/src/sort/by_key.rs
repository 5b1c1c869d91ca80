//! Sorting any type by a key that a function computes.

use gpu_runtime::Result;
use gpu_runtime::prelude::*;

use super::{Sort, SortKey};
use crate::operator::Function;

/// Writes `x` to `sorted` in ascending order of what `key` gives. Elements with equal keys keep their order.
pub fn sort_by_key<T: Pod, F: Keys<T>>(
    launcher: impl Launcher,
    key: F,
    x: impl AsView<T>,
    sorted: impl AsViewMut<T>,
) -> Result<()> {
    Sort::ASCENDING.by_key(launcher, key, x, sorted)
}

impl Sort {
    /// As [`sort_by_key`].
    pub fn by_key<T: Pod, F: Keys<T>>(
        self,
        launcher: impl Launcher,
        key: F,
        x: impl AsView<T>,
        sorted: impl AsViewMut<T>,
    ) -> Result<()> {
        let x = x.as_view();
        let (mut keys, sorted_keys) = (launcher.scratch(x.len())?, launcher.scratch(x.len())?);
        key.keys(launcher, x, keys.as_view_mut())?;
        self.pairs(launcher, keys, x, sorted_keys, sorted)
    }
}

/// A function whose keys of `T` have been compiled.
#[diagnostic::on_unimplemented(
    message = "sorting `{T}` by `{Self}` is not compiled",
    note = "add `gpu_kernels::compile_key!({Self}, {T});`"
)]
pub trait Keys<T>: Function<T, Output: SortKey> {
    #[doc(hidden)]
    fn keys(self, launcher: impl Launcher, x: View<'_, T>, keys: ViewMut<'_, Self::Output>) -> Result<()>;
}

/// Compiles [`sort_by_key`] for a [`Function`] that gives a number: `compile_key!(Depth, Triangle)`.
#[macro_export]
macro_rules! compile_key {
    ($function:ty, $element:ty) => {
        const _: () = {
            use $crate::runtime::{Launcher, Result, View, ViewMut, instantiate};

            instantiate!(keys = $crate::sort::compute_keys::<$element, $function>);

            impl $crate::sort::Keys<$element> for $function {
                fn keys(
                    self,
                    launcher: impl Launcher,
                    x: View<'_, $element>,
                    out: ViewMut<'_, Self::Output>,
                ) -> Result<()> {
                    keys(launcher, self, x, out)
                }
            }
        };
    };
}

#[doc(hidden)]
#[kernel]
pub fn compute_keys<T: Copy, F: Function<T>>(key: F, x: &[T], keys: &mut [F::Output]) {
    for i in grid(keys.len()) {
        keys[i] = key.call(x[i]);
    }
}
