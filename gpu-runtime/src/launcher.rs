//! The first argument of every launch, which runs the work or records it.

use std::sync::Arc;

use bytemuck::Pod;

use crate::argument::Argument;
use crate::function::Function;
use crate::graph::PinKind;
use crate::kernel::{Kernel, NoGrid};
use crate::memory::Region;
use crate::operation::Operation;
use crate::view::{AsView, AsViewMut, View, ViewMut};
use crate::{Buffer, Device, Error, GraphBuilder, Result, Shape, Stream};

/// Runs work, as `&Device` and `&Stream` do, or records it, as `&GraphBuilder` does.
///
/// A function that takes `impl Launcher`, gets its temporary memory from [`scratch`](Self::scratch) and reads nothing
/// back is both a call and a graph node.
#[diagnostic::on_unimplemented(
    message = "`{Self}` can't launch a kernel",
    label = "expected `&Device`, `&Stream` or `&GraphBuilder`",
    note = "a kernel's first argument says where it runs: `kernel(&device, ..)`"
)]
pub trait Launcher: Copy {
    /// Where the work goes.
    #[doc(hidden)]
    fn target(&self) -> Target<'_>;

    /// A launcher that launches kernels in `shape`, whatever their work loops ask for.
    fn with_shape(self, shape: Shape) -> Shaped<Self> {
        Shaped { launcher: self, shape }
    }

    /// The [option](crate::Options) of that type, of the graph node that is being recorded. A plain call has none.
    fn option<T: Clone + 'static>(self) -> Option<T> {
        if let Sink::Record(builder) = self.target().sink { builder.current_option() } else { None }
    }

    /// What the device that gets the work can do.
    fn capabilities(self) -> crate::Capabilities {
        crate::Capabilities::of(self.target().sink.stream().context())
    }

    /// Temporary memory, whose contents start unspecified.
    fn scratch<T: Pod>(self, len: usize) -> Result<Buffer<T>> {
        match self.target().sink {
            Sink::Run(stream) => stream.unspecified(len),
            Sink::Record(builder) => builder.declare(PinKind::Uninitialized, "scratch", len),
        }
    }

    /// Lends `work` memory that is zero, for tickets and arrival counts. What it launches must leave that zero again.
    ///
    /// That spares a launch that zeroes it. After an error or a failed kernel the memory is replaced, and the simulator
    /// checks the promise.
    fn with_counters<T: Pod>(self, len: usize, work: impl FnOnce(ViewMut<'_, T>) -> Result<()>) -> Result<()> {
        match self.target().sink {
            Sink::Run(stream) => stream.counters().lend(stream, len, work),
            Sink::Record(builder) => work(builder.counters(len)?.as_view_mut()),
        }
    }

    /// Makes the contents of `memory` unspecified, at no cost. Before a kernel that writes all of it, where the compiler
    /// can't prove that, this spares a graph from zeroing it first.
    fn discard<T: Pod>(self, mut memory: impl AsViewMut<T>) -> Result<()> {
        match self.target().sink {
            Sink::Run(_) => Ok(()),
            Sink::Record(builder) => builder.record_discard(memory.as_view_mut().0.region),
        }
    }

    /// Queues setting every element of `destination` to `value`.
    fn fill<T: Pod>(self, mut destination: impl AsViewMut<T>, value: T) -> Result<()> {
        self.target().sink.fill(destination.as_view_mut().0.region, bytemuck::bytes_of(&value))
    }

    /// Queues a copy between two ranges of the same length.
    fn copy<T: Pod>(self, source: impl AsView<T>, mut destination: impl AsViewMut<T>) -> Result<()> {
        let (source, destination) = (source.as_view(), destination.as_view_mut());
        Error::unless_equal_lengths(source.len(), destination.len())?;
        self.target().sink.copy(source.region, destination.0.region)
    }
}

/// A launcher with a shape set by hand, from [`Launcher::with_shape`].
#[derive(Clone, Copy, Debug)]
pub struct Shaped<L> {
    launcher: L,
    shape: Shape,
}

/// A launcher with its type erased.
#[derive(Clone, Copy)]
pub struct Target<'a> {
    pub(crate) sink: Sink<'a>,
    pub(crate) shape: Option<Shape>,
}

