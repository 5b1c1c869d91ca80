//! Runs compiled host code on all cores.

use rayon::prelude::*;

/// A kernel as native code.
pub struct Code {
    /// Runs one block, given its number, the number of blocks, and the parameter block.
    pub block: unsafe fn(u64, u64, *const u8),
}

/// Runs a launch to its end. `shared_bytes` is the dynamic shared memory, as a GPU would be given it.
///
/// # Safety
/// `parameters` must be the block that `code` expects, with addresses of host memory that it may use.
pub unsafe fn run(
    code: &Code,
    grid: [u32; 3],
    _block: [u32; 3],
    _shared_bytes: usize,
    _cooperative: bool,
    _cluster: u32,
    parameters: *const u8,
) {
    let blocks: u64 = grid.map(u64::from).iter().product();
    let parameters = parameters.expose_provenance();
    (0..blocks).into_par_iter().for_each(|block| {
        // SAFETY: the caller vouches for the parameters.
        unsafe { (code.block)(block, blocks, std::ptr::with_exposed_provenance(parameters)) }
    });
}
