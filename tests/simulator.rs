//! The simulator's arithmetic against a GPU's, on every combination of edge values.

use std::fmt::Write;

use gpu_runtime::prelude::*;
use gpu_runtime::{Argument, JitOptions, Result, Source};

/// Instructions, where `(a,b)` stands for each of `a` and `b`. An operand is a letter for its kind, and the first one is
/// the result: `p` is a predicate; `s`, `r` and `l` are integers of 16, 32 and 64 bits; `n` is a count of bits; `h`, `b`,
/// `f` and `d` are `f16`, `bf16`, `f32` and `f64`.
const INSTRUCTIONS: &str = "
    (add,sub,mul.lo,mul.hi,div,rem,min,max).(u16,s16) s s s
    (add,sub,mul.lo,mul.hi,div,rem,min,max,mul24.lo,mul24.hi).(u32,s32) r r r
    (add,sub,mul.lo,mul.hi,div,rem,min,max).(u64,s64) l l l
    (add.sat.s32,sub.sat.s32,min.relu.s32,max.s16x2,add.u16x2) r r r
    mul.wide.(u32,s32) l r r
    (mad.hi,mad24.hi,sad,dp4a.s32,dp4a.u32,dp2a.hi.s32).(u32,s32) r r r r
    (abs.s32,neg.s32,cnot.b32,popc.b32,clz.b32,brev.b32,bfind.s32,bfind.shiftamt.u32) r r
    (popc.b64,clz.b64,bfind.s64,bfind.shiftamt.u64) r l
    (shl.b16,shr.u16,shr.s16) s s (n,r)
    (shl.b32,shr.u32,shr.s32) r r (n,r)
    (shl.b64,shr.u64,shr.s64) l l (n,r)
    shf.(l,r).(wrap,clamp).b32 r r r n
    (bmsk.wrap.b32,bmsk.clamp.b32) r n n
    szext.(wrap,clamp).(u32,s32) r r n
    bfe.(u32,s32) r r n n
    bfe.(u64,s64) l l n n
    bfi.b32 r r 0x12345678 n n
    bfi.b64 l l 0x123456789abcdef n n
    prmt.b32(,.f4e,.b4e,.rc8,.ecl,.ecr,.rc16) r 0x83a2c100 0x07f60594 (n,r)
    lop3.b32 r r r r 0x6b
    setp.(lt,ge).(u32,s32) p r r
    (add,sub,mul,div).(rn,rz,rm,rp)(,.ftz).f32 f f f
    (add,sub,mul,div).(rn,rz,rm,rp).f64 d d d
    fma.(rn,rz,rm,rp,rn.ftz,rn.sat).f32 f f f f
    fma.(rn,rz,rm,rp).f64 d d d d
    (sqrt,rcp).(rn,rz,rm,rp)(,.ftz).f32 f f
    (sqrt,rcp).(rn,rz,rm,rp).f64 d d
    (min,max)(,.ftz,.NaN).f32 f f f
    (min,max).f64 d d d
    (abs,neg)(,.ftz).f32 f f
    copysign.f32 f f f
    (add.rn,mul.rn,mul.rn.ftz,add.rn.sat,min,max).f16 h h h
    (add.rn,mul.rn,min,max).bf16 b b b
    fma.rn(,.relu).f16 h h h h
    fma.rn.bf16 b b b b
    setp.(eq,ne,lt,geu,num,nan,eq.ftz).f32 p f f
    set.ltu.(u32,f32).f64 r d d
    slct(,.ftz).b32.f32 r 1 2 f
    testp.(finite,infinite,number,notanumber,normal,subnormal).f32 p f
    (ex2,lg2,rcp,rsqrt,sqrt).approx(,.ftz).f32 f f
    (rcp.approx.ftz,rsqrt.approx,rsqrt.approx.ftz).f64 d d
    tanh.approx.f32 f f
    div.(approx,approx.ftz,full).f32 f f f
    cvt(,.sat).(u8,s8,u16,s16).s64 r l
    cvt.(u64,s64).(u8,s8,u32,s32) l r
    cvt.(rni,rzi,rmi,rpi,rpi.ftz).(u8,s8,u16,s16,u32,s32).f32 r f
    cvt.(rni,rzi).(u8,s8,u16,s16,u32,s32).f64 r d
    cvt.(rni,rzi,rmi,rpi).(u64,s64).f32 l f
    cvt.(rni,rzi,rmi,rpi).(u64,s64).f64 l d
    cvt.rzi.(u32,s32).f16 r h
    cvt.rzi.(u64,s64).f16 l h
    cvt.rzi.(u64,s64).bf16 l b
    cvt.(rn,rz,rm,rp).f32.(u64,s64) f l
    cvt.(rn,rz,rm,rp).f64.(u64,s64) d l
    cvt.(rn,rz,rm,rp).f16.(u32,s32) h r
    cvt.(rn,rz).bf16.(u64,s64) b l
    cvt.(rni,rzi,rmi,rpi,rpi.ftz,sat,ftz).f32.f32 f f
    cvt.(rni,rzi,rmi,rpi,sat).f64.f64 d d
    cvt.(rn,rz,rm,rp,rn.ftz).f32.f64 f d
    cvt(,.ftz).f64.f32 d f
    cvt.(rn,rz,rm,rp,rp.ftz,rm.ftz,rn.relu,rn.satfinite).f16.f32 h f
    cvt.(rn,rz,rm,rp).f16.f64 h d
    cvt.(rn,rz,rm,rp).bf16.f32 b f
    cvt.rna.tf32.f32 f f
    cvt.(rn,rz).bf16.f64 b d
    cvt.f32.f16 f h
    cvt.f32.bf16 f b
    shfl.sync.(up,down,bfly,idx).b32 r r 3 (0,31,0x1800,0x181f) -1
    match.any.sync.b32 r n -1
    redux.sync.(add,min).(u32,s32) r r -1";

