//! A queue of work on a device.

use std::fmt;
use std::sync::{Arc, Weak};

use bytemuck::Pod;

use crate::argument::{Argument, PIN_WITHOUT_VALUE, Value};
use crate::context::{Context, lock};
use crate::counters::Counters;
use crate::launcher::Sink;
use crate::memory::{self, Access, Allocation, Place, Region, Storage};
use crate::operation::{Operation, Parameters};
use crate::provenance::{Sources, Span, Standing};
use crate::report::Report;
use crate::view::{AsView, AsViewMut};
use crate::{Buffer, DeviceKind, Error, Result, cuda, immediate, trace};

/// Work that runs in the order in which it was queued. Clones are the same stream, and any thread can use it.
///
/// Streams run beside each other, except that work which uses a buffer waits for earlier work on other streams that
/// conflicts with it. A kernel's failure is reported by the next wait on its stream.
#[derive(Clone)]
pub struct Stream(Arc<Shared>);

struct Shared {
    context: &'static Context,
    queue: Queue,
    standing: Arc<Standing>,
    sources: Sources,
    counters: Counters,
}

/// Reaches a stream without keeping it.
#[derive(Clone)]
pub(crate) struct WeakStream(Weak<Shared>);

pub(crate) enum Queue {
    Cuda(cuda::Queue),
    Immediate(immediate::Queue),
}

/// The stream that last wrote an allocation, and how many waits it had seen by then.
pub(crate) struct Writer {
    pub stream: Stream,
    waits: u64,
}

impl Stream {
    /// A new buffer that holds a copy of `values`.
    pub fn upload<T: Pod>(&self, values: &[T]) -> Result<Buffer<T>> {
        let mut buffer = self.unspecified(values.len())?;
        self.upload_into(values, &mut buffer)?;
        Ok(buffer)
    }

    /// A new buffer of `len` zeros.
    pub fn zeros<T: Pod>(&self, len: usize) -> Result<Buffer<T>> {
        let buffer = self.unspecified(len)?;
        if self.context().kind != DeviceKind::Cpu {
            Sink::Run(self).fill(buffer.as_view().region, &[0])?;
        }
        Ok(buffer)
    }

    /// Queues a copy of `source` into a range of the same length. `source` is free to change when this returns.
    pub fn upload_into<T: Pod>(&self, source: &[T], mut destination: impl AsViewMut<T>) -> Result<()> {
        let destination = destination.as_view_mut();
        Error::unless_equal_lengths(source.len(), destination.len())?;
        self.write(bytemuck::cast_slice(source), destination.0.region)
    }

    /// Copies `source` into a slice of the same length, and [waits](Self::wait).
    pub fn download_into<T: Pod>(&self, source: impl AsView<T>, destination: &mut [T]) -> Result<()> {
        let source = source.as_view();
        Error::unless_equal_lengths(source.len(), destination.len())?;
        self.read(source.region, bytemuck::cast_slice_mut(destination))?;
        self.wait()
    }

    /// Waits for all queued work, writes what kernels printed to standard output, and returns the first failure.
    pub fn wait(&self) -> Result<()> {
        printing(|printed| self.wait_capturing(printed))
    }

    /// As [`wait`](Self::wait), but appends what kernels printed to `printed`.
    pub fn wait_capturing(&self, printed: &mut String) -> Result<()> {
        self.queue().finish()?;
        let outcome = self.take_report(printed);
        self.0.standing.note_wait();
        self.0.sources.clear();
        outcome
    }

    /// Reports as `wait` does, on the work that is over.
    pub(crate) fn report_so_far(&self) -> Result<()> {
        printing(|printed| self.take_report(printed))
    }

    fn take_report(&self, printed: &mut String) -> Result<()> {
        let report = self.queue().take_report(self.context())?;
        printed.push_str(&report.printed);
        if report.failure.is_some() {
            self.0.counters.note_failure();
        }
        self.0.sources.failure().or(report.failure).map_or(Ok(()), Err)
    }

    pub(crate) fn new(context: &'static Context) -> Result<Self> {
        match &context.gpu {
            Some(gpu) => Ok(Self::with_queue(context, Queue::Cuda(cuda::Queue::new(gpu)?))),
            None => Ok(Self::immediate(context)),
        }
    }

    pub(crate) fn immediate(context: &'static Context) -> Self {
        Self::with_queue(context, Queue::Immediate(immediate::Queue::default()))
    }

    pub(crate) fn with_queue(context: &'static Context, queue: Queue) -> Self {
        let (standing, sources, counters) = Default::default();
        Self(Arc::new(Shared { context, queue, standing, sources, counters }))
    }

