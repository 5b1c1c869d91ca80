//! Threads that know their place, share memory and wait for each other.

use std::sync::atomic::Ordering;

use gpu_runtime::prelude::*;

use crate::support::on_each_device;

#[test]
fn raw_indices_follow_a_three_dimensional_shape() {
    #[kernel]
    fn places(out: &mut [[usize; 6]]) {
        let (thread, block) = (thread::position(), block::position());
        out[thread::global_index()] = [thread.x, thread.y, thread.z, block.x, block.y, block.z];
    }

    on_each_device(|device| {
        let mut out = device.zeros(24 * 12)?;
        places(device.with_shape(Shape::grid((2, 3, 2)).block((4, 2, 3))), &mut out)?;
        let expected = (0..288).map(|i| [i % 4, i / 4 % 2, i / 8 % 3, i / 24 % 2, i / 48 % 3, i / 144]);
        assert_eq!(out.to_vec()?, Vec::from_iter(expected));
        assert!(places(device, &mut out).unwrap_err().to_string().contains("with_shape"));
        Ok(())
    });
}

#[test]
fn a_tile_is_transposed_through_shared_memory() {
    #[kernel]
    fn transpose(x: &[u32], n: usize, out: &mut [u32]) {
        let tile = shared::<[[u32; 33]; 32]>();
        for (down, across) in blocks((n / 32, n / 32)) {
            if x[down * 32 * n + across * 32] == 32 {
                continue;
            }
            for (row, col) in threads((32, 32)) {
                tile[row][col] = x[(down * 32 + row) * n + across * 32 + col];
            }
            block::sync();
            for (row, col) in threads((32, 32)) {
                out[(across * 32 + row) * n + down * 32 + col] = tile[col][row];
            }
            block::sync();
        }
    }

    on_each_device(|device| {
        let mut out = device.zeros(64 * 64)?;
        transpose(device, &device.upload(&Vec::from_iter(0..64 * 64))?, 64, &mut out)?;
        let expected = |i: u32| if i / 64 >= 32 && i % 64 < 32 { 0 } else { i % 64 * 64 + i / 64 };
        assert_eq!(out.to_vec()?, Vec::from_iter((0..64 * 64).map(expected)));
        Ok(())
    });
}

#[test]
fn shared_memory_is_large_or_sized_at_launch() {
    #[kernel(block = 32)]
    fn reverse(out: &mut [u32]) {
        let (fixed, sized) = (shared::<[u32; 15_000]>(), dynamic_shared::<u32>());
        let me = thread::index();
        (fixed[14_999 - me], sized[me]) = (me as u32, sized.len() as u32);
        block::sync();
        out[me] = fixed[14_968 + me] + sized[31 - me];
    }

    on_each_device(|device| {
        let mut out = device.zeros(32)?;
        reverse(device.with_shape(Shape::grid(1).shared_bytes(400)), &mut out)?;
        assert_eq!(out.to_vec()?, Vec::from_iter((100..132).rev()));
        Ok(())
    });
}

#[test]
fn lanes_shuffle_and_vote() {
    #[kernel(block = 64)]
    fn exchange(out: &mut [[u64; 7]]) {
        let me = thread::index() as u64;
        let (wide, (byte, flag)) = (me << 40 | me, warp::shuffle_xor((me as u8, me % 3 == 0), 5));
        let votes = [warp::ballot(me % 4 == 1).into(), warp::any(me == 40) as u64 + 2 * warp::all(me < 40) as u64];
        let moved = [warp::shuffle(wide, 35), warp::shuffle_up(me, 2), warp::shuffle_down([me as f32], 3)[0] as u64];
        out[me as usize] = [moved[0], moved[1], moved[2], byte.into(), flag.into(), votes[0], votes[1]];
    }

    on_each_device(|device| {
        let mut out = device.zeros(64)?;
        exchange(device, &mut out)?;
        for (me, found) in (0..).zip(out.to_vec()?) {
            let (lane, third) = (me % 32, me / 32 * 32 + 3);
            let (up, down) = (if lane < 2 { me } else { me - 2 }, if lane > 28 { me } else { me + 3 });
            assert_eq!(
                found,
                [third << 40 | third, up, down, me ^ 5, ((me ^ 5) % 3 == 0).into(), 0x2222_2222, 2 - me / 32]
            );
        }
        Ok(())
    });
}

