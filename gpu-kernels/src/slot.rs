//! A value that one block hands to others while they run. Each 32 bits of it carry a flag, so no fence is needed.

pub(crate) use device::Slot;

#[gpu_runtime::device]
mod device {
    use std::mem::transmute_copy;

    use gpu_runtime::prelude::*;

    const READY: u64 = 1 << 32;

    /// It is zero while empty. The value must be `Pod`, and fill the words but for at most three bytes.
    pub struct Slot<'a, const WORDS: usize>(pub &'a [Atomic<u64>; WORDS]);

    impl<const WORDS: usize> Slot<'_, WORDS> {
        pub fn publish<A: Copy>(&self, value: A) {
            // SAFETY: `A` is `Pod`, and four of it are at least as long as the words that hold one.
            let parts: [u32; WORDS] = unsafe { transmute_copy(&[value; 4]) };
            (0..WORDS).for_each(|index| self.0[index].store(READY | u64::from(parts[index])));
        }

        /// Whether it has been published, and if so its value.
        pub fn peek<A: Copy>(&self) -> (bool, A) {
            let seen: [u64; WORDS] = std::array::from_fn(|index| self.0[index].load());
            let flags = seen.iter().fold(READY, |flags, word| flags & *word);
            // SAFETY: `A` is `Pod`, and no longer than its words.
            (flags != 0, unsafe { transmute_copy(&seen.map(|word| word as u32)) })
        }

        pub fn wait<A: Copy>(&self) -> A {
            loop {
                if let (true, value) = self.peek() {
                    return value;
                }
            }
        }

        pub fn clear(&self) {
            (0..WORDS).for_each(|index| self.0[index].store(0));
        }
    }
}
