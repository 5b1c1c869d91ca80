//! Keeps two 16-bit variables in one register, where they were loaded as one word.
//!
//! Before: `a = w as u16; b = (w >> 16) as u16; loop { use(a, b); .. }`. After: `v = w; loop { use(v as u16, ..); .. }`.
//! Otherwise a packet of halves that lives across a loop or a branch takes twice the registers, and is taken apart as
//! soon as it arrives.

use std::collections::HashMap;

use super::rewrite::{Pass, Rewriter};
use crate::analysis::invariance::assigned_variables;
use crate::build::Builder;
use crate::ir::*;

/// The kernel with such variables paired, if it has any.
pub(crate) fn pair_halves(kernel: &Kernel) -> Option<Kernel> {
    let pairs = if kernel.variables.contains(&Type::U16) { find(kernel) } else { Vec::new() };
    if pairs.is_empty() {
        return None;
    }
    let (mut rewriter, mut homes) = (Rewriter::new(kernel), HashMap::new());
    for pair in pairs {
        let word = rewriter.out.variable(Type::U32);
        homes.extend([0, 1].map(|side| (pair[side], Home { word, side, neighbour: pair[1 - side] })));
    }
    Some(rewriter.run(&mut Pair { homes }))
}

struct Pair {
    homes: HashMap<Variable, Home>,
}

/// Where a paired variable lives.
#[derive(Clone, Copy)]
struct Home {
    word: Variable,
    side: usize,
    neighbour: Variable,
}

/// Any pairing is correct. These are the ones that cost nothing to assign.
fn find(kernel: &Kernel) -> Vec<[Variable; 2]> {
    // The loaded word that a value or a variable is a half of, and which half.
    let (mut of_value, mut of_variable) = (HashMap::new(), HashMap::new());
    let (mut single, mut pairs) = (HashMap::new(), Vec::new());
    walk(&kernel.body, &mut |statement| match statement.action {
        Action::Let(value) if kernel.ty(value) == Type::U16 => {
            let Definition { operator, operands: [_, then, otherwise], .. } = kernel.values[value.0];
            let chosen = || of_value.get(&then).or(of_value.get(&otherwise)).copied();
            let half = if operator == Operator::Select { chosen() } else { kernel.half_of(value) };
            of_value.extend(half.map(|half| (value, half)));
        }
        Action::Get(value, variable) => of_value.extend(of_variable.get(&variable).map(|half| (value, *half))),
        Action::Set(variable, value) if !of_variable.contains_key(&variable) => {
            let Some(&(word, side)) = of_value.get(&value) else { return };
            of_variable.insert(variable, (word, side));
            match single.remove(&(word, 1 - side)) {
                Some(other) => pairs.push(if side == 0 { [variable, other] } else { [other, variable] }),
                None => _ = single.insert((word, side), variable),
            }
        }
        _ => {}
    });
    pairs
}

impl Pass for Pair {
    fn statement(&mut self, rewriter: &mut Rewriter, statement: &Statement) {
        match statement.action {
            Action::Get(value, variable) if let Some(home) = self.homes.get(&variable) => {
                let copy = read(&mut rewriter.out, home.word, home.side);
                rewriter.define(value, copy);
            }
            Action::Set(variable, value) if let Some(&Home { word, side, neighbour }) = self.homes.get(&variable) => {
                let (mut halves, out) = ([rewriter.value(value); 2], &mut rewriter.out);
                // Nothing reads this, but it tells the neighbour's assignment what to join.
                out.set(variable, halves[side]);
                halves[1 - side] = out.content(neighbour).unwrap_or_else(|| read(out, word, 1 - side));
                let joined = join(out, halves);
                out.set(word, joined);
            }
            Action::Loop(ref the_loop) => {
                let assigned = assigned_variables(&the_loop.body);
                rewriter.also_assigned = assigned.iter().filter_map(|it| Some(self.homes.get(it)?.word)).collect();
                rewriter.copy(self, statement);
            }
            _ => rewriter.copy(self, statement),
        }
    }
}

fn read(out: &mut Builder, word: Variable, side: usize) -> Value {
    let word = out.get(word);
    out.half(word, side)
}

/// The halves of one word simplify to that word.
fn join(out: &mut Builder, halves: [Value; 2]) -> Value {
    let [low, high] = halves.map(|half| out.cast(half, Type::U32));
    let high = out.with_constant(Operator::ShiftLeft, high, 16);
    out.binary(Operator::Or, low, high)
}