#[test]
fn reductions_and_scans_keep_the_order_of_any_operator() {
    /// Composes two maps `x -> a * x + b`.
    #[device]
    fn then(first: (u32, u32), second: (u32, u32)) -> (u32, u32) {
        (first.0.wrapping_mul(second.0), first.1.wrapping_mul(second.0).wrapping_add(second.1))
    }

    #[kernel]
    fn combine(out: &mut [[u32; 7]]) {
        let me = thread::index();
        let map = (2 * me as u32 + 3, me as u32);
        let of_warp = [warp::reduce(map, then), warp::scan(map, then), warp::exclusive_scan(map, (1, 0), then)];
        let of_block = [block::reduce(map, then), block::scan(map, then), block::exclusive_scan(map, (1, 0), then)];
        let votes =
            block::broadcast(me as u32, 20) + 100 * block::any(me == 40) as u32 + 200 * block::all(me < 40) as u32;
        out[me] = [of_warp[0].1, of_warp[1].1, of_warp[2].1, of_block[0].1, of_block[1].1, of_block[2].1, votes];
    }

    let over = |range: std::ops::Range<u32>| range.map(|i| (2 * i + 3, i)).fold((1, 0), then).1;
    on_each_device(|device| {
        for size in [32, 96, 256] {
            let mut out = device.zeros(size as usize)?;
            combine(device.with_shape(Shape::grid(1).block(size as usize)), &mut out)?;
            for (me, found) in (0..).zip(out.to_vec()?) {
                let (first, votes) = (me / 32 * 32, if size == 32 { 220 } else { 120 });
                let of_warp = [over(first..first + 32), over(first..me + 1), over(first..me)];
                assert_eq!(found[..], [&of_warp[..], &[over(0..size), over(0..me + 1), over(0..me), votes]].concat());
            }
        }
        Ok(())
    });
}

#[test]
fn atomics_count_in_global_and_shared_memory() {
    #[kernel]
    fn count(keys: &[u8], bins: &[Atomic<u32>], extremes: &[Atomic<i64>], floats: &[Atomic<f32>]) {
        let local = shared::<[Atomic<u32>; 4]>();
        for bin in threads(4) {
            local[bin].store(0);
        }
        block::sync();
        for i in grid(keys.len()) {
            local[keys[i] as usize].fetch_add(1);
            extremes[0].fetch_min(-(i as i64));
            extremes[1].fetch_or(1 << (10 * keys[i]));
            floats[0].fetch_add(0.5);
            floats[1].fetch_update(|old| old.max(i as f32));
        }
        block::sync();
        for bin in threads(4) {
            bins[bin].fetch_add(local[bin].load());
        }
    }

    let keys = Vec::from_iter((0..700).map(|i| (i % 7 % 4) as u8));
    on_each_device(|device| {
        let (mut bins, mut extremes, mut floats) = (device.zeros(4)?, device.zeros(2)?, device.zeros(2)?);
        count(device, &device.upload(&keys)?, &mut bins, &mut extremes, &mut floats)?;
        assert_eq!(bins.to_vec()?, [200, 200, 200, 100]);
        assert_eq!((extremes.to_vec()?, floats.to_vec()?), (vec![-699, 0x4010_0401], vec![350.0, 699.0]));
        Ok(())
    });
}

#[test]
fn a_release_publishes_to_a_later_block() {
    #[kernel(block = 32)]
    fn relay(ticket: &[Atomic<usize>], ready: &[Atomic<u32>], values: &mut [u32]) {
        for _ in blocks(values.len()) {
            block::once(|| {
                let me = ticket[0].fetch_add(1);
                while me > 0 && ready[me - 1].load_ordered(Ordering::Acquire) == 0 {}
                values[me] = if me > 0 { values[me - 1] + 2 } else { 1 };
                ready[me].store_ordered(1, Ordering::Release);
            });
        }
    }

    on_each_device(|device| {
        let mut values = device.zeros(20)?;
        relay(device, &mut device.zeros(1)?, &mut device.zeros(20)?, &mut values)?;
        assert_eq!(values.to_vec()?, Vec::from_iter((1..40).step_by(2)));
        Ok(())
    });
}

#[test]
fn a_grid_waits_for_itself() {
    #[kernel(block = 64)]
    fn mirror(scratch: &mut [usize], out: &mut [usize]) {
        for round in 0..2 {
            for i in grid(out.len()) {
                scratch[i] = out[i] + i * (round + 1);
            }
            grid::sync();
            for i in grid(out.len()) {
                out[i] = scratch[out.len() - 1 - i];
            }
            grid::sync();
        }
    }

    on_each_device(|device| {
        let mut out = device.zeros(500)?;
        mirror(device, &mut device.zeros(500)?, &mut out)?;
        assert_eq!(out.to_vec()?, Vec::from_iter((0..500).map(|i| i + 2 * (499 - i))));
        Ok(())
    });
}

#[test]
fn blocks_of_a_cluster_read_each_others_memory() {
    #[kernel(block = 32, cluster = 2)]
    fn neighbours(out: &mut [usize]) {
        let mine = shared::<[usize; 32]>();
        mine[thread::index()] = thread::global_index();
        cluster::sync();
        // SAFETY: it is shared memory, read between two barriers of the cluster.
        out[thread::global_index()] = unsafe { cluster::shared_of(mine, cluster::rank() + 1) }[thread::index()];
        cluster::sync();
    }

    on_each_device(|device| {
        let mut out = device.zeros(128)?;
        neighbours(device.with_shape(Shape::grid(4)), &mut out)?;
        assert_eq!(out.to_vec()?, Vec::from_iter((0..128).map(|i| i ^ 32)));
        Ok(())
    });
}

