//! Calls into another library as graph nodes. That library is played by a second stream's kernel, so it runs anywhere.

use gpu_runtime::interop::external;
use gpu_runtime::prelude::*;
use gpu_runtime::{Argument, Result};
use gpu_toolkit::devices;

use crate::{assert_refused, increment, triad};

/// `out = x + scale * x`, by code that knows only addresses and the stream.
fn scale_elsewhere(
    launcher: impl Launcher,
    stream: &Stream,
    x: impl AsView<f32>,
    scale: impl Scalar<f32>,
    mut out: impl AsViewMut<f32>,
) -> Result<()> {
    let (stream, len) = (stream.clone(), x.as_view().len());
    let arguments = (x.as_view(), gpu_runtime::ScalarPin::new(scale), out.as_view_mut());
    external(launcher, "elsewhere", arguments, move |(x, scale, mut out)| {
        // SAFETY: both are lent on this stream, and have `len` elements.
        let (x, out) = unsafe { (stream.foreign(x.as_ptr(), len)?, stream.foreign_mut(out.as_mut_ptr(), len)?) };
        triad(&stream, &x, &x, scale, out)
    })
}

graph! {
    Between(const stream: Stream, x: [f32; n], scale: f32, turns: usize) -> (out: [f32; n]) {
        triad(x, x, 1.0) -> doubled: [f32; n];
        repeat turns {
            scale_elsewhere(&stream, doubled, scale) -> scaled: [f32; n];
            increment(&mut scaled);
            scaled -> out;
        }
    }
}

#[test]
fn a_node_gets_each_runs_buffers_and_scalars_between_its_neighbours() -> Result<()> {
    for gpu in devices() {
        let mut graph = Between::build(&gpu, 2, Stream::clone(&gpu))?;
        for scale in [1.0, 3.0] {
            let (x, mut out) = (gpu.upload(&[1.0, scale])?, gpu.zeros(2)?);
            graph.run(&x, scale, 2, &mut out)?;
            assert_eq!(out.to_vec()?, [1.0, scale].map(|x| 2.0 * x * (1.0 + scale) + 1.0));
            let profile = graph.profile(&x, scale, 1, &mut out)?.to_string();
            assert!(profile.contains("elsewhere"), "{profile}");
        }
    }
    Ok(())
}

#[test]
fn the_same_function_is_a_plain_call() -> Result<()> {
    for gpu in devices() {
        let (x, mut out) = (gpu.upload(&[1.0, 2.0, 3.0])?, gpu.zeros(3)?);
        scale_elsewhere(&gpu, &gpu, x.slice(1..), 2.0, out.slice_mut(..2))?;
        assert_eq!(out.to_vec()?, [6.0, 9.0, 0.0]);
    }
    Ok(())
}

#[test]
fn errors_and_panics_name_the_call_and_its_node() -> Result<()> {
    for gpu in devices() {
        let x = gpu.zeros::<u8>(1)?;
        assert_refused(external(&gpu, "f", (&x,), |_| Err::<(), _>(7)), "the call of `f` failed: 7");
        let builder = GraphBuilder::new(&gpu, "g");
        external(&builder, "f", (builder.input::<u8>("x", 1)?,), |(x,)| Ok::<_, ()>(x.slice(2..).as_ptr()))?;
        let outcome = builder.build()?.run(&[Argument::view(x.as_view())]);
        assert_refused(outcome, "in node `g/f`: the call of `f` failed: it panicked: range start index 2");
        gpu.wait()?;
    }
    Ok(())
}

#[test]
fn memory_of_another_device_is_not_lent() -> Result<()> {
    let x = Device::simulator().zeros::<u8>(1)?;
    assert_refused(Device::cpu().lend((&x,), |_| ()), "argument `0` of `lend` is on another device");
    Ok(())
}
