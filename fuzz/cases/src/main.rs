//! Runs the batch that was built in: all of it, or the seeds that are given as arguments.

use std::env;
use std::error::Error;
use std::process::ExitCode;

include!(env!("BATCH"));

fn main() -> Result<ExitCode, Box<dyn Error>> {
    let seeds = env::args().skip(1).map(|seed| seed.parse()).collect::<Result<Vec<u64>, _>>()?;
    if let Some(seed) = seeds.iter().find(|&&seed| CASES.iter().all(|case| case.seed != seed)) {
        return Err(format!("seed {seed} is not in this batch").into());
    }
    let chosen: Vec<_> = CASES.iter().filter(|case| seeds.is_empty() || seeds.contains(&case.seed)).collect();
    Ok(if gpu_fuzz_cases::run(&chosen)? == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

#[test]
fn every_device_agrees_with_rustc() -> gpu_runtime::Result<()> {
    assert_eq!(gpu_fuzz_cases::run(&Vec::from_iter(CASES))?, 0);
    Ok(())
}
