use gpu_runtime::prelude::*;

#[derive(Layout)]
struct Inner {
    flag: u8,
    values: [f32; 4],
}

#[derive(Layout)]
struct Outer {
    first: u16,
    inner: [Inner; 2],
}

/// A node whose one kernel has `body`, with the template's own `header`.
macro_rules! template {
    ($name:ident $([$($generics:tt)*])?, $header:tt, { $($body:tt)* }) => {
        ptx! { unsafe node $name $(<$($generics)*>)? () { ptx $header kernel run { $($body)* } launch { run<<<1, 1>>>; } } }
    };
}

fn words(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

fn header(ptx: &str) -> String {
    words(ptx.split_once(".visible").unwrap().0)
}

fn body(ptx: &str) -> String {
    words(ptx.split_once("pins)").unwrap().1)
}

#[test]
fn tokens_keep_their_meaning() {
    ptx! {
        unsafe node tokens() {
            kernel run .maxntid 32, 1, 1 .minnctapersm 2 {
                .reg .pred %p<2>, p$1; .reg .b32 %r<4>; .reg .f64 %d; .reg .v2 .b32 %v;
                .shared .align 16 .b8 tile[32];
                /// A doc comment.
                mov.u32 %r0, %tid.x; mov.b32 %v.y, -1; mov.f64 %d, 0d3FE0000000000000; mov.f64 %d, -1.5e-3;
                setp.lt.and.u32 %p0|p$1, %r0, 7 % (4 << 1), !%p1;
                @!%p0 bra $L__BB0_1;
                ld.shared::cta.v2.u32 {%r1, _}, [tile+-4];
                { .reg .b32 t; cvt.rni.sat.s32.f64 t, %d; }
            $L__BB0_1: .pragma "nounroll";
                ret;
            }
            launch { run<<<1, 1>>>; }
        }
    }
    let expected = ".maxntid 32, 1, 1 .minnctapersm 2 { .reg .pred %p<2>, p$1; .reg .b32 %r<4>; .reg .f64 %d;
        .reg .v2 .b32 %v; .shared .align 16 .b8 tile[32];
        mov.u32 %r0, %tid.x; mov.b32 %v.y, -1; mov.f64 %d, 0d3FE0000000000000; mov.f64 %d, -1.5e-3;
        setp.lt.and.u32 %p0 | p$1, %r0, 7 % (4 << 1), !%p1; @!%p0 bra $L__BB0_1; ld.shared::cta.v2.u32 {%r1, _}, [tile + -4];
        { .reg .b32 t; cvt.rni.sat.s32.f64 t, %d; } $L__BB0_1: .pragma \"nounroll\"; ret; }";
    assert_eq!(body(tokens::PTX), words(expected));
}

#[test]
fn splices_write_values_names_and_modifiers() {
    const OPERATION: &str = "min";
    template!(splices[const N: usize], {}, {
        .reg .b32 %r<@(N)>; .reg .b64 %wide; .reg .b16 %half;
        @(let last = N - 1)
        @(OPERATION).f32 %r@(last), @(1.5f32), @(-0.0f32);
        mov.b64 %wide, @(0.25); mov.b64 %wide, @(u64::MAX); mov.b64 %wide, @(i64::MIN); mov.b16 %half, @(f16::ONE);
        @(for (row, scale) in [(0, 1u8), (1, 2)]) {
            row@(row): add.u32 %r0, offset_of(Outer, inner[row].values[3]), @(scale);
        }
        ld.global @(if N > 2) { .nc } @(else if N > 1) { .cg } @(else) { .ca } .v@(2).u32 {%r0, %r1}, [%wide];
        bra row1;
    });
    let expected = "{ .reg .b32 %r<2>; .reg .b64 %wide; .reg .b16 %half; min.f32 %r1, 0f3FC00000, 0f80000000;
        mov.b64 %wide, 0d3FD0000000000000; mov.b64 %wide, 18446744073709551615; mov.b64 %wide, -9223372036854775808;
        mov.b16 %half, 15360; row0: add.u32 %r0, 20, 1; row1: add.u32 %r0, 40, 2;
        ld.global.cg.v2.u32 {%r0, %r1}, [%wide]; bra row1; }";
    assert_eq!(body(splices::<2>::PTX), words(expected));
}

#[test]
fn the_header_is_the_least_that_the_code_needs() {
    ptx! { fragment reduce(value) { redux.sync.add.u32 @(value), @(value), -1; } }
    template!(plain, {}, {
        ret;
    });
    template!(included[const USED: bool], {}, { .reg .b32 %r; @(if USED) { @(include reduce(%r)); } });
    template!(clustered, {}, { .reg .b32 %r; mov.u32 %r, %cluster_ctarank; });
    template!(exact, {}, {
        wgmma.fence.sync.aligned;
    });
    template!(tensor_map, {}, { .reg .b64 %map; tensormap.replace.tile.rank.global.b1024.b32 [%map], 1; });
    template!(own_target, { .target sm_120 }, {});
    template!(own_version, { .version 4.3 }, {});
    template!(own_all, { .version 7.0 .target sm_80, texmode_independent .address_size 64 }, {});
    template!(chosen[const NEW: bool], { @(if NEW) { .target sm_90 } @(else) { .target sm_75 } }, {});
    template!(future, { .version 12.0 .target sm_200 }, { novel.thing %novel; });
    for (ptx, version, target) in [
        (plain::PTX, "8.0", "sm_70"),
        (included::<false>::PTX, "8.0", "sm_70"),
        (included::<true>::PTX, "8.0", "sm_80"),
        (clustered::PTX, "8.0", "sm_90"),
        (exact::PTX, "8.0", "sm_90a"),
        (tensor_map::PTX, "8.3", "sm_90a"),
        (own_target::PTX, "8.8", "sm_120"),
        (own_version::PTX, "4.3", "sm_50"),
        (own_all::PTX, "7.0", "sm_80, texmode_independent"),
        (chosen::<false>::PTX, "8.0", "sm_75"),
        (future::PTX, "12.0", "sm_200"),
    ] {
        assert_eq!(header(ptx), format!(".version {version} .target {target} .address_size 64"));
    }
    assert_ne!(plain::ENTRIES, exact::ENTRIES);
}

#[test]
fn a_long_loop_is_written_out() {
    template!(long[const N: usize], {}, { .reg .b32 %r; @(for i in 0..N) { add.u32 %r, %r, @(i); } });
    for (ptx, count) in [(long::<0>::PTX, 0), (long::<200>::PTX, 200), (long::<2000>::PTX, 2000)] {
        assert_eq!(ptx.matches("add.u32").count(), count);
    }
}
