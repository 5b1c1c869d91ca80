//! A value that one block hands to others while they run. Each 32 bits of it carry a flag, so no fence is needed.

pub(crate) use device::Slot;

#[gpu_runtime::device]
mod device {
    use std::mem::transmute_copy;

    use gpu_runtime::prelude::*;

    const READY: u64 = 1 << 32;

    /// It is zero while empty. The value must be `Pod`, and fill the words but for at most three bytes.
    pub struct Slot<'a, const WORDS: usize>(&'a [Atomic<u64>]);

    impl<'a, const WORDS: usize> Slot<'a, WORDS> {
        pub fn nth(slots: &'a [Atomic<u64>], index: usize) -> Self {
            Self(&slots[index * WORDS..][..WORDS])
        }

        pub fn publish<A: Copy>(&self, value: A) {
            // SAFETY: `A` is `Pod`, and four of it are at least as long as the words that hold one.
            let parts: [u32; WORDS] = unsafe { transmute_copy(&[value; 4]) };
            for (word, part) in self.0.iter().zip(parts) {
                word.store(READY | u64::from(part));
            }
        }

        pub fn wait<A: Copy>(&self) -> A {
            loop {
                let seen: [u64; WORDS] = std::array::from_fn(|index| self.0[index].load());
                if seen.iter().all(|word| *word >= READY) {
                    // SAFETY: `A` is `Pod`, and no longer than its words.
                    return unsafe { transmute_copy(&seen.map(|word| word as u32)) };
                }
            }
        }

        /// As `wait`, for its only reader, who leaves it empty.
        pub fn take<A: Copy>(&self) -> A {
            let value = self.wait();
            (0..WORDS).for_each(|index| self.0[index].store(0));
            value
        }
    }
}
