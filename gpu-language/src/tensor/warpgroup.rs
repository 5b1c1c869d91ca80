//! Products that four warps compute together straight from shared memory, by `wgmma`.

use super::fragment::Sums;
use super::operand::Operand;
use super::tile::{Tile, sm90a};
use crate::target::{Target, has};
use crate::warp;

/// 64 rows of sums, 64 columns for each of `TILES`, which is 1 to 4.
///
/// A warpgroup holds them: four warps, from one whose index is a multiple of 4. Each has 16 of the rows, in order.
pub struct GroupSums<const TILES: usize> {
    parts: [[Sums; 4]; TILES],
}

impl<const TILES: usize> GroupSums<TILES> {
    /// All zero.
    pub fn zero() -> Self {
        assert!(matches!(TILES, 1..=4), "a warpgroup multiplies by 1 to 4 tiles");
        Self { parts: [[Sums::ZERO; 4]; TILES] }
    }

    /// Starts to add the product over the tiles' whole depth. The flags are each factor's `along_depth`, as in
    /// [`Left::load`](super::Left::load). The tiles were filled by a [`TensorMap`](super::TensorMap).
    ///
    /// # Safety
    /// The whole warpgroup makes the same call. Until a [`Self::wait`] has covered it, the sums are not read.
    pub unsafe fn start_product<T: Operand, const LEFT: bool, const RIGHT: bool>(
        &mut self,
        left: &Tile<T>,
        right: &[Tile<T>; TILES],
    ) {
        assert!((LEFT && RIGHT) || size_of::<T>() == 2, "a tile of `f32` must lie along the depth");
        if !has(Target::Sm90a) {
            return self.add_slowly(left, LEFT, right, RIGHT);
        }
        sm90a("wgmma.fence.sync.aligned;", (), ());
        let add = |sums: [[Sums; 4]; TILES], quarter: u32| {
            let factors = [descriptor(left, LEFT, quarter), descriptor(&right[0], RIGHT, quarter)];
            multiply::<T, TILES>(sums, factors, [!LEFT as u32, !RIGHT as u32])
        };
        self.parts = add(add(add(add(self.parts, 0), 1), 2), 3);
        sm90a("wgmma.commit_group.sync.aligned;", (), ());
    }

    /// Waits for all but the latest `PENDING` products. Then the calling warp has done with their tiles.
    ///
    /// # Safety
    /// The whole warpgroup makes the same call.
    pub unsafe fn wait<const PENDING: u32>(&mut self) {
        if has(Target::Sm90a) {
            sm90a("wgmma.wait_group.sync.aligned {0};", (), PENDING);
        } else {
            warp::sync();
        }
    }

    /// The calling warp's rows, in columns `16 * index..`.
    pub fn part(&self, index: usize) -> Sums {
        self.parts[index / 4][index % 4]
    }

    fn add_slowly<T: Operand>(
        &mut self,
        left: &Tile<T>,
        left_along: bool,
        right: &[Tile<T>; TILES],
        right_along: bool,
    ) {
        let at =
            |tile: &Tile<T>, along: bool, line: u32, k: u32| if along { tile.get(line, k) } else { tile.get(k, line) };
        // One loop over all, which is too long to be unrolled.
        for turn in 0..TILES as u32 * 32 * Tile::<T>::COLUMNS {
            let (index, k) = ((turn / Tile::<T>::COLUMNS) as usize, turn % Tile::<T>::COLUMNS);
            let (row, column) = Sums::position(index % 8);
            let (row, column) = ((warp::index() % 4 * 16 + row) as u32, (index / 8 % 4 * 16 + column) as u32);
            let product = at(left, left_along, row, k) * at(&right[index / 32], right_along, column, k);
            self.parts[index / 32][index / 8 % 4].0[index % 8] += product;
        }
    }
}

/// From its low end, in units of 16 bytes: the start, the step to the next tile, and that to the next 8 rows. Then the
/// swizzle.
fn descriptor<T: Operand>(tile: &Tile<T>, along_depth: bool, quarter: u32) -> u64 {
    let start = tile.address() % (1 << 18) / 16 + quarter * if along_depth { 2 } else { 128 };
    (start + (512 << 16)) as u64 | 64 << 32 | 1 << 62
}

fn multiply<T: Operand, const TILES: usize>(
    sums: [[Sums; 4]; TILES],
    factors: [u64; 2],
    transposed: [u32; 2],
) -> [[Sums; 4]; TILES] {
    let template = match (TILES, size_of::<T>(), T::IS_BRAIN) {
        (1, 4, _) => "wgmma.mma_async.sync.aligned.m64n64k8.f32.tf32.tf32 {{{..}}}, {0}, {1}, 1, 1, 1;",
        (2, 4, _) => "wgmma.mma_async.sync.aligned.m64n128k8.f32.tf32.tf32 {{{..}}}, {0}, {1}, 1, 1, 1;",
        (3, 4, _) => "wgmma.mma_async.sync.aligned.m64n192k8.f32.tf32.tf32 {{{..}}}, {0}, {1}, 1, 1, 1;",
        (_, 4, _) => "wgmma.mma_async.sync.aligned.m64n256k8.f32.tf32.tf32 {{{..}}}, {0}, {1}, 1, 1, 1;",
        (1, _, true) => "wgmma.mma_async.sync.aligned.m64n64k16.f32.bf16.bf16 {{{..}}}, {0}, {1}, 1, 1, 1, {2}, {3};",
        (2, _, true) => "wgmma.mma_async.sync.aligned.m64n128k16.f32.bf16.bf16 {{{..}}}, {0}, {1}, 1, 1, 1, {2}, {3};",
        (3, _, true) => "wgmma.mma_async.sync.aligned.m64n192k16.f32.bf16.bf16 {{{..}}}, {0}, {1}, 1, 1, 1, {2}, {3};",
        (_, _, true) => "wgmma.mma_async.sync.aligned.m64n256k16.f32.bf16.bf16 {{{..}}}, {0}, {1}, 1, 1, 1, {2}, {3};",
        (1, _, _) => "wgmma.mma_async.sync.aligned.m64n64k16.f32.f16.f16 {{{..}}}, {0}, {1}, 1, 1, 1, {2}, {3};",
        (2, _, _) => "wgmma.mma_async.sync.aligned.m64n128k16.f32.f16.f16 {{{..}}}, {0}, {1}, 1, 1, 1, {2}, {3};",
        (3, _, _) => "wgmma.mma_async.sync.aligned.m64n192k16.f32.f16.f16 {{{..}}}, {0}, {1}, 1, 1, 1, {2}, {3};",
        _ => "wgmma.mma_async.sync.aligned.m64n256k16.f32.f16.f16 {{{..}}}, {0}, {1}, 1, 1, 1, {2}, {3};",
    };
    sm90a(template, sums, (factors, transposed))
}
