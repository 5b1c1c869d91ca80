//! Scans, selections, histograms and transposes.

use gpu_kernels::*;
use gpu_runtime::prelude::*;

use crate::support::*;

const TILE: usize = 8192;
const EVERYWHERE: [usize; 6] = [0, 1, TILE - 1, TILE, TILE + 1, 33 * TILE + 5];
/// Around where the totals get a second level, and a third.
const ON_GPU: [usize; 4] = [256 * TILE, 256 * TILE + 1, 1024 * TILE + 1, 2100 * TILE - 3];

#[test]
fn sums_run_on() {
    on_each_device(|device| {
        for len in sizes(device, &EVERYWHERE, &ON_GPU) {
            let (values, mut expected) = (random_bits::<u32>(len), vec![0u32]);
            values.iter().for_each(|value| expected.push(expected[expected.len() - 1].wrapping_add(*value)));
            let mut out = device.scratch(len + 1)?;
            inclusive_sum(device, device.upload(&values)?, out.slice_mut(..len))?;
            assert_same(&out.slice(..len).to_vec()?, &expected[1..], "inclusive");
            exclusive_sum(device, upload_shifted(device, &values)?.slice(1..), out.slice_mut(1..))?;
            assert_same(&out.slice(1..).to_vec()?, &expected[..len], "exclusive");
        }
        assert_refused(inclusive_sum(device, device.zeros::<u32>(2)?, device.zeros(3)?), "has 3 elements, not 2");
        Ok(())
    });
}

#[test]
fn a_float_scan_is_accurate_and_repeats() {
    let agreed = std::sync::OnceLock::new();
    on_each_device(|device| {
        for len in sizes(device, &[3 * TILE + 7], &[1 << 23]) {
            let values = random(len, |rng| rng.f32());
            let (x, mut out, mut again, mut exact) =
                (device.upload(&values)?, device.zeros(len)?, device.zeros(len)?, 0.0);
            inclusive_sum(device, &x, &mut out)?;
            inclusive_sum(device, &x, &mut again)?;
            let found = out.to_vec()?;
            assert_same(&again.to_vec()?, &found, "again");
            if len < 1 << 23 {
                assert_same(&found, agreed.get_or_init(|| found.clone()), "on another device");
            }
            for (value, found) in values.iter().zip(found) {
                exact += f64::from(*value);
                assert!((f64::from(found) - exact).abs() <= 1e-6 * exact);
            }
        }
        Ok(())
    });
}

#[test]
fn other_widths_are_scanned() {
    on_each_device(|device| {
        let (mut doubles, mut halves) = (device.zeros(9000)?, device.zeros(9000)?);
        inclusive_sum(device, device.upload(&[1e10 + 0.5; 9000])?, &mut doubles)?;
        assert_same(&doubles.to_vec()?, &Vec::from_iter((1..=9000).map(|i| f64::from(i) * (1e10 + 0.5))), "f64");
        inclusive_sum(device, device.upload(&[f16::ONE; 9000])?, &mut halves)?;
        assert_same(&halves.to_vec()?, &Vec::from_iter((1..=9000).map(|i| f16::from_f32(i as f32))), "f16");
        Ok(())
    });
}

#[test]
fn selections_keep_their_order() {
    on_each_device(|device| {
        for len in sizes(device, &[0, 1, 44 * 256 - 1, 44 * 256, 44 * 256 + 1], &ON_GPU) {
            let values = random(len, |rng| if rng.u8(..) == 0 { f32::NAN } else { rng.f32() - 0.5 });
            let (x, between) = (upload_shifted(device, &values)?, Between { low: -0.25, high: 0.125 });
            let (passed, others): (Vec<f32>, _) = values.iter().partition(|it| (-0.25..0.125).contains(*it));
            let padded = |front: &[f32]| [front, &vec![0.0; len - front.len()]].concat();
            let (mut selected, mut rejected, mut count) = (device.zeros(len)?, device.zeros(len)?, device.scratch(1)?);
            select(device, between, x.slice(1..), &mut selected, &mut count)?;
            assert_eq!(count.to_vec()?, [passed.len() as u64]);
            assert_same(&selected.to_vec()?, &padded(&passed), "select");
            let mut selected = device.zeros(len)?;
            partition(device, between, x.slice(1..), &mut selected, &mut rejected, &mut count)?;
            assert_same(
                &[selected.to_vec()?, rejected.to_vec()?].concat(),
                &[padded(&passed), padded(&others)].concat(),
                "partition",
            );
        }
        Ok(())
    });
}

