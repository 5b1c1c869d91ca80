use super::{run, shape};

/// Runs statements that leave a value in `%h0`, `%r0` or `%d0`, whichever the last writes.
fn evaluate(statements: &str) -> u64 {
    let last = statements.rsplit(';').next().unwrap();
    let store = match &last[last.find('%').unwrap()..][..3] {
        "%h0" => "st.global.b16 [%out], %h0;",
        "%r0" => "st.global.b32 [%out], %r0;",
        "%p0" => "@%p0 st.global.b32 [%out], 1;",
        _ => "st.global.b64 [%out], %d0;",
    };
    let words = run(&format!("{statements}; {store}"), shape(1, 1), 2).unwrap();
    u64::from(words[1]) << 32 | u64::from(words[0])
}

fn check(cases: &[(&str, u64)]) {
    for &(statements, expected) in cases {
        let found = evaluate(statements);
        assert_eq!(found, expected, "{statements} gave {found:#x}, not {expected:#x}");
    }
}

#[test]
fn integers_follow_ptx_and_not_rust() {
    check(&[
        ("shl.b32 %r0, 5, 33", 0),
        ("shr.s32 %r0, -8, 40", 0xffff_ffff),
        ("shr.u16 %h0, -1, 8", 0xff),
        ("mul.hi.u64 %d0, -1, -1", u64::MAX - 1),
        ("mul.hi.s32 %r0, -2, 3", 0xffff_ffff),
        ("mad.wide.s16 %r0, -2, 3, 10", 4),
        ("mul24.hi.u32 %r0, 0x1ffffff, 0x10000", 0xff_ffff),
        ("div.s32 %r0, 0x80000000, -1", 0x8000_0000),
        ("rem.s32 %r0, -7, 2", 0xffff_ffff),
        ("add.sat.s32 %r0, 0x7fffffff, 1", 0x7fff_ffff),
        ("min.s16x2 %r0, 0x0001ffff, 0x00020001", 0x0001_ffff),
        ("add.cc.u32 %r1, -1, 1; addc.u32 %r0, 2, 3", 6),
        ("sub.cc.u64 %d1, 0, 1; subc.u64 %d0, 5, 3", 1),
        ("dp4a.s32.u32 %r0, 0xff020304, 0xff010101, 1000", 754),
        ("cvt.sat.u8.s32 %h0, 300", 255),
        ("cvt.s32.s8 %r0, 0x180", 0xffff_ff80),
        ("setp.lo.u32 %p0, 1, -1", 1),
        ("setp.lt.and.s32 %p1|%p2, 1, -1, %first; and.pred %p0, %p2, !%p1", 1),
        ("mov.u32 %r0, (1 << 4 | 3) * 2 - (7 > 2 ? 010 : 0) + WARP_SZ", 62),
    ]);
}

#[test]
fn bit_operations() {
    check(&[
        ("clz.b32 %r0, 0", 32),
        ("popc.b64 %r0, -2", 63),
        ("brev.b32 %r0, 6", 0x6000_0000),
        ("bfind.s32 %r0, -5", 2),
        ("bfind.shiftamt.u32 %r0, 0", 0xffff_ffff),
        ("bfe.s32 %r0, 0x80000000, 28, 8", 0xffff_fff8),
        ("bfe.u32 %r0, 0xabcd, 4, 8", 0xbc),
        ("bfi.b32 %r0, 0xff5, 0x11111111, 8, 4", 0x1111_1511),
        ("prmt.b32 %r0, 0x83020100, 0x07060504, 0xb470", 0xff04_0700),
        ("prmt.b32.b4e %r0, 0x03020100, 0x07060504, 1", 0x0607_0001),
        ("lop3.b32 %r0, 0xf0, 0xcc, 0xaa, 0xe8", 0xe8),
        ("shf.l.wrap.b32 %r0, 0x80000001, 0x80000001, 33", 3),
        ("shf.r.clamp.b32 %r0, 1, 2, 40", 2),
        ("mov.b64 {%h0, %h1, _, %h3}, 0x4444333322221111; mov.b32 %r0, {%h3, %h1}", 0x2222_4444),
    ]);
}

