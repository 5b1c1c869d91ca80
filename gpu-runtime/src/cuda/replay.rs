//! Ordinary launches as graphs of one node, which the driver takes in half the time, even with new arguments.

use std::sync::Mutex;

use super::{Draft, Executable, Queue};
use crate::Result;
use crate::context::lock;
use crate::operation::Operation;
use crate::shape::Geometry;

/// One function's graphs, by lane.
#[derive(Default)]
pub(super) struct Replays(Mutex<Vec<Option<Replay>>>);

struct Replay {
    graph: Executable,
    geometry: Geometry,
    parameters: Vec<u8>,
}

impl Replays {
    /// Queues `launch`, whose geometry is `geometry`. The first call on a lane builds the graph.
    pub fn launch(&self, queue: &Queue, launch: &Operation, geometry: Geometry, parameters: &[u8]) -> Result<()> {
        let mut replays = lock(&self.0);
        if replays.len() <= queue.lane {
            replays.resize_with(queue.lane + 1, || None);
        }
        let replay = match &mut replays[queue.lane] {
            Some(replay) => replay,
            none => {
                let mut draft = Draft::new(queue)?;
                draft.add(launch, parameters, std::iter::empty(), false)?;
                let graph = draft.instantiate()?;
                none.insert(Replay { graph, geometry, parameters: parameters.to_vec() })
            }
        };
        if replay.geometry != geometry || replay.parameters != parameters {
            replay.graph.update(0, launch, parameters)?;
            replay.geometry = geometry;
            parameters.clone_into(&mut replay.parameters);
        }
        replay.graph.launch(queue.stream)
    }
}
