//! The kernels of a transformer's step.

use gpu_kernels::nn::decode::*;

use crate::activation::gelu_tanh;
use crate::rows::{layer_norm_of, softmax_of};
use crate::support::*;

for_each_type!(matvec_at_any_shape, a_whole_projection, attention_over_a_growing_cache, embedding);

fn product(weights: &[f64], x: &[f64], rows: usize) -> Vec<f64> {
    (0..rows).map(|row| dot(&weights[row * x.len()..], x)).collect()
}

fn matvec_at_any_shape<T: Real>(device: &Device) -> Result<()> {
    for shape @ (rows, columns, offset) in
        [(0, 8, 0), (3, 0, 0), (19, 768, 0), (9, 768, 1), (40, 24, 0), (5, 3072, 0), (3, 1025, 0), (2, 9000, 0)]
    {
        let (weights, x) = (
            Data::<T>::random(device, rows * columns, offset, -1.0..1.0),
            Data::<T>::random(device, columns, 0, -1.0..1.0),
        );
        let mut out = Data::poisoned(device, rows, 0);
        matvec(device, &weights, &x, &mut out)?;
        out.assert_close(&product(&weights.exact, &x.exact, rows), 2e-5, shape);
    }
    Ok(())
}

fn a_whole_projection<T: Real>(device: &Device) -> Result<()> {
    for columns in [7, 768, 1024, 1600] {
        let [weights, x, gain, shift, bias, residual] =
            [11 * columns, columns, columns, columns, 11, 11].map(|len| Data::<T>::random(device, len, 0, -0.4..0.5));
        let mut out = Data::poisoned(device, 11, 0);
        let normalized = Projection::new(weights.as_view()).after_layer_norm(gain.as_view(), shift.as_view(), 1e-5);
        normalized
            .bias(bias.as_view())
            .finish(Finish::GeluTanh)
            .residual(residual.as_view())
            .apply(device, &x, &mut out)?;

        let input =
            Data::<T>::new(device, 0, layer_norm_of(&x.exact, &gain.exact, &shift.exact).into_iter().map(|x| x as f32));
        let sums = product(&weights.exact, &input.exact, 11);
        let expected = Vec::from_iter((0..11).map(|i| gelu_tanh(sums[i] + bias.exact[i]) + residual.exact[i]));
        // A normalized element may round the other way.
        out.assert_close(&expected, if size_of::<T>() == 2 { 2e-3 } else { 2e-5 }, columns);
    }
    Ok(())
}

fn attention_over_a_growing_cache<T: Real>(device: &Device) -> Result<()> {
    for shape @ (count, size, capacity, filled) in [
        (3, 64, 300, 0),
        (2, 64, 300, 255),
        (2, 5, 9, 7),
        (1, 256, 70, 63),
        (2, 80, 140, 130),
        (2, 64, 2300, 1535),
        (1, 250, 700, 3),
    ] {
        let width = count * size;
        let [mut keys, mut values] = [(); 2].map(|()| {
            let random = Data::<T>::random(device, width * capacity, 0, -2.0..2.0).exact;
            let element = |i: usize| if i / size % capacity < filled { random[i] as f32 } else { f32::NAN };
            Data::<T>::new(device, 0, (0..width * capacity).map(element))
        });
        for position in [filled, filled + 1] {
            let (token, mut out) =
                (Data::<T>::random(device, 3 * width, 0, -2.0..2.0), Data::poisoned(device, width, 0));
            attend(
                device,
                Heads { count, size },
                &token,
                device.upload(&[position as u32])?,
                &mut keys,
                &mut values,
                &mut out,
            )?;

            let mut expected = Vec::new();
            for head in 0..count {
                let part = |index: usize| &token.exact[index * width + head * size..][..size];
                let row = |at: usize| (head * capacity + at) * size..(head * capacity + at + 1) * size;
                keys.exact[row(position)].copy_from_slice(part(1));
                values.exact[row(position)].copy_from_slice(part(2));
                let scores = (0..=position).map(|at| dot(part(0), &keys.exact[row(at)]) / (size as f64).sqrt());
                let shares = softmax_of(&Vec::from_iter(scores));
                expected.extend(
                    (0..size).map(|i| (0..=position).map(|at| shares[at] * values.exact[row(at)][i]).sum::<f64>()),
                );
            }
            out.assert_close(&expected, 3e-6, shape);
            keys.assert_close(&keys.exact, 0.0, shape);
            values.assert_close(&values.exact, 0.0, shape);
        }
    }
    Ok(())
}

fn embedding<T: Real>(device: &Device) -> Result<()> {
    for width in [1, 13, 64] {
        let (table, mut out) =
            (Data::<T>::random(device, 5 * width, 0, -1.0..1.0), Data::poisoned(device, 3 * width, 0));
        embed(device, &table, device.upload(&[4, 0, 4])?, &mut out)?;
        out.assert_close(&[4, 0, 4].map(|id| &table.exact[id * width..][..width]).concat(), 0.0, width);
    }
    Ok(())
}

#[test]
fn bad_ids_positions_and_shapes_are_errors() {
    on_each_device(|device| {
        let (x, two) = (device.zeros::<f32>(24)?, device.upload(&[2])?);
        let (mut keys, mut values, mut out) = (device.zeros(16)?, device.zeros(16)?, device.zeros(8)?);
        embed(device, x.slice(..16), &two, &mut out)?;
        assert!(refusal(device.wait()).contains("an id is not below"));
        attend(device, Heads { count: 1, size: 8 }, &x, &two, &mut keys, &mut values, &mut out)?;
        assert!(refusal(device.wait()).contains("past the end of the cache"));
        assert!(
            refusal(attend(device, Heads { count: 2, size: 8 }, &x, &two, keys, values, &mut out)).contains("needs 16")
        );
        assert!(refusal(matvec(device, &x, x.slice(..4), &mut out)).contains("has 24 elements, and needs 32"));
        Ok(())
    });
}
