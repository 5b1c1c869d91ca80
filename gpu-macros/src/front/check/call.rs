//! Calls, method calls and closures.

use std::rc::Rc;

use proc_macro2::Span;
use syn::ReturnType;

use super::Checker;
use crate::front::items::{ItemId, Syntax};
use crate::front::tree::{Body, Closure, Expr, Kind};
use crate::front::types::{Head, Ty};
use crate::front::{Error, Result};

impl Checker<'_> {
    pub(super) fn call(&mut self, call: &syn::ExprCall, hint: Option<&Ty>) -> Result<Expr> {
        let callee = self.infer(&call.func, None)?;
        let callee = self.peel(callee)?;
        self.apply(callee, Vec::new(), &Vec::from_iter(&call.args), hint)
    }

    pub(super) fn method_call(&mut self, call: &syn::ExprMethodCall, hint: Option<&Ty>) -> Result<Expr> {
        let (name, span) = (call.method.to_string(), call.method.span());
        let mut receiver = self.infer(&call.receiver, None)?;
        let original = self.program.table.peel(&receiver.ty);
        let (member, outer, receiver) = loop {
            let shallow = self.known(&receiver.ty, span)?;
            let (ty, referent) = (receiver.ty.clone(), self.program.table.referent(&shallow));
            let by_value = (!matches!(shallow, Ty::Of(Head::Slice, _))).then(|| (ty.clone(), Some(false)));
            let as_it_is = Vec::from_iter(referent.clone().map(|it| (it, Some(true))).into_iter().chain(by_value));
            if let Some(referent) = &referent {
                self.known(referent, span)?;
            }
            if let Some((member, outer)) = self.find_member(&as_it_is, &name, span)? {
                break (member, outer, receiver);
            }
            if let Some((member, outer)) =
                self.find_member(&[(ty.clone(), Some(true)), (ty.reference(), Some(false))], &name, span)?
            {
                break (member, outer, receiver.borrow(self.mutates_self(member)?));
            }
            receiver = match (referent, shallow) {
                (Some(referent), _) => receiver.wrap(Kind::Deref, referent),
                (_, Ty::Of(Head::Array, parts)) => {
                    let slice = Ty::of(Head::Slice, [parts[0].clone()]);
                    let member = self.find_member(&[(slice.clone(), Some(true))], &name, span)?;
                    let mutable = member.map_or(Ok(false), |(member, _)| self.mutates_self(member))?;
                    receiver.borrow(mutable).wrap(Kind::Unsize, slice.reference())
                }
                _ => return Err(self.no_such_member(&original, &name, span)),
            };
        };
        let callee = self.instantiate(member, &outer, call.turbofish.iter().flat_map(|it| &it.args), span)?;
        self.apply(callee, vec![receiver], &Vec::from_iter(&call.args), hint)
    }

    fn mutates_self(&mut self, method: ItemId) -> Result<bool> {
        let Syntax::Function { signature, .. } = &*self.program.items.syntax(method)? else { return Ok(false) };
        Ok(matches!(signature.receiver().map(|it| &it.kind), Some(syn::ReceiverKind::Reference(_, _, Some(_)))))
    }

    pub(super) fn library_call(&mut self, module: &str, name: &str, arguments: Vec<Expr>, span: Span) -> Result<Expr> {
        let function = self.program.items.library_item(module, name);
        let callee = self.instantiate(function, &[], std::iter::empty(), span)?;
        self.apply(callee, arguments, &[], None)
    }

    /// A call whose first arguments are checked already.
    pub(super) fn apply(
        &mut self,
        callee: Expr,
        checked: Vec<Expr>,
        written: &[&syn::Expr],
        hint: Option<&Ty>,
    ) -> Result<Expr> {
        let span = callee.span;
        let signature =
            self.program.signature(&callee.ty, span)?.filter(|it| it.0.len() == checked.len() + written.len());
        let (parameters, result) =
            signature.ok_or_else(|| Error::doubtful(span, "this cannot be called with these arguments"))?;
        let mut arguments = Vec::new();
        for (argument, parameter) in checked.into_iter().zip(&parameters) {
            arguments.push(Some(self.coerce(argument, parameter)?));
        }
        self.follow_hint(&result, hint);
        let first = arguments.len();
        arguments.resize_with(parameters.len(), || None);
        // Closures go last, when the most is known of what they take.
        for closures in [false, true] {
            for (position, argument) in written.iter().enumerate() {
                if matches!(argument, syn::Expr::Closure(_)) == closures {
                    arguments[first + position] = Some(self.check(argument, &parameters[first + position])?);
                }
            }
        }
        self.program.solve()?;
        Ok(Expr::new(Kind::Call(Box::new(callee), arguments.into_iter().flatten().collect()), result, span))
    }

    pub(super) fn closure(&mut self, closure: &syn::ExprClosure, hint: Option<&Ty>) -> Result<Expr> {
        let span = closure.inputs_begin.span;
        if closure.asyncness.is_some() {
            return Err(Error::refused(span, "kernels cannot be `async`"));
        }
        self.program.solve()?;
        let expected = hint.and_then(|hint| self.program.expected_signature(hint));
        let (types, result) = expected
            .filter(|it| it.0.len() == closure.inputs.len())
            .unwrap_or_else(|| (closure.inputs.iter().map(|_| self.fresh()).collect(), self.fresh()));
        if let ReturnType::Type(_, written) = &closure.output {
            let written = self.convert(written)?;
            self.program.equate(&written, &result, span)?;
        }
        let names = self.names.len();
        self.closures.push((self.locals.len(), Vec::new()));
        let parameters =
            closure.inputs.iter().zip(&types).map(|(input, ty)| self.pattern(input, ty)).collect::<Result<_>>()?;
        let value = self.returning(result, &mut |checker, result| checker.check(&closure.body, result))?;
        self.names.truncate(names);
        let captured = self.closures.pop().into_iter().flat_map(|closure| closure.1);
        let captures = captured.map(|local| (local, self.locals[local].clone())).collect();
        let body = Body { parameters, value, is_library: self.is_library };
        self.program.closures.push(Rc::new(Closure { body, captures, moves: closure.capture.is_some() }));
        let id = self.program.closures.len() - 1;
        Ok(Expr::new(Kind::Closure(id), Ty::of(Head::Closure(id), []), span))
    }
}
