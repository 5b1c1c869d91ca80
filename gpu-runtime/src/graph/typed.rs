//! What the code that `graph!` generates is written against.

use super::step::Work;
use super::tree::Kind;
use super::{GraphBuilder, HostOutcome, Options};
use crate::{AsView, AsViewMut, Buffer, Error, Pod, Result, View, ViewMut};

/// A pin whose length is a constant, as `graph!` hands it to a node.
#[derive(Debug)]
pub struct Fixed<V, const N: usize>(pub V);

/// Memory that can have `N` elements. A pin of a constant length has only that; any other length is checked at run time.
#[diagnostic::on_unimplemented(
    message = "this pin must have a length of {N}",
    label = "expected `[_; {N}]`",
    note = "if it is a generic `impl AsView` or `impl AsViewMut`, pass its `.as_view()` or `.as_view_mut()`"
)]
pub trait HasLength<const N: usize> {}

#[diagnostic::do_not_recommend]
impl<V, const N: usize> HasLength<N> for Fixed<V, N> {}
#[diagnostic::do_not_recommend]
impl<T, const N: usize> HasLength<N> for Buffer<T> {}
#[diagnostic::do_not_recommend]
impl<T, const N: usize> HasLength<N> for View<'_, T> {}
#[diagnostic::do_not_recommend]
impl<T, const N: usize> HasLength<N> for ViewMut<'_, T> {}
#[diagnostic::do_not_recommend]
impl<V: HasLength<N>, const N: usize> HasLength<N> for &V {}
#[diagnostic::do_not_recommend]
impl<V: HasLength<N>, const N: usize> HasLength<N> for &mut V {}

impl<T, V: AsView<T>, const N: usize> AsView<T> for Fixed<V, N> {
    fn as_view(&self) -> View<'_, T> {
        self.0.as_view()
    }
}

impl<T, V: AsViewMut<T>, const N: usize> AsViewMut<T> for Fixed<V, N> {
    fn as_view_mut(&mut self) -> ViewMut<'_, T> {
        self.0.as_view_mut()
    }
}

/// Evaluates the length of a pin.
pub fn pin_len(graph: &str, pin: &str, len: impl FnOnce() -> Option<usize>) -> Result<usize> {
    len().ok_or_else(|| Error::bad_argument(graph, pin, "has a length that overflows or divides by zero"))
}

/// Holds an argument of a nested graph to the length that its pin was declared with.
pub fn check_len(graph: &str, pin: &str, given: usize, declared: usize) -> Result<()> {
    let refuse = || Err(Error::bad_argument(graph, pin, format!("has {given} elements, and the pin has {declared}")));
    if given == declared { Ok(()) } else { refuse() }
}

/// Starts a pin that exists already at zero again, as the arrow of a node does.
pub fn restart<T>(builder: &GraphBuilder, mut pin: impl AsViewMut<T>) -> Result<()> {
    builder.record_start(Work::Zero, pin.as_view_mut().0.region)
}

/// Compiles only if `_pin` can have `N` elements.
pub fn has_length<const N: usize>(_pin: impl HasLength<N>) {}

/// Records a tap, in the node that is being recorded.
pub fn tap<T: Pod, R: HostOutcome>(
    builder: &GraphBuilder,
    pin: impl AsView<T>,
    mut function: impl FnMut(&[T]) -> R + Send + 'static,
) -> Result<()> {
    builder.record_host("tap", (pin.as_view(),), move |(values,)| function(values))
}

/// Records a call of `callee` as the node `name`.
pub fn call(
    builder: &GraphBuilder,
    name: &str,
    callee: &str,
    options: Options,
    body: impl FnOnce() -> Result<()>,
) -> Result<()> {
    builder.nest(name, Kind::Call(callee.into()), &options, body)
}

/// Records a nested graph, whose own options are `defaults`. A node that was opened for it becomes it.
pub fn nested(builder: &GraphBuilder, name: &str, defaults: Options, body: impl FnOnce() -> Result<()>) -> Result<()> {
    let mut recording = builder.recording.borrow_mut();
    let (node, options) = (recording.node, recording.current().options.or(&defaults));
    if recording.current().kind != Kind::Call(name.into()) {
        drop(recording);
        return builder.nest(name, Kind::Graph, &options, body);
    }
    (recording.tree.nodes[node].kind, recording.tree.nodes[node].options) = (Kind::Graph, options);
    drop(recording);
    body()
}
