//! Ready-made kernels, written in the kernel language.
