//! The form of a compiled kernel that a GPU can start before its predecessor has ended.
//!
//! It is the same code with a `griddepcontrol.wait` on every path, so it is made from the PTX when a graph first needs
//! it, and costs other programs nothing. Only arithmetic, prefetches and reads of settled slices come before the wait.

use std::collections::HashSet;
use std::ops::Range;

use crate::syntax::{self, Instruction, OperandKind, Span, Statement};

/// The first compute capability with `griddepcontrol`.
pub const SM: u32 = 90;
const VERSION: (u32, u32) = (7, 8);

/// Follows a load, with the index of the slice that it reads.
pub(crate) const READ_NOTE: &str = "; // parameter";

/// These touch registers alone.
const ARITHMETIC: [&str; 27] = [
    "mov", "cvt", "cvta", "add", "sub", "mul", "mad", "fma", "div", "rem", "neg", "min", "max", "and", "or", "xor",
    "not", "shl", "shr", "shf", "prmt", "clz", "popc", "brev", "setp", "selp", "shfl",
];

/// When a kernel lets its own successor start.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Trigger {
    /// As its blocks end. For kernels that only wait, this is the faster on an H100.
    AtExit,
    /// At once, so that fetches further down the chain overlap it.
    AtStart,
}

/// Some of a kernel's first 64 parameters.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Slices(u64);

/// What decides where one kernel's waits go.
#[derive(Debug)]
pub struct Outline {
    /// The statements that are more than arithmetic, each with its place in the text.
    marks: Vec<(usize, Mark)>,
    /// The place of the first instruction.
    start: usize,
    /// What every dependent form replaces.
    edits: Vec<(Range<usize>, String)>,
}

#[derive(Debug)]
enum Mark {
    Prefetch,
    Read {
        parameter: usize,
    },
    Jump {
        to: Box<str>,
        is_certain: bool,
    },
    /// A label that is only jumped to from above.
    Label(Box<str>),
    NeedsWait,
}

impl Slices {
    /// These and one more.
    #[must_use]
    pub fn with(self, parameter: usize) -> Self {
        if parameter < 64 { Self(self.0 | 1 << parameter) } else { self }
    }

    /// Whether there are none.
    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    fn contains(self, parameter: usize) -> bool {
        parameter < 64 && self.0 >> parameter & 1 == 1
    }
}

impl Outline {
    /// `ptx` is a kernel that this crate has printed. It has none if its inline PTX controls dependent launches itself.
    pub fn new(ptx: &str) -> Option<Self> {
        let module = syntax::parse(ptx).ok()?;
        let mut outline = Self { marks: Vec::new(), start: usize::MAX, edits: Vec::new() };
        let (target, (version, version_span)) = (module.target.first()?, module.version?);
        if target.text.trim_start_matches("sm_").parse().is_ok_and(|sm: u32| sm < SM) {
            let (major, minor) = version.max(VERSION);
            outline.replace(version_span, format!("{major}.{minor}"));
            outline.replace(target.span, format!("sm_{SM}"));
        }
        outline.read(ptx, module.entries().next()?.body.as_ref()?, false)?;
        Some(outline)
    }

    /// Those of the `settled` slices, which no running kernel writes, that it can read before it has to wait.
    pub fn early_reads(&self, settled: Slices) -> Slices {
        self.waits(settled).1
    }

    /// Whether it asks for any memory ahead of its use.
    pub fn prefetches(&self) -> bool {
        self.marks.iter().any(|(_, mark)| matches!(mark, Mark::Prefetch))
    }

    /// The dependent form of the `ptx` that it was made from, which may read the `early` slices before it waits.
    pub fn form(&self, ptx: &str, trigger: Trigger, early: Slices) -> String {
        let trigger = (trigger == Trigger::AtStart).then_some((self.start, "griddepcontrol.launch_dependents;\n\t"));
        let waits = self.waits(early).0.into_iter().map(|at| (at, "griddepcontrol.wait;\n\t"));
        let insertions = trigger.into_iter().chain(waits).map(|(at, text)| (at..at, text));
        let mut edits = Vec::from_iter(insertions.chain(self.edits.iter().map(|(at, text)| (at.clone(), &**text))));
        edits.sort_by_key(|(place, _)| place.start);
        let (mut text, mut copied) = (String::new(), 0);
        for (place, replacement) in edits {
            text.extend([&ptx[copied..place.start], replacement]);
            copied = place.end;
        }
        text + &ptx[copied..]
    }

    /// The places of the waits, and the slices that are read ahead of one.
    ///
    /// A thread may pass several waits, so branches are only followed where there are reads to gain.
    fn waits(&self, settled: Slices) -> (Vec<usize>, Slices) {
        let (mut places, mut early) = (Vec::new(), Slices::default());
        let (mut has_waited, mut reached_early) = (false, HashSet::new());
        for (place, mark) in &self.marks {
            match *mark {
                Mark::Label(ref name) if reached_early.remove(name) => has_waited = false,
                _ if has_waited && reached_early.is_empty() => break,
                _ if has_waited => {}
                Mark::Prefetch | Mark::Label(_) => {}
                Mark::Read { parameter } if settled.contains(parameter) => early = early.with(parameter),
                Mark::Jump { ref to, is_certain } if !settled.is_empty() => {
                    reached_early.insert(to);
                    has_waited = is_certain;
                }
                _ => {
                    places.push(*place);
                    has_waited = true;
                }
            }
        }
        (places, early)
    }

