//! What a row kernel does to each row.

pub(super) use device::*;

#[gpu_runtime::device]
mod device {
    use std::mem::transmute_copy;

    use gpu_runtime::prelude::*;

    use crate::nn::Real;

    /// Each thread sums up its values, its team merges those summaries, and the thread rewrites its values.
    pub trait RowOperation {
        /// Up to four `f32`, in `repr(C)`.
        type Summary: Copy;

        fn summarize<const N: usize>(loaded: Loaded<N>) -> (Self::Summary, Relative<N>);

        /// Only if `second` is of no values can `first` be so too.
        fn merge(first: Self::Summary, second: Self::Summary) -> Self::Summary;

        /// Whether the slices that `rewrite` reads start where a wide access can.
        fn is_aligned(&self) -> bool {
            true
        }

        /// Whether more than the summary is wanted.
        fn rewrites(&self) -> bool {
            true
        }

        /// The results for some adjacent values.
        fn rewrite<const N: usize>(&self, of_row: Self::Summary, columns: Columns<N>, held: Relative<N>) -> [f32; N];
    }

    /// A thread's values. The `count` that are inside the row come first.
    #[derive(Clone, Copy)]
    pub struct Loaded<const N: usize> {
        pub values: [f32; N],
        pub are_inside: [bool; N],
        pub count: u32,
    }

    /// Values in the form that their summary was made from, so that the work on them is not done twice.
    #[derive(Clone, Copy)]
    pub struct Relative<const N: usize> {
        /// What they are relative to.
        pub origin: f32,
        pub values: [f32; N],
    }

    /// `N` adjacent columns.
    #[derive(Clone, Copy)]
    pub struct Columns<const N: usize> {
        pub packet: u32,
        pub fit: Fit,
    }

    /// How columns lie to the packets of a slice that has an element for each.
    #[derive(Clone, Copy)]
    pub enum Fit {
        /// They are one, and the slice is aligned.
        Whole,
        /// They start this far into one, by less than 16 bytes. The slice is aligned, and has the next one too.
        Skewed(u32),
    }

    impl<const N: usize> Columns<N> {
        pub fn first(self) -> u32 {
            self.packet * N as u32 + if let Fit::Skewed(skew) = self.fit { skew } else { 0 }
        }

        /// Their elements of a slice, or zeros.
        pub fn of<T: Real>(self, slice: &[T]) -> [T; N] {
            let whole = |packet: u32| masked::Packets::<T, N>::at(slice, 0, u32::MAX).get(packet);
            match self.fit {
                Fit::Whole => whole(self.packet),
                Fit::Skewed(skew) => straddling([whole(self.packet), whole(self.packet + 1)], skew),
            }
        }
    }

    /// The elements from `skew` on. Halves move in pairs, at half the cost.
    fn straddling<const N: usize, T: Real>(packets: [[T; N]; 2], skew: u32) -> [T; N] {
        if size_of::<T>() == 4 || N != 8 {
            let moved = advanced::<16, T>(std::array::from_fn(|i| packets[i / N % 2][i % N]), skew);
            return std::array::from_fn(|i| moved[i]);
        }
        // SAFETY: they are numbers, and each result has the size of its source.
        unsafe {
            let words = advanced::<8, u32>(transmute_copy(&packets), skew / 2);
            let joined = |i: usize| (u64::from(words[i + 1]) << 32 | u64::from(words[i])) >> (skew % 2 * 16);
            transmute_copy(&[0, 1, 2, 3].map(|i| joined(i) as u32))
        }
    }

    /// Rotates by less than 4 places. An index that depends on `count` would put the array in memory.
    fn advanced<const N: usize, V: Copy>(mut values: [V; N], count: u32) -> [V; N] {
        #[unroll]
        for step in [2, 1] {
            values =
                std::array::from_fn(|i| if count as usize & step != 0 { values[(i + step) % N] } else { values[i] });
        }
        values
    }
}
