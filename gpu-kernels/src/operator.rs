//! What the algorithms are given: operators that combine elements, and functions of one element.

pub use device::*;
use gpu_runtime::prelude::*;

// SAFETY: it is two fields of one `Pod` type.
unsafe impl<T: Pod> Zeroable for Between<T> {}
// SAFETY: as above.
unsafe impl<T: Pod> Pod for Between<T> {}

#[device]
mod device {
    use std::ops::{Add, Mul};

    use gpu_runtime::{bf16, f16};

    /// An associative way to combine two values. Reductions also need it to commute; scans do not.
    pub trait Operator<T> {
        /// The value that changes no other.
        const IDENTITY: T;

        /// `first` and then `second`.
        fn combine(first: T, second: T) -> T;
    }

    /// A function of one element. Its fields, if it has any, are passed at each launch.
    pub trait Function<T>: Copy {
        /// `bool` for a predicate, a number for a key.
        type Output;

        /// Its value.
        fn call(self, element: T) -> Self::Output;
    }

    /// Addition. Integers wrap.
    pub struct Sum;

    /// The least. It passes over NaNs, as `f32::min` does, and of nothing it is infinity or the type's `MAX`.
    pub struct Min;

    /// The greatest. It passes over NaNs, as `f32::max` does, and of nothing it is minus infinity or the type's `MIN`.
    pub struct Max;

    /// The predicate `low <= element && element < high`.
    #[derive(Clone, Copy, Debug)]
    #[repr(C)]
    pub struct Between<T> {
        /// The least that passes.
        pub low: T,
        /// The least above that which does not.
        pub high: T,
    }

    impl<T: Arithmetic> Operator<T> for Sum {
        const IDENTITY: T = T::ZERO;

        fn combine(first: T, second: T) -> T {
            first + second
        }
    }

    impl<T: Arithmetic> Operator<T> for Min {
        const IDENTITY: T = T::HIGHEST;

        fn combine(first: T, second: T) -> T {
            first.lesser(second)
        }
    }

    impl<T: Arithmetic> Operator<T> for Max {
        const IDENTITY: T = T::LOWEST;

        fn combine(first: T, second: T) -> T {
            first.greater(second)
        }
    }

    impl<T: Copy + PartialOrd> Function<T> for Between<T> {
        type Output = bool;

        fn call(self, element: T) -> bool {
            (self.low <= element) & (element < self.high)
        }
    }

    /// The type in which elements of `T` are combined: `T` itself, or `f32` for halves.
    pub trait Accumulator<T>: Copy {
        /// An element as this type.
        fn widen(element: T) -> Self;

        /// This, rounded to an element.
        fn narrow(self) -> T;
    }

    impl<T: Copy> Accumulator<T> for T {
        fn widen(element: T) -> T {
            element
        }

        fn narrow(self) -> T {
            self
        }
    }

    impl Accumulator<f16> for f32 {
        fn widen(element: f16) -> f32 {
            element.to_f32()
        }

        fn narrow(self) -> f16 {
            f16::from_f32(self)
        }
    }

    impl Accumulator<bf16> for f32 {
        fn widen(element: bf16) -> f32 {
            element.to_f32()
        }

        fn narrow(self) -> bf16 {
            bf16::from_f32(self)
        }
    }

    /// The numbers of 32 and 64 bits.
    pub trait Arithmetic: Copy + PartialOrd + Add<Output = Self> + Mul<Output = Self> {
        /// Zero.
        const ZERO: Self;
        /// What no number is below.
        const LOWEST: Self;
        /// What no number is above.
        const HIGHEST: Self;

        /// As `min`.
        fn lesser(self, other: Self) -> Self {
            if other < self { other } else { self }
        }

        /// As `max`.
        fn greater(self, other: Self) -> Self {
            if other > self { other } else { self }
        }
    }

    impl Arithmetic for f32 {
        const ZERO: f32 = 0.0;
        const LOWEST: f32 = f32::NEG_INFINITY;
        const HIGHEST: f32 = f32::INFINITY;

        fn lesser(self, other: f32) -> f32 {
            self.min(other)
        }

        fn greater(self, other: f32) -> f32 {
            self.max(other)
        }
    }

    impl Arithmetic for f64 {
        const ZERO: f64 = 0.0;
        const LOWEST: f64 = f64::NEG_INFINITY;
        const HIGHEST: f64 = f64::INFINITY;

        fn lesser(self, other: f64) -> f64 {
            self.min(other)
        }

        fn greater(self, other: f64) -> f64 {
            self.max(other)
        }
    }

    impl Arithmetic for i32 {
        const ZERO: i32 = 0;
        const LOWEST: i32 = i32::MIN;
        const HIGHEST: i32 = i32::MAX;
    }

    impl Arithmetic for u32 {
        const ZERO: u32 = 0;
        const LOWEST: u32 = 0;
        const HIGHEST: u32 = u32::MAX;
    }

    impl Arithmetic for i64 {
        const ZERO: i64 = 0;
        const LOWEST: i64 = i64::MIN;
        const HIGHEST: i64 = i64::MAX;
    }

    impl Arithmetic for u64 {
        const ZERO: u64 = 0;
        const LOWEST: u64 = 0;
        const HIGHEST: u64 = u64::MAX;
    }
}