#[test]
fn wide_accesses_work_at_any_alignment() {
    #[kernel]
    fn flip(x: &[f32], out: &mut [f32]) {
        for i in grid(out.len() / 4) {
            let [a, b, c, d] = wide::load(x, 4 * i);
            wide::store(out, 4 * i, [d, c, b, a]);
        }
    }

    assert!(flip::PTX.contains("ld.global.nc.v4.f32"));
    on_each_device(|device| {
        let (x, mut out) = (device.upload(&[0.0, 1.0, 2.0, 3.0, 4.0])?, device.zeros(9)?);
        flip(device, &x, out.slice_mut(..4))?;
        flip(device, x.slice(1..), out.slice_mut(5..))?;
        assert_eq!(out.to_vec()?, [3.0, 2.0, 1.0, 0.0, 0.0, 4.0, 3.0, 2.0, 1.0]);
        Ok(())
    });
}

#[test]
fn inline_ptx_has_a_portable_form() {
    #[kernel]
    fn pick(x: &[u32], out: &mut [[u32; 2]]) {
        for i in grid(out.len()) {
            // SAFETY: the instruction touches only its operands.
            let swapped = unsafe { inline_ptx(Target::Sm80, "prmt.b32 {0}, {1}, 0, 0x0123;", x[i], u32::swap_bytes) };
            // SAFETY: as above.
            let count = unsafe {
                target::inline_ptx_in_place(
                    Target::Sm80,
                    "{{ add.u32 {..}, {..}, {0}; }}",
                    x[i] & 1,
                    1u32,
                    |count, _| count,
                )
            };
            out[i] = [swapped, count];
        }
    }

    assert!(!pick::PTX.contains("prmt"));
    on_each_device(|device| {
        let mut out = device.zeros(1)?;
        pick(device, &device.upload(&[0x0102_0304])?, &mut out)?;
        assert_eq!(out.to_vec()?, [[0x0403_0201, (device.kind() != gpu_runtime::DeviceKind::Cpu).into()]]);
        Ok(())
    });
}

#[test]
fn state_that_is_still_needed_is_not_updated_in_place() {
    #[device]
    fn plus(state: u32, addend: u32) -> u32 {
        // SAFETY: the instruction touches only its operands.
        unsafe { target::inline_ptx_in_place(Target::Sm70, "add.u32 {..}, {..}, {0};", state, addend, |a, b| a + b) }
    }

    #[kernel]
    fn steps(out: &mut [[u32; 3]]) {
        for i in grid(out.len()) {
            let [mut updated, mut kept, mut older] = [1; 3];
            for step in 0..i as u32 {
                updated = plus(plus(updated, step), 1);
                let next = plus(kept, updated);
                older += kept;
                if next > 30 {
                    break;
                }
                kept = plus(next, 0);
            }
            out[i] = [updated, kept, older];
        }
    }

    on_each_device(|device| {
        let mut out = device.zeros(7)?;
        steps(device, &mut out)?;
        assert_eq!(out.to_vec()?[3..], [[7, 14, 12], [11, 25, 26], [16, 25, 51], [16, 25, 51]]);
        Ok(())
    });
}

#[test]
fn unchecked_access_needs_an_unsafe_launch() {
    #[kernel]
    unsafe fn copy(x: &[u32], out: &mut [u32]) {
        for i in grid(out.len()) {
            // SAFETY: the caller passes slices of one length.
            unsafe { *out.get_unchecked_mut(i) = *x.get_unchecked(i) };
        }
    }

    assert!(copy::PTX.contains("v4") && !copy::PTX.contains("$exit"));
    on_each_device(|device| {
        let mut out = device.zeros(5)?;
        // SAFETY: both have five elements.
        unsafe { copy(device, &device.upload(&[1, 2, 3, 4, 5])?, &mut out) }?;
        assert_eq!(out.to_vec()?, [1, 2, 3, 4, 5]);
        Ok(())
    });
}

#[test]
fn atomics_take_maxima_and_change_bits() {
    #[kernel]
    fn combine(words: &[Atomic<i32>]) {
        for i in grid(7) {
            words[0].fetch_max(i as i32 - 3);
            words[1].fetch_and(!(1 << i));
            words[2].fetch_xor(i as i32);
            words[3].swap_ordered(9, atomic::Ordering::AcqRel);
        }
    }

    on_each_device(|device| {
        let mut words = device.upload(&[-9, 0xff, 0, 0])?;
        combine(device, &mut words)?;
        assert_eq!(words.to_vec()?, [3, 0x80, 7, 9]);
        Ok(())
    });
}
