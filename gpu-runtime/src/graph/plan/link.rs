//! Links template nodes: their pins of fixed size are used where they lie in the arena, and not copied into a block.
//!
//! A template's text has its pins' offsets as constants, so it is written again for the offsets that the arena gives.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::sync::Arc;

use super::arena::Arena;
use crate::context::Context;
use crate::function::Function;
use crate::graph::GraphBuilder;
use crate::graph::step::{Callee, Effect, Operand, Passing, Pin, Slice, Step, Work};
use crate::kernel::{Code, Kernel};
use crate::memory::{ALIGNMENT, Region};
use crate::program::Program;
use crate::{JitOptions, Result, Source, dump, template};

/// An instruction holds an offset of 32 bits, with a sign.
const MAX_OFFSET: usize = i32::MAX as usize;

/// One call's block of pins.
#[derive(Clone, Copy)]
pub(in crate::graph) struct Block {
    pins: &'static [template::Pin],
    rewrite: template::Rewrite,
}

impl GraphBuilder {
    /// Notes that the scratch in `region` is a block of `pins`, which `rewrite` can move.
    pub(crate) fn note_block(&self, region: Region<'_>, pins: &'static [template::Pin], rewrite: template::Rewrite) {
        if let Ok(pin) = self.own_pin(region.place)
            && !pins.is_empty()
        {
            self.recording.borrow_mut().blocks.insert(pin, Block { pins, rewrite });
        }
    }
}

/// Takes the blocks apart. Each launch gets a last operand for each of its template's pins.
pub(super) fn dissolve(mut steps: Vec<Step>, pins: &mut Vec<Pin>, blocks: &HashMap<usize, Block>) -> Vec<Step> {
    let mut users = vec![Vec::new(); pins.len()];
    for (index, step) in steps.iter().enumerate().filter(|(_, step)| !step.is_implicit()) {
        let used = step.slices().filter(|slice| blocks.contains_key(&slice.pin));
        used.for_each(|slice| users[slice.pin].push(index));
    }
    let mut needless = vec![false; steps.len()];
    for (block, users) in users.into_iter().enumerate().filter(|(_, users)| !users.is_empty()) {
        let (copies, launches): (Vec<usize>, Vec<usize>) =
            users.iter().partition(|&&index| matches!(steps[index].work, Work::Copy));
        let ends = |steps: &[Step], index: usize| {
            [0, 1].map(|end| steps[index].slices().nth(end).cloned().expect("a copy has two ends"))
        };
        let is_linkable = |inner: &Slice, outer: &Slice, pins: &[Pin]| {
            // No pin asks for more alignment than its offset has.
            let align = 1 << (inner.bytes.start | ALIGNMENT).trailing_zeros();
            !pins[outer.pin].is_argument() && outer.bytes.start.is_multiple_of(align)
        };
        let links_any = copies
            .iter()
            .map(|&index| ends(&steps, index))
            .any(|[from, to]| to.pin == block && is_linkable(&to, &from, pins));
        // A copy of a module would have its own variables.
        if !links_any || launches.iter().any(|&index| steps[index].has_effects) {
            continue;
        }
        let mut homes = Vec::new();
        for &template::Pin { offset, size, .. } in blocks[&block].pins {
            let is_inner = |slice: &Slice| slice.pin == block && slice.bytes == (offset..offset + size);
            let [put, take] =
                [1, 0].map(|end| copies.iter().copied().find(|&index| is_inner(&ends(&steps, index)[end])));
            let effect = if put.is_some() && take.is_none() { Effect::Read } else { Effect::Change };
            let home = match put.map(|index| ends(&steps, index)) {
                Some([outer, inner]) if is_linkable(&inner, &outer, pins) => {
                    [put, take].into_iter().flatten().for_each(|index| needless[index] = true);
                    outer
                }
                _ => {
                    pins.push(Pin { len: size, bytes: size, is_kept: false, ..pins[block].clone() });
                    let own = Slice::new(pins.len() - 1, 0..size, size, effect);
                    for index in put.into_iter().chain(take) {
                        let inner =
                            steps[index].slices_mut().find(|slice| is_inner(slice)).expect("the copy was found by it");
                        (inner.pin, inner.bytes) = (own.pin, own.bytes.clone());
                    }
                    own
                }
            };
            homes.push(Operand::Slice(Slice { effect, passing: Passing::Implied, ..home }));
        }
        // The block itself is left with no bytes, to name the template by.
        (pins[block].len, pins[block].bytes) = (0, 0);
        for index in launches {
            steps[index].operands[0] =
                Operand::Slice(Slice { passing: Passing::Address, ..Slice::new(block, 0..0, 0, Effect::Read) });
            steps[index].operands.extend(homes.iter().cloned());
        }
    }
    let mut needless = needless.iter();
    steps.retain(|_| needless.next() == Some(&false));
    steps
}

