//! Softmax, norms and cross-entropy, on both sides of each switch between teams.

use std::collections::BTreeSet;

use gpu_kernels::nn::rows::*;

use crate::support::*;

/// Rows, columns, and how far the views are from aligned.
const SHAPES: [(usize, usize, usize); 40] = [
    (300, 7, 1),
    (140, 33, 0),
    (67, 100, 0),
    (37, 197, 0),
    (19, 129, 0),
    (11, 255, 0),
    (11, 255, 3),
    (9, 513, 0),
    (9, 200, 1),
    (70, 127, 1),
    (0, 5, 0),
    (300, 1, 0),
    (70, 10, 0),
    (9, 64, 0),
    (9, 64, 1),
    (3, 1024, 0),
    (3, 1025, 0),
    (2, 8192, 0),
    (3, 8193, 0),
    (3, 20_000, 0),
    (1, 131_080, 0),
    (1, 131_075, 0),
    (2, 262_403, 0),
    (1, 262_404, 0),
    (300, 4, 0),
    (300, 8, 1),
    (300, 12, 0),
    (300, 16, 0),
    (300, 17, 0),
    (300, 28, 0),
    (140, 36, 0),
    (19, 260, 0),
    (19, 271, 0),
    (19, 273, 0),
    (9, 300, 0),
    (3, 8207, 0),
    (300, 22, 0),
    (17, 701, 1),
    (17, 895, 0),
    (9, 897, 0),
];

for_each_type!(softmax_at_any_shape, norms_at_any_shape, cross_entropy_and_its_gradient, edge_values);

pub fn softmax_of(row: &[f64]) -> Vec<f64> {
    let largest = row.iter().copied().fold(f64::MIN, f64::max);
    let sum: f64 = row.iter().map(|x| (x - largest).exp()).sum();
    row.iter().map(|x| (x - largest).exp() / sum).collect()
}

pub fn layer_norm_of(row: &[f64], gain: &[f64], shift: &[f64]) -> Vec<f64> {
    let mean = row.iter().sum::<f64>() / row.len() as f64;
    let centred = rms_norm_of(&Vec::from_iter(row.iter().map(|x| x - mean)), gain);
    centred.iter().zip(shift).map(|(x, shift)| x + shift).collect()
}

fn rms_norm_of(row: &[f64], gain: &[f64]) -> Vec<f64> {
    let root = (dot(row, row) / row.len() as f64 + 1e-5).sqrt();
    row.iter().zip(gain).map(|(x, gain)| x / root * gain).collect()
}

fn by_rows<T>(x: &Data<T>, columns: usize, map: impl Fn(&[f64]) -> Vec<f64>) -> Vec<f64> {
    x.exact.chunks(columns).flat_map(map).collect()
}

fn softmax_at_any_shape<T: Real>(device: &Device) -> Result<()> {
    for shape @ (rows, columns, offset) in SHAPES {
        let x = Data::<T>::random(device, rows * columns, offset, -4.0..4.0);
        for offset in BTreeSet::from([0, offset]) {
            let mut out = Data::poisoned(device, rows * columns, offset);
            softmax(device, &x, columns, &mut out)?;
            out.assert_close(&by_rows(&x, columns, softmax_of), 0.0, (shape, offset));
        }
    }
    Ok(())
}

fn norms_at_any_shape<T: Real>(device: &Device) -> Result<()> {
    for shape @ (rows, columns, offset) in SHAPES {
        let x = Data::<T>::random(device, rows * columns, 0, -1.0..3.0);
        let [gain, shift] = [0, offset].map(|offset| Data::<T>::random(device, columns, offset, -1.0..1.0));
        let mut out = Data::poisoned(device, rows * columns, 0);
        layer_norm(device, &x, &gain, &shift, 1e-5, &mut out)?;
        out.assert_close(&by_rows(&x, columns, |row| layer_norm_of(row, &gain.exact, &shift.exact)), 2e-6, shape);
        rms_norm(device, &x, &gain, 1e-5, &mut out)?;
        out.assert_close(&by_rows(&x, columns, |row| rms_norm_of(row, &gain.exact)), 0.0, shape);
    }
    Ok(())
}

