//! Chores of the workspace.

mod adoption;
mod build_time;
mod bundle;
mod fuzz;
mod ptx;

use std::path::Path;
use std::process::{Command, ExitCode, Stdio};

const USAGE: &str = "\
usage: cargo xtask COMMAND
  bundle [NAME]...   put the tests, examples, benchmarks, peers and the library for Python in bundle/, for a GPU
                     machine without Rust; with names, only the targets of those names
  ptx [FOLDER]       assemble PTX for sm_75, sm_90 and sm_120: that in FOLDER, or else all that the tests load
  fuzz FIRST COUNT [FOLDER]
                     compare random kernels with rustc on every device, or put their programs in FOLDER
  adoption           run the quickstart in new crates outside the checkout, from git and from packaged crates
  build-time         time a crate with one kernel: its clean release build, its rebuild, and the macro's expansion";

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;

fn main() -> ExitCode {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let outcome = match arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["bundle", ref names @ ..] => bundle::bundle(names),
        ["ptx"] => ptx::collect().and_then(|folder| ptx::assemble(&folder)),
        ["ptx", folder] => ptx::assemble(Path::new(folder)),
        ["fuzz", first, count] => fuzz::fuzz(first, count, None),
        ["fuzz", first, count, folder] => fuzz::fuzz(first, count, Some(Path::new(folder))),
        ["adoption"] => adoption::check(),
        ["build-time"] => build_time::measure(),
        _ => Err(USAGE.into()),
    };
    outcome.map_or_else(
        |error| {
            eprintln!("{error}");
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
}

fn workspace() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("xtask is a folder of the workspace")
}

fn cargo(arguments: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO"));
    command.args(arguments).current_dir(workspace());
    command
}

/// Runs `command` with its errors shown, and returns its standard output unless that has been redirected.
fn run(command: &mut Command) -> Result<String> {
    let program = command.get_program().display().to_string();
    let output = command.stderr(Stdio::inherit()).output().map_err(|error| format!("can't run {program}: {error}"))?;
    if !output.status.success() {
        return Err(format!("{command:?} failed").into());
    }
    Ok(String::from_utf8(output.stdout)?)
}

/// Runs a build, and gives what cargo says of it. Errors and warnings go to the terminal.
fn build_messages(build: &mut Command) -> Result<Vec<serde_json::Value>> {
    let lines = run(build.arg("--message-format=json-render-diagnostics"))?;
    Ok(lines.lines().filter_map(|line| serde_json::from_str(line).ok()).collect())
}

fn make_empty(folder: &Path) -> Result {
    if folder.exists() {
        std::fs::remove_dir_all(folder)?;
    }
    Ok(std::fs::create_dir_all(folder)?)
}
