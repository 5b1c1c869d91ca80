//! Random numbers from a counter: element `i` depends on `seed`, `stream` and `i` alone, on every device.
//!
//! A new `stream`, such as the number of a training step, gives new numbers from the same seed.

use gpu_runtime::prelude::*;

/// Philox 4x32 with 10 rounds (Salmon, Moraes, Dror and Shaw, 2011), for kernels that draw their own numbers.
#[device]
pub fn philox(seed: u64, stream: u64, counter: u64) -> [u32; 4] {
    let mut state = [counter as u32, (counter >> 32) as u32, stream as u32, (stream >> 32) as u32];
    let mut key = [seed as u32, (seed >> 32) as u32];
    for _ in 0..10 {
        let (left, right) = (u64::from(state[0]) * 0xD251_1F53, u64::from(state[2]) * 0xCD9E_8D57);
        state = [
            (right >> 32) as u32 ^ state[1] ^ key[0],
            right as u32,
            (left >> 32) as u32 ^ state[3] ^ key[1],
            left as u32,
        ];
        key = [key[0].wrapping_add(0x9E37_79B9), key[1].wrapping_add(0xBB67_AE85)];
    }
    state
}

/// Words in which every bit is random.
#[kernel]
pub fn bits(seed: u64, stream: u64, out: &mut [u32]) {
    for i in grid(out.len()) {
        out[i] = word(seed, stream, i);
    }
}

/// Multiples of `2^-24` from 0 to below 1, all equally likely.
#[kernel]
pub fn uniform(seed: u64, stream: u64, out: &mut [f32]) {
    for i in grid(out.len()) {
        out[i] = unit(word(seed, stream, i));
    }
}

/// The normal distribution with mean 0 and variance 1, by the Box-Muller transform. It reaches out to 6.7.
#[kernel]
pub fn normal(seed: u64, stream: u64, out: &mut [f32]) {
    for i in grid(out.len()) {
        let [for_radius, for_angle] = pair(seed, stream, i);
        let radius = (-2.0 * ((for_radius as f32 + 0.5) / (1u64 << 32) as f32).ln()).sqrt();
        let (sine, cosine) = (std::f32::consts::TAU * unit(for_angle)).sin_cos();
        out[i] = radius * if i.is_multiple_of(2) { cosine } else { sine };
    }
}

/// The two words that elements `i` and `i ^ 1` share.
#[device]
fn pair(seed: u64, stream: u64, i: usize) -> [u32; 2] {
    let [a, b, c, d] = philox(seed, stream, i as u64 / 4);
    if i % 4 < 2 { [a, b] } else { [c, d] }
}

#[device]
fn word(seed: u64, stream: u64, i: usize) -> u32 {
    let [even, odd] = pair(seed, stream, i);
    if i.is_multiple_of(2) { even } else { odd }
}

#[device]
fn unit(word: u32) -> f32 {
    (word >> 8) as f32 / (1 << 24) as f32
}
