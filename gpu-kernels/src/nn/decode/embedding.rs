//! Looks rows up in a table.

use gpu_runtime::Result;
use gpu_runtime::prelude::*;

use crate::nn::{Real, count_rows};

/// Row `i` of `out` becomes row `ids[i]` of `table`. An id past the table fails the kernel.
pub fn embed<T: Real>(
    launcher: impl Launcher,
    table: impl AsView<T>,
    ids: impl AsView<u32>,
    mut out: impl AsViewMut<T>,
) -> Result<()> {
    let (table, mut out) = (table.as_view(), out.as_view_mut());
    let width = count_rows("embed", "out", out.len(), ids.as_view().len())?;
    if width == 0 {
        return Ok(());
    }
    count_rows("embed", "table", table.len(), width)?;
    launcher.discard(&mut out)?;
    with_type!(T as U => copy_rows::<U>(launcher, table.cast(), ids, width, out.cast()))
}

#[kernel(for T in [f32, f16, bf16])]
fn copy_rows<T: Copy>(table: &[T], ids: &[u32], width: usize, out: &mut [T]) {
    for (row, packet) in grid((ids.len(), width.div_ceil(8))) {
        let (start, column) = (ids[row] as usize * width, 8 * packet);
        assert!(start < table.len(), "an id is not below the number of the table's rows");
        masked::store(
            out,
            row * width + column,
            width - column,
            masked::load::<8, T>(table, start + column, width - column),
        );
    }
}
