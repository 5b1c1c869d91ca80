//! Writes a large output past the caches, which spares reading each line before it is replaced.
//!
//! The kernel runs a tile at a time, on an address that makes the tile fall in a small buffer.

use std::arch::x86_64::{__m128i, _mm_setzero_si128, _mm_sfence, _mm_stream_si128};

use gpu_compiler::abi::share_size;

use super::{Overwritten, SHARES_PER_CORE, Thread, cores, near_home, parameter};

/// A smaller output may still be in a cache when it is next read.
const LEAST_BYTES: u64 = 128 << 20;

/// Short tiles let the loads of one overlap the stores of the last.
const TILE_BYTES: u64 = 1024;
const MOST_STRIDE: u64 = 64;

#[repr(C, align(64))]
struct Tile([__m128i; 2 * TILE_BYTES as usize / 16]);

/// Runs the launch if this way suits it, and returns whether it did.
///
/// # Safety
/// As for [`super::run`], and `output` describes the kernel `run`.
pub(super) unsafe fn run(run: unsafe fn(&Thread), output: Overwritten, launch: &super::Launch) -> bool {
    let Overwritten { offset, stride, parameter_bytes } = output;
    // SAFETY: a slice is its address and its length.
    let [address, len]: [u64; 2] = [0, 8].map(|word| unsafe { parameter(launch.0.parameters, offset + word) });
    if stride > MOST_STRIDE || len * stride < LEAST_BYTES || !address.is_multiple_of(16) {
        return false;
    }
    let Ok(tiles) = u32::try_from(len / (TILE_BYTES / stride) + 1) else { return false };
    let (size, runs) = (share_size(len, tiles.into()), cores() * SHARES_PER_CORE);
    let (bytes, per_run) = (size * stride, u64::from(tiles).div_ceil(runs));
    near_home(runs as usize, &|index| {
        // SAFETY: this is the whole parameter block, and zeros are a valid vector.
        let (mut parameters, mut buffer) = unsafe {
            let parameters = std::slice::from_raw_parts(launch.0.parameters, parameter_bytes);
            (parameters.to_vec(), Tile([_mm_setzero_si128(); _]))
        };
        for tile in index as u64 * per_run..((index as u64 + 1) * per_run).min(tiles.into()) {
            let (is_whole, vectors) = ((tile + 1) * size <= len, &mut buffer.0[..bytes as usize / 16]);
            let shifted = (vectors.as_mut_ptr().expose_provenance() as u64).wrapping_sub(tile * bytes);
            parameters[offset..][..8].copy_from_slice(&if is_whole { shifted } else { address }.to_ne_bytes());
            let (block, grid_shape) = ([tile as u32, 0, 0], [tiles, 1, 1]);
            // SAFETY: of the output, this share touches only its own `size` elements.
            unsafe { run(&Thread { parameters: parameters.as_ptr(), block, grid_shape, ..launch.0 }) };
            let to = std::ptr::with_exposed_provenance_mut::<__m128i>((address + tile * bytes) as usize);
            for (index, vector) in vectors.iter().enumerate().filter(|_| is_whole) {
                // SAFETY: the tile is aligned, inside the output, and this core's alone until the fence.
                unsafe { _mm_stream_si128(to.add(index), *vector) };
            }
        }
        // SAFETY: every x86-64 processor has it.
        unsafe { _mm_sfence() };
    });
    true
}
