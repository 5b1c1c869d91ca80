//! Runs PTX on the CPU and reports races and bad accesses.
