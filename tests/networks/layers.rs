//! Each layer against its definition, and its backward pass against that definition's derivative.

use gpu_kernels::nn::layers::*;

use crate::support::*;

for_each_type!(dense_layers, max_pooling, descent);

#[test]
fn convolutions() {
    on_each_device(|device| {
        let same = Convolution { height: 5, width: 6, channels: 2, side: 3, stride: 1, padding: 1 };
        convolution::<f32>(device, same, 3)?;
        // Whole packets in two groups of filters, and too many filters to apply directly.
        convolution::<f32>(device, Convolution { height: 2, width: 3, channels: 4, ..same }, 11)?;
        convolution::<f32>(device, Convolution { height: 2, width: 2, channels: 1, ..same }, 33)?;
        convolution::<f32>(device, Convolution { height: 8, stride: 2, padding: 0, ..same }, 3)?;
        convolution::<f32>(device, Convolution { side: 2, stride: 3, ..same }, 3)?;
        // Halves round the patches' gradients too.
        convolution::<bf16>(device, Convolution { side: 2, stride: 2, padding: 0, ..same }, 3)
    });
}

#[test]
fn a_long_batch_adds_up_its_bias_gradient_in_stretches() {
    on_each_device(|device| {
        let (samples, outputs) = (1601, 9);
        let [x, weights, gradient] =
            [samples, outputs, samples * outputs].map(|len| Data::<f32>::random(device, len, 0, 0.0..1.0));
        let [mut none, mut of_weights, mut of_bias] = [0, outputs, outputs].map(|len| Data::poisoned(device, len, 0));
        dense_backward(device, &x, &weights, &gradient, &mut none, &mut of_weights, &mut of_bias)?;
        let column = |first: usize| gradient.exact[first..].iter().step_by(outputs).sum();
        of_bias.assert_close(&Vec::from_iter((0..outputs).map(column)), 1e-3, "bias");
        Ok(())
    });
}

/// The gradient at the argument of an affine `layer`, from the gradient at its result.
fn pulled_back(len: usize, gradient: &[f64], layer: impl Fn(&[f64]) -> Vec<f64>) -> Vec<f64> {
    let at = |unit: usize| dot(&layer(&Vec::from_iter((0..len).map(|i| f64::from(i == unit)))), gradient);
    (0..len).map(|unit| at(unit) - at(len)).collect()
}

/// `passes` runs both, from `[x, weights, bias, out_gradient]` to `[out, x_gradient, weights_gradient, bias_gradient]`.
fn check_affine<T: Real>(
    device: &Device,
    lens: [usize; 3],
    layer: impl Fn(&[f64], &[f64], &[f64]) -> Vec<f64>,
    passes: impl FnOnce([&Data<T>; 4], [&mut Data<T>; 4]) -> Result<()>,
) -> Result<()> {
    let [x, weights, bias] = lens.map(|len| Data::<T>::random(device, len, 0, -1.0..1.0));
    let out = layer(&x.exact, &weights.exact, &bias.exact);
    let gradient = Data::random(device, out.len(), 0, -1.0..1.0);
    let mut results = [out.len(), lens[0], lens[1], lens[2]].map(|len| Data::poisoned(device, len, 0));
    passes([&x, &weights, &bias, &gradient], results.each_mut())?;
    let (x, weights, bias, gradient) = (&x.exact, &weights.exact, &bias.exact, &gradient.exact);
    results[0].assert_close(&out, 1e-5, "out");
    results[1].assert_close(&pulled_back(lens[0], gradient, |x| layer(x, weights, bias)), 1e-5, "x");
    results[2].assert_close(&pulled_back(lens[1], gradient, |weights| layer(x, weights, bias)), 1e-5, "weights");
    results[3].assert_close(&pulled_back(lens[2], gradient, |bias| layer(x, weights, bias)), 1e-5, "bias");
    Ok(())
}

fn dense_layers<T: Real>(device: &Device) -> Result<()> {
    let layer = |x: &[f64], weights: &[f64], bias: &[f64]| {
        x.chunks(6).flat_map(|x| weights.chunks(6).zip(bias).map(move |(row, bias)| dot(row, x) + bias)).collect()
    };
    check_affine::<T>(
        device,
        [35 * 6, 10 * 6, 10],
        layer,
        |[x, weights, bias, gradient], [out, of_x, of_weights, of_bias]| {
            dense(device, x, weights, bias, out)?;
            dense_backward(device, x, weights, gradient, of_x, of_weights, of_bias)
        },
    )
}

