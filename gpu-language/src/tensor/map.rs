//! Copies by Hopper's tensor memory accelerator (TMA).

use super::barrier::Barrier;
use super::operand::{Corner, Matrices, Operand};
use super::tile::{Tile, sm90a};
use crate::memory::shared;
use crate::target::{Target, has};
use crate::{cluster, primitives, warp};

/// [`Matrices`] as one warp has described them to the copy engine. All its lanes make each call, with the same
/// arguments.
///
/// The kernel makes the description itself, so that it holds for whatever memory a graph is run on. That needs a driver
/// for CUDA 12.6. Where rows are not aligned to 16 bytes, the warp copies them itself, many times slower.
pub struct TensorMap<'a, T> {
    source: Matrices<'a, T>,
    is_described: bool,
    description: u64,
}

#[repr(C, align(128))]
struct Description([u32; 32]);

impl<'a, T: Operand> TensorMap<'a, T> {
    /// Describes `source` in `room`.
    ///
    /// # Safety
    /// `room` is in device memory, and nothing else uses it until the kernel ends. No other warp of the block runs the
    /// same call in the source, unless its [`warp::index`] differs by less than 4.
    pub unsafe fn new(source: Matrices<'a, T>, room: &'a mut [u64; 32]) -> Self {
        let is_in_range = (source.count - 1) | (source.rows - 1) | (source.columns - 1) < 1 << 31;
        let (stride, description) =
            (source.stride as u64 * size_of::<T>() as u64, primitives::address(room).next_multiple_of(128));
        let is_described =
            has(Target::Sm90a) && source.is_aligned() & is_in_range & (stride * (source.rows as u64) < 1 << 40);
        let draft = &mut shared::<[Description; 4]>()[warp::index() % 4].0;
        if is_described {
            draft[warp::lane()] = 0;
            warp::sync();
            let draft = primitives::address(draft) as u32;
            warp::once(|| describe(draft, source, stride));
            warp::sync();
            // Without the empty group, ptxas may move the first copy in front of the fence.
            let template = "
                tensormap.cp_fenceproxy.global.shared::cta.tensormap::generic.release.gpu.sync.aligned
                    [{0}], [{1}], 128;
                fence.proxy.tensormap::generic.acquire.gpu [{0}], 128;
                cp.async.bulk.commit_group;
                cp.async.bulk.wait_group.read 0;";
            sm90a(template, (), (description, draft));
        }
        Self { source, is_described, description }
    }

    /// Starts to fill each of up to 32 `tiles` from the corner that its index gives. One arrival at `barrier` follows
    /// when all are full.
    ///
    /// # Safety
    /// As for [`Barrier::arrive`], and the block does not end before that arrival.
    pub unsafe fn load<const N: usize>(
        &self,
        tiles: &mut [Tile<T>; N],
        corner: impl Fn(u32) -> Corner,
        barrier: &Barrier,
    ) {
        // SAFETY: the caller's promise.
        unsafe { self.load_among(1, tiles, corner, barrier) }
    }

    /// As [`Self::load`], where a warp of each block of the cluster makes the same call. Each tile is fetched once for
    /// all.
    ///
    /// # Safety
    /// As for `load`, in all these blocks: each must be done with what its tiles held.
    pub unsafe fn load_for_cluster<const N: usize>(
        &self,
        tiles: &mut [Tile<T>; N],
        corner: impl Fn(u32) -> Corner,
        barrier: &Barrier,
    ) {
        // SAFETY: the caller's promise.
        unsafe { self.load_among(cluster::size(), tiles, corner, barrier) }
    }

