//! Recording a graph.

use std::cell::RefCell;
use std::fmt;
use std::marker::PhantomData;
use std::sync::atomic::{AtomicU64, Ordering};

use bytemuck::{NoUninit, Pod};

use super::Graph;
use super::node::Node;
use super::pin::{Pin, Role, Use};
use crate::argument::{Argument, ElementType, Scalar, Value, sealed};
use crate::kernel::NoGrid;
use crate::launcher::Sink;
use crate::memory::{self, PinId, Place, Region};
use crate::operation::{Operation, Parameters};
use crate::{Buffer, Result, Stream, View};

/// A [`Launcher`](crate::Launcher) that records work instead of running it.
///
/// Its pins stand for the data. The graph's result is that of making the same calls in the same order, though nodes
/// that share no pin may run side by side.
///
/// ```
/// # use gpu_runtime::{Argument, prelude::*};
/// # let gpu = Device::best()?;
/// let builder = GraphBuilder::new(&gpu, "pad");
/// let x = builder.input::<u8>("x", 2)?;
/// let mut padded = builder.output::<u8>("padded", 4)?;
/// builder.copy(x, padded.slice_mut(1..3))?;
/// let mut graph = builder.build();
///
/// let (x, mut padded) = (gpu.upload(&[7u8, 8])?, gpu.upload(&[1u8; 4])?);
/// graph.run(&[Argument::view(x.as_view()), Argument::view_mut(padded.as_view_mut())])?;
/// assert_eq!(padded.to_vec()?, [0, 7, 8, 0]);
/// # Ok::<(), gpu_runtime::Error>(())
/// ```
pub struct GraphBuilder {
    id: u64,
    name: String,
    stream: Stream,
    recording: RefCell<Recording>,
}

/// A scalar that a graph is given each time it runs. It can't size a launch.
#[derive(Debug)]
pub struct ScalarPin<T> {
    pin: PinId,
    value: PhantomData<T>,
}

#[derive(Default)]
struct Recording {
    pins: Vec<Pin>,
    histories: Vec<History>,
    nodes: Vec<Node>,
    /// Cooperative launches share their stream's barrier, so they run one after another.
    last_cooperative: Option<usize>,
}

/// What the recorded nodes have done to a pin.
#[derive(Default)]
struct History {
    /// Whether it has yet to be zeroed or overwritten.
    needs_zeros: bool,
    writer: Option<usize>,
    readers: Vec<usize>,
}

/// One argument's use of a pin.
struct Touch {
    pin: usize,
    parameter_offset: usize,
    pin_offset: usize,
    writes: bool,
    overwrites: bool,
}

impl GraphBuilder {
    /// Starts a graph that will run on `stream`, or on a device's own. Errors call it by `name`.
    pub fn new(stream: &Stream, name: &str) -> Self {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        let id = NEXT_ID.fetch_add(1, Ordering::Relaxed);
        Self { id, name: name.into(), stream: stream.clone(), recording: RefCell::default() }
    }

