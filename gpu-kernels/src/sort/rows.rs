//! Several rows in one launch. Blocks take the rows in turn, and each row has an equal part of every slice.

pub(super) use device::Row;

#[gpu_runtime::device]
mod device {
    use gpu_runtime::prelude::*;

    /// The row that a block works on.
    #[derive(Clone, Copy)]
    pub struct Row {
        count: usize,
        index: usize,
        /// The blocks that share it, and the caller's place among them.
        pub blocks: usize,
        pub rank: usize,
    }

    impl Row {
        /// The grid is a multiple of `count`.
        pub fn among(count: usize) -> Self {
            let (block, count) = (block::position().x, count.max(1));
            Self { count, index: block % count, blocks: grid::shape().x / count, rank: block / count }
        }

        pub fn of<T>(self, all: &[T]) -> &[T] {
            if self.count == 1 { all } else { &all[self.range(all.len())] }
        }

        pub fn of_mut<T>(self, all: &mut [T]) -> &mut [T] {
            let range = self.range(all.len());
            if self.count == 1 { all } else { &mut all[range] }
        }

        /// The indices below `len` that fall to the calling thread.
        pub fn share(self, len: usize) -> impl Iterator<Item = usize> {
            (self.rank * block::size() + thread::index()..len).step_by(self.blocks * block::size())
        }

        fn range(self, len: usize) -> std::ops::Range<usize> {
            self.index * (len / self.count)..(self.index + 1) * (len / self.count)
        }
    }
}
