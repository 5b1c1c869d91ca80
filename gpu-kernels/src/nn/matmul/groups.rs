//! The product on Hopper's tensor cores. Two warps fetch, one for each factor, and two warpgroups multiply.

use device::{Pipeline, for_each_part};
use gpu_runtime::prelude::*;

use super::job::Job;
use super::output::{Epilogue, Output, Staging};
use crate::nn::Real;

/// A block computes 128 rows by `64 * TILES` columns. The two of a cluster share the larger factor's tiles,
/// unless one of them covers all columns with a single tile.
#[kernel(block = 320, cluster = 2, resident = 1, simulated_on_cpu)]
pub fn multiply<T: Real + tensor::Operand, E: Epilogue<T>, const TILES: usize, const STAGES: usize>(
    job: Job,
    a: &[T],
    b: &[T],
    extra: &[T],
    rooms: &mut [[u64; 32]],
    partials: &mut [f32],
    out: &mut [T],
) {
    if rooms.len() < 2 * block::count() {
        return assert!(rooms.len() >= 2 * block::count(), "each block needs two rooms");
    }
    let pipeline = shared::<Pipeline<T, TILES, STAGES>>();
    let (a, b) = (job.left.matrices(a, job.rows, job.depth), job.right.matrices(b, job.columns, job.depth));
    // After a shuffle, ptxas too knows that all lanes agree, and keeps addresses in its uniform registers.
    let (me, mut turn) = (warp::shuffle(warp::index(), 0) % 16, 0);
    // SAFETY: the pipeline is used as it says, after a barrier of the cluster, and each warp has its own room.
    unsafe {
        pipeline.initialize(job);
        let room = &mut rooms[2 * block::index() + me % 2];
        let map = if me >= 8 { Some(tensor::TensorMap::new(if me == 8 { a } else { b }, room)) } else { None };
        tensor::meet();
        if let Some(map) = map {
            for_each_part::<TILES>(job, |part| pipeline.fetch(&mut turn, &map, me == 8, job, part));
            pipeline.drain(turn);
        } else {
            let (mut output, staging) = (Output { job, extra, partials, out }, &mut shared::<[Staging; 8]>()[me]);
            for_each_part::<TILES>(job, |part| {
                let sums = match (job.left.is_along_depth::<T>(), job.right.is_along_depth::<T>()) {
                    (true, true) => pipeline.multiply::<true, true>(&mut turn, me / 4, job, part),
                    (true, false) => pipeline.multiply::<true, false>(&mut turn, me / 4, job, part),
                    (false, true) => pipeline.multiply::<false, true>(&mut turn, me / 4, job, part),
                    (false, false) => pipeline.multiply::<false, false>(&mut turn, me / 4, job, part),
                };
                let corner = |piece| [16 * me as u32, 32 * piece];
                output.store_pieces::<E>(part, staging, |piece, half| sums.part(2 * piece + half), 2 * TILES, corner);
            });
        }
    }
}

#[device]
mod device {
    use gpu_runtime::prelude::*;

    use crate::nn::matmul::job::{Job, Part};

    /// A ring of stages. Each warp counts its `turn`s, and all that share tiles take the same parts in order.
    #[repr(C)]
    pub struct Pipeline<T, const TILES: usize, const STAGES: usize> {
        lefts: [[tensor::Tile<T>; 2]; STAGES],
        rights: [[tensor::Tile<T>; TILES]; STAGES],
        /// The two fetching warps arrive here.
        filled: [tensor::Barrier; STAGES],
        /// The multiplying warps arrive here, of both blocks unless they work apart.
        emptied: [tensor::Barrier; STAGES],
    }

    impl<T: tensor::Operand, const TILES: usize, const STAGES: usize> Pipeline<T, TILES, STAGES> {
        /// # Safety
        /// The whole cluster calls this once, and then meets.
        pub unsafe fn initialize(&self, job: Job) {
            if let Some((filled, emptied)) = self.filled.get(thread::index()).zip(self.emptied.get(thread::index())) {
                // SAFETY: each has one thread, and the meeting follows.
                unsafe { (filled.initialize(2), emptied.initialize(if work_apart::<TILES>(job) { 8 } else { 16 })) };
            }
        }

