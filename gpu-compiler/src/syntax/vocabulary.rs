//! The opcodes, modifiers and registers that PTX defines.

/// The newest PTX that these tables cover. Newer PTX may hold anything.
pub(super) const NEWEST_VERSION: (u32, u32) = (9, 0);

/// What an opcode takes.
pub(super) struct Opcode {
    /// A letter for each operand: `d` for a destination, `a` for an address, and `x` for any value. Those after a `?`
    /// are optional, and `*` allows anything.
    pub operands: &'static str,
    pub needs_type: bool,
    /// Its modifiers other than types, with spaces between. `None` allows any.
    pub modifiers: Option<&'static str>,
}

const ARITHMETIC: &str = "rn rz rm rp ftz sat approx full relu oob NaN xorsign abs lo hi wide cc f32x2";
const BITS: &str = "l r clamp wrap shiftamt f4e b4e rc8 ecl ecr rc16 and or";
const COMPARISON: &str = "eq ne lt le gt ge lo ls hi hs equ neu ltu leu gtu geu num nan and or xor ftz";
const CONVERSION: &str = "rn rz rm rp rna rs rni rzi rmi rpi ftz sat satfinite relu pack tf32 s2 s4 u2 u4 e4m3x2 e5m2x2 \
    e2m1x2 e2m3x2 e3m2x2 ue8m0x2 e4m3x4 e5m2x4 e2m1x4 e2m3x4 e3m2x4";
const MEMORY: &str = "global shared shared::cta shared::cluster local const param param::entry param::func to v2 v4 v8 \
    weak volatile relaxed acquire release acq_rel mmio cta cluster gpu sys nc ca cg cs lu cv wb wt unified async bulk \
    L1::evict_normal L1::evict_unchanged L1::evict_first L1::evict_last L1::no_allocate L2::evict_normal \
    L2::evict_first L2::evict_last L2::cache_hint L2::64B L2::128B L2::256B mbarrier::complete_tx::bytes \
    add min max inc dec and or xor exch cas noftz";
const WARP: &str = "sync up down bfly idx all any uni ballot add min max and or xor abs NaN";
const BARRIER: &str = "cta warp cluster sync arrive wait red popc and or aligned acquire release relaxed";

/// Opcodes, their operands, whether they need a type, and their modifiers.
const OPCODES: [(&str, &str, bool, Option<&str>); 27] = [
    ("abs neg rcp sqrt rsqrt sin cos lg2 ex2 tanh", "dx", true, Some(ARITHMETIC)),
    ("add sub mul div rem addc subc mul24 copysign", "dxx", true, Some(ARITHMETIC)),
    ("min max", "dxx?x", true, Some(ARITHMETIC)),
    ("mad madc fma mad24 sad dp4a dp2a selp slct", "dxxx", true, Some(ARITHMETIC)),
    ("not cnot popc clz brev bfind", "dx", true, Some(BITS)),
    ("and or xor shl shr bmsk szext", "dxx", true, Some(BITS)),
    ("shf bfe prmt fns", "dxxx", true, Some(BITS)),
    ("bfi", "dxxxx", true, Some("")),
    ("lop3", "dxxxx?x", true, Some(BITS)),
    ("setp set", "dxx?x", true, Some(COMPARISON)),
    ("testp", "dx", true, Some("finite infinite number notanumber normal subnormal")),
    ("mov", "dx", true, Some("v2 v4 v8")),
    ("cvt", "dx?xx", true, Some(CONVERSION)),
    ("ld ldu", "da?x", true, Some(MEMORY)),
    ("st red", "ax?*", false, Some(MEMORY)),
    ("atom", "dax?xx", true, Some(MEMORY)),
    ("cvta getctarank", "dx", true, Some(MEMORY)),
    ("isspacep", "dx", false, Some(MEMORY)),
    ("mapa", "dxx", true, Some(MEMORY)),
    ("shfl", "dxxx?x", true, Some(WARP)),
    ("vote match redux", "dx?x", true, Some(WARP)),
    ("bar barrier", "?xxxx", false, Some(BARRIER)),
    ("bra", "x?x", false, Some("uni")),
    ("brx call", "x?xxx", false, Some("uni idx")),
    ("ret exit trap brkpt", "", false, Some("uni")),
    ("activemask elect nanosleep alloca stacksave stackrestore istypep pmevent setmaxnreg", "x?xx", false, None),
    (
        "fence membar griddepcontrol mbarrier cp prefetch prefetchu applypriority discard createpolicy multimem \
        tensormap clusterlaunchcontrol mma wmma wgmma tcgen05 ldmatrix stmatrix movmatrix tex tld4 txq suld sust sured \
        suq vadd vsub vabsdiff vmin vmax vshl vshr vmad vset vadd2 vsub2 vavrg2 vabsdiff2 vmin2 vmax2 vset2 vadd4 vsub4 \
        vavrg4 vabsdiff4 vmin4 vmax4 vset4",
        "?*",
        false,
        None,
    ),
];

const SPECIAL_REGISTERS: &str = "tid ntid laneid warpid nwarpid ctaid nctaid smid nsmid gridid is_explicit_cluster \
    clusterid nclusterid cluster_ctaid cluster_nctaid cluster_ctarank cluster_nctarank lanemask_eq lanemask_le \
    lanemask_lt lanemask_ge lanemask_gt clock clock_hi clock64 globaltimer globaltimer_lo globaltimer_hi \
    total_smem_size aggr_smem_size dynamic_smem_size current_graph_exec reserved_smem_offset_begin \
    reserved_smem_offset_end reserved_smem_offset_cap";

/// Whether `name` is a predefined register, such as `%tid`.
pub fn is_special_register(name: &str) -> bool {
    let Some(name) = name.strip_prefix('%') else { return false };
    let is_numbered = |name: &str, stem, count| {
        name.strip_prefix(stem).and_then(|number| number.parse().ok()).is_some_and(|number: u32| number < count)
    };
    has_word(SPECIAL_REGISTERS, name)
        || is_numbered(name, "envreg", 32)
        || is_numbered(name, "reserved_smem_offset_", 2)
        || is_numbered(name.strip_suffix("_64").unwrap_or(name), "pm", 8)
}

pub(super) fn opcode(name: &str) -> Option<Opcode> {
    let &(_, operands, needs_type, modifiers) = OPCODES.iter().find(|(names, ..)| has_word(names, name))?;
    Some(Opcode { operands, needs_type, modifiers })
}

pub(super) fn has_word(words: &str, word: &str) -> bool {
    words.split(' ').any(|known| known == word)
}
