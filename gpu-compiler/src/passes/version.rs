//! Gives each counted loop a fast version, without the checks that a test before it implies and with several
//! iterations a pass, so that their loads are in flight together. The loop as written runs if the test fails.

use super::bounds::Bounds;
use super::rewrite::{AsWritten, Pass, Rewriter};
use super::unroll::count_iterations;
use crate::analysis::invariance::Invariance;
use crate::ir::Operator::*;
use crate::ir::*;

/// A larger body spends too little of its time on checks to be worth a second copy.
const VERSION_LIMIT: usize = 400;
/// The most statements in one pass of a loop that is unrolled unasked.
const UNROLLED_LIMIT: usize = 240;
/// Up to this many statements in a pass, what remains after the passes has its loads in flight together too.
const STRAIGHT_REMAINDER_LIMIT: usize = 96;

const AUTOMATIC_FACTOR: usize = 4;

pub(crate) struct Version {
    /// Off for the CPU, where rustc does that.
    pub unrolls: bool,
}

impl Pass for Version {
    fn statement(&mut self, rewriter: &mut Rewriter, statement: &Statement) {
        let Action::Loop(the_loop @ Loop { counter: Some(counter), unroll, body, .. }) = &statement.action else {
            return rewriter.copy(self, statement);
        };
        if *unroll == Unroll::Cold {
            return rewriter.copy(&mut AsWritten, statement);
        }
        let statements = size(body);
        // Threads that chose different copies would wait at different barriers.
        let is_collective = |action: &Action| matches!(action, Action::Effect(_, it, _) if it.collective().is_some());
        let (collective, innermost) = (contains(body, &is_collective), !the_loop.has_inner_loop());
        let factor = match *unroll {
            _ if !self.unrolls => 1,
            Unroll::By(factor) => factor as usize,
            _ if collective || !innermost => 1,
            _ => 1 << (UNROLLED_LIMIT / statements.max(1)).clamp(1, AUTOMATIC_FACTOR).ilog2(),
        };
        if collective || !innermost || statements > VERSION_LIMIT {
            return self.unroll(rewriter, the_loop, factor);
        }
        let [start, end, _] = rewriter.bounds(*counter);
        let invariance = Invariance::new(rewriter.source, the_loop);
        let bounds = Bounds::new(rewriter, the_loop, &invariance, [start, end]);
        let test = bounds.test(rewriter);
        let outcome = rewriter.out.known(test);
        if outcome == Some(0) {
            return self.unroll(rewriter, the_loop, factor);
        }
        if outcome.is_none() {
            rewriter.out.begin_if(test);
        }
        rewriter.set_proven(&bounds.proven, true);
        self.unroll(rewriter, the_loop, factor);
        rewriter.set_proven(&bounds.proven, false);
        if outcome.is_none() {
            rewriter.out.begin_else();
            rewriter.copy_loop(&mut AsWritten, the_loop, Unroll::Cold, &|_| {});
            rewriter.out.end_if();
        }
    }
}

impl Version {
    fn unroll(&mut self, rewriter: &mut Rewriter, the_loop: &Loop, factor: usize) {
        let Some(counter) = the_loop.counter.filter(|_| factor > 1) else {
            return rewriter.copy_loop(self, the_loop, the_loop.unroll, &|_| {});
        };
        let bounds @ [start, end, step] = rewriter.bounds(counter);
        let out = &mut rewriter.out;
        let ty = out.ty(start);
        if out.range(step).high * factor as i128 > ty.maximum() {
            return rewriter.copy_loop(self, the_loop, the_loop.unroll, &|_| {});
        }
        let divides = count_iterations(&out.kernel, bounds).is_some_and(|count| count % factor as u64 == 0);
        // A pass starts only where its last iteration is below `end`.
        let (reach, stride) =
            (out.with_constant(Multiply, step, factor as u64 - 1), out.with_constant(Multiply, step, factor as u64));
        let lowest_end = out.with_constant(Add, reach, ty.minimum() as u64);
        let clamped = out.binary(Maximum, end, lowest_end);
        let passes_end = out.binary(Subtract, clamped, reach);
        let next = out.variable(ty);
        out.set(next, start);
        rewriter.scope(the_loop.label, &mut |rewriter| {
            rewriter.also_assigned = vec![next];
            rewriter.counted(the_loop, Unroll::By(1), [start, passes_end, stride], None, &mut |rewriter, first| {
                for copy in 0..factor {
                    let gained = rewriter.out.with_constant(Multiply, step, copy as u64);
                    let index = rewriter.out.binary(Add, first, gained);
                    rewriter.iteration(self, the_loop, index);
                }
                let following = rewriter.out.binary(Add, first, stride);
                rewriter.out.set(next, following);
            });
            let is_plain = |it: &Statement| {
                it.action.children().iter().all(|list| list.is_empty()) && !matches!(it.action, Action::Effect(..))
            };
            let loads = contains(&the_loop.body, &|action| matches!(action, Action::Load(..)));
            let rest = rewriter.out.get(next);
            if !divides
                && loads
                && the_loop.body.len() * factor <= STRAIGHT_REMAINDER_LIMIT
                && the_loop.body.iter().all(is_plain)
            {
                let any_left = rewriter.out.binary(Less, rest, end);
                rewriter.out.begin_if(any_left);
                rewriter.guarded_iterations(&mut AsWritten, the_loop, [rest, end, step], factor as u64 - 1);
                rewriter.out.end_if();
            } else if !divides {
                rewriter.counted(the_loop, Unroll::Cold, [rest, end, step], None, &mut |rewriter, index| {
                    rewriter.iteration(&mut AsWritten, the_loop, index);
                });
            }
        });
    }
}
