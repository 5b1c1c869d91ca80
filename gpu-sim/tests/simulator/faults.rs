use gpu_sim::ErrorKind::*;
use gpu_sim::{Launch, Module};

use super::{fault, module, run, shape};

#[test]
fn bad_accesses() {
    for (body, expected) in [
        ("ld.u32 %r0, [%out+4092];", None),
        ("ld.u32 %r0, [%out+4096];", Some(OutOfBounds)),
        ("st.u8 [%out+-1], 0;", Some(OutOfBounds)),
        ("ld.v4.u32 {%r0, %r1, %r2, %r3}, [%out+8];", Some(Misaligned)),
        (".shared .b32 next[8]; st.shared.u32 [next], 0; st.shared.u32 [tile+512], 0;", Some(OutOfBounds)),
        ("ld.shared.u32 %r0, [tile];", Some(Uninitialized)),
        ("st.shared.u16 [tile], 0; red.shared.add.u32 [tile], 1;", Some(Uninitialized)),
        ("mov.u64 %d0, tile; st.u32 [%d0], 0;", Some(OutOfBounds)),
        ("cvta.shared.u64 %d0, tile; st.u32 [%d0], 0; ld.shared.u32 %r0, [tile];", None),
        (".local .b32 a[2], b[2]; st.local.u32 [a+8], 0;", Some(OutOfBounds)),
        (".local .b32 a[2]; st.local.u32 [a], 0; ld.local.u32 %r0, [a+4];", Some(Uninitialized)),
        (".const .b32 c = 1; cvta.const.u64 %d0, c; st.u32 [%d0], 0;", Some(OutOfBounds)),
        ("ld.param.u32 %r0, [out+8];", Some(OutOfBounds)),
        ("trap;", Some(Trap)),
    ] {
        assert_eq!(fault(body, shape(1, 1)), expected, "{body}");
    }
}

#[test]
fn a_block_does_not_inherit_the_last_ones_memory() {
    for (declaration, space) in [("", "shared"), (".local .b32 tile;", "local")] {
        let body = format!(
            "{{ {declaration} setp.eq.u32 %p0, %b, 0; @%p0 st.{space}.u32 [tile], 0; ld.{space}.u32 %r0, [tile]; }}"
        );
        assert_eq!((fault(&body, shape(1, 1)), fault(&body, shape(2, 1))), (None, Some(Uninitialized)));
    }
}

#[test]
fn a_launch_that_is_not_strict_allows_races_and_keeps_its_bounds() {
    let (body, launch) = ("ld.u32 %r0, [%out]; add.u32 %r0, %r0, 1; st.u32 [%out], %r0;", shape(2, 3));
    assert_eq!(run(body, Launch { strict: false, ..launch }, 1).unwrap(), [6]);
    assert_eq!(run(body, Launch { strict: false, ..launch }, 0).unwrap_err().kind, OutOfBounds);
    assert_eq!(fault(body, launch), Some(Race));
}

#[test]
fn threads_that_cannot_meet() {
    for (body, expected) in [
        ("@%first bar.sync 0; @!%first bar.sync 0;", Some(DivergentBarrier)),
        ("setp.lt.u32 %p0, %t, 32; @%p0 bar.sync 0; @!%p0 bar.sync 0;", Some(DivergentBarrier)),
        ("@%first barrier.sync 0; @!%first barrier.sync 0;", None),
        ("bar.warp.sync 1;", Some(DivergentBarrier)),
        ("@%first bar.sync 0; barrier.sync 1;", Some(Deadlock)),
        ("@%first bar.warp.sync -1; bar.sync 0;", Some(Deadlock)),
        ("forever: bra forever;", Some(Deadlock)),
        (
            "spin: ld.volatile.u32 %r0, [%out]; setp.eq.u32 %p0, %r0, 0; bar.red.or.pred %p0, 0, %p0; @%p0 bra spin;",
            Some(Deadlock),
        ),
        (
            "mov.u32 %r1, 0; poll: ld.volatile.u32 %r0, [%out]; add.u32 %r1, %r1, 1; setp.lt.u32 %p0, %r1, 5000; @%p0 bra poll;",
            None,
        ),
    ] {
        assert_eq!(fault(body, shape(2, 64)), expected, "{body}");
    }
}

#[test]
fn a_wait_for_more_blocks_than_fit_is_a_deadlock() {
    let body = "red.add.u32 [%out], 1; mov.u32 %r1, %nctaid.x; spin: ld.volatile.u32 %r0, [%out]; setp.lt.u32 %p0, %r0, %r1; @%p0 bra spin;";
    let launch = |blocks, cooperative| Launch { shared_bytes: 200 << 10, cooperative, ..shape(blocks, 1) };
    assert_eq!(fault(body, launch(132, true)), None);
    assert_eq!(fault(body, launch(133, false)), Some(Deadlock));
    assert_eq!(fault(body, launch(133, true)), Some(InvalidLaunch));
}

#[test]
fn impossible_shapes_are_refused() {
    let too_much = Launch { shared_bytes: 227 << 10, ..shape(1, 1) };
    for launch in [shape(0, 1), shape(1, 1025), too_much, Launch { cluster: [2, 1, 1], ..shape(3, 1) }] {
        assert_eq!(fault("", launch), Some(InvalidLaunch), "{launch:?}");
    }
}

#[test]
fn what_the_simulator_lacks_is_named() {
    for name in ["wgmma.fence.sync.aligned", "add.novel.s32", "setmaxnreg.inc.sync.aligned.u32"] {
        let error = run(&format!("@%first {name} %r0, 1, 2;"), shape(1, 1), 1).unwrap_err();
        assert_eq!((error.kind, error.message), (Unsupported, format!("the simulator lacks the instruction `{name}`")));
    }
}

#[test]
fn a_use_of_the_heap_fails_the_launch_and_not_the_module() {
    let ptx = module(".extern .func (.param .b64 at) malloc(.param .b64 size);", "call (%d0), malloc, (8);");
    let error = super::run_module(&Module::load(&ptx).unwrap(), shape(1, 1), 1).unwrap_err();
    assert_eq!((error.kind, &*error.message), (Unsupported, "the simulator lacks `malloc`"));
}
