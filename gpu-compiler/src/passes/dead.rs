//! Removes what cannot affect memory, a failure or termination. It works backward, from the uses to the definitions.

use crate::ir::*;

pub(crate) fn remove_dead_code(kernel: &mut Kernel) {
    let mut body = std::mem::take(&mut kernel.body);
    let mut liveness = Liveness {
        values: vec![false; kernel.values.len()],
        variables: vec![false; kernel.variables.len()],
        overwritten_in: vec![0; kernel.variables.len()],
        ends: vec![0; kernel.labels],
        kernel,
        run: 1,
        kept: 0,
        live_variables: 0,
    };
    liveness.list(&mut body, true);
    kernel.body = body;
}

struct Liveness<'a> {
    kernel: &'a Kernel,
    values: Vec<bool>,
    variables: Vec<bool>,
    live_variables: usize,
    /// Numbers the runs of statements without control flow.
    run: usize,
    /// The run in which each variable is next written without being read.
    overwritten_in: Vec<usize>,
    /// Counts the statements kept so far.
    kept: usize,
    /// That count at the end of each scope. A break that finds it unchanged skips nothing.
    ends: Vec<usize>,
}

impl Liveness<'_> {
    /// Marks what the list needs, and tells whether any of it stays.
    fn list(&mut self, statements: &mut Vec<Statement>, remove: bool) -> bool {
        self.run += 1;
        let (mut position, mut first_kept) = (statements.len(), statements.len());
        while position > 0 {
            position -= 1;
            if self.stays(&mut statements[position].action, remove) {
                self.kept += 1;
                let values = &mut self.values;
                self.kernel.operands(&statements[position].action, &mut |value| values[value.0] = true);
                first_kept -= 1;
                if remove && position != first_kept {
                    statements.swap(position, first_kept);
                }
            }
        }
        self.run += 1;
        let any = first_kept < statements.len();
        if remove {
            statements.drain(..first_kept);
        }
        any
    }

    fn stays(&mut self, action: &mut Action, remove: bool) -> bool {
        match action {
            Action::Let(value) => self.values[value.0],
            Action::Get(value, variable) => {
                if self.values[value.0] {
                    self.live_variables += !std::mem::replace(&mut self.variables[variable.0], true) as usize;
                    self.overwritten_in[variable.0] = 0;
                }
                self.values[value.0]
            }
            Action::Set(variable, _) => {
                std::mem::replace(&mut self.overwritten_in[variable.0], self.run) != self.run
                    && self.variables[variable.0]
            }
            Action::Load(results, _) | Action::Effect(results, Effect::Healthy | Effect::MapShared, _) => {
                results.iter().any(|result| self.values[result.0])
            }
            Action::Store(..) | Action::Check(..) | Action::Effect(..) => true,
            Action::If(_, then, otherwise) => self.list(otherwise, remove) | self.list(then, remove),
            Action::Scope(label, body) => {
                self.ends[label.0] = self.kept;
                self.list(body, remove)
            }
            Action::Loop(the_loop) => self.repeat(the_loop, remove),
            Action::Break(label) => {
                self.run += 1;
                self.ends[label.0] != self.kept
            }
        }
    }

    fn repeat(&mut self, the_loop: &mut Loop, remove: bool) -> bool {
        self.ends[the_loop.label.0] = self.kept;
        // Any break from here skips the later iterations.
        self.kept += 1;
        let acts = loop {
            let before = self.live_variables;
            let acts = self.list(&mut the_loop.body, false);
            if self.live_variables == before {
                break acts;
            }
        };
        if remove {
            self.list(&mut the_loop.body, true);
        }
        acts || the_loop.counter.is_none()
    }
}
