//! Times the builds that a user of one kernel waits for.

use std::fs;
use std::path::Path;
use std::process::Command;
use std::time::Instant;

use serde_json::Value;

use crate::{Result, build_messages, cargo, make_empty, run, workspace};

const PROGRAM: &str = "\
use gpu_runtime::prelude::*;

#[kernel]
fn add(a: &[f32], b: &[f32], out: &mut [f32]) {
    for i in grid(out.len()) {
        out[i] = a[i] + b[i];
    }
}

fn main() -> gpu_runtime::Result<()> {
    let gpu = Device::best()?;
    let (a, mut out) = (gpu.upload(&[1.0, 2.0])?, gpu.zeros(2)?);
    add(&gpu, &a, &a, &mut out)?;
    println!(\"{:?}\", out.to_vec()?);
    Ok(())
}
";

const TEN_LINES: &str = "\
let b = x[i + #] * 0.5 + a;
n = n.wrapping_mul(31) ^ (n >> 3);
if b > 1.0 && n % 4 == 1 {
    a = b.sqrt() - #.0;
} else {
    a += b.abs();
}
for j in 0..n as usize % 8 {
    a += x[j];
}
";

pub fn measure() -> Result {
    let folder = workspace().join("target/build-time");
    make_empty(&folder)?;
    let manifest = "\
        [package]\nname = \"one-kernel\"\nedition = \"2024\"\n[[bin]]\nname = \"one-kernel\"\npath = \"main.rs\"\n\
        [dependencies]\ngpu-runtime = { path = \"../../gpu-runtime\" }\n[workspace]\n";
    fs::write(folder.join("Cargo.toml"), manifest)?;
    fs::write(folder.join("main.rs"), PROGRAM)?;
    run(cargo(&["fetch", "--quiet"]).current_dir(&folder))?;

    let build = |label: &str| -> Result {
        let start = Instant::now();
        run(cargo(&["build", "--release", "--quiet", "--offline", "--timings", "--target-dir=target"])
            .current_dir(&folder))?;
        println!("{label}: {:.1} s", start.elapsed().as_secs_f64());
        Ok(())
    };
    println!("cores: {}", std::thread::available_parallelism()?);
    build("clean release build")?;
    fs::write(folder.join("main.rs"), PROGRAM.replace("a[i] + b[i]", "a[i] - b[i]"))?;
    build("rebuild after an edit of the kernel")?;
    measure_expansion(&folder)?;
    let library = "gpu-kernels = { path = \"../../gpu-kernels\" }\n[workspace]";
    fs::write(folder.join("Cargo.toml"), manifest.replace("[workspace]", library))?;
    fs::write(folder.join("main.rs"), format!("use gpu_kernels as _;\n{PROGRAM}"))?;
    build("adding gpu-kernels")
}

/// What `#[kernel]` adds to a run of rustc that stops after expanding, with the macros as a debug build has them.
fn measure_expansion(folder: &Path) -> Result {
    let messages =
        build_messages(cargo(&["build", "--quiet", "--offline", "--target-dir=target"]).current_dir(folder))?;
    let libraries = Vec::from_iter(messages.iter().filter_map(artifact_folder));
    let expand = |attribute: &str, lines: usize| -> Result<f64> {
        let steps: String = (0..lines / 10).map(|step| TEN_LINES.replace('#', &step.to_string())).collect();
        let kernel = format!(
            "fn long(x: &[f32], out: &mut [f32]) {{ for i in grid(out.len()) {{\nlet (mut a, mut n) = (x[i], i as u32);\n{steps}out[i] = a; }} }}"
        );
        fs::write(
            folder.join("long.rs"),
            format!("use gpu_runtime::prelude::*;\n#[device] fn load() {{}}\n{attribute} {kernel}"),
        )?;
        let mut rustc = Command::new("rustc");
        rustc.args(["long.rs", "--edition=2024", "--crate-type=lib", "--emit=dep-info", "--extern=gpu_runtime"]);
        rustc.args(libraries.iter().map(|library| format!("-L{}", library.display()))).current_dir(folder);
        let time = |_| -> Result<f64> {
            let start = Instant::now();
            run(&mut rustc).map(|_| start.elapsed().as_secs_f64() * 1e3)
        };
        Ok((0..7).map(time).collect::<Result<Vec<_>>>()?.into_iter().fold(f64::MAX, f64::min))
    };
    for lines in [100, 1000] {
        println!("expansion of a kernel of {lines} lines: {:.0} ms", expand("#[kernel]", lines)? - expand("", lines)?);
    }
    Ok(())
}

/// Where a message of cargo's says that it put a crate.
fn artifact_folder(message: &Value) -> Option<&Path> {
    Path::new(message["filenames"][0].as_str()?).parent()
}
