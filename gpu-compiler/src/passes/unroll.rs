//! Replaces a loop of a constant number of iterations by that many copies of its body.

use std::collections::HashMap;

use super::rewrite::{Pass, Rewriter};
use crate::analysis::invariance::assigned_variables;
use crate::analysis::origins::{Origins, Space};
use crate::ir::*;
use crate::{Problem, VALUE_LIMIT};

/// The most statements that a loop grows to unasked.
const BUDGET: u64 = 400;
/// The same where it indexes an array of the thread's own, which unrolling moves from memory to registers.
const ARRAY_BUDGET: u64 = 8000;
/// The most iterations of a loop that is unrolled unasked.
const MOST_ITERATIONS: u64 = 128;
/// The most iterations of a loop marked `#[unroll]`.
const MOST_REQUESTED: u64 = 4096;

pub(crate) struct UnrollFully {
    origins: Origins,
    /// The statements that it has copied. Not all of them make a value.
    copied: usize,
    pub problems: Vec<Problem>,
}

impl UnrollFully {
    pub fn new(kernel: &Kernel) -> Self {
        Self { origins: Origins::new(kernel), copied: 0, problems: Vec::new() }
    }

    fn pays(&self, kernel: &Kernel, the_loop: &Loop, iterations: u64) -> bool {
        let indexes_array = |action: &Action| {
            action.access().is_some_and(|(access, _)| {
                let base = kernel.values[kernel.displacement(access.address).0.0].operator;
                self.origins.of(access.address).space == Space::Local && !base.is_leaf()
            })
        };
        let budget = if contains(&the_loop.body, &indexes_array) { ARRAY_BUDGET } else { BUDGET };
        iterations <= 1
            || (iterations <= MOST_ITERATIONS && iterations.saturating_mul(cost(kernel, &the_loop.body)) <= budget)
    }

    fn refuse(&mut self, statement: &Statement, message: String) {
        if self.problems.is_empty() {
            self.problems.push(Problem { location: statement.location, message });
        }
    }
}

impl Pass for UnrollFully {
    fn statement(&mut self, rewriter: &mut Rewriter, statement: &Statement) {
        let Action::Loop(the_loop @ Loop { unroll: Unroll::Auto | Unroll::Full, .. }) = &statement.action else {
            return rewriter.copy(self, statement);
        };
        let requested = the_loop.unroll == Unroll::Full;
        let counter = the_loop.counter.map(|counter| (rewriter.bounds(counter), counter.work));
        let iterations = match counter {
            Some((bounds, None)) => count_iterations(&rewriter.out.kernel, bounds),
            Some(_) => None,
            None => simulate(rewriter, the_loop, if requested { MOST_REQUESTED } else { MOST_ITERATIONS }),
        };
        let has_room = rewriter.out.kernel.values.len() < VALUE_LIMIT / 2;
        let iterations = match iterations {
            Some(count) if requested && count <= MOST_REQUESTED => count,
            Some(count) if !requested && has_room && self.pays(rewriter.source, the_loop, count) => count,
            _ => {
                if requested {
                    let message = format!(
                        "`#[unroll]` needs a constant number of iterations, at most {MOST_REQUESTED}\n\
                         To unroll it in part, give a factor, as in `#[unroll(4)]`."
                    );
                    self.refuse(statement, message);
                }
                return rewriter.copy(self, statement);
            }
        };
        rewriter.scope(the_loop.label, &mut |rewriter| {
            for iteration in 0..iterations {
                self.copied += usize::from(requested) * the_loop.body.len();
                if rewriter.out.kernel.values.len().max(self.copied) > VALUE_LIMIT {
                    return self.refuse(statement, too_many_operations());
                }
                let mut index = Value(0);
                if let Some(([start, _, step], _)) = counter {
                    let gained = rewriter.out.with_constant(Operator::Multiply, step, iteration);
                    index = rewriter.out.binary(Operator::Add, start, gained);
                }
                rewriter.iteration(self, the_loop, index);
            }
        });
    }
}

