//! Infers the types in one instance of a function, the way rustc does: in source order, with goals for what must wait.
//!
//! The syntax is allow-listed: whatever is not handled here is refused, never skipped.

mod call;
mod control;
mod expression;
mod macros;
mod operator;
mod path;
mod pattern;

use std::rc::Rc;

use proc_macro2::{Ident, Span};
use syn::FnArg;
use syn::ext::IdentExt;

pub(crate) use macros::{captured_names, macro_arguments};
pub(crate) use pattern::is_binding;

use super::bindings::Bindings;
use super::items::Syntax;
use super::tree::*;
use super::types::{Class, Head, Scope, Ty};
use super::{Error, Program, Result};

struct Checker<'a> {
    program: &'a mut Program,
    scope: Scope,
    is_library: bool,
    locals: Vec<Ty>,
    /// The locals in scope.
    names: Bindings<(Span, Local)>,
    targets: Vec<Target>,
    labels: usize,
    /// For each closure around the current expression: its first own local, and the earlier ones that it uses.
    closures: Vec<(Local, Vec<Local>)>,
}

/// Something that `break`, `continue` or `return` can leave.
struct Target {
    kind: TargetKind,
    name: Option<String>,
    label: Label,
    ty: Ty,
    is_used: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum TargetKind {
    Function,
    Block,
    Loop,
    /// A loop whose iterations many threads share, so that none can end it.
    WorkLoop,
    Iteration,
}

impl Program {
    /// The body that a call of the function, or a use of the constant, runs.
    pub fn instance(&mut self, item: &Ty, span: Span) -> Result<Rc<Body>> {
        let key = self.table.resolve(item);
        match self.bodies.get(&key) {
            Some(Some(body)) => return Ok(body.clone()),
            Some(None) => return Err(Error::doubtful(span, "the type of this depends on itself")),
            None => self.bodies.insert(key.clone(), None),
        };
        Self::refuse_if_vast(&key, span)?;
        let Ty::Of(Head::Item(member), arguments) = &key else {
            return Err(Error::doubtful(span, "this is not a function"));
        };
        let (item, arguments) = self.implementation(*member, arguments, span)?;
        let is_library = self.items.library_path(item).is_some();
        let body = self.settled(span, &mut |program| {
            // The library is written to pick the most particular method of each type.
            let mark = |ty: &Ty| if is_library { ty.clone() } else { program.table.parameter(ty.clone()) };
            let arguments: Vec<Ty> = arguments.iter().map(mark).collect();
            let (syntax, scope) = (program.items.syntax(item)?, program.scope(item, &arguments)?);
            let mut checker = Checker::new(program, scope);
            match &*syntax {
                Syntax::Function { signature, body: Some(block), .. } => checker.function(signature, block),
                Syntax::Constant { ty, value: Some(value) } => {
                    let ty = checker.convert(ty)?;
                    checker.constant(value, &ty)
                }
                _ => Err(Error::refused(span, "this is only for the host: it is marked `#[host]` or `#[cfg]`")),
            }
        });
        let body = Rc::new(body.map_err(|error| if is_library { Error { span, ..error } } else { error })?);
        self.bodies.insert(key, Some(body.clone()));
        Ok(body)
    }

    /// An expression outside any function, such as the length of an array.
    pub fn check_constant(&mut self, value: &syn::Expr, scope: &Scope, span: Span) -> Result<Body> {
        self.settled(span, &mut |program| {
            let mut checker = Checker::new(program, scope.clone());
            let value = checker.infer(value, None)?;
            // A const generic argument may be of any integer type.
            checker.program.table.unify(&value.ty, &Ty::USIZE);
            Ok(Body { parameters: Vec::new(), value, is_library: checker.is_library })
        })
    }
}

impl<'a> Checker<'a> {
    fn new(program: &'a mut Program, scope: Scope) -> Self {
        let is_library = program.items.module_path(scope.module).is_some();
        let (locals, targets, closures) = Default::default();
        Self { program, scope, is_library, locals, names: Bindings::new(), targets, labels: 0, closures }
    }

    fn function(&mut self, signature: &syn::Signature, block: &syn::Block) -> Result<Body> {
        if let Some(keyword) = signature.asyncness {
            return Err(Error::refused(keyword.span, "kernels cannot be `async`"));
        }
        let (types, result) = self.program.declared_signature(signature, &self.scope)?;
        let mut parameters = Vec::new();
        for (input, ty) in signature.inputs.iter().zip(types) {
            parameters.push(match input {
                FnArg::Typed(typed) => self.pattern(&typed.pat, &ty)?,
                FnArg::Receiver(receiver) => {
                    let local = self.declare(&receiver.self_token.into(), ty.clone());
                    let binding = Binding { local, mutable: receiver.mutability.is_some(), by_reference: false };
                    Pattern { kind: PatternKind::Bind(binding, None), ty }
                }
            });
        }
        let value = self.returning(result, &mut |checker, result| {
            let value = checker.block(block, Some(result))?;
            checker.coerce(value, result)
        })?;
        Ok(Body { parameters, value, is_library: self.is_library })
    }

