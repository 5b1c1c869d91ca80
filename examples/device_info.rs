//! Prints the driver's version, and the memory and attributes of each GPU.

use gpu_runtime::{Device, Error, Result};

fn main() -> Result<()> {
    match Device::driver_version() {
        Ok((major, minor)) => println!("driver: CUDA {major}.{minor}"),
        Err(Error::NoDriver) => println!("driver: none"),
        Err(error) => return Err(error),
    }
    let count = Device::cuda_count()?;
    println!("GPUs: {count}");
    for ordinal in 0..count {
        let gpu = Device::cuda(ordinal)?;
        let memory = gpu.memory()?;
        println!("\n{gpu}: {} of {} MiB free", memory.free_bytes >> 20, memory.total_bytes >> 20);
        println!("{:#?}", gpu.properties()?);
    }
    println!("best device: {}", Device::best()?);
    Ok(())
}
