//! How a kernel's threads share its work, and whether they depend on each other.

use super::origins::{Origins, Root, Space};
use crate::ir::*;

/// A work loop, and whether it is sure to run.
pub(crate) struct WorkLoop<'a> {
    pub statement: &'a Loop,
    pub counter: Counter,
    pub work: Work,
    pub unconditional: bool,
}

pub(crate) fn work_loops(kernel: &Kernel) -> Vec<WorkLoop<'_>> {
    let mut found = Vec::new();
    for outermost in &kernel.body {
        walk(std::slice::from_ref(outermost), &mut |statement| {
            if let Action::Loop(the_loop @ Loop { counter: Some(counter @ Counter { work: Some(work), .. }), .. }) =
                &statement.action
            {
                let unconditional = std::ptr::eq(statement, outermost);
                found.push(WorkLoop { statement: the_loop, counter: *counter, work: *work, unconditional });
            }
        });
    }
    found
}

/// Whether a thread can wait for another.
pub(crate) fn communicates(kernel: &Kernel) -> bool {
    kernel.has_effect(&|effect| effect.collective().is_some()) || contains(&kernel.body, &spins)
}

/// Whether this is a loop that may wait for another thread's atomic.
pub(crate) fn spins(action: &Action) -> bool {
    let is_atomic = |action: &Action| matches!(action, Action::Effect(_, Effect::Atomic(..), _));
    matches!(action, Action::Loop(Loop { counter: None, body, .. }) if contains(body, &is_atomic))
}

pub(crate) fn reads_special(kernel: &Kernel, test: &dyn Fn(Special) -> bool) -> bool {
    let mut found = false;
    walk(&kernel.body, &mut |statement| {
        kernel.operands(&statement.action, &mut |value| {
            found |= matches!(kernel.values[value.0].operator, Operator::Special(special) if test(special));
        });
    });
    found
}

/// Whether the kernel is one `grid` loop that cannot tell which thread runs which iteration.
pub(crate) fn is_independent(kernel: &Kernel) -> bool {
    let [WorkLoop { statement: only, work: Work::Grid, .. }] = work_loops(kernel)[..] else { return false };
    let has_shared = kernel.memories.iter().any(|memory| matches!(memory, Memory::Shared(..) | Memory::DynamicShared));
    if has_shared || communicates(kernel) || reads_special(kernel, &|_| true) {
        return false;
    }
    let origins = Origins::new(kernel);
    let [mut inside, mut outside] = [(); 2].map(|()| Footprint::new(kernel));
    walk(&only.body, &mut |statement| inside.add(&statement.action, &origins));
    let mut repeated = false;
    walk_outside(&kernel.body, only, &mut |statement| {
        outside.add(&statement.action, &origins);
        let is_the_loop = |action: &Action| matches!(action, Action::Loop(inner) if std::ptr::eq(inner, only));
        repeated |= matches!(&statement.action, Action::Loop(outer) if contains(&outer.body, &is_the_loop));
    });
    let carried = inside.written.iter().zip(&outside.touched).any(|(written, touched)| *written && *touched);
    !(repeated || carried || outside.has_effects || inside.writes_unknown_local)
}

/// Whether a launch with no iterations would still do something.
pub(crate) fn acts_without_work(kernel: &Kernel) -> bool {
    kernel.body.iter().any(|statement| match &statement.action {
        Action::Loop(Loop { counter: Some(counter), .. }) => {
            !matches!(counter.work, Some(Work::Grid | Work::Blocks | Work::Warps))
        }
        action => !matches!(action, Action::Let(_) | Action::Get(..) | Action::Set(..)),
    })
}

fn walk_outside(statements: &[Statement], skipped: &Loop, visit: &mut dyn FnMut(&Statement)) {
    for statement in statements {
        if !matches!(&statement.action, Action::Loop(the_loop) if std::ptr::eq(the_loop, skipped)) {
            visit(statement);
            statement.action.children().into_iter().for_each(|list| walk_outside(list, skipped, visit));
        }
    }
}

/// A thread's own state that some code uses: its variables, and then its local memories.
struct Footprint {
    variables: usize,
    written: Vec<bool>,
    touched: Vec<bool>,
    writes_unknown_local: bool,
    has_effects: bool,
}

impl Footprint {
    fn new(kernel: &Kernel) -> Self {
        let none = vec![false; kernel.variables.len() + kernel.memories.len()];
        let variables = kernel.variables.len();
        Self { variables, written: none.clone(), touched: none, writes_unknown_local: false, has_effects: false }
    }

    fn add(&mut self, action: &Action, origins: &Origins) {
        self.has_effects |=
            matches!(action, Action::Effect(_, effect, _) if !matches!(effect, Effect::Print(_) | Effect::Healthy));
        let (place, writes) = match (action, action.access()) {
            (Action::Get(_, variable), _) => (variable.0, false),
            (Action::Set(variable, _), _) => (variable.0, true),
            (_, Some((access, writes))) => {
                let origin = origins.of(access.address);
                if let (Space::Local, Some(Root::Memory(memory))) = (origin.space, origin.root) {
                    (self.variables + memory.0, writes)
                } else {
                    self.has_effects |= writes;
                    self.writes_unknown_local |= writes && matches!(origin.space, Space::Local | Space::Generic);
                    return;
                }
            }
            _ => return,
        };
        self.touched[place] = true;
        self.written[place] |= writes;
    }
}
