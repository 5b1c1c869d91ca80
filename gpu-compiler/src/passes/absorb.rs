//! Keeps a fused kernel's private buffers in registers.
//!
//! Each is local memory that is still indexed like the buffer, at the loop's own element. That element becomes the
//! whole memory, and starts each iteration as zeros.

use super::rewrite::{Pass, Rewriter};
use crate::ir::*;

pub(crate) fn absorb(kernel: &Kernel, memories: &[MemoryId]) -> Kernel {
    super::promote_all(Rewriter::new(kernel).run(&mut Absorb { memories }))
}

struct Absorb<'a> {
    memories: &'a [MemoryId],
}

impl Absorb<'_> {
    /// The start of the private buffer that `element` is an element of.
    fn start(&self, kernel: &Kernel, element: Value) -> Option<Value> {
        let Definition { operator: Operator::Offset, operands: [start, ..], .. } = kernel.values[element.0] else {
            return None;
        };
        matches!(kernel.values[start.0].operator, Operator::Address(memory) if self.memories.contains(&memory))
            .then_some(start)
    }

    fn zero_what_is_read(&self, rewriter: &mut Rewriter, body: &[Statement]) {
        let source = rewriter.source;
        walk(body, &mut |statement| {
            let Action::Load(results, access) = &statement.action else { return };
            let (element, offset) = source.displacement(access.address);
            if let Some(start) = self.start(source, element) {
                let (start, out) = (rewriter.value(start), &mut rewriter.out);
                let (address, zero) =
                    (out.with_constant(Operator::Offset, start, offset as u64), out.constant(source.ty(results[0]), 0));
                out.store(Access { address, guard: out.boolean(true) }, vec![zero; results.len()]);
            }
        });
    }
}

impl Pass for Absorb<'_> {
    fn statement(&mut self, rewriter: &mut Rewriter, statement: &Statement) {
        match &statement.action {
            Action::Let(value) if let Some(start) = self.start(rewriter.source, *value) => {
                let start = rewriter.value(start);
                rewriter.define(*value, start);
            }
            Action::Loop(the_loop @ Loop { counter: Some(counter @ Counter { work: Some(_), .. }), .. }) => {
                let bounds = rewriter.bounds(*counter);
                rewriter.counted(the_loop, the_loop.unroll, bounds, counter.work, &mut |rewriter, index| {
                    self.zero_what_is_read(rewriter, &the_loop.body);
                    rewriter.iteration(self, the_loop, index);
                });
            }
            _ => rewriter.copy(self, statement),
        }
    }
}
