//! Streams, events and asynchronous copies.

use std::future::IntoFuture;
use std::sync::Arc;
use std::task::{Context, Poll, Wake};
use std::thread::{self, Thread};

use gpu_runtime::prelude::*;
use gpu_runtime::{DeviceKind, Error, Result};
use gpu_toolkit::devices;

use crate::kernels::triad;

/// On a GPU, long enough for a single block that work out of order would overtake it.
fn length(device: &Device) -> usize {
    if matches!(device.kind(), DeviceKind::Cuda(_)) { 1 << 21 } else { 500 }
}

fn slowly(stream: &Stream) -> impl Launcher {
    stream.with_shape(Shape::grid(1))
}

fn all_equal(buffer: &Buffer<f32>, expected: f32) -> Result<bool> {
    Ok(buffer.to_vec()?.iter().all(|&value| value == expected))
}

#[test]
fn an_event_joins_two_streams() -> Result<()> {
    for device in devices() {
        let (len, other) = (length(&device), device.stream()?);
        let (ones, mut out) = (device.upload(&vec![1.0; len])?, device.zeros(len)?);
        let start = device.record()?;
        triad(slowly(&device), &ones, &ones, 1.0, &mut out)?;
        let first = device.record()?;
        other.wait_for(&first)?;
        let second = other.record()?;
        second.wait()?;
        assert!(first.is_done()?, "on {device}");
        assert!(second.elapsed_since(&start)? >= first.elapsed_since(&start)?, "on {device}");
        assert!(!first.elapsed_since(&start)?.is_zero() && all_equal(&out, 2.0)?, "on {device}");
    }
    Ok(())
}

#[test]
fn work_on_another_stream_waits_for_what_conflicts_with_it() -> Result<()> {
    for device in devices() {
        let (len, other) = (length(&device), device.stream()?);
        let (mut x, mut y, mut z) = (device.upload(&vec![1.0; len])?, device.zeros(len)?, other.zeros(len)?);
        triad(slowly(&device), &x, &x, 1.0, &mut y)?;
        // A write after a read, and a read after a write.
        other.fill(&mut x, 10.0)?;
        triad(&other, &y, &x, 1.0, &mut z)?;
        assert!(all_equal(&z, 12.0)?, "on {device}");
    }
    Ok(())
}

#[test]
fn dropped_memory_is_not_reused_under_running_work() -> Result<()> {
    for device in devices() {
        let (len, other) = (length(&device) + 1, device.stream()?);
        let (x, mut y) = (device.upload(&vec![1.0; len])?, device.zeros(len)?);
        triad(slowly(&other), &x, &x, 1.0, &mut y)?;
        drop((x, other));
        let _zeros = device.zeros::<f32>(len)?;
        assert!(all_equal(&y, 2.0)?, "on {device}");
    }
    Ok(())
}

#[test]
fn a_failure_reaches_the_streams_that_used_its_result_and_no_others() -> Result<()> {
    for device in devices() {
        let (user, bystander) = (device.stream()?, device.stream()?);
        let (x, mut y, mut z) = (bystander.upload(&[1.0; 4])?, device.zeros(4)?, user.zeros(4)?);
        triad(&device, x.slice(1..), &x, 1.0, &mut y)?;
        triad(&user, &y, &y, 1.0, &mut z)?;
        assert!(matches!(z.to_vec(), Err(Error::KernelFailed { .. })), "on {device}");
        assert!(all_equal(&x, 1.0)?, "on {device}");
        assert!(matches!(device.record()?.wait(), Err(Error::KernelFailed { .. })), "on {device}");
        device.wait()?;
    }
    Ok(())
}

#[test]
fn a_failure_follows_its_result_through_streams_that_are_gone() -> Result<()> {
    for device in devices() {
        for drops_streams in [false, true] {
            let (first, second) = (device.stream()?, device.stream()?);
            let (x, mut y, mut z) = (first.upload(&[1.0; 4])?, first.zeros(4)?, second.zeros(4)?);
            let mut last = device.zeros(4)?;
            triad(&first, x.slice(1..), &x, 1.0, &mut y)?;
            second.copy(&y, &mut z)?;
            device.copy(&z, &mut last)?;
            let _kept = (!drops_streams).then_some((x, y, z, first, second));
            assert!(matches!(last.to_vec(), Err(Error::KernelFailed { .. })), "on {device}");
            device.wait()?;
        }
    }
    Ok(())
}

#[test]
fn threads_share_a_stream_and_have_their_own() -> Result<()> {
    for device in devices() {
        let ones = device.upload(&[1.0; 300])?;
        let work = |stream: Stream, scale: f32| -> Result<()> {
            for round in 0..20u8 {
                let mut out = stream.scratch(300)?;
                triad(&stream, &ones, &ones, scale + f32::from(round), &mut out)?;
                stream.wait()?;
                assert!(all_equal(&out, 1.0 + scale + f32::from(round))?, "on {device}");
            }
            Ok(())
        };
        let streams = [device.stream()?, device.stream()?, Stream::clone(&device), Stream::clone(&device)];
        thread::scope(|scope| {
            let threads = streams.into_iter().zip([100.0, 200.0, 300.0, 400.0]);
            let threads: Vec<_> = threads.map(|(stream, scale)| scope.spawn(move || work(stream, scale))).collect();
            threads.into_iter().try_for_each(|thread| thread.join().unwrap())
        })?;
    }
    Ok(())
}

#[test]
fn pinned_copies_keep_their_place_in_the_stream() -> Result<()> {
    for device in devices() {
        let len = length(&device);
        let (mut x, mut y, mut source) = (device.zeros(len)?, device.zeros(len)?, device.pinned(len)?);
        source.fill(3.0);
        let upload = device.start_upload(source, &mut x)?;
        triad(slowly(&device), &x, &x, 2.0, &mut y)?;
        let download = device.start_download(&y, upload.wait()?)?;
        drop((x, y));
        assert!(block_on(download.finished())?.iter().all(|&value| value == 9.0), "on {device}");
        let error = device.start_upload(device.pinned::<u8>(2)?, device.zeros(3)?).unwrap_err();
        assert_eq!(error, Error::LengthMismatch { source: 2, destination: 3 });
    }
    Ok(())
}

#[test]
fn an_awaited_event_reports_a_failure() -> Result<()> {
    for device in devices() {
        let (x, mut out) = (device.zeros(length(&device))?, device.zeros(length(&device))?);
        triad(slowly(&device), &x, x.slice(1..), 1.0, &mut out)?;
        assert!(matches!(block_on(device.record()?), Err(Error::KernelFailed { .. })), "on {device}");
        block_on(device.record()?)?;
    }
    Ok(())
}

/// The smallest executor.
fn block_on<T>(future: impl IntoFuture<Output = T>) -> T {
    struct Unpark(Thread);
    impl Wake for Unpark {
        fn wake(self: Arc<Self>) {
            self.0.unpark();
        }
    }
    let (mut future, waker) = (std::pin::pin!(future.into_future()), Arc::new(Unpark(thread::current())).into());
    loop {
        match future.as_mut().poll(&mut Context::from_waker(&waker)) {
            Poll::Ready(output) => return output,
            Poll::Pending => thread::park(),
        }
    }
}
