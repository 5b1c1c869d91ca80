//! Instructions for copies, clusters and matrices, which the simulator must run as a GPU does.

use gpu_runtime::Result;
use gpu_runtime::prelude::*;
use gpu_toolkit::devices;

const TILE: usize = 64;

ptx! {
    /// Reverses each tile of `x`. One thread copies tiles in and out, and all wait for them at an `mbarrier`.
    unsafe node reverse_tiles<const TILES: usize>(#[ptr(align = 16)] x: &mut [u32]) {
        kernel run {
            .shared .align 16 .b32 tile[@(TILE)], reversed[@(TILE)];
            .shared .align 8 .b64 filled, emptied;
            .reg .pred %first, %ready;
            .reg .b32 %thread, %from, %to, %value;
            .reg .b64 %x, %state;
            ld.param.u64 %x, [x];
            mov.u32 %thread, %tid.x;
            setp.eq.u32 %first, %thread, 0;
            mov.u32 %from, tile;
            mad.lo.u32 %from, %thread, 4, %from;
            mov.u32 %to, reversed;
            mad.lo.s32 %to, %thread, -4, %to;
            @%first mbarrier.init.shared.b64 [filled], 1;
            @%first mbarrier.init.shared.b64 [emptied], @(TILE);
            fence.proxy.async;
            bar.sync 0;
            @(for i in 0..TILES) {
                @%first mbarrier.arrive.expect_tx.shared.b64 _, [filled], @(4 * TILE);
                @%first cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes
                    [tile], [%x + @(4 * TILE * i)], @(4 * TILE), [filled];
            filling@(i):
                mbarrier.try_wait.parity.shared.b64 %ready, [filled], @(i % 2);
                @!%ready bra filling@(i);
                ld.shared.u32 %value, [%from];
                st.shared.u32 [%to + @(4 * (TILE - 1))], %value;
                fence.proxy.async;
                mbarrier.arrive.shared.b64 %state, [emptied];
            emptying@(i):
                mbarrier.test_wait.shared.b64 %ready, [emptied], %state;
                @!%ready bra emptying@(i);
                @%first cp.async.bulk.global.shared::cta.bulk_group [%x + @(4 * TILE * i)], [reversed], @(4 * TILE);
                cp.async.bulk.commit_group;
                cp.async.bulk.wait_group 0;
            }
        }
        launch {
            require(x.len() == TILES * TILE, "`x` is not that many tiles")?;
            run<<<1, TILE>>>;
        }
    }

    /// Each block gets the index of the other block in its cluster, through shared memory.
    unsafe node swap_in_pairs(out: &mut [u32; 4]) {
        kernel run .reqnctapercluster 2 {
            .shared .b32 own;
            .reg .b32 %block, %other, %value;
            .reg .b64 %at;
            mov.u32 %block, %ctaid.x;
            st.shared.u32 [own], %block;
            barrier.cluster.arrive;
            barrier.cluster.wait;
            mov.u32 %other, %cluster_ctarank;
            xor.b32 %other, %other, 1;
            mapa.shared::cluster.u32 %other, own, %other;
            ld.shared::cluster.u32 %value, [%other];
            barrier.cluster.arrive;
            barrier.cluster.wait;
            ld.param.u64 %at, [pins];
            mad.wide.u32 %at, %block, 4, %at;
            st.global.u32 [%at + pin_offset(out)], %value;
        }
        launch { run<<<4, 1>>>; }
    }

    /// `c = a * b`, where `a` is 16 by 8 in rows, and `b` is 8 by 8 in columns.
    unsafe node product(a: &[f32; 128], b: &[f32; 64], c: &mut [f32; 128]) {
        kernel run {
            .reg .b32 %lane, %group, %member, %a<4>, %b<2>;
            .reg .f32 %c<4>;
            .reg .b64 %pins, %at, %policy;
            ld.param.u64 %pins, [pins];
            mov.u32 %lane, %laneid;
            shr.u32 %group, %lane, 2;
            and.b32 %member, %lane, 3;
            mad.lo.u32 %member, %group, 8, %member;
            mad.wide.u32 %at, %member, 4, %pins;
            createpolicy.fractional.L2::evict_last.b64 %policy, 1.0;
            @(for i in 0..4) { ld.global.b32 %a@(i), [%at + @(pin_offset(a) + i % 2 * 256 + i / 2 * 16)]; }
            @(for i in 0..2) { ld.global.L2::cache_hint.b32 %b@(i), [%at + @(pin_offset(b) + i * 16)], %policy; }
            @(for i in 0..4) { mov.f32 %c@(i), 0.0; }
            mma.sync.aligned.m16n8k8.row.col.f32.tf32.tf32.f32
                {%c0, %c1, %c2, %c3}, {%a0, %a1, %a2, %a3}, {%b0, %b1}, {%c0, %c1, %c2, %c3};
            mad.wide.u32 %at, %lane, 8, %pins;
            st.global.v2.f32 [%at + pin_offset(c)], {%c0, %c1};
            st.global.v2.f32 [%at + @(pin_offset(c) + 256)], {%c2, %c3};
        }
        launch { run<<<1, 32>>>; }
    }
}

#[test]
fn bulk_copies_meet_threads_at_an_mbarrier() -> Result<()> {
    let values: Vec<u32> = (0..3 * TILE as u32).collect();
    let expected: Vec<u32> = values.chunks(TILE).flat_map(|tile| tile.iter().rev()).copied().collect();
    for device in devices() {
        let mut x = device.upload(&values)?;
        reverse_tiles::<3>(&device, &mut x)?;
        assert_eq!(x.to_vec()?, expected, "on {device}");
    }
    Ok(())
}

#[test]
fn a_directive_makes_clusters() -> Result<()> {
    for device in devices() {
        let mut out = device.zeros(4)?;
        swap_in_pairs(&device, &mut out)?;
        assert_eq!(out.to_vec()?, [1, 0, 3, 2], "on {device}");
    }
    Ok(())
}

#[test]
fn a_tf32_product_drops_the_low_bits_of_its_factors() -> Result<()> {
    let a: Vec<f32> = (1..=128u8).map(f32::from).collect();
    let b: Vec<f32> = (0..64u8).map(|i| f32::from(i % 11) - 5.0).collect();
    let expected: Vec<f32> = (0..128).map(|i| (0..8).map(|k| a[i / 8 * 8 + k] * b[i % 8 * 8 + k]).sum()).collect();
    let noisy: Vec<f32> = a.iter().map(|value| f32::from_bits(value.to_bits() | 0x1fff)).collect();
    for device in devices() {
        let mut c = device.zeros(128)?;
        product(&device, device.upload(&noisy)?, device.upload(&b)?, &mut c)?;
        assert_eq!(c.to_vec()?, expected, "on {device}");
    }
    Ok(())
}
