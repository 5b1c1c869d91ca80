use gpu_compiler::abi;
use gpu_sim::{Launch, Memory, Module};

use super::{HEADER, run, shape};

fn per_thread(body: &str, threads: u32) -> Vec<u32> {
    run(&format!("{body} st.global.u32 [%own], %r0;"), shape(1, threads), threads as usize).unwrap()
}

fn table(threads: u32, value: impl Fn(u32) -> u32) -> Vec<u32> {
    (0..threads).map(value).collect()
}

#[test]
fn shuffles_stay_in_their_segments() {
    assert_eq!(per_thread("shfl.sync.bfly.b32 %r0, %t, 5, 31, -1;", 64), table(64, |t| t ^ 5));
    assert_eq!(per_thread("shfl.sync.idx.b32 %r0, %t, 11, 0x181f, -1;", 32), table(32, |t| t / 8 * 8 + 3));
    assert_eq!(
        per_thread("shfl.sync.up.b32 %r0, %t, 2, 0x1000, -1;", 32),
        table(32, |t| if t % 16 < 2 { t } else { t - 2 })
    );
    let down = "shfl.sync.down.b32 %r0|%p0, %t, 4, 31, -1; @!%p0 mov.u32 %r0, 99;";
    assert_eq!(per_thread(down, 32), table(32, |t| if t < 28 { t + 4 } else { 99 }));
}

#[test]
fn votes_count_the_lanes_that_exist() {
    assert_eq!(per_thread("vote.sync.ballot.b32 %r0, !%first, -1;", 40), table(40, |t| if t < 32 { !1 } else { 0xff }));
    assert_eq!(
        per_thread("shr.u32 %r1, %t, 2; match.any.sync.b32 %r0, %r1, -1;", 32),
        table(32, |t| 15 << (t / 4 * 4))
    );
    let halves = "and.b32 %r1, %t, 16; shl.b32 %r1, 0xffff, %r1; redux.sync.add.u32 %r0, %t, %r1;";
    assert_eq!(per_thread(halves, 32), table(32, |t| if t < 16 { 120 } else { 376 }));
    assert_eq!(per_thread("bar.red.popc.u32 %r0, 0, !%first;", 100), [99; 100]);
}

#[test]
fn exited_threads_count_as_arrived() {
    let body =
        "st.shared.u32 [%slot], %t; setp.ge.u32 %p0, %t, 40; @%p0 exit; bar.sync 0; ld.shared.u32 %r0, [%slot+160];";
    assert_eq!(per_thread(body, 128), table(128, |t| if t < 40 { t + 40 } else { 0 }));
}

#[test]
fn a_producer_arrives_without_waiting() {
    let body = "setp.lt.u32 %p0, %t, 32; mov.u32 %r0, 0;
        @%p0 bar.sync 2, 64; @%p0 ld.shared.u32 %r0, [%slot+128];
        @!%p0 st.shared.u32 [%slot], %t; @!%p0 bar.arrive 2, 64;";
    assert_eq!(per_thread(body, 64), table(64, |t| if t < 32 { t + 32 } else { 0 }));
}

#[test]
fn blocks_of_a_cluster_read_each_other() {
    let body = "st.shared.u32 [%slot], %index;
        barrier.cluster.arrive; barrier.cluster.wait;
        mov.u32 %r1, %cluster_ctarank; xor.b32 %r1, %r1, 1;
        mapa.shared::cluster.u32 %r1, %slot, %r1; ld.shared::cluster.u32 %r0, [%r1];
        st.global.u32 [%own], %r0;
        barrier.cluster.arrive; barrier.cluster.wait;";
    assert_eq!(run(body, Launch { cluster: [2, 1, 1], ..shape(4, 32) }, 128).unwrap(), table(128, |index| index ^ 32));
}

#[test]
fn a_spin_lets_later_blocks_start() {
    let body = "red.release.gpu.add.u32 [%out], 1;
        spin: ld.acquire.gpu.u32 %r0, [%out]; setp.lt.u32 %p0, %r0, 320; @%p0 bra spin;";
    assert_eq!(run(body, shape(10, 32), 1).unwrap(), [320]);
}

#[test]
fn a_lock_is_fair() {
    let body = "spin: atom.acquire.gpu.cas.b32 %r0, [%out], 0, 1; setp.ne.u32 %p0, %r0, 0; @%p0 bra spin;
        ld.u32 %r1, [%out+4]; bar.warp.sync %lanemask_eq; add.u32 %r1, %r1, 1; st.u32 [%out+4], %r1;
        st.release.gpu.u32 [%out], 0;";
    assert_eq!(run(body, shape(3, 64), 2).unwrap(), [0, 192]);
}

#[test]
fn matrices_load_and_multiply() {
    // The tile holds a 16x16 matrix of halves in four 8x8 parts, and A[i][k] is k. B is the transpose of its top half.
    let body = "and.b32 %r1, %t, 3; shr.u32 %r2, %t, 6; shl.b32 %r2, %r2, 3; mad.lo.u32 %r1, %r1, 2, %r2;
        cvt.rn.f16.u32 %h0, %r1; add.u32 %r1, %r1, 1; cvt.rn.f16.u32 %h1, %r1; st.shared.v2.b16 [%slot], {%h0, %h1};
        bar.sync 0; mov.u32 %r1, %laneid; mov.u32 %r2, tile; mad.lo.u32 %r1, %r1, 16, %r2;
        ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%r4, %r5, %r6, %r7}, [%r1];
        mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%r0, %r1, %r2, %r3}, {%r4, %r5, %r6, %r7}, {%r4, %r6},
            {1.0, 1.0, 1.0, 1.0};
        cvt.rni.u32.f32 %r0, %r3;";
    assert_eq!(per_thread(body, 128), [(0..16).map(|k| k * k).sum::<u32>() + 1; 128]);
}

#[test]
fn a_million_threads_signal_their_completion() {
    let ptx = format!("{HEADER}.entry test(.param .align 8 .b8 hidden[24]) {{ {} }}", abi::SIGNAL_COMPLETION);
    let (mut control, mut mailbox, mut memory) = (abi::Control::default(), [0u64; 2], Memory::default());
    let addresses = [&raw mut control as u64, &raw mut mailbox as u64];
    // SAFETY: both outlive the launch.
    unsafe {
        memory.register(addresses[0], size_of_val(&control), true);
        memory.register(addresses[1], size_of_val(&mailbox), true);
    }
    let hidden = [addresses[0], addresses[1], 1 << 32 | 1].map(u64::to_le_bytes);
    Module::load(&ptx).unwrap().launch(&mut memory, "test", &shape(1 << 15, 32), hidden.as_flattened()).unwrap();
    assert_eq!((control.arrived, control.completed, mailbox), (0, 1, [0, 1]));
}
