//! Wide accesses from any place, and the halves that they bring.

use gpu_runtime::prelude::*;

use crate::support::{failure, on_each_device};

#[test]
fn packets_start_after_the_lead_and_end_with_the_slice() {
    #[kernel(block = 32)]
    fn copy_packets(x: &[u16], start: usize, skips_lead: u32, out: &mut [u16]) {
        let start = start + skips_lead as usize * masked::lead::<8, u16>(x, start);
        let (from, me) = (masked::Packets::<u16, 8>::at(x, start, 9), thread::index() as u32);
        if from.has(me) {
            masked::PacketsMut::<u16, 8>::at(out, start, 9).set(me, from.get(me));
        }
    }

    on_each_device(|device| {
        let (x, one) = (device.upload(&Vec::from_iter(0..45))?, device.with_shape(Shape::grid(1)));
        for (start, copied) in [(0, 8..40), (7, 8..40), (8, 16..40), (33, 0..0), (1000, 0..0)] {
            let mut out = device.zeros(45)?;
            copy_packets(one, x.slice(1..), start, 1, out.slice_mut(1..))?;
            assert_eq!(out.to_vec()?, Vec::from_iter((0..45).map(|i| if copied.contains(&i) { i } else { 0 })));
        }
        copy_packets(one, &x, 3, 0, device.zeros(45)?)?;
        assert!(failure(device).contains("not aligned"));
        Ok(())
    });
}

#[test]
fn the_lead_in_shared_memory_is_the_same_whether_or_not_the_compiler_knows_the_place() {
    #[kernel(block = 1)]
    fn leads(zero: usize, out: &mut [[u64; 2]]) {
        let halves = shared::<[u16; 32]>();
        #[unroll]
        for start in 0..10 {
            out[start] = [start, start + zero].map(|start| masked::lead::<8, u16>(halves, start) as u64);
        }
    }

    on_each_device(|device| {
        let mut out = device.zeros(10)?;
        leads(device.with_shape(Shape::grid(1)), 0, &mut out)?;
        assert_eq!(out.to_vec()?, [0, 7, 6, 5, 4, 3, 2, 1, 0, 7].map(|lead| [lead; 2]));
        Ok(())
    });
}

#[test]
fn halves_that_share_a_register_change_apart() {
    #[device]
    fn churn(mut held: [u16; 4], other: [u16; 4]) -> [u16; 4] {
        for turn in 0..other[0] % 8 {
            match (held[0] ^ turn) % 4 {
                0 => held = other,
                1 => held[1] = held[1].wrapping_mul(3).wrapping_add(held[2]),
                2 => (held[2], held[3]) = (held[3], held[2]),
                _ => held[0] = 0,
            }
            for _ in 0..held[3] % 3 {
                held[0] = held[0].wrapping_add(held[1]);
            }
        }
        held
    }

    #[kernel]
    fn churn_all(x: &[u16], out: &mut [[u16; 4]]) {
        for i in grid(out.len()) {
            let packets = masked::Packets::<u16, 4>::new(x, 2 * i, 2);
            out[i] = churn(packets.get(0), packets.get(1));
        }
    }

    let mut random = fastrand::Rng::with_seed(1);
    let x = Vec::from_iter((0..8 * 300).map(|_| random.u16(..)));
    let expected = Vec::from_iter(x.as_chunks().0.chunks(2).map(|pair| churn(pair[0], pair[1])));
    on_each_device(|device| {
        let mut out = device.zeros(300)?;
        churn_all(device, &device.upload(&x)?, &mut out)?;
        assert_eq!(out.to_vec()?, expected);
        Ok(())
    });
}
