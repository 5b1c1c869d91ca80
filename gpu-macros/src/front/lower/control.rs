//! Blocks, branches and loops.

use gpu_compiler::ir::{self, Operator, Type, Unroll, Value, Work};
use proc_macro2::Span;

use super::expression::{Purpose, origin};
use super::place::Place;
use super::{Leaf, Leaves, Lowerer, Origin};
use crate::front::tree::*;
use crate::front::types::Ty;
use crate::front::{Error, Result};

impl Lowerer<'_> {
    pub(super) fn block(&mut self, statements: &[Statement], tail: Option<&Expr>) -> Result<Leaves> {
        for statement in statements {
            match statement {
                _ if !self.out.is_reachable() => break,
                Statement::Expr(expression) => {
                    self.at(expression.span);
                    self.value(expression)?;
                }
                Statement::Let(pattern, None, _) => self.declare(pattern)?,
                Statement::Let(pattern, Some(value), otherwise) => {
                    self.at(value.span);
                    self.let_statement(pattern, value, otherwise.as_ref())?;
                }
            }
        }
        let Some(tail) = tail else { return Ok(Vec::new()) };
        self.at(tail.span);
        self.value(tail)
    }

    /// Runs `branch` for each outcome that `condition` can have.
    pub(super) fn fork(
        &mut self,
        condition: Value,
        branch: &mut dyn FnMut(&mut Self, bool) -> Result<()>,
    ) -> Result<()> {
        let condition = self.out.resolve(condition);
        if let Some(truth) = self.out.known(condition) {
            return branch(self, truth == 1);
        }
        self.out.begin_if(condition);
        branch(self, true)?;
        self.out.begin_else();
        branch(self, false)?;
        self.out.end_if();
        Ok(())
    }

    pub(super) fn scope(&mut self, body: &mut dyn FnMut(&mut Self, ir::Label) -> Result<()>) -> Result<()> {
        let label = self.out.begin_scope();
        body(self, label)?;
        self.out.end_scope();
        Ok(())
    }

    pub(super) fn leave_unless(&mut self, condition: Value, label: ir::Label) {
        let unmet = self.out.unary(Operator::Not, condition);
        self.out.leave_if(unmet, label);
    }

    /// The value of `whole`, which each of its paths writes to the place that `paths` is given.
    fn joined(&mut self, whole: &Expr, paths: &mut dyn FnMut(&mut Self, Place) -> Result<()>) -> Result<Leaves> {
        // One past the origin of a temporary that holds the same value.
        let result = self.reserve(&whole.ty, origin(whole) + 1)?;
        paths(self, result)?;
        self.fetch(result, &whole.ty, true)
    }

    fn deliver(&mut self, value: Option<&Expr>, result: Place, ty: &Ty) -> Result<()> {
        let leaves = value.map(|value| self.value(value)).transpose()?;
        self.write(result, ty, &leaves.unwrap_or_default())
    }

    pub(super) fn labeled(&mut self, label: Label, body: &Expr, whole: &Expr) -> Result<Leaves> {
        self.joined(whole, &mut |lowerer, result| {
            lowerer.scope(&mut |lowerer, scope| {
                lowerer.frame.exits.push((label, scope, result, whole.ty.clone()));
                lowerer.deliver(Some(body), result, &whole.ty)?;
                lowerer.frame.exits.pop();
                Ok(())
            })
        })
    }

    pub(super) fn break_out(&mut self, label: Label, value: Option<&Expr>) -> Result<()> {
        let exit = self.frame.exits.iter().rfind(|exit| exit.0 == label).cloned();
        let (_, scope, result, ty) =
            exit.ok_or_else(|| Error::doubtful(self.span(), "a closure cannot leave a loop around it"))?;
        self.deliver(value, result, &ty)?;
        self.out.leave(scope);
        Ok(())
    }

    pub(super) fn conditional(
        &mut self,
        condition: &Expr,
        then: &Expr,
        otherwise: Option<&Expr>,
        whole: &Expr,
    ) -> Result<Leaves> {
        self.joined(whole, &mut |lowerer, result| {
            let mut branch = |lowerer: &mut Self, truth| {
                lowerer.deliver(if truth { Some(then) } else { otherwise }, result, &whole.ty)
            };
            match &condition.kind {
                Kind::Let(pattern, subject) => {
                    let subject = lowerer.subject(subject, &[pattern])?;
                    lowerer.try_arm(pattern, subject, None, &mut branch)
                }
                _ if binds(condition) => {
                    lowerer.attempt(&mut |lowerer, failure| lowerer.require(condition, failure), &mut branch)
                }
                _ => lowerer.scalar(condition).and_then(|condition| lowerer.fork(condition, &mut branch)),
            }
        })
    }

    /// Runs `branch` with whether `test` got to its end, rather than leave by the label that it is given.
    pub(super) fn attempt(
        &mut self,
        test: &mut dyn FnMut(&mut Self, ir::Label) -> Result<()>,
        branch: &mut dyn FnMut(&mut Self, bool) -> Result<()>,
    ) -> Result<()> {
        self.scope(&mut |lowerer, done| {
            lowerer.scope(&mut |lowerer, failure| {
                test(lowerer, failure)?;
                branch(lowerer, true)?;
                lowerer.out.leave(done);
                Ok(())
            })?;
            branch(lowerer, false)
        })
    }

    /// Leaves by `failure` unless a condition holds, and else binds what its `let`s match.
    pub(super) fn require(&mut self, condition: &Expr, failure: ir::Label) -> Result<()> {
        match &condition.kind {
            _ if !self.out.is_reachable() => Ok(()),
            Kind::ShortCircuit(false, left, right) => {
                self.require(left, failure).and_then(|()| self.require(right, failure))
            }
            Kind::Let(pattern, subject) => {
                let subject = self.subject(subject, &[pattern])?;
                self.require_match(pattern, subject, None, failure)
            }
            _ => self.scalar(condition).map(|holds| self.leave_unless(holds, failure)),
        }
    }

    pub(super) fn matching(&mut self, subject: &Expr, arms: &[Arm], whole: &Expr) -> Result<Leaves> {
        let subject = self.subject(subject, &Vec::from_iter(arms.iter().map(|arm| &arm.pattern)))?;
        self.joined(whole, &mut |lowerer, result| lowerer.arms(subject, arms, result, &whole.ty))
    }

    fn arms(&mut self, subject: Place, arms: &[Arm], result: Place, ty: &Ty) -> Result<()> {
        match arms {
            _ if !self.out.is_reachable() => Ok(()),
            [] => self.deliver(None, result, ty),
            [Arm { pattern, guard: None, value }] => {
                self.bind(pattern, subject).and_then(|()| self.deliver(Some(value), result, ty))
            }
            // Many arms follow one another, so that branches do not nest as deep as there are arms.
            _ if arms.len() > 16 => self.scope(&mut |lowerer, done| {
                let (last, earlier) = arms.split_last().expect("there are many");
                for arm in earlier {
                    lowerer.try_arm(&arm.pattern, subject, arm.guard.as_ref(), &mut |lowerer, matches| {
                        if matches {
                            lowerer.deliver(Some(&arm.value), result, ty)?;
                            lowerer.out.leave(done);
                        }
                        Ok(())
                    })?;
                }
                lowerer.arms(subject, std::slice::from_ref(last), result, ty)
            }),
            [arm, rest @ ..] => {
                self.try_arm(&arm.pattern, subject, arm.guard.as_ref(), &mut |lowerer, matches| match matches {
                    true => lowerer.deliver(Some(&arm.value), result, ty),
                    false => lowerer.arms(subject, rest, result, ty),
                })
            }
        }
    }

    pub(super) fn endless_loop(&mut self, unroll: Unroll, body: &Expr, span: Span) -> Result<()> {
        self.at(span);
        self.out.begin_loop(unroll, None);
        self.value(body)?;
        self.out.end_loop();
        Ok(())
    }

    /// `for index in start..end`
    pub(super) fn count_up(
        &mut self,
        start: Value,
        end: Value,
        unroll: Unroll,
        body: &mut dyn FnMut(&mut Self, Value) -> Result<()>,
    ) -> Result<()> {
        let next = self.out.variable(self.out.ty(start));
        self.out.set(next, start);
        let (label, index) = (self.out.begin_loop(unroll, None), self.out.get(next));
        let inside = self.out.binary(Operator::Less, index, end);
        self.leave_unless(inside, label);
        let following = self.out.with_constant(Operator::Add, index, 1);
        self.out.set(next, following);
        body(self, index)?;
        self.out.end_loop();
        Ok(())
    }

    pub(super) fn for_loop(
        &mut self,
        unroll: Unroll,
        pattern: &Pattern,
        source: &Iteration,
        body: &Expr,
        span: Span,
    ) -> Result<()> {
        let iterate = |lowerer: &mut Self, item: Leaves| {
            lowerer.bind_value(pattern, item).and_then(|()| lowerer.value(body)).map(drop)
        };
        match source {
            Iteration::Range(start, end) => {
                let (start, end) = (self.scalar(start)?, self.scalar(end)?);
                self.at(span);
                self.count_up(start, end, unroll, &mut |lowerer, index| iterate(lowerer, vec![Leaf::Value(index)]))
            }
            Iteration::Work(work) => {
                let item = self.begin_work(unroll, work)?;
                iterate(self, item)?;
                self.out.end_loop();
                Ok(())
            }
            Iteration::Iterator(iterator) => {
                let place = self.place(iterator, Purpose::Mutate)?;
                self.at(span);
                let (reference, whole) = (self.borrow(place, &iterator.ty)?, self.out.begin_loop(unroll, None));
                self.pull(&iterator.ty, &reference, whole, &mut |lowerer, item| iterate(lowerer, item))?;
                self.out.end_loop();
                Ok(())
            }
        }
    }

    /// Asks an iterator for an item, and runs `body` unless it skips. If it has no more, that leaves `exhausted`.
    fn pull(
        &mut self,
        iterator: &Ty,
        reference: &Leaves,
        exhausted: ir::Label,
        body: &mut dyn FnMut(&mut Self, Leaves) -> Result<()>,
    ) -> Result<()> {
        self.scope(&mut |lowerer, skipped| {
            lowerer.pulls.push((exhausted, skipped));
            let item = lowerer.call_trait(
                "core::iter",
                ["Iterator", "pull"],
                std::slice::from_ref(iterator),
                vec![reference.clone()],
            )?;
            lowerer.pulls.pop();
            body(lowerer, item)
        })
    }

    /// Asks until there is an item, on behalf of the loop that is asking the caller. Without skips this is no loop.
    pub(super) fn pull_one(
        &mut self,
        reference_ty: &Ty,
        reference: &Leaves,
        item: &Ty,
        origin: Origin,
    ) -> Result<Leaves> {
        let iterator = self.program.table.referent(reference_ty).expect("the primitive takes a reference");
        let (exhausted, _) = *self.pulls.last().expect("only `pull` calls it");
        let (result, found) = (self.reserve(item, origin)?, self.out.begin_loop(Unroll::Auto, None));
        self.pull(&iterator, reference, exhausted, &mut |lowerer, leaves| {
            lowerer.write(result, item, &leaves)?;
            lowerer.out.leave(found);
            Ok(())
        })?;
        self.out.end_loop();
        self.fetch(result, item, true)
    }

    /// Begins a work loop, and gives its item. Rows and columns are counted as one index.
    fn begin_work(&mut self, unroll: Unroll, work: &Expr) -> Result<Leaves> {
        let sides: Vec<Value> = self.value(work)?.into_iter().map(|side| self.materialize(side, Type::U64)).collect();
        let who = self.program.as_library_type(&work.ty).map(|it| self.program.table.shallow(&it.2[1]));
        let (Some(Ty::Number(who)), 1 | 2) = (who, sides.len()) else { return Err(Error::needs_annotation(work.span)) };
        self.at(work.span);
        let (zero, one, out) = (self.usize(0), self.usize(1), &mut self.out);
        let count = sides.iter().fold(one, |count, side| out.binary(Operator::Multiply, count, *side));
        out.begin_loop(unroll, None);
        let index = out.count(
            [zero, count, one],
            Some([Work::Grid, Work::Blocks, Work::Warps, Work::Threads, Work::Lanes][who as usize]),
        );
        let [rows, columns] = sides[..] else { return Ok(vec![Leaf::Value(index)]) };
        let has_columns = out.binary(Operator::Less, zero, columns);
        out.assume(has_columns, true);
        let (row, column) =
            (out.binary(Operator::Divide, index, columns), out.binary(Operator::Remainder, index, columns));
        let is_inside = out.binary(Operator::Less, row, rows);
        out.assume(is_inside, true);
        Ok(vec![Leaf::Value(row), Leaf::Value(column)])
    }
}

fn binds(condition: &Expr) -> bool {
    match &condition.kind {
        Kind::ShortCircuit(false, left, right) => binds(left) || binds(right),
        kind => matches!(kind, Kind::Let(..)),
    }
}
