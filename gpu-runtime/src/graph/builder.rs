//! Declaring a graph's pins and nodes.

use std::cell::RefCell;
use std::fmt;
use std::sync::atomic::{AtomicU64, Ordering};

use bytemuck::{NoUninit, Pod};

use super::record::Recording;
use super::step::{Pin, Role, Work};
use super::tree::Kind;
use super::{Graph, Options};
use crate::argument::{Argument, ElementType, Scalar, Value, sealed};
use crate::kernel::NoGrid;
use crate::memory::{self, PinId, Place, Region};
use crate::{AsView, Buffer, Error, Result, Stream, View};

/// How deep nodes can nest.
const MAX_DEPTH: usize = 64;

/// A [`Launcher`](crate::Launcher) that records work instead of running it.
///
/// Its pins stand for the data. The graph's result is that of making the same calls in the same order, however the
/// planner fuses them and runs them side by side.
///
/// ```
/// # use gpu_runtime::{Argument, prelude::*};
/// # let gpu = Device::best()?;
/// let builder = GraphBuilder::new(&gpu, "pad");
/// let x = builder.input::<u8>("x", 2)?;
/// let mut padded = builder.output::<u8>("padded", 4)?;
/// builder.copy(x, padded.slice_mut(1..3))?;
/// let mut graph = builder.build()?;
///
/// let (x, mut padded) = (gpu.upload(&[7u8, 8])?, gpu.upload(&[1u8; 4])?);
/// graph.run(&[Argument::view(x.as_view()), Argument::view_mut(padded.as_view_mut())])?;
/// assert_eq!(padded.to_vec()?, [0, 7, 8, 0]);
/// # Ok::<(), gpu_runtime::Error>(())
/// ```
pub struct GraphBuilder {
    pub(super) id: u64,
    pub(super) name: String,
    stream: Stream,
    pub(super) recording: RefCell<Recording>,
}

/// Whose memory a pin is, and what it holds at the start of a run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PinKind {
    /// An argument of `run` that is only read.
    Input,
    /// An argument of `run` that is read and changed.
    InPlace,
    /// An argument of `run` that starts at zero.
    Output,
    /// The graph's own. It starts at zero in each run, and in each turn of a loop that declares it.
    Intermediate,
    /// As `Intermediate`, but its contents start unspecified, so it is never zeroed.
    Uninitialized,
    /// The graph's own. It starts at zero, and keeps its contents from run to run.
    State,
}

/// A graph's scalar. One that `run` is given can't size a launch.
#[derive(Clone, Copy, Debug)]
pub struct ScalarPin<T>(ScalarSource<T>);

#[derive(Clone, Copy, Debug)]
enum ScalarSource<T> {
    Argument(PinId),
    Known(T),
}

impl GraphBuilder {
    /// Starts a graph that will run on `stream`, or on a device's own. Errors call it by `name`.
    pub fn new(stream: &Stream, name: &str) -> Self {
        Self::with_options(stream, name, Options::new())
    }

    /// As [`new`](Self::new), with options for the graph and all its nodes.
    pub fn with_options(stream: &Stream, name: &str, options: impl Into<Options>) -> Self {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        let id = NEXT_ID.fetch_add(1, Ordering::Relaxed);
        Self { id, name: name.into(), stream: stream.clone(), recording: RefCell::new(Recording::new(options.into())) }
    }

