//! The kernels of the `gallery` example, with their bounds checks, beside the same in `peers/gallery.cu`.

#[path = "../examples/gallery/kernels/mod.rs"]
mod kernels;

use gpu_toolkit::measure::{Bench, Measure};

fn main() -> gpu_runtime::Result<()> {
    let bench = Bench::start();
    let device = bench.device()?;
    for (name, run, sizes) in kernels::ALL.into_iter().filter(|kernel| bench.wants(kernel.0)) {
        let case = (&*format!("gallery {name}"), "ours");
        run(&device, sizes[usize::from(bench.is_timed())], &mut |launch| {
            bench.time(&device, case, &[Measure::Device], launch)
        })?;
    }
    Ok(())
}
