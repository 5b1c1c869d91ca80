//! Points in a stream's work, to wait for, to await and to time.

use std::fmt;
use std::future::{Future, IntoFuture};
use std::pin::Pin;
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, Waker};
use std::time::{Duration, Instant};

use crate::context::lock;
use crate::stream::Queue;
use crate::{Error, Result, Stream, cuda};

/// The end of the work that a stream had been given when [`Stream::record`] was called.
///
/// `event.await` is [`wait`](Self::wait) without blocking, on any executor.
#[derive(Clone)]
pub struct Event {
    stream: Stream,
    point: Point,
}

#[derive(Clone)]
enum Point {
    Cuda(Arc<cuda::Event>, cuda::Mark),
    /// Work on the host is over by the time that it is recorded.
    Reached(Instant),
}

/// The future of an [`Event`].
#[derive(Debug)]
#[must_use = "a future does nothing until it is awaited"]
pub struct EventFuture {
    event: Event,
    /// Shared with the thread that sleeps until the event, once there is one.
    waker: Option<Arc<Mutex<Waker>>>,
}

impl Stream {
    /// Marks the end of the work that has been queued so far.
    pub fn record(&self) -> Result<Event> {
        let point = match self.queue() {
            Queue::Cuda(queue) => queue.record().map(|(event, mark)| Point::Cuda(Arc::new(event), mark))?,
            Queue::Immediate(_) => Point::Reached(Instant::now()),
        };
        Ok(Event { stream: self.clone(), point })
    }

    /// Holds this stream's later work back until `event`. The host waits only if the event is another device's.
    pub fn wait_for(&self, event: &Event) -> Result<()> {
        self.note_source(&event.stream.as_writer());
        match (self.queue(), &event.point) {
            (Queue::Cuda(queue), Point::Cuda(recorded, mark)) if self.context().kind == event.stream.context().kind => {
                queue.wait_for(recorded, *mark)
            }
            _ => event.synchronize(),
        }
    }
}

impl Event {
    /// Waits for the work before the event, and reports on it as [`Stream::wait`] does.
    pub fn wait(&self) -> Result<()> {
        self.synchronize()?;
        self.stream.report_so_far()
    }

    /// Whether the work before the event is over.
    pub fn is_done(&self) -> Result<bool> {
        match &self.point {
            Point::Cuda(event, _) => event.is_done(),
            Point::Reached(_) => Ok(true),
        }
    }

    /// Waits for both events, and gives the device's time from `earlier` to this one, or zero if it came later.
    pub fn elapsed_since(&self, earlier: &Event) -> Result<Duration> {
        earlier.synchronize()?;
        self.synchronize()?;
        let is_same_device = self.stream.context().kind == earlier.stream.context().kind;
        match (&earlier.point, &self.point) {
            (Point::Cuda(start, _), Point::Cuda(end, _)) if is_same_device => end.elapsed_since(start),
            (Point::Reached(start), Point::Reached(end)) => Ok(end.duration_since(*start)),
            _ => Err(Error::bad_argument("elapsed_since", "earlier", "is on another device")),
        }
    }

    pub(crate) fn synchronize(&self) -> Result<()> {
        match &self.point {
            Point::Cuda(event, mark) => event.synchronize_at(*mark),
            Point::Reached(_) => Ok(()),
        }
    }
}

impl IntoFuture for Event {
    type Output = Result<()>;
    type IntoFuture = EventFuture;

    fn into_future(self) -> EventFuture {
        EventFuture { event: self, waker: None }
    }
}

impl Future for EventFuture {
    type Output = Result<()>;

    // A driver callback would save the thread, but wakers run any code, and callbacks must not call the driver.
    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Result<()>> {
        if let Some(waker) = &self.waker {
            lock(waker).clone_from(context.waker());
        }
        if self.event.is_done()? {
            return Poll::Ready(self.event.wait());
        }
        if self.waker.is_none() {
            let (event, waker) = (self.event.clone(), Arc::new(Mutex::new(context.waker().clone())));
            self.waker = Some(waker.clone());
            std::thread::spawn(move || {
                // The next poll meets the same error.
                _ = event.synchronize();
                let waker = lock(&waker).clone();
                waker.wake();
            });
        }
        Poll::Pending
    }
}

impl fmt::Debug for Event {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Event on {}", self.stream.context().kind)
    }
}
