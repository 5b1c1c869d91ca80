//! Calls, which are all inlined.

use std::mem::replace;

use super::expression::{Purpose, origin};
use super::place::Place;
use super::{Frame, Leaves, Lowerer};
use crate::front::tree::{Body, Expr};
use crate::front::types::{Head, Ty};
use crate::front::{Error, Result};

impl Lowerer<'_> {
    pub(super) fn call(&mut self, callee: &Expr, arguments: &[Expr], result: &Ty) -> Result<Leaves> {
        let ty = self.program.table.resolve(&callee.ty);
        let environment = match ty {
            Ty::Of(Head::Closure(_), _) => Some(self.place(callee, Purpose::Mutate)?),
            _ => self.value(callee).map(|_| None)?,
        };
        let values: Vec<Leaves> = arguments.iter().map(|argument| self.value(argument)).collect::<Result<_>>()?;
        if !self.out.is_reachable() {
            return self.undefined(result);
        }
        self.at(callee.span);
        match (&ty, environment) {
            (Ty::Of(Head::Closure(closure), _), Some(environment)) => self.call_closure(*closure, environment, values),
            (Ty::Of(Head::Constructor(_, variant), _), _) => {
                self.variant(result, *variant, values.into_iter().enumerate().collect(), None)
            }
            (Ty::Of(Head::Item(function), _), _) if self.is_primitive(*function) => {
                let name = self.program.items[*function].name.clone();
                if name == "pull_one" {
                    return self.pull_one(&arguments[0].ty, &values[0], result, origin(callee));
                }
                let typed: Vec<_> = values.into_iter().zip(arguments.iter().map(|argument| &argument.ty)).collect();
                self.primitive(&name, &ty, &typed, result)
            }
            _ => self.call_function(&ty, values),
        }
    }

    pub(super) fn call_function(&mut self, function: &Ty, arguments: Vec<Leaves>) -> Result<Leaves> {
        let function = self.program.table.resolve(function);
        let body = self.program.instance(&function, self.span())?;
        // The library calls itself through the user's closures, which nest no deeper than they are written.
        if !body.is_library && self.calls.contains(&function) {
            let message = "kernels inline every call, so they cannot recurse\nWrite it as a loop, with an array for a stack if it needs one.";
            return Err(Error::refused(self.span(), message));
        }
        self.calls.push(function);
        let leaves = self.inline(&body, Vec::new(), arguments)?;
        self.calls.pop();
        Ok(leaves)
    }

    /// Calls a method of one of the library's traits, given the trait's arguments.
    pub(super) fn call_trait(
        &mut self,
        module: &str,
        [name, method]: [&str; 2],
        types: &[Ty],
        arguments: Vec<Leaves>,
    ) -> Result<Leaves> {
        let implemented = self.program.items.library_item(module, name);
        let method = self.program.items.member(implemented, method).expect("the library's traits have their methods");
        self.call_function(&Ty::of(Head::Item(method), types), arguments)
    }

    /// The value of a closure: what it captures, or references to that.
    pub(super) fn capture(&mut self, closure: usize) -> Result<Leaves> {
        let (closure, mut leaves) = (self.program.closures[closure].clone(), Vec::new());
        for (local, ty) in &closure.captures {
            let place =
                self.frame.locals.get(*local).copied().flatten().ok_or_else(|| Error::needs_annotation(self.span()))?;
            leaves.extend(if closure.moves { self.read(place, ty)? } else { self.borrow(place, ty)? });
        }
        Ok(leaves)
    }

    fn call_closure(&mut self, id: usize, environment: Place, arguments: Vec<Leaves>) -> Result<Leaves> {
        let (closure, shape) = (self.program.closures[id].clone(), self.shape(&Ty::of(Head::Closure(id), []))?);
        let mut locals = vec![None; closure.captures.iter().map(|capture| capture.0 + 1).max().unwrap_or(0)];
        for ((local, ty), member) in closure.captures.iter().zip(&shape.variants[0]) {
            let mut place = self.member(environment, member);
            if !closure.moves {
                let reference = self.read(place, &member.ty)?;
                place = self.dereference(&reference, ty)?;
            }
            locals[*local] = Some(place);
        }
        self.inline(&closure.body, locals, arguments)
    }

    pub(super) fn inline(&mut self, body: &Body, locals: Vec<Option<Place>>, arguments: Vec<Leaves>) -> Result<Leaves> {
        self.refuse_if_too_large()?;
        let caller = replace(&mut self.frame, Frame { locals, exits: Vec::new(), is_library: body.is_library });
        let location = self.out.location;
        for (parameter, leaves) in body.parameters.iter().zip(arguments) {
            self.bind_value(parameter, leaves)?;
        }
        let leaves = self.value(&body.value)?;
        (self.frame, self.out.location) = (caller, location);
        Ok(leaves)
    }
}
