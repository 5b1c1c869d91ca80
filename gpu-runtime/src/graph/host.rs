//! Rust functions as nodes.

use std::fmt::Display;
use std::marker::PhantomData;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::slice::IterMut;
use std::sync::Mutex;

use bytemuck::{NoUninit, Pod};

use super::step::{HostWork, Work};
use super::{GraphBuilder, Options, ScalarPin};
use crate::context::lock;
use crate::{Argument, AsView, AsViewMut, Buffer, Error, Result, Scalar, View, ViewMut};

/// Takes a copy of each argument, in host memory.
type Call = dyn FnMut(&mut [HostMemory]) -> Result<(), String> + Send;

/// The mutex is never contended: it only lets a graph be `Sync` though its closures are not.
pub(super) struct HostFunction(Mutex<Box<Call>>);

/// The bytes of one argument.
pub type HostMemory = crate::PinnedBuffer<u8>;

/// What a host function can be given: a pin to read as `&[T]`, one to write as `&mut [T]`, or a scalar.
///
/// # Safety
/// Only this crate implements it: the function is given the argument's bytes as the type that `Form` names.
#[diagnostic::on_unimplemented(
    message = "a host function can't be given `{Self}`",
    label = "expected a pin or a scalar"
)]
pub unsafe trait HostArgument {
    /// How the function receives it.
    #[doc(hidden)]
    type Form: Form;

    /// It as an argument.
    #[doc(hidden)]
    fn as_argument(&mut self) -> Argument<'_>;
}

/// A tuple of up to twelve [`HostArgument`]s.
///
/// # Safety
/// As for `HostArgument`.
pub unsafe trait HostArguments {
    /// How the function receives them.
    #[doc(hidden)]
    type Form: Form;

    /// Each as an argument.
    #[doc(hidden)]
    fn as_arguments(&mut self) -> Vec<Argument<'_>>;
}

/// What a host function returns: nothing, or a `Result` whose error fails the run.
#[diagnostic::on_unimplemented(
    message = "a host function returns nothing or a `Result<(), E>`, not `{Self}`",
    note = "it writes its results to `&mut` slices"
)]
pub trait HostOutcome {
    /// The error's text, if there is one.
    #[doc(hidden)]
    fn into_result(self) -> Result<(), String>;
}

/// An argument's type without its lifetime.
pub trait Form: 'static {
    type Value<'a>;

    fn take<'a>(memory: &mut IterMut<'a, HostMemory>) -> Self::Value<'a>;
}

pub struct Read<T>(PhantomData<T>);
pub struct Write<T>(PhantomData<T>);
pub struct ByValue<T>(PhantomData<T>);

impl GraphBuilder {
    /// Records a call of `function`, which gets a tuple like `arguments`: slices for pins, and values for scalars.
    ///
    /// `run` waits for the nodes before it, and calls it on its own thread. An error or a panic is `run`'s error.
    ///
    /// ```
    /// # use gpu_runtime::prelude::*;
    /// # let builder = GraphBuilder::new(&Device::cpu(), "median");
    /// let mut x = builder.in_place::<u32>("x", 9)?;
    /// let mut median = builder.output::<u32>("median", 1)?;
    /// builder.host("sort", (&mut x, &mut median), |(x, median)| {
    ///     x.sort();
    ///     median[0] = x[x.len() / 2];
    /// })?;
    /// # Ok::<(), gpu_runtime::Error>(())
    /// ```
    pub fn host<A: HostArguments, R: HostOutcome>(
        &self,
        name: &str,
        arguments: A,
        function: impl for<'a> FnMut(<A::Form as Form>::Value<'a>) -> R + Send + 'static,
    ) -> Result<()> {
        self.node(name, Options::new(), || self.record_host(name, arguments, function))
    }

    /// Records a node that shows the values of a pin to `function`, as [`host`](Self::host) would.
    pub fn tap<T: Pod, R: HostOutcome>(
        &self,
        pin: impl AsView<T>,
        function: impl FnMut(&[T]) -> R + Send + 'static,
    ) -> Result<()> {
        self.node("tap", Options::new(), || super::typed::tap(self, pin, function))
    }

    /// As `host`, in the node that is being recorded.
    #[doc(hidden)]
    pub fn record_host<A: HostArguments, R: HostOutcome>(
        &self,
        name: &str,
        mut arguments: A,
        function: impl for<'a> FnMut(<A::Form as Form>::Value<'a>) -> R + Send + 'static,
    ) -> Result<()> {
        let refuse = |index, reason| Error::bad_argument_at(name, &[], index, reason);
        let operands = self.operands(&arguments.as_arguments(), |_| false, refuse)?;
        let index = self.recording.borrow().host_functions.len();
        self.push(Work::Host(HostWork::Function(index)), operands, true)?;
        self.recording.borrow_mut().host_functions.push(HostFunction::new::<A::Form, R>(function));
        Ok(())
    }
}

