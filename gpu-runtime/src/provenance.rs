//! Which streams' results a stream has used, so that no result of a failed kernel is read as good.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, OnceLock};

use crate::Error;
use crate::context::lock;
use crate::stream::WeakStream;

/// What other streams need to know of a stream, even once it is gone.
#[derive(Default)]
pub(crate) struct Standing {
    waits: AtomicU64,
    /// Set when the stream is dropped, to the failure that no wait reported.
    last_word: OnceLock<Option<Error>>,
}

/// The work of a stream between two of its waits. The second reports on it, and so settles it.
#[derive(Clone)]
pub(crate) struct Span {
    stream: WeakStream,
    standing: Arc<Standing>,
    waits: u64,
}

/// The unsettled work of other streams that a stream's own has built on since its last wait, directly or not.
#[derive(Default)]
pub(crate) struct Sources(Mutex<Vec<Span>>);

impl Standing {
    pub fn waits(&self) -> u64 {
        self.waits.load(Ordering::Relaxed)
    }

    pub fn note_wait(&self) {
        self.waits.fetch_add(1, Ordering::Relaxed);
    }

    pub fn note_drop(&self, unreported: Option<Error>) {
        _ = self.last_word.set(unreported);
    }
}

impl Span {
    pub fn new(stream: WeakStream, standing: Arc<Standing>, waits: u64) -> Self {
        Self { stream, standing, waits }
    }

    fn is_settled(&self) -> bool {
        self.standing.waits() != self.waits || matches!(self.standing.last_word.get(), Some(None))
    }

    fn failure(&self) -> Option<Error> {
        match self.stream.upgrade() {
            _ if self.is_settled() => None,
            Some(stream) => stream.failure_so_far(),
            // Another thread may be in the middle of dropping it.
            None => self.standing.last_word.wait().clone(),
        }
    }
}

impl Sources {
    /// Adds `span`, and the `sources` of its stream. `own` is the standing of the stream that these belong to.
    pub fn add(&self, own: &Arc<Standing>, span: Span, sources: &Self) {
        let inherited = lock(&sources.0).clone();
        let mut known = lock(&self.0);
        known.retain(|span| !span.is_settled());
        for span in inherited.into_iter().chain([span]) {
            let is_its = |standing| Arc::ptr_eq(standing, &span.standing);
            if !(span.is_settled() || is_its(own) || known.iter().any(|known| is_its(&known.standing))) {
                known.push(span);
            }
        }
    }

    pub fn failure(&self) -> Option<Error> {
        let spans = lock(&self.0).clone();
        spans.iter().find_map(Span::failure)
    }

    pub fn clear(&self) {
        lock(&self.0).clear();
    }
}
