//! Blocks, branches, loops, and the ways out of them.

use gpu_compiler::ir::Unroll;
use proc_macro2::Span;
use syn::spanned::Spanned;
use syn::{Attribute, Expr as Syntax, Stmt};

use super::{Checker, TargetKind};
use crate::front::items::item_attributes;
use crate::front::tree::*;
use crate::front::types::{Head, Ty};
use crate::front::{Error, Result};

/// The most that `#[unroll(n)]` can ask for.
const UNROLL_FACTOR_LIMIT: u64 = 256;

impl Checker<'_> {
    pub(super) fn block(&mut self, block: &syn::Block, hint: Option<&Ty>) -> Result<Expr> {
        let (names, module) = (self.names.len(), self.scope.module);
        self.scope.module = self.program.items.enter_block(block, module);
        let (mut statements, mut tail, mut diverges) = (Vec::new(), None, false);
        for (position, statement) in block.stmts.iter().enumerate() {
            refuse_cfg(statement_attributes(statement))?;
            let is_last = position + 1 == block.stmts.len();
            let (value, is_tail) = match statement {
                Stmt::Item(_) => continue,
                Stmt::Local(local) => {
                    statements.push(self.let_statement(local)?);
                    continue;
                }
                Stmt::Expr(value, None) if is_last => (self.infer(value, hint)?, true),
                Stmt::Expr(value, _) => (self.infer(value, None)?, false),
                Stmt::Macro(it) => (self.macro_call(&it.mac)?, is_last && it.semi_token.is_none()),
            };
            if is_tail {
                tail = Some(Box::new(value));
            } else {
                diverges |= self.is_never(&value.ty);
                statements.push(Statement::Expr(value));
            }
        }
        self.names.truncate(names);
        self.scope.module = module;
        // Where a value is wanted and there is none, rustc has made sure that the end is never reached.
        let table = &self.program.table;
        diverges |= hint.is_some_and(|hint| !table.is_open(hint) && table.shallow(hint) != Ty::unit());
        let (ty, span) = match &tail {
            Some(tail) => (tail.ty.clone(), tail.span),
            None => (if diverges { Ty::Never } else { Ty::unit() }, block.brace_token.span.join()),
        };
        Ok(Expr::new(Kind::Block(statements, tail), ty, span))
    }

    fn let_statement(&mut self, local: &syn::Local) -> Result<Statement> {
        let (pattern, ty) = match &local.pat {
            syn::Pat::Type(typed) => (&*typed.pat, self.convert(&typed.ty)?),
            pattern => (pattern, self.fresh()),
        };
        let value = local.init.as_ref().map(|init| self.check(&init.expr, &ty)).transpose()?;
        let otherwise = local.init.as_ref().and_then(|init| init.diverge.as_ref());
        let otherwise = otherwise.map(|(_, block)| self.infer(block, Some(&Ty::Never))).transpose()?;
        Ok(Statement::Let(self.pattern(pattern, &ty)?, value, otherwise))
    }

    pub(super) fn labeled_block(&mut self, block: &syn::ExprBlock, hint: Option<&Ty>) -> Result<Expr> {
        if block.label.is_none() {
            return self.block(&block.block, hint);
        }
        let ty = self.result_type(hint);
        self.open(TargetKind::Block, block.label.as_ref(), ty.clone());
        let value = self.block(&block.block, Some(&ty))?;
        let value = self.coerce(value, &ty)?;
        Ok(self.close(value))
    }

    pub(super) fn conditional(&mut self, conditional: &syn::ExprIf, hint: Option<&Ty>) -> Result<Expr> {
        let names = self.names.len();
        let condition = Box::new(self.check(&conditional.cond, &Ty::BOOL)?);
        let ty = if conditional.else_branch.is_some() { self.result_type(hint) } else { Ty::unit() };
        let then = self.block(&conditional.then_branch, Some(&ty))?;
        let mut diverges = self.is_never(&then.ty) && conditional.else_branch.is_some();
        let then = Box::new(self.coerce(then, &ty)?);
        self.names.truncate(names);
        let otherwise =
            conditional.else_branch.as_ref().map(|(_, it)| self.branch(it, &ty, &mut diverges)).transpose()?;
        let kind = Kind::If(condition, then, otherwise.map(Box::new));
        Ok(Expr::new(kind, if diverges { Ty::Never } else { ty }, conditional.if_token.span))
    }

    pub(super) fn let_test(&mut self, test: &syn::ExprLet) -> Result<Expr> {
        let value = self.infer(&test.expr, None)?;
        let pattern = self.pattern(&test.pat, &value.ty)?;
        Ok(Expr::new(Kind::Let(Box::new(pattern), Box::new(value)), Ty::BOOL, test.let_token.span))
    }

    pub(super) fn matching(&mut self, matching: &syn::ExprMatch, hint: Option<&Ty>) -> Result<Expr> {
        let (subject, ty) = (self.infer(&matching.expr, None)?, self.result_type(hint));
        let (mut arms, mut diverges) = (Vec::new(), true);
        for arm in &matching.arms {
            refuse_cfg(&arm.attrs)?;
            let names = self.names.len();
            let (pattern, guard) = match &arm.pat {
                syn::Pat::Guard(guarded) => (&*guarded.pat, Some(&guarded.guard)),
                pattern => (pattern, None),
            };
            let pattern = self.pattern(pattern, &subject.ty)?;
            let guard = guard.map(|guard| self.check(guard, &Ty::BOOL)).transpose()?;
            arms.push(Arm { pattern, guard, value: self.branch(&arm.body, &ty, &mut diverges)? });
            self.names.truncate(names);
        }
        Ok(Expr::new(
            Kind::Match(Box::new(subject), arms),
            if diverges { Ty::Never } else { ty },
            matching.match_token.span,
        ))
    }

    fn result_type(&mut self, hint: Option<&Ty>) -> Ty {
        hint.cloned().unwrap_or_else(|| self.fresh())
    }

    fn branch(&mut self, value: &Syntax, ty: &Ty, all_diverge: &mut bool) -> Result<Expr> {
        let value = self.infer(value, Some(ty))?;
        *all_diverge &= self.is_never(&value.ty);
        self.coerce(value, ty)
    }

    pub(super) fn endless_loop(&mut self, the_loop: &syn::ExprLoop, hint: Option<&Ty>) -> Result<Expr> {
        let ty = self.result_type(hint);
        self.open(TargetKind::Loop, the_loop.label.as_ref(), ty);
        let kind = Kind::Loop(self.unrolling(&the_loop.attrs)?, Box::new(self.iteration(&the_loop.body)?));
        Ok(self.close(Expr::new(kind, Ty::Never, the_loop.loop_token.span)))
    }

    pub(super) fn while_loop(&mut self, the_loop: &syn::ExprWhile) -> Result<Expr> {
        let (names, span) = (self.names.len(), the_loop.while_token.span);
        self.open(TargetKind::Loop, the_loop.label.as_ref(), Ty::unit());
        let end = self.jump(self.targets.len() - 1, None, span)?;
        let (condition, body) = (self.check(&the_loop.cond, &Ty::BOOL)?, self.iteration(&the_loop.body)?);
        self.names.truncate(names);
        let step = Expr::new(Kind::If(Box::new(condition), Box::new(body), Some(Box::new(end))), Ty::unit(), span);
        let kind = Kind::Loop(self.unrolling(&the_loop.attrs)?, Box::new(step));
        Ok(self.close(Expr::new(kind, Ty::Never, span)))
    }

    pub(super) fn for_loop(&mut self, the_loop: &syn::ExprForLoop) -> Result<Expr> {
        let (iteration, item) = self.iterations(&the_loop.expr)?;
        let names = self.names.len();
        let kind = if matches!(iteration, Iteration::Work(_)) { TargetKind::WorkLoop } else { TargetKind::Loop };
        self.open(kind, the_loop.label.as_ref(), Ty::unit());
        let (pattern, body) = (self.pattern(&the_loop.pat, &item)?, self.iteration(&the_loop.body)?);
        self.names.truncate(names);
        let kind = Kind::For(self.unrolling(&the_loop.attrs)?, Box::new(pattern), iteration, Box::new(body));
        Ok(self.close(Expr::new(kind, Ty::unit(), the_loop.for_token.span)))
    }

    /// What a `for` runs over, and the type of its items.
    fn iterations(&mut self, source: &Syntax) -> Result<(Iteration, Ty)> {
        if let Syntax::Range(syn::ExprRange {
            start: Some(start),
            end: Some(end),
            limits: syn::RangeLimits::HalfOpen(_),
            ..
        }) = source
        {
            let item = self.fresh();
            let (start, end) = (self.check(start, &item)?, self.check(end, &item)?);
            return Ok((Iteration::Range(Box::new(start), Box::new(end)), item));
        }
        let source = self.infer(source, None)?;
        let span = source.span;
        self.known(&source.ty, span)?;
        if let Some(("work", _, arguments)) = self.program.as_library_type(&source.ty) {
            let extent = arguments[0].clone();
            let sides = self.program.table.arguments(&extent, Head::Tuple).unwrap_or_else(|| [extent.clone()].into());
            sides.iter().try_for_each(|side| self.program.equate(side, &Ty::USIZE, span))?;
            return Ok((Iteration::Work(Box::new(source)), extent));
        }
        let iterator = self.library_call("core::iter", "iterate", vec![source], span)?;
        let implemented = self.program.items.library_item("core::iter", "Iterator");
        let item = self.program.project(implemented, [iterator.ty.clone()].into(), "Item".into(), span);
        self.program.solve()?;
        Ok((Iteration::Iterator(Box::new(iterator)), item))
    }

    /// The body of a loop, which `continue` leaves.
    fn iteration(&mut self, body: &syn::Block) -> Result<Expr> {
        self.open(TargetKind::Iteration, None, Ty::unit());
        let body = self.block(body, Some(&Ty::unit()))?;
        Ok(self.close(body))
    }

    fn unrolling(&mut self, attributes: &[Attribute]) -> Result<Unroll> {
        let Some(attribute) = attributes.iter().find(|it| it.path().is_ident("unroll")) else {
            return Ok(Unroll::Auto);
        };
        if matches!(attribute.meta, syn::Meta::Path(_)) {
            return Ok(Unroll::Full);
        }
        let refused = || {
            Error::refused(
                attribute.meta.span(),
                format!("write `#[unroll]`, or a factor from 1 to {UNROLL_FACTOR_LIMIT}: `#[unroll(4)]`"),
            )
        };
        let factor = self.program.number(&attribute.parse_args().map_err(|_| refused())?, &self.scope)?;
        match self.program.table.shallow(&factor) {
            Ty::Number(factor @ 1..=UNROLL_FACTOR_LIMIT) => Ok(Unroll::By(factor as u32)),
            _ => Err(refused()),
        }
    }

    pub(super) fn break_out(&mut self, exit: &syn::ExprBreak) -> Result<Expr> {
        let target = self.find_target(exit.label.as_ref(), exit.break_token.span)?;
        self.jump(target, exit.expr.as_deref(), exit.break_token.span)
    }

    pub(super) fn continue_loop(&mut self, exit: &syn::ExprContinue) -> Result<Expr> {
        let target = self.find_target(exit.label.as_ref(), exit.continue_token.span)?;
        self.jump(target + 1, None, exit.continue_token.span)
    }

    pub(super) fn return_from(&mut self, exit: &syn::ExprReturn) -> Result<Expr> {
        self.jump(self.function_target(), exit.expr.as_deref(), exit.return_token.span)
    }

    /// `match value { Some(inner) => inner, None => return None }`
    pub(super) fn question_mark(&mut self, question: &syn::ExprTry) -> Result<Expr> {
        let (subject, span) = (self.infer(&question.expr, None)?, question.question_token.span);
        self.known(&subject.ty, span)?;
        let Some((_, "Option", arguments)) = self.program.as_library_type(&subject.ty) else {
            return Err(Error::refused(span, "in a kernel, `?` works on `Option` only\nUse `.ok()?` or a `match`."));
        };
        let (inner, other, local) = (arguments[0].clone(), self.fresh(), self.locals.len());
        self.locals.push(inner.clone());
        let (target, none) = (self.function_target(), self.program.library_type("core::option", "Option", [other]));
        let label = self.use_target(target, span)?;
        self.program.equate(&none, &self.targets[target].ty, span)?;

        let binding = PatternKind::Bind(Binding { local, mutable: false, by_reference: false }, None);
        let some = PatternKind::Variant(1, vec![(0, Pattern { kind: binding, ty: inner.clone() })]);
        let exit = Kind::Break(label, Some(Box::new(Expr::new(Kind::Construct(0, Vec::new(), None), none, span))));
        let arms = [(some, Kind::Local(local)), (PatternKind::Wild, exit)].map(|(pattern, value)| Arm {
            pattern: Pattern { kind: pattern, ty: subject.ty.clone() },
            guard: None,
            value: Expr::new(value, inner.clone(), span),
        });
        Ok(Expr::new(Kind::Match(Box::new(subject), arms.into()), inner, span))
    }

    fn function_target(&self) -> usize {
        self.targets.iter().rposition(|target| target.kind == TargetKind::Function).unwrap_or(usize::MAX)
    }

    fn find_target(&self, label: Option<&syn::Lifetime>, span: Span) -> Result<usize> {
        let name = label.map(|label| label.ident.to_string());
        let found = self.targets.iter().rposition(|target| match name {
            Some(_) => target.name == name,
            None => matches!(target.kind, TargetKind::Loop | TargetKind::WorkLoop),
        });
        found.ok_or_else(|| Error::doubtful(span, "there is no such loop"))
    }

    fn jump(&mut self, target: usize, value: Option<&Syntax>, span: Span) -> Result<Expr> {
        let (label, ty) = (self.use_target(target, span)?, self.targets[target].ty.clone());
        let value = match value {
            Some(value) => Some(Box::new(self.check(value, &ty)?)),
            None => self.program.equate(&Ty::unit(), &ty, span).map(|()| None)?,
        };
        Ok(Expr::new(Kind::Break(label, value), Ty::Never, span))
    }

    fn use_target(&mut self, target: usize, span: Span) -> Result<Label> {
        let left = self
            .targets
            .get(target..)
            .filter(|it| !it.is_empty())
            .ok_or_else(|| Error::doubtful(span, "there is nothing to leave"))?;
        if left.iter().any(|target| target.kind == TargetKind::WorkLoop) {
            let message =
                "many threads share this loop's iterations, so one cannot end it\nUse `continue` to skip an iteration.";
            return Err(Error::refused(span, message));
        }
        self.targets[target].is_used = true;
        Ok(self.targets[target].label)
    }
}

