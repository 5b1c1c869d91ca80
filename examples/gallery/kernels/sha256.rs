//! SHA-256 of the numbers from 0, each as four big-endian bytes. Its constants are worked out while compiling.

use gpu_runtime::Result;
use gpu_runtime::prelude::*;

use super::Runner;

/// The first 32 bits of the fractions of the square or cube roots of the primes, by Newton's method.
#[device]
const fn root_fractions<const N: usize>(is_cube: bool) -> [u32; N] {
    let (mut fractions, mut found, mut candidate) = ([0; N], 0, 2);
    while found < N {
        let mut divisor = 2;
        while candidate % divisor != 0 {
            divisor += 1;
        }
        if divisor == candidate {
            let (prime, mut root, mut step) = (candidate as f64, 2.0, 0);
            while step < 16 {
                root = if is_cube { (2.0 * root + prime / (root * root)) / 3.0 } else { (root + prime / root) / 2.0 };
                step += 1;
            }
            fractions[found] = (root * 4_294_967_296.0) as u64 as u32;
            found += 1;
        }
        candidate += 1;
    }
    fractions
}

#[device]
const START: [u32; 8] = root_fractions(false);

#[device]
const ROUNDS: [u32; 64] = root_fractions(true);

#[device]
fn sha256(number: u32) -> [u32; 8] {
    let mut words = [0u32; 16];
    (words[0], words[1], words[15]) = (number, 1 << 31, 32);
    let mut state = START;
    #[unroll]
    for (round, constant) in ROUNDS.into_iter().enumerate() {
        if round >= 16 {
            let (old, recent) = (words[(round + 1) % 16], words[(round + 14) % 16]);
            let low = old.rotate_right(7) ^ old.rotate_right(18) ^ old >> 3;
            let high = recent.rotate_right(17) ^ recent.rotate_right(19) ^ recent >> 10;
            words[round % 16] =
                words[round % 16].wrapping_add(low).wrapping_add(words[(round + 9) % 16]).wrapping_add(high);
        }
        let [a, b, c, d, e, f, g, h] = state;
        let choice = (e.rotate_right(6) ^ e.rotate_right(11) ^ e.rotate_right(25)).wrapping_add(e & f ^ !e & g);
        let majority =
            (a.rotate_right(2) ^ a.rotate_right(13) ^ a.rotate_right(22)).wrapping_add(a & b ^ a & c ^ b & c);
        let mixed = h.wrapping_add(choice).wrapping_add(constant).wrapping_add(words[round % 16]);
        state = [mixed.wrapping_add(majority), a, b, c, d.wrapping_add(mixed), e, f, g];
    }
    std::array::from_fn(|i| START[i].wrapping_add(state[i]))
}

#[kernel]
fn hash_numbers(out: &mut [[u32; 8]]) {
    for i in grid(out.len()) {
        out[i] = sha256(i as u32);
    }
}

pub fn run(device: &Device, count: usize, runner: Runner) -> Result<()> {
    let mut out = device.zeros(count)?;
    runner(&mut || hash_numbers(device, &mut out))?;

    let digests = out.to_vec()?;
    let of_four_zeros: String = digests[0].iter().map(|word| format!("{word:08x}")).collect();
    assert_eq!(of_four_zeros, "df3f619804a92fdb4057192dc43dd748ea778adc52bc498ce80524c014b81119");
    assert!((0..count).step_by(count / 100).all(|i| digests[i] == sha256(i as u32)));
    Ok(())
}
