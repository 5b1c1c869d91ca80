//! Has rustc confirm that a name means to it what it does to the kernel compiler, which sees only macros.

use proc_macro2::{Ident, TokenStream};
use quote::{format_ident, quote, quote_spanned};

use super::{Job, is_built_in};
use crate::front::Program;
use crate::front::items::{ItemId, ModuleId, Syntax};
use crate::front::types::Scalar;

/// A second name for an item, which a glob import brings along and nothing shadows.
pub(super) fn alias(unit: &str, name: &str) -> Option<Ident> {
    (!is_built_in(name)).then(|| format_ident!("__DEVICE_{}_{}", unit.to_uppercase(), name.trim_start_matches("r#")))
}

/// That a name such as `PI` is the one of `std`.
pub(super) fn float_constant(name: &Ident) -> TokenStream {
    let message = format!("in a kernel, `{name}` always means the one of `std`\nGive yours another name.");
    quote_spanned!(name.span()=> #[allow(warnings, clippy::all, clippy::pedantic)] const _: () = ::core::assert!(
        #name as f64 == ::core::f64::consts::#name || #name as f64 == ::core::f32::consts::#name as f64, #message
    );)
}

/// That no plain function or constant shadows a `#[device]` one, which leaves its macro in sight.
pub(super) fn not_shadowed(job: &Job, program: &mut Program, root: ModuleId) -> TokenStream {
    let check = |[path, unit, item]: &[String; 3]| {
        let (name, alias) = (syn::parse_str::<Ident>(path).ok()?, alias(unit, item).filter(|_| !is_built_in(path))?);
        let linked = program.items.linked(root, path)?;
        let message = format!("a plain `{name}` shadows the `#[device]` one\nMark it `#[device]`, or rename it.");
        let same = sameness(program, linked, &name, &alias, &message)?;
        // Where the alias is in sight it wins over this stand-in, and elsewhere nothing can shadow the name.
        Some(
            quote!(#[allow(warnings, clippy::all, clippy::pedantic)] const _: () = { use #name as #alias; { use self::*; #same } };),
        )
    };
    job.root.links.iter().filter_map(check).collect()
}

fn sameness(program: &mut Program, item: ItemId, name: &Ident, alias: &Ident, message: &str) -> Option<TokenStream> {
    let is_generic = !program.parameter_names(item).ok()?.is_empty();
    match &*program.items.syntax(item).ok()? {
        Syntax::Function { .. } if !is_generic => Some(quote!({
            #[diagnostic::on_unimplemented(message = #message)]
            trait IsDeviceFunction<F> {}
            #[diagnostic::do_not_recommend]
            impl<F> IsDeviceFunction<F> for F {}
            const fn require<F, G: IsDeviceFunction<F>>(_: &F, _: &G) {}
            require(&#alias, &#name)
        })),
        Syntax::Constant { ty: syn::Type::Path(ty), .. }
            if Scalar::named(&ty.path.get_ident()?.to_string()).is_some() =>
        {
            Some(quote!(::core::assert!(#alias == #name || #alias != #alias, #message)))
        }
        _ => None,
    }
}
