use gpu_kernels::{argmax, argmin, dot, max, min, sum};
use gpu_runtime::prelude::*;

use crate::support::*;

#[test]
fn wholes_and_rows_match_std() {
    on_each_device(|device| {
        let small =
            [(1, 1), (1, 1024), (1, 1025), (1, 5003), (300, 3), (9, 17), (3, 500), (5, 1000), (2, 2100), (2, 12_301)];
        for (rows, cols) in sizes(device, &small, &[(1, 3_000_001), (1000, 1001), (3, 2_000_003)]) {
            let values = random(rows * cols, |rng| rng.i32(-500..500));
            let (shifted, mut out, mut at) =
                (upload_shifted(device, &values)?, device.scratch(rows)?, device.scratch(rows)?);
            let (x, by_row) = (shifted.slice(1..), |of: fn(&[i32]) -> i32| Vec::from_iter(values.chunks(cols).map(of)));
            let first = |wanted: Vec<i32>| {
                let position = |(row, wanted): (&[i32], i32)| row.iter().position(|it| *it == wanted).unwrap() as u64;
                Vec::from_iter(values.chunks(cols).zip(wanted).map(position))
            };
            sum(device, x, &mut out)?;
            assert_eq!(out.to_vec()?, by_row(|row| row.iter().sum()));
            dot(device, x, x, &mut out)?;
            assert_eq!(out.to_vec()?, by_row(|row| row.iter().fold(0, |sum, it| sum.wrapping_add(it * it))));
            min(device, x, &mut out)?;
            assert_eq!(out.to_vec()?, by_row(|row| *row.iter().min().unwrap()));
            argmin(device, x, &mut at)?;
            assert_eq!(at.to_vec()?, first(out.to_vec()?));
            max(device, x, &mut out)?;
            assert_eq!(out.to_vec()?, by_row(|row| *row.iter().max().unwrap()));
            argmax(device, x, &mut at)?;
            assert_eq!(at.to_vec()?, first(out.to_vec()?));
        }
        Ok(())
    });
}

#[test]
fn one_block_can_take_every_piece_of_long_rows() {
    on_each_device(|device| {
        let mut out = device.zeros(2)?;
        sum(device.with_shape(Shape::grid(1)), device.upload(&[1; 2 * 8200])?, &mut out)?;
        assert_eq!(out.to_vec()?, [8200; 2]);
        Ok(())
    });
}

#[test]
fn a_float_sum_has_the_same_bits_on_every_device_and_alignment() {
    let values = random(20_011, |rng| rng.f32() - 0.3);
    let exact: f64 = values.iter().copied().map(f64::from).sum();
    let agreed = std::sync::OnceLock::new();
    on_each_device(|device| {
        let mut out = device.zeros(2)?;
        sum(device, device.upload(&values)?, out.slice_mut(..1))?;
        sum(device, upload_shifted(device, &values)?.slice(1..), out.slice_mut(1..))?;
        let found = out.to_vec()?;
        assert_eq!(found, [*agreed.get_or_init(|| found[0]); 2]);
        assert!((f64::from(found[0]) / exact - 1.0).abs() < 1e-6);
        Ok(())
    });
}

#[test]
fn edge_values_follow_the_contract() {
    on_each_device(|device| {
        let (mut out, mut at, nothing) = (device.upload(&[9.0f32; 3])?, device.scratch(1)?, device.zeros::<f32>(0)?);
        sum(device, &nothing, out.slice_mut(..1))?;
        min(device, &nothing, out.slice_mut(1..))?;
        assert_eq!(out.to_vec()?, [0.0, f32::INFINITY, f32::INFINITY]);
        let x = device.upload(&[f32::NAN, 1.0, f32::NEG_INFINITY, f32::NEG_INFINITY, 2.0, f32::NAN])?;
        max(device, &x, &mut out)?;
        assert_eq!(out.to_vec()?, [1.0, f32::NEG_INFINITY, 2.0]);
        for (range, expected) in [(2..4, 0), (1..6, 4)] {
            argmax(device, x.slice(range), &mut at)?;
            assert_eq!(at.to_vec()?, [expected]);
        }
        assert_refused(argmin(device, &nothing, &mut at), "is empty");
        assert_refused(sum(device, x.slice(1..), &mut out), "equal rows");
        assert_refused(sum(device, &x, out.slice_mut(..0)), "equal rows");
        assert_refused(dot(device, &x, &nothing, &mut out), "has 0 elements, not 6");
        Ok(())
    });
}

#[test]
fn halves_are_added_as_singles_and_wide_numbers_keep_their_bits() {
    on_each_device(|device| {
        let (mut half, mut wide) = (device.zeros(1)?, device.zeros(1)?);
        sum(device, device.upload(&[bf16::ONE; 3072])?, &mut half)?;
        sum(device, device.upload(&[(1u64 << 40) + 1; 3000])?, &mut wide)?;
        assert_eq!((half.to_vec()?[0].to_f32(), wide.to_vec()?[0]), (3072.0, (3000 << 40) + 3000));
        Ok(())
    });
}
