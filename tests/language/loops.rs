//! Work loops: who runs what, at every size and alignment.

use gpu_runtime::prelude::*;

use crate::support::on_each_device;

fn ramp(len: usize) -> Vec<f32> {
    (0..len).map(|i| (i * 37 % 101) as f32 * 0.37 - 9.0).collect()
}

#[test]
fn tails_and_unaligned_views_touch_exactly_their_elements() {
    #[kernel]
    fn widen(bytes: &[u8], halves: &[u16], out: &mut [u32]) {
        for i in grid(out.len()) {
            out[i] += bytes[i] as u32 + halves[i + 1] as u32;
        }
    }

    let (bytes, halves): (Vec<u8>, Vec<u16>) = (0..1200).map(|i| (i as u8, 3 * i)).unzip();
    on_each_device(|device| {
        let (on_bytes, on_halves) = (device.upload(&bytes)?, device.upload(&halves)?);
        for (start, len) in [(0, 0), (0, 1), (0, 1024), (0, 1027), (1, 1024), (3, 5), (4, 1101)] {
            let mut out = device.upload(&[1; 1200])?;
            widen(device, on_bytes.slice(start..), &on_halves, out.slice_mut(start..start + len))?;
            let expected = |i: usize| {
                if (start..start + len).contains(&i) { 1 + bytes[i] as u32 + halves[i - start + 1] as u32 } else { 1 }
            };
            assert_eq!(out.to_vec()?, Vec::from_iter((0..1200).map(expected)), "{start} {len}");
        }
        Ok(())
    });
}

#[test]
fn a_short_circuit_reads_nothing() {
    #[kernel]
    fn repeats(x: &[u32], out: &mut [u8]) {
        for i in grid(out.len()) {
            out[i] = (i > 0 && x[i - 1] == x[i]) as u8;
        }
    }

    on_each_device(|device| {
        let mut out = device.zeros(5)?;
        repeats(device, &device.upload(&[4, 4, 2, 2, 2])?, &mut out)?;
        assert_eq!(out.to_vec()?, [0, 1, 0, 1, 1]);
        Ok(())
    });
}

#[test]
fn a_store_in_a_branch_does_not_stand_for_a_load() {
    #[kernel]
    fn halve(x: &mut [u32]) {
        for i in grid(x.len()) {
            if i % 3 == 0 {
                x[i] = 0;
            }
            x[i] /= 2;
        }
    }

    on_each_device(|device| {
        let mut x = device.upload(&[2, 4, 6, 8, 10])?;
        halve(device, &mut x)?;
        assert_eq!(x.to_vec()?, [0, 2, 3, 0, 5]);
        Ok(())
    });
}

#[test]
fn a_default_behind_a_reference_needs_no_memory() {
    #[device]
    #[derive(Clone, Copy, Pod, Zeroable)]
    #[bytemuck(crate = "gpu_runtime::bytemuck")]
    #[repr(C)]
    struct Nothing;

    #[kernel]
    fn pad(x: &[u32], _: Nothing, fill: u32, out: &mut [u32]) {
        for i in grid(out.len()) {
            out[i] = *x.get(i).unwrap_or(&fill);
        }
    }

    assert!(!pad::PTX.contains(".local"));
    on_each_device(|device| {
        let mut out = device.zeros(3)?;
        pad(device, &device.upload(&[1, 2])?, Nothing, 9, &mut out)?;
        assert_eq!(out.to_vec()?, [1, 2, 9]);
        Ok(())
    });
}

#[test]
fn each_loop_covers_a_pair_once() {
    #[kernel(block = 64)]
    fn cover(rows: usize, cols: usize, out: &[Atomic<u32>]) {
        for (row, col) in grid((rows, cols)) {
            out[row * cols + col].fetch_add(1);
        }
        for (row, col) in blocks((rows, cols)) {
            for (a, b) in threads((2, 50)) {
                out[row * cols + col].fetch_add((a * b) as u32);
            }
        }
        for (row, col) in warps((rows, cols)) {
            for (a, b) in lanes((row % 3, 20)) {
                out[row * cols + col].fetch_add(10_000 * (a + b > 0) as u32);
            }
        }
    }

    on_each_device(|device| {
        let mut out = device.zeros(5 * 7)?;
        cover(device, 5, 7, &mut out)?;
        assert_eq!(out.to_vec()?, Vec::from_iter((0..35).map(|i| 1 + 1225 + [0, 190_000, 390_000][i / 7 % 3])));
        cover(device, 5, 0, &mut out)
    });
}

