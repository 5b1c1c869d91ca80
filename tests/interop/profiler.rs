//! NVTX ranges, as a profiler sees them. It is played by a small library that the test builds.
#![cfg(target_os = "linux")]

use std::path::Path;
use std::process::Command;

use gpu_runtime::prelude::*;
use gpu_runtime::{Argument, Result};

/// The numbers are those of `nvtxTypes.h`: the table of callbacks, the core module, `RangePushA` and `RangePop`.
const FAKE_PROFILER: &str = r#"
#[repr(C)] struct Callbacks(usize, extern "C" fn(u32, &mut *const *mut usize, &mut u32) -> i32);
unsafe extern "C" fn push(name: *const std::ffi::c_char) -> i32 { eprint!("({:?}", std::ffi::CStr::from_ptr(name)); 0 }
extern "C" fn pop() -> i32 { eprint!(")"); 0 }
#[no_mangle] unsafe extern "C" fn InitializeInjectionNvtx2(table: extern "C" fn(u32) -> &'static Callbacks) -> i32 {
    let (mut slots, mut count) = (std::ptr::null(), 0);
    table(1).1(1, &mut slots, &mut count);
    (**slots.add(9), **slots.add(11)) = (push as *const () as usize, pop as *const () as usize);
    1
}
"#;

#[kernel]
fn double(values: &mut [u32]) {
    for i in grid(values.len()) {
        values[i] *= 2;
    }
}

fn profiled() -> Result<()> {
    let cpu = Device::cpu();
    let mut values = cpu.upload(&[1])?;
    double(&cpu, &mut values)?;
    let builder = GraphBuilder::new(&cpu, "odd\0name");
    builder.node("twice", Options::new(), || double(&builder, builder.in_place("values", 1)?))?;
    builder.build()?.run(&[Argument::view_mut(values.as_view_mut())])
}

#[test]
fn ranges_name_kernels_graphs_and_nodes() -> Result<()> {
    if std::env::var_os("NVTX_INJECTION64_PATH").is_some() {
        return profiled();
    }
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("fake-profiler");
    std::fs::create_dir_all(&folder).unwrap();
    std::fs::write(folder.join("fake.rs"), FAKE_PROFILER).unwrap();
    let built = Command::new("rustc").args(["--crate-type=cdylib", "fake.rs"]).current_dir(&folder).status();
    assert!(built.unwrap().success());

    let mut child = Command::new(std::env::current_exe().unwrap());
    let output = child.env("NVTX_INJECTION64_PATH", folder.join("libfake.so")).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    let ranges = r#"("load double")("double")("graph odd name"("nodes twice"("double")))"#;
    assert_eq!(String::from_utf8_lossy(&output.stderr), ranges);
    Ok(())
}
