//! Inference variables, and unification that can be taken back.

use std::rc::Rc;

use gpu_compiler::ir::Type;

use super::{Head, Scalar, Ty};

#[derive(Default)]
pub(crate) struct Table {
    variables: Vec<Variable>,
    /// The variables that have been bound, in order.
    trail: Vec<usize>,
}

struct Variable {
    binding: Option<Ty>,
    class: Class,
    is_parameter: bool,
}

/// What an unknown type can become.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Class {
    Any,
    Integer,
    Float,
}

impl Table {
    pub fn fresh(&mut self, class: Class) -> Ty {
        self.variables.push(Variable { binding: None, class, is_parameter: false });
        Ty::Unknown(self.variables.len() - 1)
    }

    /// `ty`, marked as what a type parameter stands for. Generic code calls its traits' methods, not its own.
    pub fn parameter(&mut self, ty: Ty) -> Ty {
        self.variables.push(Variable { binding: Some(ty), class: Class::Any, is_parameter: true });
        Ty::Unknown(self.variables.len() - 1)
    }

    pub fn is_parameter(&self, ty: &Ty) -> bool {
        let Ty::Unknown(index) = ty else { return false };
        let variable = &self.variables[*index];
        variable.is_parameter || variable.binding.as_ref().is_some_and(|next| self.is_parameter(next))
    }

    /// `ty` with its outermost layer known, as far as it can be.
    pub fn shallow(&self, ty: &Ty) -> Ty {
        self.follow(ty).clone()
    }

    /// `ty` with all that is known filled in.
    pub fn resolve(&self, ty: &Ty) -> Ty {
        match self.follow(ty) {
            Ty::Of(head, arguments) if !arguments.is_empty() => Ty::Of(*head, self.resolve_all(arguments)),
            other => other.clone(),
        }
    }

    pub fn resolve_all(&self, types: &[Ty]) -> Rc<[Ty]> {
        types.iter().map(|ty| self.resolve(ty)).collect()
    }

    /// The class of a type that is still unknown.
    pub fn class(&self, ty: &Ty) -> Option<Class> {
        if let Ty::Unknown(index) = self.follow(ty) { Some(self.variables[*index].class) } else { None }
    }

    /// Whether nothing at all is known of `ty`.
    pub fn is_open(&self, ty: &Ty) -> bool {
        matches!(self.class(ty), Some(Class::Any))
    }

    /// The machine type of a scalar; for a literal of unknown type, the one that it falls back to.
    pub fn scalar(&self, ty: &Ty) -> Option<Type> {
        match (self.follow(ty), self.class(ty)) {
            (Ty::Scalar(scalar), _) => Some(scalar.ty),
            (_, Some(Class::Integer)) => Some(Type::I32),
            (_, Some(Class::Float)) => Some(Type::F64),
            _ => None,
        }
    }

    /// The arguments of `ty`, if it has this head.
    pub fn arguments(&self, ty: &Ty, wanted: Head) -> Option<Rc<[Ty]>> {
        match self.follow(ty) {
            Ty::Of(head, arguments) if *head == wanted => Some(arguments.clone()),
            _ => None,
        }
    }

    pub fn referent(&self, ty: &Ty) -> Option<Ty> {
        if let Ty::Of(Head::Reference, referent) = self.follow(ty) { Some(referent[0].clone()) } else { None }
    }

    /// `ty` without its references.
    pub fn peel(&self, ty: &Ty) -> Ty {
        self.referent(ty).map_or_else(|| ty.clone(), |referent| self.peel(&referent))
    }

    /// The element of an array or a slice.
    pub fn element(&self, ty: &Ty) -> Option<Ty> {
        if let Ty::Of(Head::Array | Head::Slice, parts) = self.follow(ty) { Some(parts[0].clone()) } else { None }
    }

    pub fn is_known(&self, ty: &Ty) -> bool {
        !self.mentions(ty, None)
    }

    /// Makes two types equal. A failure may leave some of their parts bound.
    pub fn unify(&mut self, first: &Ty, second: &Ty) -> bool {
        match (self.shallow(first), self.shallow(second)) {
            (Ty::Unknown(a), Ty::Unknown(b)) if a == b => true,
            // The newer of two alike points at the older, which keeps chains short.
            (Ty::Unknown(a), Ty::Unknown(b)) if b > a && self.variables[a].class == self.variables[b].class => {
                self.bind(b, first)
            }
            (Ty::Unknown(a), _) if !self.is_open(second) || self.variables[a].class == Class::Any => {
                self.bind(a, second)
            }
            (_, Ty::Unknown(b)) => self.bind(b, first),
            (Ty::Of(head, ours), Ty::Of(other, theirs)) => {
                head == other && ours.len() == theirs.len() && self.unify_all(&ours, &theirs)
            }
            (a, b) => a == b,
        }
    }

    pub fn unify_all(&mut self, first: &[Ty], second: &[Ty]) -> bool {
        first.iter().zip(second).all(|(a, b)| self.unify(a, b))
    }

    /// The number of variables and of bindings so far.
    pub fn mark(&self) -> (usize, usize) {
        (self.variables.len(), self.trail.len())
    }

    pub fn roll_back(&mut self, (_, bindings): (usize, usize)) {
        for index in self.trail.drain(bindings..) {
            self.variables[index].binding = None;
        }
    }

    /// Makes the literals since `mark` that nothing has constrained `i32` and `f64`, and all bindings since final.
    pub fn fall_back(&mut self, (first, bindings): (usize, usize)) {
        self.trail.truncate(bindings);
        for index in first..self.variables.len() {
            if let Variable { binding: None, class: Class::Integer | Class::Float, .. } = self.variables[index] {
                let default = self.scalar(&Ty::Unknown(index)).map(Scalar::new);
                self.variables[index].binding = default.map(Ty::Scalar);
            }
        }
    }

    fn follow<'a>(&'a self, mut ty: &'a Ty) -> &'a Ty {
        while let Ty::Unknown(index) = ty
            && let Some(binding) = &self.variables[*index].binding
        {
            ty = binding;
        }
        ty
    }

    /// As `follow`, but it stops at a parameter's mark.
    fn shortcut<'a>(&'a self, mut ty: &'a Ty) -> &'a Ty {
        while let Ty::Unknown(index) = ty
            && let Variable { binding: Some(binding), is_parameter: false, .. } = &self.variables[*index]
        {
            ty = binding;
        }
        ty
    }

    fn bind(&mut self, index: usize, to: &Ty) -> bool {
        let fits = match self.variables[index].class {
            Class::Any => !self.mentions(to, Some(index)),
            Class::Integer => self.scalar(to).is_some_and(Type::is_integer),
            Class::Float => self.scalar(to).is_some_and(Type::is_float),
        };
        if fits {
            // Otherwise each `let b = a` would add a link to the chain that `b` is looked up by.
            self.variables[index].binding = Some(self.shortcut(to).clone());
            self.trail.push(index);
        }
        fits
    }

    /// Whether `ty` has this unknown in it, or any.
    fn mentions(&self, ty: &Ty, unknown: Option<usize>) -> bool {
        match self.follow(ty) {
            Ty::Unknown(index) => unknown.is_none_or(|wanted| wanted == *index),
            Ty::Of(_, arguments) => arguments.iter().any(|argument| self.mentions(argument, unknown)),
            _ => false,
        }
    }
}
