//! The simulator against values from the PTX specification, and against kernels with known faults.

mod arithmetic;
mod cooperation;
mod faults;
mod modules;
mod mutants;
mod races;

use gpu_sim::{Error, ErrorKind, Launch, Memory, Module};

const HEADER: &str = ".version 8.0\n.target sm_90\n.address_size 64\n";

/// A module whose entry `test` has registers, `%t` and `%b` as its thread and block, `%index` as its place in the grid,
/// `%out` as its buffer and `%own` as its word there, and the shared `tile` with its word at `%slot`.
fn module(declarations: &str, body: &str) -> String {
    format!(
        "{HEADER}{declarations}
.visible .entry test(.param .u64 out) {{
    .reg .pred %p<4>, %first;
    .reg .b16 %h<4>;
    .reg .b32 %r<16>, %t, %b, %index, %slot;
    .reg .b64 %d<4>, %out, %own;
    .shared .align 16 .b32 tile[128];
    ld.param.u64 %out, [out];
    mov.u32 %t, %tid.x;
    mov.u32 %b, %ctaid.x;
    mov.u32 %index, %ntid.x;
    mad.lo.u32 %index, %index, %b, %t;
    mad.wide.u32 %own, %index, 4, %out;
    mov.u32 %slot, tile;
    mad.lo.u32 %slot, %t, 4, %slot;
    setp.eq.u32 %first, %t, 0;
    {body}
}}"
    )
}

fn shape(blocks: u32, threads: u32) -> Launch {
    Launch::new([blocks, 1, 1], [threads, 1, 1])
}

/// Runs `test` on `words` zeroed words.
fn run_module(module: &Module, launch: Launch, words: usize) -> Result<Vec<u32>, Error> {
    let mut buffer = vec![0u128; words.div_ceil(4)];
    let (address, mut memory) = (buffer.as_mut_ptr() as u64, Memory::default());
    // SAFETY: the buffer outlives the launch.
    unsafe { memory.register(address, words * 4, true) };
    module.launch(&mut memory, "test", &launch, &address.to_le_bytes())?;
    Ok((0..words).map(|index| (buffer[index / 4] >> (index % 4 * 32)) as u32).collect())
}

fn run(body: &str, launch: Launch, words: usize) -> Result<Vec<u32>, Error> {
    run_module(&Module::load(&module("", body))?, launch, words)
}

/// The kind of fault in `body`, if it has one.
fn fault(body: &str, launch: Launch) -> Option<ErrorKind> {
    run(body, launch, 1024).err().map(|error| error.kind)
}