#[test]
fn floats_round_as_asked() {
    check(&[
        ("add.rp.f32 %r0, 1.0, 0f00000001", 0x3f80_0001),
        ("add.rp.ftz.f32 %r0, 1.0, 0f00000001", 0x3f80_0000),
        ("sub.rz.f64 %d0, 1.0, 0d0000000000000001", 0x3fef_ffff_ffff_ffff),
        ("sub.rm.f32 %r0, 1.0, 1.0", 0x8000_0000),
        ("mul.rz.f32 %r0, 0f7f7fffff, 2.0", 0x7f7f_ffff),
        ("div.rm.f32 %r0, 1.0, 3.0", 0x3eaa_aaaa),
        ("sqrt.rm.f64 %d0, 2.0", 0x3ff6_a09e_667f_3bcc),
        ("sqrt.rp.f32 %r0, 4.0", 0x4000_0000),
        ("fma.rn.sat.f32 %r0, 2.0, 2.0, 1.0", 0x3f80_0000),
        ("min.f32 %r0, 0f7fc00000, 2.0", 0x4000_0000),
        ("min.f32 %r0, 0.0, 0f80000000", 0x8000_0000),
        ("copysign.f32 %r0, -1.0, 2.0", 0xc000_0000),
        ("ex2.approx.ftz.f32 %r0, -130.0", 0),
        ("setp.ne.f32 %p0, 0f7fc00000, 1.0", 0),
        ("setp.neu.f32 %p0, 0f7fc00000, 1.0", 1),
        ("testp.subnormal.f32 %p0, 0f00000001", 1),
        ("testp.infinite.f64 %p0, 0dfff0000000000000", 1),
        ("mov.b32 %r1, 0x3c004000; fma.rn.f16x2 %r0, %r1, %r1, %r1", 0x4000_4600),
    ]);
}

#[test]
fn conversions() {
    check(&[
        ("cvt.rzi.u64.f32 %d0, 0f7fc00000", 1 << 63),
        ("cvt.rzi.s32.f32 %r0, 0f7fc00000", 0),
        ("cvt.rzi.u8.f32 %h0, 300.0", 255),
        ("cvt.rni.s32.f64 %r0, 2.5", 2),
        ("cvt.rmi.f32.f32 %r0, -0.5", 0xbf80_0000),
        ("cvt.rz.f32.u64 %r0, -1", 0x5f7f_ffff),
        ("cvt.rn.f16.f32 %h0, 65520.0", 0x7c00),
        ("cvt.rn.satfinite.f16.f32 %h0, 65520.0", 0x7bff),
        ("cvt.rn.f16.f64 %h0, 0d3ff0020000000001", 0x3c01),
        ("cvt.rn.bf16.f32 %h0, 0f3f818000", 0x3f82),
        ("cvt.rn.f16x2.f32 %r0, 1.0, -2.0", 0x3c00_c000),
        ("mov.b16 %h1, 1; cvt.f32.f16 %r0, %h1", 0x3380_0000),
    ]);
}

/// The host's hardware is the reference for the simulator's own rounding code.
#[test]
fn directed_roundings_enclose_the_nearest() {
    let mut seed = 7u64;
    let mut random = || {
        seed = seed.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        f64::from_bits(seed.rotate_right(20) & 0x807f_ffff_ffff_ffff | 0x3f80_0000_0000_0000)
    };
    for _ in 0..100 {
        let (a, b, c) = (random(), random(), random());
        let [x, y, z] = [a, b, c].map(|value| format!("0d{:016x}", value.to_bits()));
        let run = |name: &str, rounding: &str, operands: &str| {
            f64::from_bits(evaluate(&format!("{name}.{rounding}.f64 %d0, {operands}")))
        };
        assert_eq!(run("fma", "rn", &format!("{x}, {y}, {z}")), a.mul_add(b, c));
        let operands = format!("{x}, {y}");
        for (name, nearest, error) in
            [("mul", a * b, a.mul_add(b, -(a * b))), ("div", a / b, (-(a / b)).mul_add(b, a) / b)]
        {
            let expected = if error > 0.0 { (nearest, nearest.next_up()) } else { (nearest.next_down(), nearest) };
            assert_eq!((run(name, "rm", &operands), run(name, "rp", &operands)), expected);
        }
    }
}
