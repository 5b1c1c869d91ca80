//! Makes sure that a kernel ends after a failure.
//!
//! A failed check only records its site, which keeps loads in flight and barriers whole. But the zeros that follow may
//! keep a loop going for ever, so loops look for failures. A thread on its own leaves at once. Where threads wait for
//! each other, leaving is a last resort, taken only by a thread that has looped for long.

use super::rewrite::{Pass, Rewriter};
use super::unroll::count_iterations;
use crate::analysis::sharing::{communicates, spins};
use crate::build::Builder;
use crate::ir::*;

/// The iterations between two looks, where threads wait for each other.
const PATIENCE: u64 = 1024;

pub(crate) struct Watch {
    /// Counts iterations, where threads wait for each other.
    iterations: Option<Variable>,
    spins: bool,
    /// Whether a check can have run before the current statement.
    after_check: bool,
}

impl Watch {
    pub fn new(rewriter: &mut Rewriter) -> Self {
        let (source, out) = (rewriter.source, &mut rewriter.out);
        let iterations = communicates(source).then(|| {
            let (counter, zero) = (out.variable(Type::U32), out.constant(Type::U32, 0));
            out.set(counter, zero);
            counter
        });
        Self { iterations, spins: contains(&source.body, &spins), after_check: false }
    }
}

impl Pass for Watch {
    fn statement(&mut self, rewriter: &mut Rewriter, statement: &Statement) {
        match &statement.action {
            Action::Check(..) => self.after_check = true,
            Action::Effect(results, Effect::Healthy, _) if !self.after_check => {
                return rewriter.define(results[0], rewriter.out.boolean(true));
            }
            // Inline PTX may rely on any check before it.
            Action::Effect(_, Effect::Assembly(_), _) if self.after_check => exit_if_failed(&mut rewriter.out),
            // The thread that this one is about to wait for may be spinning on a store that was dropped.
            Action::Effect(_, effect, _) if self.after_check && self.spins && effect.collective().is_some() => {
                rewriter.out.effect(Effect::Report, Vec::new(), &[]);
            }
            Action::Loop(the_loop) => {
                let bounds = the_loop.counter.map(|it| [it.start, it.end, it.step]);
                let is_fixed =
                    bounds.and_then(|it| count_iterations(rewriter.source, it)).is_some_and(|it| it <= PATIENCE);
                let has_check = contains(&the_loop.body, &is_check);
                if self.after_check && !is_fixed && self.iterations.is_none() {
                    exit_if_failed(&mut rewriter.out);
                }
                self.after_check |= has_check;
                rewriter.also_assigned.extend(self.iterations);
                let iterations = self.iterations;
                // An earlier kernel's failure can leave a spin waiting too.
                let looks = (rewriter.can_fail && !is_fixed) || spins(&statement.action);
                let tail = |out: &mut Builder| match iterations {
                    Some(counter) if looks => look_now_and_then(out, counter),
                    None if has_check => exit_if_failed(out),
                    _ => {}
                };
                return rewriter.copy_loop(self, the_loop, the_loop.unroll, &tail);
            }
            _ => {}
        }
        rewriter.copy(self, statement);
    }
}

fn is_check(action: &Action) -> bool {
    matches!(action, Action::Check(..))
}

fn exit_if(out: &mut Builder, condition: Value) {
    out.begin_if(condition);
    out.effect(Effect::Exit, Vec::new(), &[]);
    out.end_if();
}

fn exit_if_failed(out: &mut Builder) {
    let healthy = out.effect(Effect::Healthy, Vec::new(), &[Type::Bool])[0];
    let failed = out.unary(Operator::Not, healthy);
    exit_if(out, failed);
}

fn look_now_and_then(out: &mut Builder, counter: Variable) {
    let count = out.get(counter);
    let count = out.with_constant(Operator::Add, count, 1);
    out.set(counter, count);
    let phase = out.with_constant(Operator::And, count, PATIENCE - 1);
    let is_due = out.with_constant(Operator::Equal, phase, 0);
    out.begin_if(is_due);
    exit_if_failed(out);
    let anyone_failed = out.effect(Effect::AnyFailure, Vec::new(), &[Type::Bool])[0];
    exit_if(out, anyone_failed);
    out.end_if();
}