    /// Declares an argument of `run` that is only read.
    pub fn input<T: Pod>(&self, name: &str, len: usize) -> Result<View<'static, T>> {
        let bytes = memory::bytes_of::<T>(len)?;
        let pin = self.add_pin::<T>(name, len, Role::Input, false);
        Ok(View::new(Region { place: Place::Pin(pin), offset: 0, bytes }, len))
    }

    /// Declares an argument of `run` that is written. Each run starts it at zero.
    pub fn output<T: Pod>(&self, name: &str, len: usize) -> Result<Buffer<T>> {
        self.add_buffer(name, len, true, |_| Ok(Role::Writable))
    }

    /// Declares an argument of `run` that is read and changed.
    pub fn in_place<T: Pod>(&self, name: &str, len: usize) -> Result<Buffer<T>> {
        self.add_buffer(name, len, false, |_| Ok(Role::Writable))
    }

    /// Declares memory that the graph owns. Each run starts it at zero.
    pub fn intermediate<T: Pod>(&self, name: &str, len: usize) -> Result<Buffer<T>> {
        self.add_buffer(name, len, true, |bytes| self.stream.allocate(bytes).map(Role::Owned))
    }

    /// Declares a scalar argument of `run`.
    pub fn scalar<T: NoUninit>(&self, name: &str) -> ScalarPin<T> {
        ScalarPin { pin: self.add_pin::<T>(name, 1, Role::Scalar, false), value: PhantomData }
    }

    /// Ends the recording.
    pub fn build(self) -> Graph {
        let untouched_outputs: Vec<_> = {
            let Recording { pins, histories, .. } = &*self.recording.borrow();
            (0..pins.len())
                .filter(|&pin| histories[pin].needs_zeros && matches!(pins[pin].role, Role::Writable))
                .collect()
        };
        untouched_outputs.into_iter().for_each(|pin| self.zero_if_needed(pin));

        let Recording { mut pins, mut nodes, .. } = self.recording.into_inner();
        let mut parameters = Vec::new();
        for (index, pin) in pins.iter_mut().enumerate() {
            match pin.own_memory() {
                Some(memory) => pin.bind_address(memory.address, &mut nodes),
                None => parameters.push(index),
            }
        }
        let Self { name, stream, .. } = self;
        let mut graph = Graph { name, stream, pins, parameters, nodes, executable: None, has_one_end: false };
        graph.complete_nodes();
        graph
    }

    pub(crate) fn stream(&self) -> &Stream {
        &self.stream
    }

    pub(crate) fn unspecified<T: Pod>(&self, len: usize) -> Result<Buffer<T>> {
        self.add_buffer("scratch", len, false, |bytes| self.stream.allocate(bytes).map(Role::Owned))
    }

    pub(crate) fn record(&self, operation: Operation, arguments: &[Argument<'_>]) -> Result<()> {
        let (mut parameters, mut touches) = (Parameters::new(), Vec::new());
        operation.pack(arguments, &mut parameters, |index, parameter_offset| {
            let (place, pin_offset, bytes, writes) = match arguments[index].value {
                Value::Slice { region, writes, .. } => (region.place, region.offset, region.bytes, writes),
                Value::ScalarPin { pin, size, .. } => (Place::Pin(pin), 0, size, false),
                Value::Scalar { .. } => return Ok(0),
            };
            let pin = match place {
                Place::Pin(pin) if pin.graph == self.id => pin.index,
                Place::Pin(_) => return Err("is a pin of another graph".into()),
                Place::Allocated(_) => return Err("is a buffer, and a graph works on pins: declare an input".into()),
            };
            let overwrites = operation.overwrites(index) && bytes == self.recording.borrow().pins[pin].bytes;
            touches.push(Touch { pin, parameter_offset, pin_offset, writes, overwrites });
            Ok(0)
        })?;
        touches.iter().filter(|touch| !touch.overwrites).for_each(|touch| self.zero_if_needed(touch.pin));
        self.recording.borrow_mut().add_node(operation, parameters.as_mut_bytes().to_vec(), &touches);
        Ok(())
    }

    fn zero_if_needed(&self, index: usize) {
        let recording = self.recording.borrow();
        let (needs_zeros, bytes) = (recording.histories[index].needs_zeros, recording.pins[index].bytes);
        drop(recording);
        if needs_zeros {
            let region = Region { place: Place::Pin(PinId { graph: self.id, index }), offset: 0, bytes };
            Sink::Record(self).fill(region, &[0]).expect("a graph can fill its own pin");
        }
    }

    fn add_buffer<T: Pod>(
        &self,
        name: &str,
        len: usize,
        needs_zeros: bool,
        role: impl FnOnce(usize) -> Result<Role>,
    ) -> Result<Buffer<T>> {
        let role = role(memory::bytes_of::<T>(len)?)?;
        Ok(Buffer::new(Place::Pin(self.add_pin::<T>(name, len, role, needs_zeros)), len))
    }

    fn add_pin<T: 'static>(&self, name: &str, len: usize, role: Role, needs_zeros: bool) -> PinId {
        let Recording { pins, histories, .. } = &mut *self.recording.borrow_mut();
        let (element, bytes) = (ElementType::of::<T>(), len * size_of::<T>());
        pins.push(Pin { name: name.into(), element, len, bytes, role, uses: Vec::new(), bound: Vec::new() });
        histories.push(History { needs_zeros, ..History::default() });
        PinId { graph: self.id, index: pins.len() - 1 }
    }
}

impl Recording {
    fn add_node(&mut self, operation: Operation, parameters: Vec<u8>, touches: &[Touch]) {
        let node = self.nodes.len();
        let mut dependencies = Vec::new();
        if matches!(&operation, Operation::Launch(function, _) if function.rules.cooperative) {
            dependencies.extend(self.last_cooperative.replace(node));
        }
        for &Touch { pin, parameter_offset, pin_offset, writes, .. } in touches {
            self.pins[pin].uses.push(Use { node, parameter_offset, pin_offset });
            let history = &mut self.histories[pin];
            history.needs_zeros = false;
            dependencies.extend(history.writer);
            if writes {
                dependencies.append(&mut history.readers);
                history.writer = Some(node);
            } else {
                history.readers.push(node);
            }
        }
        dependencies.retain(|&dependency| dependency != node);
        dependencies.sort_unstable();
        dependencies.dedup();
        self.nodes.push(Node { operation, parameters, dependencies, is_changed: true, signals: false });
    }
}

impl fmt::Debug for GraphBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "GraphBuilder `{}`", self.name)
    }
}

impl<T> Clone for ScalarPin<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for ScalarPin<T> {}

impl<T> sealed::Sealed<T> for ScalarPin<T> {}

impl<T: NoUninit> Scalar<T> for ScalarPin<T> {
    fn argument(&self) -> Argument<'_> {
        Argument::new::<T>(Value::ScalarPin { pin: self.pin, size: size_of::<T>(), align: align_of::<T>() })
    }

    fn value(&self, parameter: &'static str) -> Result<T, NoGrid> {
        Err(NoGrid::RunTimeScalar(parameter))
    }
}
