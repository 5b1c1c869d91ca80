//! What the builder knows at the current point, with a trail of changes so that leaving a branch forgets them.

use std::mem::swap;

use super::Range;
use crate::ir::{Definition, Operator, Value, Variable};

pub(super) struct Knowledge {
    values: Vec<ValueFacts>,
    /// What each variable holds, and the era in which that was learnt.
    contents: Vec<Option<(Value, u32)>>,
    /// A loop that may assign anything starts an era, and hides the contents learnt before it.
    pub(super) era: u32,
    /// Every assignment so far, on whatever path.
    pub(super) assignments: Vec<Variable>,
    trail: Vec<Change>,
    /// The newest value of each hash chain. Macros run unoptimized, where this beats `HashMap` many times over.
    chains: Vec<usize>,
}

struct ValueFacts {
    range: Range,
    in_scope: bool,
    checked: bool,
    next_in_chain: usize,
}

/// Applying a change swaps it with the present state, so the same record undoes and redoes it.
pub(super) enum Change {
    Content(Variable, Option<(Value, u32)>),
    Range(Value, Range),
    InScope(Value),
    Checked(Value),
}

const END_OF_CHAIN: usize = usize::MAX;

impl Knowledge {
    pub(super) fn new(variables: usize) -> Self {
        Self {
            values: Vec::new(),
            contents: vec![None; variables],
            era: 0,
            assignments: Vec::new(),
            trail: Vec::new(),
            chains: vec![END_OF_CHAIN; 512],
        }
    }

    pub(super) fn add_variable(&mut self) {
        self.contents.push(None);
    }

    pub(super) fn add_value(&mut self, range: Range) {
        self.values.push(ValueFacts { range, in_scope: false, checked: false, next_in_chain: END_OF_CHAIN });
    }

    pub(super) fn range(&self, value: Value) -> Range {
        self.values[value.0].range
    }

    pub(super) fn set_range(&mut self, value: Value, range: Range) {
        self.record(Change::Range(value, range));
    }

    pub(super) fn content(&self, variable: Variable) -> Option<Value> {
        match self.contents[variable.0] {
            Some((value, era)) if era >= self.era => Some(value),
            _ => None,
        }
    }

    pub(super) fn set_content(&mut self, variable: Variable, content: Option<Value>) {
        match content {
            Some(value) => self.record(Change::Content(variable, Some((value, self.era)))),
            None if self.contents[variable.0].is_some() => self.record(Change::Content(variable, None)),
            None => {}
        }
    }

    pub(super) fn assign(&mut self, variable: Variable, value: Value) {
        self.assignments.push(variable);
        self.set_content(variable, Some(value));
    }

    /// Notes a check of `condition`, and tells whether none comes before it on every path.
    pub(super) fn first_check(&mut self, condition: Value) -> bool {
        let first = !self.values[condition.0].checked;
        if first {
            self.record(Change::Checked(condition));
        }
        first
    }

    /// A value in scope that has this definition.
    pub(super) fn find(&self, wanted: &Definition, definitions: &[Definition]) -> Option<Value> {
        let mut candidate = self.chains[self.chain_of(wanted)];
        while candidate != END_OF_CHAIN {
            let (found, facts) = (&definitions[candidate], &self.values[candidate]);
            if facts.in_scope
                && found.operands[0].0 == wanted.operands[0].0
                && found.operands[1].0 == wanted.operands[1].0
                && found.operands[2].0 == wanted.operands[2].0
                && found.operator == wanted.operator
                && found.ty == wanted.ty
            {
                return Some(Value(candidate));
            }
            candidate = facts.next_in_chain;
        }
        None
    }

    /// Lets [`Self::find`] find the newest value, until its scope ends.
    pub(super) fn offer(&mut self, value: Value, definitions: &[Definition]) {
        if value.0 > 2 * self.chains.len() {
            self.chains = vec![END_OF_CHAIN; 8 * self.chains.len()];
            for (older, definition) in definitions[..value.0].iter().enumerate() {
                if !matches!(definition.operator, Operator::Opaque) {
                    self.link(older, definition);
                }
            }
        }
        self.link(value.0, &definitions[value.0]);
        if definitions[value.0].operator.is_leaf() {
            self.values[value.0].in_scope = true;
        } else {
            self.record(Change::InScope(value));
        }
    }

    pub(super) fn mark(&self) -> usize {
        self.trail.len()
    }

    /// Forgets what was learnt since `mark`, and returns it, newest first.
    pub(super) fn undo(&mut self, mark: usize) -> Vec<Change> {
        let mut undone = Vec::with_capacity(self.trail.len() - mark);
        while self.trail.len() > mark
            && let Some(mut change) = self.trail.pop()
        {
            self.apply(&mut change);
            undone.push(change);
        }
        undone
    }

    pub(super) fn redo(&mut self, mut undone: Vec<Change>) {
        while let Some(change) = undone.pop() {
            self.record(change);
        }
    }

    fn record(&mut self, mut change: Change) {
        self.apply(&mut change);
        self.trail.push(change);
    }

    fn apply(&mut self, change: &mut Change) {
        match change {
            Change::Content(variable, content) => swap(&mut self.contents[variable.0], content),
            Change::Range(value, range) => swap(&mut self.values[value.0].range, range),
            Change::InScope(value) => self.values[value.0].in_scope ^= true,
            Change::Checked(value) => self.values[value.0].checked ^= true,
        }
    }

    fn link(&mut self, value: usize, definition: &Definition) {
        let chain = self.chain_of(definition);
        self.values[value].next_in_chain = self.chains[chain];
        self.chains[chain] = value;
    }

    fn chain_of(&self, definition: &Definition) -> usize {
        let [a, b, c] = definition.operands;
        let key = match definition.operator {
            Operator::Constant(bits) => bits ^ (bits >> 29),
            Operator::Parameter(index, offset) => ((index as u64) << 20) + offset as u64,
            Operator::Address(memory) => memory.0 as u64,
            _ => a.0 as u64 + 8191 * b.0 as u64 + 131_071 * c.0 as u64,
        };
        (key.wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 36) as usize & (self.chains.len() - 1)
    }
}
