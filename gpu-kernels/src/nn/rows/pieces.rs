//! Long rows that are too few to fill the GPU. Each block takes a piece, in two launches: to sum up, and to rewrite.

pub(super) use device::{PIECE, Pieces, run_in_pieces};
use gpu_runtime::Result;
use gpu_runtime::prelude::*;

use super::team::{Rows, Words};

/// Calls `launch` with counters, summaries and an empty output, and then with `out`.
pub(super) fn launch_twice<T: Pod>(
    launcher: impl Launcher,
    [columns, ..]: Rows,
    mut out: ViewMut<T>,
    launch: impl Fn(ViewMut<u64>, ViewMut<Words>, ViewMut<T>) -> Result<()>,
) -> Result<()> {
    let count = out.len() / columns as usize;
    let mut summaries = launcher.scratch(count * (columns as usize).div_ceil(PIECE))?;
    launcher.with_counters(count, |mut arrivals| {
        launch(arrivals.as_view_mut(), summaries.as_view_mut(), out.slice_mut(..0))?;
        launch(arrivals, summaries.as_view_mut(), out)
    })
}

#[device]
mod device {
    use gpu_runtime::prelude::*;

    use crate::arrival::arrives_last;
    use crate::nn::Real;
    use crate::nn::rows::operation::{Columns, Loaded, Relative, RowOperation};
    use crate::nn::rows::team::{BLOCK, HELD, PACKET, Rows, Team, Words, from_words, to_words};

    pub const PIECE: usize = BLOCK * HELD;

    /// A counter for each row, and a summary for each piece. A row's own summary replaces that of its first piece.
    pub struct Pieces<'a> {
        pub arrivals: &'a [Atomic<u64>],
        pub summaries: &'a mut [Words],
    }

    /// An operation on a piece, which is rewritten if the row's summary is known.
    struct OnPiece<O: RowOperation> {
        operation: O,
        first_column: u32,
        of_row: Option<O::Summary>,
    }

    pub fn run_in_pieces<T: Real, O: RowOperation>(rows: Rows, pieces: Pieces, operation: O, x: &[T], out: &mut [T]) {
        let ([columns, _, _, ahead], me) = (rows, block::position().x as u32);
        let count = columns.div_ceil(PIECE as u32).max(1);
        let (row, piece) = ((me / count) as usize, (me % count) as usize);
        let (start, len) = (row * columns as usize + piece * PIECE, (columns as usize - piece * PIECE).min(PIECE));
        block::once(|| masked::prefetch(x, start + ahead as usize, (PIECE + PACKET) as u32));

        let (summaries, rewrites) = (&mut pieces.summaries[row * count as usize..][..count as usize], !out.is_empty());
        let of_row = if rewrites { Some(from_words(summaries[0])) } else { None };
        let team = Team { size: BLOCK, columns: len as u32, share: 0, ahead, rank: thread::index() as u32, row: 0 };
        let out = if rewrites { &mut out[start..start + len] } else { out };
        let operation = OnPiece { operation, first_column: (piece * PIECE) as u32, of_row };
        let of_piece = team.run(false, operation, &x[start..start + len], out);
        if rewrites {
            return;
        }
        block::once(|| summaries[piece] = to_words(of_piece));
        if arrives_last(&pieces.arrivals[row], count as usize) {
            let mut own = O::summarize(Loaded { values: [0.0], are_inside: [false], count: 0 }).0;
            for other in (thread::index()..count as usize).step_by(BLOCK) {
                own = O::merge(from_words(summaries[other]), own);
            }
            let of_row = team.reduce(own, O::merge);
            block::once(|| summaries[0] = to_words(of_row));
        }
    }

    impl<O: RowOperation> RowOperation for OnPiece<O> {
        type Summary = O::Summary;

        fn summarize<const N: usize>(loaded: Loaded<N>) -> (O::Summary, Relative<N>) {
            O::summarize(loaded)
        }

        fn merge(first: O::Summary, second: O::Summary) -> O::Summary {
            O::merge(first, second)
        }

        fn is_aligned(&self) -> bool {
            self.operation.is_aligned()
        }

        fn rewrites(&self) -> bool {
            self.of_row.is_some()
        }

        fn rewrite<const N: usize>(&self, of_piece: O::Summary, columns: Columns<N>, held: Relative<N>) -> [f32; N] {
            let columns = Columns { packet: columns.packet + self.first_column / N as u32, ..columns };
            self.operation.rewrite(self.of_row.unwrap_or(of_piece), columns, held)
        }
    }
}
