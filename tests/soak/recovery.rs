//! A device goes on working after it has run out of memory, and after its kernels have failed.

use gpu_runtime::prelude::*;
use gpu_runtime::{Error, Result};

use crate::kernels::{Stirring, stir, stirring_on_host};
use crate::{alone, devices};

/// More than any machine can address.
const TOO_MANY: usize = 1 << 58;

/// Fails in one thread, before a barrier that the others of its block wait at.
#[kernel(block = 64)]
fn divide_and_add(x: &[u32], out: &mut [u32]) {
    for row in blocks(out.len()) {
        let total = block::reduce(60 / x[row * 64 + thread::index()], |a, b| a + b);
        block::once(|| out[row] = total);
    }
}

/// On a GPU, this takes all the memory for a moment, from other processes too.
#[test]
fn running_out_of_memory_leaves_the_device_usable() -> Result<()> {
    let _turn = alone();
    for device in devices() {
        use_in_every_way(&device)?;
        let (x, mut out) = (device.upload(&[7; 100])?, device.zeros(100)?);
        stir(&device, &x, 7, &mut out)?;
        assert_eq!(device.zeros::<u8>(TOO_MANY).unwrap_err(), Error::OutOfMemory { bytes: TOO_MANY });
        let graph = Stirring::build_with(&device, Optimize::None, TOO_MANY);
        assert!(matches!(graph, Err(Error::OutOfMemory { .. })), "on {device}");

        let hoard = take_all_memory(&device);
        stir(&device, &x, 0, &mut out)?;
        assert_eq!(out.to_vec()?, [7; 100], "on {device}");
        // The driver may have room left for some of this, and what runs must be right.
        let outcome = use_in_every_way(&device);
        println!("{device}: with {} bytes taken: {outcome:?}", hoard.iter().map(Buffer::len).sum::<usize>());
        drop(hoard);
        device.release_pooled_memory()?;
        use_in_every_way(&device)?;
    }
    Ok(())
}

#[test]
fn failed_kernels_leave_the_device_usable() -> Result<()> {
    let _turn = alone();
    for device in devices() {
        for failing in [0, 31, 64, 255] {
            let divisors: Vec<_> = (0..256).map(|index| u32::from(index != failing)).collect();
            let (x, mut out) = (device.upload(&divisors)?, device.zeros(4)?);
            divide_and_add(&device, &x, &mut out)?;
            stir(&device, x.slice(..3), 0, &mut out)?;
            assert!(matches!(device.wait(), Err(Error::KernelFailed { kernel: "divide_and_add", .. })), "on {device}");
            divide_and_add(&device, device.upload(&[30; 256])?, &mut out)?;
            assert_eq!(out.to_vec()?, [128; 4], "on {device}");
            use_in_every_way(&device)?;
        }
    }
    Ok(())
}

/// The host's is left alone: asking for all of that gets a process killed, not refused.
fn take_all_memory(device: &Device) -> Vec<Buffer<u8>> {
    let total = device.memory().map_or(0, |memory| memory.total_bytes);
    let sizes = std::iter::successors(Some(total / 2), |bytes| Some(bytes / 4)).take_while(|&bytes| bytes >= 1 << 19);
    let take = |bytes| match device.scratch(bytes) {
        Err(Error::OutOfMemory { .. }) => None,
        outcome => Some(outcome.unwrap()),
    };
    sizes.flat_map(|bytes| std::iter::from_fn(move || take(bytes))).collect()
}

/// Takes a new stream, buffers and a graph, and checks their result.
fn use_in_every_way(device: &Device) -> Result<()> {
    let (stream, mut expected) = (device.stream()?, [0; 100]);
    let (x, mut out, mut total) = (stream.upload(&[3; 100])?, stream.zeros(100)?, device.zeros(1)?);
    Stirring::build(&stream, 100)?.run(&x, 9, 2, &mut out)?;
    gpu_kernels::sum(device, &out, &mut total)?;
    stirring_on_host(&[3; 100], 9, 2, &mut expected);
    assert_eq!(total.to_vec()?, [expected[0] * 100], "on {device}");
    Ok(())
}
