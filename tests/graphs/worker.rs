//! One graph behind many threads.

use gpu_runtime::prelude::*;
use gpu_runtime::{Error, Result};
use gpu_toolkit::devices;

use crate::kernels::*;

graph! {
    Service(x: [f32; n], weights: [f32; n], scale: f32, mut echo: [f32; n]) -> (out: [f32; n]) {
        state served: [f32; n];
        accumulate(weights, &mut served);
        accumulate(x, &mut echo);
        triad(x, weights, scale) |> check(1000.0) |> rotate -> out;
    }
}

#[test]
fn each_thread_gets_its_own_results_and_its_own_failures() -> Result<()> {
    const LEN: usize = 300;
    for gpu in devices() {
        let (worker, weights) = (Service::build(&gpu, LEN)?.into_worker()?, gpu.upload(&[1.0; LEN])?);
        let client = |thread: u8| {
            for request in 0..10u8 {
                let (own, fails) = (f32::from(10 * thread + request), (thread + request).is_multiple_of(5));
                let (x, mut echo, mut out) = (vec![own; LEN], [0.5; LEN], vec![-1.0; LEN]);
                let outcome = worker.call(&x, &weights, if fails { 5000.0 } else { 2.0 }, &mut echo, &mut out);
                if fails {
                    assert!(
                        matches!(outcome, Err(Error::KernelFailed { kernel: "check", line: CHECK_LINE, .. })),
                        "{outcome:?}"
                    );
                    assert_eq!((echo, out), ([0.5; LEN], vec![-1.0; LEN]), "on {gpu}");
                } else {
                    assert_eq!((outcome, echo, out), (Ok(()), [own + 0.5; LEN], vec![own + 2.0; LEN]), "on {gpu}");
                }
            }
        };
        std::thread::scope(|scope| (0..8).for_each(|thread| _ = scope.spawn(move || client(thread))));
        assert_eq!(worker.into_graph().pin::<f32>("served")?.to_vec()?, [64.0; LEN], "on {gpu}");
    }
    Ok(())
}

#[test]
fn a_request_of_the_wrong_length_is_refused() -> Result<()> {
    let worker = Service::build(&Device::cpu(), 2)?.into_worker()?;
    let error = worker.call([1.0; 3], [1.0; 2], 1.0, [0.0; 2], [0.0; 2]).unwrap_err();
    assert_eq!(error.to_string(), "argument `x` of `Service` has 3 elements, and the graph was built for 2");
    worker.call([1.0; 2], [1.0; 2], 1.0, [0.0; 2], [0.0; 2])
}

#[test]
fn requests_can_come_from_every_thread_of_rayon() -> Result<()> {
    use rayon::prelude::*;
    const LEN: usize = 200_000;
    let (worker, ones) = (Service::build(&Device::cpu(), LEN)?.into_worker()?, vec![1.0; LEN]);
    (0..16u8).into_par_iter().try_for_each(|scale| {
        let mut out = vec![0.0; LEN];
        worker.call(&ones, &ones, scale.into(), ones.clone(), &mut out)?;
        assert_eq!(out[LEN - 1], 1.0 + f32::from(scale));
        Ok(())
    })
}
