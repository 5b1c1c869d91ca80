//! The whole way from a front end's IR to text.

use crate::analysis::uniformity;
use crate::ir::*;
use crate::launch::{HostCode, Launch};
use crate::passes::{self, Mapping};
use crate::shared_memory::SharedMemory;
use crate::verify::verify;
use crate::{fusion, host, ptx};

/// The most values that inlining and unrolling may make of one kernel.
pub const VALUE_LIMIT: usize = 500_000;

/// The threads in a block of a kernel that has work loops and does not choose.
const DEFAULT_BLOCK: u32 = 256;

/// A kernel, ready for every device.
#[derive(Debug)]
pub struct Compiled {
    /// PTX for each target that the kernel tells apart, the most portable first.
    pub variants: Vec<(Target, String)>,
    /// The same for the launches that are small and in bounds, which nearly all are.
    pub common_variants: Vec<(Target, String)>,
    /// It gives whether a launch is one of those, and also reads its `blocks: u32` along x.
    pub is_common: HostCode,
    /// For each variant, what [`fusion`](crate::fusion) needs of it. That is nothing if it can never be fused.
    pub embedded: Vec<Vec<u8>>,
    /// A Rust expression for the runtime's `host::Code`, where `host` names that module.
    pub host: String,
    /// How to launch it.
    pub launch: Launch,
}

/// A mistake in the user's kernel.
#[derive(Debug)]
pub struct Problem {
    /// Where it is.
    pub location: Location,
    /// What is wrong, and on the next line what to write instead.
    pub message: String,
}

/// A line of source.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Line {
    /// The path of its file.
    pub file: std::rc::Rc<str>,
    /// Counted from 1.
    pub number: u32,
}

/// Checks, optimizes and prints a kernel. `lines` has an entry for each [`Location`].
///
/// # Panics
/// If the IR is malformed, which is a fault of the front end or of a pass.
pub fn compile(mut kernel: Kernel, lines: &[Line]) -> Result<Compiled, Vec<Problem>> {
    verify(&kernel);
    if contains(&kernel.body, &|action| matches!(action, Action::Loop(Loop { counter: Some(_), .. }))) {
        kernel.interface.block.get_or_insert([DEFAULT_BLOCK, 1, 1]);
    }
    let shared = SharedMemory::new(&kernel)?;
    let targets = targets(&kernel);
    let for_cpu = passes::specialize(&kernel, None);
    refuse(uniformity::check(&for_cpu))?;
    let flattened = |target: &Target| {
        if !kernel.values.iter().any(|value| matches!(value.operator, Operator::Special(Special::Has(_)))) {
            return passes::flatten(for_cpu.clone());
        }
        let specialized = passes::specialize(&kernel, Some(*target));
        refuse(uniformity::check(&specialized))?;
        passes::flatten(specialized)
    };
    let for_gpus: Vec<Kernel> = targets.iter().map(flattened).collect::<Result<_, _>>()?;

    let mapping = Mapping::choose(&for_cpu, &for_gpus);
    let print = |(target, flat): (Target, &Kernel)| {
        (target, ptx::print(verify(&passes::lower_for_gpu(flat, mapping)), target, &shared, lines))
    };
    let variants = targets.iter().copied().zip(&for_gpus).map(print).collect();
    let embedded =
        targets.iter().zip(&for_gpus).map(|(target, flat)| fusion::embed(flat, mapping, *target, lines)).collect();
    let (common, presumptions): (Vec<_>, Vec<_>) = for_gpus.iter().map(|flat| passes::presume(flat, mapping)).unzip();
    let (common_variants, is_common) =
        (targets.into_iter().zip(&common).map(print).collect(), HostCode::testing(&presumptions));
    let owned = if mapping.independent { passes::owned_slices(&for_cpu) } else { Vec::new() };
    let host = host::print(verify(&passes::lower_for_cpu(&for_cpu, mapping)), mapping, &owned, &shared);
    Ok(Compiled {
        variants,
        common_variants,
        is_common,
        embedded,
        host,
        launch: Launch::new(&for_cpu, &for_gpus, mapping, &owned, &shared)?,
    })
}

fn targets(kernel: &Kernel) -> Vec<Target> {
    let least = if kernel.interface.cluster.is_some() { Target::CLUSTERS } else { Target::PORTABLE };
    let mut targets = vec![least];
    for definition in &kernel.values {
        if let Operator::Special(Special::Has(target)) = definition.operator
            && target > least
        {
            targets.push(target);
        }
    }
    targets.sort_unstable();
    targets
}

fn refuse(problems: Vec<Problem>) -> Result<(), Vec<Problem>> {
    if problems.is_empty() { Ok(()) } else { Err(problems) }
}