const EDGES: usize = 32;

fn edges(kind: char) -> Vec<u64> {
    let signed = |sign: u64, magnitudes: [u64; EDGES / 2]| [magnitudes, magnitudes.map(|bits| bits | sign)].concat();
    let integers = |bits: u32| {
        let top = 1u64 << (bits - 1);
        let mixed = [0x9e37_79b9_7f4a_7c15 >> (64 - bits), 0x0123_4567_89ab_cdef >> (64 - bits), (top >> 8) + 1];
        let values =
            [0, 1, 2, 3, 7, 127, 128, 255, 2049, 65520, top - 1, top - 2, top / 2 + 1, mixed[0], mixed[1], mixed[2]];
        [values, values.map(|value| !value)].concat()
    };
    let singles = |values: [f32; EDGES / 2]| values.map(|value| value.to_bits().into());
    let (tiny, least) = (f32::MIN_POSITIVE, f32::from_bits(1));
    match kind {
        's' => integers(16),
        'r' => integers(32),
        'l' => integers(64),
        'n' => (0..20).chain([24, 30, 31, 32, 33, 40, 62, 63, 64, 65, 128, 255]).collect(),
        'h' => signed(
            1 << 15,
            [
                0, 1, 0x3ff, 0x400, 0x401, 0x1000, 0x3555, 0x3800, 0x3bff, 0x3c00, 0x3c01, 0x4200, 0x5c00, 0x7bff,
                0x7c00, 0x7e00,
            ],
        ),
        'b' => signed(
            1 << 15,
            [
                0, 1, 0x7f, 0x80, 0x81, 0x3b80, 0x3eab, 0x3f00, 0x3f7f, 0x3f80, 0x3f81, 0x4040, 0x5f00, 0x7f7f, 0x7f80,
                0x7fc0,
            ],
        ),
        'f' => {
            let (below_one, above_one) = (1f32.next_down(), 1f32.next_up());
            let large = [65520.0, 2f32.powi(31), 2f32.powi(63), f32::MAX, f32::INFINITY, f32::NAN];
            let small = [0.0, least, tiny.next_down(), tiny, 2f32.powi(-25), 0.5, below_one, above_one, 2.5, 127.5];
            signed(1 << 31, singles([&small[..], &large].concat().try_into().unwrap()))
        }
        _ => {
            let small = [0.0, 5e-324, f64::MIN_POSITIVE, f64::from(tiny).next_down(), 0.1, 0.5, 1f64.next_down(), 1.0];
            let large = [
                (1.0 + 2f64.powi(-11)).next_up(),
                3.0,
                4294967295.5,
                2f64.powi(63),
                1e39,
                f64::MAX,
                f64::INFINITY,
                f64::NAN,
            ];
            [small, large, small.map(|x| -x), large.map(|x| -x)].as_flattened().iter().map(|x| x.to_bits()).collect()
        }
    }
}

struct Case {
    text: String,
    result: char,
    operands: Vec<char>,
    entry: String,
}

fn alternatives(line: &str) -> Vec<String> {
    let Some((before, (choices, after))) =
        line.split_once('(').and_then(|(before, rest)| Some((before, rest.split_once(')')?)))
    else {
        return vec![line.to_owned()];
    };
    choices.split(',').flat_map(|choice| alternatives(&format!("{before}{choice}{after}"))).collect()
}

fn bits(kind: char) -> u32 {
    match kind {
        's' | 'h' | 'b' => 16,
        'l' | 'd' => 64,
        _ => 32,
    }
}