    fn constant(&mut self, value: &syn::Expr, ty: &Ty) -> Result<Body> {
        Ok(Body { parameters: Vec::new(), value: self.check(value, ty)?, is_library: self.is_library })
    }

    /// The body of a function or a closure, which `return` leaves.
    fn returning(&mut self, result: Ty, body: &mut dyn FnMut(&mut Self, &Ty) -> Result<Expr>) -> Result<Expr> {
        self.open(TargetKind::Function, None, result.clone());
        let value = body(self, &result)?;
        Ok(Expr { ty: result, ..self.close(value) })
    }

    /// An expression that must be of type `ty`, or coerce to it.
    fn check(&mut self, expression: &syn::Expr, ty: &Ty) -> Result<Expr> {
        let value = self.infer(expression, Some(ty))?;
        self.coerce(value, ty)
    }

    fn coerce(&mut self, mut value: Expr, to: &Ty) -> Result<Expr> {
        if self.is_never(&value.ty) {
            return Ok(value.wrap(Kind::Absurd, to.clone()));
        }
        if let Some(wanted) = self.program.table.referent(to) {
            self.program.solve()?;
            let table = &self.program.table;
            let is_final = |ty: &Ty| table.referent(ty).is_none() && !table.is_open(ty);
            while let Some(referent) =
                table.referent(&value.ty).filter(|it| table.referent(it).is_some() && is_final(&wanted))
            {
                value = value.wrap(Kind::Deref, referent);
            }
            if table.arguments(&wanted, Head::Slice).is_some()
                && let Some(array) = table.referent(&value.ty).and_then(|it| table.arguments(&it, Head::Array))
            {
                value = value.wrap(Kind::Unsize, Ty::of(Head::Slice, [array[0].clone()]).reference());
            }
        }
        self.program.equate(&value.ty, to, value.span)?;
        Ok(value)
    }

    /// The outermost layer of a type, which must be known by now.
    fn known(&mut self, ty: &Ty, span: Span) -> Result<Ty> {
        if self.program.table.class(ty).is_some() {
            self.program.solve()?;
        }
        if self.program.table.is_open(ty) {
            Err(Error::needs_annotation(span))
        } else {
            Ok(self.program.table.shallow(ty))
        }
    }

    /// `value` behind all its references.
    fn peel(&mut self, mut value: Expr) -> Result<Expr> {
        while let Ty::Of(Head::Reference, referent) = self.known(&value.ty, value.span)? {
            value = value.wrap(Kind::Deref, referent[0].clone());
        }
        Ok(value)
    }

    fn is_never(&self, ty: &Ty) -> bool {
        matches!(self.program.table.shallow(ty), Ty::Never)
    }

    fn convert(&mut self, ty: &syn::Type) -> Result<Ty> {
        self.program.convert(ty, &self.scope)
    }

    fn fresh(&mut self) -> Ty {
        self.program.table.fresh(Class::Any)
    }

    fn declare(&mut self, name: &Ident, ty: Ty) -> Local {
        self.locals.push(ty);
        self.names.push(name.unraw().to_string(), (name.span(), self.locals.len() - 1));
        self.locals.len() - 1
    }

    fn local(&mut self, name: &str, span: Span) -> Option<Expr> {
        let name = name.strip_prefix("r#").unwrap_or(name);
        let mut candidates = self.names.of(name);
        let (_, &(declared_at, mut local)) = candidates.next()?;
        // `macro_rules!` keeps its own locals apart from its caller's, and only a span's text shows whose it is.
        let hygiene = |span: Span| format!("{:?}", span.located_at(Span::call_site()));
        if let Some(shadowed) = candidates.next() {
            let wanted = hygiene(span);
            if hygiene(declared_at) != wanted {
                let mut outer = std::iter::once(shadowed).chain(candidates).map(|it| it.1);
                local = outer.find(|it| hygiene(it.0) == wanted).map_or(local, |it| it.1);
            }
        }
        for (first_own, captures) in &mut self.closures {
            if local < *first_own && !captures.contains(&local) {
                captures.push(local);
            }
        }
        Some(Expr::new(Kind::Local(local), self.locals[local].clone(), span))
    }

    fn open(&mut self, kind: TargetKind, name: Option<&syn::Label>, ty: Ty) {
        self.labels += 1;
        let name = name.map(|label| label.name.ident.to_string());
        self.targets.push(Target { kind, name, label: self.labels, ty, is_used: false });
    }

    /// Ends the innermost target, whose body is `value`.
    fn close(&mut self, value: Expr) -> Expr {
        match self.targets.pop() {
            Some(Target { label, ty, is_used: true, .. }) => {
                Expr { span: value.span, ty, kind: Kind::Labeled(label, Box::new(value)) }
            }
            _ => value,
        }
    }
}
