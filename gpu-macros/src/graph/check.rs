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
            let is_mutable = matches!(argument, Expr::Reference(reference) if reference.mutability.is_some());
            for name in variables(argument) {
                if self.unwritten.contains(&name) {
                    self.refuse(&name, "is used before the node that writes it");
                } else if is_mutable && matches!(self.graph.parameter(&name), Some(Role::Input(_))) {
                    self.refuse(&name, &format!("is an input; to change it in place, declare it as `mut {name}`"));
                }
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
