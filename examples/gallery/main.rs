//! Six unlike kernels, written as one would for a CPU, run on the best device and checked on the host.

mod kernels;

fn main() -> gpu_runtime::Result<()> {
    let device = gpu_runtime::Device::best()?;
    println!("device: {device}");
    for (name, run, [small, _]) in kernels::ALL {
        run(&device, small, &mut |launch| launch())?;
        println!("{name}: right");
    }
    Ok(())
}
