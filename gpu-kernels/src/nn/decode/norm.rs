//! The layer norm in front of a projection, which saves a launch.

pub(super) use device::{MOST_NORMALIZED, Norm};

#[gpu_runtime::device]
mod device {
    use gpu_runtime::prelude::*;

    use crate::nn::Real;
    use crate::nn::decode::{PACKET, sum_among};

    /// The most elements that each block normalizes for itself.
    pub const MOST_NORMALIZED: usize = 4 * 32 * PACKET;

    /// A layer norm that each block does for itself. Others on its multiprocessor do the same at that time, so it takes
    /// as few warps as it can.
    #[derive(Clone, Copy)]
    pub struct Norm<'a, T> {
        pub gain: &'a [T],
        pub shift: &'a [T],
        pub epsilon: f32,
    }

    #[repr(C, align(16))]
    struct Normalized<T>([T; MOST_NORMALIZED]);

    impl<T: Real> Norm<'_, T> {
        /// The layer norm of `x`, in shared memory. The slices are whole packets of `N`.
        pub fn apply<'a, const N: usize>(self, x: &[T]) -> &'a [T] {
            let (gain, shift) = (Self::own::<N>(self.gain), Self::own::<N>(self.shift));
            let (normalized, of_warps) = (&mut shared::<Normalized<T>>().0, shared::<[[f32; 2]; 8]>());
            let (columns, first) = (x.len().min(MOST_NORMALIZED) as u32, (PACKET * thread::index()) as u32);
            let has_columns = warp::uniform(((PACKET * 32 * warp::index()) as u32) < columns);
            let add = |a: [f32; 2], b: [f32; 2]| [a[0] + b[0], a[1] + b[1]];
            let add_four = |[a, b, c, d]: [[f32; 2]; 4]| add(add(a, b), add(c, d));
            let (mut distances, mut sums) = ([0.0; PACKET], [0.0; 2]);
            if has_columns {
                // Distances from one of the values lose nothing to a large mean, as squares of the values would.
                let (origin, values) = (masked::Packets::<T, 1>::new(x, 0, 1).get(0)[0], Self::own::<N>(x));
                let distance = |i: usize| values[i].widen() - origin.widen();
                distances = std::array::from_fn(|i| if first + (i as u32) < columns { distance(i) } else { 0.0 });
                let pair = |[a, b]: [f32; 2]| [a + b, a.mul_add(a, b * b)];
                sums = sum_among(add_four([0, 2, 4, 6].map(|i| pair([distances[i], distances[i + 1]]))), 1, 32);
            }
            warp::once(|| of_warps[warp::index()] = sums);
            block::sync();
            if has_columns {
                let [mean, mean_square] = add_four([0, 1, 2, 3].map(|warp| of_warps[warp]))
                    .map(|sum| sum * hardware::reciprocal(columns as f32));
                let scale = hardware::reciprocal_sqrt(mean.mul_add(-mean, mean_square).max(0.0) + self.epsilon);
                let result = |i: usize| ((distances[i] - mean) * scale).mul_add(gain[i].widen(), shift[i].widen());
                let results: [T; PACKET] = std::array::from_fn(|i| T::round_from(result(i)));
                masked::PacketsMut::new(normalized, 0, u32::MAX).set(thread::index() as u32, results);
            }
            block::sync();
            normalized
        }

        fn own<const N: usize>(slice: &[T]) -> [T; PACKET] {
            let (packets, first) = (masked::Packets::<T, N>::new(slice, 0, u32::MAX), thread::index() * PACKET / N);
            let mut own = [T::round_from(0.0); PACKET];
            for packet in 0..PACKET / N {
                own[packet * N..][..N].copy_from_slice(&packets.get((first + packet) as u32));
            }
            own
        }
    }
}
