//! Makes sure that a kernel ends after a failure.
//!
//! A failed check only records its site, which keeps loads in flight and barriers whole. But the zeros that follow may
//! keep a loop going for ever, so loops look for failures, unless the launch alone gives them a modest bound. A thread
//! on its own ends at once. Where threads wait for each other it skips loops that it runs alone, and ending is a last
//! resort, taken only by a thread that has looped for long.

use super::rewrite::{Pass, Rewriter};
use crate::analysis::sharing::{communicates, spins};
use crate::build::Builder;
use crate::ir::*;

/// The iterations between two looks, where threads wait for each other.
const PATIENCE: u64 = 1024;

pub(crate) struct Watch {
    /// Counts iterations, where threads wait for each other.
    iterations: Option<Variable>,
    spins: bool,
    /// Whether the thread can have failed by the current statement.
    may_have_failed: bool,
    /// Whether it can have failed since it last published a failure.
    may_owe_report: bool,
    /// Whether each value can differ after a failure.
    depends_on_data: Vec<bool>,
}

impl Watch {
    pub fn new(rewriter: &mut Rewriter) -> Self {
        let (source, out) = (rewriter.source, &mut rewriter.out);
        let iterations = communicates(source).then(|| {
            let (counter, zero) = (out.variable(Type::U32), out.constant(Type::U32, 0));
            out.set(counter, zero);
            counter
        });
        let depends_on_data = vec![false; source.values.len()];
        Self {
            iterations,
            spins: contains(&source.body, &spins),
            may_have_failed: false,
            may_owe_report: false,
            depends_on_data,
        }
    }

    fn exit_if_failed(&mut self, out: &mut Builder) {
        if std::mem::take(&mut self.may_have_failed) {
            exit_if_failed(out);
        }
    }

    fn repeat(&mut self, rewriter: &mut Rewriter, the_loop: &Loop, is_spin: bool) {
        let (body, has_check) = (&the_loop.body, contains(&the_loop.body, &is_check));
        let is_modest = the_loop.counter.is_some_and(|counter| {
            let [start, end, _] = rewriter.bounds(counter);
            rewriter.out.range(end).high - rewriter.out.range(start).low <= u32::MAX.into()
        });
        let is_safe = is_modest && the_loop.counter.is_some_and(|counter| !self.depends_on_data[counter.end.0]);
        let is_alone = !contains(
            body,
            &|action| matches!(action, Action::Effect(_, it, _) if it.collective().is_some() || matches!(it, Effect::Assembly { in_place: true, .. })),
        );
        if contains(body, &relies_on_checks) || (!is_safe && self.iterations.is_none()) {
            self.exit_if_failed(&mut rewriter.out);
        }
        let had_failed = self.may_have_failed;
        self.may_have_failed |= has_check;
        self.may_owe_report |= has_check;
        rewriter.also_assigned.extend(self.iterations);
        match (self.iterations, the_loop.counter) {
            (None, _) if has_check && !is_safe => rewriter.copy_loop(self, the_loop, the_loop.unroll, &exit_if_failed),
            (Some(_), Some(counter)) if !is_safe && is_alone && (is_modest || has_check) => {
                rewriter.scope(the_loop.label, &mut |rewriter| {
                    let ([start, mut end, step], skip) = (rewriter.bounds(counter), rewriter.label(the_loop.label));
                    if had_failed {
                        let healthy = healthy(&mut rewriter.out);
                        end = rewriter.out.select(healthy, end, start);
                    }
                    rewriter.counted(the_loop, the_loop.unroll, [start, end, step], None, &mut |rewriter, index| {
                        rewriter.iteration(self, the_loop, index);
                        if has_check {
                            let failed = failed(&mut rewriter.out);
                            rewriter.out.leave_if(failed, skip);
                        }
                    });
                });
            }
            // An earlier kernel's failure can leave a spin waiting too.
            (Some(counter), _) if is_spin || (rewriter.can_fail && !is_safe && (has_check || !is_modest)) => {
                rewriter.copy_loop(self, the_loop, the_loop.unroll, &|out| look_now_and_then(out, counter));
            }
            _ => rewriter.copy_loop(self, the_loop, the_loop.unroll, &|_| {}),
        }
        self.may_have_failed = had_failed || has_check;
    }
}

impl Pass for Watch {
    fn statement(&mut self, rewriter: &mut Rewriter, statement: &Statement) {
        let action = &statement.action;
        let mut is_data = !matches!(action, Action::Let(_) | Action::Loop(_));
        rewriter.source.operands(action, &mut |value| is_data |= self.depends_on_data[value.0]);
        action.results().iter().for_each(|result| self.depends_on_data[result.0] = is_data);
        let (before, owed) = (self.may_have_failed, self.may_owe_report);
        match action {
            Action::Check(..) => (self.may_have_failed, self.may_owe_report) = (true, true),
            Action::Effect(results, Effect::Healthy, _) if !before => {
                return rewriter.define(results[0], rewriter.out.boolean(true));
            }
            _ if relies_on_checks(action) => self.exit_if_failed(&mut rewriter.out),
            // The thread that this one is about to wait for may be spinning on a store that was dropped.
            Action::Effect(_, effect, _) if owed && self.spins && effect.collective().is_some() => {
                self.may_owe_report = false;
                rewriter.out.effect(Effect::Report, Vec::new(), &[]);
            }
            Action::Loop(the_loop) => self.repeat(rewriter, the_loop, spins(action)),
            Action::If(condition, then, otherwise) => {
                let mut after = false;
                rewriter.branch(*condition, &mut |rewriter, truth| {
                    (self.may_have_failed, self.may_owe_report) = (before, owed);
                    rewriter.list(self, if truth { then } else { otherwise });
                    after |= self.may_have_failed;
                });
                self.may_have_failed = after;
            }
            Action::Scope(_, body) => {
                rewriter.copy(self, statement);
                self.may_have_failed = before || contains(body, &is_check);
            }
            _ => {}
        }
        if matches!(action, Action::Loop(_) | Action::If(..) | Action::Scope(..)) {
            self.may_owe_report = owed || (self.spins && contains(std::slice::from_ref(statement), &is_check));
        } else {
            rewriter.copy(self, statement);
        }
    }
}

fn is_check(action: &Action) -> bool {
    matches!(action, Action::Check(..))
}

fn relies_on_checks(action: &Action) -> bool {
    matches!(action, Action::Effect(_, Effect::Assembly { template, in_place: false }, _) if template.contains('['))
}

fn healthy(out: &mut Builder) -> Value {
    out.effect(Effect::Healthy, Vec::new(), &[Type::Bool])[0]
}

fn failed(out: &mut Builder) -> Value {
    let healthy = healthy(out);
    out.unary(Operator::Not, healthy)
}

fn exit_if(out: &mut Builder, condition: Value) {
    out.begin_if(condition);
    out.effect(Effect::Exit, Vec::new(), &[]);
    out.end_if();
}

fn exit_if_failed(out: &mut Builder) {
    let failed = failed(out);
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
