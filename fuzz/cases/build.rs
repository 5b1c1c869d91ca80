//! Generates the quick batch, unless `GPU_FUZZ_BATCH` names another.

use std::path::PathBuf;
use std::{env, io};

const QUICK_CASES: u64 = 40;

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-env-changed=GPU_FUZZ_BATCH");
    let batch = match env::var_os("GPU_FUZZ_BATCH") {
        Some(path) => PathBuf::from(path),
        None => {
            let folder = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets OUT_DIR"));
            gpu_fuzz::write_batch(&folder, &Vec::from_iter(0..QUICK_CASES))?
        }
    };
    println!("cargo::rustc-env=BATCH={}", batch.display());
    Ok(())
}
