//! `#[kernel]` and `instantiate!`.
//!
//! A kernel expands in two steps. The first gives rustc the function as written, and the launcher. The second, once the
//! `#[device]` items in it have been gathered, compiles it.

mod compile;
mod launcher;
mod options;

use proc_macro2::{Ident, TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::parse::{ParseStream, Parser};
use syn::{GenericArgument, Signature, Visibility};

pub(crate) use options::{Instance, Options};

use crate::device::for_rustc;
use crate::front::items::{Entry, ItemId, Kind, ModuleId, Name, Position, Resolved, Source, Syntax};
use crate::front::types::{Scope, angle_arguments};
use crate::front::{Error, Program};
use crate::gather::{Job, Purpose};
use crate::runtime_path::runtime_path;
use compile::{Request, report, stand_in};
use launcher::{Launcher, Parameter, without_lifetimes};

/// The most instances that one attribute lists.
const INSTANCES_LIMIT: usize = 256;

pub(crate) fn expand(options: TokenStream, item: TokenStream) -> TokenStream {
    let source = item.to_string();
    start(options, &item, &source)
        .unwrap_or_else(|error| [for_rustc(item, &source), error.to_compile_error()].into_iter().collect())
}

pub(crate) fn instantiate(input: TokenStream) -> TokenStream {
    if let Err(error) = syn::parse2::<Instance>(input.clone()) {
        return error.to_compile_error();
    }
    let job = Job::new(Purpose::Instantiate, input, Vec::new(), "");
    let program = job.program();
    job.advance(program)
}

fn start(options: TokenStream, item: &TokenStream, source: &str) -> syn::Result<TokenStream> {
    let (visibility, name) = header(item)?;
    let entry = Entry::new(Kind::Function, &name, Source::Tokens(quote!(#[kernel(#options)] #item)));
    let job = Job::new(Purpose::Kernel, visibility.to_token_stream(), vec![entry], source);
    let (mut program, root) = job.program();
    // rust-analyzer expands the text with and without a name at the cursor, and looks at the same offset in both. So
    // this comes first whether the function parses or not.
    let as_written = for_rustc(item.clone(), source);
    let checked = quote! {
        const _: () = {
            #[allow(dead_code, unreachable_pub, clippy::too_many_arguments)]
            #as_written
        };
    };
    // What does not parse, rustc reports.
    let Ok(syntax) = program.items.syntax(program.items.items_of(root)[0]) else {
        return Ok(quote!(#checked #as_written));
    };
    let Syntax::Function { attributes, signature, .. } = &*syntax else { unreachable!("the entry is a function") };
    let (runtime, parameters) = (runtime_path(), launcher::parameters(signature)?);
    let (is_unsafe, generics) = (is_unsafe(signature), without_lifetimes(&signature.generics));
    let launcher =
        Launcher { attributes, visibility: &visibility, is_unsafe, name: &name, generics, parameters: &parameters };
    let parameter_types = (!launcher.generics.params.is_empty()).then(|| launcher.parameter_types(&runtime));
    let (launcher, compiled) = (launcher.tokens(&runtime), job.advance((program, root)));
    Ok(quote!(#checked #launcher #parameter_types #compiled))
}

/// Compiles each instance that the attribute lists.
pub(crate) fn finish(job: &Job, mut program: Program, root: ModuleId) -> TokenStream {
    let (function, runtime) = (program.items.items_of(root)[0], runtime_path());
    let syntax = program.items.syntax(function).expect("it has parsed before");
    let Syntax::Function { attributes, signature, .. } = &*syntax else { unreachable!("the entry is a function") };
    let (name, is_generic) = (&signature.ident, !without_lifetimes(&signature.generics).params.is_empty());
    let mut output = TokenStream::new();
    if is_generic {
        output.extend(job.export(&[(syn::parse2(job.details.clone()).expect("`start` wrote it"), name.clone())]));
    }
    let listed = Options::of(attributes).and_then(|options| Ok((instances(&options, signature)?, options)));
    let (instances, options) = match listed {
        Ok(listed) => listed,
        Err(error) => {
            let implemented = (!is_generic).then(|| implement(name.to_token_stream(), stand_in(&runtime), &runtime));
            return [output, error.to_compile_error(), implemented.to_token_stream()].into_iter().collect();
        }
    };
    let mut has_failed = false;
    for written in instances {
        let instance = quote!(#name<#(#written),*>);
        let mut parameters = launcher::parameters(signature).expect("`start` has checked them");
        if is_generic {
            name_types(&mut parameters, &instance, &runtime);
        }
        let request = Request {
            function,
            arguments: Vec::new(),
            name,
            options: &options,
            parameters: &parameters,
            runtime: &runtime,
        };
        // The same mistake would be in every instance.
        let (description, errors) = match has_failed {
            true => (stand_in(&runtime), Vec::new()),
            false => describe(&mut program, request, written.iter(), root),
        };
        has_failed |= !errors.is_empty();
        output.extend([report(errors), implement(instance, description, &runtime)]);
    }
    output
}

/// Compiles what `instantiate!` names, and gives it a launcher if it has a name of its own.
pub(crate) fn finish_instance(job: &Job, mut program: Program, root: ModuleId) -> TokenStream {
    let Instance { attributes, visibility, name, generic } =
        syn::parse2(job.details.clone()).expect("it has parsed before");
    let (runtime, last) = (runtime_path(), &generic.segments[generic.segments.len() - 1]);
    let Some((function, syntax)) = generic_kernel(&mut program, root, &generic) else {
        return report(vec![Error::refused(last.ident.span(), "this is not a generic `#[kernel]`")]);
    };
    let Syntax::Function { attributes: own, signature, .. } = &*syntax else { unreachable!("a kernel is a function") };
    let (Ok(options), Ok(mut parameters)) = (Options::of(own), launcher::parameters(signature)) else {
        return TokenStream::new();
    };
    name_types(&mut parameters, &generic.to_token_stream(), &runtime);
    let request = Request {
        function,
        arguments: Vec::new(),
        name: name.as_ref().unwrap_or(&signature.ident),
        options: &options,
        parameters: &parameters,
        runtime: &runtime,
    };
    let (description, errors) = describe(&mut program, request, angle_arguments(&last.arguments), root);
    let Some(name) = name else {
        return [report(errors), implement(generic.to_token_stream(), description, &runtime)].into_iter().collect();
    };
    let (is_unsafe, generics) = (is_unsafe(signature), Default::default());
    let launcher = Launcher {
        attributes: &attributes,
        visibility: &visibility,
        is_unsafe,
        name: &name,
        generics,
        parameters: &parameters,
    };
    [launcher.tokens(&runtime), report(errors), implement(name.to_token_stream(), description, &runtime)]
        .into_iter()
        .collect()
}

fn generic_kernel(program: &mut Program, root: ModuleId, path: &syn::Path) -> Option<(ItemId, std::rc::Rc<Syntax>)> {
    let Ok((Resolved::Item(item), _)) = program.items.resolve(root, &Name::of_path(path), Position::Other) else {
        return None;
    };
    let syntax = program.items.syntax(item).ok()?;
    let is_kernel = matches!(&*syntax, Syntax::Function { attributes, .. } if attributes.iter().any(|it| it.path().is_ident("kernel")));
    is_kernel.then_some((item, syntax))
}

/// Compiles a request for the generic arguments that are written in `module`.
fn describe<'a>(
    program: &mut Program,
    request: Request,
    written: impl Iterator<Item = &'a GenericArgument>,
    module: ModuleId,
) -> (TokenStream, Vec<Error>) {
    match program.written_arguments(request.function, None, written, true, &Scope::new(module)) {
        Ok(arguments) => Request { arguments, ..request }.describe(program),
        Err(error) => (stand_in(request.runtime), vec![error]),
    }
}

fn implement(instance: TokenStream, description: TokenStream, runtime: &TokenStream) -> TokenStream {
    // SAFETY: the description is compiled from this instance, or launches nothing.
    quote!(unsafe impl #runtime::__private::Instance for #instance {
        const COMPILED: &'static #runtime::__private::Compiled = #description;
    })
}

fn name_types(parameters: &mut [Parameter], instance: &TokenStream, runtime: &TokenStream) {
    for (position, parameter) in parameters.iter_mut().enumerate() {
        parameter.ty = quote!(<#instance as #runtime::__private::Parameter<#position>>::Type);
    }
}

/// Every combination of the listed arguments. With none listed, a generic kernel is left to `instantiate!`.
fn instances(options: &Options, signature: &Signature) -> syn::Result<Vec<Vec<GenericArgument>>> {
    let generics = &signature.generics;
    let names: Vec<&Ident> = generics
        .params
        .iter()
        .filter_map(|parameter| match parameter {
            syn::GenericParam::Type(it) => Some(&it.ident),
            syn::GenericParam::Const(it) => Some(&it.ident),
            syn::GenericParam::Lifetime(_) => None,
        })
        .collect();
    if let Some((stray, _)) = options.instances.iter().find(|listed| !names.contains(&&listed.0)) {
        return Err(syn::Error::new(stray.span(), format!("`{stray}` is not a generic parameter of this kernel")));
    }
    let mut all = vec![Vec::new()];
    for name in names {
        let listed = match options.instances.iter().find(|listed| listed.0 == *name) {
            Some((_, listed)) if listed.len() * all.len() <= INSTANCES_LIMIT => listed,
            Some(_) => {
                return Err(syn::Error::new(name.span(), format!("this makes more than {INSTANCES_LIMIT} instances")));
            }
            None if options.instances.is_empty() => return Ok(Vec::new()),
            None => {
                return Err(syn::Error::new(
                    name.span(),
                    format!("list the arguments for this too: `for {name} in [..]`"),
                ));
            }
        };
        all = all
            .iter()
            .flat_map(|earlier| listed.iter().map(|argument| [&earlier[..], std::slice::from_ref(argument)].concat()))
            .collect();
    }
    Ok(all)
}

/// The visibility and the name of a function, without parsing its body.
fn header(item: &TokenStream) -> syn::Result<(Visibility, Ident)> {
    let mut tokens = item.clone().into_iter();
    let before: TokenStream =
        tokens.by_ref().take_while(|token| !matches!(token, TokenTree::Ident(it) if it == "fn")).collect();
    let Some(TokenTree::Ident(name)) = tokens.next() else {
        return Err(syn::Error::new_spanned(item, "`#[kernel]` goes on a function"));
    };
    let visibility = |input: ParseStream| {
        input.call(syn::Attribute::parse_outer)?;
        Ok((input.parse()?, input.parse::<TokenStream>()?).0)
    };
    Ok((visibility.parse2(before)?, name))
}

fn is_unsafe(signature: &Signature) -> bool {
    matches!(signature.safety, syn::Safety::Unsafe(_))
}
