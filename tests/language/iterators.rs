//! Iterator chains. Each result is a hash of the items in order.

use gpu_runtime::prelude::*;

use crate::support::{arrays, pairs};

#[device]
fn hash(items: impl Iterator<Item = i32>) -> i32 {
    items.fold(1i32, |hash, item| hash.wrapping_mul(31).wrapping_add(item))
}

#[device]
mod countdown {
    pub struct Countdown(pub i32);

    impl Iterator for Countdown {
        type Item = i32;

        fn next(&mut self) -> Option<i32> {
            self.0 -= 1;
            (self.0 >= 0).then_some(self.0)
        }
    }
}
use countdown::Countdown;

agree!(ranges, pairs(&[-3, 0, 1, 7]), |p: [i32; 2]| -> [i32; 12] {
    let [a, b] = p;
    let mut both = a..=b;
    let ends = both.next().unwrap_or(50) + both.next_back().unwrap_or(60);
    [
        hash(a..b),
        hash(a..=b),
        hash((a..b).rev()),
        hash((a..=b).rev()),
        hash((a..b).step_by(3)),
        hash((a as i16..=b as i16).step_by(2).rev().map(i32::from)),
        hash((a..).take(3)),
        (a..b).len() as i32,
        both.contains(&0) as i32,
        ends + hash(both),
        hash((250..=255u8).map(i32::from)),
        hash((a..b).rev().step_by(2)),
    ]
});

agree!(adapters, arrays::<7>(), |a: [i32; 7]| -> [i32; 16] {
    let n = a[0].unsigned_abs() as usize;
    let items = || a.iter().copied();
    [
        hash(items().map(|x| x * 2).skip(n)),
        hash(items().filter(|x| x % 2 == 0).take(2)),
        hash(items().enumerate().skip(n).map(|(i, x)| i as i32 * x)),
        hash(items().zip(items().filter(|x| *x > 0)).map(|(x, y)| x - y)),
        hash(items().zip(0..n as i32).rev().map(|(x, y)| x * y)),
        hash(items().chain(Countdown(3)).step_by(n + 1)),
        hash(items().take_while(|x| *x > -3)),
        hash(items().skip_while(|x| *x > 0)),
        hash(items().filter_map(|x| x.checked_div(x - 1))),
        hash(items().map_while(|x| (x != 0).then_some(x))),
        hash(items().scan(0, |total, x| {
            *total += x;
            Some(*total)
        })),
        hash(items().flat_map(|x| 0..x % 3)),
        hash(items().take(n).rev()),
        hash(items().take(n).cycle().take(9)),
        hash(items().step_by(3).rev().chain([1, 2]).rev()),
        hash(std::iter::successors(Some(a[1]), |x| (*x < 20).then(|| x + 7)).chain(std::iter::once(4))),
    ]
});

agree!(consumers, arrays::<6>(), |a: [i32; 6]| -> [i32; 16] {
    let part = &a[..a[0].rem_euclid(7) as usize];
    let mut peekable = part.iter().peekable();
    let peeked = peekable.peek().map_or(0, |x| **x) + peekable.next_if(|x| **x > 2).map_or(0, |x| *x);
    [
        part.iter().sum(),
        part.iter().map(|x| x % 3).product::<i32>(),
        part.iter().filter(|x| **x > 0).count() as i32,
        *part.iter().max().unwrap_or(&-9),
        part.iter().copied().min().unwrap_or(-9),
        part.iter().enumerate().max_by_key(|(_, x)| x.abs()).map_or(-9, |(i, _)| i as i32),
        part.iter().enumerate().min_by(|x, y| x.1.cmp(y.1)).map_or(-9, |(i, _)| i as i32),
        part.iter().position(|x| *x < 0).map_or(-9, |i| i as i32),
        part.iter().rposition(|x| *x < 0).map_or(-9, |i| i as i32),
        part.iter().find(|x| **x > 4).copied().unwrap_or(-9),
        part.iter().any(|x| *x == 1) as i32 + 2 * part.iter().all(|x| *x != 0) as i32,
        part.iter().nth(2).or(part.iter().last()).map_or(-9, |x| *x),
        part.iter().try_fold(120i8, |total, x| total.checked_add(*x as i8)).unwrap_or(-9).into(),
        part.iter().is_sorted() as i32,
        part.iter().eq(a.iter().take(3)) as i32,
        peeked + hash(peekable.copied()),
    ]
});

agree!(mutation_through_iterators, arrays::<6>(), |a: [i32; 6]| -> [i32; 6] {
    let mut b = a;
    for (x, y) in b.iter_mut().zip(a.iter().rev()) {
        *x += y;
    }
    b.chunks_exact_mut(2).for_each(|pair| pair.swap(0, 1));
    for x in &mut b[4..] {
        *x *= 3;
    }
    for step in Countdown(a[0]) {
        b[step as usize % 6] += 1;
    }
    b
});
