//! Typed graphs, on every device that is present.

mod basics;
mod definition;
mod fusion;
mod host;
mod kernels;
mod loops;
mod planning;
mod random;
mod seeing;
mod templates;
mod worker;

use gpu_runtime::{Device, Graph, Optimize};

/// Every device, under every setting.
fn settings() -> impl Iterator<Item = (Device, Optimize)> {
    Optimize::ALL.into_iter().flat_map(|optimize| gpu_toolkit::devices().into_iter().map(move |gpu| (gpu, optimize)))
}

/// What each launch does: the paths of its nodes, or else its name.
fn launches(graph: &Graph) -> Vec<String> {
    let launches = graph.explain().launches.into_iter();
    launches.map(|launch| if launch.nodes.is_empty() { launch.name } else { launch.nodes.join(" + ") }).collect()
}
