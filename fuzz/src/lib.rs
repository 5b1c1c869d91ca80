//! A seeded generator of random typed kernels, and a [mutator](read_mutants) of any source text.
//!
//! A case is one Rust file. It holds a kernel, `compiled`, and a plain function with the same body, `oracle`, which
//! rustc alone compiles. Both take `(n: usize, k: u32, a: &[A], b: &[B], x: &mut [X], y: &mut [Y])`. A case has no
//! race, always ends, and never depends on what Rust leaves open, such as the bits of a NaN. It may panic.

mod case;
mod expression;
mod items;
mod mutate;
mod scalar;
mod statement;
mod template;
mod types;
mod writer;

use std::path::{Path, PathBuf};
use std::{fs, io};

pub use case::source;
pub use mutate::read_mutants;
pub use scalar::Scalar;

/// Writes the case of each seed into `folder`, and a file that declares them all and lists them as `CASES`.
///
/// Returns that file's path, for `include!`.
pub fn write_batch(folder: &Path, seeds: &[u64]) -> io::Result<PathBuf> {
    fs::create_dir_all(folder)?;
    let (mut modules, mut list) = (String::new(), String::new());
    for &seed in seeds {
        let path = case_path(folder, seed);
        fs::write(&path, source(seed))?;
        modules += &format!("#[path = {path:?}]\nmod case_{seed};\n");
        list += &format!("    case_{seed}::CASE,\n");
    }
    let index = folder.join("batch.rs");
    fs::write(&index, format!("{modules}\nconst CASES: &[gpu_fuzz_cases::Case] = &[\n{list}];\n"))?;
    Ok(index)
}

/// Where [`write_batch`] puts the case of `seed`.
pub fn case_path(folder: &Path, seed: u64) -> PathBuf {
    folder.join(format!("case_{seed}.rs"))
}
