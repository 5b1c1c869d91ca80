//! Copies a kernel through a new [`Builder`]. A pass is the statements that it copies differently.

use std::collections::HashMap;

use super::narrow;
use crate::analysis::invariance::{Invariance, assigned_variables};
use crate::build::Builder;
use crate::ir::*;

pub(crate) trait Pass {
    fn statement(&mut self, rewriter: &mut Rewriter, statement: &Statement);
}

/// Copies what it is given.
pub(crate) struct AsWritten;

impl Pass for AsWritten {
    fn statement(&mut self, rewriter: &mut Rewriter, statement: &Statement) {
        rewriter.copy(self, statement);
    }
}

pub(crate) struct Rewriter<'a> {
    pub source: &'a Kernel,
    pub out: Builder,
    /// What [`Special::Has`] is asked of. `None` is the CPU.
    pub target: Option<Target>,
    /// Whether loops are counted in 32 bits where they can be.
    pub narrows_counters: bool,
    /// Whether values and addresses are, which hides their form from later passes.
    pub narrows_values: bool,
    /// The variables that the next loop assigns though its source does not.
    pub also_assigned: Vec<Variable>,
    /// Whether the source has any check.
    pub can_fail: bool,
    /// The conditions of the source that a test before the loop has shown to hold.
    proven: Vec<bool>,
    /// The newest copy of each value and label of the source.
    values: Vec<Option<Value>>,
    labels: Vec<Label>,
}

impl<'a> Rewriter<'a> {
    pub fn new(source: &'a Kernel) -> Self {
        Self {
            source,
            out: Builder::with_tables(source.interface.clone(), source.memories.clone(), source.variables.clone()),
            target: None,
            narrows_counters: false,
            narrows_values: false,
            also_assigned: Vec::new(),
            can_fail: contains(&source.body, &|action| matches!(action, Action::Check(..))),
            proven: vec![false; source.values.len()],
            values: vec![None; source.values.len()],
            labels: vec![Label(0); source.labels],
        }
    }

    pub fn run(mut self, pass: &mut dyn Pass) -> Kernel {
        self.list(pass, &self.source.body);
        let mut kernel = self.out.finish();
        super::dead::remove_dead_code(&mut kernel);
        kernel
    }

    pub fn list(&mut self, pass: &mut dyn Pass, statements: &[Statement]) {
        for statement in statements {
            if !self.out.is_reachable() {
                break;
            }
            self.out.location = statement.location;
            pass.statement(self, statement);
        }
    }

    /// The copy of a value that is in scope.
    pub fn value(&mut self, value: Value) -> Value {
        let copy = match self.values[value.0] {
            Some(copy) => copy,
            None => {
                let Definition { ty, operator, .. } = self.source.values[value.0];
                assert!(operator.is_leaf(), "{value:?} is used before it is defined");
                let copy = match operator {
                    Operator::Special(Special::Has(wanted)) => {
                        self.out.boolean(self.target.is_some_and(|target| target.has(wanted)))
                    }
                    _ => self.out.leaf(operator, ty),
                };
                *self.values[value.0].insert(copy)
            }
        };
        self.out.resolve(copy)
    }

    pub fn define(&mut self, value: Value, copy: Value) {
        self.values[value.0] = Some(copy);
    }

    pub fn set_proven(&mut self, conditions: &[Value], proven: bool) {
        conditions.iter().for_each(|condition| self.proven[condition.0] = proven);
    }

    /// Computes, before a loop, a value that depends on nothing in it but the indices in `computed`.
    pub fn hoist(&mut self, the_loop: &Invariance, value: Value, computed: &mut HashMap<Value, Value>) -> Value {
        if !the_loop.defines(value) {
            return self.value(value);
        }
        if let Some(copy) = computed.get(&value) {
            return *copy;
        }
        let mut definition = self.source.values[value.0];
        for operand in &mut definition.operands[..definition.operator.arity()] {
            *operand = self.hoist(the_loop, *operand, computed);
        }
        let copy = match the_loop.read_from(value) {
            Some(variable) => self.out.get(variable),
            None => self.out.compute(definition),
        };
        computed.insert(value, copy);
        copy
    }

    pub fn bounds(&mut self, counter: Counter) -> [Value; 3] {
        [self.value(counter.start), self.value(counter.end), self.value(counter.step)]
    }

    pub fn access(&mut self, access: Access) -> Access {
        let narrowed = if self.narrows_values { narrow::address(self, access.address) } else { None };
        Access { address: narrowed.unwrap_or_else(|| self.value(access.address)), guard: self.value(access.guard) }
    }

    /// Emits a scope that stands for `label`.
    pub fn scope(&mut self, label: Label, body: &mut dyn FnMut(&mut Self)) {
        self.labels[label.0] = self.out.begin_scope();
        body(self);
        self.out.end_scope();
    }

    /// The copy of a label that is open.
    pub fn label(&self, label: Label) -> Label {
        self.labels[label.0]
    }

    /// Emits `body` for each outcome that a condition of the source can have.
    pub fn branch(&mut self, condition: Value, body: &mut dyn FnMut(&mut Self, bool)) {
        let condition = self.value(condition);
        if let Some(truth) = self.out.known(condition) {
            return body(self, truth == 1);
        }
        self.out.begin_if(condition);
        body(self, true);
        self.out.begin_else();
        body(self, false);
        self.out.end_if();
    }

