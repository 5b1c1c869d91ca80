//! Turns each work loop into the counted loops that one thread runs.
//!
//! All but `grid` deal their iterations out in turn. A `grid` loop deals out chunks of adjacent iterations, to move them
//! in wide accesses. Where a kernel can tell which thread ran what, the same chunks go to the same threads on every
//! device and at every alignment.

use nanoserde::{DeBin, SerBin};

use super::rewrite::{Pass, Rewriter};
use super::streams::{find_streams, natural_width};
use super::vectorize::Vectorized;
use crate::abi::SHARE_GRAIN;
use crate::analysis::invariance::Invariance;
use crate::analysis::origins::Origins;
use crate::analysis::sharing::{is_independent, work_loops};
use crate::build::Builder;
use crate::ir::Operator::{Add, And, Divide, Less, Minimum, Multiply, Or, ShiftRight};
use crate::ir::*;

const ANY_BLOCKS: u64 = u32::MAX as u64;

/// On no more blocks than this, a loop that strides over the grid counts in 32 bits.
const STRIDING_BLOCKS: u64 = 1 << 16;

/// A thread with one light iteration has too few bytes in flight, so it takes this many even where they are not adjacent.
const ROUNDS: u64 = 4;

/// The most statements in such an iteration.
const LIGHT_BODY: usize = 80;

/// The turns of this loop that are worth a thread.
pub(crate) fn rounds(the_loop: &Loop) -> u64 {
    if !the_loop.has_inner_loop() && size(&the_loop.body) <= LIGHT_BODY { ROUNDS } else { 1 }
}

/// How the iterations of a kernel's `grid` loops go to threads.
#[derive(Clone, Copy, Debug, SerBin, DeBin)]
pub struct Mapping {
    /// The iterations in a chunk.
    pub width: u64,
    /// Whether any other mapping gives the same result.
    pub independent: bool,
    /// The most blocks that the common form is launched on, where it is not a worker for each iteration.
    pub most_blocks: u64,
}

impl Mapping {
    /// One mapping serves all forms of a kernel, as one launch does.
    pub fn choose(for_cpu: &Kernel, for_gpus: &[Kernel]) -> Self {
        let kernel = &for_gpus[0];
        let origins = Origins::new(kernel);
        let independent = is_independent(for_cpu) && for_gpus.iter().all(is_independent);
        let loops = work_loops(kernel);
        let widths = loops.iter().filter(|it| it.work == Work::Grid).map(|grid| {
            let streams = find_streams(kernel, &origins, grid.statement, &Invariance::new(kernel, grid.statement));
            let scattered = if independent { rounds(grid.statement) } else { 1 };
            streams.map_or(scattered, |streams| natural_width(&streams, grid.statement))
        });
        let has = |work| loops.iter().any(|it| it.work == work);
        let strides = !independent && has(Work::Grid) && !has(Work::Blocks) && !has(Work::Warps);
        let most_blocks = if strides { STRIDING_BLOCKS } else { ANY_BLOCKS };
        Self { width: widths.min().unwrap_or(1), independent, most_blocks }
    }

    /// The iterations that one block takes at a time, of a loop that blocks share.
    pub fn per_block(self, work: Work, interface: &Interface) -> Option<u64> {
        let threads = u64::from(interface.block?.iter().product::<u32>());
        match work {
            Work::Grid => Some(threads * self.width),
            Work::Blocks => Some(1),
            Work::Warps => Some(threads.div_ceil(32)),
            Work::Threads | Work::Lanes => None,
        }
    }
}

pub(crate) struct Distribute {
    mapping: Mapping,
    /// `None` on the CPU, which has no use for wide accesses.
    origins: Option<Origins>,
}

impl Distribute {
    pub fn for_gpu(kernel: &Kernel, mapping: Mapping) -> Self {
        Self { mapping, origins: Some(Origins::new(kernel)) }
    }

    pub fn for_cpu(mapping: Mapping) -> Self {
        Self { mapping, origins: None }
    }

    fn iterate(&mut self, rewriter: &mut Rewriter, the_loop: &Loop, unroll: Unroll, bounds: [Value; 3]) {
        rewriter.counted(the_loop, unroll, bounds, None, &mut |rewriter, index| {
            rewriter.iteration(self, the_loop, index);
        });
    }

