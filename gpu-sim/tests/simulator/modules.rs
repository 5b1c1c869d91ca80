use gpu_sim::{ErrorKind, Launch, Module};

use super::{HEADER, fault, module, run, run_module, shape};

const FACTORIAL: &str = "
.visible .func (.param .b32 result) factorial(.param .b32 n) {
    .reg .b32 %n, %rest; .reg .pred %done;
    ld.param.b32 %n, [n]; mov.u32 %rest, 1; setp.eq.u32 %done, %n, 0; @%done bra end;
    { .param .b32 argument, returned; .reg .b32 %less;
      sub.u32 %less, %n, 1; st.param.b32 [argument], %less;
      call.uni (returned), factorial, (argument);
      ld.param.b32 %rest, [returned]; }
    mul.lo.u32 %rest, %rest, %n;
end: st.param.b32 [result], %rest; ret;
}";

#[test]
fn linked_sources_call_each_other() {
    let caller = module(
        ".extern .func (.param .b32 r) factorial(.param .b32 n);",
        "call (%r0), factorial, (%t); st.u32 [%own], %r0;",
    );
    let linked = Module::link(&[&caller, &format!("{HEADER}{FACTORIAL}")]).unwrap();
    assert_eq!(run_module(&linked, shape(1, 6), 6).unwrap(), [1, 1, 2, 6, 24, 120]);
    assert!(Module::load(&caller).err().unwrap().message.contains("no source defines `factorial`"));
}

#[test]
fn endless_recursion_overflows_the_stack() {
    let module = Module::load(&module(FACTORIAL, "call (%r0), factorial, (-1);")).unwrap();
    assert_eq!(run_module(&module, shape(1, 1), 1).unwrap_err().message, "the stack overflowed");
}

#[test]
fn variables_start_with_their_initializers_and_last() {
    let declarations =
        ".const .u16 table[][2] = {{1}, {3, 4}}; .global .u32 count = 5; .global .u64 pointer = generic(table)+4;";
    let body = "ld.const.u32 %r0, [table]; ld.global.u64 %d0, [pointer]; ld.u32 %r1, [%d0]; atom.global.inc.u32 %r2, [count], 9;
        st.v4.u32 [%out], {%r0, %r1, %r2, 0};";
    let module = Module::load(&module(declarations, body)).unwrap();
    for count in [5, 6] {
        assert_eq!(run_module(&module, shape(1, 1), 4).unwrap(), [1, 0x4_0003, count, 0]);
    }
}

#[test]
fn scopes_hide_registers_and_labels() {
    let inner = "{ .reg .b32 %r0; mov.u32 %r0, 7; bra done; trap; done: }";
    assert_eq!(run(&format!("mov.u32 %r0, 1; {inner} {inner} st.u32 [%out], %r0;"), shape(1, 1), 1).unwrap(), [1]);
}

#[test]
fn a_scope_defines_a_name_once() {
    for (body, name) in [("again: again:", "again"), (".reg .b32 %t;", "%t"), (".reg .b32 %r<2>;", "%r")] {
        let error = Module::load(&module("", body)).err().unwrap();
        assert_eq!(error.message, format!("invalid PTX: `{name}` is defined twice"));
    }
}

#[test]
fn dynamic_shared_memory_has_the_launchs_size() {
    let body = "mov.u32 %r0, %dynamic_smem_size; st.shared.u32 [pool+60], %r0; ld.shared.u32 %r1, [pool+60]; st.u32 [%out], %r1;";
    let module = Module::load(&module(".extern .shared .align 16 .b8 pool[];", body)).unwrap();
    let run = |shared_bytes| run_module(&module, Launch { shared_bytes, ..shape(1, 1) }, 1).map_err(|error| error.kind);
    assert_eq!([run(64), run(60)], [Ok(vec![64]), Err(ErrorKind::OutOfBounds)]);
}

#[test]
fn every_thread_of_a_three_dimensional_launch_runs_once() {
    let axes = [("ctaid.z", 2), ("ctaid.y", 4), ("ctaid.x", 3), ("tid.z", 2), ("tid.y", 3), ("tid.x", 5)];
    let index: String =
        axes.map(|(name, size)| format!("mov.u32 %r1, %{name}; mad.lo.u32 %r0, %r0, {size}, %r1;")).concat();
    let body = format!("mov.u32 %r0, 0; {index} mad.wide.u32 %d0, %r0, 4, %out; red.add.u32 [%d0], 1;");
    assert_eq!(run(&body, Launch { cluster: [1, 2, 2], ..Launch::new([3, 4, 2], [5, 3, 2]) }, 720).unwrap(), [1; 720]);
}

#[test]
fn line_ends_and_a_byte_order_mark_change_nothing() {
    let text = module("", "add.u32 %r0, %undeclared, 1;");
    let error = Module::load(&text).err().unwrap();
    assert_eq!((error.kind, error.sites[0].ptx_line), (ErrorKind::InvalidPtx, 20));
    assert_eq!(
        Module::load(&format!("\u{feff}{}", text.replace('\n', "\r\n").replace("    ", "\t"))).err(),
        Some(error)
    );
}

#[test]
fn text_that_would_take_all_the_stack_or_memory_is_refused() {
    for opening in ["{", "mov.u32 %r0, (", "mov.u32 %r0, -"] {
        let deep = format!("{opening}{}", opening[opening.len() - 1..].repeat(100_000));
        assert!(run(&deep, shape(1, 1), 1).unwrap_err().message.contains("nests more than 128 deep"));
    }
    let operators = format!("mov.u32 %r0, {}", "1 || 1 && 1 | 1 ^ 1 & 1 == 1 < 1 << 1 + 1 * (".repeat(1000));
    assert!(run(&operators, shape(1, 1), 1).unwrap_err().message.contains("nests more than 128 deep"));
    let variables = Module::load(&module(".global .b8 first[3000000000], second[3000000000];", ""));
    assert!(variables.err().unwrap().message.contains("room for `second`"));
    let functions: String = (0..20_000).map(|index| format!(".func f{index} {{ .local .b8 a[500000]; }}")).collect();
    let frames = Module::load(&module(&functions, "call f19999;")).unwrap();
    assert!(run_module(&frames, shape(1, 1), 1).unwrap_err().message.contains("bytes in all"));
    assert_eq!(fault("red.add.pred [%out], 1;", shape(1, 1)), Some(ErrorKind::Unsupported));
}
