//! How the values of a loop change from one iteration to the next.

use crate::ir::*;

pub(crate) struct Invariance<'a> {
    kernel: &'a Kernel,
    /// The variables that the loop assigns, in order, once for each assignment.
    pub assigned: Vec<Variable>,
    /// Values are numbered as they are made, so those below this were made before the loop.
    first: usize,
    inside: Vec<Evolution>,
}

#[derive(Clone, Copy)]
struct Evolution {
    /// What it gains when the index gains one, if that is a constant: 0 for an invariant.
    slope: Option<i64>,
    read_from: Option<Variable>,
}

const BEFORE_THE_LOOP: Evolution = Evolution { slope: Some(0), read_from: None };

impl<'a> Invariance<'a> {
    pub fn new(kernel: &'a Kernel, the_loop: &Loop) -> Self {
        let mut assigned = assigned_variables(&the_loop.body);
        assigned.sort_unstable();
        let mut first = the_loop.counter.map_or(usize::MAX, |counter| counter.index.0);
        walk(&the_loop.body, &mut |statement| {
            first = statement.action.results().first().map_or(first, |result| result.0.min(first));
        });
        let mut analysis = Self { kernel, assigned, first, inside: Vec::new() };
        if let Some(counter) = the_loop.counter {
            analysis.note(counter.index, Evolution { slope: Some(1), read_from: None });
        }
        walk(&the_loop.body, &mut |statement| {
            let (slope, read_from) = match statement.action {
                Action::Let(value) => (analysis.derive_slope(&kernel.values[value.0]), None),
                Action::Get(_, variable) => {
                    (analysis.assigned.binary_search(&variable).err().map(|_| 0), Some(variable))
                }
                _ => (None, None),
            };
            for result in statement.action.results() {
                analysis.note(*result, Evolution { slope, read_from });
            }
        });
        analysis
    }

    /// The whole kernel as one loop, whose invariants are what the host can compute from the parameters.
    pub fn of_launch(kernel: &'a Kernel) -> Self {
        let mut analysis = Self { kernel, assigned: Vec::new(), first: 0, inside: Vec::new() };
        for definition in &kernel.values {
            // A GPU's approximations and NaNs differ from the host's.
            let is_fixed = !matches!(definition.ty, Type::Pointer | Type::F32 | Type::F64)
                && !matches!(definition.operator, Operator::Opaque | Operator::Special(_))
                && definition.operands[..definition.operator.arity()].iter().all(|it| analysis.is_invariant(*it));
            analysis.inside.push(Evolution { slope: is_fixed.then_some(0), read_from: None });
        }
        analysis
    }

    /// Whether the loop itself computes `value`.
    pub fn defines(&self, value: Value) -> bool {
        value.0 >= self.first && !self.kernel.values[value.0].operator.is_leaf()
    }

    pub fn is_invariant(&self, value: Value) -> bool {
        matches!(self.slope(value), Some(0))
    }

    /// What `value` gains when the index gains one, if that is a constant.
    pub fn slope(&self, value: Value) -> Option<i64> {
        self.evolution(value).slope
    }

    /// The variable that the loop reads `value` from.
    pub fn read_from(&self, value: Value) -> Option<Variable> {
        self.evolution(value).read_from
    }

    pub fn assignments(&self, variable: Variable) -> usize {
        let before = self.assigned.partition_point(|other| *other < variable);
        self.assigned[before..].partition_point(|other| *other == variable)
    }

    fn evolution(&self, value: Value) -> Evolution {
        *value.0.checked_sub(self.first).and_then(|position| self.inside.get(position)).unwrap_or(&BEFORE_THE_LOOP)
    }

    fn note(&mut self, value: Value, evolution: Evolution) {
        let position = value.0 - self.first;
        if self.inside.len() <= position {
            self.inside.resize(position + 1, BEFORE_THE_LOOP);
        }
        self.inside[position] = evolution;
    }

    fn derive_slope(&self, &Definition { ty, operator, operands: [a, b, c] }: &Definition) -> Option<i64> {
        let slope = match (self.slope(a)?, self.slope(b)?, self.slope(c)?) {
            (0, 0, 0) => return Some(0),
            // Narrower integers wrap before addresses do.
            _ if !matches!(ty, Type::U64 | Type::Pointer) => None,
            (left, right, _) => match operator {
                Operator::Add | Operator::Offset => left.checked_add(right),
                Operator::Subtract => left.checked_sub(right),
                Operator::Multiply => left.checked_mul(self.kernel.constant(b)? as i64),
                _ => None,
            },
        };
        slope.filter(|slope| *slope != 0)
    }
}

/// The variable of each assignment, at any depth.
pub(crate) fn assigned_variables(statements: &[Statement]) -> Vec<Variable> {
    let mut assigned = Vec::new();
    walk(statements, &mut |statement| {
        if let Action::Set(variable, _) = statement.action {
            assigned.push(variable);
        }
    });
    assigned
}
