//! Gives a counter to each loop whose exits compare a steadily moving variable with an invariant.
//!
//! Before: `loop { if a >= n { break } a += 1; if b >= m { break } b += 1; .. }`, as a `zip` is lowered.
//! After: `for i in a..a + min(n - a, m - b) { .. }`, then the statements up to the last exit once more, so that the
//! variables end as they would have.

use std::collections::HashMap;

use super::rewrite::{Pass, Rewriter};
use crate::analysis::invariance::Invariance;
use crate::ir::Operator::*;
use crate::ir::*;

/// The most statements that are copied for the last pass over the exits.
const HEADER_LIMIT: usize = 48;

pub(crate) struct Count;

/// A variable that gains `step` in each iteration.
#[derive(Clone, Copy)]
struct Induction {
    variable: Variable,
    /// Its value at the start of an iteration.
    value: Value,
    step: Value,
}

/// A test that ends the loop once `lower < upper` fails, where one side is an induction.
struct Exit {
    position: usize,
    condition: Value,
    induction: Induction,
    lower: Value,
    upper: Value,
}

impl Pass for Count {
    fn statement(&mut self, rewriter: &mut Rewriter, statement: &Statement) {
        if let Action::Loop(the_loop @ Loop { counter: None, .. }) = &statement.action
            && self.count(rewriter, the_loop).is_some()
        {
            return;
        }
        rewriter.copy(self, statement);
    }
}

impl Count {
    fn count(&mut self, rewriter: &mut Rewriter, the_loop: &Loop) -> Option<()> {
        let source = rewriter.source;
        let invariance = Invariance::new(source, the_loop);
        let inductions = inductions(source, the_loop, &invariance);
        let mut exits = exits(source, the_loop, &invariance, &inductions);
        let primary = exits.first()?.induction;

        let mut entry: HashMap<Value, Value> =
            inductions.iter().map(|induction| (induction.value, rewriter.out.get(induction.variable))).collect();
        let mut at_entry = |rewriter: &mut Rewriter, value| rewriter.hoist(&invariance, value, &mut entry);
        let by_one = moves_by_one(source, &exits[0]);
        let rises = exits[0].lower == primary.value;
        exits.retain(|exit| if by_one { moves_by_one(source, exit) } else { exit.induction.value == primary.value });
        exits.truncate(if by_one { usize::MAX } else { 1 });

        let bounds = if rises && exits.len() == 1 {
            let bounds = [primary.value, exits[0].upper, primary.step].map(|value| at_entry(rewriter, value));
            let (end, step) = (rewriter.out.range(bounds[1]), rewriter.out.range(bounds[2]));
            (step.low > 0 && end.high - 1 + step.high <= source.ty(primary.value).maximum()).then_some(bounds)?
        } else if by_one {
            let mut fewest = rewriter.out.constant(Type::U64, u64::MAX);
            for exit in &exits {
                let (lower, upper) = (at_entry(rewriter, exit.lower), at_entry(rewriter, exit.upper));
                let out = &mut rewriter.out;
                let upper = out.binary(Maximum, lower, upper);
                let (lower, upper) = (out.cast(lower, Type::U64), out.cast(upper, Type::U64));
                let iterations = out.binary(Subtract, upper, lower);
                fewest = out.binary(Minimum, fewest, iterations);
            }
            [rewriter.out.constant(Type::U64, 0), fewest, rewriter.out.constant(Type::U64, 1)]
        } else {
            return None;
        };
        let index_is_primary = rises && exits.len() == 1;
        let derived: Vec<(Variable, Value, Value)> = inductions
            .iter()
            .filter(|induction| by_one && !(index_is_primary && induction.value == primary.value))
            .map(|other| (other.variable, at_entry(rewriter, other.value), at_entry(rewriter, other.step)))
            .collect();

        rewriter.scope(the_loop.label, &mut |rewriter| {
            rewriter.counted(the_loop, the_loop.unroll, bounds, None, &mut |rewriter, index| {
                let out = &mut rewriter.out;
                if index_is_primary {
                    out.set(primary.variable, index);
                }
                for &(variable, first, step) in &derived {
                    let ty = out.ty(first);
                    let (index, start) = (out.cast(index, ty), out.cast(bounds[0], ty));
                    let done = out.binary(Subtract, index, start);
                    let gained = match out.known(step) {
                        Some(bits) if bits == ty.mask() => (Subtract, done),
                        _ => (Add, out.binary(Multiply, done, step)),
                    };
                    let current = out.binary(gained.0, first, gained.1);
                    out.set(variable, current);
                }
                self.copy_deciding(rewriter, &the_loop.body, &exits, false);
            });
            let last = &exits[exits.len() - 1..];
            self.copy_deciding(rewriter, &the_loop.body[..=last[0].position], last, true);
        });
        Some(())
    }

