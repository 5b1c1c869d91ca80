//! Makes the common form of a kernel: the one for launches that the host has found to be small and in bounds.
//!
//! A thread that handles one element cannot pay for 64-bit indices, a stride loop, or a test that spares it later ones.
//! The host tests once instead. Every other launch gets the general form, which means the same.

use std::collections::{HashMap, HashSet};

use super::bounds::{Bounds, leaves};
use super::distribute::Mapping;
use super::rewrite::{Pass, Rewriter};
use crate::analysis::invariance::Invariance;
use crate::ir::Operator::*;
use crate::ir::*;

/// Each early exit is another pass over all that follows it.
const GUARDS_LIMIT: usize = 16;

/// A condition on the parameters and the size of the grid.
pub(crate) struct Presumption {
    /// Its values alone matter.
    pub kernel: Kernel,
    pub holds: Value,
}

impl Presumption {
    /// Whether it is sure to hold on this many blocks, with the lengths that `length` knows, for any other parameters.
    pub fn holds_for(&self, blocks: u32, length: &dyn Fn(u16) -> Option<u64>) -> bool {
        let mut known: Vec<Option<u64>> = Vec::new();
        for &Definition { ty, operator, operands } in &self.kernel.values[..=self.holds.0] {
            let operand =
                |position: usize| if position < operator.arity() { known[operands[position].0] } else { Some(0) };
            known.push(match operator {
                Constant(bits) => Some(bits),
                Parameter(slice, _) => length(slice),
                Special(_) => Some(blocks.into()),
                Address(_) | Opaque => None,
                _ => operand(0)
                    .zip(operand(1))
                    .zip(operand(2))
                    .and_then(|((a, b), c)| fold(operator, self.kernel.ty(operands[0]), ty, [a, b, c])),
            });
        }
        known[self.holds.0] == Some(1)
    }
}

/// The common form of a flattened kernel, and when it may run.
pub(crate) fn presume(kernel: &Kernel, mapping: Mapping) -> (Kernel, Presumption) {
    let (invariance, mut host) = (Invariance::of_launch(kernel), Rewriter::new(kernel));
    let bounds = Bounds::of_launch(&invariance);
    let cooperative = kernel.has_effect(&|effect| *effect == Effect::Barrier(Level::Grid));
    let mut finder =
        Finder { invariance: &invariance, bounds, mapping, cooperative, guards: 0, found: Presume::default() };
    finder.limit_parameters(&mut host);
    finder.list(&mut host, &kernel.body);
    let holds = finder.bounds.test(&mut host);

    let mut rewriter = Rewriter::new(kernel);
    rewriter.out.kernel.interface.is_common = true;
    rewriter.set_proven(&finder.bounds.proven, true);
    (rewriter.run(&mut finder.found), Presumption { kernel: host.out.finish(), holds })
}

struct Finder<'a> {
    invariance: &'a Invariance<'a>,
    bounds: Bounds<'a>,
    mapping: Mapping,
    cooperative: bool,
    /// The early exits that have been followed.
    guards: usize,
    found: Presume,
}

#[derive(Default)]
struct Presume {
    /// The loops whose bound is small, and whether the grid has a worker for each iteration.
    loops: HashMap<Label, bool>,
    /// The divisions that are not by zero.
    divisions: HashSet<Value>,
}

