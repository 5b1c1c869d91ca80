//! Which threads agree on each value and each branch, and the mistakes that follow from that: collectives that only
//! some threads reach, and stores that many threads aim at one place.

use super::origins::{Origins, Root, Space};
use crate::Problem;
use crate::ir::*;

/// Finds divergent collectives, misplaced work loops and certain races.
pub(crate) fn check(kernel: &Kernel) -> Vec<Problem> {
    let leaf_level = |definition: &Definition| match definition.operator {
        Operator::Special(Special::ThreadPosition(_)) => Level::Thread,
        Operator::Special(Special::BlockPosition(_)) => Level::Block,
        _ => Level::Grid,
    };
    let mut analysis = Uniformity {
        kernel,
        origins: Origins::new(kernel),
        values: kernel.values.iter().map(leaf_level).collect(),
        variables: vec![Level::Grid; kernel.variables.len()],
        memories: vec![Level::Grid; kernel.memories.len()],
        loops: vec![EVERYONE; kernel.labels],
        exits: Vec::new(),
        changed: true,
        problems: Vec::new(),
    };
    while std::mem::take(&mut analysis.changed) {
        analysis.problems.clear();
        analysis.list(&kernel.body, EVERYONE);
    }
    analysis.problems
}

/// The widest groups whose threads all get to a statement, or none of them.
#[derive(Clone, Copy, PartialEq)]
struct Control {
    together: Level,
    /// The same, if each work loop had an iteration for everyone.
    chosen: Level,
}

const EVERYONE: Control = Control { together: Level::Grid, chosen: Level::Grid };

impl Control {
    fn and(self, other: Self) -> Self {
        Self { together: self.together.max(other.together), chosen: self.chosen.max(other.chosen) }
    }

    fn under(self, condition: Level) -> Self {
        self.and(Self { together: condition, chosen: condition })
    }
}

struct Uniformity<'a> {
    kernel: &'a Kernel,
    origins: Origins,
    /// For each value, variable and local memory: the widest group in which it is the same for all.
    values: Vec<Level>,
    variables: Vec<Level>,
    memories: Vec<Level>,
    /// For each loop, the control of the breaks out of it, which thin out its later iterations.
    loops: Vec<Control>,
    /// The breaks so far to labels that are still open.
    exits: Vec<(Label, Control)>,
    changed: bool,
    problems: Vec<Problem>,
}

