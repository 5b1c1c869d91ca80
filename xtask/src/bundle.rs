//! Gathers what a GPU machine needs to test and measure the project.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;

use crate::{Result, build_messages, cargo, make_empty, run, workspace};

/// These run the compiler, which that machine lacks.
const NEED_CARGO: [&str; 2] = ["ui", "profiler"];

/// The packages that hold all that needs a GPU, with the features to build them with. Each is built by itself, so that
/// the benchmarks get none of the runtime's optional features.
const PACKAGES: [(&str, &str); 3] = [("gpu-toolkit", "nn"), ("gpu-interop-tests", ""), ("torch-triad", "")];

/// A kind of target, as cargo names it, with its folder in the bundle and the command that builds it.
const KINDS: [(&str, &str, &[&str]); 4] = [
    ("test", "tests", &["test", "--no-run"]),
    ("example", "examples", &["build", "--release"]),
    ("bench", "benchmarks", &["build", "--release"]),
    ("cdylib", "python", &["build", "--release"]),
];

struct Target {
    package: String,
    kind: String,
    name: String,
}

pub fn bundle(names: &[&str]) -> Result {
    let bundle = workspace().join("bundle");
    let targets = targets()?;
    if let Some(unknown) = names.iter().find(|&&name| targets.iter().all(|target| target.name != name)) {
        return Err(format!("no test, example, benchmark or library is named `{unknown}`").into());
    }
    let is_wanted = |name: &str| if names.is_empty() { !NEED_CARGO.contains(&name) } else { names.contains(&name) };
    let mut bytes = 0;
    for (kind, folder, build) in KINDS {
        let folder = bundle.join(folder);
        make_empty(&folder)?;
        for (package, features) in PACKAGES {
            let wanted = targets.iter().filter(|it| it.package == package && it.kind == kind && is_wanted(&it.name));
            let select = |it: &Target| if kind == "cdylib" { "--lib".into() } else { format!("--{kind}={}", it.name) };
            let mut build = cargo(build);
            build.args(["--package", package, "--features", features]);
            for (name, built) in artifacts(build, kind, &Vec::from_iter(wanted.map(select)))? {
                run(Command::new("strip").arg("-o").arg(folder.join(&name)).arg(built))?;
                bytes += fs::metadata(folder.join(name))?.len();
            }
        }
    }
    make_empty(&bundle.join("peers"))?;
    for (source, folder) in [("benches/peers", "peers"), ("examples/pytorch", "python")] {
        for file in fs::read_dir(workspace().join(source))? {
            let file = file?;
            if file.file_type()?.is_file() && file.file_name() != "Cargo.toml" {
                bytes += fs::copy(file.path(), bundle.join(folder).join(file.file_name()))?;
            }
        }
    }
    for file in ["xtask/assets/run", "benches/compare.py", "benches/targets.tsv"].map(Path::new) {
        bytes += fs::copy(workspace().join(file), bundle.join(file.file_name().expect("these are files")))?;
    }
    println!("bundle/ has {} MiB. Copy it to the GPU machine, and start bundle/run there.", bytes.div_ceil(1 << 20));
    Ok(())
}

/// Those of `PACKAGES`, of the `KINDS`.
fn targets() -> Result<Vec<Target>> {
    let metadata: Value = serde_json::from_str(&run(&mut cargo(&["metadata", "--no-deps", "--format-version=1"]))?)?;
    let mut targets = Vec::new();
    for (package, _) in PACKAGES {
        let mut all = metadata["packages"].as_array().into_iter().flatten();
        let found = all.find(|it| it["name"] == package).ok_or_else(|| format!("the package {package} is missing"))?;
        let own = found["targets"].as_array().into_iter().flatten().filter_map(kind_and_name);
        let own = own.filter(|(kind, _)| KINDS.iter().any(|(known, ..)| known == kind));
        targets.extend(own.map(|(kind, name)| Target { package: package.into(), kind, name }));
    }
    Ok(targets)
}

/// Builds `selection`, and gives each program or library with its name in the bundle.
fn artifacts(mut build: Command, kind: &str, selection: &[String]) -> Result<Vec<(String, PathBuf)>> {
    if selection.is_empty() {
        return Ok(Vec::new());
    }
    let messages = build_messages(build.args(selection))?;
    let artifact = |message: &Value| {
        let (_, name) = kind_and_name(&message["target"]).filter(|(built, _)| built == kind)?;
        Some(match message["executable"].as_str() {
            Some(executable) => (name, executable.into()),
            None => (format!("lib{name}.so"), message["filenames"][0].as_str()?.into()),
        })
    };
    Ok(messages.iter().filter_map(artifact).collect())
}

fn kind_and_name(target: &Value) -> Option<(String, String)> {
    Some((target["kind"][0].as_str()?.into(), target["name"].as_str()?.into()))
}
