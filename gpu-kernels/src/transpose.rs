//! Turning a matrix's rows into columns.

use gpu_runtime::prelude::*;
use gpu_runtime::{Instance, Result};

use crate::check;
use crate::key::{Bits, Key};

#[device]
const SIDE: usize = 64;
#[device]
const THREADS: usize = 256;
/// The adjacent elements that a thread moves at once.
#[device]
const RUN: usize = 4;
/// The lines of a tile that a block moves in one turn.
#[device]
const LINES: usize = THREADS * RUN / SIDE;
#[device]
const TURNS: usize = SIDE / LINES;

/// Writes the transpose of `x`, whose rows have `cols` elements.
pub fn transpose<K: Key<Word: Transposes>>(
    launcher: impl Launcher,
    x: impl AsView<K>,
    cols: usize,
    mut out: impl AsViewMut<K>,
) -> Result<()> {
    let (x, mut out) = (x.as_view(), out.as_view_mut());
    check::length("transpose", "out", out.len(), x.len())?;
    launcher.discard(&mut out)?;
    K::Word::transpose(launcher, x.cast(), check::rows("transpose", x.len(), cols)?, cols, out.cast())
}

#[doc(hidden)]
#[diagnostic::on_unimplemented(message = "keys of this width need the feature `wide` or `narrow` of `gpu-kernels`")]
pub trait Transposes: Bits + Pod {
    fn transpose(
        launcher: impl Launcher,
        x: View<'_, Self>,
        rows: usize,
        cols: usize,
        out: ViewMut<'_, Self>,
    ) -> Result<()>;
}

#[diagnostic::do_not_recommend]
impl<W: Bits + Pod> Transposes for W
where
    transpose_tiles<W>: Instance,
    transpose_thin<W>: Instance,
{
    fn transpose(launcher: impl Launcher, x: View<'_, W>, rows: usize, cols: usize, out: ViewMut<'_, W>) -> Result<()> {
        match rows.min(cols) {
            ..16 => transpose_thin::<W>(launcher, x, rows, cols, out),
            _ => transpose_tiles::<W>(launcher, x, rows, cols, out),
        }
    }
}

macro_rules! compile {
    ($word:ty) => {
        instantiate!(transpose_tiles::<$word>);
        instantiate!(transpose_thin::<$word>);
    };
}
each_word!(compile);

#[doc(hidden)]
#[kernel(block = THREADS)]
pub fn transpose_tiles<W: Bits>(x: &[W], rows: usize, cols: usize, out: &mut [W]) {
    // The extra column puts a column's elements in different banks.
    let tile = shared::<[[W; SIDE + 1]; SIDE]>();
    for (across, down) in blocks((cols.div_ceil(SIDE), rows.div_ceil(SIDE))) {
        let (top, left) = (down * SIDE, across * SIDE);
        let (line, along) = (thread::index() / (SIDE / RUN), thread::index() % (SIDE / RUN) * RUN);
        // What lies past an edge is loaded too, and never stored.
        let held = wide::load_rows::<RUN, TURNS, W>(x, (top + line) * cols + left + along, LINES * cols, W::ONES);
        for (turn, run) in held.into_iter().enumerate() {
            (0..RUN).for_each(|i| tile[line + turn * LINES][along + i] = run[i]);
        }
        block::sync();
        if top + SIDE <= rows && left + SIDE <= cols && rows.is_multiple_of(RUN) {
            let turned = std::array::from_fn(|turn| std::array::from_fn(|i| tile[along + i][line + turn * LINES]));
            wide::store_rows::<RUN, TURNS, W>(out, (left + line) * rows + top + along, LINES * rows, turned);
        } else {
            for (col, row) in threads((SIDE, SIDE)) {
                if left + col < cols && top + row < rows {
                    out[(left + col) * rows + top + row] = tile[row][col];
                }
            }
        }
        block::sync();
    }
}

/// A thread for each place along the long side. Along the short one, the cache joins its accesses.
#[doc(hidden)]
#[kernel]
pub fn transpose_thin<W: Bits>(x: &[W], rows: usize, cols: usize, out: &mut [W]) {
    for long in grid(rows.max(cols)) {
        for short in 0..rows.min(cols) {
            let (row, col) = if rows > cols { (long, short) } else { (short, long) };
            out[col * rows + row] = x[row * cols + col];
        }
    }
}
