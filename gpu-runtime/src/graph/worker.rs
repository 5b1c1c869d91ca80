//! One graph that serves many threads.

use std::fmt;
use std::sync::{Condvar, Mutex, PoisonError};

use bytemuck::Pod;

use super::Graph;
use super::step::{Pin, Role};
use crate::argument::{ElementType, Value};
use crate::context::lock;
use crate::launcher::Sink;
use crate::{Argument, AsView, AsViewMut, Buffer, Error, Result, Stream, View, ViewMut};

/// One request can upload, one run and one download, and one more be ready to run.
const SLOTS: usize = 4;

/// Owns a graph, and runs it on host data for any thread that has a `&Worker`.
///
/// The runs take turns, and each one's transfers go on while the others run. A request that fails gets its own error, and
/// leaves its host data and the graph's state as they were.
pub struct Worker {
    name: String,
    parameters: Vec<Pin>,
    shared: Mutex<Shared>,
    idle: Mutex<Vec<Slot>>,
    has_idle: Condvar,
    /// Without a GPU. If requests came from all the threads of rayon's own pool, it would have none left for kernels.
    pool: Option<Mutex<rayon_core::ThreadPool>>,
}

struct Shared {
    graph: Graph,
    /// The state as it was before the current run.
    saved_state: Buffer<u8>,
    state_offset: usize,
}

/// What one request in flight has to itself.
struct Slot {
    stream: Stream,
    /// By parameter, once a request has brought host data for it.
    buffers: Vec<Option<Buffer<u8>>>,
}

/// One argument of a request.
pub struct Data<'a>(Source<'a>);

enum Source<'a> {
    Host { bytes: &'a [u8], len: usize, element: fn() -> ElementType },
    HostMut { bytes: &'a mut [u8], len: usize, element: fn() -> ElementType },
    Device(Argument<'a>),
}

/// What a worker takes for an input: host data, or memory that is on the device already.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a slice or a buffer of `{T}`",
    label = "expected `&[{T}]` or `&Buffer<{T}>`"
)]
pub trait AsData<T> {
    /// It as an argument.
    fn as_data(&self) -> Data<'_>;
}

/// What a worker takes for a pin that is written.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a mutable slice or buffer of `{T}`",
    label = "expected `&mut [{T}]` or `&mut Buffer<{T}>`"
)]
pub trait AsDataMut<T> {
    /// It as an argument.
    fn as_data_mut(&mut self) -> Data<'_>;
}

impl Worker {
    /// Takes `graph` over. Its stream should have no other work, or that work's failures will reach a request.
    pub fn new(graph: Graph) -> Result<Self> {
        let (context, parameters) = (graph.stream().context(), graph.parameters().cloned().collect::<Vec<_>>());
        let slot = |_| Ok(Slot { stream: Stream::new(context)?, buffers: parameters.iter().map(|_| None).collect() });
        let idle = Mutex::new((0..SLOTS).map(slot).collect::<Result<_>>()?);
        let pool =
            context.gpu.is_none().then(|| rayon_core::ThreadPoolBuilder::new().build().map(Mutex::new)).transpose();
        let pool = pool.map_err(|error| Error::unsupported(format!("a worker can't start its threads: {error}")))?;
        let state = graph.changing_state();
        let (saved_state, state_offset) = (graph.stream().unspecified(state.bytes)?, state.offset);
        let (name, shared) = (graph.name.clone(), Mutex::new(Shared { graph, saved_state, state_offset }));
        Ok(Self { name, parameters, shared, idle, has_idle: Condvar::new(), pool })
    }

