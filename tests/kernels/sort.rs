use std::cmp::Ordering;
use std::fmt::Debug;

use gpu_kernels::sort::SortKey;
use gpu_kernels::{Sort, argsort, bottom_k, sort, sort_pairs, top_k};
use gpu_runtime::Result;
use gpu_runtime::prelude::*;

use crate::support::*;

/// The least size of the radix sort.
const RADIX: usize = (1 << 17) + 1;

type Compare<K> = fn(&K, &K) -> Ordering;

/// Where each key of each row comes from, by std's stable sort.
fn origins<K>(keys: &[K], cols: usize, compare: impl Fn(&K, &K) -> Ordering) -> Vec<usize> {
    let mut origins = Vec::from_iter(0..keys.len());
    origins.chunks_mut(cols.max(1)).for_each(|row| row.sort_by(|a, b| compare(&keys[*a], &keys[*b])));
    origins
}

/// Sorts upwards without values, and downwards with positions.
fn check<K: SortKey + Debug>(device: &Device, keys: &[K], cols: usize, compare: Compare<K>) -> Result<()> {
    check_keys(device, keys, cols, compare)?;
    let case = format!("{} in rows of {cols} with positions", std::any::type_name::<K>());
    let (mut sorted, mut positions) = (device.scratch(keys.len())?, device.scratch(keys.len())?);
    Sort::DESCENDING.rows(cols).with_positions(device, device.upload(keys)?, &mut sorted, &mut positions)?;
    let expected = origins(keys, cols, |a, b| compare(b, a));
    assert_same(&positions.to_vec()?, &Vec::from_iter(expected.iter().map(|i| (i % cols) as u32)), &case);
    assert_same(&sorted.to_vec()?, &Vec::from_iter(expected.iter().map(|i| keys[*i])), &case);
    Ok(())
}

fn check_keys<K: SortKey + Debug>(device: &Device, keys: &[K], cols: usize, compare: Compare<K>) -> Result<()> {
    let (mut sorted, mut expected) = (device.scratch(keys.len() + 1)?, keys.to_vec());
    Sort::ASCENDING.rows(cols).keys(device, upload_shifted(device, keys)?.slice(1..), sorted.slice_mut(1..))?;
    expected.chunks_mut(cols.max(1)).for_each(|row| row.sort_by(compare));
    assert_same(&sorted.slice(1..).to_vec()?, &expected, &format!("{} in rows of {cols}", std::any::type_name::<K>()));
    Ok(())
}

/// Any floats, of which half come from a few special ones.
fn floats(len: usize) -> Vec<f32> {
    let special = [1.0, -f32::NAN, 0.0, -0.0, f32::from_bits(i32::MAX as u32), f32::from_bits(!0), f32::NEG_INFINITY];
    random(len, |rng| if rng.bool() { f32::from_bits(rng.u32(..)) } else { special[rng.usize(..special.len())] })
}

#[test]
fn small_sizes_on_both_sides_of_each_switch() {
    on_each_device(|device| {
        let larger = [1600, 6000, 8192, 65_536, RADIX - 1, RADIX, 1 << 20, 5_000_001];
        for len in sizes(device, &[0, 1, 2, 33, 600, 6001], &larger) {
            check(device, &floats(len), len, f32::total_cmp)?;
        }
        Ok(())
    });
}

#[test]
fn rows_on_both_sides_of_each_switch() {
    on_each_device(|device| {
        let larger = [(5000, 64), (300, 4096), (40, 4097), (9, 16_385), (3, 70_000), (2, RADIX - 1), (3, RADIX)];
        let larger = [
            &larger[..],
            &[(50_001, 24), (31_000, 23), (5003, 201), (529, 2048), (1025, 6001), (11, 50_257), (2, 1 << 22)],
        ]
        .concat();
        for (rows, cols) in sizes(device, &[(0, 4), (7, 1), (3, 192), (3, 193), (2, 4097), (529, 193)], &larger) {
            check(device, &floats(rows * cols), cols, f32::total_cmp)?;
        }
        Ok(())
    });
}

#[test]
fn long_rows_are_merged_in_rounds() -> Result<()> {
    let keys = random(8 * 16_385, |rng| rng.u8(..));
    check(&Device::cpu(), &keys, 16_385, u8::cmp)
}

#[test]
fn long_rows_share_the_launches_of_a_radix_sort() {
    on_each_device(|device| {
        // The rows differ in the digits that they skip.
        let mut keys = random(2 * RADIX, |rng| rng.u64(..) & 0xff00_0000_00ff);
        keys[RADIX..].iter_mut().for_each(|key| *key >>= 8);
        check(device, &keys, RADIX, u64::cmp)
    });
}

#[test]
fn every_type_of_key() {
    on_each_device(|device| {
        for len in sizes(device, &[200], &[9000, 300_000]) {
            check(device, &random_bits(len), len, u8::cmp)?;
            check(device, &random_bits(len), len, i8::cmp)?;
            check(device, &random_bits(len), len, u16::cmp)?;
            check(device, &random_bits(len), len, i16::cmp)?;
            check(device, &random_bits(len), len, f16::total_cmp)?;
            check(device, &random_bits(len), len, bf16::total_cmp)?;
            check(device, &random_bits(len), len, u32::cmp)?;
            check(device, &random_bits(len), len, i32::cmp)?;
            check(device, &random_bits(len), len, u64::cmp)?;
            check(device, &random_bits(len), len, i64::cmp)?;
            check(device, &random_bits(len), len, f64::total_cmp)?;
        }
        check(device, &random_bits(400), 200, i64::cmp)
    });
}