impl Finder<'_> {
    fn limit_parameters(&mut self, host: &mut Rewriter) {
        let interface = &host.source.interface;
        let blocks = host.out.special(crate::ir::Special::GridShape(0));
        let blocks = host.out.cast(blocks, Type::U64);
        self.bounds.require_at_most(host, blocks, self.mapping.most_blocks);
        for (index, definition) in host.source.values.iter().enumerate() {
            match definition.operator {
                // The length matters even where only the address is used.
                Parameter(slice, 0) if definition.ty == Type::Pointer => {
                    let length = host.out.leaf(Parameter(slice, 8), Type::U64);
                    self.bounds.require_at_most(host, length, interface.common_limit(slice, 8).unwrap_or(0));
                }
                Parameter(parameter, offset) if let Some(limit) = interface.common_limit(parameter, offset) => {
                    let word = host.value(Value(index));
                    self.bounds.require_at_most(host, word, limit);
                }
                Special(crate::ir::Special::ThreadPosition(axis)) if let Some(block) = interface.block => {
                    let extent = [0, block[usize::from(axis)] - 1].map(|end| host.out.constant(Type::U32, end.into()));
                    self.bounds.extents.insert(Value(index), extent);
                }
                _ => {}
            }
        }
    }

    /// A check says something about a launch that does not fail only where the indices that reach it are known.
    fn list(&mut self, host: &mut Rewriter, statements: &[Statement]) {
        let source = host.source;
        for (position, statement) in statements.iter().enumerate() {
            match &statement.action {
                Action::Check(condition, _) => self.bounds.prove(host, *condition, true),
                Action::Let(value) => {
                    let Definition { ty, operator, operands: [_, divisor, _] } = source.values[value.0];
                    let varies = ty == Type::U64 && source.constant(divisor).is_none();
                    if matches!(operator, Divide | Remainder) && varies && self.invariance.is_invariant(divisor) {
                        let (zero, copy) = (host.out.constant(ty, 0), self.bounds.hoist(host, divisor));
                        self.bounds.require(host.out.binary(Less, zero, copy));
                        self.found.divisions.insert(*value);
                    }
                }
                Action::If(condition, then, otherwise) => {
                    self.under(host, *condition, true, then);
                    self.under(host, *condition, false, otherwise);
                    let exits = matches!(then.last(), Some(Statement { action: Action::Break(_), .. }));
                    if exits && otherwise.is_empty() && self.guards < GUARDS_LIMIT {
                        self.guards += 1;
                        return self.under(host, *condition, false, &statements[position + 1..]);
                    }
                }
                Action::Scope(_, body) => self.list(host, body),
                Action::Loop(the_loop @ Loop { counter: Some(counter), .. })
                    if self.invariance.is_invariant(counter.end) && !leaves(statement) =>
                {
                    self.repeat(host, the_loop, *counter);
                }
                _ => {}
            }
            if leaves(statement) {
                return;
            }
        }
    }

    /// Statements that run where `condition` is `truth`.
    fn under(&mut self, host: &mut Rewriter, condition: Value, truth: bool, statements: &[Statement]) {
        let mut first = usize::MAX;
        walk(statements, &mut |it| first = it.action.results().first().map_or(first, |result| result.0.min(first)));
        if first == usize::MAX {
            return;
        }
        let (extents, before) = (self.bounds.extents.clone(), self.bounds.requirements.len());
        let outer_first = std::mem::replace(&mut self.bounds.first_provable, first);
        if self.invariance.is_invariant(condition) {
            self.list(host, statements);
            let condition = self.bounds.hoist(host, condition);
            let skipped = host.out.with_constant(Xor, condition, truth.into());
            self.bounds.requirements[before..].iter_mut().for_each(|it| *it = host.out.binary(Or, skipped, *it));
        } else if self.bounds.narrow(host, condition, truth) {
            self.list(host, statements);
        } else {
            self.bounds.requirements.truncate(before);
            self.bounds.extents.clone_from(&extents);
            walk(statements, &mut |statement| {
                if let Action::Check(condition, _) = statement.action {
                    self.bounds.prove(host, condition, false);
                }
            });
        }
        (self.bounds.extents, self.bounds.first_provable) = (extents, outer_first);
    }

    fn repeat(&mut self, host: &mut Rewriter, the_loop: &Loop, Counter { index, start, end, step, work }: Counter) {
        let end = self.bounds.hoist(host, end);
        if host.out.ty(end) == Type::U64 {
            self.bounds.require_at_most(host, end, COMMON_LIMIT);
            let per_block = work
                .filter(|_| !self.cooperative)
                .and_then(|work| self.mapping.per_block(work, &host.source.interface));
            let per_block = per_block.filter(|_| self.mapping.independent || work != Some(Work::Grid));
            if let Some(per_block) = per_block {
                let blocks = host.out.special(crate::ir::Special::GridShape(0));
                let blocks = host.out.cast(blocks, Type::U64);
                let covered = host.out.with_constant(Multiply, blocks, per_block);
                self.bounds.require(host.out.at_most(end, covered));
                self.bounds.require_at_most(
                    host,
                    covered,
                    if self.mapping.independent { COMMON_LIMIT } else { u64::MAX },
                );
            }
            self.found.loops.insert(the_loop.label, per_block.is_some());
        }
        if self.invariance.is_invariant(start) && host.source.constant(step) == Some(1) {
            let extent = [self.bounds.hoist(host, start), host.out.with_constant(Subtract, end, 1)];
            self.bounds.extents.insert(index, extent);
            self.list(host, &the_loop.body);
        }
    }
}

/// Ranges are inferred anew in each pass, so what is presumed is written into the values.
impl Pass for Presume {
    fn statement(&mut self, rewriter: &mut Rewriter, statement: &Statement) {
        match &statement.action {
            Action::Loop(the_loop @ Loop { counter: Some(counter), .. })
                if let Some(&is_covered) = self.loops.get(&the_loop.label) =>
            {
                let end = rewriter.value(counter.end);
                let small = rewriter.out.with_constant(And, end, i32::MAX as u64);
                let unroll = if is_covered { Unroll::Once } else { the_loop.unroll };
                let bounds = [rewriter.value(counter.start), small, rewriter.value(counter.step)];
                rewriter.counted(the_loop, unroll, bounds, counter.work, &mut |rewriter, index| {
                    rewriter.iteration(self, the_loop, index);
                });
            }
            Action::Let(value)
                if let Definition {
                    operator: operator @ (Divide | Remainder),
                    operands: [dividend, divisor, _],
                    ..
                } = rewriter.source.values[value.0]
                    && self.divisions.contains(value) =>
            {
                let (dividend, divisor) = (rewriter.value(dividend), rewriter.value(divisor));
                let positive = rewriter.out.with_constant(Maximum, divisor, 1);
                let result = rewriter.out.binary(operator, dividend, positive);
                rewriter.define(*value, result);
            }
            _ => rewriter.copy(self, statement),
        }
    }
}
