//! Moves local memory that is only accessed at constant offsets into variables, which become registers.

use std::collections::HashMap;

use super::rewrite::{Pass, Rewriter};
use crate::ir::*;

/// The kernel with such memory promoted, if it has any.
pub(crate) fn promote(kernel: &Kernel) -> Option<Kernel> {
    let mut cells: HashMap<(MemoryId, i64), Type> = HashMap::new();
    let mut stays = vec![false; kernel.memories.len()];
    walk(&kernel.body, &mut |statement| {
        let (moved, escaping): (&[Value], &[Value]) = match &statement.action {
            Action::Load(results, _) => (results, &[]),
            Action::Store(_, values) => (values, values),
            Action::Let(value) if local_place(kernel, *value).is_some() => return,
            action => return kernel.operands(action, &mut |value| escape(kernel, value, &mut stays)),
        };
        escaping.iter().for_each(|value| escape(kernel, *value, &mut stays));
        if let Some((memory, offset)) = statement.action.access().and_then(|it| local_place(kernel, it.0.address)) {
            let ty = kernel.ty(moved[0]);
            for lane in 0..moved.len() as i64 {
                let cell = *cells.entry((memory, offset + lane * i64::from(ty.size()))).or_insert(ty);
                stays[memory.0] |= cell.size() != ty.size() || (cell == Type::Pointer) != (ty == Type::Pointer);
            }
        }
    });
    let mut places = Vec::from_iter(cells.keys().copied());
    places.sort_unstable();
    for (place @ (memory, offset), (next_memory, next_offset)) in places.iter().zip(places.iter().skip(1)) {
        stays[memory.0] |= memory == next_memory && offset + i64::from(cells[place].size()) > *next_offset;
    }
    if places.iter().all(|(memory, _)| stays[memory.0]) {
        return None;
    }
    let mut rewriter = Rewriter::new(kernel);
    let promoted = places.into_iter().filter(|(memory, _)| !stays[memory.0]);
    let variables: HashMap<_, _> = promoted.map(|place| (place, rewriter.out.variable(cells[&place]))).collect();
    Some(rewriter.run(&mut Promote { variables }))
}

struct Promote {
    variables: HashMap<(MemoryId, i64), Variable>,
}

impl Promote {
    /// The variables that a load or a store moves, if it is promoted.
    fn cells(&self, kernel: &Kernel, access: Access, moved: &[Value]) -> Option<Vec<Variable>> {
        let (memory, offset) = local_place(kernel, access.address)?;
        let size = i64::from(kernel.ty(moved[0]).size());
        (0..moved.len() as i64).map(|lane| self.variables.get(&(memory, offset + lane * size)).copied()).collect()
    }
}

impl Pass for Promote {
    fn statement(&mut self, rewriter: &mut Rewriter, statement: &Statement) {
        let source = rewriter.source;
        match &statement.action {
            Action::Load(results, access) if let Some(cells) = self.cells(source, *access, results) => {
                let guard = rewriter.value(access.guard);
                for (result, variable) in results.iter().zip(cells) {
                    let (out, ty) = (&mut rewriter.out, source.ty(*result));
                    let (content, zero) = (out.get_bits(variable, ty), out.constant(ty, 0));
                    let copy = out.select(guard, content, zero);
                    rewriter.define(*result, copy);
                }
            }
            Action::Store(access, values) if let Some(cells) = self.cells(source, *access, values) => {
                let guard = rewriter.value(access.guard);
                for (value, variable) in values.iter().zip(cells) {
                    let (value, out) = (rewriter.value(*value), &mut rewriter.out);
                    let old = out.get_bits(variable, out.ty(value));
                    let content = out.select(guard, value, old);
                    out.set_bits(variable, content);
                }
            }
            Action::Loop(the_loop) => {
                let mut stored = Vec::new();
                walk(&the_loop.body, &mut |inner| {
                    if let Action::Store(access, values) = &inner.action {
                        stored.extend(self.cells(source, *access, values).into_iter().flatten());
                    }
                });
                rewriter.also_assigned = stored;
                rewriter.copy(self, statement);
            }
            _ => rewriter.copy(self, statement),
        }
    }
}

fn local_place(kernel: &Kernel, address: Value) -> Option<(MemoryId, i64)> {
    let (base, offset) = kernel.displacement(address);
    let Operator::Address(memory) = kernel.values[base.0].operator else { return None };
    matches!(kernel.memories[memory.0], Memory::Local(_)).then_some((memory, offset))
}

fn escape(kernel: &Kernel, value: Value, stays: &mut [bool]) {
    if let Some((memory, _)) = local_place(kernel, value) {
        stays[memory.0] = true;
    }
}