/// The size of `statements` once their loops are unrolled by the factors asked for, which happens later.
pub(crate) fn size_with_factors(statements: &[Statement]) -> Result<usize, Problem> {
    statements.iter().try_fold(0, |sum, Statement { action, location }| {
        let copies =
            if let Action::Loop(Loop { unroll: Unroll::By(factor), .. }) = action { *factor as usize } else { 1 };
        let [first, second] = action.children().map(size_with_factors);
        match copies * (first? + second?) {
            size if copies > 1 && sum + size > VALUE_LIMIT => {
                Err(Problem { location: *location, message: too_many_operations() })
            }
            size => Ok(sum + 1 + size),
        }
    })
}

fn too_many_operations() -> String {
    format!("unrolling this makes more than {VALUE_LIMIT} operations: unroll less")
}

/// The number of iterations between constant bounds.
pub(crate) fn count_iterations(kernel: &Kernel, [start, end, step]: [Value; 3]) -> Option<u64> {
    let number = |value| Some(kernel.ty(value).integer(kernel.constant(value)?));
    let span = (number(end)? - number(start)?).max(0) as u64;
    Some(span.div_ceil(number(step)? as u64))
}

/// The size of `statements` once the loops among them are unrolled.
fn cost(kernel: &Kernel, statements: &[Statement]) -> u64 {
    let of_statement = |statement: &Statement| {
        let [first, second] = statement.action.children().map(|list| cost(kernel, list));
        let copies = match &statement.action {
            Action::Loop(Loop { counter: Some(counter), .. }) => {
                let iterations = count_iterations(kernel, [counter.start, counter.end, counter.step]);
                iterations.filter(|count| *count <= MOST_ITERATIONS).unwrap_or(8)
            }
            Action::Loop(_) => 8,
            _ => 1,
        };
        first.saturating_add(second).saturating_mul(copies).saturating_add(1)
    };
    statements.iter().map(of_statement).fold(0, u64::saturating_add)
}

/// Runs the constant part of an uncounted loop, such as `while width > 0 { width /= 2 }`, and gives the number of
/// times that its body is entered.
fn simulate(rewriter: &mut Rewriter, the_loop: &Loop, most: u64) -> Option<u64> {
    let source = rewriter.source;
    let mut variables: HashMap<Variable, Option<u64>> = HashMap::new();
    let mut values: HashMap<Value, Option<u64>> = HashMap::new();
    for iteration in 1..=most {
        let mut decides_an_exit = false;
        for statement in &the_loop.body {
            let mut known = |value: Value| match values.get(&value) {
                Some(bits) => *bits,
                None => {
                    let copy = rewriter.value(value);
                    rewriter.out.known(copy)
                }
            };
            let result = match &statement.action {
                Action::Let(value) => {
                    let Definition { ty, operator, operands } = source.values[value.0];
                    let [a, b, c] = operands.map(&mut known);
                    a.zip(b).zip(c).and_then(|((a, b), c)| fold(operator, source.ty(operands[0]), ty, [a, b, c]))
                }
                Action::Get(_, variable) => *variables.entry(*variable).or_insert_with(|| {
                    let content = rewriter.out.get(*variable);
                    rewriter.out.known(content)
                }),
                Action::Set(variable, value) => variables.insert(*variable, known(*value)).and(None),
                Action::If(condition, then, _)
                    if matches!(then.last().map(|it| &it.action), Some(Action::Break(_))) =>
                {
                    match known(*condition) {
                        Some(1) => return Some(iteration),
                        truth => decides_an_exit |= truth.is_some(),
                    }
                    variables.extend(assigned_variables(statement.action.children()[1]).iter().map(|it| (*it, None)));
                    None
                }
                _ => {
                    variables.extend(assigned_variables(std::slice::from_ref(statement)).iter().map(|it| (*it, None)));
                    None
                }
            };
            values.extend(statement.action.results().iter().map(|value| (*value, result)));
        }
        if !decides_an_exit {
            break;
        }
    }
    None
}
