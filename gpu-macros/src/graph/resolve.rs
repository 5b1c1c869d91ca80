//! What can be told of a graph from its names alone: its faults, its sizes, and which arguments are pins.

use std::collections::{HashMap, HashSet};

use quote::ToTokens;
use syn::{Error, Expr, Generics, Ident, Pat, parse_quote_spanned};

use super::lengths::{is_fixed, places, variables};
use super::tree::{Action, Argument, Array, Form, Graph, Kind, Node, Place, Role, Statement, Whole, Written};

pub(super) struct Resolved {
    /// The names in lengths that nothing declares, in order of appearance.
    pub sizes: Vec<Ident>,
    /// All the faults, each at its token.
    pub errors: Vec<Error>,
}

#[derive(Clone)]
enum Binding {
    /// Known when the graph is built.
    Value,
    Scalar,
    Pin(Box<Pin>),
}

#[derive(Clone)]
struct Pin {
    kind: Kind,
    is_group: bool,
    fixed_len: Option<Expr>,
    /// Whether an arrow can lead to it any number of times.
    is_variable: bool,
    /// What has been written of it: fields, or `None` for the whole.
    written: HashSet<Option<Ident>>,
}

struct Resolver<'a> {
    generics: &'a Generics,
    scope: HashMap<Ident, Binding>,
    /// How many arrows that lead to each name are still to come.
    coming: HashMap<Ident, usize>,
    loop_depth: usize,
    resolved: Resolved,
}

pub(super) fn resolve(graph: &mut Graph) -> Resolved {
    let (generics, resolved) = (&graph.header.generics, Resolved { sizes: Vec::new(), errors: Vec::new() });
    let mut resolver = Resolver { generics, scope: HashMap::new(), coming: HashMap::new(), loop_depth: 0, resolved };
    resolver.count_arrows(&graph.body);
    for parameter in &graph.parameters {
        let binding = match &parameter.role {
            Role::Constant(_) => Binding::Value,
            Role::Scalar(_) => Binding::Scalar,
            Role::Pin(kind, form) => resolver.pin(*kind, form, *kind == Kind::InPlace),
        };
        resolver.declare(&parameter.name, binding);
    }
    for parameter in &graph.parameters {
        if let Role::Pin(_, form) = &parameter.role {
            resolver.note_sizes(form);
        }
    }
    graph.body.iter_mut().for_each(|statement| resolver.statement(statement));
    for parameter in graph.parameters.iter().filter(|parameter| matches!(parameter.role, Role::Pin(Kind::Output, _))) {
        if matches!(&resolver.scope[&parameter.name], Binding::Pin(pin) if pin.kind == Kind::Output && pin.written.is_empty())
        {
            resolver.refuse(&parameter.name, "is an output that no node writes");
        }
    }
    resolver.resolved
}

impl Pin {
    fn has_written(&self, field: Option<&Ident>) -> bool {
        self.written.iter().any(|written| written.is_none() || field.is_none() || written.as_ref() == field)
    }
}

