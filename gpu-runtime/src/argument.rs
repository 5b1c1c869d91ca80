//! Arguments with their types erased, so that one function launches every kernel.

use std::any::{TypeId, type_name};
use std::cell::Cell;
use std::marker::PhantomData;

use bytemuck::NoUninit;

use crate::kernel::NoGrid;
use crate::memory::{PinId, Region};
use crate::view::{View, ViewMut};

/// Why a call refuses a [`Value::ScalarPin`].
pub(crate) const PIN_WITHOUT_VALUE: &str = "is a graph's scalar, which has no value outside its graph";

/// One argument of a launch or of [`Graph::run`](crate::Graph::run).
pub struct Argument<'a> {
    pub(crate) value: Value<'a>,
    pub(crate) element: fn() -> ElementType,
    // A shared `&Argument` stands for exclusive access to what it writes, so it must stay on one thread.
    not_sync: PhantomData<Cell<()>>,
}

#[derive(Clone, Copy)]
pub(crate) enum Value<'a> {
    /// Without `passes_len`, the kernel gets the address alone.
    Slice {
        region: Region<'a>,
        len: usize,
        writes: bool,
        passes_len: bool,
    },
    Scalar {
        bytes: &'a [u8],
        align: usize,
    },
    ScalarPin {
        pin: PinId,
        size: usize,
        align: usize,
    },
}

/// The type of a scalar, or of a slice's elements.
#[derive(Clone, Copy)]
pub(crate) struct ElementType {
    pub id: TypeId,
    pub name: &'static str,
}

impl ElementType {
    pub fn of<T: 'static>() -> Self {
        Self { id: TypeId::of::<T>(), name: type_name::<T>() }
    }
}

impl<'a> Argument<'a> {
    /// Memory that is only read.
    pub fn view<T: 'static>(view: View<'a, T>) -> Self {
        Self::slice(view, false, true)
    }

    /// Memory that may be written.
    pub fn view_mut<T: 'static>(view: ViewMut<'a, T>) -> Self {
        Self::slice(view.0, true, true)
    }

    /// The address of memory that is only read, without its length: CUDA C's `const T *`.
    pub fn pointer<T: 'static>(view: View<'a, T>) -> Self {
        Self::slice(view, false, false)
    }

    /// The address of memory that may be written, without its length: CUDA C's `T *`.
    pub fn pointer_mut<T: 'static>(view: ViewMut<'a, T>) -> Self {
        Self::slice(view.0, true, false)
    }

    /// A value.
    pub fn scalar<T: NoUninit>(value: &'a T) -> Self {
        Self::new::<T>(Value::Scalar { bytes: bytemuck::bytes_of(value), align: align_of::<T>() })
    }

    fn slice<T: 'static>(view: View<'a, T>, writes: bool, passes_len: bool) -> Self {
        Self::new::<T>(Value::Slice { region: view.region, len: view.len(), writes, passes_len })
    }

    pub(crate) fn new<T: 'static>(value: Value<'a>) -> Self {
        Self::erased(value, ElementType::of::<T>)
    }

    pub(crate) fn erased(value: Value<'a>, element: fn() -> ElementType) -> Self {
        Self { value, element, not_sync: PhantomData }
    }

    pub(crate) fn reborrow(&self) -> Argument<'_> {
        Self::erased(self.value, self.element)
    }
}

/// What a kernel takes for a scalar parameter of type `T`: a `T`, or a graph's [`ScalarPin`](crate::ScalarPin).
#[diagnostic::on_unimplemented(
    message = "this parameter takes `{T}`, not `{Self}`",
    label = "expected `{T}`",
    note = "a scalar is passed by value, and its type must be `bool` or implement `Pod`"
)]
pub trait Scalar<T>: sealed::Sealed<T> {
    /// It as an argument.
    #[doc(hidden)]
    fn argument(&self) -> Argument<'_>;

    /// Its value, to size a launch with. `parameter` names it in the error.
    #[doc(hidden)]
    fn value(&self, parameter: &'static str) -> Result<T, NoGrid>;
}

impl<T: NoUninit> sealed::Sealed<T> for T {}

#[diagnostic::do_not_recommend]
impl<T: NoUninit> Scalar<T> for T {
    fn argument(&self) -> Argument<'_> {
        Argument::scalar(self)
    }

    fn value(&self, _: &'static str) -> Result<T, NoGrid> {
        Ok(*self)
    }
}

/// Launchers trust an argument to have its parameter's size, so only this crate may make one for a scalar.
pub(crate) mod sealed {
    pub trait Sealed<T> {}
}
