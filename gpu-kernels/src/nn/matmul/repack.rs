//! Copies of the factors that tensor cores can't take as they lie.

use gpu_runtime::Result;
use gpu_runtime::prelude::*;

use super::job::Factor;

/// Rows must be aligned to 16 bytes, and `f32` must lie along the depth. If there is a copy, `factor` describes it.
pub(super) fn if_unfit<T: Pod>(
    launcher: impl Launcher,
    elements: View<T>,
    factor: &mut Factor,
    lines: usize,
    depth: usize,
) -> Result<Option<Buffer<T>>> {
    let transposes = size_of::<T>() == 4 && factor.along_depth == 0;
    if !transposes && (elements.offset_bytes() | (factor.stride as usize * size_of::<T>())).is_multiple_of(16) {
        return Ok(None);
    }
    factor.along_depth |= u32::from(transposes);
    let [rows, columns] = factor.stored(lines as u32, depth as u32).map(|size| size as usize);
    // Rows that start a cache line are read fastest.
    let stride = columns.next_multiple_of(if columns > 256 { 64 } else { 8 });
    factor.stride = stride as u32;
    let mut copy = launcher.scratch::<T>(factor.count as usize * rows * stride)?;
    let (packets, to) = (stride / 8, copy.as_view_mut());
    match (size_of::<T>(), transposes) {
        (2, _) => pad_rows::<u16>(launcher, elements.cast(), columns, packets, to.cast()),
        (_, false) => pad_rows::<u32>(launcher, elements.cast(), columns, packets, to.cast()),
        (_, true) => transpose_rows(launcher, elements.cast(), [rows, columns], packets, to.cast()),
    }?;
    Ok(Some(copy))
}

#[kernel(for W in [u16, u32])]
fn pad_rows<W: Copy>(from: &[W], columns: usize, packets: usize, to: &mut [W]) {
    for i in grid(to.len() / 8) {
        let (row, column) = (i / packets, i % packets * 8);
        masked::store(to, 8 * i, 8, masked::load::<8, W>(from, row * columns + column, columns.saturating_sub(column)));
    }
}

/// `shape` is that of the copies. Neighbours read adjacent words, and each writes a whole sector.
#[kernel]
fn transpose_rows(from: &[u32], shape: [usize; 2], packets: usize, to: &mut [u32]) {
    let [rows, columns] = shape;
    for i in grid(to.len() / 8) {
        let (row, packet, matrix) = (i % rows, i / rows % packets, i / rows / packets);
        let read = |column: usize| if column < columns { from[(matrix * columns + column) * rows + row] } else { 0 };
        let words: [u32; 8] = std::array::from_fn(|j| read(8 * packet + j));
        masked::store(to, 8 * ((matrix * rows + row) * packets + packet), 8, words);
    }
}