impl Resolver<'_> {
    fn count_arrows(&mut self, body: &[Statement]) {
        for statement in body {
            match statement {
                Statement::Node(node) => {
                    node.results.iter().for_each(|it| *self.coming.entry(it.place.root.clone()).or_default() += 1)
                }
                Statement::Repeat(_, body) | Statement::While(_, body) | Statement::For(_, _, body) => {
                    self.count_arrows(body)
                }
                Statement::If(_, chosen, otherwise) => {
                    [chosen, otherwise].into_iter().for_each(|body| self.count_arrows(body))
                }
                Statement::Declare(..) | Statement::Let(..) => {}
            }
        }
    }

    fn statement(&mut self, statement: &mut Statement) {
        match statement {
            Statement::Node(node) => self.node(node),
            Statement::Declare(kind, name, form) => {
                self.note_sizes(form);
                self.declare(name, self.pin(*kind, form, true));
            }
            Statement::Let(pattern, _) => self.declare_values(pattern),
            Statement::Repeat(_, body) => self.looped(None, body),
            Statement::While(flag, body) => {
                self.check_written(flag);
                self.looped(None, body);
            }
            Statement::For(pattern, _, body) => self.looped(Some(pattern), body),
            Statement::If(_, chosen, otherwise) => {
                let before = self.scope.clone();
                self.block(None, chosen);
                let after_chosen = std::mem::replace(&mut self.scope, before);
                self.block(None, otherwise);
                for (name, chosen) in after_chosen {
                    if let (Binding::Pin(chosen), Some(Binding::Pin(pin))) = (chosen, self.scope.get_mut(&name)) {
                        pin.written.extend(chosen.written);
                    }
                }
            }
        }
    }

    fn looped(&mut self, pattern: Option<&Pat>, body: &mut [Statement]) {
        self.loop_depth += 1;
        self.block(pattern, body);
        self.loop_depth -= 1;
    }

    fn block(&mut self, pattern: Option<&Pat>, body: &mut [Statement]) {
        let outer: HashSet<_> = self.scope.keys().cloned().collect();
        pattern.into_iter().for_each(|pattern| self.declare_values(pattern));
        body.iter_mut().for_each(|statement| self.statement(statement));
        self.scope.retain(|name, _| outer.contains(name));
    }

    fn node(&mut self, node: &mut Node) {
        node.arguments.iter_mut().for_each(|argument| self.argument(argument));
        let first_array = node.arguments.iter().find_map(|argument| {
            let (place, _) = borrowed(&argument.expression)?;
            let is_array =
                matches!(self.scope.get(&place.root)?, Binding::Pin(pin) if pin.is_group == place.field.is_some());
            is_array.then_some(argument)
        });
        // A faulty argument may have been meant as the pin to take a length from.
        let is_doubtful = !self.resolved.errors.is_empty() || matches!(node.action, Action::Wire);
        let inferred = first_array.or(node.arguments.first().filter(|_| is_doubtful));
        node.results.iter_mut().for_each(|result| self.result(result, inferred));
    }

    fn argument(&mut self, argument: &mut Argument) {
        let borrowed = borrowed(&argument.expression);
        if let Some((place, true)) = &borrowed
            && let Some(Binding::Pin(pin)) = self.scope.get_mut(&place.root)
        {
            pin.written.insert(place.field.clone());
            if pin.kind == Kind::Input {
                self.refuse(
                    &place.root,
                    &format!("is an input; to change it in place, declare it as `mut {}`", place.root),
                );
            }
        }
        // A closure's variables are its own.
        if !matches!(argument.expression, Expr::Closure(_)) {
            self.check_written(&argument.expression);
        }
        let bare =
            if let Expr::Reference(reference) = &argument.expression { &reference.expr } else { &argument.expression };
        if let (Some(place), Some((_, is_mutable))) = (Place::of(bare), borrowed)
            && let Some(Binding::Pin(pin)) = self.scope.get(&place.root)
        {
            argument.whole = Some(Whole { place, is_mutable, fixed_len: pin.fixed_len.clone() });
        }
    }

    fn check_written(&mut self, expression: &Expr) {
        for place in places(expression) {
            let is_early = match self.scope.get(&place.root) {
                Some(Binding::Pin(pin)) => pin.kind == Kind::Output && !pin.has_written(place.field.as_ref()),
                Some(_) => false,
                None => self.coming.get(&place.root).is_some_and(|&arrows| arrows > 0),
            };
            if is_early {
                let fault = "is used before the node that writes it; a graph has no cycles, but it can have `state`";
                self.resolved.errors.push(Error::new_spanned(&place, format!("`{place}` {fault}")));
            }
        }
    }

    fn result(&mut self, result: &mut Written, inferred: Option<&Argument>) {
        let Place { root: name, field } = &result.place.clone();
        self.coming.entry(name.clone()).and_modify(|arrows| *arrows -= 1);
        let is_in_loop = self.loop_depth > 0;
        match (self.scope.get_mut(name), &result.form) {
            (_, Some(form)) => self.note_sizes(form),
            (Some(Binding::Pin(pin)), None) => {
                let has_writer = pin.kind != Kind::Output || pin.has_written(field.as_ref());
                pin.written.insert(field.clone());
                (result.restarts, result.fixed_len) = (has_writer || is_in_loop, pin.fixed_len.clone());
                result.is_group = pin.is_group && field.is_none();
                if pin.kind == Kind::Input {
                    self.refuse(name, "is an input, which no node can write");
                } else if has_writer && !pin.is_variable {
                    let message = format!("`{0}` has a writer already; to change it, pass `&mut {0}`", result.place);
                    self.resolved.errors.push(Error::new_spanned(&result.place, message));
                }
                return;
            }
            (Some(_), None) => return self.refuse(name, "is a scalar, which no node can write"),
            (None, None) if field.is_some() => return self.refuse(name, "is no group of the graph"),
            (None, None) => {
                let len = inferred.map(|Argument { expression, whole }| match whole {
                    Some(Whole { fixed_len: Some(len), .. }) => len.clone(),
                    _ => parse_quote_spanned!(name.span()=> (#expression).len()),
                });
                if len.is_none() {
                    let example =
                        format!("`{}: [_; n]`", if result.label.ends_with("_out") { "-> name" } else { &result.label });
                    let message = format!("this node has no pin to take its result's length from; write {example}");
                    self.resolved.errors.push(Error::new(name.span(), message));
                }
                let (element, len) =
                    (parse_quote_spanned!(name.span()=> _), len.unwrap_or_else(|| syn::parse_quote!(0)));
                result.form = Some(Form::Array(Array { element, len: Box::new(len) }));
            }
        }
        let binding = self.pin(Kind::Intermediate, result.form.as_ref().expect("a new pin has one by now"), false);
        if let Binding::Pin(pin) = &binding {
            (result.fixed_len, result.is_group) = (pin.fixed_len.clone(), pin.is_group);
        }
        self.declare(name, binding);
    }

    fn pin(&self, kind: Kind, form: &Form, is_variable: bool) -> Binding {
        let is_group = matches!(form, Form::Group(..));
        let fixed_len = form.lengths().first().filter(|len| !is_group && is_fixed(len, self.generics)).cloned();
        Binding::Pin(Box::new(Pin { kind, is_group, fixed_len, is_variable, written: HashSet::new() }))
    }

    fn note_sizes(&mut self, form: &Form) {
        for name in form.lengths().iter().flat_map(variables) {
            match self.scope.get(&name) {
                Some(Binding::Value) => {}
                Some(_) => self.refuse(
                    &name,
                    "is a pin, and a length must be known when the graph is built: give the size its own name",
                ),
                None => {
                    self.resolved.sizes.extend((!self.resolved.sizes.contains(&name)).then(|| name.clone()));
                }
            }
        }
    }

    fn declare_values(&mut self, pattern: &Pat) {
        let pattern = if let Pat::Type(typed) = pattern { &typed.pat } else { pattern };
        places(pattern.to_token_stream()).iter().for_each(|place| self.declare(&place.root, Binding::Value));
    }

    fn declare(&mut self, name: &Ident, binding: Binding) {
        if self.resolved.sizes.contains(name) || self.scope.contains_key(name) {
            return self.refuse(name, "is declared twice");
        }
        self.scope.insert(name.clone(), binding);
    }

    fn refuse(&mut self, name: &Ident, fault: &str) {
        self.resolved.errors.push(Error::new(name.span(), format!("`{name}` {fault}")));
    }
}

/// The place in `x`, `&x`, `&mut x`, `x.slice(..)` or `x.slice_mut(..)`, and whether it is borrowed mutably.
fn borrowed(argument: &Expr) -> Option<(Place, bool)> {
    let (inner, is_mutable) = match argument {
        Expr::Reference(reference) => (&*reference.expr, reference.mutability.is_some()),
        Expr::MethodCall(call) if call.method == "slice" || call.method == "slice_mut" => {
            (&*call.receiver, call.method == "slice_mut")
        }
        _ => return Some((Place::of(argument)?, false)),
    };
    borrowed(inner).map(|(place, was_mutable)| (place, is_mutable || was_mutable))
}

#[cfg(test)]
mod tests {
    use super::super::tree::Item;
    use super::*;

    fn resolved(text: &str) -> Resolved {
        let Item::Graph(mut graph) = syn::parse_str(text).unwrap() else { panic!("{text} is no graph") };
        resolve(&mut graph)
    }

    fn faults(body: &str) -> Vec<String> {
        let graph = format!("G(x: [f32; n], mut y: [f32; n], s: f32) -> (out: [f32; n]) {{ {body} }}");
        resolved(&graph).errors.iter().map(Error::to_string).collect()
    }

    #[test]
    fn each_fault_is_found_once() {
        for (body, fault) in [
            ("", "`out` is an output that no node writes"),
            ("f(t) -> out; f(x) -> t: [f32; n];", "`t` is used before the node that writes it"),
            ("f(t) -> u; f(u) -> t; t -> out;", "`t` is used before the node that writes it"),
            ("f(out.slice(..1)) -> out;", "`out` is used before the node that writes it"),
            ("f(x) -> out; f(x) -> out;", "`out` has a writer already; to change it, pass `&mut out`"),
            ("f(x) -> t; f(x) -> (t, out);", "`t` has a writer already"),
            ("if A { f(x) -> out; } f(x) -> out;", "`out` has a writer already"),
            ("f(x) -> (out, y: [f32; n]);", "`y` is declared twice"),
            ("f(x) -> (out, n);", "`n` is declared twice"),
            ("f(y) -> (out, x);", "`x` is an input, which no node can write"),
            ("f(y) -> (out, s);", "`s` is a scalar, which no node can write"),
            ("f(s) -> (out, t);", "this node has no pin to take its result's length from; write `t: [_; n]`"),
            ("f(x) -> (out, g.t);", "`g` is no group of the graph"),
            ("f(&mut x) -> out;", "`x` is an input; to change it in place, declare it as `mut x`"),
            ("f(x.slice_mut(1..)) -> out;", "`x` is an input; to change it in place, declare it as `mut x`"),
            ("f(x) -> (out, t: [f32; s]);", "`s` is a pin, and a length must be known"),
        ] {
            assert!(matches!(&faults(body)[..], [only] if only.starts_with(fault)), "{body}: {:?}", faults(body));
        }
    }

    #[test]
    fn these_are_no_faults() {
        for body in [
            "f(x, out.len(), &mut y.slice_mut(..x.len()), OPTIONS.out) -> out;",
            "if A { f(x) -> t; t -> out; } else { f(x) -> t; g(t) -> out; }",
            "f(x, &mut out); g(out) -> y; g(out) -> y;",
            "x |> f |> tap(|t| drop(t)) |> g -> t |> h -> (out, _, _); repeat 2 { y |> f |> g -> y; }",
        ] {
            assert_eq!(faults(body), [""; 0], "{body}");
        }
    }

    #[test]
    fn sizes_are_the_undeclared_lowercase_variables_in_order() {
        let text = "G(x: [u8; (rows + 1) * columns], y: [u8; depth.div_ceil(TILE) + size_of::<u64>() + k::pad], const c: usize) {
            let half = rows / 2;
            for i in 0..c { f(x) -> t: [u8; half + i + c + late]; }
        }";
        assert_eq!(resolved(text).sizes, ["rows", "columns", "depth", "late"]);
    }
}
