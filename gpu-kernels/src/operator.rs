//! What reductions and scans combine elements with.

pub use device::*;

#[gpu_runtime::device]
mod device {
    /// An associative way to combine two values.
    pub trait Operator<T> {
        /// The value that changes no other.
        const IDENTITY: T;

        /// `first` and then `second`.
        fn combine(first: T, second: T) -> T;
    }

    /// Addition. Integers wrap.
    pub struct Sum;

    impl Operator<f32> for Sum {
        const IDENTITY: f32 = 0.0;

        fn combine(first: f32, second: f32) -> f32 {
            first + second
        }
    }
}
