//! The unit of shared memory that copies fill and tensor cores read.

use std::marker::PhantomData;

use super::operand::{Corner, Matrices, Operand};
use crate::target::{Target, has};
use crate::{block, masked, primitives, thread};

/// 64 rows of 128 bytes, from `shared::<tensor::Tile<T>>()` or an array of them.
///
/// The 16-byte chunks of a row are permuted by the row's number, so that a column of chunks covers all banks.
#[repr(C, align(1024))]
pub struct Tile<T> {
    chunks: [Chunk; 512],
    element: PhantomData<T>,
}

#[repr(C, align(16))]
struct Chunk([u32; 4]);

impl<T: Operand> Tile<T> {
    /// Its rows.
    pub const ROWS: u32 = 64;
    /// Its columns: 64 halves, or 32 `f32`.
    pub const COLUMNS: u32 = 128 / size_of::<T>() as u32;

    /// An element, as a tensor core reads it. The indices wrap around.
    pub fn get(&self, row: u32, column: u32) -> f32 {
        T::value_of(self.bits(row, column))
    }

    /// Starts to fill it from `source`. All threads of the block call this, with the same arguments.
    ///
    /// The tile is ready after [`commit_copies`], [`wait_for_copies`] and a [`block::sync`].
    pub fn start_copy(&mut self, source: Matrices<T>, corner: Corner) {
        if !(has(Target::Sm80) && self.exists() && source.is_aligned()) {
            return self.copy(source, corner, thread::index() as u32, block::size() as u32);
        }
        for round in 0..512u32.div_ceil(block::size() as u32) {
            let index = (round * block::size() as u32 + thread::index() as u32).min(511);
            let (start, count) = source.locate(corner, index / 8, index % 8);
            let from = primitives::address(masked::unchecked(source.elements, if count > 0 { start } else { 0 }));
            let operands =
                (self.address_of(index / 8, index % 8), from, count.min(Self::COLUMNS / 8) * size_of::<T>() as u32);
            if round * block::size() as u32 + (thread::index() as u32) < 512 {
                sm80("cp.async.cg.shared.global [{0}], [{1}], 16, {2};", (), operands);
            }
        }
    }

    /// Fills it at once, as one of a `team` of threads.
    pub(super) fn copy(&mut self, source: Matrices<T>, corner: Corner, rank: u32, team: u32) {
        for index in (rank..512).step_by(team as usize) {
            self.chunks[place(index / 8, index % 8)] = Chunk(source.read(corner, index / 8, index % 8));
        }
    }

    /// An element in the low bits, and whatever follows it in its word above them.
    pub(super) fn bits(&self, row: u32, column: u32) -> u32 {
        let byte = column * size_of::<T>() as u32;
        self.chunks[place(row, byte / 16)].0[(byte / 4 % 4) as usize] >> (byte % 4 * 8)
    }

    /// In the shared state space.
    pub(super) fn address(&self) -> u32 {
        primitives::address(&self.chunks) as u32
    }

    pub(super) fn address_of(&self, row: u32, chunk: u32) -> u32 {
        self.address() + 16 * place(row, chunk) as u32
    }

    /// An index that is out of bounds leaves a reference to no tile, which PTX would use all the same.
    pub(super) fn exists(&self) -> bool {
        !self.chunks.as_slice().is_empty()
    }
}

/// Closes a group of the calling thread's copies, which may be empty.
pub fn commit_copies() {
    if has(Target::Sm80) {
        sm80("cp.async.commit_group;", (), ());
    }
}

/// Waits for all but the calling thread's latest `PENDING` groups of copies.
pub fn wait_for_copies<const PENDING: u32>() {
    if has(Target::Sm80) {
        sm80("cp.async.wait_group {0};", (), PENDING);
    }
}

/// Runs PTX that updates `state`.
pub(super) fn sm80<State, Operands>(template: &str, state: State, operands: Operands) -> State {
    primitives::assembly_in_place(template, state, operands, Target::Sm80 as u32)
}

pub(super) fn sm90a<State, Operands>(template: &str, state: State, operands: Operands) -> State {
    primitives::assembly_in_place(template, state, operands, Target::Sm90a as u32)
}

fn place(row: u32, chunk: u32) -> usize {
    (row % 64 * 8 + (chunk ^ row) % 8) as usize
}
