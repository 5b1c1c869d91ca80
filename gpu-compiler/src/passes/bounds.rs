//! One test before a loop that implies the checks of all its iterations.
//!
//! Each index is bounded by an interval whose ends are computed at run time, as `u64`, on the condition that nothing on
//! the way wraps or is negative.

use std::collections::HashMap;

use super::rewrite::Rewriter;
use crate::analysis::invariance::Invariance;
use crate::build::Builder;
use crate::ir::Operator::*;
use crate::ir::*;

/// How many operators deep an index is followed.
const DEPTH_LIMIT: usize = 12;

pub(crate) struct Bounds<'a> {
    invariance: &'a Invariance<'a>,
    /// The least and the greatest that each index is.
    pub extents: HashMap<Value, [Value; 2]>,
    /// The first value that is made under the branches that have narrowed `extents`. Older ones are used outside them too.
    pub first_provable: usize,
    hoisted: HashMap<Value, Value>,
    /// What must hold before the loop.
    pub requirements: Vec<Value>,
    /// The conditions in the loop that then hold.
    pub proven: Vec<Value>,
}

impl<'a> Bounds<'a> {
    /// Finds what the checks of `the_loop` need, for indices from `start` to below `end`.
    pub fn new(rewriter: &mut Rewriter, the_loop: &Loop, invariance: &'a Invariance, [start, end]: [Value; 2]) -> Self {
        let index = the_loop.counter.expect("only counted loops have bounds").index;
        let extent = [start, rewriter.out.with_constant(Subtract, end, 1)];
        let mut bounds = Self::of_launch(invariance);
        bounds.extents.insert(index, extent);
        for (statement, always) in executions(&the_loop.body) {
            if let Action::Check(condition, _) = statement.action {
                bounds.prove(rewriter, condition, always);
            }
        }
        bounds
    }

    /// Starts with no indices and no requirements.
    pub fn of_launch(invariance: &'a Invariance) -> Self {
        let (extents, hoisted, requirements, proven) = Default::default();
        Self { invariance, extents, first_provable: 0, hoisted, requirements, proven }
    }

    pub fn require(&mut self, condition: Value) {
        if !self.requirements.contains(&condition) {
            self.requirements.push(condition);
        }
    }

    pub fn hoist(&mut self, rewriter: &mut Rewriter, invariant: Value) -> Value {
        rewriter.hoist(self.invariance, invariant, &mut self.hoisted)
    }

    /// Whether all requirements hold.
    pub fn test(&self, rewriter: &mut Rewriter) -> Value {
        let out = &mut rewriter.out;
        self.requirements.iter().fold(out.boolean(true), |all, condition| out.binary(And, all, *condition))
    }

    /// Whether a guard is true in every iteration once the test has passed.
    pub fn implies(&self, kernel: &Kernel, guard: Value) -> bool {
        let Definition { operator, operands: [a, b, _], .. } = kernel.values[guard.0];
        operator == Constant(1)
            || self.proven.contains(&guard)
            || (operator == And && self.implies(kernel, a) && self.implies(kernel, b))
    }

    pub fn prove(&mut self, rewriter: &mut Rewriter, condition: Value, always: bool) {
        let source = rewriter.source;
        let Definition { operator, operands: [a, b, _], .. } = source.values[condition.0];
        if condition.0 < self.first_provable || self.proven.contains(&condition) {
            return;
        }
        if operator == And {
            self.prove(rewriter, a, always);
            return self.prove(rewriter, b, always);
        }
        // A branch may be what keeps an index in bounds, and then the test would never pass.
        let index = if source.values[a.0].operator == Cast { source.values[a.0].operands[0] } else { a };
        if !(always || (operator == Less && self.extents.contains_key(&index))) {
            return;
        }
        let before = self.requirements.len();
        match self.sufficient(rewriter, condition).filter(|test| rewriter.out.known(*test) != Some(0)) {
            Some(test) => {
                self.require(test);
                self.proven.push(condition);
            }
            None => self.requirements.truncate(before),
        }
    }

