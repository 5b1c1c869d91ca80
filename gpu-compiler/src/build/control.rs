//! Branches, scopes and loops.

use std::mem::{replace, take};

use super::Builder;
use super::knowledge::Change;
use crate::ir::*;

/// The most statements in two branches that are run unconditionally, and joined by selects.
const SELECT_LIMIT: usize = 24;

/// A list of statements that has begun and not ended.
pub(super) struct Frame {
    kind: FrameKind,
    /// The statements before it, in the list around it.
    before: Vec<Statement>,
    was_reachable: bool,
    location: Location,
    trail_mark: usize,
    assignments_mark: usize,
}

enum FrameKind {
    Then(Value),
    Otherwise(Value, Branch),
    Scope(Label),
    /// With the era around it.
    Loop(Loop, u32),
}

/// One side of an `if`, ended.
struct Branch {
    statements: Vec<Statement>,
    falls_through: bool,
    learnt: Vec<Change>,
    /// The variables that it assigns, in order, and what they hold at its end.
    assigned: Vec<(Variable, Option<Value>)>,
}

impl Builder {
    /// Whether control can get here. Statements are dropped while it cannot.
    pub fn is_reachable(&self) -> bool {
        self.reachable
    }

    /// Starts the statements that run if `condition` holds.
    pub fn begin_if(&mut self, condition: Value) {
        self.open(FrameKind::Then(condition));
        self.assume(condition, true);
    }

    /// Starts the statements that run otherwise.
    pub fn begin_else(&mut self) {
        let (then, FrameKind::Then(condition)) = self.close_branch() else { unreachable!("no `if` is open") };
        self.open(FrameKind::Otherwise(condition, then));
        self.assume(condition, false);
    }

    /// Ends an `if`, with or without an `else`.
    pub fn end_if(&mut self) {
        if matches!(self.frames.last(), Some(Frame { kind: FrameKind::Then(_), .. })) {
            self.begin_else();
        }
        let (otherwise, FrameKind::Otherwise(condition, then)) = self.close_branch() else {
            unreachable!("no `if` is open")
        };
        if !self.reachable {
            return;
        }
        match (then.falls_through, otherwise.falls_through) {
            (false, _) => self.exit_if(condition, then, otherwise),
            (true, false) => {
                let unmet = self.unary(Operator::Not, condition);
                self.exit_if(unmet, otherwise, then);
            }
            (true, true) => self.join(condition, then, otherwise),
        }
    }

    /// Starts a scope that [`Self::leave`] can leave.
    pub fn begin_scope(&mut self) -> Label {
        let label = self.label();
        self.open(FrameKind::Scope(label));
        label
    }

    /// Ends a scope. One that nothing leaves early dissolves, with all that was learnt in it.
    pub fn end_scope(&mut self) {
        let falls_through = self.reachable;
        let (body, frame) = self.close();
        let FrameKind::Scope(label) = frame.kind else { unreachable!("no scope is open") };
        self.emit_scope(label, body, falls_through, &frame);
    }

    fn emit_scope(&mut self, label: Label, mut body: Vec<Statement>, falls_through: bool, frame: &Frame) {
        let ends_by_leaving = matches!(body.last(), Some(Statement { action: Action::Break(to), .. }) if *to == label);
        if ends_by_leaving {
            body.pop();
            self.breaks[label.0] -= 1;
        }
        if self.breaks[label.0] == 0 {
            self.statements.append(&mut body);
            self.reachable = falls_through || ends_by_leaving;
        } else {
            self.forget(frame.trail_mark, frame.assignments_mark);
            // What comes before the first break moves out, where a loop's counter can be seen.
            let leaves = |action: &Action| matches!(action, Action::Break(to) if *to == label);
            let first = body.iter().position(|statement| contains(std::slice::from_ref(statement), &leaves));
            let rest = body.split_off(first.unwrap_or(0));
            self.statements.append(&mut body);
            self.push(Action::Scope(label, rest));
        }
    }

    /// Starts a loop that assigns no older variables but `assigned`, or any if that is `None`.
    pub fn begin_loop(&mut self, unroll: Unroll, assigned: Option<&[Variable]>) -> Label {
        let label = self.label();
        self.open(FrameKind::Loop(Loop { label, counter: None, unroll, body: Vec::new() }, self.knowledge.era));
        match assigned {
            Some(assigned) => assigned.iter().for_each(|variable| self.knowledge.set_content(*variable, None)),
            None => self.knowledge.era = label.0 as u32 + 1,
        }
        label
    }

    /// Gives a counter to the loop that has just begun, and returns its index.
    pub fn count(&mut self, [start, end, step]: [Value; 3], work: Option<Work>) -> Value {
        let index = self.opaque(self.ty(start));
        if let Some(Frame { kind: FrameKind::Loop(open, _), .. }) = self.frames.last_mut() {
            open.counter = Some(Counter { index, start, end, step, work });
        }
        self.narrow(index, self.range(start).low, i128::MAX);
        let inside = self.binary(Operator::Less, index, end);
        self.assume(inside, true);
        index
    }

    /// Ends a loop.
    pub fn end_loop(&mut self) {
        let repeats = self.reachable;
        let (body, frame) = self.close();
        let FrameKind::Loop(ref head, era) = frame.kind else { unreachable!("no loop is open") };
        self.knowledge.era = era;
        if !repeats && head.counter.is_none() {
            return self.emit_scope(head.label, body, false, &frame);
        }
        self.forget(frame.trail_mark, frame.assignments_mark);
        let ends = head.counter.is_some() || self.breaks[head.label.0] > 0;
        self.push(Action::Loop(Loop { body, ..*head }));
        self.reachable &= ends;
    }

