//! The runtime, on every device that is present.

mod allocations;
mod buffers;
mod kernels;
mod launches;
mod modules;
mod safety;
mod streams;
mod variables;

use std::process::Command;

/// What a parent process has told this one, if [`run_child`] started it.
fn message_from_parent() -> Option<String> {
    std::env::var("TEST_PARENT_SAYS").ok()
}

/// Runs the current test again in a process of its own, and fails if it fails there.
fn run_child(message: &str) {
    let test = std::thread::current().name().expect("the harness names a thread after its test").to_owned();
    let mut child = Command::new(std::env::current_exe().unwrap());
    let output = child.args([&test, "--exact"]).env("TEST_PARENT_SAYS", message).output().unwrap();
    let log = String::from_utf8_lossy(&output.stdout);
    assert!(output.status.success() && log.contains("1 passed"), "{log}");
}
