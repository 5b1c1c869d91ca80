//! What the macros generate passes the strictest lints that a user can set.

#![deny(warnings, missing_docs, unreachable_pub, unused_qualifications)]
#![forbid(unsafe_code)]

use gpu_runtime::prelude::*;

#[device]
fn double(x: u32) -> u32 {
    2 * x
}

/// Doubles each element.
#[kernel]
pub fn doubles(out: &mut [u32]) {
    for i in grid(out.len()) {
        out[i] = double(out[i]);
    }
}

graph! {
    /// Doubles each element twice.
    pub Quadruples(mut x: [u32; n]) {
        doubles(&mut x);
        doubles(&mut x);
    }
}

fn main() -> gpu_runtime::Result<()> {
    let cpu = Device::cpu();
    let mut out = cpu.upload(&[4])?;
    doubles(&cpu, &mut out)?;
    Quadruples::build(&cpu, 1)?.run(&mut out)?;
    assert_eq!(out.to_vec()?, [32]);
    Ok(())
}
