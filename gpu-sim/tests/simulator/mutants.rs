//! Damaged PTX is parsed, checked, decoded and run, or refused, and never panics.

use gpu_compiler::syntax;
use gpu_sim::Module;

use super::{module, run_module, shape};

/// The other tests, whose strings use every kind of instruction.
const TESTS: [&str; 5] = [
    include_str!("arithmetic.rs"),
    include_str!("cooperation.rs"),
    include_str!("faults.rs"),
    include_str!("modules.rs"),
    include_str!("races.rs"),
];

/// Stands for the module around a body, so that the mutations fall on the body.
const BODY: &str = "in_test ";

#[test]
fn damaged_ptx_never_panics() {
    let strings = TESTS.iter().flat_map(|source| source.split('"').skip(1).step_by(2));
    let pieces = strings.filter(|text| text.contains('.') && text.contains(['%', ';']));
    let place = |text: &str| match text.contains(".func") || text.contains(".entry") || !text.contains('%') {
        true => text.replace("{{", "{").replace("}}", "}"),
        false => format!("{BODY}{};", text.trim_end().trim_end_matches(';')),
    };
    let whole = [module("", ""), include_str!("../../../gpu-runtime/src/graph/run/loop_test.ptx").into()];
    gpu_fuzz::read_mutants(pieces.map(place).chain(whole).collect(), 3000, read);
}

fn read(piece: &str) {
    let text = match piece.strip_prefix(BODY) {
        Some(body) => module("", body),
        None if piece.contains(".entry") => piece.into(),
        None => module(piece, ""),
    };
    let errors = match syntax::parse(&text) {
        Ok(parsed) => syntax::check_module(&text, &parsed, &[]).err().unwrap_or_default(),
        Err(error) => vec![error],
    };
    for error in errors {
        assert!(text.get(error.span.start..error.span.end).is_some(), "an error is outside the text");
    }
    // A loop may go on for ever, as it would on a GPU.
    if let (Ok(module), false) = (Module::load(&text), text.contains("bra") || text.contains("brx")) {
        _ = run_module(&module, shape(1, 32), 64);
    }
}
