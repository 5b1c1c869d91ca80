//! One step of a radix sort inside a block: where each key goes, by one digit.

pub(super) use device::*;

#[gpu_runtime::device]
mod device {
    use gpu_runtime::prelude::*;

    /// The values of a digit.
    pub const RADIX: usize = 256;

    /// A cursor for each warp and digit. Keys are in order of warp, then of call, then of lane.
    ///
    /// Thread `d` of the block looks after digit `d`, so a block has at least [`RADIX`] threads.
    pub struct Places<'a, const WARPS: usize> {
        cursors: &'a [[Atomic<u32>; RADIX]; WARPS],
    }

    impl<const WARPS: usize> Places<'_, WARPS> {
        /// Starts with nothing counted.
        pub fn new() -> Self {
            let cursors: &[[Atomic<u32>; RADIX]; WARPS] = shared::<[[Atomic<u32>; RADIX]; WARPS]>();
            for digit in lanes(RADIX) {
                cursors[warp::index()][digit].store(0);
            }
            warp::sync();
            Self { cursors }
        }

        pub fn count(&self, digit: usize) {
            self.cursor(digit).fetch_add(1);
        }

        /// Waits for all counts, and gives that of the thread's digit.
        pub fn total(&self) -> u32 {
            block::sync();
            let digit = thread::index();
            if digit < RADIX { self.cursors.iter().map(|of_warp| of_warp[digit].load()).sum() } else { 0 }
        }

        /// Turns the counts into cursors, and gives the place of the first key with the thread's digit.
        pub fn lay_out(&self, total: u32) -> u32 {
            let (digit, start) = (thread::index(), block::exclusive_scan(total, 0, |a, b| a + b));
            if digit < RADIX {
                let mut next = start;
                for of_warp in self.cursors {
                    let count = of_warp[digit].load();
                    of_warp[digit].store(next);
                    next += count;
                }
            }
            block::sync();
            start
        }

        /// The place of each lane's next key.
        pub fn take_in_order(&self, digit: usize) -> usize {
            let (cursor, peers) = (self.cursor(digit), warp::peers::<8>(digit as u32));
            let first = cursor.load();
            warp::sync();
            cursor.store(first + peers.count_ones());
            warp::sync();
            (first + (peers & warp::lanes_below()).count_ones()) as usize
        }

        /// As `take_in_order`, but lanes with the same digit may trade places. It is the faster where few do.
        pub fn take(&self, digit: usize) -> usize {
            let place = self.cursor(digit).fetch_add(1);
            warp::sync();
            place as usize
        }

        fn cursor(&self, digit: usize) -> &Atomic<u32> {
            &self.cursors[warp::index()][digit]
        }
    }

    /// Where in its tile a thread's first key is. Its next ones are each a warp further on.
    pub fn first_held(items: usize) -> usize {
        warp::index() * warp::SIZE * items + warp::lane()
    }

    /// A thread's elements of the tile that starts at `start`. Past the end of `all` they are `fill`.
    pub fn hold<T: Copy, const ITEMS: usize>(all: &[T], start: usize, fill: T) -> [T; ITEMS] {
        wide::load_rows::<1, ITEMS, T>(all, start + first_held(ITEMS), warp::SIZE, fill).map(|[element]| element)
    }

    /// The value that travels with a key: the one given, or else its position.
    pub fn payload(values: &[u32], index: usize, position: usize) -> u32 {
        if values.is_empty() { position as u32 } else { values[index] }
    }
}
