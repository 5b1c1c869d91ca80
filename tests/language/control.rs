//! Control flow and patterns.

use crate::support::{arrays, pairs};

agree!(branches_and_early_returns, -3..12, |x: i32| -> i32 {
    if x < 0 {
        return -1;
    }
    let y = if x % 2 == 0 {
        x / 2
    } else if x > 6 {
        x - 6
    } else {
        3 * x + 1
    };
    y + {
        let x = y * 2;
        x + 1
    }
});

agree!(labels_and_loop_values, 0..30u32, |x: u32| -> [u32; 3] {
    let mut steps = 0;
    let mut n = x + 1;
    let peak = loop {
        if n == 1 || steps > 20 {
            break n + steps;
        }
        n = if n % 2 == 0 { n / 2 } else { 3 * n + 1 };
        steps += 1;
    };
    let mut found = 0;
    'outer: for a in 1..8 {
        for b in 1..8 {
            if b > a {
                continue 'outer;
            }
            if a * b == x {
                found = a * 10 + b;
                break 'outer;
            }
        }
    }
    let class = 'block: {
        if x < 10 {
            break 'block 1;
        }
        while steps > 3 {
            steps -= 3;
        }
        steps
    };
    [peak, found, class]
});

agree!(matches_with_guards_and_ranges, pairs(&[-5, 0, 1, 3, 9, 10, 200]), |p: [i32; 2]| -> [i32; 3] {
    let [a, b] = p;
    let first = match a {
        -5 => -2,
        i32::MIN..0 => -1,
        0 | 1 => 0,
        n @ 2..=9 if n > b => n,
        2..=9 => 50,
        10.. => 100,
    };
    let second = match (a, b) {
        (0, y) | (y, 0) => y,
        (x, y) if x == y => 7,
        (.., 3) => 8,
        _ => 9,
    };
    [first, second, matches!(a, 1 | 3 if b > 0) as i32]
});

agree!(options_and_let_forms, -4..9, |x: i32| -> [i32; 4] {
    fn half(x: i32) -> Option<i32> {
        (x % 2 == 0).then(|| x / 2)
    }
    fn quarter(x: i32) -> Option<i32> {
        half(half(x)?)
    }
    let mut chain = 0;
    let mut rest = x;
    while let Some(next) = half(rest).filter(|next| *next != 0) {
        (rest, chain) = (next, chain + 1);
    }
    let both = if let Some(a) = half(x)
        && let Some(b) = half(a)
        && b > 0
    {
        a + b
    } else {
        -7
    };
    let Some(value) = quarter(x) else { return [chain, both, 0, 0] };
    [chain, both, value, 1]
});

agree!(slice_patterns, arrays::<5>(), |a: [i32; 5]| -> [i32; 4] {
    let [first, middle @ .., last] = a;
    let part = &a[..a[0].rem_euclid(5) as usize];
    let shape = match part {
        [] => 0,
        [only] => *only,
        [x, y] => x + y,
        [x, rest @ .., z] => x * z + rest.len() as i32 + rest[0],
    };
    [first, middle[1], last, shape]
});

agree!(evaluation_follows_rusts_order, 0..4, |x: i32| -> [i32; 5] {
    let mut n = x;
    let sum =
        n + {
            n *= 10;
            n
        } + {
            n += 1;
            n
        };
    let mut a = [0; 3];
    let mut i = 0;
    a[{
        i += 1;
        i
    }] = {
        i += 1;
        i as i32
    } - 1;
    let mut calls = 0;
    let _ = x > 1 && {
        calls += 1;
        true
    } || {
        calls += 10;
        false
    };
    let (mut p, mut q) = (x, 5);
    (p, q) = (q, p);
    [sum, a[1] * 10 + a[2], calls, p, q]
});

agree!(closures_capture_and_mutate, 0..6, |x: i32| -> [i32; 3] {
    fn twice(mut f: impl FnMut(i32) -> i32, x: i32) -> i32 {
        let once = f(x);
        f(once)
    }
    fn adder(by: i32) -> impl Fn(i32) -> i32 {
        move |x| x + by
    }
    let mut calls = 0;
    let grown = twice(
        |y| {
            calls += 1;
            y * x + calls
        },
        2,
    );
    let sign = |y: i32| {
        if y < 3 {
            return -1;
        }
        1
    };
    [grown, twice(adder(x), calls), sign(x)]
});

agree!(references_are_chosen_at_run_time, pairs(&[0, 2, 5]), |p: [i32; 2]| -> [i32; 3] {
    let (mut a, mut b) = (p[0], p[1]);
    let larger = if a > b { &mut a } else { &mut b };
    *larger += 100;
    let mut c;
    if a > 50 {
        c = 1
    } else {
        c = 2
    }
    std::mem::swap(&mut c, &mut a);
    [a, b, c]
});