fn convolution<T: Real>(device: &Device, shape: Convolution, filters: usize) -> Result<()> {
    let Convolution { height, width, channels, side, stride, padding } = shape;
    let layer = |x: &[f64], weights: &[f64], bias: &[f64]| {
        let places =
            |size: usize| (0..=size + 2 * padding - side).step_by(stride).map(|at| at as isize - padding as isize);
        let mut out = Vec::new();
        for image in x.chunks(height * width * channels) {
            for (top, left) in places(height).flat_map(|top| places(width).map(move |left| (top, left))) {
                for (filter, bias) in weights.chunks(side * side * channels).zip(bias) {
                    let taps = filter.chunks(channels).enumerate().filter_map(|(tap, weights)| {
                        let (row, column) =
                            ((top + (tap / side) as isize) as usize, (left + (tap % side) as isize) as usize);
                        (row < height && column < width)
                            .then(|| dot(weights, &image[(row * width + column) * channels..]))
                    });
                    out.push(taps.sum::<f64>() + bias);
                }
            }
        }
        out
    };
    let lens = [2 * height * width * channels, filters * side * side * channels, filters];
    check_affine::<T>(device, lens, layer, |[x, weights, bias, gradient], [out, of_x, of_weights, of_bias]| {
        shape.forward(device, x, weights, bias, out)?;
        shape.backward(device, x, weights, gradient, of_x, of_weights, of_bias)
    })
}

fn max_pooling<T: Real>(device: &Device) -> Result<()> {
    let shape = MaxPool { height: 3, width: 5, channels: 2, side: 2 };
    let image = [[1., 7., -3., -2., 9.], [7., 2., -4., -1., 9.], [9.; 5]].concat();
    let both_signs = |values: &[f32]| Vec::from_iter(values.iter().flat_map(|x| [*x, -x]));
    let x = Data::<T>::new(device, 0, both_signs(&image).repeat(2));
    let (mut out, mut choices, mut of_x) =
        (Data::poisoned(device, 8, 0), device.zeros(8)?, Data::poisoned(device, 60, 0));
    shape.forward(device, &x, &mut out, &mut choices)?;
    out.assert_close(&[7., -1., -1., 4.].repeat(2), 0.0, "out");
    shape.backward(device, &choices, Data::<T>::new(device, 0, (1..=8).map(|i| i as f32)), &mut of_x)?;
    let mut expected = [0.0; 60];
    (1..).zip([2, 1, 16, 15, 32, 31, 46, 45]).for_each(|(gradient, place)| expected[place] = gradient.into());
    of_x.assert_close(&expected, 0.0, "x_gradient");
    Ok(())
}

fn descent<T: Real>(device: &Device) -> Result<()> {
    let (mut weights, gradient) =
        (Data::<T>::new(device, 0, [1.0, -2.0, 0.5]), Data::<T>::new(device, 0, [4.0, 1.0, -8.0]));
    sgd(device, &mut weights, &gradient, 0.25)?;
    weights.assert_close(&[0.0, -2.25, 2.5], 0.0, "sgd");
    Ok(())
}

#[test]
fn shapes_that_do_not_fit_are_refused() {
    let device = &Device::cpu();
    let (x, mut out) = (device.zeros::<f32>(18).unwrap(), device.zeros(18).unwrap());
    assert!(refusal(dense(device, &x, x.slice(..8), x.slice(..2), &mut out)).contains("not whole rows of 4"));
    let shape = Convolution { height: 3, width: 3, channels: 1, side: 3, stride: 0, padding: 0 };
    assert!(refusal(shape.forward(device, &x, &x, x.slice(..2), &mut out)).contains("sizes from 1"));
    assert!(
        refusal(Convolution { stride: 1, ..shape }.forward(device, &x, &x, x.slice(..2), &mut out)).contains("needs 4")
    );
    let pool = MaxPool { height: 3, width: 3, channels: 1, side: 2 };
    assert!(refusal(pool.forward(device, &x, &mut out, device.zeros(0).unwrap())).contains("needs 2"));
}
