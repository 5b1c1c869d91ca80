//! What a launcher must know: the shapes that a kernel allows, and how many blocks its arguments call for.

use std::collections::BTreeSet;
use std::fmt::Write;

use crate::Problem;
use crate::analysis::sharing::{acts_without_work, reads_special, work_loops};
use crate::host::{expression, operand};
use crate::ir::*;
use crate::passes::{Mapping, Presumption, rounds};
use crate::shared_memory::SharedMemory;

/// About what a large GPU runs at once. A loop that carries values gets no more threads, so that each has many
/// iterations to spread its ending over. It must not depend on the device, because it decides how sums round.
const RESIDENT_THREADS: u64 = 132 * 2048;

/// A light loop of that kind fills the memory's queues with fewer. Each thread takes a few turns, and past about one
/// block a multiprocessor twice as many.
const LIGHT_THREADS: u64 = 1 << 17;
const SPARSE_THREADS: u64 = 1 << 15;

/// How to launch a kernel.
#[derive(Debug)]
pub struct Launch {
    /// The shape of its blocks, where that is fixed.
    pub block: Option<[u32; 3]>,
    /// Whether a block must be whole warps.
    pub whole_warps: bool,
    /// Whether it has work loops, which spread over the first dimension of the grid.
    pub work_loops: bool,
    /// The shared memory that its PTX declares with a size.
    pub static_shared_bytes: u32,
    /// The shared memory that a launch must ask for.
    pub dynamic_shared_bytes: u32,
    /// Whether all blocks must be resident together.
    pub cooperative: bool,
    /// The parameters of which it writes every element and reads none.
    pub overwrites: Vec<usize>,
    /// It gives the `u64` count of blocks. `None` if the caller must give a shape.
    pub sizing: Option<HostCode>,
}

/// Host code that works something out from the arguments of a launch.
#[derive(Debug, Default)]
pub struct HostCode {
    /// Rust statements that end in a `Result<_, NoGrid>`, with that type of the runtime in scope. For each of
    /// [`Self::parameters`] they read a local `parameter_N`: the `u64` length of a slice, or a `*const u8` to any other
    /// value.
    pub code: String,
    /// The indices of the parameters that the result depends on.
    pub parameters: BTreeSet<usize>,
}

impl Launch {
    pub(crate) fn new(
        kernel: &Kernel,
        for_gpus: &[Kernel],
        mapping: Mapping,
        owned: &[(u16, bool)],
        shared: &SharedMemory,
    ) -> Result<Self, Vec<Problem>> {
        let mut in_warps = None;
        for form in for_gpus.iter().chain([kernel]) {
            walk(&form.body, &mut |statement| {
                let uses_warps = match &statement.action {
                    Action::Effect(_, effect, _) => effect.collective() == Some(Level::Warp),
                    Action::Loop(Loop { counter: Some(it), .. }) => matches!(it.work, Some(Work::Warps | Work::Lanes)),
                    _ => false,
                };
                in_warps = in_warps.or(uses_warps.then_some(statement.location));
            });
        }
        let threads: u32 = kernel.interface.block.map_or(32, |block| block.iter().product());
        if let Some(location) = in_warps.filter(|_| !threads.is_multiple_of(32)) {
            let message = format!("this works in whole warps, so `block` must be a multiple of 32, not {threads}");
            return Err(vec![Problem { location, message }]);
        }
        Ok(Self {
            block: kernel.interface.block,
            whole_warps: in_warps.is_some(),
            work_loops: !work_loops(kernel).is_empty(),
            static_shared_bytes: (shared.fixed_bytes - shared.requested_bytes()) as u32,
            dynamic_shared_bytes: shared.requested_bytes() as u32,
            cooperative: for_gpus.iter().any(|form| form.has_effect(&|it| *it == Effect::Barrier(Level::Grid))),
            overwrites: owned.iter().filter(|slice| slice.1).map(|slice| slice.0.into()).collect(),
            sizing: sizing(kernel, mapping),
        })
    }
}

