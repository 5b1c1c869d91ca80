//! Prints the largest error of each math function on the CPU, in ulp.

use gpu_toolkit::accuracy::{Float, Function, Report, measure, table};

fn on_host<T: Float>(function: &Function, samples: usize) -> Report<T> {
    let report = measure(function, samples, |arguments| T::on_host(function, arguments));
    assert!(report.worst <= function.bound, "`{}` is past its bound: {report:?}", function.name);
    report
}

fn main() {
    print!("{}", table(|function| on_host(function, 4_000_000), |function| on_host(function, 400_000)));
}
