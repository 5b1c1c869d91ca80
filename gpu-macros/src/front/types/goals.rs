//! What must hold of types that are not known yet.

use std::mem::take;
use std::rc::Rc;

use proc_macro2::Span;
use syn::{FnArg, ReceiverKind, ReturnType};

use super::{Class, Head, Selection, Ty};
use crate::front::items::{ItemId, Syntax};
use crate::front::{Error, Program, Result};

pub(crate) enum Goal {
    /// `arguments[0]: implemented<arguments[1..], name = type, ..>`
    Implements {
        implemented: ItemId,
        arguments: Rc<[Ty]>,
        associated: Vec<(String, Ty)>,
    },
    Callable {
        callee: Ty,
        parameters: Vec<Ty>,
        result: Ty,
    },
    /// A unary operator has its operand on both sides.
    Operator {
        operation: Operation,
        left: Ty,
        right: Ty,
        result: Ty,
    },
    /// `result` is what the body of a function that returns `impl Trait` gives.
    Returns {
        function: Ty,
        result: Ty,
    },
    /// A float that rustc knows the type of, so that falling back to `f64` could be wrong.
    Decided(Ty),
}

/// An operator, by the names of its trait and its method.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Operation {
    pub trait_name: &'static str,
    pub method: &'static str,
}

impl Operation {
    pub fn compares(self) -> bool {
        self.trait_name.starts_with("Partial")
    }

    pub fn module(self) -> &'static str {
        if self.compares() { "core::cmp" } else { "core::ops" }
    }

    pub fn is_unary(self) -> bool {
        matches!(self.method, "neg" | "not")
    }
}

impl Program {
    /// Runs `work` with goals of its own, and then settles all the types that it made.
    pub fn settled<T>(&mut self, span: Span, work: &mut dyn FnMut(&mut Self) -> Result<T>) -> Result<T> {
        self.descend(span)?;
        let (outer, mark) = (take(&mut self.goals), self.table.mark());
        let result = work(self)?;
        self.solve()?;
        // Of the two `impl Add<_> for f32`, rustc too ends up with the one by value.
        while let Some((Goal::Operator { left, right, .. }, _)) =
            self.goals.iter().find(|goal| self.is_stalled(&goal.0))
        {
            let (left, right) = (self.table.peel(left), self.table.peel(right));
            self.table.unify(&left, &right);
            self.solve()?;
        }
        if let Some((_, span)) = self.goals.iter().find(|goal| matches!(goal.0, Goal::Decided(_))) {
            let message = "the kernel compiler cannot see whether this is an `f32` or an `f64`\nWrite `std::f32::consts::` or `std::f64::consts::` before it.";
            return Err(Error::doubtful(*span, message));
        }
        self.table.fall_back(mark);
        self.solve()?;
        self.goals = outer;
        self.depth -= 1;
        Ok(result)
    }

    /// Draws from the goals all that follows so far.
    pub fn solve(&mut self) -> Result<()> {
        let mut progress = !self.goals.is_empty();
        while take(&mut progress) {
            for (goal, span) in take(&mut self.goals) {
                if self.attempt(&goal, span)? {
                    progress = true;
                } else {
                    self.goals.push((goal, span));
                }
            }
        }
        Ok(())
    }

    pub fn float_of_unseen_type(&mut self, span: Span) -> Ty {
        let ty = self.table.fresh(Class::Float);
        self.goals.push((Goal::Decided(ty.clone()), span));
        ty
    }

    /// Attempts a goal, and keeps it if too little is known yet.
    pub fn pursue(&mut self, goal: Goal, span: Span) -> Result<()> {
        if !self.attempt(&goal, span)? {
            self.goals.push((goal, span));
        }
        Ok(())
    }

    /// What a closure that is passed as `callee` is expected to take and give.
    pub fn expected_signature(&self, callee: &Ty) -> Option<(Vec<Ty>, Ty)> {
        self.goals.iter().find_map(|(goal, _)| match goal {
            Goal::Callable { callee: other, parameters, result }
                if self.table.shallow(other) == self.table.shallow(callee) =>
            {
                Some((parameters.clone(), result.clone()))
            }
            _ => None,
        })
    }

    /// What a call of `callee` takes and gives, if it is known to be callable.
    pub fn signature(&mut self, callee: &Ty, span: Span) -> Result<Option<(Vec<Ty>, Ty)>> {
        let Ty::Of(head, arguments) = self.table.shallow(&self.table.peel(callee)) else { return Ok(None) };
        Ok(match head {
            Head::Closure(closure) => {
                let body = &self.closures[closure].body;
                Some((body.parameters.iter().map(|it| it.ty.clone()).collect(), body.value.ty.clone()))
            }
            Head::Constructor(adt, variant) => {
                let fields = self.fields(adt, &arguments, variant)?.into_iter().map(|field| field.1);
                Some((fields.collect(), Ty::Of(Head::Adt(adt), arguments)))
            }
            Head::Item(function) => {
                let (syntax, scope) = (self.items.syntax(function)?, self.scope(function, &arguments)?);
                let Syntax::Function { signature, .. } = &*syntax else { return Ok(None) };
                self.require_bounds(function, &scope, span)?;
                let (parameters, result) = self.declared_signature(signature, &scope)?;
                if matches!(&signature.output, ReturnType::Type(_, ty) if matches!(**ty, syn::Type::ImplTrait(_))) {
                    self.goals.push((Goal::Returns { function: callee.clone(), result: result.clone() }, span));
                }
                Some((parameters, result))
            }
            _ => None,
        })
    }

