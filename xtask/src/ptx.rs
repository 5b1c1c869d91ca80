//! Has NVIDIA's assembler check the PTX that we emit. It needs no GPU.

use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Mutex;

use crate::{Result, cargo, make_empty, run, workspace};

const CHIPS: [u32; 3] = [75, 90, 120];

/// Runs the tests, which write each kernel that they load to the folder that this returns.
pub fn collect() -> Result<PathBuf> {
    let folder = workspace().join("target/ptx");
    make_empty(&folder)?;
    run(cargo(&["test", "--workspace", "--features=nn"]).env("GPU_DUMP_PTX", &folder).stdout(Stdio::inherit()))?;
    Ok(folder)
}

pub fn assemble(folder: &Path) -> Result {
    let mut files = Vec::new();
    for file in std::fs::read_dir(folder).map_err(|error| format!("can't read {}: {error}", folder.display()))? {
        files.extend(Some(file?.path()).filter(|path| path.extension().is_some_and(|extension| extension == "ptx")));
    }
    if files.is_empty() {
        return Err(format!("{} has no PTX", folder.display()).into());
    }
    let pending = Mutex::new(files.iter());
    let work = || std::iter::from_fn(|| pending.lock().ok()?.next()).try_for_each(|file| assemble_file(file));
    std::thread::scope(|scope| {
        let cores = std::thread::available_parallelism().map_or(1, NonZero::get);
        let workers: Vec<_> = (0..cores).map(|_| scope.spawn(work)).collect();
        workers.into_iter().try_for_each(|worker| worker.join().expect("assembling does not panic"))
    })?;
    println!("ptxas assembled {} modules", files.len());
    Ok(())
}

fn assemble_file(file: &Path) -> Result {
    let ptx = std::fs::read_to_string(file)?;
    for chip in chips(&ptx).ok_or_else(|| format!("{} has no `.target`", file.display()))? {
        let mut ptxas = Command::new("ptxas");
        ptxas.arg(format!("--gpu-name={chip}")).arg("--output-file").arg(file.with_extension("cubin")).arg(file);
        // A module that is meant to be linked leaves names undefined.
        run(ptxas.args([".extern .func", ".extern .global"].iter().any(|name| ptx.contains(name)).then_some("-c")))?;
    }
    Ok(())
}

/// Those of `CHIPS` that can run `ptx`, or the one chip that it is specific to.
fn chips(ptx: &str) -> Option<Vec<String>> {
    let mut words = ptx.split([' ', '\t', '\r', '\n', ',']).skip_while(|&word| word != ".target");
    let target = words.find_map(|word| word.strip_prefix("sm_"))?;
    Some(match target.parse::<u32>() {
        Ok(least) => CHIPS.iter().filter(|&&chip| chip >= least).map(|chip| format!("sm_{chip}")).collect(),
        Err(_) => vec![format!("sm_{target}")],
    })
}

#[cfg(test)]
mod tests {
    use super::chips;

    #[test]
    fn a_module_is_assembled_for_the_chips_that_can_run_it() {
        assert_eq!(chips(".version 6.3\n.target sm_70\n").unwrap(), ["sm_75", "sm_90", "sm_120"]);
        assert_eq!(chips(".target sm_80, debug").unwrap(), ["sm_90", "sm_120"]);
        assert_eq!(chips(".target\tsm_90a\r\n").unwrap(), ["sm_90a"]);
        assert_eq!(chips(".version 6.3"), None);
    }
}