    /// Inline PTX may reuse the names of labels, so its branches are not followed.
    fn read(&mut self, ptx: &str, statements: &[Statement<'_>], is_inline: bool) -> Option<()> {
        for statement in statements {
            match statement {
                Statement::Instruction(instruction) if instruction.opcode.text == "griddepcontrol" => return None,
                Statement::Instruction(instruction) => {
                    self.start = self.start.min(instruction.span.start);
                    self.marks.extend(mark(ptx, instruction, is_inline).map(|mark| (instruction.span.start, mark)));
                    // ptxas takes such loads for constants, and moves them across the wait.
                    let mut modifiers = instruction.modifiers.iter().filter(|_| instruction.opcode.text == "ld");
                    if let Some(modifier) = modifiers.find(|modifier| modifier.text == "nc") {
                        self.replace(modifier.span, String::new());
                    }
                }
                Statement::Label(name) if is_inline || name.text.starts_with("$loop") => {
                    self.marks.push((name.span.start, Mark::NeedsWait));
                }
                Statement::Label(name) => self.marks.push((name.span.start, Mark::Label(name.text.into()))),
                Statement::Scope(inner) => self.read(ptx, inner, true)?,
                _ => {}
            }
        }
        Some(())
    }

    fn replace(&mut self, span: Span, text: String) {
        self.edits.push((span.start..span.end, text));
    }
}

/// A prefetch is only a hint, so it may overlap the predecessor whatever that writes.
fn mark(ptx: &str, instruction: &Instruction<'_>, is_inline: bool) -> Option<Mark> {
    let has = |wanted| instruction.modifiers.iter().any(|modifier| modifier.text == wanted);
    let noted = || ptx[instruction.span.end..].lines().next()?.strip_prefix(READ_NOTE)?.parse().ok();
    Some(match (instruction.opcode.text, instruction.operands.first().map(|operand| &operand.kind)) {
        (opcode, _) if ARITHMETIC.contains(&opcode) || opcode == "ld" && has("param") => return None,
        (opcode, _) if opcode == "prefetch" || opcode == "cp" && has("prefetch") => Mark::Prefetch,
        ("ld", _) if !is_inline => noted().map_or(Mark::NeedsWait, |parameter| Mark::Read { parameter }),
        ("bra", Some(OperandKind::Symbol { name, .. })) if !is_inline => {
            Mark::Jump { to: name.text.into(), is_certain: instruction.guard.is_none() }
        }
        _ => Mark::NeedsWait,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    const HEADER: &str = ".version 6.0\n.target sm_70\n.address_size 64\n.entry k(.param .align 8 .b8 hidden[24])";

    /// With `WAIT` for each wait, on one line.
    fn form(body: &str, trigger: Trigger, settled: &[usize]) -> Option<String> {
        let ptx = format!("{HEADER} {{ {body} }}");
        let outline = Outline::new(&ptx)?;
        let early = outline.early_reads(settled.iter().fold(Slices::default(), |all, index| all.with(*index)));
        let text = outline.form(&ptx, trigger, early).replace("griddepcontrol.wait;", "WAIT");
        Some(Vec::from_iter(text.split_whitespace()).join(" "))
    }

    /// `wanted` is the body, with its waits.
    #[track_caller]
    fn check(settled: &[usize], wanted: &str) {
        let found = form(&wanted.replace("WAIT", ""), Trigger::AtExit, settled).unwrap();
        assert!(found.ends_with(&format!("{{ {} }}", Vec::from_iter(wanted.split_whitespace()).join(" "))), "{found}");
    }

    #[test]
    fn only_hints_and_arithmetic_come_before_the_wait() {
        check(&[], "mov.u32 %a, 1; { @%p prefetch.global.L2 [%b]; } WAIT ld.global.u32 %a, [%b]; // parameter0\n ret;");
        check(&[0], "mov.u32 %a, 1; WAIT $loop0: ld.global.u32 %a, [%b]; // parameter0\n bra $loop0;");
        check(&[0], "WAIT @%p bra $end0; st.global.u32 [%b], %a; $end0: ret;");
        check(&[0], "{ WAIT ld.global.u32 %a, [%b]; // parameter0\n } ret;");
        check(&[0], "ld.global.u32 %a, [%b]; // parameter0\n { WAIT @%p bra past; past: } ret;");
    }

    #[test]
    fn settled_slices_are_read_first_and_every_path_waits() {
        check(
            &[1],
            "@%p bra $end0; @%q bra $else0;
            ld.global.u32 %a, [%b]; // parameter1
            WAIT ld.global.u32 %a, [%b]; // parameter12
            bra $join0;
            $else0: ld.global.u32 %a, [%b]; // parameter1
            $join0: WAIT st.global.u32 [%b], %a; st.global.u32 [%b], %a;
            $end0: WAIT ret;",
        );
    }

    #[test]
    fn the_form_is_for_sm_90_and_has_no_constant_loads() {
        let found = form("mov.u32 %a, 1; ld.global.nc.u32 %a, [%b];", Trigger::AtStart, &[]).unwrap();
        assert!(found.starts_with(".version 7.8 .target sm_90 "), "{found}");
        assert!(found.ends_with("{ griddepcontrol.launch_dependents; mov.u32 %a, 1; WAIT ld.global.u32 %a, [%b]; }"));
        assert_eq!(form("mov.u32 %a, 1; griddepcontrol.wait;", Trigger::AtStart, &[]), None);
    }
}
