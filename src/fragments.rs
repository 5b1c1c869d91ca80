//! PTX that the example and the tests of templates include from this crate.

gpu_runtime::ptx! {
    /// Replaces the `.f32` register `value` by its sum over each group of `lanes` lanes, a power of two.
    pub fragment warp_sum(value, lanes: u32) {
        .reg .f32 %other;
        @(for step in 0..lanes.ilog2()) {
            shfl.sync.bfly.b32 %other, @(value), @(1 << step), 31, -1;
            add.rn.f32 @(value), @(value), %other;
        }
    }
}
