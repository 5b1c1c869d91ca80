//! The macros that compile Rust functions and PTX templates into kernels.

mod ascii;
mod device;
mod front;
mod gather;
mod graph;
mod kernel;
mod layout;
#[cfg(test)]
mod limits;
#[cfg(test)]
mod mutants;
mod nesting;
mod runtime_path;
mod template;

use proc_macro::TokenStream;

/// Compiles a function into a kernel, and puts its launcher in its place.
///
/// ```text
/// #[kernel]
/// fn triad(a: &[f32], b: &[f32], scale: f32, out: &mut [f32]) {
///     for i in grid(out.len()) {
///         out[i] = a[i] + scale * b[i];
///     }
/// }
/// triad(&gpu, &a, &b, 0.5, &mut out)?;
/// println!("{}", triad::PTX);
/// ```
///
/// | Option | Meaning |
/// |---|---|
/// | `block = 128`, `block = (32, 8)` | The threads of a block. With work loops the default is 256 |
/// | `cluster = 2` | The blocks of a cluster, which needs sm_90 |
/// | `resident = 2` | The blocks that must fit on a multiprocessor together, which caps their registers |
/// | `fast_math` | Lets floats be contracted, and `f32` division, roots and elementary functions be approximated |
/// | `simulated_on_cpu` | Builds no native code for the CPU device, which then simulates it |
/// | `for T in [f32, f64]` | The arguments that a generic parameter is compiled for |
#[proc_macro_attribute]
pub fn kernel(options: TokenStream, item: TokenStream) -> TokenStream {
    unless_too_deep([options, item], |[options, item]| kernel::expand(options, item))
}

/// Lets kernels use a function, a constant, a type or a whole module, which stays ordinary Rust for the host.
///
/// A type goes in one `#[device] mod` with its `impl` blocks. In there, `#[host]` hides an item from kernels.
#[proc_macro_attribute]
pub fn device(options: TokenStream, item: TokenStream) -> TokenStream {
    unless_too_deep([options, item], |[options, item]| device::expand(options, item))
}

/// Compiles a generic kernel for more arguments, under a new name: `instantiate!(pub best = reduce::<Pair, Larger>)`.
///
/// In the kernel's own crate the name can be left out. That adds an instance, as `for T in [..]` does.
#[proc_macro]
pub fn instantiate(input: TokenStream) -> TokenStream {
    unless_too_deep([input], |[input]| kernel::instantiate(input))
}

/// Carries on with a macro once the definitions that it needs have been gathered.
#[doc(hidden)]
#[proc_macro]
pub fn __resume(state: TokenStream) -> TokenStream {
    gather::resume(state.into()).into()
}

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
/// be one, and so can another graph. A pin after an arrow starts at zero, and an input declared `mut` can be changed in
/// place. The lowercase names in lengths are the parameters of `build`, in order of appearance. The manual's page on
/// graphs has chains, state, loops, groups, options and host functions.
#[proc_macro]
pub fn graph(input: TokenStream) -> TokenStream {
    unless_too_deep([input], |[input]| graph::expand(input))
}

/// Gives a struct a fixed form in device memory. See the trait `Layout`.
#[proc_macro_derive(Layout, attributes(layout))]
pub fn layout(input: TokenStream) -> TokenStream {
    unless_too_deep([input], |[input]| layout::expand(input))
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
    unless_too_deep([input], |[input]| template::expand(input))
}

fn unless_too_deep<const N: usize>(
    inputs: [TokenStream; N],
    expand: fn([proc_macro2::TokenStream; N]) -> proc_macro2::TokenStream,
) -> TokenStream {
    let inputs = inputs.map(proc_macro2::TokenStream::from);
    let checked = inputs.iter().cloned().try_for_each(nesting::check);
    checked.map_or_else(syn::Error::into_compile_error, |()| expand(inputs)).into()
}