    /// Narrows the extents to where `condition` is `truth`, and tells whether they now say all that it does.
    pub fn narrow(&mut self, rewriter: &mut Rewriter, condition: Value, truth: bool) -> bool {
        let Definition { operator, operands: [a, b, _], .. } = rewriter.source.values[condition.0];
        let is_left_fixed = self.invariance.is_invariant(a);
        let (moving, limit) = if is_left_fixed { (b, a) } else { (a, b) };
        match (operator, truth) {
            (Not, _) => return self.narrow(rewriter, a, !truth),
            (And, true) | (Or, false) => return self.narrow(rewriter, a, truth) && self.narrow(rewriter, b, truth),
            (Less, _) | (Equal, true) if self.invariance.is_invariant(limit) => {}
            (Equal, false) if rewriter.source.constant(limit) == Some(0) => {}
            _ => return false,
        }
        let Some([limit, _]) = self.interval(rewriter, limit, 0) else { return false };
        let out = &mut rewriter.out;
        let [none, all] = [0, u64::MAX].map(|bits| out.constant(Type::U64, bits));
        let within = match (operator, is_left_fixed, truth) {
            (Equal, _, true) => [limit, limit],
            (Equal, _, false) | (_, true, true) => [out.with_constant(Add, limit, 1), all],
            (_, true, false) => [none, limit],
            (_, false, true) => [none, saturating_subtract(out, limit, 1)],
            (_, false, false) => [limit, all],
        };
        self.confine(rewriter, moving, within)
    }

    fn confine(&mut self, rewriter: &mut Rewriter, value: Value, mut within: [Value; 2]) -> bool {
        let (source, before) = (rewriter.source, self.requirements.len());
        let Some([low, high]) = self.interval(rewriter, value, 0) else {
            self.requirements.truncate(before);
            let is_bounded = !source.ty(value).is_signed() && rewriter.out.known(within[1]) != Some(u64::MAX);
            self.extents.extend(is_bounded.then_some((value, within)));
            return is_bounded;
        };
        let out = &mut rewriter.out;
        within = [out.binary(Maximum, low, within[0]), out.binary(Minimum, high, within[1])];
        let was_opaque = self.extents.insert(value, within).is_some();
        // What it is computed from is often what the index is computed from too.
        let Definition { operator, operands: [a, b, _], .. } = source.values[value.0];
        match (operator, source.displacement(value).1) {
            _ if was_opaque => {}
            (Cast, _) => _ = self.confine(rewriter, a, within),
            (Add, addend @ 1..) => {
                let shifted = within.map(|end| saturating_subtract(out, end, addend as u64));
                self.confine(rewriter, a, shifted);
            }
            _ => {}
        }
        if operator == Divide
            && self.invariance.is_invariant(b)
            && let Some([divisor, _]) = self.interval(rewriter, b, 0)
        {
            let out = &mut rewriter.out;
            let (first, last) = (out.binary(Multiply, within[0], divisor), out.binary(Multiply, within[1], divisor));
            let rest = out.with_constant(Subtract, divisor, 1);
            let (end, room) = (out.binary(Add, last, rest), out.unary(Not, last));
            let fits = out.at_most(rest, room);
            self.require(fits);
            self.confine(rewriter, a, [first, end]);
        }
        true
    }

    fn sufficient(&mut self, rewriter: &mut Rewriter, condition: Value) -> Option<Value> {
        if self.invariance.is_invariant(condition) {
            return Some(self.hoist(rewriter, condition));
        }
        let source = rewriter.source;
        let outer = source.values[condition.0];
        let comparison = if outer.operator == Not { source.values[outer.operands[0].0] } else { outer };
        let Definition { operator: Less, operands: [left, right, _], .. } = comparison else { return None };
        // The intervals of two moving values overlap even where one is always the smaller.
        if !self.invariance.is_invariant(left) && !self.invariance.is_invariant(right) {
            return None;
        }
        let (left, right) = (self.interval(rewriter, left, 0)?, self.interval(rewriter, right, 0)?);
        Some(match outer.operator {
            Not => rewriter.out.at_most(right[1], left[0]),
            _ => rewriter.out.binary(Less, left[1], right[0]),
        })
    }

    fn interval(&mut self, rewriter: &mut Rewriter, value: Value, depth: usize) -> Option<[Value; 2]> {
        let ty = rewriter.source.ty(value);
        let ends = if !ty.is_integer() || depth > DEPTH_LIMIT {
            return None;
        } else if let Some(extent) = self.extents.get(&value) {
            *extent
        } else if self.invariance.is_invariant(value) {
            [self.hoist(rewriter, value); 2]
        } else {
            let ends = self.operator_interval(rewriter, value, depth + 1)?;
            self.require_at_most(rewriter, ends[1], ty.maximum() as u64);
            return Some(ends);
        };
        let zero = rewriter.out.constant(rewriter.out.ty(ends[0]), 0);
        let natural = rewriter.out.at_most(zero, ends[0]);
        (rewriter.out.known(natural) != Some(0)).then(|| self.require(natural))?;
        Some(ends.map(|end| rewriter.out.cast(end, Type::U64)))
    }

