//! `#[device]` items and a generic kernel, for the tests that reach them from another crate.

#![expect(missing_docs, reason = "only tests use these")]

use gpu_runtime::prelude::*;
pub use operators::{Combine, Larger};
pub use vector::Vector;

#[device]
mod vector {
    use std::ops::{Add, AddAssign, Mul, Neg};

    #[derive(Clone, Copy)]
    pub struct Vector {
        pub x: f32,
        pub y: f32,
    }

    impl Vector {
        pub const ONES: Self = Self::new(1.0, 1.0);

        pub const fn new(x: f32, y: f32) -> Self {
            Self { x, y }
        }
    }

    impl Add for Vector {
        type Output = Self;

        fn add(self, other: Self) -> Self {
            Self::new(self.x + other.x, self.y + other.y)
        }
    }

    impl AddAssign for Vector {
        fn add_assign(&mut self, other: Self) {
            *self = *self + other;
        }
    }

    impl Mul<f32> for Vector {
        type Output = Self;

        fn mul(self, factor: f32) -> Self {
            Self::new(self.x * factor, self.y * factor)
        }
    }

    impl Mul<Vector> for f32 {
        type Output = Vector;

        fn mul(self, vector: Vector) -> Vector {
            vector * self
        }
    }

    impl Neg for Vector {
        type Output = Self;

        fn neg(self) -> Self {
            self * -1.0
        }
    }
}

#[device]
mod operators {
    pub trait Combine<T> {
        fn combine(first: T, second: T) -> T;
    }

    pub struct Larger;

    impl<T: Ord> Combine<T> for Larger {
        fn combine(first: T, second: T) -> T {
            first.max(second)
        }
    }
}

#[device]
fn square(x: f32) -> f32 {
    x * x
}

#[device]
pub fn length(vector: Vector) -> f32 {
    (square(vector.x) + square(vector.y)).sqrt()
}

#[kernel(for T in [u32], for C in [Larger])]
pub fn combine_rows<T: Copy, C: Combine<T>>(rows: &[[T; 3]], out: &mut [T]) {
    for i in grid(out.len()) {
        let [first, second, third] = rows[i];
        out[i] = C::combine(C::combine(first, second), third);
    }
}
