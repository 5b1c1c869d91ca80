//! Sorting a slice in place, in one thread.

/// Up to here insertion is quicker than a heap.
const SHORT: usize = 24;

pub fn sort<T>(items: &mut [T], mut is_less: impl FnMut(&T, &T) -> bool) {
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
