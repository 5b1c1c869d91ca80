//! Runs the quickstart as users get the crates: outside the checkout, under the strictest lints.

use std::fs;
use std::path::Path;
use std::process::Command;

use crate::{Result, cargo, make_empty, run, workspace};

/// `gpu-runtime` and all that it needs of the workspace.
const CRATES: [&str; 5] = ["gpu-compiler", "gpu-language", "gpu-macros", "gpu-runtime", "gpu-sim"];

pub fn check() -> Result {
    let folder = std::env::temp_dir().join(format!("gpu-adoption-{}", std::process::id()));
    make_empty(&folder)?;
    let outcome = from_git(&folder).and_then(|()| from_packages(&folder));
    fs::remove_dir_all(&folder)?;
    outcome
}

/// The working tree as a new repository, on edition 2024.
fn from_git(folder: &Path) -> Result {
    let repository = folder.join("repository.git");
    run(Command::new("git").args(["init", "--quiet", "--bare"]).arg(&repository))?;
    for command in [&["add", "--all"][..], &["commit", "--quiet", "--no-gpg-sign", "--message=All"]] {
        let mut git = Command::new("git");
        git.env("GIT_DIR", &repository).env("GIT_WORK_TREE", workspace()).current_dir(workspace());
        run(git.args(["-c", "user.name=xtask", "-c", "user.email="]).args(command))?;
    }
    let url = format!("file://{}", repository.display());
    try_quickstart(folder, "2024", "gpu_runtime", &format!("gpu-runtime = {{ git = {url:?} }}"))
}

/// What would be published, under another name, on edition 2021.
fn from_packages(folder: &Path) -> Result {
    let mut package = cargo(&["package", "--quiet", "--no-verify", "--no-metadata", "--allow-dirty"]);
    run(package.args(CRATES.map(|name| format!("--package={name}"))).arg("--target-dir").arg(folder))?;
    let version = env!("CARGO_PKG_VERSION");
    let mut dependencies =
        format!("gpu = {{ package = \"gpu-runtime\", version = \"{version}\" }}\n[patch.crates-io]\n");
    for name in CRATES {
        run(Command::new("tar").arg("-xf").arg(format!("package/{name}-{version}.crate")).current_dir(folder))?;
        dependencies += &format!("{name} = {{ path = \"../{name}-{version}\" }}\n");
    }
    try_quickstart(folder, "2021", "gpu", &dependencies)
}

fn try_quickstart(folder: &Path, edition: &str, name: &str, dependencies: &str) -> Result {
    let project = folder.join(format!("user-{edition}"));
    fs::create_dir_all(project.join("src"))?;
    let manifest = format!("[package]\nname = \"user\"\nedition = \"{edition}\"\n[dependencies]\n{dependencies}\n");
    fs::write(project.join("Cargo.toml"), manifest)?;
    let source = fs::read_to_string(workspace().join("examples/quickstart.rs"))?.replace("gpu_runtime", name);
    fs::write(project.join("src/main.rs"), format!("#![deny(warnings)]\n#![forbid(unsafe_code)]\n{source}"))?;
    for command in ["clippy", "run"] {
        run(cargo(&[command, "--quiet", "--target-dir=../target"])
            .current_dir(&project)
            .env("GPU_DEVICE", "simulator"))?;
    }
    println!("the quickstart runs with `{}`, on edition {edition}", dependencies.lines().next().unwrap_or_default());
    Ok(())
}
