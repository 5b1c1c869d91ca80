//! The compile errors that users see. After a deliberate change, `TRYBUILD=overwrite` rewrites the `.stderr` files.

#[test]
fn mistakes_get_their_errors() {
    let cases = trybuild::TestCases::new();
    cases.compile_fail("tests/ui/*/*.rs");
    // With a case that passes, trybuild builds and does not only check, which some errors wait for.
    cases.pass("tests/ui/strict_lints.rs");
}
