//! Running totals, in one launch that reads and writes each element once.
//!
//! Elements are combined in their order, grouped in a way that depends on the length alone. So the operator need not
//! commute, and a result has the same bits in every run and on every device.

use gpu_runtime::Result;
use gpu_runtime::prelude::*;

use crate::ahead::fetch_ahead;
use crate::check;
use crate::operator::{Accumulator, Operator, Sum};
use crate::relay::{self, Relay, THREADS};

/// The runs of adjacent elements that a thread holds.
#[device]
const ROWS: usize = 8;

/// Sets `out[i]` to the sum of `x[..=i]`. Halves are added as `f32`.
pub fn inclusive_sum<T>(launcher: impl Launcher, x: impl AsView<T>, out: impl AsViewMut<T>) -> Result<()>
where
    Sum: Scans<T>,
{
    inclusive_scan(launcher, Sum, x, out)
}

/// Sets `out[i]` to the sum of `x[..i]`.
pub fn exclusive_sum<T>(launcher: impl Launcher, x: impl AsView<T>, out: impl AsViewMut<T>) -> Result<()>
where
    Sum: Scans<T>,
{
    exclusive_scan(launcher, Sum, x, out)
}

/// Sets `out[i]` to `x[..=i]` combined.
pub fn inclusive_scan<T, O: Scans<T>>(
    launcher: impl Launcher,
    _: O,
    x: impl AsView<T>,
    mut out: impl AsViewMut<T>,
) -> Result<()> {
    O::scan(launcher, x.as_view(), true, out.as_view_mut())
}

/// Sets `out[i]` to `x[..i]` combined, which for the first is the operator's identity.
pub fn exclusive_scan<T, O: Scans<T>>(
    launcher: impl Launcher,
    _: O,
    x: impl AsView<T>,
    mut out: impl AsViewMut<T>,
) -> Result<()> {
    O::scan(launcher, x.as_view(), false, out.as_view_mut())
}

/// An operator whose scans of `T` have been compiled.
#[diagnostic::on_unimplemented(
    message = "scanning `{T}` by `{Self}` is not compiled",
    note = "add `gpu_kernels::compile_scan!({Self}, {T});`, or for a built-in sum its feature of `gpu-kernels`"
)]
pub trait Scans<T> {
    #[doc(hidden)]
    fn scan(launcher: impl Launcher, x: View<'_, T>, is_inclusive: bool, out: ViewMut<'_, T>) -> Result<()>;
}

/// Compiles the scans for an [`Operator`] and a type, of which one is yours: `compile_scan!(Compose, Affine)`.
#[macro_export]
macro_rules! compile_scan {
    ($operator:ty, $element:ty) => {
        $crate::compile_scan!($operator, $element, $element);
    };
    ($operator:ty, $element:ty, $accumulator:ty) => {
        const _: () = {
            use $crate::runtime::{Launcher, Result, View, ViewMut, device, instantiate};

            #[device]
            const RUN: usize = 4usize.div_ceil(size_of::<$accumulator>().div_ceil(4));
            #[device]
            const WORDS: usize = size_of::<$accumulator>().div_ceil(4);
            instantiate!(scan = $crate::scan::scan_tiles::<$element, $accumulator, $operator, RUN, WORDS>);

            impl $crate::scan::Scans<$element> for $operator {
                fn scan(
                    launcher: impl Launcher,
                    x: View<'_, $element>,
                    is_inclusive: bool,
                    mut out: ViewMut<'_, $element>,
                ) -> Result<()> {
                    launcher.discard(&mut out)?;
                    let counters = $crate::scan::counters::<$accumulator>(x.len(), out.len(), RUN)?;
                    launcher.with_counters(counters, |counters| {
                        // SAFETY: `counters` takes only `Pod`, and `WORDS` is made from its size.
                        unsafe { scan(launcher, x, is_inclusive, $crate::ahead::distance(launcher), counters, out) }
                    })
                }
            }
        };
    };
}

macro_rules! compile {
    ($number:ty, $accumulator:ty) => {
        compile_scan!(Sum, $number, $accumulator);
    };
}
each_number!(compile);

#[doc(hidden)]
pub fn counters<A: Pod>(len: usize, out: usize, run: usize) -> Result<usize> {
    check::length("scan", "out", out, len)?;
    Ok(relay::counters(len.div_ceil(THREADS * ROWS * run), size_of::<A>().div_ceil(4)))
}

/// # Safety
/// `A` must be `Pod`, and fill `WORDS` words of 32 bits but for at most three bytes.
#[doc(hidden)]
#[kernel(block = THREADS, resident = if size_of::<A>() <= 8 { 4 } else { 2 })]
pub unsafe fn scan_tiles<T: Copy, A: Accumulator<T>, O: Operator<A>, const RUN: usize, const WORDS: usize>(
    x: &[T],
    is_inclusive: bool,
    ahead: usize,
    counters: &[Atomic<u64>],
    out: &mut [T],
) {
    let (stride, tiles) = (warp::SIZE * RUN, x.len().div_ceil(THREADS * ROWS * RUN));
    for _ in blocks(tiles) {
        let relay = Relay::<WORDS>::join(counters, tiles);
        let start = (relay.tile * relay::WARPS + warp::index()) * ROWS * stride + warp::lane() * RUN;
        let mut rows = wide::load_rows::<RUN, ROWS, T>(x, start, stride, A::narrow(O::IDENTITY));
        fetch_ahead(x, relay.tile * THREADS * ROWS * RUN, THREADS * ROWS * RUN, ahead);

        let (mut in_warp, mut of_warp) = ([O::IDENTITY; ROWS], O::IDENTITY);
        for row in 0..ROWS {
            let own = (1..RUN).fold(A::widen(rows[row][0]), |sum, i| O::combine(sum, A::widen(rows[row][i])));
            let scanned = O::combine(of_warp, warp::scan(own, O::combine));
            // The first lane gets the last one's, which is the total so far.
            let previous = warp::shuffle(scanned, warp::lane().wrapping_sub(1));
            in_warp[row] = if warp::lane() == 0 { of_warp } else { previous };
            of_warp = warp::shuffle(previous, 0);
        }

        let before = relay.before::<A, O>(of_warp);
        relay.leave(|| {
            for row in 0..ROWS {
                let mut sum = in_warp[row];
                for element in &mut rows[row] {
                    let next = O::combine(sum, A::widen(*element));
                    *element = A::narrow(O::combine(before, if is_inclusive { next } else { sum }));
                    sum = next;
                }
            }
            wide::store_rows(out, start, stride, rows);
        });
    }
}
