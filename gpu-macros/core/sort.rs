//! Searching and sorting a slice, in one thread.

use super::primitives;

/// Up to here insertion is quicker than a heap.
const SHORT: usize = 24;

impl<T> [T] {
    pub fn binary_search(&self, wanted: &T) -> Result<usize, usize> {
        self.binary_search_by(|item| <T as Ord>::cmp(item, wanted))
    }

    pub fn binary_search_by_key<K>(&self, wanted: &K, mut key: impl FnMut(&T) -> K) -> Result<usize, usize> {
        self.binary_search_by(|item| <K as Ord>::cmp(&key(item), wanted))
    }

    pub fn binary_search_by(&self, mut compare: impl FnMut(&T) -> Ordering) -> Result<usize, usize> {
        if self.is_empty() {
            return Err(0);
        }
        let (mut base, mut size) = (0, self.len());
        while size > 1 {
            let half = size / 2;
            if compare(primitives::element(self, base + half, true)).is_le() {
                base += half;
            }
            size -= half;
        }
        let order = compare(primitives::element(self, base, true));
        if order.is_eq() { Ok(base) } else { Err(base + order.is_lt() as usize) }
    }

    pub fn partition_point(&self, mut is_before: impl FnMut(&T) -> bool) -> usize {
        let found = self.binary_search_by(|item| if is_before(item) { Ordering::Less } else { Ordering::Greater });
        found.unwrap_or_else(|index| index)
    }

    pub fn is_sorted(&self) -> bool {
        self.iter().is_sorted()
    }

    pub fn is_sorted_by(&self, mut in_order: impl FnMut(&T, &T) -> bool) -> bool {
        self.iter().is_sorted_by(|first, second| in_order(*first, *second))
    }

    pub fn is_sorted_by_key<K>(&self, key: impl FnMut(&T) -> K) -> bool {
        self.iter().is_sorted_by_key(key)
    }

    pub fn sort_unstable(&mut self) {
        sort(self, |first, second| first < second);
    }

    pub fn sort_unstable_by(&mut self, mut compare: impl FnMut(&T, &T) -> Ordering) {
        sort(self, |first, second| compare(first, second).is_lt());
    }

    pub fn sort_unstable_by_key<K>(&mut self, mut key: impl FnMut(&T) -> K) {
        sort(self, |first, second| key(first) < key(second));
    }

    pub fn select_nth_unstable(&mut self, index: usize) -> (&mut [T], &mut T, &mut [T]) {
        self.sort_unstable();
        around(self, index)
    }

    pub fn select_nth_unstable_by(
        &mut self,
        index: usize,
        compare: impl FnMut(&T, &T) -> Ordering,
    ) -> (&mut [T], &mut T, &mut [T]) {
        self.sort_unstable_by(compare);
        around(self, index)
    }

    pub fn select_nth_unstable_by_key<K>(
        &mut self,
        index: usize,
        key: impl FnMut(&T) -> K,
    ) -> (&mut [T], &mut T, &mut [T]) {
        self.sort_unstable_by_key(key);
        around(self, index)
    }
}

fn around<T>(items: &mut [T], index: usize) -> (&mut [T], &mut T, &mut [T]) {
    (&items[..index], &items[index], &items[index + 1..])
}

fn sort<T>(items: &mut [T], mut is_less: impl FnMut(&T, &T) -> bool) {
    if items.len() <= SHORT { insertion_sort(items, is_less) } else { heapsort(items, is_less) }
}

fn insertion_sort<T>(items: &mut [T], mut is_less: impl FnMut(&T, &T) -> bool) {
    for next in 1..items.len() {
        for distance in 0..next {
            let place = next - distance;
            if !is_less(&items[place], &items[place - 1]) {
                break;
            }
            items.swap(place, place - 1);
        }
    }
}

/// One loop builds the heap and then empties it, so that `is_less` is inlined only twice.
fn heapsort<T>(items: &mut [T], mut is_less: impl FnMut(&T, &T) -> bool) {
    let length = items.len();
    for step in (0..length + length / 2).rev() {
        let (mut parent, heap) = if step >= length { (step - length, length) } else { (0, step) };
        if step < length {
            items.swap(0, step);
        }
        while 2 * parent + 1 < heap {
            let mut child = 2 * parent + 1;
            child += (child + 1 < heap && is_less(&items[child], &items[child + 1])) as usize;
            if !is_less(&items[parent], &items[child]) {
                break;
            }
            items.swap(parent, child);
            parent = child;
        }
    }
}
