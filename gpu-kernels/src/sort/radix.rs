//! Many keys: a radix sort from the least significant digit, which moves each key once a digit.
//!
//! A survey of all digits comes first, and plans on the device which of the launches that follow do anything. A digit
//! that all keys share is skipped. Wide keys are mostly told apart by their top few digits, so they may be sorted by
//! those alone, *roughly*, and then settled among their neighbours. Where that fails, the *exact* passes start afresh.

use gpu_runtime::prelude::*;
use gpu_runtime::{Instance, Result};

use super::Job;
use super::chain::{COUNT_BITS, WINDOW};
use super::pass::{Pass, sweep};
use super::places::RADIX;
use super::plan::{MOST_ROUGH, PLAN_WORDS, settle, survey};
use crate::key::Bits;

/// The keys that a block counts before it is worth adding up another block's counts.
const SURVEYED_BY_BLOCK: usize = 1 << 14;

/// The most keys that a running count can hold.
pub(super) const PORTION: usize = (1 << COUNT_BITS) - 1;

pub(super) fn sort<W: Bits + Pod, const WARPS: usize, const ITEMS: usize, const VALUES: usize, const HAS_ROWS: bool>(
    launcher: impl Launcher,
    Job { keys, values, order, mut sorted, mut moved }: Job<'_, W>,
    cols: usize,
    portion: usize,
) -> Result<()>
where
    survey<W, HAS_ROWS>: Instance,
    settle<W>: Instance,
    sweep<W, WARPS, ITEMS, VALUES, HAS_ROWS>: Instance,
{
    let (rows, digits, tile) = (keys.len() / cols, size_of::<W>(), WARPS * 32 * ITEMS);
    let (tiles, portion) = (cols.div_ceil(tile), portion / tile);
    let rough = if digits > MOST_ROUGH && !HAS_ROWS { MOST_ROUGH } else { 0 };
    // The runs of larger elements are short, and need the cache to grow whole.
    let ahead = crate::ahead::distance(launcher) / if digits + 4 * VALUES > 4 { 6 } else { 1 };
    let multiprocessors = launcher.capabilities().multiprocessors;

    let (mut spare_keys, mut spare_values) = (launcher.scratch(keys.len())?, launcher.scratch(moved.len())?);
    let mut counts = launcher.scratch(rows * (WINDOW + tiles) * RADIX)?;
    let (mut plan, mut starts) = (launcher.scratch(rows * PLAN_WORDS)?, launcher.scratch(rows * digits * RADIX)?);
    let of_pass = rows * (1 + (tiles - 1) / portion * RADIX);
    let mut handovers = launcher.scratch((rough + digits) * of_pass)?;

    let by_row =
        |wanted: usize, resident: usize| Shape::grid(rows * wanted.min((resident * multiprocessors).div_ceil(rows)));
    let surveyors = by_row(cols.div_ceil(SURVEYED_BY_BLOCK), 2);
    launcher.with_counters(rows * (digits * RADIX + 1), |totals| {
        survey::<W, HAS_ROWS>(
            launcher.with_shape(surveyors),
            rows,
            keys,
            order,
            totals,
            &mut plan,
            &mut starts,
            &mut counts,
            &mut handovers,
        )
    })?;
    let sweepers = launcher.with_shape(by_row(tiles, 6));
    for launch in 0..rough + digits {
        if launch == rough && rough > 0 {
            let settlers = launcher.with_shape(Shape::grid(keys.len().div_ceil(256).min(8 * multiprocessors)));
            settle::<W>(settlers, &spare_keys, &spare_values, order, ahead, &mut plan, &mut sorted, &mut moved)?;
        }
        let number = launch.checked_sub(rough).unwrap_or(launch) as u32;
        let pass = Pass { is_rough: (launch < rough).into(), number, portion: portion as u32, rows: rows as u32 };
        let handover = handovers.slice_mut(launch * of_pass..(launch + 1) * of_pass);
        sweep::<W, WARPS, ITEMS, VALUES, HAS_ROWS>(
            sweepers,
            keys,
            values,
            order,
            pass,
            ahead,
            &plan,
            &starts,
            &mut counts,
            handover,
            &mut spare_keys,
            &mut spare_values,
            &mut sorted,
            &mut moved,
        )?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::key::Key;

    #[test]
    fn counts_are_carried_from_portion_to_portion() -> Result<()> {
        let keys = Vec::from_iter((0..40_000u32).map(|i| crate::random::philox(1, 0, i.into())[0] >> 16));
        let mut expected = keys.clone();
        expected.sort_unstable();
        for (device, tiles) in [(Device::cpu(), 1), (Device::simulator(), 2)] {
            let (uploaded, mut sorted) = (device.upload(&keys)?, device.zeros(keys.len())?);
            let mut nothing = device.zeros(0)?;
            let (values, moved) = nothing.split_at_mut(0);
            let (keys, values) = (uploaded.as_view(), values.as_view());
            let job = Job { keys, values, order: u32::ASCENDING, sorted: sorted.as_view_mut(), moved };
            sort::<u32, 8, 32, 0, false>(&device, job, keys.len(), tiles * 8 * 32 * 32)?;
            assert!(sorted.to_vec()? == expected);
        }
        Ok(())
    }
}