/// An entry in which each thread takes the edge values that the digits of its index name, the first operand's last.
fn case(number: usize, text: String) -> Case {
    let words: Vec<&str> = text.split(' ').collect();
    let (result, mut operands) = (words[1].parse().unwrap(), Vec::new());
    let (mut loads, mut list) = (String::new(), String::new());
    for word in &words[2..] {
        let Ok(kind @ 'a'..='z') = word.parse::<char>() else {
            write!(list, ", {word}").unwrap();
            continue;
        };
        let (index, width) = (operands.len(), bits(kind));
        let load = format!("bfe.u32 %digit, %index, {index} * 5, 5; mad.wide.u32 %at, %digit, 8, %edges;");
        writeln!(loads, ".reg .b{width} %x{index}; {load} ld.global.b{width} %x{index}, [%at + {index} * 256];")
            .unwrap();
        write!(list, ", %x{index}").unwrap();
        operands.push(kind);
    }
    let (opcode, width) = (words[0], bits(result));
    let compute = if result == 'p' {
        format!("{opcode} %p{list}; selp.b32 %y, 1, 0, %p;")
    } else {
        format!("{opcode} %y{list};")
    };
    let entry = format!(
        ".visible .entry case{number}(.param .u64 edges, .param .u64 out) {{
            .reg .pred %p; .reg .b32 %index, %digit; .reg .b64 %edges, %at; .reg .b{width} %y;
            mov.u32 %index, %ctaid.x; mov.u32 %digit, %tid.x; mad.lo.u32 %index, %index, 32, %digit;
            ld.param.u64 %edges, [edges];
            {loads} {compute}
            ld.param.u64 %at, [out]; mad.wide.u32 %at, %index, 8, %at; st.global.b{width} [%at], %y;
        }}\n"
    );
    Case { text, result, operands, entry }
}

fn results(device: &Device, cases: &[Case]) -> Result<Vec<Vec<u64>>> {
    let ptx =
        cases.iter().fold(".version 8.1\n.target sm_90\n.address_size 64\n".to_owned(), |ptx, case| ptx + &case.entry);
    // SAFETY: there is no cubin.
    let module = unsafe { device.load(&[Source::Ptx(&ptx)], JitOptions::default()) }?;
    let run = |(number, case): (usize, &Case)| {
        let values = device.upload(&case.operands.iter().flat_map(|&kind| edges(kind)).collect::<Vec<_>>())?;
        let mut out = device.zeros(EDGES.pow(case.operands.len() as u32))?;
        let shape = Shape::grid(out.len() / EDGES).block(EDGES);
        let arguments = [Argument::pointer(values.as_view()), Argument::pointer_mut(out.as_view_mut())];
        // SAFETY: each thread reads edge values, and writes its own element.
        unsafe { module.entry(&format!("case{number}"))?.launch(device, shape, &arguments) }?;
        out.to_vec()
    };
    cases.iter().enumerate().map(run).collect()
}

/// NaNs are all alike, and an approximation need only be near.
fn agree(case: &Case, simulated: u64, real: u64) -> bool {
    let [a, b] = [simulated, real].map(|bits| match case.result {
        'h' => f16::from_bits(bits as u16).to_f64(),
        'b' => bf16::from_bits(bits as u16).to_f64(),
        'f' => f32::from_bits(bits as u32).into(),
        'd' => f64::from_bits(bits),
        _ => 0.0,
    });
    let is_approximate = case.text.contains(".approx") || case.text.contains(".full");
    let slack = if case.text.starts_with("lg2") { 1e-6 } else { f32::from_bits(2).into() };
    simulated == real
        || a.is_nan() && b.is_nan()
        || is_approximate && (a - b).abs() <= a.abs().min(b.abs()) / 1024.0 + slack
}

#[test]
fn the_simulator_computes_what_a_gpu_does() -> Result<()> {
    let lines = INSTRUCTIONS.trim().lines().flat_map(|line| alternatives(line.trim()));
    let cases: Vec<Case> = lines.enumerate().map(|(number, text)| case(number, text)).collect();
    // Without a GPU, this still shows that the simulator has every instruction, and that its checks change no result.
    let reference = gpu_toolkit::gpu().unwrap_or_else(Device::cpu);
    let mut differences = String::new();
    for ((case, simulated), real) in
        cases.iter().zip(results(&Device::simulator(), &cases)?).zip(results(&reference, &cases)?)
    {
        for index in (0..real.len()).filter(|&index| !agree(case, simulated[index], real[index])).take(3) {
            let operands: Vec<u64> =
                (0..).zip(&case.operands).map(|(digit, &kind)| edges(kind)[index / EDGES.pow(digit) % EDGES]).collect();
            writeln!(differences, "{} of {operands:x?}: {:x}, not {:x}", case.text, simulated[index], real[index])
                .unwrap();
        }
    }
    assert!(differences.is_empty(), "{differences}");
    Ok(())
}
