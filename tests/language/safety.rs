//! Safe kernels that try to reach outside their memory. The simulator stops any that does.

use gpu_runtime::prelude::*;

use crate::support::{failure, on_each_device};

#[test]
fn masked_accesses_mind_elements_that_are_wider_than_their_alignment() {
    #[kernel]
    fn shift(x: &[[u32; 4]], count: usize, out: &mut [[u32; 4]]) {
        for _ in grid(1) {
            masked::store(out, 0, count, masked::load::<2, [u32; 4]>(x, 1, count));
        }
    }

    #[kernel]
    fn first_packet(x: &[[u32; 4]], out: &mut [[u32; 4]]) {
        for i in grid(1) {
            out[i] = masked::Packets::<[u32; 4], 1>::new(x, 0, 1).get(0)[0];
        }
    }

    on_each_device(|device| {
        let (words, mut out) = (device.upload(&[0u32, 1, 2, 3, 4, 5, 6, 7, 8])?, device.upload(&[9u32; 9])?);
        shift(device, words.slice(1..).cast(), 2, out.slice_mut(1..).cast())?;
        assert_eq!(out.to_vec()?, [9, 5, 6, 7, 8, 0, 0, 0, 0]);
        first_packet(device, words.slice(1..).cast(), out.slice_mut(1..).cast())?;
        assert!(failure(device).contains("not whole, aligned packets"));
        Ok(())
    });
}

#[test]
fn a_tile_that_is_out_of_bounds_is_not_touched() {
    #[kernel(block = 32)]
    fn square(x: &[f16], index: usize, out: &mut [f32]) {
        let (tile, mut sums) = (&mut shared::<[tensor::Tile<f16>; 1]>()[index], tensor::Sums::ZERO);
        tile.start_copy(tensor::Matrices::new(x, 1, [16, 16], 16), tensor::Corner { matrix: 0, row: 0, column: 0 });
        tensor::commit_copies();
        tensor::wait_for_copies::<0>();
        block::sync();
        sums.add_product(tensor::Left::load(tile, true, 0, 0), tensor::Right::load(tile, true, 0, 0));
        out[thread::index()] = sums.0[0];
    }

    on_each_device(|device| {
        let (x, mut out) = (device.upload(&[f16::ONE; 256])?, device.zeros(32)?);
        square(device.with_shape(Shape::grid(1)), &x, 1000, &mut out)?;
        let error = failure(device);
        assert!(error.contains("index out of bounds"), "{error}");
        square(device.with_shape(Shape::grid(1)), &x, 0, &mut out)?;
        assert_eq!(out.to_vec()?, [16.0; 32]);
        Ok(())
    });
}

#[test]
fn a_choice_among_parameters_is_device_memory() {
    #[kernel]
    fn pick(x: &[f32], y: &[f32], index: usize, out: &mut [f32]) {
        for i in grid(out.len()) {
            let (listed, chosen) = ([x, y][index], if i % 2 == 0 { x } else { y });
            masked::prefetch(listed, i, 1);
            masked::prefetch(chosen, i, 1);
            out[i] = listed[i] + chosen[i];
        }
    }

    on_each_device(|device| {
        let (x, y, mut out) = (device.upload(&[1.0; 2])?, device.upload(&[10.0; 2])?, device.zeros(2)?);
        pick(device, &x, &y, 1, &mut out)?;
        assert_eq!(out.to_vec()?, [11.0, 20.0]);
        Ok(())
    });
}
