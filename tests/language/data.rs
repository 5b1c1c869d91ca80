//! Tuples, arrays, structs and enums.

use gpu_runtime::prelude::*;

use crate::support::{arrays, on_each_device, pairs};

#[device]
mod shapes {
    use gpu_runtime::prelude::*;

    #[derive(Clone, Copy, Debug, Default, PartialEq, PartialOrd, Pod, Zeroable)]
    #[bytemuck(crate = "gpu_runtime::bytemuck")]
    #[repr(C)]
    pub struct Point {
        pub x: f32,
        pub y: f32,
    }

    #[derive(Clone, Copy, Debug, Default, PartialEq)]
    pub enum Figure {
        #[default]
        Nothing,
        Circle(Point, f32),
        Square {
            side: f32,
        },
    }

    #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
    pub enum Level {
        Low = -2,
        Middle,
        High = 40,
    }

    #[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
    #[bytemuck(crate = "gpu_runtime::bytemuck")]
    #[repr(C, align(16))]
    pub struct Aligned {
        pub bytes: [u8; 4],
        pub corner: Point,
        pub count: u32,
    }

    impl Figure {
        pub fn area(&self) -> f32 {
            match self {
                Self::Nothing => 0.0,
                Self::Circle(_, radius) => 3.0 * radius * radius,
                Self::Square { side } => side * side,
            }
        }

        pub fn grow(&mut self) {
            if let Self::Circle(_, size) | Self::Square { side: size } = self {
                *size += 1.0;
            }
        }
    }
}
use shapes::{Aligned, Figure, Level, Point};

agree!(enums_with_data, 0..9, |x: i32| -> [f32; 3] {
    let mut figure = match x % 3 {
        0 => Figure::default(),
        1 => Figure::Circle(Point { x: 1.0, ..Default::default() }, x as f32),
        _ => Figure::Square { side: x as f32 },
    };
    let before = figure.clone();
    figure.grow();
    [before.area(), figure.area(), (figure == before) as u8 as f32]
});

agree!(discriminants_and_derived_order, pairs(&[0, 1, 2]), |p: [usize; 2]| -> [i32; 4] {
    use Level::*;
    let [a, b] = p.map(|index| [Low, Middle, High][index]);
    [a as i32, a.cmp(&b) as i32, a.max(b) as i32, ((a, 1) < (b, 2)) as i32]
});

agree!(derived_comparisons_of_floats, pairs(&[0.0, 1.0, f32::NAN]), |p: [f32; 2]| -> [i32; 5] {
    let (a, b) = (Point { x: p[0], y: p[1] }, Point { x: p[1], y: 0.5 });
    [
        (a == b) as i32,
        (a < b) as i32,
        (a >= b) as i32,
        a.partial_cmp(&b).map_or(9, |order| order as i32),
        (a != a) as i32,
    ]
});

agree!(arrays_are_values_with_run_time_indices, arrays::<6>(), |a: [i32; 6]| -> [i32; 8] {
    let mut counts = [[0; 2]; 4];
    for value in a {
        counts[value.rem_euclid(4) as usize][(value < 0) as usize] += 1;
    }
    let copy = counts;
    counts[0] = [7, 7];
    let mut large = [1u16; 300];
    large[a[0].unsigned_abs() as usize * 20] = 5;
    let flat = copy.as_flattened();
    std::array::from_fn(|i| flat[i] + counts[0][0] + large[i * 20] as i32)
});

agree!(tables_are_computed_while_compiling, 0..=255u8, |x: u8| -> u32 {
    const fn crc(byte: u32) -> u32 {
        let (mut value, mut bit) = (byte, 0);
        while bit < 8 {
            value = if value & 1 == 1 { 0xEDB8_8320 ^ (value >> 1) } else { value >> 1 };
            bit += 1;
        }
        value
    }
    const TABLE: [u32; 256] = {
        let (mut table, mut byte) = ([0; 256], 0);
        while byte < 256 {
            table[byte] = crc(byte as u32);
            byte += 1;
        }
        table
    };
    TABLE[x as usize] ^ TABLE[3] ^ TABLE[..2].len() as u32 ^ b"abc"[x as usize % 3] as u32
});

agree!(option_methods, pairs(&[-1, 0, 3]), |p: [i32; 2]| -> [i32; 14] {
    let [a, b] = p.map(|x| (x >= 0).then_some(x));
    let (mut c, mut d) = (a, b);
    *c.get_or_insert(8) += 1;
    let taken = d.take_if(|x| *x > 0);
    let all = [a.or(b), a.and(b), a.xor(b), a.zip(b).map(|(x, y)| x + y), c, d, taken, a.max(b), Some(a).flatten()];
    let rest = [
        a.unwrap_or_default(),
        (a < b) as i32,
        a.is_none_or(|x| x > 0) as i32,
        a.iter().chain(&[5]).sum(),
        a.ok_or(4).unwrap_or_else(|e| e * 2),
    ];
    std::array::from_fn(|i| if i < 9 { all[i].unwrap_or(-9) } else { rest[i - 9] })
});

agree!(conditions_become_results, [-1, 0, 3], |x: i32| -> [i32; 4] {
    let checked = (x >= 0).ok_or(7);
    [
        checked.err().unwrap_or(-9),
        (x > 0).ok_or_else(|| x * 2).err().unwrap_or(-9),
        checked.map_or_default(|()| x + 1),
        x.highest_one().map_or_default(|place| place as i32 + 1),
    ]
});

agree!(transmutes_regroup_bytes, [0x0102_0304_3F80_0000, u64::MAX - 7], |x: u64| -> [u32; 4] {
    // SAFETY: any bytes are numbers.
    let (bytes, point): ([u8; 8], Point) = unsafe { (std::mem::transmute(x), std::mem::transmute(x)) };
    // SAFETY: as above, and there are enough of them.
    let halves: [u16; 3] = unsafe { std::mem::transmute_copy(&bytes) };
    [bytes[5].into(), point.x.to_bits(), point.y.to_bits(), halves[2].into()]
});

#[test]
fn plain_structs_cross_as_elements_and_parameters() {
    #[kernel]
    fn shift(count: u32, by: Aligned, flag: bool, steps: [u16; 3], items: &mut [Aligned]) {
        for i in grid(items.len()) {
            let item = &mut items[i];
            item.corner.y += by.corner.x;
            item.bytes[i % 4] = by.bytes[3] + flag as u8;
            item.count = count + by.count + steps[i % 3] as u32;
        }
    }

    let by = Aligned { bytes: [1, 2, 3, 4], corner: Point { x: 0.5, y: 9.0 }, count: 20 };
    on_each_device(|device| {
        let mut items = device.upload(&[by; 3])?;
        shift(device, 100, by, true, [1, 2, 3], items.slice_mut(1..))?;
        let corner = Point { x: 0.5, y: 9.5 };
        let changed =
            [Aligned { bytes: [5, 2, 3, 4], corner, count: 121 }, Aligned { bytes: [1, 5, 3, 4], corner, count: 122 }];
        assert_eq!(items.to_vec()?, [by, changed[0], changed[1]]);
        Ok(())
    });
}