        /// # Safety
        /// One warp of each block calls this for the left factor, and one for the right.
        pub unsafe fn fetch(
            &mut self,
            turn: &mut u32,
            map: &tensor::TensorMap<T>,
            is_left: bool,
            job: Job,
            part: Part,
        ) {
            let steps = part.depth.div_ceil(tensor::Tile::<T>::COLUMNS);
            // If all parts have one right factor, and a lap is whole parts, each stage keeps its first tile.
            let is_shared = work_apart::<TILES>(job) && job.right.count == 1 && job.splits == 1;
            let keeps_tiles = !is_left && is_shared && steps.is_power_of_two() && steps as usize <= STAGES;
            for step in 0..steps {
                let ((stage, lap), depth) = (Self::take(turn), part.first_depth + step * tensor::Tile::<T>::COLUMNS);
                let left = |tile: u32| job.left.corner(part.batch, part.row + 64 * tile, depth);
                let right = |tile: u32| job.right.corner(part.batch, part.column + 64 * tile, depth);
                // SAFETY: after the wait, both blocks have done with the stage.
                unsafe {
                    self.emptied[stage].wait(lap.wrapping_sub(1));
                    match (is_left, TILES == 1 && !work_apart::<TILES>(job)) {
                        (true, true) => map.load_for_cluster(&mut self.lefts[stage], left, &self.filled[stage]),
                        (true, false) => map.load(&mut self.lefts[stage], left, &self.filled[stage]),
                        (false, _) if keeps_tiles && lap > 0 => warp::once(|| self.filled[stage].arrive()),
                        (false, _) if TILES == 1 => map.load(&mut self.rights[stage], right, &self.filled[stage]),
                        (false, _) => map.load_for_cluster(&mut self.rights[stage], right, &self.filled[stage]),
                    }
                }
            }
        }

        /// Keeps the block until the last arrival from the other has come, which a relaxed barrier does not wait for.
        ///
        /// # Safety
        /// The fetching warps call this last.
        pub unsafe fn drain(&self, mut turn: u32) {
            #[unroll(1)]
            for _ in 0..STAGES {
                let (stage, lap) = Self::take(&mut turn);
                // SAFETY: it is the phase that another fetch would wait for.
                unsafe { self.emptied[stage].wait(lap.wrapping_sub(1)) };
            }
        }

        /// # Safety
        /// The first two warpgroups of each block call this.
        pub unsafe fn multiply<const LEFT: bool, const RIGHT: bool>(
            &self,
            turn: &mut u32,
            group: usize,
            job: Job,
            part: Part,
        ) -> tensor::GroupSums<TILES> {
            let mut sums = tensor::GroupSums::zero();
            let tells = if work_apart::<TILES>(job) { warp::lane() == cluster::rank() } else { warp::lane() < 2 };
            let steps = part.depth.div_ceil(tensor::Tile::<T>::COLUMNS);
            // SAFETY: a stage is read between its two barriers, and the last wait covers all products.
            unsafe {
                #[unroll(1)]
                for step in 0..steps {
                    let (stage, lap) = Self::take(turn);
                    self.filled[stage].wait(lap);
                    sums.start_product::<T, LEFT, RIGHT>(&self.lefts[stage][group % 2], &self.rights[stage]);
                    // One product stays in flight, so that the tensor cores never wait for the next.
                    sums.wait::<1>();
                    self.release(turn.wrapping_sub(2), tells & (step > 0));
                }
                sums.wait::<0>();
                self.release(turn.wrapping_sub(1), tells & (steps > 0));
            }
            sums
        }

        /// A lane that `tells` arrives in the block of its number.
        unsafe fn release(&self, turn: u32, tells: bool) {
            if tells {
                // SAFETY: both blocks stay until they are drained.
                unsafe { self.emptied[turn as usize % STAGES].arrive_in(warp::lane()) };
            }
        }

        /// The stage and the lap of a turn. `STAGES` is a power of two, so turns can wrap.
        fn take(turn: &mut u32) -> (usize, u32) {
            let taken = *turn;
            *turn = taken.wrapping_add(1);
            (taken as usize % STAGES, taken / STAGES as u32)
        }
    }

    /// Whether each block of a cluster takes parts of its own.
    fn work_apart<const TILES: usize>(job: Job) -> bool {
        TILES == 1 && job.columns <= 64
    }

    /// Calls `work` with each of the block's parts, or its half of each of its cluster's.
    pub fn for_each_part<const TILES: usize>(job: Job, mut work: impl FnMut(Part)) {
        let (halvings, [down, across], size) = match TILES {
            _ if work_apart::<TILES>(job) => (0, [0, 0], [128, 64]),
            1 => (1, [0, 64], [128, 128]),
            _ => (1, [128, 0], [256, 64 * TILES as u32]),
        };
        let (mut index, rank) = (block::index() as u32 >> halvings, cluster::rank() as u32);
        while index < job.parts {
            let part = job.part(index, size);
            work(Part { row: part.row + down * rank, column: part.column + across * rank, ..part });
            index += block::count() as u32 >> halvings;
        }
    }
}
