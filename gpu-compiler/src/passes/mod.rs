//! The passes, a file each, and their order. Each copies the kernel through a builder, which simplifies it, and then
//! drops dead code.

mod absorb;
mod bounds;
mod count;
mod dead;
mod distribute;
mod merge;
mod narrow;
mod pair;
mod presume;
mod promote;
mod rewrite;
mod streams;
mod unroll;
mod vectorize;
mod version;
mod watch;

pub(crate) use absorb::absorb;
pub(crate) use distribute::{Mapping, rounds};
pub(crate) use presume::{Presumption, presume};
pub(crate) use streams::{VECTOR_BYTES, own_element_of, owned_slices};

use crate::Problem;
use crate::analysis::sharing::communicates;
use crate::ir::{Action, Kernel, Loop, Target, Unroll, contains};
use rewrite::Rewriter;

/// The kernel for one target, or for the CPU, with its loops counted.
pub(crate) fn specialize(kernel: &Kernel, target: Option<Target>) -> Kernel {
    let mut rewriter = Rewriter::new(kernel);
    rewriter.target = target;
    promote_all(rewriter.run(&mut count::Count))
}

/// One array may hold the indices of another, or references to it.
fn promote_all(mut kernel: Kernel) -> Kernel {
    while let Some(promoted) = promote::promote(&kernel) {
        kernel = promoted;
    }
    kernel
}

/// The same kernel, with what its constants decide folded.
pub(crate) fn simplify(kernel: &Kernel) -> Kernel {
    Rewriter::new(kernel).run(&mut rewrite::AsWritten)
}

/// Unrolls short loops, and moves the arrays that they indexed into registers.
pub(crate) fn flatten(mut kernel: Kernel) -> Result<Kernel, Vec<Problem>> {
    let may_unroll = |action: &Action| match action {
        Action::Loop(Loop { counter, unroll, .. }) => {
            *unroll == Unroll::Full || counter.is_none_or(|it| it.work.is_none())
        }
        _ => false,
    };
    if contains(&kernel.body, &may_unroll) {
        let mut unroll = unroll::UnrollFully::new(&kernel);
        kernel = Rewriter::new(&kernel).run(&mut unroll);
        if !unroll.problems.is_empty() {
            return Err(unroll.problems);
        }
        kernel = promote_all(kernel);
    }
    unroll::size_with_factors(&kernel.body).map_err(|problem| vec![problem])?;
    let kernel = merge::merge_loads(&kernel).unwrap_or(kernel);
    Ok(pair::pair_halves(&kernel).unwrap_or(kernel))
}

/// Takes a flattened kernel to what the PTX printer needs.
pub(crate) fn lower_for_gpu(kernel: &Kernel, mapping: Mapping) -> Kernel {
    let mut rewriter = Rewriter::new(kernel);
    rewriter.narrows_counters = true;
    let kernel = rewriter.run(&mut distribute::Distribute::for_gpu(kernel, mapping));
    let kernel = Rewriter::new(&kernel).run(&mut version::Version { unrolls: true });
    let mut rewriter = Rewriter::new(&kernel);
    rewriter.narrows_values = true;
    let mut watch = watch::Watch::new(&mut rewriter);
    rewriter.run(&mut watch)
}

/// Takes a specialized kernel to what the Rust printer needs. Unrolling is left to rustc.
pub(crate) fn lower_for_cpu(kernel: &Kernel, mapping: Mapping) -> Kernel {
    let kernel = Rewriter::new(kernel).run(&mut distribute::Distribute::for_cpu(mapping));
    if !communicates(&kernel) {
        return Rewriter::new(&kernel).run(&mut version::Version { unrolls: false });
    }
    let mut rewriter = Rewriter::new(&kernel);
    let mut watch = watch::Watch::new(&mut rewriter);
    rewriter.run(&mut watch)
}