#[test]
fn runs_are_found() {
    on_each_device(|device| {
        for len in sizes(device, &[0, 1, TILE, 2 * TILE + 1], &ON_GPU) {
            let values = random(len, |rng| [0.0, 0.0, 0.0, 0.0, -0.0, f32::NAN, f32::NAN][rng.usize(..7)]);
            let runs = Vec::from_iter(values.chunk_by(|a, b| a.to_bits() == b.to_bits()));
            let (x, expected) = (device.upload(&values)?, Vec::from_iter(runs.iter().map(|run| run[0])));
            let (mut firsts, mut lengths, mut count) = (device.zeros(len)?, device.zeros(len)?, device.scratch(1)?);
            unique(device, &x, &mut firsts, &mut count)?;
            assert_eq!(count.to_vec()?, [runs.len() as u64]);
            assert_same(&firsts.slice(..runs.len()).to_vec()?, &expected, "unique");
            run_lengths(device, &x, &mut firsts, &mut lengths, &mut count)?;
            assert!(lengths.slice(..runs.len()).to_vec()?.into_iter().eq(runs.iter().map(|run| run.len() as u64)));
        }
        Ok(())
    });
}

#[test]
fn bins_are_counted() {
    on_each_device(|device| {
        for (len, bins) in
            sizes(device, &[(0, 3), (100, 0), (9000, 256), (9000, 58_111), (9000, 58_112)], &[(1 << 23, 4096)])
        {
            let (values, mut expected) = (random(len, |rng| rng.u32(..bins as u32 + 9)), vec![0u64; bins + 9]);
            values.iter().for_each(|value| expected[*value as usize] += 1);
            let mut counts = device.scratch(bins)?;
            bincount(device, upload_shifted(device, &values)?.slice(1..), &mut counts)?;
            assert_same(&counts.to_vec()?, &expected[..bins], "bincount");
        }
        let x = device.upload(&[-1.0, -1.0001, 0.0, 2.0, 2.0f32.next_down(), f32::NAN, f32::INFINITY, 0.99, -0.0])?;
        let mut counts = device.scratch(3)?;
        histogram(device, &x, -1.0, 2.0, &mut counts)?;
        assert_eq!(counts.to_vec()?, [1, 3, 1]);
        assert_refused(histogram(device, &x, 1.0, 1.0, &mut counts), "no bins");
        assert_refused(histogram(device, &x, 1.0, f32::NAN, &mut counts), "no bins");
        Ok(())
    });
}

#[test]
fn matrices_are_transposed() {
    fn check<K: key::Key<Word: transpose::Transposes> + std::fmt::Debug>(
        device: &Device,
        rows: usize,
        cols: usize,
    ) -> gpu_runtime::Result<()> {
        let (values, mut out) = (random_bits::<K>(rows * cols), device.scratch(rows * cols)?);
        transpose(device, upload_shifted(device, &values)?.slice(1..), cols, &mut out)?;
        let expected = Vec::from_iter((0..rows * cols).map(|i| values[i % rows * cols + i / rows]));
        assert_same(&out.to_vec()?, &expected, &format!("{rows} x {cols}"));
        Ok(())
    }
    on_each_device(|device| {
        for (rows, cols) in [(0, 5), (1, 1), (15, 300), (300, 15), (16, 16), (64, 128), (65, 130)] {
            check::<f32>(device, rows, cols)?;
        }
        assert_refused(transpose(device, device.zeros::<f32>(7)?, 2, device.zeros(7)?), "not whole rows");
        check::<f64>(device, 70, 33).and_then(|()| check::<u8>(device, 33, 70))
    });
}