    pub(crate) fn context(&self) -> &'static Context {
        self.0.context
    }

    pub(crate) fn queue(&self) -> &Queue {
        &self.0.queue
    }

    pub(crate) fn counters(&self) -> &Counters {
        &self.0.counters
    }

    pub(crate) fn as_writer(&self) -> Writer {
        Writer { stream: self.clone(), waits: self.0.standing.waits() }
    }

    pub(crate) fn unspecified<T: Pod>(&self, len: usize) -> Result<Buffer<T>> {
        Ok(Buffer::new(Place::Allocated(self.allocate(memory::bytes_of::<T>(len)?)?), len))
    }

    pub(crate) fn allocate(&self, bytes: usize) -> Result<Arc<Allocation>> {
        let storage = match self.queue() {
            Queue::Cuda(queue) => Storage::Cuda(queue.allocate(bytes)?),
            // `zeros` counts on the CPU's zeros. The simulator's garbage shows up code that should not.
            Queue::Immediate(_) => {
                let byte = if self.context().kind == DeviceKind::Cpu { 0 } else { 0xcd };
                Storage::Host(immediate::Memory::filled(bytes, byte)?)
            }
        };
        Ok(Allocation::new(self, storage))
    }

    pub(crate) fn submit(&self, operation: &Operation, arguments: &[Argument<'_>]) -> Result<()> {
        let _span = trace::launch(operation.names().0);
        let mut parameters = Parameters::new();
        operation.pack(arguments, &mut parameters, |index, _| match arguments[index].value {
            Value::Slice { region, writes, .. } => Ok(region.access(self.context(), writes)?.address),
            Value::Scalar { .. } => Ok(0),
            Value::ScalarPin { .. } => Err(PIN_WITHOUT_VALUE.into()),
        })?;
        let accesses = self.accesses(arguments);
        accesses.clone().for_each(|access| self.track(access));
        match self.queue() {
            Queue::Cuda(queue) => queue.submit(operation, parameters.as_mut_bytes(), accesses),
            Queue::Immediate(queue) => queue.run(self.context(), operation, parameters.as_mut_bytes(), accesses),
        }
    }

    /// The memory that `arguments` use, once they have been checked.
    pub(crate) fn accesses<'a>(&self, arguments: &[Argument<'a>]) -> impl Iterator<Item = Access<'a>> + Clone {
        arguments.iter().filter_map(|argument| match argument.value {
            Value::Slice { region, writes, .. } => region.access(self.context(), writes).ok(),
            _ => None,
        })
    }

    /// Checks and tracks a transfer's use of `region`.
    pub(crate) fn transfer_access<'a>(&self, region: Region<'a>, writes: bool) -> Result<Access<'a>> {
        let (callee, parameter) = if writes { ("upload", "destination") } else { ("download", "source") };
        let access = region.access(self.context(), writes);
        let access = access.map_err(|reason| Error::bad_argument(callee, parameter, reason))?;
        self.track(access);
        Ok(access)
    }

    /// Notes where the data comes from and who changes it, so that no result of a failed kernel is read as good.
    pub(crate) fn track(&self, access: Access<'_>) {
        let mut writer = lock(&access.allocation.writer);
        self.note_source(&writer);
        if access.writes {
            *writer = self.as_writer();
        }
    }

    pub(crate) fn note_source(&self, writer: &Writer) {
        let source = &writer.stream.0;
        if !Arc::ptr_eq(source, &self.0) && source.standing.waits() == writer.waits {
            let span = Span::new(WeakStream(Arc::downgrade(source)), source.standing.clone(), writer.waits);
            self.0.sources.add(&self.0.standing, span, &source.sources);
        }
    }

    /// The failure that the next wait will report, if its own work has met one by now.
    pub(crate) fn failure_so_far(&self) -> Option<Error> {
        match self.queue() {
            Queue::Cuda(queue) => crate::report::failure(self.context(), queue.failure_word(), None),
            Queue::Immediate(queue) => queue.failure(),
        }
    }

    pub(crate) fn write(&self, source: &[u8], destination: Region<'_>) -> Result<()> {
        let access = self.transfer_access(destination, true)?;
        match self.queue() {
            Queue::Cuda(queue) => queue.upload(source, access)?,
            Queue::Immediate(_) => {
                // SAFETY: the caller has borrowed the region, which is as long as `source`, exclusively.
                immediate::copy(source, unsafe { immediate::bytes_mut(access.address, access.bytes) })
            }
        }
        Ok(())
    }

    pub(crate) fn read(&self, source: Region<'_>, destination: &mut [u8]) -> Result<()> {
        let access = self.transfer_access(source, false)?;
        match self.queue() {
            Queue::Cuda(queue) => queue.download(access, destination)?,
            Queue::Immediate(_) => {
                // SAFETY: the caller has borrowed the region, and host work is over when its launch returns.
                immediate::copy(unsafe { immediate::bytes(access.address, access.bytes) }, destination)
            }
        }
        Ok(())
    }
}

/// Writes what `report` collects to standard output.
fn printing(report: impl FnOnce(&mut String) -> Result<()>) -> Result<()> {
    let mut printed = String::new();
    let outcome = report(&mut printed);
    if !printed.is_empty() {
        print!("{printed}");
    }
    outcome
}

impl WeakStream {
    pub fn upgrade(&self) -> Option<Stream> {
        self.0.upgrade().map(Stream)
    }
}

impl Queue {
    pub fn finish(&self) -> Result<()> {
        match self {
            Self::Cuda(queue) => queue.finish(),
            Self::Immediate(_) => Ok(()),
        }
    }

    fn take_report(&self, context: &Context) -> Result<Report> {
        match self {
            Self::Cuda(queue) => queue.take_report(context),
            Self::Immediate(queue) => Ok(queue.take_report()),
        }
    }
}

impl Drop for Shared {
    /// Nobody may be left to return a failure to, and it must not pass unseen.
    fn drop(&mut self) {
        use std::io::Write;
        let report = self.queue.finish().and_then(|()| self.queue.take_report(self.context)).unwrap_or_default();
        self.standing.note_drop(report.failure.clone());
        _ = std::io::stdout().write_all(report.printed.as_bytes());
        if let Some(failure) = report.failure {
            _ = writeln!(std::io::stderr(), "a stream was dropped before this was reported: {failure}");
        }
    }
}

impl fmt::Debug for Stream {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Stream on {}", self.context().kind)
    }
}
