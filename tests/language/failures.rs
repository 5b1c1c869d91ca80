//! Failures and printing: errors with a file and a line, after which the device works on.

use gpu_runtime::prelude::*;

use crate::support::{failure, on_each_device};

#[kernel]
fn fails(kind: u32, a: i32, b: i32, x: &[i32], out: &mut [i32]) {
    for i in grid(out.len()) {
        out[i] = match kind {
            0 => x[i + a as usize],
            1 => a / b,
            2 => a % b,
            3 => x[a as usize..b as usize][0],
            4 => a.checked_sub(b).unwrap(),
            5 => x.get(a as usize).copied().expect("no such element"),
            6 => {
                assert!(a < b, "{a} is not below {}", b);
                0
            }
            7 => {
                assert_eq!((a, 0.5), (b, 0.5));
                0
            }
            8 => panic!("gave up at {i:03}"),
            9 => {
                std::assert_matches!(a.checked_div(b), Some(half) if half > b);
                0
            }
            10 => {
                std::assert_matches!(a, 0..4 | 7, "{b} and {}", b + 1);
                0
            }
            _ => {
                std::assert_matches!(x.first(), Some(0));
                1
            }
        };
    }
}

#[test]
fn each_kind_of_failure_names_its_line_and_the_next_launch_works() {
    let cases = [
        (0, 2, 0, "index out of bounds of `x`"),
        (1, 1, 0, "attempt to divide by zero"),
        (1, i32::MIN, -1, "attempt to divide with overflow"),
        (2, 1, 0, "remainder with a divisor of zero"),
        (3, 2, 1, "slice range out of bounds"),
        (4, i32::MIN, 1, "called `Option::unwrap()` on a `None` value"),
        (5, 9, 0, "no such element"),
        (6, 4, -3, "4 is not below -3"),
        (7, 4, 5, "left: (4, 0.5)\n right: (5, 0.5)"),
        (8, 0, 0, "gave up at 000"),
        (9, 4, 2, "`left matches right` failed\n  left: Some(2)\n right: Some(half) if half > b"),
        (10, 5, 1, "`left matches right` failed: 1 and 2\n  left: 5"),
    ];
    let source = include_str!("failures.rs");
    on_each_device(|device| {
        let (x, mut out) = (device.zeros(2)?, device.zeros(1)?);
        for (kind, a, b, message) in cases {
            fails(device, kind, a, b, &x, &mut out)?;
            let arm = source.lines().position(|line| line.trim_start().starts_with(&format!("{kind} =>"))).unwrap();
            let line = arm + 1 + usize::from(source.lines().nth(arm).unwrap().ends_with('{'));
            let error = failure(device);
            assert!(error.contains(message) && error.contains(&format!("failures.rs:{line}")), "{error}");
            fails(device, 99, a, b, &x, &mut out)?;
            assert_eq!(out.to_vec()?, [1]);
        }
        Ok(())
    });
}

#[test]
fn a_branch_spares_exactly_the_indices_that_it_rules_out() {
    #[device]
    fn neighbours(x: &[u32], row: usize, col: usize, [rows, cols, margin]: [usize; 3]) -> u32 {
        if row < margin || row + 1 >= rows {
            return 0;
        }
        let below = if col != 0 { x[(row + 1) * cols + col - 1] } else { 1 };
        below + if margin > 0 { x[(row - 1) * cols + col] } else { x[row * cols + col + 1] }
    }

    #[kernel]
    fn apply(x: &[u32], sizes: [usize; 3], out: &mut [u32]) {
        for (row, col) in grid((sizes[0], sizes[1])) {
            out[row * sizes[1] + col] = neighbours(x, row, col, sizes);
        }
    }

    on_each_device(|device| {
        for case in 0..4 * 3 * 3 * 13 {
            let (sizes @ [rows, cols, _], len) = ([case % 4 + 1, case / 4 % 3 + 1, case / 12 % 3], case / 36);
            let (x, mut out) = (Vec::from_iter(0..len as u32), device.zeros(rows * cols)?);
            let on_host = || Vec::from_iter((0..rows * cols).map(|i| neighbours(&x, i / cols, i % cols, sizes)));
            apply(device, &device.upload(&x)?, sizes, &mut out)?;
            assert_eq!(out.to_vec().ok(), std::panic::catch_unwind(on_host).ok(), "{sizes:?} {len}");
        }
        Ok(())
    });
}

#[test]
fn a_failure_before_a_shuffle_or_a_barrier_does_not_hang() {
    #[kernel(block = 64)]
    fn total(x: &[u32], out: &mut [u32]) {
        let sum = block::reduce(x[thread::index()], |a, b| a + b);
        block::once(|| out[0] = sum);
    }

    on_each_device(|device| {
        let (x, mut out) = (device.upload(&[1; 64])?, device.zeros(1)?);
        total(device, x.slice(1..), &mut out)?;
        assert!(failure(device).contains("out of bounds"));
        total(device, &x, &mut out)?;
        assert_eq!(out.to_vec()?, [64]);
        Ok(())
    });
}

#[test]
fn loops_and_spins_end_after_a_failure() {
    #[kernel]
    fn search(x: &[u32], out: &mut [usize]) {
        for i in grid(out.len()) {
            let mut at = i;
            while x[at] == 0 {
                at += 1;
            }
            out[i] = at;
        }
    }

    #[kernel(block = 64)]
    fn handshake(slot: usize, flags: &[Atomic<u32>]) {
        match thread::index() {
            40 => flags[slot].store(1),
            0 => while flags[0].load() == 0 {},
            _ => {}
        }
    }

    on_each_device(|device| {
        search(device, &device.zeros(5)?, &mut device.zeros(1)?)?;
        assert!(failure(device).contains("out of bounds"));
        handshake(device, 1, &mut device.zeros(1)?)?;
        assert!(failure(device).contains("out of bounds"));
        handshake(device, 0, &mut device.zeros(1)?)?;
        device.wait()
    });
}

#[test]
fn kernels_print_with_rusts_formats() {
    #[device]
    #[derive(Debug)]
    #[expect(dead_code, reason = "they are printed")]
    struct Reading {
        level: Option<i8>,
        pair: [f32; 2],
    }

    #[kernel]
    fn report(x: &[f32]) {
        for i in grid(1) {
            let (width, reading) = (7, Reading { level: Some(-3), pair: [x[i], 2.0] });
            println!("{i}: {:width$.2} {:#x} {reading:?} {} {{}}", x[i], 255, f16::from_f32(x[i]));
        }
    }

    on_each_device(|device| {
        let mut printed = String::new();
        report(device, &device.upload(&[1.5])?)?;
        device.wait_capturing(&mut printed)?;
        assert_eq!(printed, "0:    1.50 0xff Reading { level: Some(-3), pair: [1.5, 2.0] } 1.5 {}\n");
        Ok(())
    });
}
