//! The form of a compiled kernel that a GPU can start before its predecessor has ended.
//!
//! It is the same code behind a `griddepcontrol.wait`, so it is made from the PTX when a graph first needs it, and costs
//! other programs nothing.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::mem::offset_of;
use std::sync::Mutex;

use gpu_compiler::abi::Hidden;
use gpu_compiler::syntax::{self, Function, Instruction, Span, Statement};

use crate::context::lock;
use crate::kernel::{Code, Kernel, Variant};

/// The first chip with `griddepcontrol`, and the first version of PTX.
const SM: u32 = 90;
const VERSION: (u32, u32) = (7, 8);

/// A line of the cache that parameters are read through.
const CACHE_LINE: u64 = 64;

/// Hand-written code has none. Each kernel's is made once, and kept as the kernel is.
pub(super) fn dependent_form(kernel: &'static Kernel) -> Option<&'static Kernel> {
    static FORMS: Mutex<BTreeMap<usize, Option<&'static Kernel>>> = Mutex::new(BTreeMap::new());
    let Code::Variants(variants) = kernel.code else { return None };
    *lock(&FORMS).entry(std::ptr::from_ref(kernel).addr()).or_insert_with(|| {
        let texts = variants.iter().map(with_wait).collect::<Option<Vec<_>>>()?;
        let variant =
            |(old, ptx): (&Variant, String)| Variant { sm: old.sm.max(SM), exact: old.exact, ptx: ptx.leak() };
        let code = Code::Variants(variants.iter().zip(texts).map(variant).collect::<Vec<_>>().leak());
        Some(Box::leak(Box::new(Kernel { code, host: None, ..*kernel })))
    })
}

/// `None` if the kernel's inline PTX controls dependent launches itself.
fn with_wait(&Variant { sm, ptx, .. }: &Variant) -> Option<String> {
    let module = syntax::parse(ptx).ok()?;
    let entry = module.entries().next()?;
    let mut instructions = Vec::new();
    flatten(entry.body.as_ref()?, &mut instructions);
    if instructions.iter().any(|instruction| instruction.opcode.text == "griddepcontrol") {
        return None;
    }
    let mut edits = Vec::new();
    if sm < SM {
        let (version, span) = module.version?;
        let (major, minor) = version.max(VERSION);
        edits.extend([(span, format!("{major}.{minor}")), (module.target.first()?.span, format!("sm_{SM}"))]);
    }
    let start = instructions.first()?.span.start;
    edits.push((Span { start, end: start }, prologue(entry)));
    // ptxas takes such loads for constants, and moves them above the wait.
    let modifiers = instructions.iter().filter(|it| it.opcode.text == "ld").flat_map(|it| &it.modifiers);
    edits.extend(modifiers.filter(|modifier| modifier.text == "nc").map(|modifier| (modifier.span, String::new())));

    let (mut text, mut copied) = (String::new(), 0);
    for (span, replacement) in edits {
        text.extend([&ptx[copied..span.start], &replacement]);
        copied = span.end;
    }
    Some(text + &ptx[copied..])
}

/// Each launch finds the cache of parameters cold, so it reads a word of each line while it has nothing else to do. ptxas
/// keeps those reads for a test that never holds: the tag is among them, and is never 0.
fn prologue(entry: &Function<'_>) -> String {
    let mut text = String::from("{\n\t.reg .pred %never;\n\t.reg .b32 %word, %all;\n");
    _ = writeln!(text, "\tld.param.u32 %all, [hidden+{}];", offset_of!(Hidden, tag));
    for (parameter, bytes) in entry.parameters.iter().zip(entry.parameter_ranges()) {
        for offset in (0..bytes.end - bytes.start).filter(|offset| (bytes.start + offset).is_multiple_of(CACHE_LINE)) {
            _ = writeln!(text, "\tld.param.u8 %word, [{}+{offset}];\n\tor.b32 %all, %all, %word;", parameter.name.text);
        }
    }
    text + "\tsetp.eq.u32 %never, %all, 0;\n\t@%never ret;\n\t}\n\tgriddepcontrol.wait;\n\tgriddepcontrol.launch_dependents;\n\t"
}

fn flatten<'a, 'text>(statements: &'a [Statement<'text>], instructions: &mut Vec<&'a Instruction<'text>>) {
    for statement in statements {
        match statement {
            Statement::Instruction(instruction) => instructions.push(instruction),
            Statement::Scope(inner) => flatten(inner, instructions),
            _ => {}
        }
    }
}
