//! Kernels past each of the limits in the manual. Without its limit, each would take all the time or memory there is.

use proc_macro2::TokenStream;

/// What a kernel with this body expands to.
fn expand(body: String) -> String {
    let expand = move || {
        let item: TokenStream =
            format!("fn kernel(x: &[u32], out: &mut [u32]) {{ let mut a = x[0]; {body} out[thread::index()] = a; }}")
                .parse()
                .unwrap();
        let checked = crate::nesting::check(item.clone());
        checked.map_or_else(|error| error.to_string(), |()| crate::kernel::expand(TokenStream::new(), item).to_string())
    };
    // The stack of rustc's main thread.
    std::thread::Builder::new().stack_size(8 << 20).spawn(expand).unwrap().join().unwrap()
}

fn nested(open: &str, inside: &str, close: &str, depth: usize) -> String {
    [open.repeat(depth), inside.into(), close.repeat(depth)].concat()
}

/// Forty items, each of which `line` makes from its own number and the one before.
fn doubling(line: fn(usize, usize) -> String) -> String {
    (1..=40).map(|number| line(number, number - 1)).collect()
}

#[test]
fn a_kernel_past_a_limit_is_told_which() {
    let functions = doubling(|this, last| format!("fn f{this}(a: u32) -> u32 {{ f{last}(f{last}(a)) }}"));
    let structs = doubling(|this, last| format!("struct S{this}(S{last}, S{last});"));
    for (body, limit) in [
        (nested("{", "", "}", 2000), "nests more than 128 deep"),
        (format!("let _: {};", nested("Option<", "u8", ">", 2000)), "nests more than 128 deep"),
        (format!("a = {};", nested("!", "a", "", 2000)), "nests more than 128 deep"),
        (format!("a = {};", nested("", "a", " ^ a", 2000)), "nested more than 512 deep"),
        ("struct A(B); struct B(A); let _a: Option<A> = None;".into(), "nested more than 512 deep"),
        (format!("fn f0(a: u32) -> u32 {{ a }} {functions} a = f40(a);"), "more than 500000 operations"),
        (nested("#[unroll] for _ in 0..4000 {", "block::sync();", "}", 3), "more than 500000 operations"),
        (nested("#[unroll(16)] for _ in 0..x[1] {", "a *= a;", "}", 8), "more than 500000 operations"),
        ("#[unroll] for _ in 0..4097 { a *= a; }".into(), "at most 4096"),
        (format!("struct S0(&'static str); {structs} let _a: Option<S40> = None;"), "larger than the 524288 bytes"),
        ("fn grow<T: Copy>(part: T) { grow((part, part)) } grow(());".into(), "more than 10000 parts"),
        ("const C: u32 = loop {}; a = C;".into(), "takes too long"),
    ] {
        assert!(expand(body.clone()).contains(limit), "{body:.200} is not told `{limit}`");
    }
}

#[test]
fn a_kernel_near_the_limits_compiles() {
    for body in [
        nested("if a > x[1] { a += 1;", "", "}", 120),
        format!("let _a: {} = None;", nested("Option<", "u8", ">", 120)),
        format!("a = {};", nested("", "a", " ^ x[1]", 500)),
        format!("const N: u32 = 1; a = [{}][a as usize];", "N << 1, ".repeat(300)),
    ] {
        assert!(expand(body.clone()).contains(".visible .entry"), "{body:.200} does not compile");
    }
}
