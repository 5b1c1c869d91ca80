//! Prints the largest error of each math function in a kernel on the best device, in ulp.

mod kernels;

use gpu_toolkit::accuracy::{Float, Function, Report, table};

fn within_bound<T: Float>(function: &Function, report: Report<T>) -> Report<T> {
    assert!(report.worst <= function.bound, "`{}` is past its bound: {report:?}", function.name);
    report
}

fn main() -> gpu_runtime::Result<()> {
    let device = gpu_runtime::Device::best()?;
    let single = |function: &Function| within_bound(function, kernels::of_single(&device, function, 4_000_000));
    let double = |function: &Function| within_bound(function, kernels::of_double(&device, function, 100_000));
    print!("# {device}\n{}", table(single, double));
    Ok(())
}
