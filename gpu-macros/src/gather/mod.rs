//! Gets the definitions that an item needs from outside the macro's input.
//!
//! Beside each `#[device]` item stands a `macro_rules!` of the same name, which holds its definition and all that that
//! needs. Macros have a namespace of their own, so every `use` of the item brings the macro too. To gather some paths
//! we expand to the first as a macro. Each appends its definitions and calls the next, and the last calls [`resume`].

mod agreement;
mod needs;
mod wire;

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};

use proc_macro2::{Ident, Span, TokenStream};
use quote::{format_ident, quote, quote_spanned};

use crate::front::Program;
use crate::front::items::{Entry, ModuleId, Name};
use crate::runtime_path::runtime_path;

/// Each path costs one of the 128 expansions that rustc nests by default.
const PATHS_LIMIT: usize = 110;

/// The items of one macro's input.
pub(crate) struct Unit {
    id: String,
    /// For each path that leads out of it: the path, the unit that it leads to, and the item there.
    links: Vec<[String; 3]>,
    pub entries: Vec<Entry>,
}

/// A macro's work, on its way to being done.
pub(crate) struct Job {
    /// Which macro it is, and what that has to remember.
    pub purpose: Purpose,
    pub details: TokenStream,
    pub root: Unit,
    /// All that the root needs, by id, so that what is needed twice is there once.
    others: BTreeMap<String, Unit>,
}

#[derive(Clone, Copy)]
pub(crate) enum Purpose {
    Device,
    Kernel,
    Instantiate,
}

/// The paths that lead out of a job, each with what it is known by.
struct Needs {
    paths: BTreeMap<String, Vec<Name>>,
    /// Whether what these turn out to be decides what else is needed.
    are_partial: bool,
    /// The names such as `PI` that are taken for those of `std`.
    float_constants: BTreeMap<String, Ident>,
}

impl Job {
    /// `source` is the macro's whole input.
    pub fn new(purpose: Purpose, details: TokenStream, entries: Vec<Entry>, source: &str) -> Self {
        // A span's text tells apart even the expansions of one `macro_rules!`.
        let mut hasher = DefaultHasher::new();
        let package = ["CARGO_CRATE_NAME", "CARGO_PKG_VERSION"].map(std::env::var_os);
        (source, format!("{:?}", Span::call_site()), package).hash(&mut hasher);
        let root = Unit { id: format!("{:016x}", hasher.finish()), links: Vec::new(), entries };
        Self { purpose, details, root, others: BTreeMap::new() }
    }

    /// The items of all units, and the root's module.
    pub fn program(&self) -> (Program, ModuleId) {
        let mut program = Program::default();
        let units = || self.others.values().chain([&self.root]);
        let modules: BTreeMap<&str, ModuleId> =
            units().map(|unit| (&*unit.id, program.items.add_unit(unit.entries.clone()))).collect();
        for unit in units() {
            for [path, target, name] in &unit.links {
                if let Some(item) = modules.get(&**target).and_then(|module| program.items.find(*module, name)) {
                    program.items.link(modules[&*unit.id], path.clone(), item);
                }
            }
        }
        (program, modules[&*self.root.id])
    }

    /// Finishes the job, or expands to what gathers its needs and then resumes it.
    pub fn advance(self, (mut program, root): (Program, ModuleId)) -> TokenStream {
        let needs = needs::find(&mut program, root, &self);
        let checks: TokenStream =
            needs.float_constants.values().filter(|_| !needs.are_partial).map(agreement::float_constant).collect();
        if needs.paths.is_empty() {
            return [checks, self.finish(program, root)].into_iter().collect();
        }
        if let Some(path) = needs.paths.values().nth(PATHS_LIMIT) {
            let message = format!(
                "this names more than {PATHS_LIMIT} `#[device]` items outside itself\nMove part of it into a helper."
            );
            return syn::Error::new(path[0].span(), message).to_compile_error();
        }
        let runtime = runtime_path();
        let mut stops = needs.paths.values().map(|path| macro_path(path)).chain([quote!(#runtime::__resume)]);
        let (first, state) = (stops.next(), wire::write_job(&self, &needs));
        quote!(#checks #first! { [#((#stops))*] #state })
    }

    /// The macro that hands out one of the root's items.
    pub fn export(&self, names: &[(syn::Visibility, Ident)]) -> TokenStream {
        let units: TokenStream = self.others.values().chain([&self.root]).map(wire::write_unit).collect();
        let id = &self.root.id;
        let export = |(position, (visibility, name)): (usize, &(syn::Visibility, Ident))| {
            let (hidden, text) = (format_ident!("__device_{id}_{position}"), name.to_string());
            let exported = matches!(visibility, syn::Visibility::Public(_)).then(|| quote!(#[macro_export]));
            let alias = agreement::alias(id, &text).into_iter();
            quote! {
                #(#[doc(hidden)] #[allow(unused_imports, deprecated)] #visibility use #name as #alias;)*
                #[doc(hidden)]
                #[allow(unused_macros, non_local_definitions, clippy::crate_in_macro_def)]
                #exported
                macro_rules! #hidden {
                    ([($($next:tt)*) $($later:tt)*] $($state:tt)*) => { $($next)*! { [$($later)*] $($state)* { #id #text #units } } };
                }
                #[doc(hidden)]
                #[allow(unused_imports, clippy::single_component_path_imports)]
                #visibility use #hidden as #name;
            }
        };
        names.iter().enumerate().map(export).collect()
    }

    fn finish(self, mut program: Program, root: ModuleId) -> TokenStream {
        let mut output = agreement::not_shadowed(&self, &mut program, root);
        output.extend(match self.purpose {
            Purpose::Device => crate::device::finish(&self),
            Purpose::Kernel => crate::kernel::finish(&self, program, root),
            Purpose::Instantiate => crate::kernel::finish_instance(&self, program, root),
        });
        output
    }
}

pub(crate) fn resume(state: TokenStream) -> TokenStream {
    let Some((job, was_partial)) = wire::read_job(state) else {
        return syn::Error::new(Span::call_site(), "this macro is internal to `#[kernel]`").to_compile_error();
    };
    let (program, root) = job.program();
    if was_partial { job.advance((program, root)) } else { job.finish(program, root) }
}

/// Whether rustc would find a macro or an attribute of its own by this name, or call it ambiguous.
fn is_built_in(name: &str) -> bool {
    const BUILT_IN: &str = "allow assert bench cfg cold column concat dbg deny deprecated derive doc env expect feature file forbid \
        format ignore include inline line link matches panic path print repr stringify test todo used vec warn write";
    BUILT_IN.split(' ').any(|built_in| built_in == name)
}

fn macro_path(path: &[Name]) -> TokenStream {
    let segments = path.iter().map(|name| &name.ident);
    match path {
        [only] if is_built_in(&only.text) => {
            quote_spanned!(only.span()=> self::#(#segments)*)
        }
        _ => quote!(#(#segments)::*),
    }
}
