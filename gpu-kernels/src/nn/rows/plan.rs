//! Which kernel takes the rows, and how many threads share one.

use gpu_runtime::prelude::*;
use gpu_runtime::{Capabilities, DeviceKind, Result};

use super::pieces::PIECE;
use super::staged::{MOST_STAGED, STAGED_BYTES};
use super::team::{BLOCK, CLUSTER, HELD, LEAST_SKEWED, PACKET, Rows, WIDE_BLOCK};
use crate::nn::{count_rows, refusal};

/// Positions in a row are counted in 32 bits.
const MOST_COLUMNS: usize = 1 << 31;

/// On an H100, memory delivers this much in about the time that a block lives.
const AHEAD_BYTES: usize = 4 << 20;

/// The threads that fill a multiprocessor.
const RESIDENT_THREADS: usize = 1024;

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
    /// Up to a warp, for short rows that would fill its packets badly.
    Short,
    /// Up to a [`BLOCK`]. It `stretches` if a row is more than it holds.
    InBlock { stretches: bool },
    /// Up to a [`CLUSTER`] of [`WIDE_BLOCK`]s.
    InCluster { stretches: bool },
    /// As many blocks as hold the row, in two launches.
    InPieces,
}

/// Which of the [`Teams`] a caller has kernels for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Choice {
    All,
    AloneOrInBlock,
}

impl Plan {
    /// For the `len` elements of the parameter `x` of `callee`.
    pub fn new<T>(callee: &str, len: usize, columns: usize, device: Capabilities, choice: Choice) -> Result<Self> {
        let count = count_rows(callee, "x", len, columns)?;
        if columns > MOST_COLUMNS {
            return Err(refusal(callee, "x", format!("has rows of more than {MOST_COLUMNS} columns")));
        }
        let (wanted, has_all) = (threads_to_hold(columns), choice == Choice::All);
        let most = if has_all && device.sm >= 90 { WIDE_BLOCK * CLUSTER } else { BLOCK };
        let (stretches, resident) = (wanted > most, device.multiprocessors * RESIDENT_THREADS);
        let is_nearly_full = wanted >= LEAST_SKEWED && 8 * columns >= 7 * wanted * HELD;
        let is_short = columns < HELD || columns <= MOST_STAGED && !columns.is_multiple_of(PACKET) && !is_nearly_full;
        let (teams, team, block, cluster) = if device.kind == DeviceKind::Cpu {
            (Teams::Alone, 1, 1, 1)
        } else if has_all && is_short {
            (Teams::Short, columns.div_ceil(HELD).next_power_of_two(), BLOCK, 1)
        } else if has_all && wanted > 2 * most && count * most < resident {
            (Teams::InPieces, columns.div_ceil(PIECE) * BLOCK, BLOCK, 1)
        } else if wanted.min(most) > BLOCK {
            (Teams::InCluster { stretches }, wanted.min(most), WIDE_BLOCK, CLUSTER)
        } else {
            (Teams::InBlock { stretches }, wanted.min(most), BLOCK, 1)
        };
        let (turns, share) = if teams == Teams::Short {
            // A team takes several rows in turn, if there are enough.
            let turns = (STAGED_BYTES / size_of::<T>() * team / columns.max(1)).min(count * team / resident).max(1);
            (turns, turns * block / team * columns)
        } else {
            (1, (block * columns).div_ceil(team).min(block * (HELD + PACKET)))
        };
        let ahead = (device.multiprocessors * share).max(AHEAD_BYTES / size_of::<T>());
        let shape = Shape::grid((count * team).div_ceil(turns * block).next_multiple_of(cluster));
        Ok(Self { teams, rows: [columns as u32, team.ilog2(), share as u32, ahead as u32], shape })
    }
}

/// A power of two.
fn threads_to_hold(columns: usize) -> usize {
    // A skewed row keeps the ends apart from its packets, of which it so has one less.
    let skewed = (columns / PACKET).saturating_sub(1).div_ceil(HELD / PACKET).next_power_of_two();
    if skewed >= LEAST_SKEWED && !columns.is_multiple_of(PACKET) {
        return skewed;
    }
    // Two neighbours fill a sector of memory, so even a short row gets both.
    columns.div_ceil(HELD).max(columns.div_ceil(PACKET).min(2)).next_power_of_two()
}
