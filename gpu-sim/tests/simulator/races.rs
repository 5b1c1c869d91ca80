use gpu_sim::ErrorKind::{Deadlock, Race};
use gpu_sim::{Module, SourceLine};

use super::{fault, module, run_module, shape};

/// Each thread writes its word of the tile, and then reads that of thread `%t ^ partner`.
fn exchange(between: &str, partner: u32) -> String {
    format!(
        "st.shared.u32 [%slot], 0; bar.sync 0; st.shared.u32 [%slot], %t; {between} xor.b32 %r1, %slot, {partner} * 4; ld.shared.u32 %r0, [%r1];"
    )
}

#[test]
fn barriers_order_only_their_members() {
    let half = "and.b32 %r2, %t, 16; shl.b32 %r2, 0xffff, %r2; bar.warp.sync %r2;";
    for (between, partner, expected) in [
        ("", 0, None),
        ("", 1, Some(Race)),
        ("bar.sync 0;", 32, None),
        ("bar.warp.sync -1;", 16, None),
        ("bar.warp.sync -1;", 32, Some(Race)),
        (half, 8, None),
        (half, 16, Some(Race)),
        ("shfl.sync.idx.b32 %r2, %t, 0, 31, -1;", 1, Some(Race)),
        ("fence.sc.gpu;", 1, Some(Race)),
        ("shr.u32 %r2, %t, 6; bar.sync %r2, 64;", 32, None),
        ("shr.u32 %r2, %t, 6; bar.sync %r2, 64;", 64, Some(Race)),
    ] {
        assert_eq!(fault(&exchange(between, partner), shape(2, 128)), expected, "{between} {partner}");
    }
}

#[test]
fn a_write_races_with_any_of_many_reads() {
    let body = |between| format!("ld.u32 %r0, [%out]; {between} setp.eq.u32 %p0, %index, 127; @%p0 st.u32 [%out], 1;");
    assert_eq!(fault(&body("bar.sync 0;"), shape(1, 128)), None);
    assert_eq!(fault(&body("bar.warp.sync -1;"), shape(1, 128)), Some(Race));
    assert_eq!(fault(&body("bar.sync 0;"), shape(2, 64)), Some(Race));
}

#[test]
fn neighboring_bytes_do_not_race() {
    let body = |width| {
        format!("cvt.u64.u32 %d0, %t; and.b64 %d0, %d0, -{width}; add.u64 %d0, %d0, %out; st.u{} [%d0], %t;", width * 8)
    };
    assert_eq!(fault(&body(1), shape(1, 64)), None);
    assert_eq!(fault(&body(2), shape(1, 64)), Some(Race));
}

#[test]
fn strong_accesses_race_only_with_weak_ones_or_outside_their_scope() {
    assert_eq!(
        fault("st.volatile.u32 [%out], %t; ld.relaxed.gpu.u32 %r0, [%out]; red.add.u32 [%out], 1;", shape(2, 64)),
        None
    );
    assert_eq!(fault("red.add.u32 [%out], 1; ld.u32 %r0, [%out];", shape(1, 2)), Some(Race));
    assert_eq!(fault("red.cta.add.u32 [%out], 1;", shape(1, 64)), None);
    assert_eq!(fault("red.cta.add.u32 [%out], 1;", shape(2, 64)), Some(Race));
}

#[test]
fn a_flag_passes_a_blocks_writes_only_with_release_and_acquire() {
    for (send, receive, after, expected) in [
        ("st.release.gpu.u32", "ld.acquire.gpu.u32", "", None),
        ("fence.acq_rel.gpu; st.relaxed.gpu.u32", "ld.volatile.u32", "membar.gl;", None),
        ("red.release.sys.add.u32", "ld.relaxed.gpu.u32", "fence.sc.gpu;", None),
        ("st.relaxed.gpu.u32", "ld.acquire.gpu.u32", "", Some(Race)),
        ("st.release.gpu.u32", "ld.relaxed.gpu.u32", "", Some(Race)),
        ("membar.cta; st.relaxed.gpu.u32", "ld.acquire.gpu.u32", "", Some(Race)),
    ] {
        let body = format!(
            "setp.eq.u32 %p0, %b, 0; @%p0 bra receive;
            st.u32 [%own], %t; bar.sync 0; @!%first ret; {send} [%out], 1; ret;
            receive: @!%first bra wait;
            spin: {receive} %r0, [%out]; setp.eq.u32 %p0, %r0, 0; @%p0 bra spin; {after}
            wait: bar.sync 0; ld.u32 %r0, [%own+256];"
        );
        assert_eq!(fault(&body, shape(2, 64)), expected, "{send} {receive} {after}");
    }
}

#[test]
fn a_noncoherent_load_cannot_follow_a_write() {
    assert_eq!(fault("st.u32 [%own], 1; ld.global.nc.u32 %r0, [%own];", shape(1, 1)), Some(Race));
}

#[test]
fn a_race_names_both_source_lines() {
    let body = "
        .loc 1 20 5\n.loc 2 7 1, function_name f, inlined_at 1 20 5\n.loc 2 3 9, function_name g, inlined_at 2 7 1
        @%first ld.u32 %r0, [%out+4];
        .loc 1 30 5\n @!%first st.u32 [%out+4], 1;";
    let ptx = module(".file 1 \"main.rs\"\n.file 2 \"helper.rs\"", body);
    let error = run_module(&Module::load(&ptx).unwrap(), shape(1, 2), 2).unwrap_err();
    let line = |file: &str, line, column| SourceLine { file: file.to_owned(), line, column };
    assert_eq!(error.sites[0].source, [line("main.rs", 30, 5)]);
    assert_eq!(error.sites[1].source, [line("helper.rs", 3, 9), line("helper.rs", 7, 1), line("main.rs", 20, 5)]);
    assert_eq!(error.sites[0].thread, Some(([0, 0, 0], [1, 0, 0])));
    assert!(error.to_string().contains("at helper.rs:3:9, inlined at helper.rs:7:1"), "{error}");
}

#[test]
fn an_mbarrier_orders_what_came_before_an_arrival_ahead_of_what_follows_a_wait() {
    let body = |count, wait| {
        format!(
            ".shared .align 8 .b64 word; @%first mbarrier.init.shared.b64 [word], {count}; bar.sync 0;
            st.shared.u32 [%slot], %t; mbarrier.arrive.shared.b64 %d0, [word];
            spin: {wait}.shared.b64 %p0, [word], %d0; @!%p0 bra spin; ld.shared.u32 %r0, [tile + 252];"
        )
    };
    assert_eq!(fault(&body(64, "mbarrier.test_wait"), shape(1, 64)), None);
    assert_eq!(fault(&body(64, "mbarrier.test_wait.relaxed.cta"), shape(1, 64)), Some(Race));
    assert_eq!(fault(&body(65, "mbarrier.test_wait"), shape(1, 64)), Some(Deadlock));
}
