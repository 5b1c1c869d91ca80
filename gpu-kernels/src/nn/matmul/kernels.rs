//! The kernels for one type and one epilogue, as a set.

use gpu_runtime::Result;
use gpu_runtime::prelude::*;

use super::Method;
use super::job::Job;
use super::output::Bias;
use crate::nn::Real;

/// What [`matmul_kernels!`](crate::matmul_kernels) makes, for [`matmul_with`](super::matmul_with).
pub trait Kernels {
    /// The type of the factors and the product.
    type Element: Real;

    /// Those that it has a kernel for.
    const METHODS: &[Method];

    #[doc(hidden)]
    fn multiply(
        launcher: impl Launcher,
        method: Method,
        launch: Launch<Self::Element>,
        partials: ViewMut<f32>,
        out: ViewMut<Self::Element>,
    ) -> Result<()>;

    #[doc(hidden)]
    fn finish(
        launcher: impl Launcher,
        job: Job,
        partials: View<f32>,
        extra: View<Self::Element>,
        out: ViewMut<Self::Element>,
    ) -> Result<()>;
}

#[doc(hidden)]
pub struct Launch<'a, T> {
    pub job: Job,
    pub blocks: usize,
    pub a: View<'a, T>,
    pub b: View<'a, T>,
    pub extra: View<'a, T>,
}

/// Compiles the product's kernels for one of `f32`, `tf32`, `f16` and `bf16` and an
/// [`Epilogue`](crate::nn::matmul::Epilogue), and defines a type that stands for them.
#[macro_export]
macro_rules! matmul_kernels {
    ($(#[$meta:meta])* $visibility:vis $Name:ident = <f32, $E:ty>) => {
        $crate::matmul_kernels!(
            @ $(#[$meta])* $visibility $Name, f32, $E, [Fma16 fma16 16, Fma64 fma64 64, Fma128 fma128 128] [] []
        );
    };
    ($(#[$meta:meta])* $visibility:vis $Name:ident = <tf32, $E:ty>) => {
        $crate::matmul_kernels!(@tensor $(#[$meta])* $visibility $Name, f32, $E);
    };
    ($(#[$meta:meta])* $visibility:vis $Name:ident = <$T:ident, $E:ty>) => {
        $crate::matmul_kernels!(@tensor $(#[$meta])* $visibility $Name, $T, $E);
    };
    (@tensor $(#[$meta:meta])* $visibility:vis $Name:ident, $T:ident, $E:ty) => {
        $crate::matmul_kernels!(
            @ $(#[$meta])* $visibility $Name, $T, $E,
            [Fma64 fma64 64] [Warps] [Groups64 groups64 1 8, Groups192 groups192 3 4, Groups256 groups256 4 4]
        );
    };
    (
        @ $(#[$meta:meta])* $visibility:vis $Name:ident, $T:ident, $E:ty,
        [$($Fma:ident $fma:ident $side:tt),*] [$($Warps:ident)?] [$($Groups:ident $groups:ident $tiles:tt $stages:tt),*]
    ) => {
        $(#[$meta])*
        $visibility struct $Name;

        const _: () = {
            use ::gpu_runtime::{Error, Launcher, Result, View, ViewMut, instantiate};
            use $crate::nn::matmul::{self as family, Launch, Method, job::Job};

            instantiate!(plainly = family::plain::multiply::<$T, $E>);
            $(instantiate!($fma = family::fma::multiply::<$T, $E, $side>);)*
            $(instantiate!(#[doc = stringify!($Warps)] in_warps = family::warps::multiply::<$T, $E>);)?
            $(instantiate!($groups = family::groups::multiply::<$T, $E, $tiles, $stages>);)*
            instantiate!(add_splits = family::output::finish::<$T, $E>);

            impl family::Kernels for $Name {
                type Element = $T;

                const METHODS: &[Method] = &[Method::Plain, $(Method::$Fma,)* $(Method::$Warps,)? $(Method::$Groups,)*];

                fn multiply(
                    on: impl Launcher, method: Method, launch: Launch<$T>, partials: ViewMut<f32>, out: ViewMut<$T>
                ) -> Result<()> {
                    let Launch { job, a, b, extra, .. } = launch;
                    match method {
                        Method::Plain => plainly(on, job, a, b, extra, partials, out),
                        $(Method::$Fma => $fma(on, job, a, b, extra, partials, out),)*
                        $(Method::$Warps => in_warps(on, job, a, b, extra, partials, out),)?
                        $(Method::$Groups => {
                            $groups(on, job, a, b, extra, on.scratch(2 * launch.blocks)?, partials, out)
                        })*
                        _ => Err(Error::Unsupported { reason: format!("these kernels lack {method:?}") }),
                    }
                }

                fn finish(
                    on: impl Launcher, job: Job, partials: View<f32>, extra: View<$T>, out: ViewMut<$T>
                ) -> Result<()> {
                    add_splits(on, job, partials, extra, out)
                }
            }
        };
    };
}

matmul_kernels! {
    /// `f32` with all its bits, and a [`Bias`].
    pub F32 = <f32, Bias>
}

matmul_kernels! {
    /// `f32` on tensor cores where that is faster, which drop each factor's last 13 bits, and a [`Bias`].
    pub Tf32 = <tf32, Bias>
}

matmul_kernels! {
    /// `f16`, and a [`Bias`].
    pub F16 = <f16, Bias>
}

matmul_kernels! {
    /// `bf16`, and a [`Bias`].
    pub Bf16 = <bf16, Bias>
}

/// The set that a type gets unless another is named.
pub(super) trait BuiltIn {
    type Kernels;
}

impl BuiltIn for f32 {
    type Kernels = F32;
}

impl BuiltIn for f16 {
    type Kernels = F16;
}

impl BuiltIn for bf16 {
    type Kernels = Bf16;
}