/// Whether each launch can reach its pins from one address.
pub(super) fn is_in_reach(steps: &[Step], arena: &Arena) -> bool {
    steps.iter().filter_map(|step| Some((step, base(step, arena)?))).all(|(step, base)| {
        homes(step).all(|home| start(home.pin, arena) + home.bytes.end - start(base, arena) <= MAX_OFFSET)
    })
}

/// Gives each launch of a dissolved block the code for its offsets.
pub(super) fn rebase(
    context: &'static Context,
    steps: &mut [Step],
    pins: &[Pin],
    arena: &Arena,
    blocks: &HashMap<usize, Block>,
) -> Result<()> {
    let mut programs = HashMap::new();
    for step in steps {
        let (Some(base), &Work::Launch(Callee::Described(kernel), geometry)) = (base(step, arena), &step.work) else {
            continue;
        };
        let block = blocks[&pins[step.slices().next().expect("`pins` comes first").pin].original];
        let offsets: Vec<usize> =
            homes(step).map(|home| start(home.pin, arena) + home.bytes.start - start(base, arena)).collect();
        let Code::Linked(sources) = kernel.code else { unreachable!("a template's code is linked") };
        let program = match programs.entry((kernel.name, sources, offsets)) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => {
                let program = compile(context, kernel, sources, block, &new.key().2)?;
                new.insert(program)
            }
        };
        let (body, capacity) = program.entry(kernel.entry, &kernel.rules)?;
        let &Kernel { name, parameters, overwrites, rules, .. } = kernel;
        let function = Function { name: name.into(), parameters, overwrites, tag: 0, rules, capacity, body };
        step.work = Work::Launch(Callee::Loaded(Arc::new(function)), geometry);
        step.slices_mut().next().expect("`pins` comes first").pin = base;
    }
    Ok(())
}

fn compile(
    context: &'static Context,
    kernel: &Kernel,
    sources: &[Source<'_>],
    block: Block,
    offsets: &[usize],
) -> Result<Program> {
    let moved: Vec<_> = block.pins.iter().zip(offsets).map(|(&pin, &offset)| template::Pin { offset, ..pin }).collect();
    let (texts, mut sources) = ((block.rewrite)(&moved), sources.to_vec());
    for (source, text) in sources.iter_mut().zip(&texts) {
        *source = if let Source::CudaC(_) = source { Source::CudaC(text) } else { Source::Ptx(text) };
    }
    dump::write_sources_if_asked(kernel.name, &sources)?;
    Program::compile(context, &sources, JitOptions::default())
}

fn homes(step: &Step) -> impl Iterator<Item = &Slice> {
    step.slices().filter(|slice| slice.passing == Passing::Implied)
}

/// The lowest of the pins that a launch finds by offset.
fn base(step: &Step, arena: &Arena) -> Option<usize> {
    homes(step).map(|home| home.pin).min_by_key(|&pin| start(pin, arena))
}

fn start(pin: usize, arena: &Arena) -> usize {
    arena.offsets[pin].expect("a linked pin is the graph's own, and is used")
}
