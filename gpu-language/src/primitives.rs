//! What the kernel compiler implements itself, for PTX and for the CPU. It reads only these signatures.

#![expect(unused_variables, reason = "the names document the arguments")]

use crate::atomic::{Atomic, Ordering};

// Levels.
pub const GRID: u32 = 0;
pub const CLUSTER: u32 = 1;
pub const BLOCK: u32 = 2;
pub const WARP: u32 = 3;

// Shuffles.
pub const FROM_LANE: u32 = 0;
pub const FROM_BELOW: u32 = 1;
pub const FROM_ABOVE: u32 = 2;
pub const FROM_PARTNER: u32 = 3;

// Atomic operations.
pub const LOAD: u32 = 0;
pub const STORE: u32 = 1;
pub const SWAP: u32 = 2;
pub const COMPARE_EXCHANGE: u32 = 3;
pub const ADD: u32 = 4;
pub const MINIMUM: u32 = 5;
pub const MAXIMUM: u32 = 6;
pub const AND: u32 = 7;
pub const OR: u32 = 8;
pub const XOR: u32 = 9;

pub fn thread_index() -> u32 {
    only_in_kernels()
}

pub fn thread_position(axis: u32) -> u32 {
    only_in_kernels()
}

pub fn block_position(axis: u32) -> u32 {
    only_in_kernels()
}

pub fn block_shape(axis: u32) -> u32 {
    only_in_kernels()
}

pub fn grid_shape(axis: u32) -> u32 {
    only_in_kernels()
}

pub fn cluster_size() -> u32 {
    only_in_kernels()
}

pub fn barrier(level: u32) {
    only_in_kernels()
}

pub fn uniform<T>(level: u32, value: T) -> T {
    only_in_kernels()
}

pub fn shuffle<T>(kind: u32, value: T, selector: u32) -> T {
    only_in_kernels()
}

pub fn ballot(vote: bool) -> u32 {
    only_in_kernels()
}

pub fn atomic<T>(operation: u32, place: &T, ordering: Ordering, first: T, second: T) -> T {
    only_in_kernels()
}

pub fn fence(ordering: Ordering) {
    only_in_kernels()
}

pub fn same_bits<T>(left: T, right: T) -> bool {
    only_in_kernels()
}

pub fn zeroed<T>() -> T {
    only_in_kernels()
}

pub fn shared<'a, T>() -> &'a mut T {
    only_in_kernels()
}

pub fn dynamic_shared<'a, T>() -> &'a mut [T] {
    only_in_kernels()
}

pub fn map_shared<T: ?Sized>(place: &T, rank: u32) -> &T {
    only_in_kernels()
}

pub fn grid_barrier<'a>() -> &'a Atomic<u32> {
    only_in_kernels()
}

pub fn address<T>(slice: &[T]) -> u64 {
    only_in_kernels()
}

/// Makes it a build error if `slice` may be in a thread's own or in shared memory. On the host it does nothing.
pub fn require_device_memory<T>(slice: &[T]) {}

pub fn read_aligned<T, const N: usize>(slice: &[T], is_long_enough: bool) -> [T; N] {
    only_in_kernels()
}

pub fn write_aligned<T, const N: usize>(slice: &mut [T], is_long_enough: bool, values: [T; N]) {
    only_in_kernels()
}

pub fn assembly<Operands, Results>(template: &str, operands: Operands, target: u32) -> Results {
    only_in_kernels()
}

/// The results start as `state`. `{..}` names them all, and `{0}`, `{1}` and so on name the operands.
pub fn assembly_in_place<State, Operands>(template: &str, state: State, operands: Operands, target: u32) -> State {
    only_in_kernels()
}

pub fn has(target: u32) -> bool {
    false
}

fn only_in_kernels() -> ! {
    panic!("this needs the threads of a kernel, and was called on the host")
}
