//! `gpu-kernels` against std, on every device.

mod reduce;
