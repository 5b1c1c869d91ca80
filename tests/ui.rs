//! The compile errors that users see. After a deliberate change, `TRYBUILD=overwrite` rewrites the `.stderr` files.

#[test]
fn mistakes_get_their_errors() {
    trybuild::TestCases::new().compile_fail("tests/ui/**/*.rs");
}
