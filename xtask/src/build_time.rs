//! Times the builds that a user of one kernel waits for.

use std::fs;
use std::time::Instant;

use crate::{Result, cargo, make_empty, run, workspace};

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
    build("rebuild after an edit of the kernel")
}