    /// Copies `body`, knowing that each of `exits` is `taken`, or is not.
    fn copy_deciding(&mut self, rewriter: &mut Rewriter, body: &[Statement], exits: &[Exit], taken: bool) {
        let mut next = 0;
        for exit in exits {
            rewriter.list(self, &body[next..exit.position]);
            if !rewriter.out.is_reachable() {
                return;
            }
            let condition = rewriter.value(exit.condition);
            rewriter.out.assume(condition, taken);
            if taken {
                rewriter.list(self, body[exit.position].action.children()[0]);
            }
            next = exit.position + 1;
        }
        rewriter.list(self, &body[next..]);
    }
}

fn inductions(kernel: &Kernel, the_loop: &Loop, invariance: &Invariance) -> Vec<Induction> {
    let induction = |statement: &Statement| {
        let Action::Set(variable, next) = statement.action else { return None };
        let Definition { ty, operator: Add, operands: [a, b, _] } = kernel.values[next.0] else { return None };
        let (value, step) = if invariance.read_from(a) == Some(variable) { (a, b) } else { (b, a) };
        let steady = invariance.read_from(value) == Some(variable) && invariance.is_invariant(step);
        (steady && ty.is_integer() && invariance.assignments(variable) == 1).then_some(Induction {
            variable,
            value,
            step,
        })
    };
    the_loop.body.iter().filter_map(induction).collect()
}

fn exits(kernel: &Kernel, the_loop: &Loop, invariance: &Invariance, inductions: &[Induction]) -> Vec<Exit> {
    let exit = |(position, statement): (usize, &Statement)| {
        let Action::If(condition, then, otherwise) = &statement.action else { return None };
        let Definition { operator: Not, operands: [inside, ..], .. } = kernel.values[condition.0] else { return None };
        let Definition { operator: Less, operands: [lower, upper, _], .. } = kernel.values[inside.0] else {
            return None;
        };
        let induction = *inductions.iter().find(|induction| {
            (induction.value == lower && invariance.is_invariant(upper))
                || (induction.value == upper && invariance.is_invariant(lower))
        })?;
        let leaves = otherwise.is_empty() && matches!(then.last()?.action, Action::Break(_));
        leaves.then_some(Exit { position, condition: *condition, induction, lower, upper })
    };
    let mut copied = 0;
    let header = the_loop.body.iter().enumerate().take_while(|(_, statement)| {
        let statement = std::slice::from_ref(*statement);
        copied += size(statement);
        // A second copy of a collective could be reached by only some of the threads that need it.
        copied <= HEADER_LIMIT && !contains(statement, &|action| matches!(action, Action::Loop(_) | Action::Effect(..)))
    });
    header.filter_map(exit).collect()
}

/// Whether the gap between the two sides shrinks by exactly one in each iteration.
fn moves_by_one(kernel: &Kernel, exit: &Exit) -> bool {
    let Induction { value, step, .. } = exit.induction;
    kernel.constant(step) == Some(if value == exit.lower { 1 } else { kernel.ty(value).mask() })
}
