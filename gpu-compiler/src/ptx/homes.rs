//! Lets the state of in-place inline PTX stay in one register.
//!
//! ptxas removes most moves itself, but not those around asynchronous instructions, which it then serializes.

use std::collections::HashMap;

use crate::ir::*;

/// The register that a value shares.
#[derive(Clone, Copy)]
pub(super) enum Home {
    Variable(Variable),
    Value(Value),
}

/// Each result of in-place PTX, with the value that it starts as.
pub(super) fn updates(action: &Action) -> impl Iterator<Item = (Value, Value)> {
    let (results, arguments): (&[Value], &[Value]) = match action {
        Action::Effect(results, Effect::Assembly { in_place: true, .. }, arguments) => (results, arguments),
        _ => (&[], &[]),
    };
    results.iter().copied().zip(arguments[arguments.len() - results.len()..].iter().copied())
}

/// The homes of values that one list of statements defines.
pub(super) fn homes(kernel: &Kernel, statements: &[Statement]) -> HashMap<Value, Home> {
    let mut homes = HashMap::new();
    if statements.iter().all(|statement| updates(&statement.action).next().is_none()) {
        return homes;
    }
    // For each value of this list: its last use, and how often that statement uses it.
    let mut last_uses: HashMap<Value, (usize, u32)> = HashMap::new();
    for (position, statement) in statements.iter().enumerate() {
        walk(std::slice::from_ref(statement), &mut |inner| {
            kernel.operands(&inner.action, &mut |value| {
                last_uses
                    .entry(value)
                    .and_modify(|last| *last = (position, if last.0 == position { last.1 + 1 } else { 1 }));
            });
        });
        last_uses.extend(statement.action.results().iter().map(|result| (*result, (position, 0))));
    }
    let mut successors = HashMap::new();
    for (position, statement) in statements.iter().enumerate() {
        for (result, state) in updates(&statement.action).filter(|it| last_uses.get(&it.1) == Some(&(position, 1))) {
            homes.insert(result, Home::Value(state));
            successors.insert(state, result);
        }
    }
    for (position, statement) in statements.iter().enumerate() {
        if let Action::Get(first, variable) = statement.action
            && successors.contains_key(&first)
        {
            let chain = Vec::from_iter(std::iter::successors(Some(first), |value| successors.get(value).copied()));
            let end = last_uses[&chain[chain.len() - 1]].0;
            if can_live_in(variable, &chain, &statements[position + 1..=end]) {
                homes.insert(first, Home::Variable(variable));
            }
        }
    }
    homes
}

/// Whether `statements` give the variable nothing but values of `chain`, and do so before anything could see it changed early.
fn can_live_in(variable: Variable, chain: &[Value], statements: &[Statement]) -> bool {
    let touches = |action: &Action| matches!(action, Action::Get(_, it) | Action::Set(it, _) if *it == variable);
    let mut is_ahead = false;
    for statement in statements {
        let alone = std::slice::from_ref(statement);
        match &statement.action {
            Action::Set(it, value) if *it == variable && chain.contains(value) => is_ahead = false,
            _ if contains(alone, &touches) => return false,
            _ if is_ahead && contains(alone, &|action| matches!(action, Action::Break(_))) => return false,
            action => is_ahead |= updates(action).any(|(result, _)| chain.contains(&result)),
        }
    }
    !is_ahead
}
