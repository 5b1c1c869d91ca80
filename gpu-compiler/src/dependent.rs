//! The form of a compiled kernel that a GPU can start before its predecessor has ended.
//!
//! It is the same code with a `griddepcontrol.wait`, so it is made from the PTX when a graph first needs it, and costs
//! other programs nothing.

use crate::syntax::{self, Instruction, Span, Statement};

/// The first compute capability with `griddepcontrol`.
pub const SM: u32 = 90;
const VERSION: (u32, u32) = (7, 8);

/// These touch registers alone.
const ARITHMETIC: [&str; 18] = [
    "mov", "cvt", "cvta", "add", "sub", "mul", "mad", "div", "rem", "min", "max", "and", "or", "not", "shl", "shr",
    "setp", "selp",
];

/// When a kernel lets its own successor start.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Trigger {
    /// As its blocks end. For kernels that only wait, this is the faster on an H100.
    AtExit,
    /// At once, so that prefetches further down the chain overlap it.
    AtStart,
}

/// `ptx` is a kernel that this crate has printed. It has no such form if its inline PTX controls dependent launches itself.
pub fn dependent_form(ptx: &str, trigger: Trigger) -> Option<String> {
    let module = syntax::parse(ptx).ok()?;
    let entry = module.entries().next()?;
    let mut code = Vec::new();
    flatten(entry.body.as_ref()?, &mut code);
    let instructions = || code.iter().flatten();
    if instructions().any(|instruction| instruction.opcode.text == "griddepcontrol") {
        return None;
    }
    let mut edits = Vec::new();
    let (target, (version, version_span)) = (module.target.first()?, module.version?);
    if target.text.trim_start_matches("sm_").parse().is_ok_and(|sm: u32| sm < SM) {
        let (major, minor) = version.max(VERSION);
        edits.extend([(version_span, format!("{major}.{minor}")), (target.span, format!("sm_{SM}"))]);
    }
    let at = |start| Span { start, end: start };
    if trigger == Trigger::AtStart {
        edits.push((at(instructions().next()?.span.start), "griddepcontrol.launch_dependents;\n\t".into()));
    }
    let last_early = code.iter().map_while(|it| it.filter(|instruction| may_run_early(instruction))).last()?;
    edits.push((at(last_early.span.end), ";\n\tgriddepcontrol.wait".into()));
    // ptxas takes such loads for constants, and moves them above the wait.
    let modifiers = instructions().filter(|it| it.opcode.text == "ld").flat_map(|it| &it.modifiers);
    edits.extend(modifiers.filter(|modifier| modifier.text == "nc").map(|modifier| (modifier.span, String::new())));

    let (mut text, mut copied) = (String::new(), 0);
    for (span, replacement) in edits {
        text.extend([&ptx[copied..span.start], &replacement]);
        copied = span.end;
    }
    Some(text + &ptx[copied..])
}

/// A prefetch is only a hint, so it may overlap the predecessor whatever that writes.
fn may_run_early(instruction: &Instruction<'_>) -> bool {
    let has = |wanted| instruction.modifiers.iter().any(|modifier| modifier.text == wanted);
    match instruction.opcode.text {
        "ld" => has("param"),
        "prefetch" => true,
        "cp" => has("prefetch"),
        opcode => ARITHMETIC.contains(&opcode),
    }
}

/// A label is `None`.
fn flatten<'a, 'text>(statements: &'a [Statement<'text>], code: &mut Vec<Option<&'a Instruction<'text>>>) {
    for statement in statements {
        match statement {
            Statement::Instruction(instruction) => code.push(Some(instruction)),
            Statement::Label(_) => code.push(None),
            Statement::Scope(inner) => flatten(inner, code),
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Trigger;

    fn dependent_form(ptx: &str) -> Option<String> {
        super::dependent_form(ptx, Trigger::AtStart)
    }

    fn kernel(body: &str) -> String {
        format!(".version 6.0\n.target sm_70\n.address_size 64\n.entry k(.param .align 8 .b8 hidden[24]) {{ {body} }}")
    }

    #[test]
    fn only_hints_and_arithmetic_come_before_the_wait() {
        let form = dependent_form(&kernel(
            "mov.u32 %a, 1; { @%p prefetch.global.L2 [%b]; } ld.global.nc.u32 %a, [%b]; add.u32 %a, %a, 1;",
        ))
        .unwrap();
        assert!(form.contains("{ griddepcontrol.launch_dependents;\n\tmov"), "{form}");
        assert!(form.starts_with(".version 7.8\n.target sm_90\n"));
        assert!(form.contains("prefetch.global.L2 [%b];\n\tgriddepcontrol.wait; } ld.global.u32 %a"), "{form}");
        let looping = dependent_form(&kernel("mov.u32 %a, 1; again: add.u32 %a, %a, 1; bra again;")).unwrap();
        assert!(looping.contains("griddepcontrol.wait; again:"), "{looping}");
        assert_eq!(dependent_form(&kernel("mov.u32 %a, 1; griddepcontrol.wait;")), None);
    }
}
