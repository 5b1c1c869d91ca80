//! Gathers what a GPU machine needs to test and measure the project.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;

use crate::{Result, cargo, make_empty, run, workspace};

const MAX_BYTES: u64 = 64 << 20;

/// These run the compiler, which that machine lacks.
const NEED_CARGO: [&str; 1] = ["ui"];

/// A kind of target, as cargo names it, with its folder in the bundle and the command that builds it.
const KINDS: [(&str, &str, &[&str]); 3] = [
    ("test", "tests", &["test", "--no-run"]),
    ("example", "examples", &["build", "--release"]),
    ("bench", "benchmarks", &["build", "--release"]),
];

pub fn bundle(names: &[&str]) -> Result {
    let bundle = workspace().join("bundle");
    let targets = targets()?;
    if let Some(unknown) = names.iter().find(|name| targets.iter().all(|(_, target)| target != *name)) {
        return Err(format!("no test, example or benchmark is named `{unknown}`").into());
    }
    let is_wanted = |name: &str| if names.is_empty() { !NEED_CARGO.contains(&name) } else { names.contains(&name) };
    let mut bytes = 0;
    for (kind, folder, build) in KINDS {
        let folder = bundle.join(folder);
        make_empty(&folder)?;
        let wanted = targets.iter().filter(|(target_kind, name)| target_kind == kind && is_wanted(name));
        let selection: Vec<_> = wanted.map(|(_, name)| format!("--{kind}={name}")).collect();
        for (name, executable) in executables(cargo(build), kind, &selection)? {
            run(Command::new("strip").arg("-o").arg(folder.join(&name)).arg(executable))?;
            bytes += fs::metadata(folder.join(name))?.len();
        }
    }
    make_empty(&bundle.join("peers"))?;
    for file in fs::read_dir(workspace().join("benches/peers"))? {
        let file = file?;
        if file.file_type()?.is_file() {
            bytes += fs::copy(file.path(), bundle.join("peers").join(file.file_name()))?;
        }
    }
    for file in ["xtask/assets/run", "benches/compare.py", "benches/targets.tsv"].map(Path::new) {
        bytes += fs::copy(workspace().join(file), bundle.join(file.file_name().expect("these are files")))?;
    }
    if bytes > MAX_BYTES {
        return Err(format!("the bundle has {} MiB, over {}: name what to bundle", bytes >> 20, MAX_BYTES >> 20).into());
    }
    println!("bundle/ has {} MiB. Copy it to the GPU machine, and start bundle/run there.", bytes.div_ceil(1 << 20));
    Ok(())
}

/// The kind and name of each target of the root package, which holds all that needs a GPU.
fn targets() -> Result<Vec<(String, String)>> {
    let metadata: Value = serde_json::from_str(&run(&mut cargo(&["metadata", "--no-deps", "--format-version=1"]))?)?;
    let mut packages = metadata["packages"].as_array().into_iter().flatten();
    let root = packages.find(|package| package["name"] == "gpu-toolkit").ok_or("the root package is missing")?;
    Ok(root["targets"].as_array().into_iter().flatten().filter_map(kind_and_name).collect())
}

fn executables(mut build: Command, kind: &str, selection: &[String]) -> Result<Vec<(String, PathBuf)>> {
    if selection.is_empty() {
        return Ok(Vec::new());
    }
    let messages = run(build.args(["--features=nn", "--message-format=json-render-diagnostics"]).args(selection))?;
    let executable = |line: &str| {
        let message: Value = serde_json::from_str(line).ok()?;
        let (_, name) = kind_and_name(&message["target"]).filter(|(built, _)| built == kind)?;
        Some((name, message["executable"].as_str()?.into()))
    };
    Ok(messages.lines().filter_map(executable).collect())
}

fn kind_and_name(target: &Value) -> Option<(String, String)> {
    Some((target["kind"][0].as_str()?.into(), target["name"].as_str()?.into()))
}
