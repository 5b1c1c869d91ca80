//! Code for particular GPUs.

use crate::primitives;

/// A generation of GPU, by its compute capability.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Target {
    /// Volta, and so every supported GPU.
    Sm70 = 700,
    /// Turing.
    Sm75 = 750,
    /// Ampere's A100.
    Sm80 = 800,
    /// Ampere's other chips.
    Sm86 = 860,
    /// Ada.
    Sm89 = 890,
    /// Hopper.
    Sm90 = 900,
    /// Hopper, with the features that later GPUs lack.
    Sm90a = 901,
    /// Blackwell's B200.
    Sm100 = 1000,
    /// Blackwell's other chips.
    Sm120 = 1200,
}

/// Whether the kernel runs on a GPU that has what `target` offers. It is false on the CPU.
///
/// `target` must be a constant. The kernel is compiled once for each target that it asks about, so the test costs nothing.
pub fn has(target: Target) -> bool {
    primitives::has(target as u32)
}

/// Runs PTX instructions where the GPU [`has`] `target`, and `portable` elsewhere and on the CPU.
///
/// In `template`, `{0}`, `{1}` and so on name the scalars of the result and then those of `operands`, which may be tuples
/// and arrays. A reference is one operand, its generic address. PTX's own braces are written twice.
///
/// ```
/// # use gpu_language::prelude::*;
/// fn quick_tanh(x: f32) -> f32 {
///     // SAFETY: the instruction touches only its operands.
///     unsafe { inline_ptx(Target::Sm75, "tanh.approx.f32 {0}, {1};", x, f32::tanh) }
/// }
/// # assert_eq!(quick_tanh(0.0), 0.0);
/// ```
///
/// # Safety
/// The instructions must set each result to a valid value, and touch only memory that the kernel could.
pub unsafe fn inline_ptx<Operands, Results>(
    target: Target,
    template: &str,
    operands: Operands,
    portable: impl FnOnce(Operands) -> Results,
) -> Results {
    if has(target) { primitives::assembly(template, operands, target as u32) } else { portable(operands) }
}

/// As [`inline_ptx`], for instructions that update registers in place, such as the sums of a matrix product.
///
/// In `template`, `{..}` names all the scalars of `state`, joined by commas, and `{0}`, `{1}` and so on those of `operands`.
///
/// # Safety
/// As for [`inline_ptx`], and a thread runs it even after a failed check, so it must rely on none.
pub unsafe fn inline_ptx_in_place<State, Operands>(
    target: Target,
    template: &str,
    state: State,
    operands: Operands,
    portable: impl FnOnce(State, Operands) -> State,
) -> State {
    if has(target) {
        primitives::assembly_in_place(template, state, operands, target as u32)
    } else {
        portable(state, operands)
    }
}