    /// The CPU runs an independent loop as a few blocks of one thread, each with [`crate::abi::share_size`] in a row.
    fn share(&mut self, rewriter: &mut Rewriter, the_loop: &Loop, [_, end, one]: [Value; 3]) {
        let out = &mut rewriter.out;
        let [share, shares] = workers(out, Work::Blocks, ANY_BLOCKS);
        let fair = out.binary(Divide, end, shares);
        let size = out.with_constant(Or, fair, SHARE_GRAIN - 1);
        let size = out.with_constant(Add, size, 1);
        let first = out.binary(Multiply, share, size);
        let last = out.binary(Add, first, size);
        let last = out.binary(Minimum, last, end);
        self.iterate(rewriter, the_loop, Unroll::Auto, [first, last, one]);
    }

    /// An independent loop on a grid that has a thread for each chunk.
    fn grid_once(&mut self, rewriter: &mut Rewriter, the_loop: &Loop, end: Value) {
        let (width, out) = (self.mapping.width, &mut rewriter.out);
        let most_blocks =
            (1 << 31) / self.mapping.per_block(Work::Grid, &out.kernel.interface).expect("blocks share it");
        let [thread, threads] = workers(out, Work::Grid, most_blocks);
        let mut first = thread;
        if let Some(mut fast) =
            self.origins.as_ref().and_then(|origins| Vectorized::new(rewriter, origins, the_loop, width))
        {
            let out = &mut rewriter.out;
            let chunks = out.with_constant(Divide, end, width);
            let (has_chunk, done) = (out.binary(Less, thread, chunks), out.with_constant(Multiply, chunks, width));
            let (runs, after) = (out.binary(And, fast.test, has_chunk), out.binary(Add, done, thread));
            first = out.select(fast.test, after, thread);
            out.begin_if(runs);
            fast.emit(rewriter, thread);
            rewriter.out.end_if();
        }
        let any_left = rewriter.out.binary(Less, first, end);
        rewriter.out.begin_if(any_left);
        if width == 1 || (width <= ROUNDS && size(&the_loop.body) <= LIGHT_BODY) {
            rewriter.guarded_iterations(self, the_loop, [first, end, threads], width);
        } else {
            let unroll = if size(&the_loop.body) <= LIGHT_BODY { Unroll::By(ROUNDS as u32) } else { Unroll::Cold };
            self.iterate(rewriter, the_loop, unroll, [first, end, threads]);
        }
        rewriter.out.end_if();
    }

    fn grid(&mut self, rewriter: &mut Rewriter, the_loop: &Loop, [_, end, one]: [Value; 3]) {
        let Mapping { width, independent, most_blocks } = self.mapping;
        let most_blocks = if rewriter.source.interface.is_common { most_blocks } else { ANY_BLOCKS };
        let [thread, threads] = workers(&mut rewriter.out, Work::Grid, most_blocks);
        let fast = self.origins.as_ref().and_then(|origins| Vectorized::new(rewriter, origins, the_loop, width));
        // An independent loop is launched with a chunk for each thread, so only a fallback has passes to merge.
        let out = &rewriter.out;
        let has_one_pass = out.known(end).zip(out.known(threads)).is_some_and(|(end, threads)| end <= threads * width);
        let unroll = match the_loop.unroll {
            Unroll::Auto if independent || has_one_pass => Unroll::By(1),
            requested => requested,
        };
        // The first iteration, or else the first chunk, that the fast version leaves to this thread.
        let next = rewriter.out.variable(Type::U64);
        rewriter.out.set(next, thread);
        if let Some(mut fast) = fast {
            rewriter.out.begin_if(fast.test);
            let chunks = rewriter.out.with_constant(Divide, end, width);
            rewriter.also_assigned = vec![next];
            rewriter.counted(the_loop, unroll, [thread, chunks, threads], None, &mut |rewriter, chunk| {
                fast.emit(rewriter, chunk);
                if !independent {
                    let following = rewriter.out.binary(Add, chunk, threads);
                    rewriter.out.set(next, following);
                }
            });
            if independent {
                let done = rewriter.out.with_constant(Multiply, chunks, width);
                let following = rewriter.out.binary(Add, done, thread);
                rewriter.out.set(next, following);
            }
            rewriter.out.end_if();
        }
        let rest = rewriter.out.get(next);
        if independent || width == 1 {
            let unroll = if width > 1 { Unroll::By(width.min(4) as u32) } else { unroll };
            // Most threads have nothing left, and skip the tests of the versions to come.
            let any_left = rewriter.out.binary(Less, rest, end);
            rewriter.out.begin_if(any_left);
            self.iterate(rewriter, the_loop, unroll, [rest, end, threads]);
            return rewriter.out.end_if();
        }
        let padded = rewriter.out.with_constant(Add, end, width - 1);
        let chunks = rewriter.out.with_constant(Divide, padded, width);
        rewriter.counted(the_loop, Unroll::By(1), [rest, chunks, threads], None, &mut |rewriter, chunk| {
            let first = rewriter.out.with_constant(Multiply, chunk, width);
            let last = rewriter.out.with_constant(Add, first, width);
            let last = rewriter.out.binary(Minimum, last, end);
            self.iterate(
                rewriter,
                the_loop,
                if has_one_pass { Unroll::Cold } else { Unroll::Auto },
                [first, last, one],
            );
        });
    }
}