#[test]
fn the_radix_sort_skips_shared_digits() {
    on_each_device(|device| {
        check(device, &random(RADIX, |rng| rng.u32(..) & 0xff00_ff00 | 0x77), RADIX, u32::cmp)?;
        check_keys(device, &vec![-3; RADIX], RADIX, i32::cmp)
    });
}

#[test]
fn wide_keys_are_settled_after_a_rough_sort() {
    on_each_device(|device| {
        let mut keys = random_bits::<u64>(RADIX);
        // Many ties are no obstacle while they are equal.
        keys[..300].fill(1 << 60);
        check(device, &keys, RADIX, u64::cmp)
    });
}

#[test]
fn wide_keys_with_many_ties_are_sorted_exactly() {
    on_each_device(|device| {
        let mut keys = random(RADIX, |rng| rng.u64(..) & 0xffff_0000_0000_ffff);
        keys[..65].iter_mut().for_each(|key| *key &= 0xffff);
        check_keys(device, &keys, RADIX, u64::cmp)
    });
}

#[test]
fn large_inputs_of_every_shape() -> Result<()> {
    let Some(gpu) = gpu_toolkit::gpu() else { return Ok(()) };
    let shapes: [fn(usize, f64) -> f64; 6] = [
        |i, _| i as f64,
        |i, _| -(i as f64),
        |i, _| (i / 40) as f64,
        |_, u| (u * 5.0).floor(),
        |_, u| u,
        |_, u| u.powi(-9),
    ];
    for shape in shapes {
        let keys = Vec::from_iter(random(700_001, |rng| rng.f64()).into_iter().enumerate().map(|(i, u)| shape(i, u)));
        check(&gpu, &keys, keys.len(), f64::total_cmp)?;
        check(&gpu, &Vec::from_iter(keys.iter().map(|key| *key as f32)), keys.len(), f32::total_cmp)?;
    }
    // Enough for large tiles.
    check(&gpu, &floats(1 << 22), 1 << 22, f32::total_cmp)?;
    check_keys(&gpu, &random(1 << 24, |rng| rng.u64(..)), 1 << 24, u64::cmp)
}

#[test]
fn values_of_any_type_follow_their_keys() {
    fn follow<V: Pod + Debug>(device: &Device, keys: &[i32], cols: usize) -> Result<()> {
        let (values, mut moved) = (random_bits::<V>(keys.len()), device.scratch(keys.len())?);
        let (uploaded, sorted) = (device.upload(keys)?, device.scratch(keys.len())?);
        Sort::ASCENDING.rows(cols).pairs(device, uploaded, device.upload(&values)?, sorted, &mut moved)?;
        assert_same(
            &moved.to_vec()?,
            &Vec::from_iter(origins(keys, cols, i32::cmp).iter().map(|i| values[*i])),
            "values",
        );
        Ok(())
    }
    on_each_device(|device| {
        for (len, cols) in sizes(device, &[(0, 0), (90, 90), (90, 30), (400, 200)], &[(9000, 9000), (2 * RADIX, RADIX)])
        {
            let keys = random(len, |rng| rng.i32(-9..9));
            follow::<f32>(device, &keys, cols)?;
            follow::<u64>(device, &keys, cols)?;
            follow::<[u8; 3]>(device, &keys, cols)?;
        }
        let (keys, mut positions) = (device.upload(&[2.0, -1.0, 2.0, 0.5])?, device.zeros(4)?);
        argsort(device, &keys, &mut positions)?;
        assert_eq!(positions.to_vec()?, [1, 3, 0, 2]);
        assert_refused(sort(device, &keys, device.zeros::<f64>(3)?), "has 3 elements, not 4");
        assert_refused(sort_pairs(device, &keys, positions.slice(1..), device.zeros(4)?, device.zeros(4)?), "`values`");
        assert_refused(Sort::ASCENDING.rows(3).keys(device, &keys, device.zeros(4)?), "not whole rows");
        Ok(())
    });
}

#[test]
fn scratch_is_little_more_than_one_copy_of_the_input() -> Result<()> {
    const LEN: usize = 1 << 22;
    let builder = GraphBuilder::new(&Device::cpu(), "sort");
    sort::<f32>(&builder, builder.input("keys", LEN)?, builder.output("sorted", LEN)?)?;
    assert!(builder.build()?.explain().arena_bytes <= LEN * 4 * 104 / 100);
    Ok(())
}

#[test]
fn the_leading_keys_are_those_of_a_stable_sort() {
    on_each_device(|device| {
        let larger = [(32_768, 9), (65_537, 65_537), (70_000, 270), (70_000, 280), (1 << 22, 100), (1 << 22, 2000)];
        for (len, k) in sizes(device, &[(0, 0), (50, 50), (300, 7), (32_769, 3)], &larger) {
            let rising = Vec::from_iter((0..len).map(|i| (i / 2) as f32));
            for keys in [floats(len), rising] {
                let (x, mut best, mut positions) = (device.upload(&keys)?, device.scratch(k)?, device.scratch(k)?);
                for is_top in [true, false] {
                    (if is_top { top_k } else { bottom_k })(device, &x, &mut best, &mut positions)?;
                    let expected = origins(&keys, len, |a, b| if is_top { b.total_cmp(a) } else { a.total_cmp(b) });
                    assert_same(
                        &positions.to_vec()?,
                        &Vec::from_iter(expected[..k].iter().map(|i| *i as u32)),
                        "positions",
                    );
                    assert_same(&best.to_vec()?, &Vec::from_iter(expected[..k].iter().map(|i| keys[*i])), "keys");
                }
            }
        }
        assert_refused(top_k(device, device.zeros::<u32>(2)?, device.zeros(3)?, device.zeros(3)?), "only 2");
        Ok(())
    });
}
