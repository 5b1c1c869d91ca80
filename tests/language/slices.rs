//! The methods of slices and arrays.

use crate::support::arrays;

agree!(parts, arrays::<7>(), |a: [i32; 7]| -> [i32; 14] {
    let n = a[0].unsigned_abs() as usize;
    let sum = |part: &[i32]| part.iter().fold(0, |total, x| total * 3 + x);
    let nested = |total: i32, part: &[i32]| total % 1000 * 7 + sum(part);
    let exact = a.chunks_exact(n + 1);
    let pair: [i32; 2] = a[1..3].try_into().unwrap();
    [
        a.get(n).copied().unwrap_or(-9),
        a.get(2..n).map_or(-9, sum),
        a.get(..=n).map_or(-9, sum),
        a.split_at_checked(n).map_or(-9, |(x, y)| sum(x) - sum(y)),
        a[n.min(7)..].split_last().map_or(-9, |(x, y)| x + sum(y)),
        a.chunks(n + 1).fold(0, nested),
        a.rchunks(n + 1).fold(0, nested),
        a.rchunks_exact(n + 1).fold(0, nested),
        a.windows(n + 1).fold(0, nested),
        sum(exact.remainder()),
        exact.rev().fold(0, nested),
        pair[1],
        a.as_chunks::<3>().0[1][2],
        a.last_chunk::<2>().unwrap()[0],
    ]
});

agree!(searches_and_comparisons, arrays::<6>(), |a: [i32; 6]| -> [i32; 7] {
    let mut sorted = a;
    sorted.sort_unstable();
    [
        a.contains(&3) as i32,
        sorted.binary_search(&2).map_or_else(|i| -(i as i32), |i| sorted[i]),
        sorted.partition_point(|x| *x < 4) as i32,
        (a == sorted) as i32,
        a[..2].cmp(&a[2..5]) as i32,
        (a > sorted) as i32,
        a.starts_with(&sorted[..1]) as i32,
    ]
});

agree!(rearrangements, arrays::<8>(), |a: [i32; 8]| -> [i32; 8] {
    let (mut b, n) = (a, a[0].rem_euclid(5) as usize);
    b.rotate_left(n);
    b[n..].reverse();
    b.copy_within(1..4, n);
    let (left, right) = b.split_at_mut(4);
    left[..2].swap_with_slice(&mut right[2..]);
    right[..1].fill(9);
    left[2..].copy_from_slice(&a[..2]);
    b
});

agree!(long_slices_sort_too, arrays::<32>(), |a: [i32; 32]| -> [i32; 32] {
    let mut b = a;
    b.sort_unstable_by_key(|x| std::cmp::Reverse(*x));
    b
});

agree!(runs_separators_and_selection, arrays::<9>(), |a: [i32; 9]| -> [i32; 7] {
    let fold = |total: i32, part: &[i32]| total % 1000 * 7 + part.len() as i32 + part.iter().sum::<i32>();
    let mut b = a;
    [
        a.chunk_by(|x, y| x <= y).fold(0, fold),
        a.split(|x| *x < 0).fold(0, fold),
        a.array_windows().map(|[x, y]| x * y).sum(),
        *b.select_nth_unstable(4).1,
        a.as_rchunks::<4>().1[0][0],
        a.strip_prefix(&a[3..4]).map_or(-9, |rest| rest[0]),
        a[..4].iter().fuse().cmp(&a[4..]) as i32 + a.iter().lt(&b) as i32 + a.first().copied().as_slice()[0],
    ]
});

agree!(ends_are_trimmed, (0..16).map(|bits| [0, 1, 2, 3].map(|place| bits >> place & 1)), |a: [i32; 4]| -> [i32; 4] {
    let digits = |part: &[i32]| part.iter().fold(1, |number, bit| number * 2 + bit);
    [
        digits(a.trim_prefix(&[1, 0])),
        digits(a.trim_suffix(&[1])),
        a.strip_circumfix(&[1], &[0, 1]).map_or(-9, digits),
        a.strip_circumfix(&a[..3], &a[2..]).map_or(-9, digits),
    ]
});
