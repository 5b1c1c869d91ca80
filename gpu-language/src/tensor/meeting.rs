//! Ways for a cluster's blocks to meet without `cluster::sync`, which waits for all their stores to device memory.

use super::barrier::Barrier;
use super::tile::sm90a;
use crate::memory::shared;
use crate::target::{Target, has};
use crate::{block, cluster, primitives, thread};

#[repr(C, align(16))]
struct Slot([f32; 4]);

/// Waits for all threads of the cluster. Of what they did before, it publishes only that they initialized [`Barrier`]s.
pub fn meet() {
    if has(Target::Sm90a) {
        sm90a("barrier.cluster.arrive.relaxed; barrier.cluster.wait;", (), ());
    } else {
        cluster::sync();
    }
}

/// The `values` of the block with rank `from % cluster::size()`.
///
/// All threads of the cluster call this. Those of a block, which are at least 8, bring the same values.
pub fn exchange(values: [f32; 4], from: usize) -> [f32; 4] {
    let (slots, arrived) = (shared::<[Slot; 8]>(), shared::<Barrier>());
    if !has(Target::Sm90a) || cluster::size() == 1 {
        block::once(|| slots[0] = Slot(values));
        cluster::sync();
        // SAFETY: it is shared memory, read between two barriers of the cluster.
        let theirs = unsafe { cluster::shared_of(&slots[0], from) }.0;
        cluster::sync();
        return theirs;
    }
    // A loop may come back here before the slowest warp has read.
    block::sync();
    block::once(|| {
        // SAFETY: the cluster meets before any other thread uses it.
        unsafe { arrived.initialize(1) };
        arrived.expect(16 * cluster::size() as u32);
    });
    meet();
    if thread::index() < cluster::size() {
        let template = "
            .reg .b32 %slot, %barrier;
            mapa.shared::cluster.u32 %slot, {0}, {2};
            mapa.shared::cluster.u32 %barrier, {1}, {2};
            st.async.weak.shared::cluster.mbarrier::complete_tx::bytes.v4.f32
                [%slot], {{{3}, {4}, {5}, {6}}}, [%barrier];";
        let slot = primitives::address(&slots[cluster::rank()].0) as u32;
        sm90a(template, (), (slot, arrived.address(), thread::index() as u32, values));
    }
    // SAFETY: it is initialized. No block ends before all that was sent to it has come.
    unsafe { arrived.wait(0) };
    slots[from % cluster::size()].0
}
