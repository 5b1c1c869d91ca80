//! The names that PTX defines.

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
    SPECIAL_REGISTERS.split(' ').any(|known| known == name)
        || is_numbered(name, "envreg", 32)
        || is_numbered(name, "reserved_smem_offset_", 2)
        || is_numbered(name.strip_suffix("_64").unwrap_or(name), "pm", 8)
}