fn cross_entropy_and_its_gradient<T: Real>(device: &Device) -> Result<()> {
    for shape @ (rows, classes) in [(70, 10), (3, 1024), (11, 301), (2, 9001)] {
        let logits = Data::<T>::random(device, rows * classes, 0, -4.0..4.0);
        let labels = Vec::from_iter((0..rows).map(|row| ((classes - 1 + row * 7) % classes) as u32));
        let (mut losses, mut gradient) = (Data::poisoned(device, rows, 0), Data::poisoned(device, rows * classes, 0));
        cross_entropy(device, &logits, device.upload(&labels)?, &mut losses, &mut gradient)?;

        let mut shares = by_rows(&logits, classes, softmax_of);
        let places = (0..rows).map(|row| row * classes + labels[row] as usize);
        let expected = Vec::from_iter(places.clone().map(|place| -shares[place].ln()));
        losses.assert_close(&expected, 1e-6, shape);
        places.for_each(|place| shares[place] -= 1.0);
        gradient.assert_close(&Vec::from_iter(shares.iter().map(|share| share / rows as f64)), 1e-8, shape);

        let mut alone = Data::poisoned(device, rows, 0);
        cross_entropy(device, &logits, device.upload(&labels)?, &mut alone, device.zeros(0)?)?;
        alone.assert_close(&expected, 1e-6, shape);
    }
    Ok(())
}

fn edge_values<T: Real>(device: &Device) -> Result<()> {
    let row = |rest: f32, one: f32| (0..4096).map(move |i| if i == 77 { one } else { rest });
    let rows = [(f32::NEG_INFINITY, 0.0), (f32::NEG_INFINITY, f32::NEG_INFINITY), (0.0, f32::NAN), (-6e4, 6e4)];
    let x = Data::<T>::new(device, 0, rows.into_iter().flat_map(|(rest, one)| row(rest, one)));
    let mut out = Data::poisoned(device, 4 * 4096, 0);
    softmax(device, &x, 4096, &mut out)?;
    let expected = row(0.0, 1.0).chain([f32::NAN; 8192]).chain(row(0.0, 1.0));
    out.assert_close(&Vec::from_iter(expected.map(f64::from)), 0.0, "softmax");

    let (large, ones) = (Data::<T>::new(device, 0, [3000.0; 999]), Data::<T>::new(device, 0, [1.0; 999]));
    let mut out = Data::poisoned(device, 999, 0);
    layer_norm(device, &large, &ones, &ones, 1e-5, &mut out)?;
    out.assert_close(&ones.exact, 0.0, "a constant row");
    Ok(())
}

#[test]
fn a_team_takes_several_of_very_many_short_rows() {
    on_each_device(|device| {
        let is_gpu = matches!(device.kind(), gpu_runtime::DeviceKind::Cuda(_));
        for (rows, columns) in [(280_001, 3), (280_001, 21), (20_001, 273)].into_iter().take(if is_gpu { 3 } else { 1 })
        {
            let x = Data::<f16>::random(device, rows * columns, 0, -4.0..4.0);
            let mut out = Data::poisoned(device, rows * columns, 0);
            softmax(device, &x, columns, &mut out)?;
            out.assert_close(&by_rows(&x, columns, softmax_of), 0.0, columns);
        }
        Ok(())
    });
}

#[test]
fn bad_shapes_and_labels_are_errors() {
    on_each_device(|device| {
        let (x, mut out) = (device.zeros::<f32>(12)?, device.zeros(12)?);
        assert!(refusal(softmax(device, &x, 5, &mut out)).contains("not whole rows of 5"));
        assert!(refusal(softmax(device, &x, 0, &mut out)).contains("not whole rows of 0"));
        assert!(refusal(softmax(device, &x, 4, out.slice_mut(..8))).contains("has 8 elements, and needs 12"));
        assert!(refusal(layer_norm(device, &x, x.slice(..4), x.slice(..3), 1e-5, &mut out)).contains("`shift`"));
        cross_entropy(device, &x, device.upload(&[0, 4, 1])?, device.zeros(3)?, &mut out)?;
        assert!(refusal(device.wait()).contains("a label is not below the number of classes"));
        Ok(())
    });
}