#[test]
fn any_number_of_blocks_does_the_same_work() {
    #[kernel]
    fn rows(k: usize, out: &mut [u32]) {
        for i in grid(out.len() / k) {
            for (j, element) in (&mut out[i * k..(i + 1) * k]).iter_mut().enumerate() {
                *element += (10 * i + j) as u32;
            }
        }
    }

    on_each_device(|device| {
        let mut out = device.zeros(3 * 700)?;
        rows(device, 3, &mut out)?;
        rows(device.with_shape(Shape::grid(1)), 3, &mut out)?;
        rows(device.with_shape(Shape::grid(9)), 3, &mut out)?;
        assert_eq!(out.to_vec()?, Vec::from_iter((0..2100).map(|i| 3 * (i / 3 * 10 + i % 3))));
        assert!(rows(device, 0, &mut out).unwrap_err().to_string().contains("divides by zero"));
        Ok(())
    });
}

#[test]
fn a_carried_sum_has_the_same_bits_on_every_device_and_view() {
    #[kernel]
    fn partial_sums(x: &[f32], out: &mut [f32]) {
        let mut part = 0.0;
        for i in grid(x.len()) {
            part += x[i];
        }
        let total = block::reduce(part, |a, b| a + b);
        block::once(|| out[block::index()] = total);
    }

    let x = ramp(3001);
    let mut seen = Vec::new();
    for device in gpu_toolkit::devices() {
        for offset in [0, 1] {
            let (padded, mut out) = (device.upload(&[&x[..offset], &x].concat()).unwrap(), device.zeros(8).unwrap());
            partial_sums(&device, padded.slice(offset..), &mut out).unwrap();
            seen.push(out.to_vec().unwrap());
        }
    }
    assert!(seen.iter().all(|sums| *sums == seen[0]), "{seen:?}");
    assert!((seen[0].iter().sum::<f32>() - x.iter().sum::<f32>()).abs() < 0.5);
}

#[test]
fn rows_are_normalized_by_blocks() {
    #[device]
    fn square(x: f32) -> f32 {
        x * x
    }

    #[kernel(block = 256)]
    fn normalize_rows(x: &[f32], cols: usize, out: &mut [f32]) {
        for row in blocks(x.len() / cols) {
            let mut part = 0.0;
            for c in threads(cols) {
                part += square(x[row * cols + c]);
            }
            let norm = block::reduce(part, |a, b| a + b).sqrt();
            for c in threads(cols) {
                out[row * cols + c] = x[row * cols + c] / norm;
            }
        }
    }

    let x = ramp(3 * 1300);
    on_each_device(|device| {
        let mut out = device.zeros(x.len())?;
        normalize_rows(device, &device.upload(&x)?, 1300, &mut out)?;
        for (row, found) in x.chunks(1300).zip(out.to_vec()?.chunks(1300)) {
            let norm = row.iter().map(|x| f64::from(*x).powi(2)).sum::<f64>().sqrt() as f32;
            assert!(row.iter().zip(found).all(|(x, found)| (x / norm - found).abs() < 1e-6));
        }
        Ok(())
    });
}

#[test]
fn many_small_products_keep_every_bit() {
    #[kernel]
    fn products(a: &[f32], b: &[f32], n: usize, out: &mut [f32]) {
        for batch in blocks(out.len() / (n * n)) {
            let at = |row: usize, col: usize| (batch * n + row) * n + col;
            for (row, col) in threads((n, n)) {
                out[at(row, col)] = (0..n).map(|k| a[at(row, k)] * b[at(k, col)]).sum();
            }
        }
    }

    let fine = 1.0 + 2f32.powi(-20);
    on_each_device(|device| {
        let batches = if device.kind() == gpu_runtime::DeviceKind::Simulator { 40 } else { 65_536 };
        let mut out = device.zeros(batches)?;
        products(device, &device.upload(&vec![fine; batches])?, &device.upload(&vec![1.0; batches])?, 1, &mut out)?;
        assert_eq!(out.to_vec()?, vec![fine; batches]);
        Ok(())
    });
}

#[test]
fn unrolling_changes_nothing() {
    #[kernel]
    fn sums(x: &[u32], out: &mut [u32]) {
        for i in grid(out.len()) {
            let mut total = 0;
            #[unroll]
            for j in 0..200 {
                total += x[j % 7];
            }
            #[unroll(3)]
            for j in 0..i {
                total += x[j];
            }
            out[i] = total;
        }
    }

    on_each_device(|device| {
        let mut out = device.zeros(9)?;
        sums(device, &device.upload(&[2; 9])?, &mut out)?;
        assert_eq!(out.to_vec()?, Vec::from_iter((0..9).map(|i| 400 + 2 * i)));
        Ok(())
    });
}

#[test]
fn the_last_byte_past_four_gibibytes_is_written() {
    #[kernel]
    fn mark(out: &mut [u8]) {
        for i in grid(out.len()) {
            out[i] = 1 + (i >> 32) as u8;
        }
    }

    // Unoptimized, the other devices would take minutes.
    let Some(gpu) = gpu_toolkit::gpu() else { return };
    let mut out = gpu.zeros((1 << 32) + 3).unwrap();
    mark(&gpu, &mut out).unwrap();
    assert_eq!(out.slice((1 << 32) - 2..).to_vec().unwrap(), [1, 1, 2, 2, 2]);
}
