//! Builds random kernels in batches, and runs them or keeps the programs for another machine.

use std::env::consts::EXE_SUFFIX;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use crate::{Result, cargo, workspace};

/// Enough cases to make the runtime a small part of a program.
const BATCH: usize = 1000;

/// Tries the `count` seeds from `first`. With a `destination`, the programs are put there and not run.
pub fn fuzz(first: &str, count: &str, destination: Option<&Path>) -> Result {
    let number = |text: &str| text.parse::<u64>().map_err(|error| format!("`{text}` is no seed or count: {error}"));
    let first = number(first)?;
    let end = first.checked_add(number(count)?).ok_or("the last seed is too large")?;
    // From here on, a build that fails is the fault of a case.
    if let Some(messages) = build(&[])? {
        return Err(messages.into());
    }
    let mut failures = 0;
    for start in (first..end).step_by(BATCH) {
        failures += try_batch(&Vec::from_iter((start..end).take(BATCH)), destination)?;
    }
    if failures > 0 {
        return Err(format!("{failures} of {count} cases failed").into());
    }
    println!("{count} cases {}", if destination.is_some() { "built" } else { "agree" });
    Ok(())
}

/// Returns the number of cases that failed.
fn try_batch(seeds: &[u64], destination: Option<&Path>) -> Result<usize> {
    let Some(&first) = seeds.first() else { return Ok(0) };
    let Some(messages) = build(seeds)? else {
        let Some(folder) = destination else { return run(seeds) };
        fs::create_dir_all(folder)?;
        fs::copy(program(), folder.join(format!("fuzz-{first}{EXE_SUFFIX}")))?;
        return Ok(0);
    };
    let mut rest = Vec::new();
    for &seed in seeds {
        let name = format!("case_{seed}.rs:");
        let error = messages.lines().find(|line| line.contains(&name) && line.contains("error"));
        match error.or((seeds.len() == 1).then_some(&messages)) {
            Some(error) => println!("seed {seed} ({}) does not compile: {error}", source(seed).display()),
            None => rest.push(seed),
        }
    }
    if rest.len() < seeds.len() {
        return Ok(seeds.len() - rest.len() + try_batch(&rest, destination)?);
    }
    // The compiler named no case, as when it crashes.
    let (low, high) = seeds.split_at(seeds.len() / 2);
    Ok(try_batch(low, destination)? + try_batch(high, destination)?)
}

/// Returns the compiler's messages if it fails.
fn build(seeds: &[u64]) -> Result<Option<String>> {
    let batch = gpu_fuzz::write_batch(&folder().join("cases"), seeds)?;
    let output = cargo(&["build", "--quiet", "--profile=fuzz", "--package=gpu-fuzz-cases", "--message-format=short"])
        .arg("--target-dir")
        .arg(folder())
        .env("GPU_FUZZ_BATCH", batch)
        .output()?;
    Ok((!output.status.success()).then(|| String::from_utf8_lossy(&output.stderr).into_owned()))
}

fn run(seeds: &[u64]) -> Result<usize> {
    let output = Command::new(program()).args(seeds.iter().map(u64::to_string)).stderr(Stdio::inherit()).output()?;
    let report = String::from_utf8(output.stdout)?;
    let differing = report.lines().filter(|line| line.starts_with("seed ")).count();
    match (output.status.code(), seeds) {
        (Some(1), _) if differing == 0 => Err("the cases could not be run".into()),
        (Some(0 | 1), _) => {
            print!("{report}");
            Ok(differing)
        }
        (_, &[seed]) => {
            println!("seed {seed} ({}) ends the program: {}", source(seed).display(), output.status);
            Ok(1)
        }
        _ => seeds.chunks(seeds.len().div_ceil(16)).map(run).sum(),
    }
}

fn folder() -> PathBuf {
    workspace().join("target/fuzz")
}

fn source(seed: u64) -> PathBuf {
    gpu_fuzz::case_path(&folder().join("cases"), seed)
}

fn program() -> PathBuf {
    folder().join(format!("fuzz/gpu-fuzz-cases{EXE_SUFFIX}"))
}
