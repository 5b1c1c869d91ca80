//! `gpu-kernels` against std, on every device.

mod custom;
mod elementwise;
mod huge;
mod passes;
mod reduce;
mod sort;
mod support;
