//! The form of a compiled kernel that a GPU can start before its predecessor has ended.
//!
//! It is the same code with a `griddepcontrol.wait`, so it is made from the PTX when a graph first needs it, and costs
//! other programs nothing.

use std::fmt::Write;
use std::mem::offset_of;

use crate::abi::Hidden;
use crate::syntax::{self, Function, Instruction, Span, Statement};

/// The first compute capability with `griddepcontrol`.
pub const SM: u32 = 90;
const VERSION: (u32, u32) = (7, 8);

/// A line of the cache that parameters are read through.
const CACHE_LINE: u64 = 64;

/// These touch registers alone.
const ARITHMETIC: [&str; 18] = [
    "mov", "cvt", "cvta", "add", "sub", "mul", "mad", "div", "rem", "min", "max", "and", "or", "not", "shl", "shr",
    "setp", "selp",
];

/// `ptx` is a kernel that this crate has printed. It has no such form if its inline PTX controls dependent launches itself.
pub fn dependent_form(ptx: &str) -> Option<String> {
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
    edits.push((at(instructions().next()?.span.start), prologue(entry)));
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

/// Lets the successor start, and warms the cache of parameters, which each launch finds cold, by reading a byte of each
/// line. ptxas keeps those reads for a test that never holds: the tag is among them, and is never 0.
fn prologue(entry: &Function<'_>) -> String {
    let mut text =
        String::from("griddepcontrol.launch_dependents;\n\t{\n\t.reg .pred %never;\n\t.reg .b32 %byte, %all;\n");
    _ = writeln!(text, "\tld.param.u32 %all, [hidden+{}];", offset_of!(Hidden, tag));
    for (parameter, bytes) in entry.parameters.iter().zip(entry.parameter_ranges()) {
        for offset in (0..bytes.end - bytes.start).filter(|offset| (bytes.start + offset).is_multiple_of(CACHE_LINE)) {
            _ = writeln!(text, "\tld.param.u8 %byte, [{}+{offset}];\n\tor.b32 %all, %all, %byte;", parameter.name.text);
        }
    }
    text + "\tsetp.eq.u32 %never, %all, 0;\n\t@%never ret;\n\t}\n\t"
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
    use super::dependent_form;

    fn kernel(body: &str) -> String {
        format!(".version 6.0\n.target sm_70\n.address_size 64\n.entry k(.param .align 8 .b8 hidden[24]) {{ {body} }}")
    }

    #[test]
    fn only_hints_and_arithmetic_come_before_the_wait() {
        let form = dependent_form(&kernel(
            "mov.u32 %a, 1; { @%p prefetch.global.L2 [%b]; } ld.global.nc.u32 %a, [%b]; add.u32 %a, %a, 1;",
        ))
        .unwrap();
        assert!(form.starts_with(".version 7.8\n.target sm_90\n"));
        assert!(form.contains("prefetch.global.L2 [%b];\n\tgriddepcontrol.wait; } ld.global.u32 %a"), "{form}");
        let looping = dependent_form(&kernel("mov.u32 %a, 1; again: add.u32 %a, %a, 1; bra again;")).unwrap();
        assert!(looping.contains("griddepcontrol.wait; again:"), "{looping}");
        assert_eq!(dependent_form(&kernel("mov.u32 %a, 1; griddepcontrol.wait;")), None);
    }
}
