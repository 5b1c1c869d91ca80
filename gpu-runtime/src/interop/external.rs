//! Calls into other libraries, at once or as graph nodes.
//!
//! A graph makes the call again in each run. Capturing it would break where the library allocates, as cuBLAS may, or
//! waits for an event, as cudarc does, and each change of an argument would need a new capture.

use std::fmt::Debug;
use std::sync::Mutex;

use super::lend::{LentForm, Supply, Values};
use crate::context::lock;
use crate::graph::HostArguments;
use crate::graph::host::catching_panics;
use crate::launcher::Sink;
use crate::{Argument, Error, Launcher, Result, Stream, trace};

type Function = dyn FnMut(&mut Supply<'_>) -> Result<(), String> + Send;

pub(crate) struct External {
    pub name: String,
    /// Never contended: it only lets a graph be `Sync` though its closures are not.
    function: Mutex<Box<Function>>,
}

/// Runs or records `function`, which queues another library's work on the launcher's stream.
///
/// It gets `arguments` as [`Stream::lend`] gives them, and its error or panic is [`Error::ExternalFailed`]. A graph
/// calls it in each run, in the order of its nodes and without waiting for the device.
pub fn external<A: HostArguments<Form: LentForm>, T, E: Debug>(
    launcher: impl Launcher,
    name: &str,
    mut arguments: A,
    mut function: impl for<'a> FnMut(<A::Form as LentForm>::Lent<'a>) -> Result<T, E> + Send + 'static,
) -> Result<()> {
    let function =
        move |supply: &mut Supply<'_>| function(A::Form::take(supply)).map(drop).map_err(|error| format!("{error:?}"));
    let external = External { name: name.into(), function: Mutex::new(Box::new(function)) };
    let arguments = arguments.as_arguments();
    match launcher.target().sink {
        Sink::Run(stream) => external.call(stream, &|index| arguments.get(index).map(|it: &Argument<'_>| it.value)),
        Sink::Record(builder) => builder.record_external(external, &arguments),
    }
}

impl External {
    pub fn call<'a>(&self, stream: &'a Stream, values: Values<'a>) -> Result<()> {
        let _span = trace::launch(&self.name);
        let outcome = stream.lend_values(&self.name, values, |supply| catching_panics(|| lock(&self.function)(supply)));
        outcome?.map_err(|message| Error::ExternalFailed { name: self.name.clone(), message })
    }
}
