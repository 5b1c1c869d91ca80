//! Makes one kernel of the members' statements: what comes before their loops, one loop, and what follows the last.

use std::collections::HashMap;

use super::Member;
use crate::Line;
use crate::ir::*;
use crate::passes;

/// The kernel, the member and the argument behind each of its parameters, and its lines.
pub(super) fn splice(members: &[Member], absorbed: &dyn Fn(usize) -> bool) -> (Kernel, Vec<(usize, usize)>, Vec<Line>) {
    let last = &members[members.len() - 1];
    let mut splicer = Splicer::default();
    splicer.kernel.interface = Interface { parameters: Vec::new(), sizes: Vec::new(), ..last.kernel.interface.clone() };
    let names = Vec::from_iter(members.iter().take(8).map(|member| &*member.kernel.interface.entry));
    splicer.kernel.interface.entry = names.join("_then_");

    let (mut body, mut joined, mut after) = (Vec::new(), None::<Statement>, Vec::new());
    for (position, member) in members.iter().enumerate() {
        let mut statements = splicer.append(position, member, absorbed).into_iter();
        let is_work = |it: &Statement| {
            matches!(it.action, Action::Loop(Loop { counter: Some(Counter { work: Some(_), .. }), .. }))
        };
        for statement in statements.by_ref() {
            if is_work(&statement) {
                splicer.join(&mut joined, statement);
                break;
            }
            body.push(statement);
        }
        after.extend(statements);
    }
    let Splicer { mut kernel, arguments, lines, registers, .. } = splicer;
    body.extend(joined.into_iter().chain(after));
    kernel.body = body;
    (passes::absorb(&kernel, &registers), arguments, lines)
}

#[derive(Default)]
struct Splicer {
    kernel: Kernel,
    arguments: Vec<(usize, usize)>,
    lines: Vec<Line>,
    sites: u32,
    /// What stands for the start of each buffer: a parameter, or memory that becomes registers.
    starts: HashMap<usize, Operator>,
    registers: Vec<MemoryId>,
}

impl Splicer {
    /// Adds a member's tables to the kernel's, and gives its statements in their terms.
    fn append(&mut self, position: usize, member: &Member, absorbed: &dyn Fn(usize) -> bool) -> Vec<Statement> {
        let Kernel { interface, memories, variables, values, labels, mut body } = Kernel::clone(&member.kernel);
        let (first_value, first_variable, first_memory) =
            (self.kernel.values.len(), self.kernel.variables.len(), self.kernel.memories.len());
        self.kernel.memories.extend(memories);
        self.kernel.variables.extend(variables);
        let (used, _) = member.kernel.uses();
        let mut scalars = HashMap::new();
        for (index, mut definition) in values.into_iter().enumerate() {
            definition.operands[..definition.operator.arity()].iter_mut().for_each(|operand| operand.0 += first_value);
            definition.operator = match definition.operator {
                Operator::Address(memory) => Operator::Address(MemoryId(memory.0 + first_memory)),
                Operator::Parameter(..) if !used[index] => Operator::Constant(0),
                Operator::Parameter(argument, offset) => {
                    let (from, parameter) =
                        ((position, usize::from(argument)), interface.parameters[usize::from(argument)]);
                    match member.buffers[from.1] {
                        Some((buffer, _)) => self.start_of(buffer, from, parameter, absorbed(buffer)),
                        None => Operator::Parameter(
                            *scalars.entry(argument).or_insert_with(|| self.parameter(from, parameter)),
                            offset,
                        ),
                    }
                }
                other => other,
            };
            self.kernel.values.push(definition);
        }
        let shift = Shift {
            value: first_value,
            variable: first_variable,
            label: self.kernel.labels,
            location: self.lines.len(),
            site: self.sites,
        };
        shift.list(&mut body);
        self.kernel.labels += labels;
        self.kernel.interface.assembly_version = self.kernel.interface.assembly_version.max(interface.assembly_version);
        self.lines.extend_from_slice(&member.lines);
        self.sites += member.sites;
        body
    }

    fn start_of(&mut self, buffer: usize, from: (usize, usize), parameter: Parameter, is_absorbed: bool) -> Operator {
        let start = self.starts.get(&buffer).copied().unwrap_or_else(|| {
            if !is_absorbed {
                return Operator::Parameter(self.parameter(from, parameter), 0);
            }
            self.registers.push(MemoryId(self.kernel.memories.len()));
            self.kernel.memories.push(Memory::Local(Layout { size: 0, align: 1 }));
            Operator::Address(self.registers[self.registers.len() - 1])
        });
        if let (Operator::Parameter(index, _), Parameter::Slice { writable: true, .. }) = (start, parameter) {
            (self.arguments[usize::from(index)], self.kernel.interface.parameters[usize::from(index)]) =
                (from, parameter);
        }
        *self.starts.entry(buffer).or_insert(start)
    }

    fn parameter(&mut self, from: (usize, usize), parameter: Parameter) -> u16 {
        self.arguments.push(from);
        self.kernel.interface.parameters.push(parameter);
        self.arguments.len() as u16 - 1
    }

    /// Appends the body of a loop to the first loop's, under that one's index.
    fn join(&mut self, joined: &mut Option<Statement>, next: Statement) {
        let Some(Statement { action: Action::Loop(first), .. }) = joined else { return *joined = Some(next) };
        let Action::Loop(Loop { counter: Some(counter), body, unroll, .. }) = next.action else {
            unreachable!("it is a work loop")
        };
        let index = first.counter.expect("it is a work loop").index;
        self.kernel.values[counter.index.0] =
            Definition { ty: Type::U64, operator: Operator::Cast, operands: [index, Value(0), Value(0)] };
        first.body.push(Statement { action: Action::Let(counter.index), location: next.location });
        first.body.extend(body);
        first.unroll = unroll;
    }
}

/// What is added to each kind of number in a member's statements.
struct Shift {
    value: usize,
    variable: usize,
    label: usize,
    location: usize,
    site: u32,
}

impl Shift {
    fn list(&self, statements: &mut [Statement]) {
        for Statement { action, location } in statements {
            location.0 += self.location;
            self.values(action).into_iter().for_each(|value| value.0 += self.value);
        }
    }

    /// Shifts all else in an action, and gives its values.
    fn values<'a>(&self, action: &'a mut Action) -> Vec<&'a mut Value> {
        match action {
            Action::Let(value) => vec![value],
            Action::Get(value, variable) | Action::Set(variable, value) => {
                variable.0 += self.variable;
                vec![value]
            }
            Action::Load(values, access) | Action::Store(access, values) => {
                values.iter_mut().chain([&mut access.address, &mut access.guard]).collect()
            }
            Action::Check(condition, site) => {
                *site += self.site;
                vec![condition]
            }
            Action::Effect(results, effect, arguments) => {
                if let Effect::Print(site) = effect {
                    *site += self.site;
                }
                results.iter_mut().chain(arguments).collect()
            }
            Action::If(condition, then, otherwise) => {
                self.list(then);
                self.list(otherwise);
                vec![condition]
            }
            Action::Scope(label, body) => {
                label.0 += self.label;
                self.list(body);
                Vec::new()
            }
            Action::Loop(Loop { label, counter, body, .. }) => {
                label.0 += self.label;
                self.list(body);
                counter.iter_mut().flat_map(|it| [&mut it.index, &mut it.start, &mut it.end, &mut it.step]).collect()
            }
            Action::Break(label) => {
                label.0 += self.label;
                Vec::new()
            }
        }
    }
}
