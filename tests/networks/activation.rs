//! Activations against their definitions, and their slopes against difference quotients.

use std::f64::consts::PI;

use gpu_kernels::nn::activation::*;

use crate::support::*;

pub fn gelu_tanh(x: f64) -> f64 {
    x / 2.0 * (1.0 + ((2.0 / PI).sqrt() * (x + 0.044715 * x.powi(3))).tanh())
}

macro_rules! check {
    ($($test:ident: $Activation:ty = $reference:expr;)*) => {$(
        #[test]
        fn $test() {
            on_each_device(|device| {
                check!(device, $Activation, $reference, f32, f16, bf16);
                Ok(())
            });
        }
    )*};
    ($device:ident, $Activation:ty, $reference:expr, $($T:ty),*) => {$(
        let reference: fn(f64) -> f64 = $reference;
        let x = Data::<$T>::new($device, 0, (-200..200).map(|i| i as f32 / 23.0 + 0.01).chain([-200.0, 200.0, 1e-4]));
        let (twos, mut out) = (Data::<$T>::new($device, 0, [2.0; 403]), Data::<$T>::poisoned($device, 403, 0));
        activate::<$T, $Activation>($device, &x, &mut out)?;
        out.assert_close(&Vec::from_iter(x.exact.iter().copied().map(reference)), 5e-7, stringify!($T));
        activate_backward::<$T, $Activation>($device, &x, &twos, &mut out)?;
        let slopes = x.exact.iter().map(|x| (reference(x + 1e-6) - reference(x - 1e-6)) / 1e-6);
        out.assert_close(&Vec::from_iter(slopes), 2e-6, stringify!($T));
    )*};
}

check! {
    relu: Relu = |x| x.max(0.0);
    gelu: Gelu = |x| x / 2.0 * libm::erfc(-x / 2f64.sqrt());
    gelu_by_tanh: GeluTanh = gelu_tanh;
    silu: Silu = |x| x / (1.0 + (-x).exp());
    sigmoid: Sigmoid = |x| 1.0 / (1.0 + (-x).exp());
    tanh: Tanh = f64::tanh;
}