    /// Emits a counted loop that assigns what `like` does. `body` gets the index.
    pub fn counted(
        &mut self,
        like: &Loop,
        unroll: Unroll,
        bounds: [Value; 3],
        work: Option<Work>,
        body: &mut dyn FnMut(&mut Self, Value),
    ) {
        let runs = self.out.binary(Operator::Less, bounds[0], bounds[1]);
        if self.out.known(runs) != Some(0) {
            let ty = self.out.ty(bounds[0]);
            let bounds = if self.narrows_counters { narrow::counter(&mut self.out, bounds) } else { bounds };
            self.begin_loop(like, unroll);
            let index = self.out.count(bounds, work);
            let index = self.out.cast(index, ty);
            body(self, index);
            self.out.end_loop();
        }
    }

    /// Emits the body of a counted loop for one index, which is below the loop's bound.
    pub fn iteration(&mut self, pass: &mut dyn Pass, the_loop: &Loop, index: Value) {
        if let Some(counter) = the_loop.counter {
            self.define(counter.index, index);
            let end = self.value(counter.end);
            let inside = self.out.binary(Operator::Less, index, end);
            self.out.assume(inside, true);
        }
        self.list(pass, &the_loop.body);
    }

    /// Emits up to `most` iterations from an index that is below the bound, in a straight line where their bodies allow.
    pub fn guarded_iterations(
        &mut self,
        pass: &mut dyn Pass,
        the_loop: &Loop,
        [first, end, step]: [Value; 3],
        most: u64,
    ) {
        let before = std::mem::replace(&mut self.out.guards_accesses, most > 1);
        // Adding the step could wrap.
        let room = self.out.binary(Operator::Subtract, end, first);
        for round in 0..most {
            let gained = self.out.with_constant(Operator::Multiply, step, round);
            let index = self.out.binary(Operator::Add, first, gained);
            let cannot_wrap = self.out.range(first).high + self.out.range(gained).high <= self.out.ty(first).maximum();
            let inside = if cannot_wrap {
                self.out.binary(Operator::Less, index, end)
            } else {
                self.out.binary(Operator::Less, gained, room)
            };
            if self.out.known(inside) == Some(1) {
                self.iteration(pass, the_loop, index);
            } else {
                self.out.begin_if(inside);
                self.iteration(pass, the_loop, index);
                self.out.end_if();
            }
        }
        self.out.guards_accesses = before;
    }

    /// Copies a loop, with `tail` at the end of each iteration.
    pub fn copy_loop(&mut self, pass: &mut dyn Pass, the_loop: &Loop, unroll: Unroll, tail: &dyn Fn(&mut Builder)) {
        let Some(counter) = the_loop.counter else {
            self.labels[the_loop.label.0] = self.begin_loop(the_loop, unroll);
            self.list(pass, &the_loop.body);
            tail(&mut self.out);
            return self.out.end_loop();
        };
        let bounds = self.bounds(counter);
        self.scope(the_loop.label, &mut |rewriter| {
            rewriter.counted(the_loop, unroll, bounds, counter.work, &mut |rewriter, index| {
                rewriter.iteration(pass, the_loop, index);
                tail(&mut rewriter.out);
            });
        });
    }

    /// Copies a statement as it is, and gives `pass` those inside it.
    pub fn copy(&mut self, pass: &mut dyn Pass, statement: &Statement) {
        match &statement.action {
            Action::Let(value) => {
                let mut definition = self.source.values[value.0];
                let (arity, mut position) = (definition.operator.arity(), 0);
                while position < arity {
                    definition.operands[position] = self.value(definition.operands[position]);
                    position += 1;
                }
                let copy = if self.narrows_values {
                    narrow::compute_cheaply(&mut self.out, definition)
                } else {
                    self.out.compute(definition)
                };
                if self.proven[value.0] {
                    self.out.assume(copy, true);
                }
                self.define(*value, copy);
            }
            Action::Get(value, variable) => {
                let copy = self.out.get(*variable);
                self.define(*value, copy);
            }
            Action::Set(variable, value) => {
                let value = self.value(*value);
                self.out.set(*variable, value);
            }
            Action::Load(results, access) => {
                let access = self.access(*access);
                let copies = self.out.load(access, self.source.ty(results[0]), results.len());
                self.define_all(results, &copies);
            }
            Action::Store(access, values) => {
                let (access, values) = (self.access(*access), self.all(values));
                self.out.store(access, values);
            }
            Action::Check(condition, site) => {
                let condition = self.value(*condition);
                self.out.check(condition, *site);
            }
            Action::Effect(results, Effect::Healthy, _) if !self.can_fail => {
                self.define(results[0], self.out.boolean(true))
            }
            Action::Effect(results, effect, arguments) => {
                let types: Vec<Type> = results.iter().map(|result| self.source.ty(*result)).collect();
                let mut arguments = self.all(arguments);
                if let Some((access, _)) = statement.action.access() {
                    arguments[0] = self.access(access).address;
                }
                let copies = self.out.effect(effect.clone(), arguments, &types);
                self.define_all(results, &copies);
            }
            Action::If(condition, then, otherwise) => {
                self.branch(*condition, &mut |rewriter, truth| {
                    rewriter.list(pass, if truth { then } else { otherwise })
                });
            }
            Action::Scope(label, body) => self.scope(*label, &mut |rewriter| rewriter.list(pass, body)),
            Action::Loop(the_loop) => self.copy_loop(pass, the_loop, the_loop.unroll, &|_| {}),
            Action::Break(label) => self.out.leave(self.labels[label.0]),
        }
    }

    fn begin_loop(&mut self, like: &Loop, unroll: Unroll) -> Label {
        let mut assigned = assigned_variables(&like.body);
        assigned.append(&mut self.also_assigned);
        self.out.begin_loop(unroll, Some(&assigned))
    }

    fn all(&mut self, values: &[Value]) -> Vec<Value> {
        values.iter().map(|value| self.value(*value)).collect()
    }

    fn define_all(&mut self, values: &[Value], copies: &[Value]) {
        values.iter().zip(copies).for_each(|(value, copy)| self.define(*value, *copy));
    }
}
