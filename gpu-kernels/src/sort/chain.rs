//! How a tile of a radix pass learns how many keys with each digit the earlier tiles have.

pub(super) use device::*;

use super::places::RADIX;

#[gpu_runtime::device]
mod device {
    use gpu_runtime::prelude::*;

    use super::RADIX;

    pub const COUNT_BITS: u32 = 30;

    /// The tiles that one look back covers, since dozens are under way at once. As many rows of padding come first.
    pub const WINDOW: usize = 4;

    /// The view of the thread that looks after one digit.
    ///
    /// The digit has a word in each tile: a count, under two bits that tell how far it has got. They step once when the
    /// tile's own count is there, and again when it includes the earlier tiles'. So each round ends where the next
    /// starts, and nothing needs clearing between passes.
    pub struct Chain<'a> {
        pub counts: &'a [[Atomic<u32>; RADIX]],
        /// The tiles after which counts start again, so that they fit their bits.
        pub portion: u32,
        /// For each portion after the first, one more than where the digit starts in it, once that is known.
        pub carries: &'a [[Atomic<u64>; RADIX]],
        pub round: u32,
    }

    impl Chain<'_> {
        /// Tells later tiles this one's own count.
        pub fn announce(&self, tile: u32, count: u32) {
            self.publish(tile, count, tile.is_multiple_of(self.portion));
        }

        /// Where the tile's keys with the digit go, given where the first tile's do.
        pub fn resolve(&self, tile: u32, count: u32, first: u64) -> usize {
            let (portion, within) = ((tile / self.portion) as usize, tile % self.portion);
            let mut before = 0;
            if within > 0 {
                before = self.look_back(tile);
                self.publish(tile, before + count, true);
            }
            let mut carry = if portion == 0 { first + 1 } else { 0 };
            while carry == 0 {
                carry = self.carries[portion - 1][digit()].load();
            }
            if within + 1 == self.portion && portion < self.carries.len() {
                self.carries[portion][digit()].store(carry + u64::from(before + count));
            }
            carry as usize - 1 + before as usize
        }

        fn publish(&self, tile: u32, count: u32, is_inclusive: bool) {
            self.counts[WINDOW + tile as usize][digit()].store(self.state(is_inclusive) << COUNT_BITS | count);
        }

        fn look_back(&self, tile: u32) -> u32 {
            let (mut sum, mut earlier) = (0u32, &self.counts[..WINDOW + tile as usize]);
            while let Some(window) = earlier.last_chunk::<WINDOW>() {
                let words: [u32; WINDOW] = std::array::from_fn(|back| window[WINDOW - 1 - back][digit()].load());
                let (mut with_window, mut state) = (sum, self.state(false));
                for word in words {
                    if state == self.state(false) {
                        (with_window, state) = (with_window.wrapping_add(word), word >> COUNT_BITS);
                    }
                }
                if state == self.state(true) {
                    return with_window % (1 << COUNT_BITS);
                } else if state == self.state(false) {
                    (sum, earlier) = (with_window, &earlier[..earlier.len() - WINDOW]);
                }
            }
            unreachable!("the first tile's count is inclusive")
        }

        fn state(&self, is_inclusive: bool) -> u32 {
            (2 * self.round + 1 + is_inclusive as u32) % 4
        }
    }

    fn digit() -> usize {
        thread::index() % RADIX
    }
}
