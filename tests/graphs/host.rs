//! Host functions and taps.

use std::sync::mpsc::{Sender, channel};

use gpu_runtime::prelude::*;
use gpu_runtime::{Error, Result};

use crate::kernels::*;
use crate::settings;

fn largest(x: &[f32], count: usize, factor: f32, out: &mut [f32]) -> Result<(), String> {
    let mut sorted = x.to_vec();
    sorted.sort_by(|a, b| b.total_cmp(a));
    assert!(factor > 0.0, "the factor is {factor}");
    let chosen = sorted.get(..count).ok_or(format!("there are only {}", x.len()))?;
    out.iter_mut().zip(chosen).for_each(|(out, value)| *out = value * factor);
    Ok(())
}

fn reverse(x: &mut [f32]) {
    x.reverse();
}

graph! {
    Mixed(x: [f32; n], count: usize, factor: f32) -> (out: [f32; n]) {
        x |> check(100.0) |> squares |> host largest(count, factor) -> best;
        host reverse(&mut best);
        offset(best, 0.5) -> out;
    }

    Watched(mut x: [f32; 1], const seen: Sender<f32>) {
        let more: [u32; 1];
        is_below(x, 5.0) -> more;
        while more {
            x |> double::<f32> |> tap(move |values| seen.send(values[0])) |> offset(1.0) -> x;
            is_below(x, 10.0) -> more;
        }
    }
}

#[test]
fn host_functions_take_pins_and_scalars_and_can_fail() -> Result<()> {
    for (gpu, optimize) in settings() {
        let (mut graph, mut out) = (Mixed::build_with(&gpu, optimize, 3)?, gpu.zeros(3)?);
        let mut run = |last, count, factor| {
            graph.run(gpu.upload(&[2.0, -3.0, last])?, count, factor, &mut out)?;
            out.to_vec()
        };
        assert_eq!(run(1.0, 3, 1.0)?, [1.5, 4.5, 9.5], "{optimize} on {gpu}");
        assert_eq!(
            run(1.0, 4, 1.0).unwrap_err().to_string(),
            "in node `Mixed/largest`: the host function failed: there are only 3"
        );
        assert!(run(1.0, 1, -1.0).unwrap_err().to_string().ends_with("it panicked: the factor is -1"));
        assert!(matches!(run(200.0, 4, 1.0), Err(Error::KernelFailed { kernel: "check", .. })), "{optimize} on {gpu}");
        assert_eq!(run(4.0, 1, 2.0)?, [0.5, 0.5, 32.5], "{optimize} on {gpu}");
    }
    Ok(())
}

#[test]
fn a_tap_sees_each_value_and_passes_it_on() -> Result<()> {
    for (gpu, optimize) in settings() {
        let ((sender, seen), mut x) = (channel(), gpu.upload(&[1.0])?);
        Watched::build_with(&gpu, optimize, sender)?.run(&mut x)?;
        assert_eq!((seen.iter().collect(), x.to_vec()?), (vec![2.0, 6.0, 14.0], vec![15.0]), "{optimize} on {gpu}");
    }
    Ok(())
}