impl Uniformity<'_> {
    fn list(&mut self, statements: &[Statement], mut control: Control) {
        for statement in statements {
            let earlier = self.exits.len();
            self.statement(statement, control);
            control = self.exits[earlier..].iter().fold(control, |control, exit| control.and(exit.1));
        }
    }

    fn statement(&mut self, statement: &Statement, control: Control) {
        let mut operands = Level::Grid;
        self.kernel.operands(&statement.action, &mut |value| operands = operands.max(self.values[value.0]));
        let level = match &statement.action {
            Action::Let(value) => match self.kernel.values[value.0].operator {
                Operator::Uniform(declared) => declared.min(operands),
                _ => operands,
            },
            Action::Get(_, variable) => self.variables[variable.0],
            Action::Set(variable, _) => {
                self.changed |= raise(&mut self.variables[variable.0], operands.max(control.together));
                return;
            }
            Action::Load(_, access) => operands.max(self.contents(access.address)),
            Action::Store(access, _) => return self.store(statement, *access, operands, control),
            Action::Effect(_, effect, arguments) => self.effect(statement, effect, arguments, control),
            Action::If(_, then, otherwise) => {
                self.list(then, control.under(operands));
                return self.list(otherwise, control.under(operands));
            }
            Action::Scope(label, body) => {
                let earlier = self.exits.len();
                self.list(body, control);
                return self.close(*label, earlier);
            }
            Action::Loop(the_loop) => return self.repeat(statement, the_loop, operands, control),
            Action::Break(label) => return self.exits.push((*label, control)),
            Action::Check(..) => return,
        };
        statement.action.results().iter().for_each(|result| self.values[result.0] = level);
    }

    fn contents(&self, address: Value) -> Level {
        let origin = self.origins.of(address);
        match (origin.space, origin.root) {
            (Space::Global, _) => Level::Grid,
            (Space::Shared, _) => Level::Block,
            (Space::Local, Some(Root::Memory(memory))) => self.memories[memory.0],
            _ => Level::Thread,
        }
    }

    fn store(&mut self, statement: &Statement, access: Access, operands: Level, control: Control) {
        let (origin, level) = (self.origins.of(access.address), operands.max(control.together));
        match (origin.space, origin.root) {
            (Space::Local, Some(Root::Memory(memory))) => self.changed |= raise(&mut self.memories[memory.0], level),
            (Space::Local | Space::Generic, _) => {
                self.memories.iter_mut().for_each(|memory| self.changed |= raise(memory, level));
            }
            (Space::Global | Space::Shared, _) => {
                let alone = self.kernel.interface.block == Some([1, 1, 1]);
                if !alone && self.values[access.address.0].max(control.chosen) < Level::Thread {
                    self.problem(
                        statement,
                        "many threads write this same element at once\n\
                         To combine their values use an `Atomic` or `block::reduce`; to write one value, use \
                         `block::once` or `warp::once`."
                            .into(),
                    );
                }
            }
        }
    }

    fn effect(&mut self, statement: &Statement, effect: &Effect, arguments: &[Value], control: Control) -> Level {
        if let Some(needed) = effect.collective().filter(|needed| control.together > *needed) {
            let group = group_name(needed);
            let advice = if control.chosen > needed {
                "Move it out of the branch or loop that depends on the thread. If all threads do agree on the \
                 condition, say so with `block::uniform` or `warp::uniform`."
            } else {
                "Threads run different numbers of iterations of this work loop: move it after the loop."
            };
            self.problem(statement, format!("every thread of the {group} must get here, but some may not\n{advice}"));
        }
        match effect {
            Effect::Healthy => Level::Grid,
            Effect::Ballot => Level::Warp,
            Effect::Shuffle(Shuffle::Index) => self.values[arguments[1].0].max(Level::Warp),
            _ => Level::Thread,
        }
    }

    fn repeat(&mut self, statement: &Statement, the_loop: &Loop, bounds: Level, control: Control) {
        let mut inside = control.and(self.loops[the_loop.label.0]);
        match the_loop.counter {
            Some(Counter { index, end, work: Some(work), .. }) => {
                let (team, worker) = match work {
                    Work::Grid => (Level::Grid, Level::Thread),
                    Work::Blocks => (Level::Grid, Level::Block),
                    Work::Warps => (Level::Grid, Level::Warp),
                    Work::Threads => (Level::Block, Level::Thread),
                    Work::Lanes => (Level::Warp, Level::Thread),
                };
                if control.together.max(bounds) > team {
                    let group = group_name(team);
                    let message = format!(
                        "the whole {group} shares this loop, so all of it must get here, with the same bound\n\
                         Inside `blocks` use `threads`, inside `warps` use `lanes`, and for one thread's own work use \
                         a range."
                    );
                    self.problem(statement, message);
                }
                self.values[index.0] = worker;
                inside.together = inside.together.max(worker);
                if self.kernel.constant(end).is_some_and(|iterations| iterations <= 1) {
                    inside = inside.under(worker);
                }
            }
            Some(counter) => {
                inside = inside.under(bounds);
                self.values[counter.index.0] = bounds;
            }
            None => {}
        }
        let earlier = self.exits.len();
        self.list(&the_loop.body, inside);
        let known = self.loops[the_loop.label.0];
        let thinned = self.exits[earlier..].iter().fold(known, |control, exit| control.and(exit.1));
        self.changed |= thinned != known;
        self.loops[the_loop.label.0] = thinned;
        self.close(the_loop.label, earlier);
    }

    fn close(&mut self, label: Label, earlier: usize) {
        self.exits.extract_if(earlier.., |exit| exit.0 == label).for_each(drop);
    }

    fn problem(&mut self, statement: &Statement, message: String) {
        // A collective is many statements, and one mistake.
        if self.problems.iter().all(|problem| problem.location != statement.location) {
            self.problems.push(Problem { location: statement.location, message });
        }
    }
}

fn raise(level: &mut Level, to: Level) -> bool {
    let raised = to > *level;
    *level = to.max(*level);
    raised
}

fn group_name(level: Level) -> &'static str {
    ["grid", "cluster", "block", "warp", "thread"][level as usize]
}
