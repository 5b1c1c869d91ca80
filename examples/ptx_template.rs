//! A layer of a neural network in hand-written PTX, with every offset worked out at compile time.

use gpu_runtime::prelude::*;
use gpu_runtime::{Result, SharedVariables};
use gpu_toolkit::fragments::warp_sum;

const INPUTS: usize = 32;
const OUTPUTS: usize = 4;

#[derive(Layout, Clone, Copy)]
struct Layer {
    weights: [[f32; INPUTS]; OUTPUTS],
    bias: [f32; OUTPUTS],
}

#[derive(Layout)]
struct Network {
    steps: u16,
    layers: [Layer; 2],
}

ptx! {
    /// `y = max(weights * x + bias, 0)` for one layer. Training also keeps the sums from before the `max`.
    unsafe node dense<const LAYER: usize, const TRAINING: bool>(
        #[ptr(align = 4)] network: &[u8],
        x: &[f32; INPUTS],
        sums: &mut [f32; OUTPUTS],
        y: &mut [f32; OUTPUTS],
    ) {
        // A warp for each output, and a lane for each input.
        kernel forward .reqntid @(INPUTS) {
            .reg .pred %others;
            .reg .b32 %input, %output, %weight;
            .reg .b64 %pins, %network, %at;
            .reg .f32 %sum, %term;
            ld.param.u64 %pins, [pins];
            ld.param.u64 %network, [network];
            mov.u32 %input, %tid.x;
            mov.u32 %output, %ctaid.x;

            mad.wide.u32 %at, %input, 4, %pins;
            ld.global.f32 %sum, [%at + pin_offset(x)];
            mad.lo.u32 %weight, %output, @(INPUTS), %input;
            mad.wide.u32 %at, %weight, 4, %network;
            ld.global.f32 %term, [%at + offset_of(Network, layers[LAYER].weights)];
            mul.rn.f32 %sum, %sum, %term;
            @(include warp_sum(%sum, @(INPUTS as u32)));

            setp.ne.u32 %others, %input, 0;
            @%others ret;
            mad.wide.u32 %at, %output, 4, %network;
            ld.global.f32 %term, [%at + offset_of(Network, layers[LAYER].bias)];
            add.rn.f32 %sum, %sum, %term;
            mad.wide.u32 %at, %output, 4, %pins;
            @(if TRAINING) {
                st.global.f32 [%at + pin_offset(sums)], %sum;
            }
            max.f32 %sum, %sum, 0.0;
            st.global.f32 [%at + pin_offset(y)], %sum;
        }

        launch {
            require(network.len() == Network::SIZE, "`network` is not a `Network`")?;
            forward<<<OUTPUTS, INPUTS>>>;
        }
    }
}

fn main() -> Result<()> {
    type Node = dense<1, true>;
    println!("{}\n{}\n", Node::PTX, Network::DESCRIPTION);
    for pin in Node::PINS {
        println!("pin_offset({}) = {}", pin.name, pin.offset);
    }

    let gpu = Device::best()?;
    let network = SharedVariables::<Network>::zeroed(&gpu)?;
    let layer = Layer { weights: [-1.0, 0.0, 0.5, 1.0].map(|weight| [weight; INPUTS]), bias: [1.0; OUTPUTS] };
    network.set(field!(Network, layers[1]), &layer)?;
    let (x, mut sums, mut y) = (gpu.upload(&[0.25; INPUTS])?, gpu.zeros(OUTPUTS)?, gpu.zeros(OUTPUTS)?);
    dense::<1, true>(&gpu, network.read().bytes(), &x, &mut sums, &mut y)?;

    let (sums, y) = (sums.to_vec()?, y.to_vec()?);
    println!("\non {}: sums = {sums:?}, y = {y:?}", gpu.name());
    assert_eq!((sums, y), (vec![-7.0, 1.0, 5.0, 9.0], vec![0.0, 1.0, 5.0, 9.0]));
    Ok(())
}