fn statement_attributes(statement: &Stmt) -> &[Attribute] {
    // syn gives the attributes of a statement to the expression that starts it.
    fn of_expression(expression: &Syntax) -> &[Attribute] {
        macro_rules! table {
            ($($kind:ident)*) => { match expression { $(Syntax::$kind(it) => &it.attrs,)* _ => &[] } };
        }
        match expression {
            Syntax::Assign(syn::ExprAssign { left, .. }) | Syntax::Binary(syn::ExprBinary { left, .. }) => {
                of_expression(left)
            }
            _ => {
                table!(Block Break Call Continue Field ForLoop If Index Loop Macro Match MethodCall Paren Path Return Try Tuple Unary Unsafe While)
            }
        }
    }
    match statement {
        Stmt::Local(local) => &local.attrs,
        Stmt::Item(item) => item_attributes(item),
        Stmt::Expr(expression, _) => of_expression(expression),
        Stmt::Macro(call) => &call.attrs,
    }
}

fn refuse_cfg(attributes: &[Attribute]) -> Result<()> {
    match attributes.iter().find(|attribute| attribute.path().is_ident("cfg")) {
        Some(attribute) => Err(Error::refused(
            attribute.path().span(),
            "a macro cannot tell whether a `cfg` holds\nPut it on a `#[device]` function or constant, above `#[device]`.",
        )),
        None => Ok(()),
    }
}