impl HostFunction {
    fn new<F: Form, R: HostOutcome>(mut function: impl for<'a> FnMut(F::Value<'a>) -> R + Send + 'static) -> Self {
        Self(Mutex::new(Box::new(move |memory| function(F::take(&mut memory.iter_mut())).into_result())))
    }

    /// The error is the text of the function's own, or of its panic.
    pub fn call(&self, memory: &mut [HostMemory]) -> Result<(), String> {
        catching_panics(|| lock(&self.0)(memory))
    }
}

pub(crate) fn catching_panics(function: impl FnOnce() -> Result<(), String>) -> Result<(), String> {
    catch_unwind(AssertUnwindSafe(function)).unwrap_or_else(|panic| {
        let text = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
        Err(format!("it panicked: {}", text.unwrap_or("with no message")))
    })
}

fn next<'a>(memory: &mut IterMut<'a, HostMemory>) -> &'a mut [u8] {
    memory.next().expect("there is memory for each argument")
}

impl<T: Pod> Form for Read<T> {
    type Value<'a> = &'a [T];

    fn take<'a>(memory: &mut IterMut<'a, HostMemory>) -> &'a [T] {
        bytemuck::cast_slice(next(memory))
    }
}

impl<T: Pod> Form for Write<T> {
    type Value<'a> = &'a mut [T];

    fn take<'a>(memory: &mut IterMut<'a, HostMemory>) -> &'a mut [T] {
        bytemuck::cast_slice_mut(next(memory))
    }
}

impl<T: NoUninit> Form for ByValue<T> {
    type Value<'a> = T;

    fn take(memory: &mut IterMut<'_, HostMemory>) -> T {
        // SAFETY: they are the bytes of a `T`: a constant that was recorded as one, or an argument checked to be one.
        unsafe { read_scalar(next(memory)) }
    }
}

/// # Safety
/// `bytes` must be those of a `T`.
pub(crate) unsafe fn read_scalar<T: NoUninit>(bytes: &[u8]) -> T {
    assert_eq!(bytes.len(), size_of::<T>());
    // SAFETY: the caller's promise.
    unsafe { bytes.as_ptr().cast::<T>().read_unaligned() }
}

// SAFETY: the argument is a `T`.
#[diagnostic::do_not_recommend]
unsafe impl<T: NoUninit> HostArgument for T {
    type Form = ByValue<T>;

    fn as_argument(&mut self) -> Argument<'_> {
        Argument::scalar(self)
    }
}

// SAFETY: `run` checks that the argument is a `T`.
unsafe impl<T: NoUninit> HostArgument for ScalarPin<T> {
    type Form = ByValue<T>;

    fn as_argument(&mut self) -> Argument<'_> {
        Scalar::<T>::argument(self)
    }
}

macro_rules! pins {
    ($form:ident, $constructor:ident, $view:path: $($pin:ty),*) => {$(
        // SAFETY: any bytes are elements of `T`.
        #[diagnostic::do_not_recommend]
        unsafe impl<T: Pod> HostArgument for $pin {
            type Form = $form<T>;

            fn as_argument(&mut self) -> Argument<'_> {
                Argument::$constructor($view(self))
            }
        }
    )*};
}

pins!(Read, view, AsView::<T>::as_view: &Buffer<T>, View<'_, T>, &View<'_, T>, &ViewMut<'_, T>);
pins!(Write, view_mut, AsViewMut::<T>::as_view_mut: &mut Buffer<T>, ViewMut<'_, T>, &mut ViewMut<'_, T>);

macro_rules! tuples {
    ($($first:ident $($rest:ident)*)?) => {
        tuples!(@one $($first $($rest)*)?);
        $(tuples!($($rest)*);)?
    };
    (@one $($name:ident)*) => {
        // SAFETY: the forms are in the order of the arguments.
        #[allow(non_snake_case)]
        unsafe impl<$($name: HostArgument),*> HostArguments for ($($name,)*) {
            type Form = ($($name::Form,)*);

            fn as_arguments(&mut self) -> Vec<Argument<'_>> {
                let ($($name,)*) = self;
                vec![$($name.as_argument()),*]
            }
        }

        #[allow(unused_variables, clippy::unused_unit)]
        impl<$($name: Form),*> Form for ($($name,)*) {
            type Value<'a> = ($($name::Value<'a>,)*);

            fn take<'a>(memory: &mut IterMut<'a, HostMemory>) -> Self::Value<'a> {
                ($($name::take(memory),)*)
            }
        }
    };
}

tuples!(A B C D E F G H I J K L);

impl HostOutcome for () {
    fn into_result(self) -> Result<(), String> {
        Ok(())
    }
}

impl<E: Display> HostOutcome for Result<(), E> {
    fn into_result(self) -> Result<(), String> {
        self.map_err(|error| error.to_string())
    }
}
