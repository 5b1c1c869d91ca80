//! The special registers.

use crate::launch::{MULTIPROCESSORS, coordinates};
use crate::program::Whereabouts;

/// How to read the register `name` along an axis.
pub fn reader(name: &str) -> Option<fn(&Whereabouts, usize) -> u64> {
    Some(match &name[1..] {
        "tid" => |at, axis| coordinates(at.thread, at.plan.launch.block)[axis].into(),
        "ntid" => |at, axis| at.plan.launch.block[axis].into(),
        "ctaid" => |at, axis| at.block_index[axis].into(),
        "nctaid" => |at, axis| at.plan.launch.grid[axis].into(),
        "laneid" => |at, _| (at.thread % 32).into(),
        "warpid" => |at, _| (at.thread / 32).into(),
        "nwarpid" => |_, _| 64,
        "smid" => |at, _| (at.block_number % MULTIPROCESSORS).into(),
        "nsmid" => |_, _| MULTIPROCESSORS.into(),
        "lanemask_eq" => |at, _| 1 << (at.thread % 32),
        "lanemask_lt" => |at, _| (1 << (at.thread % 32)) - 1,
        "lanemask_le" => |at, _| (2 << (at.thread % 32)) - 1,
        "lanemask_ge" => |at, _| !0 << (at.thread % 32),
        "lanemask_gt" => |at, _| !1 << (at.thread % 32),
        "clusterid" => |at, axis| (at.block_index[axis] / at.plan.launch.cluster[axis]).into(),
        "nclusterid" => |at, axis| (at.plan.launch.grid[axis] / at.plan.launch.cluster[axis]).into(),
        "cluster_ctaid" => |at, axis| (at.block_index[axis] % at.plan.launch.cluster[axis]).into(),
        "cluster_nctaid" => |at, axis| at.plan.launch.cluster[axis].into(),
        "cluster_ctarank" => |at, _| (at.block_number % at.plan.cluster_blocks).into(),
        "cluster_nctarank" => |at, _| at.plan.cluster_blocks.into(),
        "is_explicit_cluster" => |at, _| (at.plan.cluster_blocks > 1).into(),
        "dynamic_smem_size" => |at, _| at.plan.launch.shared_bytes.into(),
        "total_smem_size" | "aggr_smem_size" => |at, _| at.plan.shared_bytes,
        "clock" | "clock64" | "globaltimer" | "globaltimer_lo" => |at, _| at.clock,
        "clock_hi" | "globaltimer_hi" => |at, _| at.clock >> 32,
        "envreg1" => |at, _| at.workspace >> 32,
        "envreg2" => |at, _| at.workspace,
        _ => return None,
    })
}
