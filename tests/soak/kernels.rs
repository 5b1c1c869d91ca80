//! Work whose result depends on all that came before it, so that one check at the end checks every step.

use gpu_runtime::prelude::*;

#[device]
pub fn stirred(old: u32, x: u32, salt: u32) -> u32 {
    old.wrapping_mul(31).wrapping_add(x ^ salt)
}

#[kernel]
pub fn stir(x: &[u32], salt: u32, out: &mut [u32]) {
    for i in grid(out.len()) {
        out[i] = stirred(out[i], x[i], salt);
    }
}

#[kernel]
fn salted(x: &[u32], salt: u32, out: &mut [u32]) {
    for i in grid(out.len()) {
        out[i] = x[i] ^ salt;
    }
}

graph! {
    /// Has kernels to fuse, an intermediate and a loop.
    pub Stirring(x: [u32; n], salt: u32, turns: usize, mut out: [u32; n]) {
        salted(x, salt) -> mixed;
        stir(mixed, 1u32, &mut out);
        repeat turns { stir(x, salt, &mut out); }
    }
}

/// What [`stir`] does.
pub fn stir_on_host(x: &[u32], salt: u32, out: &mut [u32]) {
    out.iter_mut().zip(x).for_each(|(out, &x)| *out = stirred(*out, x, salt));
}

/// What [`Stirring`] does.
pub fn stirring_on_host(x: &[u32], salt: u32, turns: usize, out: &mut [u32]) {
    stir_on_host(x, salt ^ 1, out);
    (0..turns).for_each(|_| stir_on_host(x, salt, out));
}