    unsafe fn load_among<const N: usize>(
        &self,
        blocks: usize,
        tiles: &mut [Tile<T>; N],
        corner: impl Fn(u32) -> Corner,
        barrier: &Barrier,
    ) {
        if !(has(Target::Sm90a) && self.is_described) {
            // Each tile has its share of the lanes.
            let (index, team) = (warp::lane() % N, (warp::SIZE / N) as u32);
            if warp::lane() < warp::SIZE / N * N {
                tiles[index].copy(self.source, corner(index as u32), (warp::lane() / N) as u32, team);
            }
            if has(Target::Sm90a) {
                sm90a("fence.proxy.async.shared::cta;", (), ());
            }
            warp::sync();
            // SAFETY: the caller's promise.
            return warp::once(|| unsafe { barrier.arrive() });
        }
        warp::once(|| {
            barrier.expect(N as u32 * 8192);
            for turn in 0..N.div_ceil(blocks) {
                let index = turn * blocks + cluster::rank() % blocks;
                if index < N {
                    self.fetch(&tiles[index], corner(index as u32), barrier, blocks);
                }
            }
        });
    }

    fn fetch(&self, tile: &Tile<T>, corner: Corner, barrier: &Barrier, blocks: usize) {
        let place = [corner.first_column::<T>(), corner.row, corner.matrix];
        let operands = (tile.address(), self.description, place, barrier.address());
        if blocks == 1 {
            let template = "cp.async.bulk.tensor.3d.shared::cluster.global.mbarrier::complete_tx::bytes
                [{0}], [{1}, {{{2}, {3}, {4}}}], [{5}];";
            sm90a(template, (), operands);
        } else {
            let template =
                "cp.async.bulk.tensor.3d.shared::cluster.global.mbarrier::complete_tx::bytes.multicast::cluster
                [{0}], [{1}, {{{2}, {3}, {4}}}], [{5}], {6};";
            sm90a(template, (), (operands, (1u16 << blocks) - 1));
        }
    }
}

/// Three dimensions of unsigned integers, a tile at a time, in its swizzle of 128 bytes, with zeros outside.
fn describe<T: Operand>(draft: u32, source: Matrices<T>, stride: u64) {
    let template = "
        tensormap.replace.tile.global_address.shared::cta.b1024.b64 [{0}], {1};
        tensormap.replace.tile.rank.shared::cta.b1024.b32 [{0}], 2;
        tensormap.replace.tile.box_dim.shared::cta.b1024.b32 [{0}], 0, {2};
        tensormap.replace.tile.box_dim.shared::cta.b1024.b32 [{0}], 1, 64;
        tensormap.replace.tile.box_dim.shared::cta.b1024.b32 [{0}], 2, 1;
        tensormap.replace.tile.global_dim.shared::cta.b1024.b32 [{0}], 0, {3};
        tensormap.replace.tile.global_dim.shared::cta.b1024.b32 [{0}], 1, {4};
        tensormap.replace.tile.global_dim.shared::cta.b1024.b32 [{0}], 2, {5};
        tensormap.replace.tile.global_stride.shared::cta.b1024.b64 [{0}], 0, {6};
        tensormap.replace.tile.global_stride.shared::cta.b1024.b64 [{0}], 1, {7};
        tensormap.replace.tile.element_stride.shared::cta.b1024.b32 [{0}], 0, 1;
        tensormap.replace.tile.element_stride.shared::cta.b1024.b32 [{0}], 1, 1;
        tensormap.replace.tile.element_stride.shared::cta.b1024.b32 [{0}], 2, 1;
        tensormap.replace.tile.elemtype.shared::cta.b1024.b32 [{0}], {8};
        tensormap.replace.tile.interleave_layout.shared::cta.b1024.b32 [{0}], 0;
        tensormap.replace.tile.swizzle_mode.shared::cta.b1024.b32 [{0}], 3;
        tensormap.replace.tile.fill_mode.shared::cta.b1024.b32 [{0}], 0;";
    let (extent, strides) = ([source.columns, source.rows, source.count], [stride, stride * source.rows as u64]);
    let (start, element) = (primitives::address(source.elements), size_of::<T>() as u32 / 2);
    sm90a(template, (), (draft, start, Tile::<T>::COLUMNS, extent, strides, element));
}