#[derive(Clone, Copy)]
pub(crate) enum Sink<'a> {
    Run(&'a Stream),
    Record(&'a GraphBuilder),
}

/// Launches `kernel` on the `blocks` that its work loops want, unless `target` has a shape.
///
/// # Safety
/// `arguments` must match the kernel's parameters, and its code must stay inside them and write only the mutable ones.
pub unsafe fn launch(
    target: Target<'_>,
    kernel: &'static Kernel,
    blocks: Result<u64, NoGrid>,
    arguments: &[Argument<'_>],
) -> Result<()> {
    match target.sink {
        Sink::Run(stream) => target.launch(stream.context().function(kernel)?, blocks, arguments),
        Sink::Record(builder) => builder.record_kernel(kernel, target.shape, blocks, arguments),
    }
}

impl Target<'_> {
    pub(crate) fn launch(
        self,
        function: Arc<Function>,
        blocks: Result<u64, NoGrid>,
        arguments: &[Argument<'_>],
    ) -> Result<()> {
        match function.rules.geometry(self.shape, blocks, function.capacity) {
            Ok(Some(geometry)) => self.sink.submit(Operation::Launch(function, geometry), arguments),
            Ok(None) => Ok(()),
            Err(reason) => Err(Error::bad_launch(&function.name, reason)),
        }
    }
}

impl<'a> Sink<'a> {
    pub fn stream(self) -> &'a Stream {
        match self {
            Self::Run(stream) => stream,
            Self::Record(builder) => builder.stream(),
        }
    }

    /// Drivers fill with 1, 2 or 4 bytes. Any other `element` is written once, and then doubled by copies.
    pub fn fill(self, region: Region<'_>, element: &[u8]) -> Result<()> {
        if region.bytes == 0 {
            return Ok(());
        }
        let fits = |width: usize| [region.offset, element.len()].iter().all(|size| size.is_multiple_of(width));
        let width = [4, 2].into_iter().find(|&width| fits(width)).unwrap_or(1);
        let part = |offset, bytes| Region { offset: region.offset + offset, bytes, ..region };
        if element.chunks(width).all(|word| word == &element[..width]) {
            return self.fill_words(region, &element[..width]);
        }
        for (index, word) in element.chunks(width).enumerate() {
            self.fill_words(part(index * width, width), word)?;
        }
        let mut filled = element.len();
        while filled < region.bytes {
            let bytes = filled.min(region.bytes - filled);
            self.copy(part(0, bytes), part(filled, bytes))?;
            filled += bytes;
        }
        Ok(())
    }

    fn fill_words(self, region: Region<'_>, word: &[u8]) -> Result<()> {
        if let Self::Record(builder) = self {
            // A word may be wider than its element's alignment, and `run` may be given a view at any multiple of that.
            builder.require_alignment(region, word.len());
        }
        let pattern = word.iter().rev().fold(0, |pattern, &byte| pattern << 8 | u32::from(byte));
        let destination = Argument::view_mut(ViewMut(View::<u8>::new(region, region.bytes / word.len())));
        self.submit(Operation::Fill { pattern, width: word.len() }, &[destination])
    }

    pub fn copy(self, source: Region<'_>, destination: Region<'_>) -> Result<()> {
        Error::unless_equal_lengths(source.bytes, destination.bytes)?;
        if source.bytes == 0 {
            return Ok(());
        }
        let bytes = |region| View::<u8>::new(region, source.bytes);
        self.submit(Operation::Copy, &[Argument::view(bytes(source)), Argument::view_mut(ViewMut(bytes(destination)))])
    }

    fn submit(self, operation: Operation, arguments: &[Argument<'_>]) -> Result<()> {
        match self {
            Self::Run(stream) => stream.submit(&operation, arguments),
            Self::Record(builder) => builder.record(operation, arguments),
        }
    }
}

impl Launcher for &Stream {
    fn target(&self) -> Target<'_> {
        Target { sink: Sink::Run(self), shape: None }
    }
}

impl Launcher for &Device {
    fn target(&self) -> Target<'_> {
        Target { sink: Sink::Run(self), shape: None }
    }
}

impl Launcher for &GraphBuilder {
    fn target(&self) -> Target<'_> {
        Target { sink: Sink::Record(self), shape: self.current_option() }
    }
}

impl<L: Launcher> Launcher for Shaped<L> {
    fn target(&self) -> Target<'_> {
        Target { shape: Some(self.shape), ..self.launcher.target() }
    }
}

#[diagnostic::do_not_recommend]
impl<L: Launcher> Launcher for &L {
    fn target(&self) -> Target<'_> {
        L::target(self)
    }
}
