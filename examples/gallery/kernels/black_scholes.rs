//! The prices of European calls and puts.

use std::f32::consts::FRAC_1_SQRT_2;

use gpu_runtime::Result;
use gpu_runtime::prelude::*;

use super::{Runner, check, uniform};

#[device]
fn normal_cdf(x: f32) -> f32 {
    0.5 * math::single::erfc(-x * FRAC_1_SQRT_2)
}

#[kernel]
fn price(spots: &[f32], strikes: &[f32], years: &[f32], rate: f32, volatility: f32, out: &mut [[f32; 2]]) {
    for i in grid(out.len()) {
        let spread = volatility * years[i].sqrt();
        let upper = ((spots[i] / strikes[i]).ln() + (rate + 0.5 * volatility * volatility) * years[i]) / spread;
        let discounted = strikes[i] * (-rate * years[i]).exp();
        let call = spots[i] * normal_cdf(upper) - discounted * normal_cdf(upper - spread);
        out[i] = [call, call - spots[i] + discounted];
    }
}

pub fn run(device: &Device, count: usize, runner: Runner) -> Result<()> {
    let column =
        |(first, low, span): (usize, f32, f32)| Vec::from_iter((0..count).map(|i| low + span * uniform(3 * i + first)));
    let [spots, strikes, years] = [(0, 5.0, 25.0), (1, 1.0, 99.0), (2, 0.25, 9.75)].map(column);
    let (inputs, mut out) =
        ([device.upload(&spots)?, device.upload(&strikes)?, device.upload(&years)?], device.zeros(count)?);
    runner(&mut || price(device, &inputs[0], &inputs[1], &inputs[2], 0.02, 0.3, &mut out))?;

    // The discounted mean payoff, integrated over the normal distribution.
    check(out.to_vec()?.as_flattened(), 1e-3, |at| {
        let [spot, strike, years] = [&spots, &strikes, &years].map(|column| f64::from(column[at / 2]));
        let payoff = |z: f64| {
            let gain = spot * ((0.02 - 0.045) * years + 0.3 * years.sqrt() * z).exp() - strike;
            [gain, -gain][at % 2].max(0.0) * (-0.5 * z * z).exp()
        };
        let integral = (-2000..2000).map(|step| payoff(f64::from(step) / 250.0)).sum::<f64>() / 250.0;
        integral * (-0.02 * years).exp() / std::f64::consts::TAU.sqrt()
    });
    Ok(())
}
