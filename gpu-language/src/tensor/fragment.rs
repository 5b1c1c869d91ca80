//! Small matrices that the lanes of a warp hold together, and multiply by `mma.sync`. All lanes make each call.

use std::marker::PhantomData;

use super::operand::Operand;
use super::tile::{Tile, sm80};
use crate::target::{Target, has};
use crate::warp;

/// 16 rows of a product's left factor, and a quarter of a [`Tile`]'s columns deep.
#[derive(Clone, Copy)]
pub struct Left<T> {
    words: [u32; 4],
    element: PhantomData<T>,
}

/// 16 columns of a product's right factor, as deep as a [`Left`].
#[derive(Clone, Copy)]
pub struct Right<T> {
    words: [u32; 4],
    element: PhantomData<T>,
}

/// 16 by 16 sums. Each lane holds eight, at the places that [`Self::position`] gives.
#[derive(Clone, Copy)]
pub struct Sums(pub [f32; 8]);

/// A dot product for each four neighbouring lanes. For halves it takes a fifth of the instructions of multiply-adds, and
/// `f32` keeps all its bits.
#[derive(Clone, Copy)]
pub struct Dot([[f32; 4]; 2]);

impl<T: Operand> Left<T> {
    /// Rows `16 * index..` of the factor, in one of four `quarter`s of its depth.
    ///
    /// They are rows of the tile if `along_depth`, and otherwise its columns, which only halves allow.
    pub fn load(tile: &Tile<T>, along_depth: bool, index: u32, quarter: u32) -> Self {
        let words = load(tile, along_depth, |word| (2 * index + word % 2, 2 * quarter + word / 2));
        Self { words, element: PhantomData }
    }
}

impl<T: Operand> Right<T> {
    /// As [`Left::load`], for the factor's columns.
    pub fn load(tile: &Tile<T>, along_depth: bool, index: u32, quarter: u32) -> Self {
        let words = load(tile, along_depth, |word| (2 * index + word / 2, 2 * quarter + word % 2));
        Self { words, element: PhantomData }
    }
}

impl Sums {
    /// All zero.
    pub const ZERO: Self = Self([0.0; 8]);

    /// The row and the column of the calling lane's sum with this index. An odd index is right of the one before it.
    pub fn position(index: usize) -> (usize, usize) {
        (warp::lane() / 4 + index / 2 % 2 * 8, warp::lane() % 4 * 2 + index % 2 + index / 4 * 8)
    }

    /// Adds the product.
    pub fn add_product<T: Operand>(&mut self, left: Left<T>, right: Right<T>) {
        let ([a, b, c, d, e, f, g, h], [first, second, third, fourth]) = (self.0, right.words);
        let [a, b, c, d] = multiply::<T>([a, b, c, d], left.words, [first, second]);
        let [e, f, g, h] = multiply::<T>([e, f, g, h], left.words, [third, fourth]);
        self.0 = [a, b, c, d, e, f, g, h];
    }
}

impl Dot {
    /// Of no elements.
    pub const ZERO: Self = Self([[0.0; 4]; 2]);

    /// Adds the products of the lane's elements.
    pub fn add<T: Operand>(&mut self, left: [T; 8], right: [T; 8]) {
        let ([left, right], [upper, lower]) = ([left.map(Operand::bits), right.map(Operand::bits)], self.0);
        self.0 = if Self::is_on_tensor_cores::<T>() {
            // Four lanes hold two rows of the left factor and a column of the right, so two diagonals have their sums.
            let word = |bits: [u32; 8], index: usize| bits[2 * index] | bits[2 * index + 1] << 16;
            let (rows, [a, b, c, d]) = ([0, 2, 1, 3].map(|i| word(left, i)), [0, 1, 2, 3].map(|i| word(right, i)));
            [multiply::<T>(upper, rows, [a, b]), multiply::<T>(lower, rows, [c, d])]
        } else {
            let value = |bits: u32| if size_of::<T>() == 4 { f32::from_bits(bits) } else { T::value_of(bits) };
            let add = |i: usize, sum: f32| value(left[i]).mul_add(value(right[i]), sum);
            [std::array::from_fn(|i| add(i + 4, add(i, upper[i]))), lower]
        };
    }

