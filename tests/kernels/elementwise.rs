//! Element-wise kernels, moves by index, and random numbers.

use gpu_kernels::*;
use gpu_runtime::prelude::*;

use crate::support::*;

#[test]
fn arithmetic_matches_the_hosts() {
    let (a, b) = (random(1001, |rng| rng.f32() - 0.5), Vec::from_iter((0..1001).map(|i| 0.3 + i as f32 * 0.7)));
    on_each_device(|device| {
        let (x, mut y, mut out) = (device.upload(&a)?, device.scratch(1001)?, device.scratch(1001)?);
        let expect = |out: &Buffer<f32>, of: fn(f32, f32) -> f32| {
            out.to_vec().map(|found| assert_eq!(found, Vec::from_iter(a.iter().zip(&b).map(|(a, b)| of(*a, *b)))))
        };
        iota(device, 0.3, 0.7, &mut y).and_then(|()| expect(&y, |_, b| b))?;
        fill(device, 2.5, &mut out).and_then(|()| expect(&out, |_, _| 2.5))?;
        add(device, &x, &y, &mut out).and_then(|()| expect(&out, |a, b| a + b))?;
        subtract(device, &x, &y, &mut out).and_then(|()| expect(&out, |a, b| a - b))?;
        multiply(device, &x, &y, &mut out).and_then(|()| expect(&out, |a, b| a * b))?;
        divide(device, &x, &y, &mut out).and_then(|()| expect(&out, |a, b| a / b))?;
        scale(device, 0.1, &x, &mut out).and_then(|()| expect(&out, |a, _| 0.1 * a))?;
        axpy(device, 0.1, &x, &mut y).and_then(|()| expect(&y, |a, b| 0.1 * a + b))
    });
}

#[test]
fn casts_are_rusts() {
    let values = [-1.5f32, 300.7, f32::NAN, 1e10, 0.1];
    on_each_device(|device| {
        let x = device.upload(&values)?;
        let (mut bytes, mut integers, mut words, mut halves) =
            (device.zeros(5)?, device.zeros(5)?, device.zeros(5)?, device.zeros(5)?);
        cast::<f32, u8>(device, &x, &mut bytes)?;
        cast::<f32, i32>(device, &x, &mut integers)?;
        cast::<i32, u32>(device, &integers, &mut words)?;
        cast::<f32, f16>(device, &x, &mut halves)?;
        assert_eq!(bytes.to_vec()?, values.map(|it| it as u8));
        assert_eq!(words.to_vec()?, values.map(|it| it as i32 as u32));
        assert_eq!(halves.slice(3..).to_vec()?, [f16::INFINITY, f16::from_f32(0.1)]);
        Ok(())
    });
}

#[test]
fn indices_move_elements_and_are_checked() {
    on_each_device(|device| {
        let (indices, x) = (device.upload(&[2, 0, 2, 1])?, device.upload(&[10, 20, 30, 40])?);
        let (mut words, mut pairs, mut sums) = (device.zeros(4)?, device.zeros(4)?, device.upload(&[1; 3])?);
        gather(device, &x, &indices, &mut words)?;
        gather(device, device.upload(&[[1u16, 2], [3, 4], [5, 6]])?, &indices, &mut pairs)?;
        scatter_add::<i32>(device, &x, &indices, &mut sums)?;
        assert_eq!((words.to_vec()?, sums.to_vec()?), (vec![30, 10, 30, 20], vec![21, 41, 41]));
        assert_eq!(pairs.to_vec()?, [[5, 6], [1, 2], [5, 6], [3, 4]]);
        gather(device, x.slice(..2), &indices, &mut words)?;
        assert_refused(device.wait(), "out of bounds");
        Ok(())
    });
}

#[test]
fn scattered_sums_are_the_same_in_a_crowd() {
    on_each_device(|device| {
        for (len, sums) in sizes(device, &[(9000, 7), (9000, 4097)], &[(3_000_001, 4096)]) {
            let (x, indices) = (random(len, |rng| rng.i64(-99..99)), random(len, |rng| rng.u32(..sums as u32)));
            let mut expected = vec![5; sums];
            let mut found = device.upload(&expected)?;
            x.iter().zip(&indices).for_each(|(x, index)| expected[*index as usize] += x);
            scatter_add::<i64>(device, device.upload(&x)?, device.upload(&indices)?, &mut found)?;
            assert_eq!(found.to_vec()?, expected);
        }
        scatter_add::<u32>(device, device.zeros(99)?, device.upload(&[2; 99])?, device.zeros(2)?)?;
        assert_refused(device.wait(), "out of bounds");
        Ok(())
    });
}

#[test]
fn philox_gives_its_published_answers() {
    assert_eq!(random::philox(0, 0, 0), [0x6627_e8d5, 0xe169_c58d, 0xbc57_ac4c, 0x9b00_dbd8]);
    let of_pi = random::philox(0x299f_31d0_a409_3822, 0x0370_7344_1319_8a2e, 0x85a3_08d3_243f_6a88);
    assert_eq!(of_pi, [0xd16c_fe09, 0x94fd_cceb, 0x5001_e420, 0x2412_6ea1]);
    on_each_device(|device| {
        let mut out = device.zeros(42)?;
        random::bits(device, 1 << 40, 3, out.slice_mut(1..))?;
        assert!(out.slice(1..).to_vec()?.into_iter().eq((0..11).flat_map(|i| random::philox(1 << 40, 3, i)).take(41)));
        Ok(())
    });
}

#[test]
fn random_floats_follow_their_distributions() {
    const LEN: usize = 20_000;
    // Kolmogorov and Smirnov's distance, which passes this bound once in a thousand.
    let fits = |mut sample: Vec<f32>, below: fn(f64) -> f64| {
        sample.sort_by(f32::total_cmp);
        let gaps = sample.iter().enumerate().map(|(i, it)| (below((*it).into()) - i as f64 / LEN as f64).abs());
        gaps.fold(0.0, f64::max) < 1.95 / (LEN as f64).sqrt()
    };
    on_each_device(|device| {
        let mut out = device.zeros(LEN)?;
        random::uniform(device, 5, 0, &mut out)?;
        assert!(fits(out.to_vec()?, |x| x));
        random::normal(device, 5, 1, &mut out)?;
        let normal = out.to_vec()?;
        assert!(normal.chunks(2).map(|pair| pair[0] * pair[1]).sum::<f32>().abs() < 400.0);
        assert!(fits(normal, |x| 0.5 + 0.5 * libm::erf(x / 2f64.sqrt())));
        Ok(())
    });
}
