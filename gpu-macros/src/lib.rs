//! The macros that compile Rust functions and PTX templates into kernels.

mod graph;
mod layout;
mod runtime_path;
mod template;

use proc_macro::TokenStream;

/// Defines a struct that builds and runs a typed graph of kernels.
///
/// ```text
/// graph! {
///     pub Energy(x: [f32; n], y: [f32; n], scale: f32) -> (total: [f32; 1]) {
///         triad(x, y, scale) -> mixed: [f32; n];
///         sum_squares(mixed) -> total;
///     }
/// }
/// let mut energy = Energy::build(&gpu, n)?;
/// energy.run(&x, &y, 0.5, &mut total)?;
/// ```
///
/// A node `f(a, &mut b) -> c` is the call `f(&builder, &a, &mut b, &mut c)`, so any function that takes a launcher can
/// be one. A pin after an arrow starts each run at zero, and an input declared `mut` can be changed in place. The
/// lowercase names in lengths are the parameters of `build`, in order of appearance.
#[proc_macro]
pub fn graph(input: TokenStream) -> TokenStream {
    graph::expand(input.into()).into()
}

/// Gives a struct a fixed form in device memory. See the trait `Layout`.
#[proc_macro_derive(Layout, attributes(layout))]
pub fn layout(input: TokenStream) -> TokenStream {
    layout::expand(input.into()).into()
}

/// Defines nodes in PTX or CUDA C, which are called like kernels, and fragments that they can include.
///
/// ```text
/// ptx! {
///     pub unsafe node double<const N: usize>(x: &[f32; N], y: &mut [f32; N]) {
///         kernel run {
///             .reg .b64 %at;
///             .reg .f32 %value;
///             ld.param.u64 %at, [pins];
///             @(for i in 0..N) {
///                 ld.global.f32 %value, [%at + @(pin_offset(x) + 4 * i)];
///                 add.f32 %value, %value, %value;
///                 st.global.f32 [%at + @(pin_offset(y) + 4 * i)], %value;
///             }
///         }
///         launch { run<<<1, 1>>>; }
///     }
/// }
/// double::<4>(&gpu, &x, &mut y)?;
/// println!("{}", double::<4>::PTX);
/// ```
///
/// `docs/templates.md` has the whole syntax.
#[proc_macro]
pub fn ptx(input: TokenStream) -> TokenStream {
    template::expand(input.into()).into()
}
