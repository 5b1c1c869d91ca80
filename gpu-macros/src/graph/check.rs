//! What can be told of a graph from its names alone.

use std::collections::HashSet;

use syn::{Error, Expr, Ident};

use super::parse::{Graph, Node, Role, variables};

/// All the faults in `graph`, each at its token.
pub(super) fn check(graph: &Graph) -> Vec<Error> {
    let mut checker = Checker { graph, unwritten: HashSet::new(), errors: Vec::new() };
    checker.declare();
    graph.nodes.iter().for_each(|node| checker.visit(node));
    for parameter in &graph.parameters {
        if matches!(parameter.role, Role::Output(_)) && checker.unwritten.contains(&parameter.name) {
            checker.refuse(&parameter.name, "is an output that no node writes");
        }
    }
    checker.errors
}

struct Checker<'a> {
    graph: &'a Graph,
    /// The outputs and intermediates whose node has not come yet.
    unwritten: HashSet<&'a Ident>,
    errors: Vec<Error>,
}

impl Checker<'_> {
    fn declare(&mut self) {
        let graph = self.graph;
        let parameters = graph.parameters.iter().map(|pin| (&pin.name, matches!(pin.role, Role::Output(_))));
        let mut declared = HashSet::new();
        for (name, needs_writer) in parameters.chain(graph.intermediates().map(|(name, _)| (name, true))) {
            if !declared.insert(name) {
                self.refuse(name, "is declared twice");
            } else if needs_writer {
                self.unwritten.insert(name);
            }
        }
        for size in graph.sizes().iter().filter(|size| declared.contains(size)) {
            self.refuse(
                size,
                "is a pin, and a length must be known when the graph is built: give the size its own name",
            );
        }
    }

    fn visit(&mut self, node: &Node) {
        for argument in &node.arguments {
            for name in variables(argument) {
                if self.unwritten.contains(&name) {
                    self.refuse(&name, "is used before the node that writes it");
                }
            }
            if let Some(name) = changed(argument)
                && matches!(self.graph.parameter(name), Some(Role::Input(_)))
            {
                self.refuse(name, &format!("is an input; to change it in place, declare it as `mut {name}`"));
            }
        }
        for written in &node.results {
            let name = &written.name;
            if self.unwritten.remove(name) || written.array.is_some() {
                continue;
            }
            let is_intermediate = self.graph.intermediates().any(|(intermediate, _)| intermediate == name);
            let fault = match self.graph.parameter(name) {
                None if !is_intermediate => {
                    format!("is no output of the graph; declare a new pin as `{name}: [f32; n]`")
                }
                None | Some(Role::Output(_)) => format!("has a writer already; to change it, pass `&mut {name}`"),
                Some(Role::InPlace(_)) => format!("is changed in place, so pass it as `&mut {name}`"),
                Some(_) => "is an input, which no node can write".into(),
            };
            self.refuse(name, &fault);
        }
    }

    fn refuse(&mut self, name: &Ident, fault: &str) {
        self.errors.push(Error::new(name.span(), format!("`{name}` {fault}")));
    }
}

/// The name in `&mut name` or `name.slice_mut(..)`.
fn changed(argument: &Expr) -> Option<&Ident> {
    let place = match argument {
        Expr::Reference(reference) if reference.mutability.is_some() => &*reference.expr,
        Expr::MethodCall(call) if call.method == "slice_mut" => &*call.receiver,
        _ => return None,
    };
    match place {
        Expr::Path(path) => path.path.get_ident(),
        inner => changed(inner),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn faults(body: &str) -> Vec<String> {
        let graph = format!("G(x: [f32; n], mut y: [f32; n], s: f32) -> (out: [f32; n]) {{ {body} }}");
        check(&syn::parse_str(&graph).unwrap()).iter().map(Error::to_string).collect()
    }

    #[test]
    fn each_fault_is_found_once() {
        for (body, fault) in [
            ("", "`out` is an output that no node writes"),
            ("f(t) -> out; f(x) -> t: [f32; n];", "`t` is used before the node that writes it"),
            ("f(out.slice(..1)) -> out;", "`out` is used before the node that writes it"),
            ("f(x) -> out; f(x) -> out;", "`out` has a writer already; to change it, pass `&mut out`"),
            ("f(x) -> (out, y: [f32; n]);", "`y` is declared twice"),
            ("f(y) -> (out, x);", "`x` is an input, which no node can write"),
            ("f(x) -> (out, y);", "`y` is changed in place, so pass it as `&mut y`"),
            ("f(x) -> (out, t);", "`t` is no output of the graph; declare a new pin as `t: [f32; n]`"),
            ("f(&mut x) -> out;", "`x` is an input; to change it in place, declare it as `mut x`"),
            ("f(x.slice_mut(1..)) -> out;", "`x` is an input; to change it in place, declare it as `mut x`"),
        ] {
            assert_eq!(faults(body), [fault], "{body}");
        }
        assert!(faults("f(x) -> (out, t: [f32; s]);")[0].starts_with("`s` is a pin, and a length must be known"));
    }

    #[test]
    fn reading_a_length_or_a_field_is_no_use_of_a_pin() {
        assert_eq!(faults("f(x, out.len(), &mut y.slice_mut(..x.len()), OPTIONS.out) -> out;"), [""; 0]);
    }

    #[test]
    fn sizes_are_the_lowercase_variables_in_order() {
        let text = "G(x: [u8; (rows + 1) * columns], y: [u8; depth.div_ceil(TILE) + size_of::<u64>() + k::pad]) {}";
        let sizes = syn::parse_str::<Graph>(text).unwrap().sizes();
        assert_eq!(sizes, ["rows", "columns", "depth"]);
    }
}
