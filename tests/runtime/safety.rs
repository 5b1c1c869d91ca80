//! Safe code that tries to reach memory that it should not. The attempts that must not compile are in `tests/ui/safety`.

use std::future::IntoFuture;
use std::mem::forget;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::task::{Context, Waker};

use gpu_runtime::prelude::*;
use gpu_runtime::{Argument, Error, Result, SharedVariables};
use gpu_toolkit::devices;

use crate::kernels::triad;

const LEN: usize = 1000;

graph! {
    Tripled(x: [f32; n]) -> (out: [f32; n]) {
        triad(x, x, 1.0) -> doubled;
        triad(doubled, x, 1.0) -> out;
    }
}

/// Writes over whatever memory has just been given back.
fn reuse_memory(device: &Device) -> Result<()> {
    let stream = device.stream()?;
    let mut buffers = (0..4).map(|_| stream.scratch(LEN)).collect::<Result<Vec<_>>>()?;
    buffers.iter_mut().try_for_each(|buffer| stream.fill(buffer, f32::NAN))?;
    stream.pinned(LEN)?.fill(f32::NAN);
    stream.wait()
}

#[test]
fn forgetting_what_waits_only_leaks_it() -> Result<()> {
    for device in devices() {
        let (mut x, mut out, mut ones) = (device.zeros(LEN)?, device.zeros(LEN)?, device.pinned(LEN)?);
        ones.fill(1.0);
        forget(device.start_upload(ones, &mut x)?);
        triad(device.with_shape(Shape::grid(1)), &x, &x, 1.0, &mut out)?;
        let mut download = Box::pin(device.start_download(&x, device.pinned(LEN)?)?.finished());
        let mut event = Box::pin(device.record()?.into_future());
        let context = &mut Context::from_waker(Waker::noop());
        _ = (download.as_mut().poll(context), event.as_mut().poll(context));
        forget((download, event));
        drop(x);
        reuse_memory(&device)?;
        assert_eq!(out.to_vec()?, [2.0; LEN], "on {device}");
    }
    Ok(())
}

#[test]
fn variables_outlive_their_handle_and_a_forgotten_guard() -> Result<()> {
    for device in devices() {
        let (variables, mut out) = (SharedVariables::new(&device, &[[1.0f32; LEN]])?, device.zeros(LEN)?);
        let guard = variables.read();
        let x = guard.view(field!([[f32; LEN]; 1], [0]))?;
        triad(device.with_shape(Shape::grid(1)), x, x, 2.0, &mut out)?;
        forget(guard);
        drop(variables);
        reuse_memory(&device)?;
        assert_eq!(out.to_vec()?, [3.0; LEN], "on {device}");
    }
    Ok(())
}

#[test]
fn a_graph_and_its_buffers_can_be_dropped_in_any_order() -> Result<()> {
    for device in devices() {
        let (mut graph, mut out) = (Tripled::build_with(&device.stream()?, Optimize::None, LEN)?, device.zeros(LEN)?);
        graph.run(device.upload(&[5.0; LEN])?, device.zeros(LEN)?)?;
        let bystanders = [device.upload(&[7.0; LEN])?, device.upload(&[7.0; LEN])?];
        // This is refused after its first argument has taken the place of the dropped one.
        assert!(graph.run(device.upload(&[4.0; LEN])?, device.zeros(1)?).is_err());
        graph.run(device.upload(&[1.0; LEN])?, &mut out)?;
        drop(graph);
        reuse_memory(&device)?;
        assert_eq!(out.to_vec()?, [3.0; LEN], "on {device}");
        assert_eq!([bystanders[0].to_vec()?, bystanders[1].to_vec()?], [[7.0; LEN]; 2], "on {device}");
    }
    Ok(())
}

#[test]
fn a_pin_is_of_no_use_outside_its_graph() -> Result<()> {
    for device in devices() {
        let builder = GraphBuilder::new(&device, "gone");
        let (x, mut out) = (builder.input::<f32>("x", LEN)?, builder.output("out", LEN)?);
        drop(builder.build()?);
        let other = GraphBuilder::new(&device, "other");
        let _same_places = (other.input::<f32>("x", 1)?, other.output::<f32>("out", 1)?);
        for outcome in [triad(&device, x, x, 1.0, &mut out), other.copy(x, &mut out), out.to_vec().map(drop)] {
            assert!(matches!(outcome, Err(Error::BadArgument { .. })), "on {device}");
        }
    }
    Ok(())
}

#[test]
fn pins_whose_sizes_add_up_past_the_address_space_are_refused() -> Result<()> {
    for device in devices() {
        for count in [2, 3] {
            let builder = GraphBuilder::new(&device, "vast");
            (0..count).try_for_each(|_| builder.state::<u8>("state", isize::MAX as usize - 255).map(drop))?;
            assert!(matches!(builder.build(), Err(Error::OutOfMemory { .. })), "on {device}");
        }
    }
    Ok(())
}

#[test]
fn a_graph_refuses_a_view_that_its_fill_would_meet_unaligned() -> Result<()> {
    for device in devices() {
        let builder = GraphBuilder::new(&device, "paint");
        builder.fill(builder.in_place("pixels", 2)?, [1u8, 2, 3, 4])?;
        let (mut graph, mut bytes) = (builder.build()?, device.zeros::<u8>(12)?);
        let mut run = |start| graph.run(&[Argument::view_mut(bytes.slice_mut(start..start + 8).cast::<[u8; 4]>())]);
        assert!(run(1).unwrap_err().to_string().contains("must be aligned to 4"), "on {device}");
        run(4)?;
        assert_eq!(bytes.to_vec()?, [0, 0, 0, 0, 1, 2, 3, 4, 1, 2, 3, 4], "on {device}");
    }
    Ok(())
}

#[test]
fn a_loop_that_a_panic_has_left_open_is_not_built() {
    let builder = GraphBuilder::new(&Device::cpu(), "torn");
    catch_unwind(AssertUnwindSafe(|| builder.repeat(2usize, || panic!("while recording")))).unwrap_err();
    assert!(builder.build().unwrap_err().to_string().contains("half recorded"));
}