    /// Leaves an open scope or loop.
    pub fn leave(&mut self, label: Label) {
        self.push(Action::Break(label));
        self.breaks[label.0] += self.reachable as u32;
        self.reachable = false;
    }

    /// Leaves an open scope or loop if `condition` holds.
    pub fn leave_if(&mut self, condition: Value, label: Label) {
        match self.known(condition) {
            Some(0) => {}
            Some(_) => self.leave(label),
            None => {
                self.begin_if(condition);
                self.leave(label);
                self.end_if();
            }
        }
    }

    fn label(&mut self) -> Label {
        self.breaks.push(0);
        Label(self.breaks.len() - 1)
    }

    fn open(&mut self, kind: FrameKind) {
        self.frames.push(Frame {
            kind,
            before: take(&mut self.statements),
            was_reachable: self.reachable,
            location: self.location,
            trail_mark: self.knowledge.mark(),
            assignments_mark: self.knowledge.assignments.len(),
        });
    }

    fn close(&mut self) -> (Vec<Statement>, Frame) {
        let mut frame = self.frames.pop().expect("every end has its begin");
        (self.reachable, self.location) = (frame.was_reachable, frame.location);
        (replace(&mut self.statements, take(&mut frame.before)), frame)
    }

    fn close_branch(&mut self) -> (Branch, FrameKind) {
        let falls_through = self.reachable;
        let (statements, frame) = self.close();
        let mut assigned = Vec::new();
        if falls_through {
            let mut variables = self.knowledge.assignments[frame.assignments_mark..].to_vec();
            variables.sort_unstable();
            variables.dedup();
            assigned.extend(variables.iter().map(|variable| (*variable, self.knowledge.content(*variable))));
        }
        (Branch { statements, falls_through, learnt: self.knowledge.undo(frame.trail_mark), assigned }, frame.kind)
    }

    fn forget(&mut self, trail_mark: usize, assignments_mark: usize) {
        self.knowledge.undo(trail_mark);
        for position in assignments_mark..self.knowledge.assignments.len() {
            self.knowledge.set_content(self.knowledge.assignments[position], None);
        }
    }

    /// `if c { exit } else { rest }` is `if c { exit } rest`.
    fn exit_if(&mut self, condition: Value, exit: Branch, mut rest: Branch) {
        self.push(Action::If(condition, exit.statements, Vec::new()));
        self.statements.append(&mut rest.statements);
        self.knowledge.redo(rest.learnt);
        self.reachable = rest.falls_through;
    }

    fn join(&mut self, condition: Value, then: Branch, otherwise: Branch) {
        let short = self.guards_accesses || then.statements.len() + otherwise.statements.len() <= SELECT_LIMIT;
        let mut variables: Vec<Variable> = then.assigned.iter().chain(&otherwise.assigned).map(|set| set.0).collect();
        variables.sort_unstable();
        variables.dedup();
        let content = |assigned: &[(Variable, Option<Value>)], variable: Variable| {
            assigned.binary_search_by_key(&variable, |set| set.0).ok().and_then(|found| assigned[found].1)
        };
        if !(short && self.can_speculate(&then.statements) && self.can_speculate(&otherwise.statements)) {
            self.push(Action::If(condition, then.statements, otherwise.statements));
            for variable in variables {
                // Being in scope in both branches, it was defined before them.
                let agreed = content(&then.assigned, variable);
                let agreed = agreed.filter(|_| agreed == content(&otherwise.assigned, variable));
                self.knowledge.set_content(variable, agreed);
            }
            return;
        }
        let location = self.location;
        self.speculate(then.statements, condition, true);
        self.speculate(otherwise.statements, condition, false);
        self.location = location;
        for variable in variables {
            let [first, second] = [&then.assigned, &otherwise.assigned]
                .map(|assigned| content(assigned, variable).unwrap_or_else(|| self.get(variable)));
            let joined = self.select(condition, first, second);
            self.set(variable, joined);
        }
    }

    fn can_speculate(&self, statements: &[Statement]) -> bool {
        statements.iter().all(|statement| match statement.action {
            Action::Let(value) => {
                let Definition { ty, operator, operands } = self.kernel.values[value.0];
                match operator {
                    Operator::Divide | Operator::Remainder => {
                        ty.is_integer() && (self.guards_accesses || self.kernel.constant(operands[1]).is_some())
                    }
                    _ => !matches!(operator, Operator::Sqrt),
                }
            }
            Action::Get(..) | Action::Set(..) | Action::Check(..) => true,
            Action::Load(..) | Action::Store(..) => self.guards_accesses,
            _ => false,
        })
    }

    /// Runs a branch unconditionally, but for its assignments. Its values stay hidden from later statements, because
    /// their ranges hold only where the branch is taken.
    fn speculate(&mut self, statements: Vec<Statement>, condition: Value, taken_if: bool) {
        for mut statement in statements {
            match statement.action {
                Action::Set(..) => {}
                Action::Load(_, ref mut access) | Action::Store(ref mut access, _) => {
                    let taken = self.with_constant(Operator::Xor, condition, !taken_if as u64);
                    access.guard = self.binary(Operator::And, taken, access.guard);
                    self.statements.push(statement);
                }
                Action::Check(holds, site) => {
                    self.location = statement.location;
                    let skipped = self.with_constant(Operator::Xor, condition, taken_if as u64);
                    let holds = self.binary(Operator::Or, skipped, holds);
                    self.check(holds, site);
                }
                _ => self.statements.push(statement),
            }
        }
    }
}
