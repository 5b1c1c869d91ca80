//! Which kernel takes the rows, and how many threads share one.

use gpu_runtime::prelude::*;
use gpu_runtime::{Capabilities, DeviceKind, Result};

use super::team::{BLOCK, CLUSTER, HELD, LEAST_SKEWED, PACKET, Rows, WIDE_BLOCK};
use crate::nn::{count_rows, refusal};

/// Positions in a row are counted in 32 bits.
const MOST_COLUMNS: usize = 1 << 31;

/// On an H100, memory delivers this much in about the time that a block lives.
const AHEAD_BYTES: usize = 4 << 20;

/// How a launch deals out rows.
pub(super) struct Plan {
    pub teams: Teams,
    pub rows: Rows,
    pub shape: Shape,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Teams {
    /// Blocks of one thread, for the CPU, where threads that wait for each other are costly.
    Alone,
    /// A few lanes, for short rows that are not whole packets.
    Short,
    /// Up to a [`BLOCK`]. It `stretches` if a row is more than it holds.
    InBlock { stretches: bool },
    /// Up to a [`CLUSTER`] of [`WIDE_BLOCK`]s.
    InCluster { stretches: bool },
}

impl Plan {
    /// For the `len` elements of the parameter `x` of `callee`.
    pub fn new<T>(callee: &str, len: usize, columns: usize, device: Capabilities, has_clusters: bool) -> Result<Self> {
        let count = count_rows(callee, "x", len, columns)?;
        if columns > MOST_COLUMNS {
            return Err(refusal(callee, "x", format!("has rows of more than {MOST_COLUMNS} columns")));
        }
        // Two neighbours fill a sector of memory, so even a short row gets both.
        let wanted = columns.div_ceil(HELD).max(columns.div_ceil(PACKET).min(2)).next_power_of_two();
        let (teams, team, block, cluster) = if device.kind == DeviceKind::Cpu {
            (Teams::Alone, 1, 1, 1)
        } else if wanted < LEAST_SKEWED && !columns.is_multiple_of(PACKET) {
            (Teams::Short, columns.div_ceil(HELD).next_power_of_two(), BLOCK, 1)
        } else if wanted > BLOCK && has_clusters && device.sm >= 90 {
            let most = WIDE_BLOCK * CLUSTER;
            (Teams::InCluster { stretches: wanted > most }, wanted.min(most), WIDE_BLOCK, CLUSTER)
        } else {
            (Teams::InBlock { stretches: wanted > BLOCK }, wanted.min(BLOCK), BLOCK, 1)
        };
        let share = (block * columns).div_ceil(team).min(block * HELD);
        let ahead = (device.multiprocessors * share).max(AHEAD_BYTES / size_of::<T>());
        let shape = Shape::grid((count * team).div_ceil(block).next_multiple_of(cluster));
        Ok(Self { teams, rows: [columns as u32, team.ilog2(), share as u32, ahead as u32], shape })
    }
}
