//! Compiles one instance of a kernel, and describes the result to the runtime.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::rc::Rc;

use gpu_compiler::ir::{Interface, Layout, Target};
use gpu_compiler::{Compiled, HostCode, Launch, Line};
use proc_macro2::{Span, TokenStream};
use quote::{quote, quote_spanned};
use syn::ext::IdentExt;
use syn::spanned::Spanned;

use super::Options;
use super::launcher::{Parameter, Passing};
use crate::ascii::entry_name;
use crate::front::items::ItemId;
use crate::front::lower::Site;
use crate::front::types::{Head, Scope, Ty};
use crate::front::{Error, Program};

const THREADS_LIMIT: u64 = 1024;
/// The most blocks in a cluster that every GPU with clusters allows.
const CLUSTER_LIMIT: u64 = 8;

pub(super) struct Request<'a> {
    pub function: ItemId,
    pub arguments: Vec<Ty>,
    pub name: &'a syn::Ident,
    pub options: &'a Options,
    /// With their types as they can be written where the result goes.
    pub parameters: &'a [Parameter],
    pub runtime: &'a TokenStream,
}

impl Request<'_> {
    /// An expression for the `&'static Compiled`. It is one even after a mistake, so that no other error follows.
    pub fn describe(&self, program: &mut Program) -> (TokenStream, Vec<Error>) {
        // The IR checks itself by assertions, which code that rustc is about to reject may well trip.
        let outcome = catch_unwind(AssertUnwindSafe(|| self.compile(program))).unwrap_or_else(|panic| {
            let cause = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
            let message = format!("the kernel compiler has a fault, please report it: {}", cause.unwrap_or_default());
            Err(vec![Error::doubtful(self.name.span(), message)])
        });
        outcome.map_or_else(|errors| (stand_in(self.runtime), errors), |description| (description, Vec::new()))
    }

    fn compile(&self, program: &mut Program) -> Result<TokenStream, Vec<Error>> {
        let (interface, function) = (
            self.interface(program).map_err(|error| vec![error])?,
            Ty::of(Head::Item(self.function), &*self.arguments),
        );
        let parameters: Vec<(Span, bool)> =
            self.parameters.iter().map(|it| (it.span, it.passing == Passing::ViewMut)).collect();
        let (lowered, layouts) =
            program.lower(&function, &interface, &parameters, self.name.span()).map_err(|error| vec![error])?;
        let lines = lines(&lowered.spans);
        let compiled = gpu_compiler::compile(lowered.kernel, &lines).map_err(|problems| {
            Vec::from_iter(problems.into_iter().map(|it| Error::refused(lowered.spans[it.location.0], it.message)))
        })?;
        let sites: Vec<TokenStream> = lowered.sites.iter().map(|site| describe_site(site, &lines)).collect();
        let (runtime, kernel) = (self.runtime, self.describe_kernel(&compiled, &interface, &sites));
        let sizing =
            compiled.launch.sizing.as_ref().map_or(quote!(|_| Err(NoGrid::NeedsShape)), |it| self.closure("", it));
        let (common, is_common) = (variants(&compiled.common_variants), self.closure(", blocks", &compiled.is_common));
        let layouts = self.parameters.iter().zip(layouts).map(|(parameter, layout)| assert_layout(parameter, layout));
        Ok(quote!({
            #(#layouts)*
            #[allow(warnings, clippy::all, clippy::pedantic, clippy::restriction, clippy::nursery)]
            const GENERATED: &#runtime::__private::Compiled = {
                use #runtime::__private::{self as private, NoGrid, host};
                const GENERAL: private::Kernel = #kernel;
                static COMPILED: private::Compiled = private::Compiled {
                    general: GENERAL,
                    common: private::Kernel { code: #common, ..GENERAL },
                    blocks: #sizing,
                    is_common: #is_common,
                };
                &COMPILED
            };
            GENERATED
        }))
    }

    fn interface(&self, program: &mut Program) -> Result<Interface, Error> {
        let scope = program.scope(self.function, &self.arguments)?;
        let mut number = |value: &syn::Expr, most: u64, what: &str| bounded(program, &scope, value, most, what);
        let cluster = self
            .options
            .cluster
            .as_ref()
            .map(|it| number(it, CLUSTER_LIMIT, "a cluster has 1 to 8 blocks"))
            .transpose()?;
        let resident =
            self.options.resident.as_ref().map(|it| number(it, 32, "1 to 32 blocks can be resident")).transpose()?;
        let mut block = None;
        for (axis, side) in self.options.block.iter().flatten().enumerate() {
            let shape: &mut [u32; 3] = block.get_or_insert([1; 3]);
            let room = THREADS_LIMIT / u64::from(shape.iter().product::<u32>());
            let most = [room, room, room.min(64), 0][axis.min(3)];
            shape[axis.min(2)] =
                number(side, most, "a block has 1 to 1024 threads in up to three dimensions, and at most 64 along z")?;
        }
        let entry = entry_name(self.name);
        Ok(Interface { entry, block, cluster, resident, fast_math: self.options.fast_math, ..Interface::default() })
    }

    fn describe_kernel(
        &self,
        Compiled { variants: general, embedded, host, launch, .. }: &Compiled,
        interface: &Interface,
        sites: &[TokenStream],
    ) -> TokenStream {
        let Launch {
            block,
            whole_warps,
            work_loops,
            static_shared_bytes,
            dynamic_shared_bytes,
            cooperative,
            overwrites,
            ..
        } = launch;
        let (general, embedded) =
            (variants(general), embedded.iter().map(|bytes| proc_macro2::Literal::byte_string(bytes)));
        let (name, entry, cluster) = (self.name.unraw().to_string(), &interface.entry, interface.cluster.unwrap_or(1));
        let host = (!self.options.simulated_on_cpu).then(|| code(host)).map(|host| quote!(host: Some(#host),));
        let parameters = self.parameters.iter().map(|parameter| parameter.name.unraw().to_string());
        let with_hidden = self.parameters.len() + 1;
        let block = block.map(|[x, y, z]| quote!(block: [#x, #y, #z], block_is_fixed: true,));
        quote!(private::Kernel {
            name: #name,
            entry: #entry,
            code: #general,
            embedded: &[#(#embedded),*],
            #host
            parameters: &[#(#parameters),*],
            overwrites: &[#(#overwrites),*],
            sites: &[#(#sites),*],
            rules: private::Rules {
                #block
                whole_warps: #whole_warps,
                work_loops: #work_loops,
                static_shared_bytes: #static_shared_bytes,
                dynamic_shared_bytes: #dynamic_shared_bytes,
                cooperative: #cooperative,
                most_parameters: #with_hidden,
                cluster: #cluster,
                ..private::Rules::DEFAULT
            },
            ..private::Kernel::EMPTY
        })
    }

    /// A closure of a launch's arguments and of `more`.
    fn closure(&self, more: &str, HostCode { code: body, parameters }: &HostCode) -> TokenStream {
        let fetch = |index: &usize| match &self.parameters[*index] {
            Parameter { passing: Passing::Value, name, .. } => {
                format!("let parameter_{index} = arguments[{index}].bytes({:?})?;", name.to_string())
            }
            _ => format!("let parameter_{index} = arguments[{index}].length();"),
        };
        code(&format!("|arguments{more}| {{ {} {body} }}", parameters.iter().map(fetch).collect::<String>()))
    }
}

fn variants(variants: &[(Target, String)]) -> TokenStream {
    let variants = variants.iter().map(|(target, ptx)| {
        let (sm, exact) = (u32::from(target.sm), target.specific);
        quote!(private::Variant { sm: #sm, exact: #exact, ptx: #ptx })
    });
    quote!(private::Code::Variants(&[#(#variants),*]))
}

/// What a kernel that did not compile is described as.
pub(super) fn stand_in(runtime: &TokenStream) -> TokenStream {
    quote!(&#runtime::__private::Compiled::STAND_IN)
}

/// The errors as tokens. One that rustc may report itself waits for code generation, which only a valid crate gets to.
pub(super) fn report(errors: Vec<Error>) -> TokenStream {
    let report = |Error { span, message, rustc_may_report }| {
        if !rustc_may_report {
            return syn::Error::new(span, message).to_compile_error();
        }
        let (panic, here) = (quote_spanned!(span=> ::core::panic!("{}", #message)), Span::call_site());
        quote_spanned!(here=> const _: () = {
            fn kernel<const REFUSED: bool>() { const { if REFUSED { #panic } } }
            #[used] static IN_THE_BUILD: fn() = kernel::<true>;
        };)
    };
    errors.into_iter().map(report).collect()
}

fn bounded(program: &mut Program, scope: &Scope, value: &syn::Expr, most: u64, what: &str) -> Result<u32, Error> {
    let number = program.number(value, scope)?;
    match program.table.shallow(&number) {
        Ty::Number(number) if (1..=most).contains(&number) => Ok(number as u32),
        _ => Err(Error::refused(value.span(), what)),
    }
}

fn lines(spans: &[Span]) -> Vec<Line> {
    // This crate's own tests run outside rustc, where a span has no place.
    if cfg!(test) {
        return vec![Line::default(); spans.len()];
    }
    let mut file: Rc<str> = "".into();
    let line = |span: &Span| {
        let (span, path) = (span.unwrap(), span.unwrap().file());
        if *file != *path {
            file = path.into();
        }
        Line { file: file.clone(), number: span.line() as u32 }
    };
    spans.iter().map(line).collect()
}

fn describe_site(Site { location, is_failure, message, formatter }: &Site, lines: &[Line]) -> TokenStream {
    let (Line { file, number }, kind) = (&lines[location.0], if *is_failure { "Failure" } else { "Print" });
    let (words, format) =
        formatter.as_ref().map_or((0, "None".into()), |(words, closure)| (*words, format!("Some({closure})")));
    code(&format!(
        "private::Site {{ kind: private::SiteKind::{kind}, file: {file:?}, line: {number}, message: {message:?}, words: {words}, format: {format} }}"
    ))
}

/// A launch copies bytes, so it is unsound unless rustc and the kernel agree on them.
fn assert_layout(Parameter { ty, span, .. }: &Parameter, Layout { size, align }: Layout) -> TokenStream {
    let (size, align) = (size as usize, align as usize);
    let holds = quote!(::core::mem::size_of::<#ty>() == #size && ::core::mem::align_of::<#ty>() == #align);
    quote_spanned!(*span=> ::core::assert!(#holds, "this type is not the `#[device]` type that its name means in kernels");)
}

fn code(text: &str) -> TokenStream {
    if cfg!(test) {
        return text.parse().expect("generated code lexes");
    }
    // rustc's own lexer, without the check that `proc_macro2` would run first.
    text.parse::<proc_macro::TokenStream>().expect("generated code lexes").into()
}
