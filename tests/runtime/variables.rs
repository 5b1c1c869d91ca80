//! Shared variables.

use gpu_runtime::prelude::*;
use gpu_runtime::{Error, IpcHandle, Layout, Result, SharedVariables, field};
use gpu_toolkit::{devices, gpu};

use crate::kernels::triad;
use crate::{message_from_parent, run_child};

#[derive(Layout, Clone, Copy, Debug, PartialEq)]
struct Layer {
    flags: u8,
    weights: [[f32; 2]; 2],
}

#[derive(Layout)]
struct Network {
    steps: u16,
    layers: [Layer; 2],
}

const NETWORK: Network = Network {
    steps: 7,
    layers: [Layer { flags: 1, weights: [[1.0, 2.0], [3.0, 4.0]] }, Layer { flags: 2, weights: [[10.0; 2]; 2] }],
};

graph! {
    Sum(first: [f32; 4], second: [f32; 4]) -> (out: [f32; 4]) {
        triad(first, second, 1.0) -> out;
    }
}

fn sum_of_layers(stream: &Stream, network: &SharedVariables<Network>) -> Result<Vec<f32>> {
    let (mut sum, mut out) = (Sum::build(stream)?, stream.zeros(4)?);
    let guard = network.read();
    sum.run(
        guard.view(field!(Network, layers[0].weights))?,
        guard.view(field!(Network, layers[1].weights))?,
        &mut out,
    )?;
    drop(guard);
    out.to_vec()
}

#[test]
fn fields_are_read_and_replaced_while_threads_use_them() -> Result<()> {
    for device in devices() {
        let network = SharedVariables::new(&device, &NETWORK)?;
        let on_two_threads = |expected: [f32; 4]| {
            std::thread::scope(|scope| {
                for _ in 0..2 {
                    scope.spawn(|| assert_eq!(sum_of_layers(&device.stream().unwrap(), &network).unwrap(), expected));
                }
            });
        };
        on_two_threads([11.0, 12.0, 13.0, 14.0]);
        network.clone().set(field!(Network, layers[1].weights[0]), &[20.0, 30.0])?;
        device.fill(network.write().view_mut(field!(Network, layers[0].weights[1]))?, 0.5)?;
        on_two_threads([21.0, 32.0, 10.5, 10.5]);
        assert_eq!(network.get(field!(Network, steps))?, 7);
        assert_eq!(network.get(field!(Network, layers[1]))?, Layer { flags: 2, weights: [[20.0, 30.0], [10.0; 2]] });
    }
    Ok(())
}

#[test]
fn an_unaligned_field_can_be_copied_and_not_viewed() -> Result<()> {
    #[derive(Layout)]
    #[layout(packed)]
    struct Packed {
        short: i16,
        long: i32,
    }
    let packed = SharedVariables::new(&Device::cpu(), &Packed { short: 1, long: -2 })?;
    assert_eq!(packed.get(field!(Packed, long))?, -2);
    let error = packed.read().view(field!(Packed, long)).unwrap_err();
    assert_eq!(error.to_string(), "argument `field` of `view` lies at offset 2, and a kernel needs a multiple of 4");
    assert!(matches!(packed.export(), Err(Error::Unsupported { .. })));
    assert!(matches!("1-2-3".parse::<IpcHandle>(), Err(Error::BadSetting { .. })));
    Ok(())
}

#[test]
fn a_second_process_reads_and_changes_them() -> Result<()> {
    let Some(gpu) = gpu() else { return Ok(()) };
    if let Some(handle) = message_from_parent() {
        // SAFETY: the parent keeps the variables, and leaves them alone, until this process ends.
        let (network, layer) = unsafe {
            (SharedVariables::import(&gpu, handle.parse()?)?, SharedVariables::<Layer>::import(&gpu, handle.parse()?))
        };
        assert!(layer.unwrap_err().to_string().contains("another layout"));
        assert_eq!(sum_of_layers(&gpu, &network)?, [11.0, 12.0, 13.0, 14.0]);
        return network.set(field!(Network, steps), &8);
    }
    let network = SharedVariables::new(&gpu, &NETWORK)?;
    run_child(&network.export()?.to_string());
    assert_eq!(network.get(field!(Network, steps))?, 8);
    Ok(())
}
