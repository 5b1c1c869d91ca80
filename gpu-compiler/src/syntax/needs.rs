//! The least `.target` and `.version` under which instructions are valid.

/// A `.target` and a `.version`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Needs {
    /// The compute capability, such as 90 for `sm_90`.
    pub sm: u32,
    /// Whether the target is one chip alone, as `sm_90a` is.
    pub is_exact: bool,
    /// The version times ten, such as 80 for `.version 8.0`.
    pub version: u32,
}

/// Words that an instruction has all of, and the target and version that it then needs.
const FEATURES: [(&str, u32, bool, u32); 14] = [
    ("ldmatrix, movmatrix, tanh, ex2 f16, ex2 f16x2, mma m16n8k8, mma s32, wmma s32, cvt pack", 75, false, 80),
    (
        "redux, mbarrier, cp, createpolicy, applypriority, discard, bf16, bf16x2, tf32, NaN, relu, min f16, max f16, \
        min f16x2, max f16x2, cvt f16x2, L2::cache_hint, L2::256B, L2::evict_last, L2::evict_normal, mma m16n8k16, \
        mma m16n8k32, mma f64, wmma f64, L2::64B, L2::128B, %reserved_smem_offset_begin, %reserved_smem_offset_end, \
        %reserved_smem_offset_cap, %reserved_smem_offset_0, %reserved_smem_offset_1",
        80,
        false,
        80,
    ),
    ("xorsign", 86, false, 80),
    ("e4m3x2, e5m2x2, e4m3, e5m2", 89, false, 84),
    ("satfinite, cvta param, isspacep param, %aggr_smem_size, %total_smem_size", 80, false, 81),
    ("b128, param::entry, param::func, mmio", 70, false, 84),
    (
        "cluster, shared::cluster, mapa, getctarank, elect, griddepcontrol, stmatrix, bulk, try_wait, expect_tx, \
        complete_tx, proxy async, relu s32, s16x2, u16x2, add bf16, add bf16x2, sub bf16, sub bf16x2, mul bf16, mul bf16x2, \
        set bf16, set bf16x2, setp bf16, setp bf16x2, ex2 bf16, ex2 bf16x2, tanh bf16, tanh bf16x2, cvt bf16 f64, \
        cvt bf16 f16, cvt bf16 s32, cvt bf16 u32, cvt bf16 s64, cvt bf16 u64, cvt bf16 s16, cvt bf16 u16, cvt bf16 rni, \
        cvt bf16 rzi, cvt bf16 rmi, cvt bf16 rpi, cvt bf16 rm, cvt bf16 rp, cvt tf32 rn, cvt tf32 rz, %clusterid, \
        %nclusterid, %cluster_ctaid, %cluster_nctaid, %cluster_ctarank, %cluster_nctarank, %is_explicit_cluster, \
        reqnctapercluster, explicitcluster, maxclusterrank",
        90,
        false,
        80,
    ),
    (
        "multimem, st async, red async, atom v2, atom v4, red v2, red v4, atom b128, %aggr_smem_size, cp_fenceproxy, \
        tensormap::generic",
        90,
        false,
        84,
    ),
    (
        "mbarrier relaxed, sync_restrict::shared::cta, sync_restrict::shared::cluster, \
        bulk shared::cta global mbarrier::complete_tx::bytes",
        90,
        false,
        86,
    ),
    ("tensormap replace", 90, true, 83),
    ("wgmma, setmaxnreg", 90, true, 80),
    ("f32x2, clusterlaunchcontrol, st bulk, ld v8, st v8, cp_mask", 100, false, 88),
    ("tcgen05, cta_group::1, cta_group::2, tile::gather4, tile::scatter4, multicast::cluster::all", 100, true, 88),
    ("e2m1x2, e2m3x2, e3m2x2, ue8m0x2, cvt rs, swizzle_atomicity", 100, true, 88),
];

/// For each target from the given one up, the version that brought it.
const TARGETS: [(u32, u32); 14] = [
    (20, 20),
    (30, 30),
    (35, 31),
    (50, 40),
    (60, 50),
    (70, 60),
    (75, 63),
    (80, 70),
    (86, 74),
    (88, 90),
    (89, 78),
    (100, 88),
    (110, 90),
    (120, 88),
];

impl Needs {
    /// What every driver that the runtime accepts can load, for every GPU that it accepts.
    pub const LEAST: Self = Self { sm: 70, is_exact: false, version: 80 };

    /// What satisfies both.
    #[must_use]
    pub const fn and(self, other: Self) -> Self {
        Self {
            sm: if other.sm > self.sm { other.sm } else { self.sm },
            is_exact: self.is_exact || other.is_exact,
            version: if other.version > self.version { other.version } else { self.version },
        }
    }

    /// The least version that knows the target `sm`.
    pub fn version_for(sm: u32) -> u32 {
        TARGETS.iter().rfind(|&&(first, _)| first <= sm).map_or(0, |&(_, version)| version)
    }

    /// The newest target that `version` knows, of those that start a generation.
    pub fn newest_target(version: u32) -> u32 {
        TARGETS.iter().rfind(|&&(_, least)| least <= version).map_or(TARGETS[0].0, |&(sm, _)| sm)
    }

    /// What an instruction, a register or a directive with these words needs.
    pub(super) fn of(words: &[&str]) -> Self {
        let applies =
            |features: &str| features.split(", ").any(|feature| feature.split(' ').all(|word| words.contains(&word)));
        let rows = FEATURES.iter().filter(|(features, ..)| applies(features));
        rows.fold(Self::LEAST, |needs, &(_, sm, is_exact, version)| needs.and(Self { sm, is_exact, version }))
    }
}