    /// Declares an argument of `run` that is only read.
    pub fn input<T: Pod>(&self, name: &str, len: usize) -> Result<View<'static, T>> {
        let pin = self.add_pin::<T>(name, len, Role::Input)?;
        Ok(View::new(Region { place: Place::Pin(pin), offset: 0, bytes: len * size_of::<T>() }, len))
    }

    /// Declares a [`PinKind::Output`].
    pub fn output<T: Pod>(&self, name: &str, len: usize) -> Result<Buffer<T>> {
        self.declare(PinKind::Output, name, len)
    }

    /// Declares a [`PinKind::InPlace`].
    pub fn in_place<T: Pod>(&self, name: &str, len: usize) -> Result<Buffer<T>> {
        self.declare(PinKind::InPlace, name, len)
    }

    /// Declares a [`PinKind::Intermediate`].
    pub fn intermediate<T: Pod>(&self, name: &str, len: usize) -> Result<Buffer<T>> {
        self.declare(PinKind::Intermediate, name, len)
    }

    /// Declares [`PinKind::State`].
    pub fn state<T: Pod>(&self, name: &str, len: usize) -> Result<Buffer<T>> {
        self.declare(PinKind::State, name, len)
    }

    /// Declares a pin of any kind.
    pub fn declare<T: Pod>(&self, kind: PinKind, name: &str, len: usize) -> Result<Buffer<T>> {
        let role = match kind {
            PinKind::Output if self.recording.borrow().is_in_loop() => {
                return Err(Error::bad_argument(
                    &self.name,
                    name,
                    "is an output, so it must be declared outside loops",
                ));
            }
            PinKind::Input => Role::Input,
            PinKind::InPlace => Role::InPlace,
            PinKind::Output => Role::Output,
            PinKind::Intermediate | PinKind::Uninitialized => Role::Intermediate,
            PinKind::State => Role::State,
        };
        let buffer = Buffer::new(Place::Pin(self.add_pin::<T>(name, len, role)?), len);
        match kind {
            PinKind::Output | PinKind::Intermediate => self.record_start(Work::Zero, buffer.as_view().region)?,
            PinKind::Uninitialized => self.record_start(Work::Discard, buffer.as_view().region)?,
            PinKind::Input | PinKind::InPlace | PinKind::State => {}
        }
        Ok(buffer)
    }

    /// Declares a scalar argument of `run`.
    pub fn scalar<T: NoUninit>(&self, name: &str) -> ScalarPin<T> {
        ScalarPin(ScalarSource::Argument(self.push_pin::<T>(name, 1, Role::Scalar)))
    }

    /// Records the launches of `body` as one node, with `options` over those that it inherits.
    ///
    /// A launch outside any such node is one by itself, and has its kernel's name.
    pub fn node<R>(&self, name: &str, options: impl Into<Options>, body: impl FnOnce() -> Result<R>) -> Result<R> {
        self.nest(name, Kind::Call(name.into()), &options.into(), body)
    }

    /// Records `body` as a nested graph, whose nodes and pins have paths that start with `name/`.
    pub fn subgraph<R>(&self, name: &str, options: impl Into<Options>, body: impl FnOnce() -> Result<R>) -> Result<R> {
        self.nest(name, Kind::Graph, &options.into(), body)
    }

    /// Ends the recording, plans the graph, and loads its kernels.
    pub fn build(self) -> Result<Graph> {
        let recording = self.recording.into_inner();
        if recording.steps.iter().map(super::plan::depth_change).sum::<isize>() != 0 {
            return Err(Error::unsupported(format!("a panic has left a loop of `{}` half recorded", self.name)));
        }
        Graph::new(self.name, self.stream, recording)
    }

    pub(crate) fn stream(&self) -> &Stream {
        &self.stream
    }

    pub(crate) fn counters<T: Pod>(&self, len: usize) -> Result<Buffer<T>> {
        Ok(Buffer::new(Place::Pin(self.add_pin::<T>("counters", len, Role::Counters)?), len))
    }

    pub(crate) fn current_option<T: Clone + 'static>(&self) -> Option<T> {
        self.recording.borrow().current().options.get().cloned()
    }

    /// Runs `body` inside a new node. An error names the innermost node that it comes from.
    pub(super) fn nest<R>(
        &self,
        name: &str,
        kind: Kind,
        options: &Options,
        body: impl FnOnce() -> Result<R>,
    ) -> Result<R> {
        let mut recording = self.recording.borrow_mut();
        let outer = recording.node;
        if recording.tree.ancestry(outer).count() >= MAX_DEPTH {
            return Err(Error::unsupported(format!("`{}` nests its nodes more than {MAX_DEPTH} deep", self.name)));
        }
        let node = recording.tree.add(outer, name, kind, options);
        recording.node = node;
        drop(recording);
        let outcome = body();
        self.recording.borrow_mut().node = outer;
        outcome.map_err(|error| error.in_node(&self.name, &self.recording.borrow().tree.nodes[node].path))
    }

    fn add_pin<T: Pod>(&self, name: &str, len: usize, role: Role) -> Result<PinId> {
        memory::bytes_of::<T>(len)?;
        Ok(self.push_pin::<T>(name, len, role))
    }

    fn push_pin<T: 'static>(&self, name: &str, len: usize, role: Role) -> PinId {
        let Recording { pins, tree, node, .. } = &mut *self.recording.borrow_mut();
        let (path, element, index) = (tree.pin_path(*node, name), ElementType::of::<T>(), pins.len());
        let (bytes, align) = (len * size_of::<T>(), 1);
        pins.push(Pin { path, element, len, bytes, role, align, is_kept: false, original: index });
        PinId { graph: self.id, index }
    }
}

impl fmt::Debug for GraphBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "GraphBuilder `{}`", self.name)
    }
}

impl<T: NoUninit> ScalarPin<T> {
    /// A value or a pin, as one type that can be passed on any number of times.
    pub fn new(scalar: impl Scalar<T>) -> Self {
        match (scalar.value(""), scalar.argument().value) {
            (Ok(value), _) => Self(ScalarSource::Known(value)),
            (_, Value::ScalarPin { pin, .. }) => Self(ScalarSource::Argument(pin)),
            _ => unreachable!("only a pin has no value"),
        }
    }
}

impl<T> sealed::Sealed<T> for ScalarPin<T> {}

impl<T: NoUninit> Scalar<T> for ScalarPin<T> {
    fn argument(&self) -> Argument<'_> {
        match self.0 {
            ScalarSource::Known(ref value) => Argument::scalar(value),
            ScalarSource::Argument(pin) => {
                Argument::new::<T>(Value::ScalarPin { pin, size: size_of::<T>(), align: align_of::<T>() })
            }
        }
    }

    fn value(&self, parameter: &'static str) -> Result<T, NoGrid> {
        match self.0 {
            ScalarSource::Known(value) => Ok(value),
            ScalarSource::Argument(_) => Err(NoGrid::RunTimeScalar(parameter)),
        }
    }
}
