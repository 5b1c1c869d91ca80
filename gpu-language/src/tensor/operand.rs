//! What tensor cores multiply, as it lies in device memory.

use half::{bf16, f16};

use crate::{masked, primitives};

/// `f16`, `bf16`, or `f32`, of which tensor cores read only the upper 19 bits: TF32.
pub trait Operand: Copy + sealed::Sealed {
    /// Whether it is `bf16`.
    #[doc(hidden)]
    const IS_BRAIN: bool;

    /// Its bits.
    #[doc(hidden)]
    fn bits(self) -> u32;

    /// What a tensor core takes the low bits of `bits` for.
    #[doc(hidden)]
    fn value_of(bits: u32) -> f32;
}

/// Row-major matrices of one shape in device memory, one after another. Whatever lies outside them reads as zero.
#[derive(Clone, Copy)]
pub struct Matrices<'a, T> {
    pub(super) elements: &'a [T],
    pub(super) count: u32,
    pub(super) rows: u32,
    pub(super) columns: u32,
    pub(super) stride: u32,
}

/// Where a tile starts in some [`Matrices`].
#[derive(Clone, Copy)]
pub struct Corner {
    /// Which of them.
    pub matrix: u32,
    /// Its first row.
    pub row: u32,
    /// Its first column, which is rounded down to a multiple of 16 bytes.
    pub column: u32,
}

impl<'a, T: Operand> Matrices<'a, T> {
    /// `count` matrices whose rows start `stride` elements apart. Copies are fast if all rows are aligned to 16 bytes.
    ///
    /// It fails unless `columns <= stride` and there are `count * rows * stride` elements.
    pub fn new(elements: &'a [T], count: u32, [rows, columns]: [u32; 2], stride: u32) -> Self {
        primitives::require_device_memory(elements);
        let needed = (count as usize * rows as usize).saturating_mul(stride as usize);
        let fits = (columns <= stride) & (needed <= elements.len());
        assert!(fits, "the matrices do not fit in their slice");
        Self { elements, count: if fits { count } else { 0 }, rows, columns, stride }
    }

    pub(super) fn is_aligned(self) -> bool {
        (primitives::address(self.elements) | (self.stride as u64 * size_of::<T>() as u64)) & 15 == 0
    }

    /// The index of the first element of a tile's chunk of 16 bytes, and how many from there are inside its row.
    pub(super) fn locate(self, corner: Corner, row: u32, chunk: u32) -> (usize, u32) {
        let (row, column) = (corner.row + row, corner.first_column::<T>() + chunk * (16 / size_of::<T>() as u32));
        let start = (corner.matrix as usize * self.rows as usize + row as usize) * self.stride as usize;
        let has_row = (corner.matrix < self.count) & (row < self.rows);
        (start + column as usize, if has_row { self.columns.saturating_sub(column) } else { 0 })
    }

    pub(super) fn read(self, corner: Corner, row: u32, chunk: u32) -> [u32; 4] {
        let (start, count) = self.locate(corner, row, chunk);
        if size_of::<T>() == 4 {
            return masked::load::<4, T>(self.elements, start, count as usize).map(T::bits);
        }
        let halves = masked::load::<8, T>(self.elements, start, count as usize);
        std::array::from_fn(|word| halves[2 * word].bits() | halves[2 * word + 1].bits() << 16)
    }
}

impl Corner {
    pub(super) fn first_column<T>(self) -> u32 {
        self.column & !(16 / size_of::<T>() as u32 - 1)
    }
}

impl Operand for f16 {
    const IS_BRAIN: bool = false;

    fn bits(self) -> u32 {
        self.to_bits() as u32
    }

    fn value_of(bits: u32) -> f32 {
        f16::from_bits(bits as u16).to_f32()
    }
}

impl Operand for bf16 {
    const IS_BRAIN: bool = true;

    fn bits(self) -> u32 {
        self.to_bits() as u32
    }

    fn value_of(bits: u32) -> f32 {
        f32::from_bits(bits << 16)
    }
}

impl Operand for f32 {
    const IS_BRAIN: bool = false;

    fn bits(self) -> u32 {
        self.to_bits()
    }

    fn value_of(bits: u32) -> f32 {
        f32::from_bits(bits & 0xFFFF_E000)
    }
}

mod sealed {
    use half::{bf16, f16};

    pub trait Sealed {}

    impl Sealed for f16 {}
    impl Sealed for bf16 {}
    impl Sealed for f32 {}
}
