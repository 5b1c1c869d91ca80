//! Runs the quickstart as users get the crates: outside the checkout, under the strictest lints.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::{Result, cargo, make_empty, run, workspace};

/// The members that are published. `cargo package --workspace` tries the others too, and can't resolve those.
const CRATES: [&str; 6] = ["gpu-compiler", "gpu-kernels", "gpu-language", "gpu-macros", "gpu-runtime", "gpu-sim"];

/// The kernel library's example comes too, since it is the one user of that crate's packaged sources.
const EXAMPLES: [&str; 2] = ["quickstart", "sort"];

/// Where a user's crate gets ours from.
struct Source {
    name: &'static str,
    /// What each dependency's table says.
    keys: String,
    /// What the manifest ends with.
    patches: String,
}

pub fn check() -> Result {
    in_temporary_folder(|folder| {
        for source in [from_git(folder)?, from_packages(folder)?] {
            try_examples(folder, &source, "2024", ["gpu-runtime", "gpu-kernels"])?;
            try_examples(folder, &source, "2021", ["gpu", "library"])?;
        }
        Ok(())
    })
}

fn in_temporary_folder(work: impl FnOnce(&Path) -> Result) -> Result {
    let folder = std::env::temp_dir().join(format!("gpu-adoption-{}", std::process::id()));
    make_empty(&folder)?;
    let outcome = work(&folder);
    fs::remove_dir_all(&folder)?;
    outcome
}

/// The working tree as a new repository.
fn from_git(folder: &Path) -> Result<Source> {
    let repository = folder.join("repository.git");
    run(Command::new("git").args(["init", "--quiet", "--bare"]).arg(&repository))?;
    for command in [&["add", "--all"][..], &["commit", "--quiet", "--no-gpg-sign", "--message=All"]] {
        let mut git = Command::new("git");
        git.env("GIT_DIR", &repository).env("GIT_WORK_TREE", workspace()).current_dir(workspace());
        run(git.args(["-c", "user.name=xtask", "-c", "user.email=xtask@example.org"]).args(command))?;
    }
    let url = format!("file://{}", repository.display());
    Ok(Source { name: "git", keys: format!("git = {url:?}"), patches: String::new() })
}

/// What would be published.
fn from_packages(folder: &Path) -> Result<Source> {
    let mut package = cargo(&["package", "--quiet", "--no-verify", "--no-metadata", "--allow-dirty"]);
    run(package.args(CRATES.map(|name| format!("--package={name}"))).arg("--target-dir").arg(folder))?;
    let (version, mut patches) = (env!("CARGO_PKG_VERSION"), String::from("[patch.crates-io]\n"));
    for name in CRATES {
        run(Command::new("tar").arg("-xf").arg(format!("package/{name}-{version}.crate")).current_dir(folder))?;
        patches += &format!("{name} = {{ path = \"../{name}-{version}\" }}\n");
    }
    Ok(Source { name: "packages", keys: format!("version = {version:?}"), patches })
}

/// `names` are those that the user's crate gives the runtime and the kernel library.
fn try_examples(folder: &Path, source: &Source, edition: &str, names: [&str; 2]) -> Result {
    let (Source { name, keys, patches }, [runtime, kernels]) = (source, names);
    let dependencies = format!(
        "{runtime} = {{ package = \"gpu-runtime\", {keys} }}\n{kernels} = {{ package = \"gpu-kernels\", {keys} }}\n{patches}"
    );
    let project = new_project(folder, &format!("{name}-{edition}"), edition, &dependencies)?;
    let [runtime_path, kernels_path] = names.map(|name| name.replace('-', "_"));
    for example in EXAMPLES {
        let text = fs::read_to_string(workspace().join(format!("examples/{example}.rs")))?;
        let text = text.replace("gpu_runtime", &runtime_path).replace("gpu_kernels", &kernels_path);
        let text = format!("#![deny(warnings)]\n#![forbid(unsafe_code)]\n{text}");
        fs::write(project.join(format!("src/bin/{example}.rs")), text)?;
    }
    run(&mut cargo_in(&project, &["clippy"]))?;
    for example in EXAMPLES {
        run(cargo_in(&project, &["run", "--bin", example]).env("GPU_DEVICE", "simulator"))?;
    }
    println!("the examples run from {name}, on edition {edition}, with the runtime named `{runtime}`");
    Ok(())
}

fn new_project(folder: &Path, name: &str, edition: &str, dependencies: &str) -> Result<PathBuf> {
    let project = folder.join(name);
    fs::create_dir_all(project.join("src/bin"))?;
    // The simulator is too slow for the sort unless it is optimized.
    let profile = "[profile.dev]\ndebug = false\npackage.gpu-sim.opt-level = 1";
    let package = format!("[package]\nname = \"{name}\"\nedition = \"{edition}\"");
    fs::write(project.join("Cargo.toml"), format!("{package}\n{profile}\n[dependencies]\n{dependencies}"))?;
    Ok(project)
}

/// The projects share what they build.
fn cargo_in(project: &Path, arguments: &[&str]) -> Command {
    let mut command = cargo(arguments);
    command.args(["--quiet", "--target-dir=../target"]).current_dir(project);
    command
}