    /// The lane's share of the product of `T`s. The four shares add up to it.
    pub fn share<T: Operand>(self) -> f32 {
        let ([[a, b, c, d], [.., even, odd]], row) = (self.0, warp::lane() / 4);
        match Self::is_on_tensor_cores::<T>() {
            true if warp::lane() % 4 != row / 2 => 0.0,
            true if row.is_multiple_of(2) => a + even,
            true => b + odd,
            false => (a + b) + (c + d),
        }
    }

    fn is_on_tensor_cores<T>() -> bool {
        size_of::<T>() == 2 && has(Target::Sm80)
    }
}

/// Each word is the lane's part of 8 lines by 16 bytes of depth, and `block_of` says which eighths of the tile those
/// are.
fn load<T: Operand>(tile: &Tile<T>, along_depth: bool, block_of: impl Fn(u32) -> (u32, u32)) -> [u32; 4] {
    assert!(along_depth || size_of::<T>() == 2, "a tile of `f32` must lie along the depth");
    let lane = warp::lane() as u32;
    if has(Target::Sm80) && !warp::any(!tile.exists()) {
        let (lines, depth) = block_of(lane / 8);
        return if along_depth {
            let address = tile.address_of(8 * lines + lane % 8, depth);
            sm80("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {{{..}}}, [{0}];", [0; 4], address)
        } else {
            let address = tile.address_of(8 * depth + lane % 8, lines);
            sm80("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {{{..}}}, [{0}];", [0; 4], address)
        };
    }
    warp::sync();
    std::array::from_fn(|word| {
        let (lines, depth) = block_of(word as u32);
        let (line, k) = (8 * lines + lane / 4, (4 * depth + lane % 4) * (4 / size_of::<T>() as u32));
        if along_depth { tile.bits(line, k) } else { tile.bits(k, line) & 0xFFFF | tile.bits(k + 1, line) << 16 }
    })
}

/// Of 16 by 8 sums.
fn multiply<T: Operand>(sums: [f32; 4], left: [u32; 4], right: [u32; 2]) -> [f32; 4] {
    if !has(Target::Sm80) {
        multiply_by_shuffles::<T>(sums, left, right)
    } else if size_of::<T>() == 4 {
        let template = "mma.sync.aligned.m16n8k8.row.col.f32.tf32.tf32.f32
            {{{..}}}, {{{0}, {1}, {2}, {3}}}, {{{4}, {5}}}, {{{..}}};";
        sm80(template, sums, (left, right))
    } else if T::IS_BRAIN {
        let template = "mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32
            {{{..}}}, {{{0}, {1}, {2}, {3}}}, {{{4}, {5}}}, {{{..}}};";
        sm80(template, sums, (left, right))
    } else {
        let template = "mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32
            {{{..}}}, {{{0}, {1}, {2}, {3}}}, {{{4}, {5}}}, {{{..}}};";
        sm80(template, sums, (left, right))
    }
}

/// Four neighbouring lanes hold a row of `left`, or a column of `right`.
fn multiply_by_shuffles<T: Operand>(mut sums: [f32; 4], left: [u32; 4], right: [u32; 2]) -> [f32; 4] {
    for turn in 0..8 {
        let (holder, is_deeper) = (turn % 4, turn >= 4);
        let (rows, column) = if is_deeper { ([left[2], left[3]], right[1]) } else { ([left[0], left[1]], right[0]) };
        let [upper, lower] = warp::shuffle(rows, warp::lane() / 4 * 4 + holder);
        let even = warp::shuffle(column, warp::lane() % 4 * 8 + holder);
        let odd = warp::shuffle(column, warp::lane() % 4 * 8 + 4 + holder);
        let [a, b, c, d] = sums;
        sums =
            [a + dot::<T>(upper, even), b + dot::<T>(upper, odd), c + dot::<T>(lower, even), d + dot::<T>(lower, odd)];
    }
    sums
}

fn dot<T: Operand>(left: u32, right: u32) -> f32 {
    let low = T::value_of(left) * T::value_of(right);
    if size_of::<T>() == 4 { low } else { T::value_of(left >> 16).mul_add(T::value_of(right >> 16), low) }
}
