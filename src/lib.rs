//! What the examples, tests and benchmarks of the workspace share.

pub mod accuracy;
pub mod fragments;
pub mod measure;
pub mod sample;

// The example `train` needs these. A dev-dependency can't be optional, so it would slow the build of every example.
#[cfg(feature = "nn")]
use {anyhow as _, indicatif as _, pico_args as _, safetensors as _, tempfile as _};

use gpu_runtime::{Device, DeviceKind};

/// The CPU, the simulator, and the [GPU](gpu) if there is one. Each has a new stream, so tests can run side by side.
pub fn devices() -> Vec<Device> {
    [Device::cpu(), Device::simulator()].into_iter().chain(gpu()).collect()
}

/// The best GPU. Without one it says so and gives `None`, so that a test can skip that part.
///
/// # Panics
/// If the driver is broken, or `GPU_DEVICE` names a GPU that does not open.
pub fn gpu() -> Option<Device> {
    let device = Device::best().expect("the best device opens");
    if matches!(device.kind(), DeviceKind::Cuda(_)) {
        return Some(device);
    }
    // Past the test harness's capture, once.
    static NOTICE: std::sync::Once = std::sync::Once::new();
    NOTICE.call_once(|| {
        _ = std::io::Write::write_all(
            &mut std::io::stderr(),
            b"no GPU in use: the GPU parts of these tests are skipped\n",
        );
    });
    None
}

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
mod readme {}

#[cfg(doctest)]
#[doc = include_str!("../docs/language.md")]
mod language_manual {}

#[cfg(doctest)]
#[doc = include_str!("../docs/tutorial.md")]
mod tutorial_manual {}

#[cfg(doctest)]
#[doc = include_str!("../docs/porting.md")]
mod porting_manual {}

#[cfg(doctest)]
#[doc = include_str!("../docs/runtime.md")]
mod runtime_manual {}

#[cfg(doctest)]
#[doc = include_str!("../docs/simulator.md")]
mod simulator_manual {}

#[cfg(doctest)]
#[doc = include_str!("../docs/templates.md")]
mod templates_manual {}

#[cfg(doctest)]
#[doc = include_str!("../docs/graphs.md")]
mod graphs_manual {}

#[cfg(doctest)]
#[doc = include_str!("../docs/kernels.md")]
mod kernels_manual {}

#[cfg(all(doctest, feature = "nn"))]
#[doc = include_str!("../docs/networks.md")]
mod networks_manual {}