    /// Runs the graph once, and returns when the results are in `arguments`. They are those of [`Graph::run`].
    pub fn call(&self, arguments: &mut [Data<'_>]) -> Result<()> {
        super::run::check_count(&self.name, self.parameters.len(), arguments.len())?;
        let Some(pool) = &self.pool else { return self.serve(arguments) };
        // A caller inside another pool would take up new requests while it waited, so a plain thread waits instead.
        let pool = &*lock(pool);
        let outcome = std::thread::scope(|scope| scope.spawn(|| pool.install(|| self.serve(arguments))).join());
        outcome.unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    }

    /// Gives the graph back.
    pub fn into_graph(self) -> Graph {
        self.shared.into_inner().unwrap_or_else(PoisonError::into_inner).graph
    }

    fn serve(&self, arguments: &mut [Data<'_>]) -> Result<()> {
        let idle = self.has_idle.wait_while(lock(&self.idle), |idle| idle.is_empty());
        let mut slot = idle.unwrap_or_else(PoisonError::into_inner).pop().expect("the wait ends when there is one");
        let outcome = self.serve_in(&mut slot, arguments);
        lock(&self.idle).push(slot);
        self.has_idle.notify_one();
        outcome
    }

    fn serve_in(&self, Slot { stream, buffers }: &mut Slot, arguments: &mut [Data<'_>]) -> Result<()> {
        let mut on_device = Vec::with_capacity(arguments.len());
        for ((pin, buffer), Data(source)) in self.parameters.iter().zip(&mut *buffers).zip(&*arguments) {
            let (bytes, len, element, writes) = match *source {
                Source::Host { bytes, len, element } => (bytes, len, element, false),
                Source::HostMut { ref bytes, len, element } => (&**bytes, len, element, true),
                Source::Device(ref argument) => {
                    on_device.push(argument.reborrow());
                    continue;
                }
            };
            let fits = pin.check_element(element()).and_then(|()| pin.check_slice(len, writes));
            fits.map_err(|reason| Error::bad_argument(&self.name, &pin.path, reason))?;
            let buffer = match buffer {
                Some(buffer) => buffer,
                none => none.insert(stream.unspecified(pin.bytes)?),
            };
            let region = Buffer::as_view(buffer).region;
            if pin.role != Role::Output {
                stream.write(bytes, region)?;
            }
            on_device.push(Argument::erased(Value::Slice { region, len, writes, passes_len: true }, element));
        }
        // The graph's turn must not be spent waiting for this request's data.
        stream.wait()?;
        lock(&self.shared).run(&on_device)?;
        for ((pin, buffer), Data(source)) in self.parameters.iter().zip(&*buffers).zip(arguments) {
            if let (Source::HostMut { bytes, .. }, Some(buffer), Role::Output | Role::InPlace) =
                (source, buffer, pin.role)
            {
                stream.download_into(buffer, bytes)?;
            }
        }
        Ok(())
    }
}

impl Shared {
    /// The wait is inside the turn, so that a failure is known to be this run's.
    fn run(&mut self, arguments: &[Argument<'_>]) -> Result<()> {
        let Self { graph, saved_state, state_offset } = self;
        let saved = Buffer::as_view(saved_state).region;
        Sink::Run(graph.stream()).copy(graph.runner.region(*state_offset, saved.bytes), saved)?;
        let outcome = graph.run(arguments).and(graph.stream().wait());
        if outcome.is_err() {
            Sink::Run(graph.stream()).copy(saved, graph.runner.region(*state_offset, saved.bytes))?;
        }
        outcome
    }
}

impl fmt::Debug for Worker {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Worker of `{}`", self.name)
    }
}

/// A scalar, or memory on the device.
impl<'a> From<Argument<'a>> for Data<'a> {
    fn from(argument: Argument<'a>) -> Self {
        Self(Source::Device(argument))
    }
}

impl<'a, T: Pod> From<&'a [T]> for Data<'a> {
    fn from(values: &'a [T]) -> Self {
        Self(Source::Host { bytes: bytemuck::cast_slice(values), len: values.len(), element: ElementType::of::<T> })
    }
}

impl<'a, T: Pod> From<&'a mut [T]> for Data<'a> {
    fn from(values: &'a mut [T]) -> Self {
        Self(Source::HostMut {
            len: values.len(),
            bytes: bytemuck::cast_slice_mut(values),
            element: ElementType::of::<T>,
        })
    }
}

macro_rules! data {
    ($([$($generics:tt)*] $ty:ty: $read:expr, $write:expr;)*) => {$(
        impl<T: Pod, $($generics)*> AsData<T> for $ty {
            fn as_data(&self) -> Data<'_> {
                $read(self).into()
            }
        }

        impl<T: Pod, $($generics)*> AsDataMut<T> for $ty {
            fn as_data_mut(&mut self) -> Data<'_> {
                $write(self).into()
            }
        }
    )*};
}

data! {
    [] [T]: std::convert::identity, std::convert::identity;
    [const N: usize] [T; N]: <[T; N]>::as_slice, <[T; N]>::as_mut_slice;
    [] Vec<T>: Vec::as_slice, Vec::as_mut_slice;
    [] Buffer<T>: to_read, to_write;
    [] ViewMut<'_, T>: to_read, to_write;
}

impl<T: Pod> AsData<T> for View<'_, T> {
    fn as_data(&self) -> Data<'_> {
        to_read(self).into()
    }
}

#[diagnostic::do_not_recommend]
impl<T, D: AsData<T> + ?Sized> AsData<T> for &D {
    fn as_data(&self) -> Data<'_> {
        D::as_data(self)
    }
}

#[diagnostic::do_not_recommend]
impl<T, D: AsDataMut<T> + ?Sized> AsDataMut<T> for &mut D {
    fn as_data_mut(&mut self) -> Data<'_> {
        D::as_data_mut(self)
    }
}

fn to_read<T: Pod>(memory: &impl AsView<T>) -> Argument<'_> {
    Argument::view(memory.as_view())
}

fn to_write<T: Pod>(memory: &mut impl AsViewMut<T>) -> Argument<'_> {
    Argument::view_mut(memory.as_view_mut())
}