    pub fn declared_signature(&mut self, signature: &syn::Signature, scope: &super::Scope) -> Result<(Vec<Ty>, Ty)> {
        let mut parameters = Vec::new();
        for input in &signature.inputs {
            let own = || scope.get("Self").cloned().ok_or_else(|| Error::needs_annotation(signature.ident.span()));
            parameters.push(match input {
                FnArg::Typed(typed) => self.convert(&typed.ty, scope)?,
                FnArg::Receiver(receiver) => match &receiver.kind {
                    ReceiverKind::Typed(_, ty) => self.convert(ty, scope)?,
                    ReceiverKind::Reference(..) => own()?.reference(),
                    _ => own()?,
                },
            });
        }
        Ok((parameters, self.convert_result(&signature.output, scope)?))
    }

    pub fn equate(&mut self, found: &Ty, expected: &Ty, span: Span) -> Result<()> {
        if self.table.unify(found, expected) {
            return Ok(());
        }
        let (found, expected) = (self.describe(found), self.describe(expected));
        let message = format!(
            "the kernel compiler expected `{expected}` here, and found `{found}`\nAnnotate the types around it."
        );
        Err(Error::doubtful(span, message))
    }

    fn is_stalled(&self, goal: &Goal) -> bool {
        let Goal::Operator { left, right, .. } = goal else { return false };
        let (left, right) = (self.table.peel(left), self.table.peel(right));
        [(&left, &right), (&right, &left)].iter().any(|(a, b)| self.table.is_open(a) && self.table.scalar(b).is_some())
    }

    /// Tells whether the goal is done with.
    fn attempt(&mut self, goal: &Goal, span: Span) -> Result<bool> {
        match goal {
            Goal::Implements { implemented, arguments, associated } => {
                self.implements(*implemented, arguments, associated, span)
            }
            Goal::Callable { callee, parameters, result } => {
                let Some((own_parameters, own_result)) = self.signature(callee, span)? else { return Ok(false) };
                for (own, expected) in own_parameters.iter().zip(parameters).chain([(&own_result, result)]) {
                    self.equate(own, expected, span)?;
                }
                Ok(true)
            }
            Goal::Operator { operation, left, right, result } => self.operates(*operation, left, right, result, span),
            Goal::Returns { function, result } if self.table.is_known(function) => {
                let given = self.instance(function, span)?.value.ty.clone();
                self.equate(&given, result, span).map(|()| true)
            }
            Goal::Returns { .. } => Ok(false),
            Goal::Decided(ty) => Ok(self.table.is_known(ty)),
        }
    }

    fn implements(
        &mut self,
        implemented: ItemId,
        arguments: &[Ty],
        associated: &[(String, Ty)],
        span: Span,
    ) -> Result<bool> {
        if associated.iter().map(|binding| &binding.1).chain(arguments).all(|ty| self.table.is_known(ty)) {
            return Ok(true);
        }
        let block = match self.probe(implemented, arguments, span)? {
            Selection::Found(block) => block,
            Selection::Ambiguous => return Ok(false),
            // If the `impl` is needed, its use is what gets reported.
            Selection::None => return Ok(true),
        };
        let own = self.apply(block, arguments, span)?;
        for (name, expected) in associated {
            if let Some(member) = self.items.member(block, name) {
                let found = self.alias(member, &own, span)?;
                self.equate(&found, expected, span)?;
            }
        }
        Ok(true)
    }

    fn operates(&mut self, operation: Operation, left: &Ty, right: &Ty, result: &Ty, span: Span) -> Result<bool> {
        let (bare_left, bare_right) = (self.table.peel(left), self.table.peel(right));
        if operation.compares() {
            let is_adt = |ty| matches!(self.table.shallow(ty), Ty::Of(Head::Adt(_), _));
            let sides = self.table.element(&bare_left).zip(self.table.element(&bare_right));
            let (may_differ, mark) = (is_adt(&bare_left) || is_adt(&bare_right), self.table.mark());
            let (a, b) = match sides {
                Some(elements) => elements,
                None if self.table.is_open(&bare_left) || self.table.is_open(&bare_right) => {
                    (left.clone(), right.clone())
                }
                None => (bare_left, bare_right),
            };
            match self.equate(&b, &a, span) {
                Err(_) if may_differ => self.table.roll_back(mark),
                outcome => return outcome.map(|()| true),
            }
        } else if self.table.scalar(&bare_left).is_some() && self.table.scalar(&bare_right).is_some() {
            if !operation.method.starts_with("sh") {
                self.equate(&bare_right, &bare_left, span)?;
            }
            return self.equate(&bare_left, result, span).map(|()| true);
        } else if self.is_half(&bare_left) && self.is_half(&bare_right) {
            self.equate(&bare_right, &bare_left, span)?;
            return self.equate(&bare_left, result, span).map(|()| true);
        } else if self.table.is_open(&bare_left)
            || (self.table.scalar(&bare_left).is_some() && self.table.is_open(&bare_right))
        {
            return Ok(false);
        }
        let implemented = self.items.library_item(operation.module(), operation.trait_name);
        let arguments = &[left.clone(), right.clone()][..if operation.is_unary() { 1 } else { 2 }];
        let output = self.items.member(implemented, "Output").map(|_| ("Output".to_owned(), result.clone()));
        self.implements(implemented, arguments, output.as_slice(), span)
    }
}