    fn operator_interval(&mut self, rewriter: &mut Rewriter, value: Value, depth: usize) -> Option<[Value; 2]> {
        let source = rewriter.source;
        let Definition { mut operator, operands: [a, b, _], .. } = source.values[value.0];
        let constant = source.constant(b);
        let fixed_side = self.invariance.is_invariant(a) || self.invariance.is_invariant(b);
        let is_monotone = match operator {
            Cast | Add | Multiply | Minimum | Maximum => true,
            Subtract => fixed_side,
            Divide | Remainder => self.invariance.is_invariant(b),
            ShiftLeft | ShiftRight | And => constant.is_some(),
            _ => false,
        };
        let left = is_monotone.then(|| self.interval(rewriter, a, depth))??;
        let right = match (operator, source.displacement(value).1) {
            (Cast, _) => return Some(left),
            (ShiftLeft | ShiftRight, _) => {
                operator = if operator == ShiftLeft { Multiply } else { Divide };
                [rewriter.out.constant(Type::U64, 1 << constant?); 2]
            }
            (_, addend @ ..0) => {
                operator = Subtract;
                [rewriter.out.constant(Type::U64, addend.unsigned_abs()); 2]
            }
            _ => self.interval(rewriter, b, depth)?,
        };
        let out = &mut rewriter.out;
        let zero = out.constant(Type::U64, 0);
        let (ends, sound) = match operator {
            Subtract => {
                let ends = [out.binary(Subtract, left[0], right[1]), out.binary(Subtract, left[1], right[0])];
                (ends, out.at_most(right[1], left[0]))
            }
            And => ([zero, out.binary(Minimum, left[1], right[1])], out.boolean(true)),
            Remainder => {
                let largest = out.with_constant(Subtract, right[1], 1);
                ([zero, out.binary(Minimum, left[1], largest)], out.binary(Less, zero, right[0]))
            }
            _ => {
                let ends = [out.binary(operator, left[0], right[0]), out.binary(operator, left[1], right[1])];
                let sound = match (operator, out.known(right[1])) {
                    (Add, _) => {
                        let room = out.unary(Not, right[1]);
                        let fits = out.range(left[1]).high + out.range(right[1]).high <= Type::U64.maximum();
                        if fits { out.boolean(true) } else { out.at_most(left[1], room) }
                    }
                    (Multiply, Some(factor)) => {
                        let most = out.constant(Type::U64, u64::MAX / factor.max(1));
                        out.at_most(left[1], most)
                    }
                    (Multiply, None) => {
                        let spilt = out.binary(MultiplyHigh, left[1], right[1]);
                        out.binary(Equal, spilt, zero)
                    }
                    (Divide, _) => out.binary(Less, zero, right[0]),
                    _ => out.boolean(true),
                };
                (ends, sound)
            }
        };
        (out.known(sound) != Some(0)).then(|| self.require(sound))?;
        Some(ends)
    }

    pub fn require_at_most(&mut self, rewriter: &mut Rewriter, value: Value, most: u64) {
        let most = rewriter.out.constant(Type::U64, most);
        let fits = rewriter.out.at_most(value, most);
        self.require(fits);
    }
}

fn saturating_subtract(out: &mut Builder, value: Value, amount: u64) -> Value {
    let raised = out.with_constant(Maximum, value, amount);
    out.with_constant(Subtract, raised, amount)
}

/// Each statement of a loop's body, at any depth, and whether every iteration runs it.
pub(crate) fn executions(body: &[Statement]) -> Vec<(&Statement, bool)> {
    let (mut all, mut always) = (Vec::new(), true);
    for outermost in body {
        walk(std::slice::from_ref(outermost), &mut |statement| {
            all.push((statement, always && std::ptr::eq(statement, outermost)))
        });
        always = always && !leaves(outermost);
    }
    all
}

/// Whether a statement can break out of something around it.
pub(crate) fn leaves(statement: &Statement) -> bool {
    let (mut opened, mut leaves) = (Vec::new(), false);
    walk(std::slice::from_ref(statement), &mut |inner| match &inner.action {
        Action::Scope(label, _) | Action::Loop(Loop { label, .. }) => opened.push(*label),
        Action::Break(label) => leaves |= !opened.contains(label),
        _ => {}
    });
    leaves
}