impl Pass for Distribute {
    fn statement(&mut self, rewriter: &mut Rewriter, statement: &Statement) {
        let Action::Loop(the_loop @ Loop { counter: Some(counter @ Counter { work: Some(work), .. }), .. }) =
            &statement.action
        else {
            return rewriter.copy(self, statement);
        };
        let bounds = rewriter.bounds(*counter);
        match work {
            Work::Grid if self.mapping.independent && self.origins.is_none() => self.share(rewriter, the_loop, bounds),
            Work::Grid if the_loop.unroll == Unroll::Once => self.grid_once(rewriter, the_loop, bounds[1]),
            Work::Grid => self.grid(rewriter, the_loop, bounds),
            _ => {
                let [worker, workers] = workers(&mut rewriter.out, *work, ANY_BLOCKS);
                let out = &mut rewriter.out;
                match out.known(bounds[1]).zip(out.known(workers)) {
                    _ if the_loop.unroll == Unroll::Once => {
                        let inside = out.binary(Less, worker, bounds[1]);
                        out.begin_if(inside);
                        rewriter.iteration(self, the_loop, worker);
                        rewriter.out.end_if();
                    }
                    Some((end, workers))
                        if end.div_ceil(workers) <= 8 && size(&the_loop.body) <= 64 || end <= workers =>
                    {
                        self.deal(rewriter, the_loop, worker, workers, end);
                    }
                    _ => self.iterate(rewriter, the_loop, the_loop.unroll, [worker, bounds[1], workers]),
                }
            }
        }
    }
}

impl Distribute {
    /// A few rounds of a constant number of iterations need no loop, and whole rounds need no test.
    fn deal(&mut self, rewriter: &mut Rewriter, the_loop: &Loop, worker: Value, workers: u64, end: u64) {
        for first in (0..end).step_by(workers as usize) {
            let out = &mut rewriter.out;
            let (index, end) = (out.with_constant(Add, worker, first), out.constant(Type::U64, end));
            let inside = out.binary(Less, index, end);
            out.begin_if(inside);
            rewriter.iteration(self, the_loop, index);
            rewriter.out.end_if();
        }
    }
}

/// The `u64` rank of this thread's worker among those that share a loop, and their number, on up to `most_blocks`.
fn workers(out: &mut Builder, work: Work, most_blocks: u64) -> [Value; 2] {
    let block_size: u32 = out.kernel.interface.block.expect("work loops fix the block").iter().product();
    let thread = out.thread_index();
    let (local, per_block) = match work {
        Work::Grid | Work::Threads => (thread, block_size),
        Work::Blocks => (out.constant(Type::U32, 0), 1),
        Work::Warps => (out.with_constant(ShiftRight, thread, 5), block_size / 32),
        Work::Lanes => (out.with_constant(And, thread, 31), 32),
    };
    let local = out.cast(local, Type::U64);
    if matches!(work, Work::Threads | Work::Lanes) {
        return [local, out.constant(Type::U64, per_block.into())];
    }
    let [before, all] = [Special::BlockPosition(0), Special::GridShape(0)].map(|special| {
        let blocks = out.special(special);
        let blocks = out.with_constant(Minimum, blocks, most_blocks);
        let blocks = out.cast(blocks, Type::U64);
        out.with_constant(Multiply, blocks, per_block.into())
    });
    [out.binary(Add, before, local), all]
}