fn sizing(kernel: &Kernel, mapping: Mapping) -> Option<HostCode> {
    let threads = u64::from(kernel.interface.block?.iter().product::<u32>());
    let resident = RESIDENT_THREADS / threads.max(64);
    let mut loops = work_loops(kernel);
    loops.retain(|it| matches!(it.work, Work::Grid | Work::Blocks | Work::Warps));
    let reads_grid = |special| matches!(special, Special::BlockPosition(_) | Special::GridShape(_));
    if loops.is_empty() && reads_special(kernel, &reads_grid) {
        return None;
    }
    let mut sizing = HostCode::default();
    let mut wanted = format!("{}u64", u8::from(loops.is_empty() || acts_without_work(kernel)));
    let mut computed = BTreeSet::new();
    for the_loop in loops {
        let per_block = mapping.per_block(the_loop.work, &kernel.interface)?;
        let carries = the_loop.work == Work::Grid && !mapping.independent;
        let blocks = match carries.then(|| rounds(the_loop.statement)) {
            None => format!("count.div_ceil({per_block})"),
            Some(1) => format!("count.div_ceil({per_block}).min({resident})"),
            Some(rounds) => {
                let [sparse, most] = [SPARSE_THREADS, LIGHT_THREADS].map(|all| all / threads.max(64));
                let [few, more] = [rounds, 2 * rounds].map(|turns| format!("count.div_ceil({})", turns * per_block));
                format!("{few}.min({more}.max({sparse})).min({most})")
            }
        };
        let bound = the_loop.counter.end;
        let Some(needed) = dependencies(kernel, bound, false) else {
            _ = write!(wanted, ".max({resident})");
            continue;
        };
        needed.into_iter().filter(|value| computed.insert(*value)).for_each(|value| sizing.compute(kernel, value));
        // A bound may be nonsense where its loop is skipped.
        let on_fault = if the_loop.unconditional { "?" } else { ".unwrap_or(0)" };
        let (bound, fault) = (operand(kernel, bound), bound.0);
        _ = write!(wanted, ".max({{ let count: u64 = fault{fault}.map_or(Ok({bound}), Err){on_fault}; {blocks} }})");
    }
    _ = write!(sizing.code, "Ok({wanted})");
    Some(sizing)
}

/// `bound` and all that it is computed from, in order, if the host can know them.
fn dependencies(kernel: &Kernel, bound: Value, knows_grid: bool) -> Option<BTreeSet<Value>> {
    let (mut needed, mut pending) = (BTreeSet::new(), vec![bound]);
    while let Some(value) = pending.pop() {
        let Definition { ty, operator, operands } = &kernel.values[value.0];
        if *ty == Type::Pointer
            || *operator == Operator::Opaque
            || matches!(operator, Operator::Special(_) if !knows_grid)
        {
            return None;
        }
        if needed.insert(value) {
            pending.extend(&operands[..operator.arity()]);
        }
    }
    Some(needed)
}

impl HostCode {
    /// Defines a value, and beside it whether it comes of an overflow or a division by zero.
    fn compute(&mut self, kernel: &Kernel, value: Value) {
        let Definition { ty, operator, operands } = kernel.values[value.0];
        let [a, b, _] = operands.map(|it| operand(kernel, it));
        let inherited: String = operands[..operator.arity()].iter().map(|it| format!(".or(fault{})", it.0)).collect();
        let checked = |method: &str, right: &str, fault: &str| {
            format!("None{inherited}.or({a}.checked_{method}({right}).is_none().then_some(NoGrid::{fault}))")
        };
        let fault = match (operator, kernel.displacement(value).1) {
            (Operator::Select, _) => {
                format!(
                    "fault{}.or(if {a} {{ fault{} }} else {{ fault{} }})",
                    operands[0].0, operands[1].0, operands[2].0
                )
            }
            _ if !ty.is_integer() => format!("None{inherited}"),
            (Operator::Add, addend @ ..0) if !ty.is_signed() => {
                checked("sub", &addend.unsigned_abs().to_string(), "Overflow")
            }
            (Operator::Add, _) => checked("add", &b, "Overflow"),
            (Operator::Subtract, _) => checked("sub", &b, "Overflow"),
            (Operator::Multiply, _) => checked("mul", &b, "Overflow"),
            (Operator::Divide | Operator::Remainder, _) => checked("div", &b, "DividedByZero"),
            _ => format!("None{inherited}"),
        };
        self.define(kernel, value);
        _ = writeln!(self.code, "let fault{}: Option<NoGrid> = {fault};", value.0);
    }

    fn define(&mut self, kernel: &Kernel, value: Value) {
        let Definition { ty, operator, .. } = kernel.values[value.0];
        let computation = match operator {
            Operator::Parameter(index, offset) => {
                self.parameters.insert(index.into());
                match kernel.interface.parameters[usize::from(index)] {
                    Parameter::Slice { .. } => format!("parameter_{index}"),
                    Parameter::Plain(_) => format!("unsafe {{ host::parameter(parameter_{index}, {offset}) }}"),
                }
            }
            Operator::Special(_) => "blocks".into(),
            Operator::Constant(_) => operand(kernel, value),
            _ => expression(kernel, value),
        };
        _ = writeln!(self.code, "let v{}: {} = {computation};", value.0, ty.name());
    }

    /// Code that gives whether all of `presumptions` hold.
    pub(crate) fn testing(presumptions: &[Presumption]) -> Self {
        let (mut parameters, mut tests) = (BTreeSet::new(), BTreeSet::new());
        for Presumption { kernel, holds } in presumptions {
            let mut one = Self::default();
            let needed = dependencies(kernel, *holds, true).expect("a presumption is about the launch");
            needed
                .into_iter()
                .filter(|value| kernel.constant(*value).is_none())
                .for_each(|value| one.define(kernel, value));
            tests.insert(format!("({{ {} {} }})", one.code, operand(kernel, *holds)));
            parameters.append(&mut one.parameters);
        }
        Self { code: format!("Ok({})", Vec::from_iter(tests).join(" && ")), parameters }
    }
}
