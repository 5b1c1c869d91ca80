//! The names in spans.

use std::io::{Read, pipe};
use std::sync::Arc;

use gpu_runtime::Result;
use gpu_runtime::prelude::*;
use gpu_toolkit::devices;
use tracing::subscriber::NoSubscriber;
use tracing::{Dispatch, Level};
use tracing_subscriber::fmt::format::FmtSpan;

#[kernel]
fn halve(x: &[f32], out: &mut [f32]) {
    for i in grid(out.len()) {
        out[i] = x[i] / 2.0;
    }
}

graph! {
    Quarter(x: [f32; n]) -> (out: [f32; n]) {
        x |> first: halve |> second: halve -> out;
    }
}

/// A line for each span that `work` opens, after those that it is in.
fn spans_of(work: impl FnOnce() -> Result<()>) -> Result<String> {
    let ((mut reader, writer), mut text) = (pipe().unwrap(), String::new());
    let format = tracing_subscriber::fmt().with_max_level(Level::DEBUG).with_span_events(FmtSpan::NEW);
    tracing::subscriber::with_default(format.with_writer(Arc::new(writer)).finish(), work)?;
    reader.read_to_string(&mut text).unwrap();
    Ok(text)
}

#[test]
fn spans_name_kernels_graphs_and_nodes() -> Result<()> {
    // While there is only one subscriber, another test's thread can turn a span off for all.
    let _second = Dispatch::new(NoSubscriber::new());
    for gpu in devices() {
        let (x, mut out) = (gpu.zeros(4)?, gpu.zeros(4)?);
        let call = spans_of(|| halve(&gpu, &x, &mut out))?;
        assert!(call.contains(" load{kernel=halve}") && call.contains(" launch{kernel=halve}"), "{call}");
        let mut graph = Quarter::build(&gpu, 4)?;
        let run = spans_of(|| graph.run(&x, &mut out))?;
        assert!(run.contains(" graph{name=Quarter}:nodes{paths=first") && run.contains("second}"), "{run}");
    }
    Ok(())
}
